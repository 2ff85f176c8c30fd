/* The arguments of frame_rows.cuh. Both C and CUDA. */
#pragma once

#include "core/words.h"

/* One decompressed frame of a segment. All pointers are to the start of the segment's arrays. */
typedef struct lf_frame_rows {
    const u8 *bytes;
    const u8 *validity; /* a bitmap, or NULL */
    u32 *starts, *sizes;
    u32 first_byte, end_byte;
    u32 first_row, end_row;
} lf_frame_rows;

typedef struct lf_frame_rows_args {
    const lf_frame_rows *frames;
    u64 count;
} lf_frame_rows_args;
