/* In a pass, one sink consumes some trees once.
 *
 * The trees are cut into *pieces*, ranges of rows over which none of them changes chunk. A piece
 * flattens to a program and a descriptor: an lf_span, then each instruction's arguments. Pieces
 * with the same program form a *group*, and a group takes one kernel launch. */
#pragma once

#include "plan/plan.h"
#include "tree/op.h"

typedef struct lf_program {
    const lf_instr *code;
    size_t length;
    const uint16_t *roots; /* the instructions whose results the sink gets */
    size_t root_count;
    size_t stride; /* the bytes of a descriptor, a multiple of 16 */
} lf_program;

static inline lf_ptype lf_root_type(const lf_program *program, size_t index)
{
    return program->code[program->roots[index]].type;
}

typedef struct lf_group {
    lf_object object;
    struct lf_group *similar; /* with the same hash */
    lf_program program;
    lf_bytes pieces;        /* descriptors */
    struct lf_pass *stores; /* of its round, if it is predecoded */
} lf_group;

/* Pieces whose predecoded columns are in scratch at the same time; see wide.h. */
typedef struct lf_pass_round {
    struct lf_pass *stores;
    char *free;
    uint64_t free_bytes;
} lf_pass_round;

typedef struct lf_pass {
    lf_object object;
    lf_plan *plan;
    lf_bytes groups; /* lf_group pointers */
    lf_map index;
    uint64_t rows, piece_count;
    bool gathers_packed; /* where lf_gather_packed allows */
    lf_pass_round round; /* the latest */

    /* Where a round ends depends on the free memory, but it cuts a piece only after a multiple of
     * these rows, which are a tile's by default. So passes over the same trees agree on the numbers
     * of blocks that have this size. */
    uint64_t unit_rows;

    /* The piece that is being flattened. A pass may get thousands of small trees, so it keeps these
     * for the next. */
    lf_bytes code, descriptor, roots;
    lf_map emitted;      /* (node, row) to instruction + 1, so that shared subtrees run once */
    uint64_t piece_rows; /* until some tree changes chunk */
    bool predecodes;
    lf_bytes predecoded; /* lf_predecoded entries */
} lf_pass;

lf_pass *lf_pass_new(lf_scope *s, lf_plan *plan);

/* What lf_pass_add cut its trees into. */
typedef struct lf_cut {
    uint64_t tiles;  /* the lf_span.tile that one more piece would have */
    uint64_t starts; /* the first rows of all pieces, ORed */
} lf_cut;

/* Adds trees of one length, to be evaluated side by side. Their spans start as copies of `sink`,
 * in which only the sink's own fields are set, and their tables become pending stores of the plan.
 */
lf_cut lf_pass_add(lf_scope *s, lf_pass *pass, lf_node *const *roots, size_t count, lf_span sink);

/* For a pass with one lf_pass_add: cuts each piece into blocks of `rows` rows, and sets its
 * lf_span.first_block to the number of blocks in the pieces before it. Returns the number of all.
 */
uint64_t lf_pass_number(lf_scope *s, const lf_pass *pass, uint64_t rows);

static inline size_t lf_pass_group_count(const lf_pass *pass)
{
    return LF_ITEM_COUNT(pass->groups, void *);
}

static inline lf_group *lf_pass_group(const lf_pass *pass, size_t index)
{
    return LF_ITEMS(pass->groups, lf_group *)[index];
}

static inline size_t lf_group_size(const lf_group *group)
{
    return group->pieces.size / group->program.stride;
}

static inline lf_span *lf_group_piece(const lf_group *group, size_t index)
{
    return (lf_span *)(group->pieces.data + index * group->program.stride);
}
