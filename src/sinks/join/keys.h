/* The keys of a join as one *slot* for each row, which is the same on both sides where they match.
 *
 * A number becomes its offset from the build side's least, a string becomes the number of a right
 * row that holds it, and several keys are the digits of one number. Where that would pass 64 bits,
 * or leave most slots empty, a hash table numbers the values that the build side has. */
#pragma once

#include "expr/expr.h"
#include "sinks/group/executor.h"

typedef struct lf_join_key {
    const lf_expr *left, *right;

    /* Set by lf_key_bind. Integers, decimals and times are exact, at the scale or unit of `type`.
     */
    enum { LF_KEY_EXACT, LF_KEY_FLOAT, LF_KEY_BYTES, LF_KEY_NULL } form;
    const lf_type *type;

    lf_bounds range; /* Set by lf_key_map_build, for an exact key: that of the build side. */
} lf_join_key;

/* Finds the type in which the two sides are compared. Their tables need no rows. */
void lf_key_bind(lf_scope *s, lf_join_key *key, lf_array *left, lf_array *right);

/* What the build side has decided. */
typedef struct lf_key_map {
    lf_join_key *keys;
    size_t key_count;
    uint64_t most_dense_slots;
    uint64_t most_unmeasured_slots; /* A key whose encoding proves that it needs no more takes no
                                       pass. */

    /* Set by lf_key_map_build */
    lf_bytes *steps;
    uint32_t slot_count;
    bool is_hashed;
} lf_key_map;

typedef struct lf_key_slots {
    lf_node *slots; /* u32; `slot_count` in a row that is not found */

    /* A row that is not found has no match. One that is may still have an empty slot. */
    lf_node *found;
} lf_key_slots;

/* The slots of the `wanted` rows of the right table. `wanted` may be NULL. */
lf_key_slots lf_key_map_build(lf_scope *s, lf_executor *e, lf_key_map *map, lf_array *right,
                              lf_node *wanted);

/* Takes the place of lf_key_map_build, with no pass, if the encoding shows that the keys count up
 * by one. Each slot is then its own row. Returns false if it does not. */
bool lf_key_map_count_up(lf_scope *s, lf_key_map *map, lf_array *right);

/* Gives the slots of a left table, as trees. They mean nothing outside the `wanted` rows. */
lf_key_slots lf_key_map_probe(lf_scope *s, lf_executor *e, const lf_key_map *map, lf_array *left,
                              lf_node *wanted);

/* tables.c */

/* `tree`, stored on the context's device. Only this call has that table, so the executor keeps no
 * plans from here on. */
lf_node *lf_device_table(lf_scope *s, lf_executor *e, lf_node *tree);

/* Replaces each *trees[i] that is not NULL in that way. They share their launches and one wait. */
void lf_device_tables(lf_scope *s, lf_executor *e, lf_node **const *trees, size_t count);

/* scatter.c */

/* For each of `slot_count` slots and one more, 1 plus the number of some row of the u32 `slots`
 * that has it, or else 0. Sets *repeats to whether any has several. */
lf_node *lf_scatter_rows(lf_scope *s, lf_executor *e, lf_node *slots, uint32_t slot_count,
                         bool *repeats);

/* For each of `slot_count` slots and one more, whether some row of `slots` has it, as u8. */
lf_node *lf_scatter_flags(lf_scope *s, lf_executor *e, lf_node *slots, uint32_t slot_count);

/* Gives the row that each entry of lf_scatter_rows names, or row 0 where it names none. */
lf_node *lf_row_of_entry(lf_scope *s, lf_node *entries);

/* The greatest of some unsigned integers, or 0 if there are none. */
uint64_t lf_greatest_of(lf_scope *s, lf_executor *e, lf_node *tree);
