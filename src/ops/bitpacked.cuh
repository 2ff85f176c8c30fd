/* See bitpacked.c for the layout.
 *
 * The rows of one vector are the same field of adjacent lanes, so they come from one vector of
 * packed words, or two if the field straddles a word. That takes no shared memory and no code for
 * each width. */
#pragma once

#include "cuda/device/tile.cuh"

template <class T> struct Bitpacked {
    static constexpr u32 BITS = 8 * sizeof(T), LANES = 1024 / BITS;
    Vector<T> low[UNROLL], high[UNROLL];
    u32 shift[UNROLL];
    u32 width;
    T reference;

    LF_FN Bitpacked(const Warp &w, const lf_bitpacked_args &args)
        : width(args.width), reference(args.reference)
    {
        const u64 first = args.offset + w.first;
        const u8 *const blocks = args.blocks + first / 1024 * 128 * width;
        const u32 start = first % 1024, last_block = (start + w.rows - 1) / 1024;

        LF_UNROLL
        for (u32 u = 0; u < UNROLL; u++) {
            const u32 at = start + w.row(0) + u * 32 * VECTOR, lane = at % LANES;
            const u32 field = (reverse_bits(at % 128 - lane) >> 25) * 8 + at / 128 % 8;
            const u32 bit = field * width, word = least(at / 1024, last_block) * width + bit / BITS;
            const u8 *const from = blocks + (word * 128 + lane * u32(sizeof(T)));

            shift[u] = bit % BITS;
            low[u] = load((const Vector<T> *)from);
            high[u] = shift[u] + width > BITS ? load((const Vector<T> *)(from + 128)) : Vector<T>{};
        }
    }

    LF_FN Vector<T> unpack(u32 u) const
    {
        const u32 by = shift[u];
        Vector<T> out;

        if constexpr (BITS == 64) {
            const auto lo = bit_cast<Items<u64, VECTOR>>(low[u]);
            const auto hi = bit_cast<Items<u64, VECTOR>>(high[u]);
            Items<u64, VECTOR> items;
            LF_UNROLL
            for (u32 i = 0; i < VECTOR; i++)
                items[i] = (lo[i] >> by | hi[i] << 1 << (63 - by)) & ~u64(0) >> (64 - width);
            out = bit_cast<Vector<T>>(items);
        } else if constexpr (BITS == 32) {
            LF_UNROLL
            for (u32 i = 0; i < VECTOR; i++)
                out.word[i] =
                    funnel_right(low[u].word[i], high[u].word[i], by) & ~0u >> (32 - width);
        } else { /* several lanes to a register */
            constexpr u32 ONES = ~0u / T(~0u);
            const u32 from_low = (T(~0u) >> by) * ONES, mask = ((1u << width) - 1) * ONES;
            LF_UNROLL
            for (u32 i = 0; i < out.WORDS; i++)
                out.word[i] = ((low[u].word[i] >> by & from_low) |
                               (u32(high[u].word[i]) << (BITS - by) & ~from_low)) &
                              mask;
        }
        return out;
    }

    LF_FN Tile<T> operator()(const Warp &) const
    {
        Tile<T> tile;
        LF_UNROLL
        for (u32 u = 0; u < UNROLL; u++)
            unpack(u).spread(tile, u);
        return add_tiles(tile, repeat(reference));
    }
};
