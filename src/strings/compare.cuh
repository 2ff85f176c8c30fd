#pragma once

#include "cuda/device/tile.cuh"
#include "strings/compare.h"

template <u32 CODEC> struct Compare {
    lf_compare_args args;

    LF_FN Compare(const Warp &, const lf_compare_args &args) : args(args) {}

    LF_FN Tile<u8> operator()(const Warp &w, const Tile<u64> &firsts, const Tile<u64> &ends) const
    {
        return make_tile([&](u32 i) -> u8 {
            const u32 order = w.is_live(i) ? lf_order_among(&args, CODEC, firsts[i], ends[i]) : 0;

            if (order > LF_ABOVE)
                w.raise(order == LF_BAD_CODE ? LF_FAULT_CODE : LF_FAULT_OFFSET);
            return order;
        });
    }
};
