/* The run-time arguments of the sink in few_values.c. Both C and CUDA. */
#pragma once

#include "sinks/ordered/args.h"
#include "strings/args.h"

/* A code must fit a byte, and leave two numbers free. */
#define LF_FEW_VALUES 254

#define LF_FEW_VALUES_THREAD_ROWS 64

typedef struct lf_few_values_args {
    lf_fill fill;
    lf_chain chain;

    /* The dictionary. Without sizes, a value ends where the next starts. */
    lf_keys starts, sizes;
    const u8 *bytes;
    u64 byte_count, value_count;
} lf_few_values_args;
