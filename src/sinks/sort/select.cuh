/* The device half of select.h. A warp reads a group. */
#pragma once

#include "cuda/device/tile.cuh"
#include "sinks/sort/args.h"

struct SelectRows {
    using Args = lf_select_args;

    template <class T> LF_FN static auto least_of(const Warp &w, const Tile<T> &keys)
    {
        using Word = Unsigned<greatest<u32>(sizeof(T), 4)>;
        Word found = ~Word(0);

        if (w.is_full()) {
            LF_UNROLL
            for (u32 i = 0; i < ITEMS; i++)
                found = least<Word>(found, keys[i]);
        } else {
            LF_UNROLL
            for (u32 i = 0; i < ITEMS; i++)
                found = w.is_live(i) ? least<Word>(found, keys[i]) : found;
        }
        return found;
    }

    LF_FN static u64 warp_min(u64 x)
    {
        const u32 high = ~warp_max(~x >> 32);

        return u64(high) << 32 | ~warp_max(x >> 32 == high ? ~u32(x) : 0);
    }

    /* `origin` is the tile's first row among all. */
    template <class T>
    LF_FN static void append(const Warp &w, const Tile<T> &keys, u64 group, u32 origin,
                             const Args &args)
    {
        const lf_select_bounds bounds = *args.bounds;
        const u64 highest = LF_HIGHEST_CANDIDATE(&bounds, group);
        u32 count = 0, start = 0;

        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            count += w.is_live(i) && keys[i] <= highest;
        const u32 through = warp_scan(count);

        if (w.lane == 31 && through)
            start = atomic_add(args.count, through);
        u32 at = warp_read(start, 31) + through - count;

        if (!count || u64(at) + count > bounds.capacity)
            return;
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++) {
            if (w.is_live(i) && keys[i] <= highest) {
                ((T *)bounds.keys)[at] = keys[i];
                bounds.rows[at++] = origin + w.row(i);
            }
        }
    }

    template <class Program>
    LF_FN static void run(const typename Program::Piece &piece, u8 *faults, const Args &args)
    {
        const u64 first = first_row_of_warp(piece.span, args.group_rows);
        const u64 end = least(first + args.group_rows, piece.span.rows);
        const u64 group = piece.span.first_block + first / args.group_rows;
        u64 minimum = ~u64(0);

        if (first >= end || (args.bounds && !LF_HAS_CANDIDATES(args.bounds, group)))
            return;
        _Pragma("unroll 1") for (u64 row = first; row < end; row += TILE_ROWS)
        {
            const Warp w(piece.span, row, faults);
            const auto keys = Program::eval(w, piece).r0;

            if (args.bounds)
                append(w, keys, group, piece.span.start + row, args);
            else
                minimum = least<u64>(minimum, least_of(w, keys));
        }
        minimum = warp_min(minimum);
        if (!args.bounds && threadIdx.x % 32 == 0)
            args.minima[group] = minimum;
    }
};
