/* The stated limits. docs/format.md lists them for users. */
#pragma once

#include <stdint.h>

/* Leaves room to count bytes of the widest type in 64 bits. */
#define LF_MAX_ROWS (UINT64_C(1) << 48)

/* Of a tree of nodes; it bounds the recursion of every walk. */
#define LF_MAX_NODE_DEPTH 512

/* Operations fused into one kernel. */
#define LF_MAX_PROGRAM 2048

/* Ranges of rows with their own chunks, in one plan. */
#define LF_MAX_PIECES (UINT64_C(1) << 24)

/* Of types, layouts and encodings inside one another. */
#define LF_MAX_NESTING 64

#define LF_DEFAULT_MAX_DECODED_BYTES (UINT64_C(1) << 40)
