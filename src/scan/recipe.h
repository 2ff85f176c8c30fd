/* A recipe: the segments that hold some rows and columns, and how to put their arrays together.
 *
 * Reading has three steps: make a recipe, fetch its leaves (scan/fetch.h), and assemble it. */
#pragma once

#include "array/array.h"
#include "scan/file.h"
#include "scan/segment.h"

/* A segment to read. */
typedef struct lf_leaf {
    const lf_volume *volume;
    const lf_layout *layout;
    const lf_type *type;
    const lf_projection *projection; /* if the segment holds whole rows of a table; else NULL */
    const char *column;              /* for messages; may be NULL */
    uint64_t end;                    /* the row after its last; 0 for a dictionary's values */
    lf_array *array;                 /* once it is fetched; the recipe releases it */
} lf_leaf;

typedef struct lf_recipe {
    lf_object object;
    lf_bytes leaves; /* of lf_leaf */
    const struct lf_assembly *root;
} lf_recipe;

static inline size_t lf_leaf_count(const lf_recipe *recipe)
{
    return recipe ? LF_ITEM_COUNT(recipe->leaves, lf_leaf) : 0;
}

static inline lf_leaf *lf_leaf_at(const lf_recipe *recipe, size_t index)
{
    return &LF_ITEMS(recipe->leaves, lf_leaf)[index];
}

/* Might a later read of the rows from `end` on need this leaf again? */
static inline bool lf_leaf_outlasts(const lf_leaf *leaf, uint64_t end)
{
    return leaf->end == 0 || leaf->end > end;
}

/* Ascending ranges of rows that are not empty and do not overlap. */
typedef struct lf_selection {
    const lf_range *ranges;
    size_t count;
} lf_selection;

static inline lf_selection lf_selection_of(const lf_range *rows)
{
    return (lf_selection){rows, rows->first < rows->end};
}

/* A copy of the rows of `selection` that lie within `bounds`. */
lf_selection lf_selection_clip(lf_scope *s, lf_selection selection, lf_range bounds);

/* The first selected row from `row` on, or UINT64_MAX. */
uint64_t lf_selection_next(lf_selection selection, uint64_t row);

/* Reads nothing. The recipe borrows its arguments, and lasts as long as the scope. */
lf_recipe *lf_recipe_new(lf_scope *s, const lf_file *file, const lf_projection *projection,
                         lf_selection rows);

/* The same for some fields, and all rows, of a layout of the struct type `table`. */
lf_recipe *lf_recipe_of_layout(lf_scope *s, const lf_volume *volume, const lf_layout *layout,
                               const lf_type *table, const lf_projection *projection);

/* Sets the array of a leaf from its segment, whose buffers have their memory. */
void lf_leaf_lower(lf_scope *s, lf_context *context, lf_leaf *leaf, const lf_wire *wire);

/* After a failure, says which leaf it was in. */
void lf_leaf_locate(lf_scope *s, const lf_leaf *leaf);

/* The selected rows, end to end, and still compressed. */
lf_array *lf_recipe_assemble(lf_scope *s, const lf_recipe *recipe);
