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

/* The aligned words of a text. The two at its ends may reach outside it, so they are put together
 * from bytes. */
struct Words {
    const u64 begin, end;
    u32 first, last;

    LF_FN explicit Words(const lf_text &text) : begin(u64(text.units)), end(begin + text.unit_count)
    {
        const u32 lane = threadIdx.x % 32;
        const u64 at = (lane < 4 ? begin : end) / 4 * 4 + lane % 4;
        const u32 byte = lane < 8 && at >= begin && at < end ? load((const u8 *)at) : 0;

        first = warp_add(lane < 4 ? byte << 8 * lane : 0);
        last = warp_add(lane < 4 ? 0 : byte << 8 * (lane % 4));
    }

    LF_FN u32 operator()(const u32 *word) const
    {
        return u64(word) < begin ? first : u64(word + 1) > end ? last : load(word);
    }
};

struct Copy {
    using Args = lf_fill;

    /* A word at a time, since bytes from 32 rows would fight over the banks of shared memory. */
    LF_FN static void place(const Spool &spool, u32 at, const Words &words, const u8 *from,
                            u32 size, u32 longest)
    {
        const u32 skew = u64(from) % 4, count = size ? (skew + size + 3) / 4 : 0;
        const u32 *const in = (const u32 *)(from - skew);
        const u32 last = size ? words(in + count - 1) & ~0u >> (0 - 8 * (skew + size)) % 32 : 0;
        u32 low = 0, high = (count > 1 ? words(in) : last) & ~0u << 8 * skew;

        _Pragma("unroll 1") for (u32 k = 0; k < (longest + 10) / 4; k++)
        {
            spool.merge(at - skew, k, low, high);
            low = high;
            high = k + 2 < count ? load(in + k + 1) : k + 2 == count ? last : 0;
        }
    }

    /* Each lane has one of 32 adjacent rows. A short row takes its lane, and a long one the warp.
     */
    LF_FN static void copy_rows(Spool &spool, const Words &words, const u8 *from, u32 offset,
                                u32 size)
    {
        const u32 longest = warp_max(size);

        if (longest <= Spool::ROOM / 32) {
            const u32 at = spool.append(warp_add(size)) + offset - warp_read(offset, 0);

            if (longest > 1)
                place(spool, at, words, from, size, longest);
            else if (size)
                ((u8 *)spool.stage)[at] = load(from);
            warp_sync();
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
        const auto offsets = make_tile([&](u32 i) { return batch.low_offset(fill, w.row(i)); });
        const auto sizes =
            make_tile([&](u32 i) { return batch.low_offset(fill, w.row(i) + 1) - offsets[i]; });
        const Tile<u64> starts = Program::eval(w, piece).r1;
        const u64 start = read_row(starts, batch.first);
        bool misfit = first > end || end > fill.capacity, scattered = end - first > ~0u;

        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++) {
            const u64 at = offsets[i] - u32(first);

            misfit |= at + sizes[i] > end - first ||
                      (sizes[i] &&
                       (starts[i] > text.unit_count || sizes[i] > text.unit_count - starts[i]));
            scattered |= sizes[i] && starts[i] != start + at;
        }
        if (warp_ballot(misfit))
            return w.raise(LF_FAULT_OFFSET);
        if (!warp_ballot(scattered))
            return warp_copy(fill.bytes + first, (const u8 *)(u64(text.units) + start),
                             end - first);

        const Words words(text);
        Spool spool(fill.bytes + first);
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            copy_rows(spool, words, (const u8 *)(u64(text.units) + starts[i]), offsets[i],
                      sizes[i]);
        spool.finish();
    }
};
