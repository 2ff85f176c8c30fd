/* The sink behind every aggregate by group: each row has a *slot*, and each *term* adds the row's
 * value to its own cell for that slot. See cells.h. */
#pragma once

#include "plan/pass.h"
#include "sinks/group/cells.h"
#include "sinks/group/executor.h"

typedef struct lf_cell_term {
    enum lf_cell_kind kind;
    lf_node *values; /* booleans, or integers of 32 or 64 bits; for a maximum, unsigned */
    lf_bounds range; /* of the values in the rows that count */

    /* The result: i64 for a sum, u64 for a maximum, and u8 for a flag. It has a row for each slot
     * and one more, which is zero. Few rows are on the host. */
    lf_node *cells;
} lf_cell_term;

static inline unsigned lf_cell_bytes(enum lf_cell_kind kind)
{
    return kind == LF_CELL_FLAG ? 1 : 8;
}

/* Sets the cells of each term. `slots` is u32, and rows where it is not below `slot_count` are left
 * out. */
void lf_accumulate(lf_scope *s, lf_executor *e, lf_node *slots, uint32_t slot_count,
                   lf_cell_term *const *terms, size_t count);

/* Terms that share a pass. More would run a GPU thread out of registers. */
#define LF_MOST_CELL_TERMS 12

/* What is known of the rows. It changes only how a GPU goes through them. */
typedef enum lf_row_hint {
    LF_ROWS_ANY,
    LF_ROWS_ALL_COUNT,  /* None is left out. */
    LF_ROWS_PARTITIONED /* See partition.h. */
} lf_row_hint;

/* One pass of lf_accumulate, for at most LF_MOST_CELL_TERMS terms. */
void lf_accumulate_pass(lf_scope *s, lf_executor *e, lf_node *slots, uint32_t slot_count,
                        lf_cell_term *const *terms, size_t count, lf_row_hint hint);

/* accumulate_cpu.c */

/* The terms of a pass. Its first root is the slots, and each term's values follow. */
typedef struct lf_cell_layout {
    size_t count;
    struct lf_cell_column {
        enum lf_cell_kind kind;
        lf_ptype type;
        unsigned at;    /* the bytes that a slot has in the columns before this one */
        unsigned words; /* of a cell in a GPU's shared memory */
    } columns[LF_MOST_CELL_TERMS];
} lf_cell_layout;

void lf_accumulate_on_cpu(lf_scope *s, lf_pass *pass, const lf_cell_layout *layout,
                          const lf_cells *cells);

/* Merges all copies into the first. */
void lf_merge_cells(lf_scope *s, const lf_context *context, const lf_cell_layout *layout,
                    const lf_cells *cells);
