#include "query.h"

#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>

using i64 = long long;

template <class T, class Sum> static int reduce(reduce_job &job)
{
    const T *in = (const T *)job.in[0];

    if (job.aggregate == LF_AGGREGATE_MAX)
        return cub::DeviceReduce::Max(job.scratch, job.scratch_bytes, in, (T *)job.out,
                                      (int)job.rows);
    return cub::DeviceReduce::Sum(job.scratch, job.scratch_bytes, in, (Sum *)job.out,
                                  (int)job.rows);
}

extern "C" int cub_reduce(reduce_job *job)
{
    switch (job->type) {
    case LF_U8:
        return reduce<unsigned char, i64>(*job);
    case LF_I32:
        return reduce<int, i64>(*job);
    case LF_I64:
        return reduce<i64, i64>(*job);
    case LF_F32:
        return reduce<float, double>(*job);
    default:
        return reduce<double, double>(*job);
    }
}

struct Below {
    unsigned limit;

    __device__ i64 operator()(unsigned x) const { return x < limit ? x : 0; }
};

extern "C" int cub_sum_below(reduce_job *job)
{
    return cub::DeviceReduce::TransformReduce(
        job->scratch, job->scratch_bytes, (const unsigned *)job->in[0], (i64 *)job->out,
        (int)job->rows, cuda::std::plus<>(), Below{job->limit}, i64(0));
}

/* All four loads are unconditional, so they overlap. */
struct Revenue {
    const i64 *dates, *discounts, *quantities, *prices;

    __device__ i64 operator()(int row) const
    {
        const i64 date = dates[row], discount = discounts[row], quantity = quantities[row];
        const bool kept =
            (date >= 8766) & (date < 9131) & (discount >= 5) & (discount <= 7) & (quantity < 2400);

        return prices[row] * discount * kept;
    }
};

extern "C" int cub_q6(reduce_job *job)
{
    const i64 *const *in = (const i64 *const *)job->in;

    return cub::DeviceReduce::TransformReduce(
        job->scratch, job->scratch_bytes, thrust::counting_iterator<int>(0), (i64 *)job->out,
        (int)job->rows, cuda::std::plus<>(), Revenue{in[0], in[1], in[2], in[3]}, i64(0));
}

static __global__ void gather(const __grid_constant__ gather_job job)
{
    const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x, column = blockIdx.y;

    if (i >= job.count)
        return;
    if (job.sizes[column] == 4)
        ((int *)job.out[column])[i] = ((const int *)job.in[column])[job.indices[i]];
    else if (job.sizes[column] == 8)
        ((int2 *)job.out[column])[i] = ((const int2 *)job.in[column])[job.indices[i]];
    else
        ((int4 *)job.out[column])[i] = ((const int4 *)job.in[column])[job.indices[i]];
}

extern "C" int plain_gather(const gather_job *job)
{
    gather<<<dim3((job->count + 255) / 256, GATHER_COLUMNS), 256>>>(*job);
    return cudaGetLastError();
}
