#pragma once

#include "cuda/device/tile.cuh"
#include "ops/search.h"

/* Two searches find the lists of the tile, and each row then looks only among those. */
template <class> struct Spread {
    lf_spread_args args;

    LF_FN Spread(const Warp &, const lf_spread_args &args) : args(args) {}

    LF_FN Tile<u64> operator()(const Warp &w) const
    {
        const u64 first = args.row + w.first;
        const u64 low = lf_keys_below({args.ends, args.last, 8}, first + 1);
        const u64 count = lf_keys_below({args.ends + low, args.last - low, 8}, first + w.rows);

        return make_tile([&](u32 i) {
            const u64 at = first + w.row(i);

            return at +
                   load(args.shifts + low + lf_keys_below({args.ends + low, count, 8}, at + 1));
        });
    }
};
