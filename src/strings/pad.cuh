#pragma once

#include "cuda/device/tile.cuh"

template <class> struct Pad {
    lf_gather_args bytes;

    LF_FN Pad(const Warp &, const lf_gather_args &args) : bytes(args) {}

    LF_FN Tile<i128> operator()(const Warp &w, const Tile<u32> &firsts, const Tile<u32> &ends) const
    {
        return make_tile([&](u32 i) {
            const bool fits =
                firsts[i] <= ends[i] && ends[i] - firsts[i] <= 16 && ends[i] <= bytes.count;
            const u32 size = fits ? ends[i] - firsts[i] : 0;
            Items<u32, 4> words = {};

            if (!fits && w.is_live(i))
                w.raise(LF_FAULT_OFFSET);
            LF_UNROLL
            for (u32 k = 0; k < 16; k++)
                if (k < size)
                    words[k / 4] |= u32(load((const u8 *)bytes.values + firsts[i] + k))
                                    << k % 4 * 8;
            return bit_cast<i128>(words);
        });
    }
};
