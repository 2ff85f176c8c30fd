#include "ordered.h"

#include <cub/device/device_run_length_encode.cuh>
#include <cuda/std/complex>

/* Offsets are as wide as lengths. */
template <class Key, class Length> static int run(ordered_job &job)
{
    return cub::DeviceRunLengthEncode::Encode(job.scratch, job.scratch_bytes, (const Key *)job.keys,
                                              (Key *)job.keys_out, (Length *)job.values_out,
                                              job.count, Length(job.rows));
}

template <class Key> static int run(ordered_job &job)
{
    return job.value_type == LF_I32 ? run<Key, int32_t>(job) : run<Key, int64_t>(job);
}

extern "C" int cub_run_length_encode(ordered_job *job)
{
    switch (job->key_type) {
    case LF_I8:
        return run<int8_t>(*job);
    case LF_I16:
        return run<int16_t>(*job);
    case LF_I32:
        return run<int32_t>(*job);
    case LF_I64:
        return run<int64_t>(*job);
    case LF_F32:
        return run<float>(*job);
    case LF_F64:
        return run<double>(*job);
    case LF_U64:
        return run<cuda::std::complex<float>>(*job);
    default:
        return run<__int128>(*job);
    }
}
