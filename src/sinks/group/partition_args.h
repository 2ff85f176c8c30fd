/* The run-time arguments of partition.cuh. This file is both C and CUDA. */
#pragma once

#include "core/words.h"

/* With more parts, the rows leave a block in runs that are too short. */
#define LF_PART_BITS 6
#define LF_PARTS (1u << LF_PART_BITS)

#define LF_MOST_PARTITIONED 13 /* a key, and the terms of one pass */

typedef struct lf_partition_layout {
    void *columns[LF_MOST_PARTITIONED];
    u32 starts[LF_PARTS + 1]; /* the first row of each part, and then the rows of a column */
} lf_partition_layout;

typedef struct lf_partition_args {
    const lf_partition_layout *layout;
    u32 *filled; /* the rows that each part has got so far; zeroed */
} lf_partition_args;
