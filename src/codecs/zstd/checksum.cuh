/* Holds the output of a frame against its checksum, the low half of its XXH64. The hash has four
 * accumulators, so four lanes compute. The whole warp fetches for them. */
#pragma once

#include "codecs/zstd/input.cuh"
#include "strings/measure.h"

constexpr u32 STRIPE = 32, STAGE_BYTES = 2048;

/* Zeros follow the last byte. */
LF_FN void fill_stage(u8 *stage, const u8 *bytes, u32 count)
{
    constexpr u32 EACH = STAGE_BYTES / 32;
    u8 own[EACH];

    LF_UNROLL
    for (u32 i = 0; i < EACH; i++)
        own[i] = i * 32 + threadIdx.x < count ? load(bytes + threadIdx.x + i * 32) : 0;
    warp_sync();
    LF_UNROLL
    for (u32 i = 0; i < EACH; i++)
        stage[i * 32 + threadIdx.x] = own[i];
    warp_sync();
}

LF_FN u64 hash_of(const u8 *bytes, u32 size)
{
    __shared__ u64 stage[STAGE_BYTES / 8], sums[4];
    const u32 lane = threadIdx.x;
    u64 sum = (lane == 0 ? LF_XXH_1 : lane == 3 ? -LF_XXH_1 : 0) + (lane < 2 ? LF_XXH_2 : 0);
    u64 hash = LF_XXH_5;

    for (u32 at = 0; at <= size; at += STAGE_BYTES) {
        fill_stage((u8 *)stage, bytes + at, size - at);
        for (u32 stripe = 0; stripe < least(size - at, STAGE_BYTES) / STRIPE; stripe++)
            sum = lf_xxh_round(sum, stage[4 * stripe + lane % 4]);
    }
    if (lane < 4)
        sums[lane] = sum;
    warp_sync();
    if (size >= STRIPE)
        hash = lf_xxh_join(sums);
    hash += size;

    const u64 *rest = stage + size % STAGE_BYTES / STRIPE * 4;

    for (u32 i = 0; i < size % STRIPE / 8; i++)
        hash = lf_xxh_add_word(hash, *rest++);
    return lf_xxh_finish(lf_xxh_add_tail(hash, *rest, size % 8));
}

/* It only raises the fault. The findings stay as they are, so that all lanes read the same. */
extern "C" __global__ void __launch_bounds__(32) lf_kernel(u8 *faults, lf_zstd_args args)
{
    const lf_zstd_frame frame = args.frames[blockIdx.x];
    const lf_codec_job &output = args.outputs[frame.job];

    if (frame.has_checksum && !is_damaged(output) &&
        u32(hash_of(output.to + frame.output.begin, frame.output.end - frame.output.begin)) !=
            frame.checksum)
        faults[LF_FAULT_BLOCK] = 1;
}
