#pragma once

#include "cuda/device/tile.cuh"

/* The caller's text goes inside this namespace. NVRTC has no <stdint.h>. */
namespace lf_user
{
using int8_t = i8;
using int16_t = i16;
using int32_t = i32;
using int64_t = i64;
using uint8_t = u8;
using uint16_t = u16;
using uint32_t = u32;
using uint64_t = u64;
} // namespace lf_user

/* Makes a type of a function, which may be overloaded or a template. */
#define LF_CALLER_OF(function)                                                                     \
    struct lf_caller {                                                                             \
        template <class... LfTypes> LF_FN static auto lf_call(LfTypes... lf_values)                \
        {                                                                                          \
            return function(lf_values...);                                                         \
        }                                                                                          \
    };

template <class Caller, class Result, class... Parameters> struct Call {
    LF_FN Call(const Warp &, const lf_call_args &) {}

    LF_FN auto operator()(const Warp &, const Tile<Bits<Parameters>> &...in) const
    {
        return make_tile([&](u32 i) {
            return bit_cast<Bits<Result>>(Result(Caller::lf_call(bit_cast<Parameters>(in[i])...)));
        });
    }
};
