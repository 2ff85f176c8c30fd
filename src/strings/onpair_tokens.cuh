/* Pads the tokens of each chunk of OnPair, so that a code takes one load. See onpair.c. */
#include "cuda/device/port.cuh"
#include "strings/onpair.h"

LF_FN void pad_tokens(const lf_onpair_job &job, u8 *faults)
{
    const lf_stored_text &text = job.text;

    for (u32 code = threadIdx.x; code <= text.token_count; code += blockDim.x) {
        const u32 first = lf_stored_at(&text.bounds, text.bounds.size, code);
        const u32 end = code == text.token_count
                            ? first
                            : lf_stored_at(&text.bounds, text.bounds.size, code + 1);
        const bool fits = first <= end && end - first <= LF_TEXT_ONPAIR && end <= text.byte_count;
        const u32 size = fits ? end - first : 0;
        const u8 *const bytes = text.bytes + first;
        u32 words[4] = {};

        if (!fits && code < text.token_count)
            faults[LF_FAULT_OFFSET] = 1;
        LF_UNROLL
        for (u32 k = 0; k < LF_TEXT_ONPAIR; k++)
            if (k < size)
                words[k / 4] |= u32(load(bytes + k)) << k % 4 * 8;
        store(job.last_bytes + code, u8(words[3] >> 24));
        store((uint4 *)job.tokens + code,
              uint4{words[0], words[1], words[2], (words[3] & 0xffffff) | size << 24});
    }
}

extern "C" __global__ void lf_kernel(u8 *faults, lf_onpair_args args)
{
    const lf_onpair_job job = args.jobs[blockIdx.x];

    if (job.first_row == 0)
        pad_tokens(job, faults);
}
