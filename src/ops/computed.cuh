#pragma once

#include "cuda/device/tile.cuh"

template <class T> struct Constant {
    T value;

    LF_FN Constant(const Warp &, const lf_constant_args &args)
    {
        memcpy(&value, args.words, sizeof value);
    }

    LF_FN Tile<T> operator()(const Warp &) const { return repeat(value); }
};

template <class T> struct Sequence {
    u64 base, step;

    LF_FN Sequence(const Warp &w, const lf_sequence_args &args)
        : base(args.base + w.first * args.step), step(args.step)
    {
    }

    LF_FN Tile<T> operator()(const Warp &w) const
    {
        return make_tile([&](u32 i) { return T(base + w.row(i) * step); });
    }
};
