/* Turns readings into a profile. Written once for C and CUDA: on a GPU a block of threads shares
 * the loops, and on the CPU one thread runs them. */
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

#define LF_SURVEY_SLOT_BITS 11

typedef struct lf_survey {
    lf_profile profile;
    u32 slots[1 << LF_SURVEY_SLOT_BITS]; /* 1 + the sample that stands for a value */
    u32 counts[LF_MOST_SAMPLES];         /* of the value that a sample stands for */
} lf_survey;

LF_PROFILE_FN void lf_survey_value(lf_survey *survey, const u64 *sample, u32 index)
{
    for (u32 slot = lf_home_slot(sample[index], LF_SURVEY_SLOT_BITS);; slot++) {
        const u32 holder =
            atomic_claim(&survey->slots[slot % (1 << LF_SURVEY_SLOT_BITS)], index + 1);

        if (!holder || sample[holder - 1] == sample[index]) {
            atomic_add(&survey->counts[holder ? holder - 1 : index], 1);
            return;
        }
    }
}

/* Fills survey->profile, for a chunk of `rows` values of `size` bytes. */
LF_PROFILE_FN void lf_survey_take(lf_survey *survey, const lf_readings *readings, u32 rows,
                                  u32 size, u32 order)
{
    const u32 shift = lf_sample_shift(rows), samples = rows >> shift;
    const u64 sign = order == LF_ORDER_SIGNED ? lf_sign_bit(size) : 0, all = lf_all_bits(size);
    lf_profile *const p = &survey->profile;
    lf_zone whole = lf_zone_empty();
    u64 step;

    LF_SHARED_FOR(i, sizeof *survey / sizeof(u32)) {
        ((u32 *)survey)[i] = 0;
    }
    for (u32 zone = 0; zone * LF_ZONE_ROWS < rows; zone++)
        whole = lf_zone_merge(whole, readings->zones[zone]);
    step = rows > 1 ? (whole.max - whole.min) / (rows - 1) : 0;
    block_sync();
    LF_SHARED_FOR(i, samples) {
        const u64 value = readings->sample[i], key = value ^ sign;
        const u64 climb = step * lf_sample_row(i, shift);
        const u64 zigzag = (value << 1 ^ (value & sign ? all : 0)) & all;

        lf_survey_value(survey, readings->sample, i);
        atomic_add(&p->changes, readings->changed[i]);
        atomic_add(&p->off_rise, key != whole.min + climb);
        atomic_add(&p->off_fall, key != whole.max - climb);
        atomic_add(&p->above_min[bit_width(key - whole.min)], 1);
        atomic_add(&p->magnitudes[bit_width(whole.min < sign ? zigzag : value)], 1);
    }
    block_sync();
    LF_SHARED_FOR(i, samples) {
        const u32 count = survey->counts[i];

        atomic_add(&p->distinct, count > 0);
        atomic_add(&p->once, count == 1);
        atomic_add(&p->twice, count == 2);
        if (2 * count > samples) {
            p->top = readings->sample[i];
            p->top_count = count;
        }
        if (i == 0) {
            p->whole = whole;
            p->samples = samples;
        }
    }
    block_sync();
}
