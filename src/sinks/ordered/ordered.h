/* The one sink behind prefix sum, filter, run-length encode and reduce by key.
 *
 * It *marks* rows, and writes the columns of the marked ones end to end. Before that, a *fold* may
 * replace the last column by its running aggregate, which starts anew after each mark.
 *
 *                         marks                     fold
 *     prefix sum          none, so all is written   sum
 *     filter              a mask
 *     run-length encode   where the keys change     (the rows since the mark before)
 *     reduce by key       where the keys change     any */
#pragma once

#include "plan/pass.h"
#include "sinks/ordered/args.h"

/* An entry of folds.h. The functions are its CPU half, and return false after an overflow. */
typedef struct lf_run_fold {
    const char *name;
    size_t sum_size;
    void (*merge)(void *sum, const void *later);
    void (*add)(void *sum, const void *values, size_t rows);
    bool (*scan)(void *sum, const void *values, size_t rows, bool exclusive, void *out);
    bool (*close_runs)(void *sum, const void *values, size_t rows, const u64 *marks, void *out);
} lf_run_fold;

/* The fold "<kind>_<type>", which must exist. */
const lf_run_fold *lf_run_fold_named(const char *kind, const char *type);

typedef struct lf_ordered {
    size_t column_count, key_count;       /* the keys come first */
    lf_node *columns[LF_ORDERED_COLUMNS]; /* of one length; none is boolean */
    void *targets[LF_ORDERED_COLUMNS];
    lf_node *mask;           /* in place of keys */
    const lf_run_fold *fold; /* may be NULL */
    bool is_exclusive;

    size_t measure_size; /* 4 or 8; 0 for no measures */
    bool gives_ends;
    lf_measures measures;

    uint64_t capacity;    /* of the targets */
    uint64_t most;        /* more marks than this are a fault */
    uint64_t *count;      /* gets their number */
    lf_node *input_count; /* one u64, or NULL */
} lf_ordered;

void lf_plan_ordered(lf_scope *s, lf_plan *plan, const lf_ordered *given);

/* Has the running sums of `tree` written to `target`, in the same type: exact or a fault for
 * integers, and repeatable for f32 and f64. `target` may be where `tree` is stored. */
void lf_plan_prefix_sum(lf_scope *s, lf_plan *plan, lf_node *tree, bool exclusive, void *target);

/* ranks.c: marks that are stored and counted once, to serve any number of columns. */

typedef struct lf_marked {
    lf_ranks ranks;
    lf_node *bits;  /* the same bitmap */
    lf_node *count; /* one u64 */
} lf_marked;

/* Marks the rows where `mask` holds, up to `input_count`, which may be NULL. */
lf_marked lf_plan_marks(lf_scope *s, lf_plan *plan, lf_node *mask, lf_node *input_count);

/* Has the first `capacity` marked rows of each tree, none boolean, written to its target. Parts of
 * them with no mark are not evaluated. */
void lf_plan_compact(lf_scope *s, lf_plan *plan, const lf_marked *marked, const lf_store *stores,
                     size_t count, uint64_t capacity);

/* Has the count written to `target`, with a fault if it is past `most`. */
void lf_plan_count(lf_scope *s, lf_plan *plan, const lf_marked *marked, uint64_t most,
                   uint64_t *target);

/* Whether each of `rows` row numbers is below `count`, which is one u64. */
lf_node *lf_node_below(lf_scope *s, lf_node *count, uint64_t rows);

/* A tree over scratch of the plan's. */
lf_node *lf_node_over(lf_scope *s, const lf_plan *plan, lf_ptype type, const void *data,
                      uint64_t rows);

/* cpu.c and gpu.c. A pass that compacts has a column of `size` bytes as its root, and that
 * column's target in its spans. On a GPU the bitmap is a second root. */

void lf_sweep_ordered(lf_scope *s, lf_plan *plan, const lf_ordered *job);
void lf_launch_ordered(lf_scope *s, lf_plan *plan, const lf_ordered *job);

void lf_sweep_compact(lf_scope *s, lf_pass *pass, lf_ranks ranks, uint64_t capacity);
void lf_launch_compact(lf_scope *s, lf_pass *pass, size_t size, lf_ranks ranks, uint64_t capacity);

/* coarsen.c */

/* Trees with one row for each stretch of rows that their encoding proves to be equal. Adjacent
 * stretches may be equal too, and then may be empty. */
typedef struct lf_coarse {
    lf_node *trees[2];
    lf_node *lengths, *ends; /* u64 */
} lf_coarse;

/* False if that would not shorten `trees`, of which there are one or two, by much. */
bool lf_coarsen(lf_scope *s, lf_node *const *trees, size_t count, lf_coarse *out);
