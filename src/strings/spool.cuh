/* A warp's output on its way through shared memory, where it lies as it will in global memory, so
 * that it leaves as whole lines. Only the ends, which neighbours share, leave as bytes. */
#pragma once

#include "cuda/device/port.cuh"

/* The number of this warp in its block. After the shuffle, the compiler knows that all lanes agree
 * on it, and works out what follows from it once for the warp. */
LF_FN u32 own_warp()
{
    return warp_read(threadIdx.x / 32, 0);
}

/* Each of a block's WARP_COUNT warps may have one, and append up to BYTES to it at once. That is a
 * whole number of lines. All lanes call its methods together. */
template <u32 WARP_COUNT, u32 BYTES> struct Spool {
    static constexpr u32 CAPACITY = BYTES, LINE = 128; /* A line has a word for each lane. */
    uint4 *const stage;
    const u32 lane;
    u8 *out;        /* where stage[0] goes */
    u32 head, tail; /* the bytes of the stage that are ours */

    LF_FN static uint4 *own_stage()
    {
        __shared__ uint4 stages[WARP_COUNT][(CAPACITY + LINE) / 16];
        return stages[own_warp()];
    }

    LF_FN explicit Spool(u8 *to) : stage(own_stage()), lane(threadIdx.x % 32) { move_to(to); }

    /* Starts on another part of the output. Call `finish` first. */
    LF_FN void move_to(u8 *to)
    {
        head = tail = u64(to) % LINE;
        out = to - head;
    }

    /* Where in the stage the next `size` bytes go. */
    LF_FN u32 append(u32 size)
    {
        if (tail + size >= CAPACITY + LINE)
            drain();
        tail += size;
        return tail - size;
    }

    /* Appends `total` bytes, of which this lane's COUNT tokens make those from `before` on. A token
     * is WORDS words, and zero past its size; of an empty one, only the first word has to be.
     *
     * A lane joins its tokens in registers, and stores each word that it completes. What it has
     * left is ORed into the word that a later lane has stored. */
    template <u32 COUNT, u32 WORDS>
    LF_FN void write(const u32 (&tokens)[COUNT][WORDS], const u32 (&sizes)[COUNT], u32 before,
                     u32 total)
    {
        u32 *const words = (u32 *)stage;
        u32 at = append(total) + before;

        warp_sync();
        u32 rest = lane == 0 ? words[at / 4] & ~(~0u << at % 4 * 8) : 0;
        warp_sync();
        LF_UNROLL
        for (u32 i = 0; i < COUNT; at += sizes[i++]) {
            const u32 reach = at % 4 + sizes[i];
            u32 word = rest |= funnel_left(0, tokens[i][0], 8 * at);

            LF_UNROLL
            for (u32 k = 0; k < WORDS; k++) {
                const u32 next =
                    funnel_left(tokens[i][k], k + 1 < WORDS ? tokens[i][k + 1] : 0, 8 * at);

                if (reach >= 4 * k + 4) {
                    words[at / 4 + k] = word;
                    rest = next;
                }
                word = next;
            }
        }
        if (lane == 31)
            words[at / 4] = rest;
        warp_sync();
        if (lane != 31 && rest)
            atomic_or(words + at / 4, rest);
    }

    /* Writes the vectors that are all ours and end by `end`. */
    LF_FN void write_vectors(u32 end) const
    {
        _Pragma("unroll 2") for (u32 i = lane; i < end / 16; i += 32)
        {
            if (16 * i >= head)
                store((uint4 *)out + i, stage[i]);
        }
    }

    /* Writes fewer than 32 bytes. */
    LF_FN void write_bytes(u32 first, u32 end) const
    {
        if (first + lane < end)
            store(out + first + lane, ((const u8 *)stage)[first + lane]);
    }

    /* Writes all whole lines, of which there is at least one, and moves the rest to the front. */
    LF_FN void drain()
    {
        const u32 whole = tail / LINE * LINE;

        warp_sync();
        if (head)
            write_bytes(head, (head + 15) / 16 * 16);
        write_vectors(whole);
        warp_sync();
        ((u32 *)stage)[lane] = ((const u32 *)stage)[whole / 4 + lane];
        warp_sync();
        out += whole;
        head = 0;
        tail -= whole;
    }

    LF_FN void finish() const
    {
        const u32 aligned = least((head + 15) / 16 * 16, tail);

        warp_sync();
        write_bytes(head, aligned);
        write_vectors(tail);
        write_bytes(greatest(tail / 16 * 16, aligned), tail);
        warp_sync();
    }
};
