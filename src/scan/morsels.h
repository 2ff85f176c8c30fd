/* Dividing a batch into *morsels*: some rows of some columns, which one thread loads and decodes.
 */
#pragma once

#include "runtime/context.h"
#include "scan/request.h"

/* Some columns of the result. Its morsels are adjacent, and in the order of their rows. */
typedef struct lf_column_group {
    lf_projection columns;
    const size_t *places; /* the position of each of those columns in the result */
    size_t first_morsel, morsel_count;
    atomic_size_t finished; /* how many of its morsels have their result */
} lf_column_group;

typedef struct lf_morsel {
    size_t group;
    lf_range bounds;
    /* The rest is for whoever runs it. */
    lf_scope memory;   /* holds the next three */
    lf_selection rows; /* those within the bounds that it has loaded */
    lf_array *table;   /* those rows, compressed */
    lf_node *mask;     /* which of them to keep; or NULL */
    lf_array *result;
} lf_morsel;

typedef struct lf_division {
    lf_column_group *groups;
    lf_morsel *morsels; /* in the order in which they should start */
    size_t group_count, morsel_count;
} lf_division;

/* What these return points into the scope. */

/* Enough morsels to keep the threads busy. The file must keep its columns apart. */
lf_division lf_divide(lf_scope *s, const lf_context *context, const lf_file *file,
                      const lf_request *request, lf_selection rows, lf_range bounds);

/* `bounds` in one or more parts, in which threads can test the condition side by side. */
lf_selection lf_cut_tested(lf_scope *s, const lf_context *context, const lf_file *file,
                           const lf_request *request, lf_selection rows, lf_range bounds);

/* One morsel, whose group has no `places`. */
lf_division lf_undivided(lf_scope *s, lf_projection columns, lf_range bounds);
