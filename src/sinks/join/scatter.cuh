/* The sink that marks the slot of each row, which is the root. Each entry is read before it is
 * written, so that the rows of a frequent key do not queue for it. */
#pragma once

#include "cuda/device/tile.cuh"
#include "sinks/join/scatter.h"

/* An entry of u32 gets 1 plus the number of a row, and one of u8 gets 1. */
template <class Entry> struct MarkSlots {
    using Args = lf_marking_args;

    template <class Program>
    LF_FN static void run(const typename Program::Piece &piece, u8 *faults, const Args &args)
    {
        const u64 first = first_row_of_warp(piece.span);

        if (first >= piece.span.rows)
            return;
        const lf_slot_table table = load(args.table);
        Entry *const entries = (Entry *)table.entries;
        const Warp w(piece.span, first, faults);
        const auto slots = Program::eval(w, piece).r0;
        const auto has_slot = [&](u32 i) { return slots[i] < table.slot_count && w.is_live(i); };

        /* An entry never returns to 0, so a stale one from the L1 cache only costs a write. */
        const auto seen =
            make_tile([&](u32 i) -> u32 { return has_slot(i) ? entries[slots[i]] : 0; });
        u32 repeats = 0;

        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++) {
            if (!has_slot(i) || seen[i])
                repeats |= seen[i];
            else if constexpr (sizeof(Entry) == 1)
                entries[slots[i]] = 1;
            else
                repeats |=
                    atomic_claim(entries + slots[i], piece.span.start + first + w.row(i) + 1);
        }
        if (sizeof(Entry) > 1 && repeats)
            *args.repeats = 1;
    }
};
