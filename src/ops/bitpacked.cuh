/* See bitpacked.c for the layout.
 *
 * The rows of one vector are the same field of adjacent lanes, so they come from one vector of
 * packed words, or two if the field straddles a word. That takes no shared memory and no code for
 * each width. */
#pragma once

#include "cuda/device/tile.cuh"

/* A sink that is bound by instructions and not by memory gives FIELDS, from lf_bitpacked_fields.
 * A tile then lies within one block, and up to that many of a lane's fields share their loads. */
template <class T, u32 FIELDS = 0> struct Bitpacked {
    static constexpr u32 BITS = 8 * sizeof(T), LANES = 1024 / BITS;
    static constexpr bool IN_BLOCK = FIELDS && TILE_ROWS <= 1024;

    /* Vector u + STRIDE has the next field after that of vector u. */
    static constexpr u32 STRIDE = greatest(4 / VECTOR, 1u);
    static constexpr u32 SHARED = IN_BLOCK && VECTOR <= 4 ? FIELDS : 1;

    Vector<T> low[UNROLL], high[UNROLL];
    u32 shift[UNROLL];
    u32 width;
    T reference;

    /* Of a row of a block. Over rows that have no bit in common, fields add up, as lanes do. */
    LF_FN static constexpr u32 field_of(u32 row)
    {
        return (0x73516240u >> (row % 128 - row % LANES) / 4 & 7) * 8 + row / 128 % 8;
    }

    LF_FN Bitpacked(const Warp &w, const lf_bitpacked_args &args)
        : width(args.width), reference(args.reference)
    {
        const u64 first = IN_BLOCK ? w.first / TILE_ROWS * TILE_ROWS : args.offset + w.first;
        const u8 *const blocks = args.blocks + first / 1024 * 128 * width;
        const u32 start = first % 1024, last_block = (start + w.rows - 1) / 1024;

        if (w.ahead && w.lane < width)
            prefetch(blocks + (w.ahead / 1024 * width + w.lane) * 128);
        LF_UNROLL
        for (u32 u = 0; u < UNROLL; u++) {
            const u32 own = start + w.row(0), step = u * 32 * VECTOR, at = own + step;
            const u32 lane = IN_BLOCK ? own % LANES + step % LANES : at % LANES;
            const u32 field = IN_BLOCK ? field_of(own) + field_of(step)
                                       : least(at / 1024, last_block) * BITS + field_of(at);
            const u32 bit = field * width, span = least(SHARED, greatest(UNROLL / STRIDE, 1u));
            const u8 *const from = blocks + (bit / BITS * 128 + lane * u32(sizeof(T)));

            if (u / STRIDE % SHARED)
                continue;
            shift[u] = bit % BITS;
            low[u] = load((const Vector<T> *)from);
            high[u] = shift[u] > BITS - span * width ? load((const Vector<T> *)(from + 128))
                                                     : Vector<T>{};
        }
    }

    LF_FN Vector<T> unpack(u32 vector) const
    {
        const u32 later = vector / STRIDE % SHARED, u = vector - later * STRIDE;
        const u32 by = shift[u], further = later * width;
        Vector<T> out;

        if constexpr (BITS == 64) {
            const auto lo = bit_cast<Items<u64, VECTOR>>(low[u]);
            const auto hi = bit_cast<Items<u64, VECTOR>>(high[u]);
            Items<u64, VECTOR> items;
            LF_UNROLL
            for (u32 i = 0; i < VECTOR; i++)
                items[i] =
                    (lo[i] >> by | hi[i] << 1 << (63 - by)) >> further & ~u64(0) >> (64 - width);
            out = bit_cast<Vector<T>>(items);
        } else if constexpr (BITS == 32) {
            LF_UNROLL
            for (u32 i = 0; i < VECTOR; i++)
                out.word[i] = funnel_right(low[u].word[i], high[u].word[i], by) >> further &
                              ~0u >> (32 - width);
        } else { /* several lanes to a register */
            constexpr u32 ONES = ~0u / T(~0u);
            const u32 from_low = (T(~0u) >> by) * ONES, mask = ((1u << width) - 1) * ONES;
            LF_UNROLL
            for (u32 i = 0; i < out.WORDS; i++)
                out.word[i] = ((low[u].word[i] >> by & from_low) |
                               (u32(high[u].word[i]) << (BITS - by) & ~from_low)) >>
                                  further &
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
