/* A block for each job, with its cache in shared memory, and a thread for each row in turn. */
#include "cuda/device/port.cuh"
#include "strings/automaton.h"

template <u32 CODEC> LF_FN void match_rows(const lf_match_job &job, u16 *cache, u8 *faults)
{
    /* A bitmap is written in whole 64-bit words. */
    for (u32 row = threadIdx.x; row / 64 * 64 < job.rows; row += LF_MATCH_THREADS) {
        const u64 at = job.first_row + row;
        const bool matches =
            row < job.rows &&
            lf_match_codes(&job, CODEC, lf_stored_at(&job.text.offsets, job.text.offsets.size, at),
                           lf_stored_at(&job.text.offsets, job.text.offsets.size, at + 1), cache,
                           faults);

        if (const u32 bits = warp_ballot(matches); row % 32 == 0)
            job.bits[row / 32] = bits;
    }
}

extern "C" __global__ void __launch_bounds__(LF_MATCH_THREADS, 3)
    lf_kernel(u8 *faults, const lf_match_job *jobs)
{
    __shared__ u16 cache[LF_CACHE_SLOTS];
    __shared__ lf_match_job job;

    if (threadIdx.x == 0)
        job = jobs[blockIdx.x];
    block_sync();
    for (u32 slot = threadIdx.x; slot < LF_CACHE_SLOTS; slot += LF_MATCH_THREADS)
        cache[slot] = lf_first_entry(&job, slot, faults);
    block_sync();

    /* A miss holds up a whole warp, so all lanes make the entries of the second state now. */
    if (job.states > LF_STATE_START + 1)
        for (u32 code = threadIdx.x; code < job.text.token_count; code += LF_MATCH_THREADS)
            if (const u32 slot = job.text.token_count + code; slot < LF_CACHE_SLOTS)
                cache[slot] = lf_step_token(&job, LF_STATE_START + 1, code, faults);
    block_sync();
    if (job.codec == LF_TEXT_FSST)
        match_rows<LF_TEXT_FSST>(job, cache, faults);
    else
        match_rows<LF_TEXT_ONPAIR>(job, cache, faults);
}
