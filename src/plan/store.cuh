/* The sink that writes a tree's rows to memory. */
#pragma once

#include "cuda/device/tile.cuh"

template <class T> LF_FN void store_tile(const Warp &w, const lf_span &span, const Tile<T> &tile)
{
    T *const out = (T *)span.target + span.start + w.first;

    if (VECTOR > 1 && w.is_full()) {
        LF_UNROLL
        for (u32 u = 0; u < UNROLL; u++)
            store((Vector<T> *)(out + w.row(u * VECTOR)), Vector<T>::of(tile, u));
    } else {
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            if (w.is_live(i))
                store(out + w.row(i), tile[i]);
    }
}

/* The 32 bits of the aligned 32 rows around this thread's vector `u`. */
LF_FN u32 gather_bits(const Warp &w, const Tile<bool> &tile, u32 u)
{
    if (VECTOR == 1)
        return warp_ballot(tile[u]);
    u32 word = 0;
    LF_UNROLL
    for (u32 i = 0; i < VECTOR; i++)
        word |= u32(tile[u * VECTOR + i]) << i;
    word <<= w.lane * VECTOR % 32;
    LF_UNROLL
    for (u32 distance = 1; distance < 32 / VECTOR; distance *= 2)
        word |= warp_read_xor(word, distance);
    return word;
}

LF_FN void store_tile(const Warp &w, const lf_span &span, const Tile<bool> &tile)
{
    u32 *const out = (u32 *)span.target + (span.start + w.first) / 32;
    const u32 shift = span.start % 32;

    LF_UNROLL
    for (u32 u = 0; u < UNROLL; u++) {
        const u32 row = w.row(u * VECTOR);
        u32 word = gather_bits(w, tile, u);

        if (row % 32 || row >= w.rows)
            continue;
        word &= ~0u >> (32 - least(w.rows - row, 32u));
        if (!span.merges_bits) {
            out[row / 32] = word;
            continue;
        }
        atomic_or(out + row / 32, word << shift);
        if (const u32 spill = funnel_right(word, 0, 32 - shift); shift && spill)
            atomic_or(out + row / 32 + 1, spill);
    }
}

struct Store {
    struct Args {
        u64 unused;
    };

    template <class Program>
    LF_FN static void run(const typename Program::Piece &piece, u8 *faults, const Args &)
    {
        const u64 first = first_row_of_warp(piece.span);

        if (first < piece.span.rows) {
            const Warp w(piece.span, first, faults);
            store_tile(w, piece.span, Program::eval(w, piece).r0);
        }
    }
};
