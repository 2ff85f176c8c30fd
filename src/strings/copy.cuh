/* The sink that copies rows of plain bytes to their places. */
#pragma once

#include "strings/text.cuh"
#include "strings/warp.cuh"

/* Codes unpack cheapest in vectors, but rows are copied side by side: item i becomes the rows from
 * 32 * i on. */
LF_FN Tile<u64> interleave(const Warp &w, const Tile<u64> &tile)
{
    if constexpr (VECTOR == 1) {
        return tile;
    } else {
        u64 *const stage = warp_stage<u64>();

        LF_UNROLL
        for (u32 u = 0; u < UNROLL; u++)
            *(Vector<u64> *)(stage + w.row(u * VECTOR)) = Vector<u64>::of(tile, u);
        warp_sync();
        return make_tile([&](u32 i) { return stage[32 * i + w.lane]; });
    }
}

struct Copy {
    using Args = lf_fill;

    /* Each lane has one of 32 adjacent rows. A short row takes its lane, and a long one the warp.
     */
    LF_FN static void copy_rows(TextSpool &spool, const u8 *from, u32 offset, u32 size)
    {
        if (!warp_ballot(size > TextSpool::CAPACITY / 32)) {
            const u32 at = spool.append(warp_add(size)) + offset - warp_read(offset, 0);

            lane_copy((u8 *)spool.stage + at, from, size);
            return;
        }
        spool.finish();
        u8 *to = spool.out + spool.tail;
        _Pragma("unroll 1") for (u32 lane = 0; lane < 32; lane++)
        {
            const u32 bytes = warp_read(size, lane);

            warp_copy(to, (const u8 *)read_lane(u64(from), lane), bytes);
            to += bytes;
        }
        spool.move_to(to);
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
        const auto offsets =
            make_tile([&](u32 i) { return batch.low_offset(fill, 32 * i + w.lane); });
        const auto sizes = make_tile(
            [&](u32 i) { return batch.low_offset(fill, 32 * i + w.lane + 1) - offsets[i]; });
        const Tile<u64> starts = interleave(w, Program::eval(w, piece).r1);
        const u64 start = read_row(starts, batch.first);
        bool misfit = first > end || end > fill.capacity, scattered = end - first > ~0u;

        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++) { /* The loop uses & and |, since && and || would branch. */
            const u64 at = offsets[i] - u32(first), stop = starts[i] + sizes[i];

            misfit |= at + sizes[i] > end - first;
            misfit |= (sizes[i] != 0) & ((stop < starts[i]) | (stop > text.unit_count));
            scattered |= (sizes[i] != 0) & (starts[i] != start + at);
        }
        if (warp_ballot(misfit))
            return w.raise(LF_FAULT_OFFSET);
        if (!warp_ballot(scattered))
            return warp_copy(fill.bytes + first, (const u8 *)(u64(text.units) + start),
                             end - first);

        TextSpool spool(fill.bytes + first);
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            copy_rows(spool, (const u8 *)(u64(text.units) + starts[i]), offsets[i], sizes[i]);
        spool.finish();
    }
};
