#pragma once

#include "cuda/device/tile.cuh"
#include "ops/search.h"

template <class> struct Search {
    lf_keys keys;

    LF_FN Search(const Warp &, const lf_keys &args) : keys(args) {}

    LF_FN Tile<u64> operator()(const Warp &w, const Tile<u64> &needles) const
    {
        return make_tile([&](u32 i) {
            const u64 found = lf_keys_below(keys, needles[i]);
            if (w.is_live(i) && lf_keys_astray(keys, found))
                w.raise(LF_FAULT_ORDER);
            return found;
        });
    }
};
