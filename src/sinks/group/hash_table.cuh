/* The sink that puts hashes into the table of ops/probe.h. Its roots are the hashes and a mask. */
#pragma once

#include "cuda/device/tile.cuh"
#include "ops/probe.h"

struct Insert {
    struct Args {
        const lf_probe_args *table;
        u8 *is_full;
    };

    /* A thread moves all its hashes a step at a time, so that their accesses overlap. One that has
     * come to rest is zero. Returns false if some hash finds no free slot.
     *
     * Entries only grow, so even one that was loaded a while ago tells where a hash need not go. */
    LF_FN static bool insert(const lf_probe_args &table, Tile<u64> hashes)
    {
        const auto homes = make_tile([&](u32 i) { return lf_probe_home(hashes[i], table.slots); });

        _Pragma("unroll 1") for (u32 probes = 0; probes < LF_MOST_PROBES; probes++)
        {
            const auto at = [&](u32 i) { return table.entries + homes[i] + probes; };
            auto entries = make_tile([&](u32 i) { return hashes[i] ? load_now(at(i)) : u64(0); });
            bool is_done = true;

            LF_UNROLL
            for (u32 i = 0; i < ITEMS; i++)
                if (entries[i] < hashes[i])
                    entries[i] = atomic_max(at(i), hashes[i]);
            LF_UNROLL
            for (u32 i = 0; i < ITEMS; i++) {
                hashes[i] = entries[i] == hashes[i] ? 0 : least(hashes[i], entries[i]);
                is_done &= !hashes[i];
            }
            if (is_done)
                return true;
        }
        return false;
    }

    template <class Program>
    LF_FN static void run(const typename Program::Piece &piece, u8 *faults, const Args &args)
    {
        const u64 first = first_row_of_warp(piece.span);

        if (first >= piece.span.rows)
            return;
        const lf_probe_args table = load(args.table);
        const Warp w(piece.span, first, faults);
        const auto rows = Program::eval(w, piece);

        /* Keys often come in runs, and a row that repeats the one before has nothing to do. */
        const auto is_new = make_tile([&](u32 i) -> bool {
            return rows.r1[i] && w.is_live(i) &&
                   !(i % VECTOR && rows.r1[i - 1] && rows.r0[i - 1] == rows.r0[i]);
        });

        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            if (is_new[i] && !rows.r0[i] && !load_now(table.entries))
                store(table.entries, u64(1));
        if (!insert(table, make_tile([&](u32 i) { return is_new[i] ? rows.r0[i] : u64(0); })))
            *args.is_full = 1;
    }
};
