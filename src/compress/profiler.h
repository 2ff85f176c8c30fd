/* Turns measurements into a profile. It is written once for C and CUDA: on a GPU a block of threads
 * shares the loops, and on the CPU one thread runs them. */
#pragma once

#include "compress/profile.h"

#ifdef __cplusplus
#define LF_SHARED_FOR(i, count) for (u32 i = threadIdx.x; i < (count); i += blockDim.x)
#else
#define LF_SHARED_FOR(i, count) for (u32 i = 0; i < (count); i++)

LF_INLINE void block_sync(void) {}

LF_INLINE void atomic_add(u32 *word, u32 amount)
{
    *word += amount;
}

LF_INLINE u32 atomic_claim(u32 *word, u32 value)
{
    const u32 old = *word;

    *word = old ? old : value;
    return old;
}
#endif

#define LF_PROFILER_SLOT_BITS 11

typedef struct lf_profiler {
    lf_profile profile;
    u32 slots[1 << LF_PROFILER_SLOT_BITS]; /* 1 + the sample that stands for a value */
    u32 counts[LF_MOST_SAMPLES];           /* of the value that a sample stands for */
} lf_profiler;

LF_FN void lf_profiler_count(lf_profiler *profiler, const u64 *sample, u32 index)
{
    for (u32 slot = lf_home_slot(sample[index], LF_PROFILER_SLOT_BITS);; slot++) {
        const u32 holder =
            atomic_claim(&profiler->slots[slot % (1 << LF_PROFILER_SLOT_BITS)], index + 1);

        if (!holder || sample[holder - 1] == sample[index]) {
            atomic_add(&profiler->counts[holder ? holder - 1 : index], 1);
            return;
        }
    }
}

/* Fills profiler->profile, for a chunk of `rows` values of `size` bytes. */
LF_FN void lf_profiler_run(lf_profiler *profiler, const lf_measurements *measurements, u32 rows,
                           u32 size, u32 order)
{
    const u32 shift = lf_sample_shift(rows), samples = rows >> shift;
    const u64 sign = order == LF_ORDER_SIGNED ? lf_sign_bit(size) : 0, all = lf_all_bits(size);
    lf_profile *const p = &profiler->profile;
    lf_zone whole = lf_zone_empty();
    u64 step;

    LF_SHARED_FOR(i, sizeof *profiler / sizeof(u32)) {
        ((u32 *)profiler)[i] = 0;
    }
    for (u32 zone = 0; zone * LF_ZONE_ROWS < rows; zone++)
        whole = lf_zone_merge(whole, measurements->zones[zone]);
    step = rows > 1 ? (whole.max - whole.min) / (rows - 1) : 0;
    block_sync();
    LF_SHARED_FOR(i, samples) {
        const u64 value = measurements->sample[i], key = value ^ sign;
        const u64 climb = step * lf_sample_row(i, shift);
        const u64 zigzag = (value << 1 ^ (value & sign ? all : 0)) & all;

        lf_profiler_count(profiler, measurements->sample, i);
        atomic_add(&p->changes, measurements->changed[i]);
        atomic_add(&p->off_rise, key != whole.min + climb);
        atomic_add(&p->off_fall, key != whole.max - climb);
        atomic_add(&p->above_min[bit_width(key - whole.min)], 1);
        atomic_add(&p->magnitudes[bit_width(whole.min < sign ? zigzag : value)], 1);
    }
    block_sync();
    LF_SHARED_FOR(i, samples) {
        const u32 count = profiler->counts[i];

        atomic_add(&p->distinct, count > 0);
        atomic_add(&p->once, count == 1);
        atomic_add(&p->twice, count == 2);
        if (2 * count > samples) {
            p->top = measurements->sample[i];
            p->top_count = count;
        }
        if (i == 0) {
            p->whole = whole;
            p->samples = samples;
        }
    }
    block_sync();
}
