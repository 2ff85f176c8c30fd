/* A lookup in values that stay bit-packed. See bitpacked.c for the layout. */
#pragma once

#include "ops/gather.cuh"

#include <lanefold/device/fastlanes.cuh>

/* The values have 64 bits and are packed to at most 32, so each lies in two half words. */
template <class T> struct PackedGather {
    static_assert(sizeof(T) == 8);
    const u32 *halves;
    u64 last;
    u32 width;
    T reference;

    LF_FN PackedGather(const Warp &, const lf_packed_gather_args &args)
        : halves((const u32 *)args.values.blocks), last(args.count - 1), width(args.values.width),
          reference(args.values.reference)
    {
    }

    /* The half word that holds `bit` of the lane that starts at halves[lane]. */
    LF_FN u32 half_at(u32 lane, u32 bit) const
    {
        return load(halves + (lane + bit / 64 * 32 + bit / 32 % 2));
    }

    LF_FN Tile<T> operator()(const Warp &w, const Tile<u32> &given) const
    {
        const auto codes = checked_codes(w, given, last);

        return make_tile([&](u32 i) -> T {
            const u32 lane = codes[i] / 1024 * 32 * width + codes[i] % 16 * 2;
            const u32 bit = lanefold::fastlanes::field_of<T>(codes[i]) * width;
            const u32 low = half_at(lane, bit), high = half_at(lane, bit + width - 1);

            return reference + (funnel_right(low, high, bit) & ~0u >> (32 - width));
        });
    }
};
