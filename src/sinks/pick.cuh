/* A thread for each index and job. Blocks take turns among the jobs, so slow ones start early. */
#include "cuda/device/port.cuh"
#include "sinks/hops.h"

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    lf_kernel(u8 *, const __grid_constant__ lf_pick_args args)
{
    const lf_pick_job job = load(args.jobs + blockIdx.x % args.job_count);
    const u64 count = args.indices.count, step = u64(gridDim.x / args.job_count) * THREADS;

    /* A bitmap is written in whole 64-bit words. */
    for (u64 i = u64(blockIdx.x / args.job_count) * THREADS + threadIdx.x; i / 64 * 64 < count;
         i += step) {
        const u64 value = i < count ? lf_pick_one(&args, &job, i) : 0;

        if (job.size == 0) {
            if (const u32 bits = warp_ballot(value); i % 32 == 0)
                ((u32 *)job.out)[i / 32] = bits;
        } else if (i < count) {
            lf_pick_store(&job, i, value);
        }
    }
}
