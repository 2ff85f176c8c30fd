#pragma once

#include "cuda/device/tile.cuh"
#include "ops/permutation.h"

template <class T> struct Permutation {
    const lf_permutation_args args;

    LF_FN Permutation(const Warp &, const lf_permutation_args &args) : args(args) {}

    LF_FN Tile<T> operator()(const Warp &w) const
    {
        return make_tile(
            [&](u32 i) { return T(lf_permute(&args, args.first + w.first + w.row(i))); });
    }
};
