/* The sink that copies rows of plain bytes to their places. */
#pragma once

#include "strings/text.cuh"

LF_FN void warp_copy(u8 *to, const u8 *from, u64 size)
{
    constexpr u32 IN_FLIGHT = 8;

    for (u64 at = threadIdx.x % 32; at < size; at += 32 * IN_FLIGHT) {
        const u32 left = least<u64>(size - at, 32 * IN_FLIGHT);
        u8 bytes[IN_FLIGHT];

        LF_UNROLL
        for (u32 i = 0; i < IN_FLIGHT; i++)
            bytes[i] = 32 * i < left ? load(from + at + 32 * i) : 0;
        LF_UNROLL
        for (u32 i = 0; i < IN_FLIGHT; i++)
            if (32 * i < left)
                to[at + 32 * i] = bytes[i];
    }
}

LF_FN void lane_copy(u8 *to, const u8 *from, u32 size)
{
    constexpr u32 IN_FLIGHT = 4;

    _Pragma("unroll 1") for (u32 at = 0; at < size; at += IN_FLIGHT)
    {
        u8 bytes[IN_FLIGHT];

        LF_UNROLL
        for (u32 i = 0; i < IN_FLIGHT; i++)
            bytes[i] = at + i < size ? load(from + at + i) : 0;
        LF_UNROLL
        for (u32 i = 0; i < IN_FLIGHT; i++)
            if (at + i < size)
                to[at + i] = bytes[i];
    }
}

struct Copy {
    using Args = lf_fill;

    /* Each lane has one of 32 adjacent rows. Short ones take a lane each, and long ones the warp.
     */
    LF_FN static void copy_rows(Spool &spool, const u8 *from, u32 size)
    {
        if (!warp_ballot(size > Spool::ROOM / 32)) {
            const u32 end = warp_scan(size), at = spool.append(warp_read(end, 31));

            lane_copy((u8 *)spool.stage + at + end - size, from, size);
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
        const auto offsets = make_tile([&](u32 i) { return batch.offset(fill, w.row(i)); });
        const auto ends = make_tile([&](u32 i) { return batch.offset(fill, w.row(i) + 1); });
        const Tile<u64> starts = Program::eval(w, piece).r1;
        const u64 shift = read_row(starts, batch.first) - first;
        bool misfit = end > fill.capacity, scattered = false;
        Tile<u32> sizes;

        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++) {
            sizes[i] = ends[i] - offsets[i];
            misfit |= ends[i] < offsets[i] ||
                      (sizes[i] &&
                       (starts[i] > text.unit_count || sizes[i] > text.unit_count - starts[i]));
            scattered |= sizes[i] && starts[i] - offsets[i] != shift;
        }
        if (warp_ballot(misfit))
            return w.raise(LF_FAULT_OFFSET);
        if (!warp_ballot(scattered))
            return warp_copy(fill.bytes + first, (const u8 *)(u64(text.units) + first + shift),
                             end - first);

        Spool spool(fill.bytes + first);
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            copy_rows(spool, (const u8 *)(u64(text.units) + starts[i]), sizes[i]);
        spool.finish();
    }
};
