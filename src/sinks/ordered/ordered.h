/* The one sink behind prefix sum, filter, run-length encode and reduce by key.
 *
 * It *flags* rows, and writes the columns of the flagged ones end to end. The rows from one flag up
 * to the next are a run, whose length it can write too, and whose values it can *fold*.
 *
 *                         flags                     beside the columns
 *     filter              a mask
 *     run-length encode   where the keys change     the length or the end of each run
 *     reduce by key       where the keys change     the folds of each run
 *     prefix sum          none: all rows are written, each as the fold of those up to it */
#pragma once

#include "plan/policy.h"
#include "sinks/ordered/args.h"

/* An entry of aggregate/narrow_totals.h. The functions are its CPU half, and return false after an
 * overflow. */
typedef struct lf_run_fold {
    const char *name;
    size_t sum_size;
    void (*merge)(void *sum, const void *later);
    void (*add)(void *sum, const void *values, size_t rows);
    bool (*scan)(void *sum, const void *values, size_t rows, bool exclusive, void *out);
    bool (*close_runs)(void *sum, const void *values, size_t rows, const u64 *flags, void *out);
} lf_run_fold;

/* The fold "<kind>_<type>", which must exist. */
const lf_run_fold *lf_run_fold_named(const char *kind, const char *type);

/* Values, of which each run gives one fold. */
typedef struct lf_folded_column {
    const lf_run_fold *fold;
    lf_node *values;
    void *target;
} lf_folded_column;

typedef struct lf_ordered {
    size_t column_count, key_count;       /* the keys come first */
    lf_node *columns[LF_ORDERED_COLUMNS]; /* of one length; none is boolean */
    void *targets[LF_ORDERED_COLUMNS];
    lf_node *mask;           /* in place of keys */
    const lf_run_fold *fold; /* for a prefix sum of the one column; else NULL */
    bool is_exclusive;

    size_t folded_count;
    lf_folded_column folded[2]; /* an aggregate, and the count or the presence of its valid rows */

    size_t measure_size; /* 4 or 8; 0 for no measures */
    bool gives_ends;
    lf_measures measures;

    uint64_t capacity;    /* of the targets */
    uint64_t most;        /* more flags than this are a fault */
    uint64_t *count;      /* gets their number */
    lf_node *input_count; /* one u64, or NULL */
} lf_ordered;

void lf_plan_ordered(lf_scope *s, lf_plan *plan, const lf_ordered *given);

/* Has the running sums of `tree` written to `target`, in the same type: exact or a fault for
 * integers, and repeatable for f32 and f64. `target` may be where `tree` is stored. */
void lf_plan_prefix_sum(lf_scope *s, lf_plan *plan, lf_node *tree, bool exclusive, void *target);

/* ranks.c: flags that are stored and counted once, to serve any number of columns. */

typedef struct lf_flagged {
    lf_ranks ranks;
    lf_node *bits;  /* the same bitmap */
    lf_node *count; /* one u64 */
} lf_flagged;

/* Flags the rows where `mask` holds, up to `input_count`, which may be NULL. */
lf_flagged lf_plan_flags(lf_scope *s, lf_plan *plan, lf_node *mask, lf_node *input_count);

/* The same in steps, for flags that are copied: their size, writing them, and reading a copy. */
uint64_t lf_flagged_bytes(uint64_t rows);
void lf_plan_flags_into(lf_scope *s, lf_plan *plan, lf_node *mask, void *memory);
lf_flagged lf_flagged_at(lf_scope *s, lf_device device, const void *memory, uint64_t rows);

/* Has the first `capacity` flagged rows of each tree, none boolean, written to its target. Parts of
 * them with no flag are not evaluated. */
void lf_plan_compact(lf_scope *s, lf_plan *plan, const lf_flagged *flagged, const lf_store *stores,
                     size_t count, uint64_t capacity);

/* Has the count written to `target`, with a fault if it is past `most`. */
void lf_plan_count(lf_scope *s, lf_plan *plan, const lf_flagged *flagged, uint64_t most,
                   uint64_t *target);

/* Whether each of `rows` row numbers is below `count`, which is one u64. */
lf_node *lf_node_below(lf_scope *s, lf_node *count, uint64_t rows);

/* Whether each row ends a run, given whether each but the last `changes` to the next. So does the
 * last of those that `input_count` counts, if that is not NULL. */
lf_node *lf_node_run_ends(lf_scope *s, lf_node *changes, lf_node *input_count);

/* A tree over scratch of the plan's. */
lf_node *lf_node_over(lf_scope *s, const lf_plan *plan, lf_ptype type, const void *data,
                      uint64_t rows);

/* cpu.c and gpu.c. A pass that compacts has a column of `size` bytes as its root, and that
 * column's target in its spans. On a GPU the bitmap is a second root. */

void lf_ordered_on_cpu(lf_scope *s, lf_plan *plan, const lf_ordered *job);
void lf_launch_ordered(lf_scope *s, lf_plan *plan, const lf_ordered *job);

void lf_filter_on_cpu(lf_scope *s, lf_pass *pass, lf_ranks ranks, uint64_t capacity);
void lf_launch_compact(lf_scope *s, lf_pass *pass, size_t size, lf_ranks ranks, uint64_t capacity);

/* `policy`, with tiles that fill a stage in which each thread has `rows` rows. */
lf_policy lf_policy_for_stage(const lf_program *program, lf_policy policy, unsigned rows);

/* Numbers the blocks of `pass`, which have `rows` rows, and gives them a chain; see chain.cuh. It
 * passes on a count and the sums of `carry`, which may be NULL. */
lf_chain lf_add_chain(lf_scope *s, const lf_pass *pass, uint64_t rows, const lf_run_fold *carry);

/* Has such a chain cleared. Returns whether that takes a launch, which the next one may overlap. */
bool lf_clear_chain(lf_scope *s, lf_plan *plan, lf_chain chain, const lf_run_fold *carry);

/* run_folds_gpu.c */

/* The values as a kernel stages them, which may be before a cast. */
lf_node *lf_run_fold_input(const lf_folded_column *column);

/* Writes the device classes of the fold and of that input, as template arguments. */
void lf_spell_run_fold(char *name, size_t size, const lf_folded_column *column);

/* Sets the target of `args`, and gives it `count` segments. */
void lf_add_segments(lf_scope *s, lf_plan *plan, const lf_folded_column *column, uint64_t count,
                     lf_run_fold_args *args);

/* Completes the runs that cross from one segment to another. */
void lf_launch_join_segments(lf_scope *s, lf_plan *plan, const lf_run_fold *fold,
                             const lf_run_fold_args *args);

/* All of a fold, in a pass of its own. `args` needs only its ends, its input count and its
 * capacity. */
void lf_launch_run_fold(lf_scope *s, lf_plan *plan, const lf_folded_column *column,
                        lf_run_fold_args args);
