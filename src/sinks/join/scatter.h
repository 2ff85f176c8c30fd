/* The arguments of scatter.c and scatter.cuh. */
#pragma once

#include "core/words.h"

typedef struct lf_slot_table {
    void *entries; /* zeroed */
    u64 slot_count;
} lf_slot_table;

typedef struct lf_marking_args {
    const lf_slot_table *table;
    u8 *repeats; /* For entries of u32: zeroed, and set if two rows have one slot. */
} lf_marking_args;
