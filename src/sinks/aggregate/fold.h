/* A fold: the terms that one pass computes, over trees of one length. */
#pragma once

#include "plan/policy.h"
#include "sinks/aggregate/total.h"

#define LF_NO_ROOT (~0u)
#define LF_MOST_TERMS (2 * LF_MOST_AGGREGATES) /* a count and one more for each */

typedef struct lf_term {
    unsigned kind;
    lf_ptype type;         /* of the values; a program knows only their width */
    unsigned values, mask; /* roots, or LF_NO_ROOT */
} lf_term;

typedef struct lf_fold {
    size_t term_count, root_count;
    lf_term terms[LF_MOST_TERMS];
    lf_node *roots[2 * LF_MOST_TERMS];
} lf_fold;

/* A term over these trees, either of which may be NULL. They become roots if they are not yet. */
lf_term lf_fold_term(lf_fold *fold, unsigned kind, lf_node *values, lf_node *mask);

/* Appends the passes of `fold`, whose roots are on the plan's device. Returns where they write. */
lf_fold_args lf_plan_fold(lf_scope *s, lf_plan *plan, const lf_fold *fold);

/* These two tune a pass for any GPU sink that writes little, and so is bound by the instructions
 * that unpack its rows. */
void lf_fold_specialize(const lf_pass *pass);
lf_policy lf_fold_policy(const lf_program *program, lf_policy policy);

/* The log2 of the rows that each block of such a sink takes, which is at most `most`. */
unsigned lf_fold_block_shift(const struct lf_gpu *gpu, uint64_t rows, unsigned most);

/* fold_cpu.c */

void lf_fold_on_cpu(lf_scope *s, lf_pass *pass, const lf_fold *fold, lf_fold_args args);

/* fold_runs.c */

/* Divides the rows of `fold` between two folds whose terms merge to its own. `by_run` has a row for
 * each run, and takes the stretches where all roots are constant or change with the same run ends.
 * One that gets no rows has no roots. */
void lf_fold_split(lf_scope *s, const lf_fold *fold, lf_fold *by_row, lf_fold *by_run);
