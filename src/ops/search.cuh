#pragma once

#include "cuda/device/tile.cuh"
#include "ops/search.h"

template <class> struct Search {
    lf_keys keys;

    LF_FN Search(const Warp &, const lf_keys &args) : keys(args) {}

    LF_FN Tile<u64> operator()(const Warp &, const Tile<u64> &needles) const
    {
        return make_tile([&](u32 i) { return lf_keys_below(keys, needles[i]); });
    }
};
