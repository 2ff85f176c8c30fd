/* The sink that expands FSST codes.
 *
 * Adjacent rows have adjacent codes, so a warp ignores the rows between the ends of its batch. Each
 * lane takes a few adjacent codes, and a scan of their sizes places its tokens in the spool. */
#pragma once

#include "strings/text.cuh"

struct ExpandFsst {
    using Args = lf_fill;
    static constexpr u32 COUNT = 4, STEP = 32 * COUNT;
    using Codes = Items<u32, COUNT>;
    static_assert(VECTOR == 1 && COUNT % 2 == 0);

    LF_FN static Codes load_codes(const u8 *codes, u32 count)
    {
        Codes loaded;

        LF_UNROLL
        for (u32 i = 0; i < COUNT; i++) {
            const u32 k = threadIdx.x % 32 * COUNT + i;
            loaded[i] = k < count ? load(codes + k) : 0;
        }
        return loaded;
    }

    /* Whether this lane's first code follows an escape. `pending` says so for the first lane, and
     * is brought up to date for the next step. In a run of 255s every second one is an escape, so a
     * lane that has only those passes on what it got. */
    LF_FN static bool starts_escaped(const Codes &codes, bool &pending)
    {
        bool ends_in_escape = false, passes_on = true;

        LF_UNROLL
        for (u32 i = 0; i < COUNT; i++) {
            ends_in_escape = !ends_in_escape && codes[i] == LF_FSST_ESCAPE;
            passes_on &= codes[i] == LF_FSST_ESCAPE;
        }
        const u32 escapes = warp_ballot(ends_in_escape), deciding = warp_ballot(!passes_on);
        const auto after = [&](u32 lanes) {
            return lanes ? bool(escapes >> highest_bit(lanes) & 1) : pending;
        };
        const bool own = after(deciding & ~(~0u << threadIdx.x % 32));

        pending = after(deciding);
        return own;
    }

    /* Returns the fault, or LF_FAULT_COUNT if the codes make exactly `unwritten` bytes. */
    LF_FN static u32 expand(const lf_text &text, const u8 *from, u32 count, u8 *to, u64 unwritten)
    {
        const u32 token_count = least<u64>(text.token_count, LF_FSST_ESCAPE);
        Codes next = load_codes(from, count);
        bool pending = false;
        TextSpool spool(to);

        while (count) {
            const Codes codes = next;
            const u32 taken = least(count, STEP);
            u32 tokens[COUNT][2], sizes[COUNT], size = 0;
            bool escaped = starts_escaped(codes, pending), unknown = false;

            from += taken;
            count -= taken;
            next = load_codes(from, count);
            LF_UNROLL
            for (u32 i = 0; i < COUNT; i++) {
                const bool is_live = spool.lane * COUNT + i < taken;
                const bool is_escape = !escaped && codes[i] == LF_FSST_ESCAPE;
                const bool is_symbol = is_live && !escaped && codes[i] < token_count;
                const u64 token = is_symbol ? load((const u64 *)text.tokens + codes[i])
                                  : escaped ? codes[i]
                                            : 0;

                unknown |= is_live ? !(is_symbol || escaped || is_escape) : escaped;
                memcpy(tokens[i], &token, sizeof token);
                size += sizes[i] = is_symbol ? load(text.token_sizes + codes[i]) : escaped;
                escaped = is_escape;
            }
            const u32 through = warp_scan(size), total = warp_read(through, 31);

            /* Bytes leave the spool only at its next call, so the checks need not delay the loads.
             */
            spool.write(tokens, sizes, through - size, total);
            if (warp_ballot(unknown))
                return LF_FAULT_CODE;
            if (total > unwritten)
                return LF_FAULT_OFFSET;
            unwritten -= total;
        }
        spool.finish();
        return pending ? LF_FAULT_CODE : unwritten ? LF_FAULT_OFFSET : LF_FAULT_COUNT;
    }

    template <class Program>
    LF_FN static void run(const typename Program::Piece &piece, u8 *faults, const Args &fill)
    {
        const lf_text &text = piece.a0;
        const Batch batch(piece.span, fill);

        if (batch.is_empty())
            return;
        const Warp w(piece.span, batch.tile, faults);
        const u64 first = batch.offset(fill, batch.first), end = batch.offset(fill, batch.end);
        const auto rows = Program::eval(w, piece);
        const u32 first_code = read_row(rows.r1, batch.first),
                  end_code = read_row(rows.r2, batch.end - 1);

        if (first > end || end > fill.capacity || first_code > end_code ||
            end_code > text.unit_count)
            return w.raise(LF_FAULT_OFFSET);
        const u32 fault = expand(text, (const u8 *)text.units + first_code, end_code - first_code,
                                 fill.bytes + first, end - first);
        if (fault != LF_FAULT_COUNT)
            w.raise(fault);
    }
};
