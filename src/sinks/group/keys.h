/* Any number of keys of any flat types as one small integer, and back.
 *
 * A number becomes its offset from the least, and anything else its code in a dictionary. Null is
 * one more value, and several keys are the digits of one number. Wherever that would pass 64 bits,
 * or leave most slots empty, a hash table numbers the values that occur. All of it is trees, so it
 * runs inside the kernel that accumulates, and none of it can take two keys for one. */
#pragma once

#include "sinks/group/hash_table.h"

/* Any type can be a key unless it nests. */
static inline bool lf_can_group_by(const lf_type *type)
{
    return type->kind != LF_KIND_STRUCT && type->field_count == 0;
}

typedef struct lf_group_key {
    lf_array *values;
    uint64_t below; /* If not 0, they are integers that are known to lie in [0, below). */
} lf_group_key;

typedef struct lf_key_codes {
    lf_node *slots; /* u32; `slot_count` in the rows that are not wanted */
    uint32_t slot_count;

    /* Whether a row has each slot, and false for one more. NULL if that is not known. */
    lf_node *is_used;

    /* If the slots are those of a hash table, these are that table and the u64 keys to find. */
    const lf_hash_table *table;
    lf_node *hashed;

    const struct lf_code *code; /* It tells lf_decode_keys how to get the keys back. */
} lf_key_codes;

/* Gives each of `rows` rows a slot, by zero or more keys. `wanted` may be NULL. Keys are hashed if
 * they would otherwise take more than `most_slots` slots, or if those would take much of the
 * executor's limit at `slot_bytes` each. Nulls are equal, as are all NaNs, and 0.0 and -0.0. */
lf_key_codes lf_encode_keys(lf_scope *s, lf_executor *e, const lf_group_key *keys, size_t count,
                            uint64_t rows, lf_node *wanted, uint64_t most_slots,
                            uint64_t slot_bytes);

/* Sets keys[i] to the value of key i in each of `slots`, which some row has. */
void lf_decode_keys(lf_scope *s, lf_executor *e, const lf_key_codes *codes, lf_node *slots,
                    lf_array **keys);

/* The integers of `values`, less `low`, as the narrowest of u32 and u64 that holds `span`. */
lf_node *lf_offsets_from(lf_scope *s, lf_executor *e, lf_node *values, i128 low, uint64_t span);
