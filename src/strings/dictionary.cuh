/* The sink that expands short values of a dictionary. See dictionary.c. */
#pragma once

#include "cuda/device/tile.cuh"
#include "ops/search.h"
#include "strings/args.h"
#include "strings/spool.cuh"

/* The roots are the sizes, and one or two that hold each value's bytes. */
struct ExpandDictionary {
    using Args = lf_fill;

    template <class T> LF_FN static auto words_of(T value)
    {
        return bit_cast<Items<u32, sizeof(T) / 4>>(value);
    }

    template <class Program> LF_FN static auto token_of(const typename Program::Rows &rows, u32 i)
    {
        if constexpr (Program::ROOTS == 2) {
            return words_of(rows.r1[i]);
        } else {
            const struct {
                decltype(words_of(rows.r1[i])) head;
                decltype(words_of(rows.r2[i])) tail;
            } both = {words_of(rows.r1[i]), words_of(rows.r2[i])};

            return words_of(both);
        }
    }

    /* Appends a tile. Returns false if a row is too long, or they have more than `unwritten` bytes.
     */
    template <class Program, u32 WIDTH, class Output>
    LF_FN static bool expand(const Warp &w, const typename Program::Rows &rows, Output &spool,
                             u64 &unwritten)
    {
        LF_UNROLL
        for (u32 u = 0; u < ITEMS; u += VECTOR) {
            u32 tokens[VECTOR][WIDTH / 4], sizes[VECTOR], size = 0, longest = 0;

            LF_UNROLL
            for (u32 i = 0; i < VECTOR; i++) {
                const auto token = token_of<Program>(rows, u + i);

                size += sizes[i] = w.is_live(u + i) ? rows.r0[u + i] : 0;
                longest = greatest(longest, sizes[i]);
                memcpy(tokens[i], &token, WIDTH);
                tokens[i][0] = sizes[i] ? token[0] : 0; /* A null row has any value. */
            }
            const u32 through = warp_scan(size), total = warp_read(through, 31);

            if (warp_ballot(longest > WIDTH) || total > unwritten)
                return false;
            unwritten -= total;
            spool.write(tokens, sizes, through - size, total);
        }
        return true;
    }

    template <class Program>
    LF_FN static void run(const typename Program::Piece &piece, u8 *faults, const Args &fill)
    {
        constexpr u32 WIDTH = sizeof token_of<Program>({}, 0);
        const lf_span &span = piece.span;
        const u64 first_row = span.skip + (u64(blockIdx.x) * WARPS + own_warp()) * fill.batch;
        const u64 end_row = least(first_row + fill.batch, span.rows);
        const u64 origin = span.chunk_row + span.start;

        if (first_row >= end_row)
            return;
        const u64 first = lf_key_at(fill.offsets.data, fill.offsets.size, origin + first_row),
                  end = lf_key_at(fill.offsets.data, fill.offsets.size, origin + end_row);
        Spool<WARPS, greatest(32 * VECTOR * WIDTH, 2048u)> spool(fill.bytes + first);
        bool fits = first <= end && end <= fill.capacity;
        u64 unwritten = end - first;

        _Pragma("unroll 1") for (u64 row = first_row; fits && row < end_row; row += TILE_ROWS)
        {
            const Warp w(span, row, faults);

            fits = expand<Program, WIDTH>(w, Program::eval(w, piece), spool, unwritten);
        }
        if (fits && !unwritten)
            spool.finish();
        else
            faults[LF_FAULT_OFFSET] = 1;
    }
};
