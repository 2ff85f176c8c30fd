#include "ordered.h"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

template <class T> static int sum_by_key(ordered_job &job)
{
    return cub::DeviceReduce::ReduceByKey(
        job.scratch, job.scratch_bytes, (const int32_t *)job.keys, (int32_t *)job.keys_out,
        (const T *)job.values, (T *)job.values_out, job.count, cuda::std::plus<>{}, int(job.rows));
}

/* Sums of i32 stay i32 here, which is less to write than Lanefold's i64. */
extern "C" int cub_reduce_by_key(ordered_job *job)
{
    return job->value_type == LF_I32 ? sum_by_key<int32_t>(*job) : sum_by_key<double>(*job);
}

struct Below {
    uint32_t limit;

    __device__ bool operator()(uint32_t x) const { return x < limit; }
};

extern "C" int cub_filter(ordered_job *job)
{
    return cub::DeviceSelect::If(job->scratch, job->scratch_bytes, (const uint32_t *)job->keys,
                                 (uint32_t *)job->keys_out, job->count, job->rows,
                                 Below{job->below});
}

template <class T> static int prefix_sum(ordered_job &job)
{
    return cub::DeviceScan::InclusiveSum(job.scratch, job.scratch_bytes, (const T *)job.values,
                                         (T *)job.values_out, int(job.rows));
}

extern "C" int cub_prefix_sum(ordered_job *job)
{
    switch (job->value_type) {
    case LF_I32:
        return prefix_sum<int32_t>(*job);
    case LF_I64:
        return prefix_sum<int64_t>(*job);
    case LF_F32:
        return prefix_sum<float>(*job);
    default:
        return prefix_sum<double>(*job);
    }
}
