#pragma once

#include "cuda/device/tile.cuh"
#include "ops/convert.h"
#include "ops/operators.h"

template <lf_operator CODE, class T> LF_FN auto apply(T a, T b)
{
    using SAME = T;
    using TEST = bool;
#define LF_CASE(code, result, expression, unused)                                                  \
    if constexpr (CODE == (code))                                                                  \
        return result(expression);

    if constexpr (is_same<T, bool>) {
        LF_BOOLEAN_OPERATORS(LF_CASE, )
    } else if constexpr (is_float<T>) {
        LF_FLOAT_OPERATORS(LF_CASE, )
    } else {
        using W = Unsigned<greatest<u32>(sizeof(T), 4)>;
        constexpr u32 BITS = 8 * sizeof(T);
        constexpr bool SIGNED = T(-1) < T(1);
        LF_BITWISE_OPERATORS(LF_CASE, )
        LF_INTEGER_OPERATORS(LF_CASE, )
        LF_OVERFLOW_OPERATORS(LF_CASE, )
    }
#undef LF_CASE
}

template <class T, lf_operator CODE> struct Map {
    LF_FN auto operator()(const Warp &, const Tile<Bits<T>> &a, const Tile<Bits<T>> &b) const
    {
        if constexpr (CODE == LF_ADD && !is_float<T>)
            return add_tiles(a, b, threadIdx.y);
        else
            return make_tile([&](u32 i) {
                const auto result = apply<CODE>(bit_cast<T>(a[i]), bit_cast<T>(b[i]));
                return bit_cast<Bits<decltype(apply<CODE>(T(), T()))>>(result);
            });
    }
};
