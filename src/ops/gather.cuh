#pragma once

#include "cuda/device/tile.cuh"

/* The codes, none of them past `last`. */
template <class Code> LF_FN auto checked_codes(const Warp &w, const Tile<Code> &given, u64 last)
{
    using Index = Unsigned<greatest<u32>(sizeof(Code), 4)>;
    const Index limit = least<u64>(last, Index(-1));
    auto codes = make_tile([&](u32 i) { return Index(given[i]); });
    Index highest = 0;

    LF_UNROLL
    for (u32 i = 0; i < ITEMS; i++)
        highest = greatest(highest, codes[i]);

    /* A code is corrupt, or else is only garbage past the end of the piece. */
    if (highest > limit) {
        bool corrupt = false;
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++) {
            corrupt |= codes[i] > limit && w.is_live(i);
            codes[i] = least(codes[i], limit);
        }
        if (corrupt)
            w.raise(LF_FAULT_CODE);
    }
    return codes;
}

template <class T> struct Gather {
    const T *values;
    u64 last;

    LF_FN Gather(const Warp &, const lf_gather_args &args)
        : values((const T *)args.values), last(args.count - 1)
    {
    }

    template <class Code> LF_FN Tile<T> operator()(const Warp &w, const Tile<Code> &given) const
    {
        const auto codes = checked_codes(w, given, last);

        return make_tile([&](u32 i) { return load(values + codes[i]); });
    }
};
