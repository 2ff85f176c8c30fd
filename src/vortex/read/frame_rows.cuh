/* Finds the strings in the frames of vortex.zstd. Each follows its size, so a thread has to go
 * through a frame from its start. Null rows take no bytes. */
#pragma once

#include "cuda/device/port.cuh"
#include "tree/args.h"
#include "vortex/read/frame_rows.h"

/* Returns whether the strings fill the frame exactly. */
LF_FN bool find_rows(const lf_frame_rows &frame)
{
    u32 at = frame.first_byte;

    for (u32 row = frame.first_row; row < frame.end_row; row++) {
        u32 size = 0;

        if (!frame.validity || load(frame.validity + row / 8) >> row % 8 & 1) {
            if (frame.end_byte - at < sizeof size)
                return false;
            LF_UNROLL
            for (u32 i = 0; i < sizeof size; i++)
                size |= u32(load(frame.bytes + at + i)) << 8 * i;
            at += sizeof size;
            if (frame.end_byte - at < size)
                return false;
        }
        frame.starts[row] = at;
        frame.sizes[row] = size;
        at += size;
    }
    return at == frame.end_byte;
}

extern "C" __global__ void __launch_bounds__(32) lf_kernel(u8 *faults, lf_frame_rows_args args)
{
    const u64 index = u64(blockIdx.x) * 32 + threadIdx.x;

    if (index < args.count && !find_rows(lf_frame_rows(args.frames[index])))
        faults[LF_FAULT_OFFSET] = 1;
}
