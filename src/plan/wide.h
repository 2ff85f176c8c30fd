/* Passes over many columns on a GPU.
 *
 * Each chunk of a column has an encoding of its own, so with many columns nearly every piece has
 * another shape, and each takes seconds to compile. The columns of such a piece are *predecoded*:
 * the store sink writes them to scratch, one short program each, and the pass reads plain rows.
 * All those pieces then have one shape. They go in *rounds*, which take turns in the scratch. */
#pragma once

#include "plan/pass.h"

/* A column that a piece reads from scratch. */
typedef struct lf_predecoded {
    const lf_node *node;
    uint64_t row;
    size_t args_at; /* of the instruction that reads it */
} lf_predecoded;

/* Whether a program reads so many columns that its shape may not be worth a kernel. */
bool lf_is_wide(const lf_plan *plan, const lf_program *program);

/* Whether such a shape, which has `rows` of `all_rows`, gets a kernel all the same. It must have at
 * least half of them, and not be too slow to compile. */
bool lf_is_worth_fusing(const lf_program *program, uint64_t rows, uint64_t all_rows);

/* Whether a predecoded piece reads `tree` from scratch, from `row` on. */
bool lf_is_predecoded(const lf_node *tree, uint64_t row);

/* Gives the predecoded columns of the piece that is being flattened their places in a round, which
 * may shorten the piece. Its trees have `rows_left` rows from its start on. */
void lf_predecode(lf_scope *s, lf_pass *pass, uint64_t rows_left);
