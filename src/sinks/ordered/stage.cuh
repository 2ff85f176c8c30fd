/* A block's rows in shared memory, where they wait to learn their place in the output.
 *
 * Whatever computed them, a thread can then take a *share* of adjacent rows. The 16-byte units of
 * each 128 bytes are permuted, so that neither shares nor tiles meet in a bank. */
#pragma once

#include "plan/store.cuh"

/* Stages of the same size and number are the same memory, so they can take turns in it. */
template <u32 BYTES, u32 COLUMN> LF_FN char *stage_bytes()
{
    __shared__ uint4 units[BYTES / 16 + 8];
    return (char *)units;
}

/* A column in shared memory. It holds ROWS values and one more. */
template <class T, u32 ROWS, u32 COLUMN> struct Stage {
    using Value = T;

    LF_FN static constexpr u32 twist(u32 byte) { return byte >> 3 & 0x70; }

    LF_FN static char *bytes() { return stage_bytes<ROWS * sizeof(T), COLUMN>(); }

    /* `more` is a constant that shares no bit below 512 with `byte`. Kept apart, it costs an
     * instruction or none. */
    LF_FN static char *at(u32 byte, u32 more)
    {
        return bytes() + (byte ^ twist(byte) ^ ((more ^ twist(more)) & 0x70)) + (more & ~0x70u);
    }

    /* Reads a `Some` of values at row + more. Both are multiples of the number of rows in a
     * `Some`. */
    template <class Some = T> LF_FN static Some get(u32 row, u32 more = 0)
    {
        using Unit = typename Units<Some>::Unit;
        Units<Some> units;

        LF_UNROLL
        for (u32 i = 0; i < units.COUNT; i++)
            units.unit[i] = *(const Unit *)at(row * sizeof(T), more * sizeof(T) + i * sizeof(Unit));
        return bit_cast<Some>(units);
    }

    template <class Some> LF_FN static void put(u32 row, u32 more, Some some)
    {
        using Unit = typename Units<Some>::Unit;
        const auto units = bit_cast<Units<Some>>(some);

        LF_UNROLL
        for (u32 i = 0; i < units.COUNT; i++)
            *(Unit *)at(row * sizeof(T), more * sizeof(T) + i * sizeof(Unit)) = units.unit[i];
    }

    LF_FN static void put_tile(const Warp &w, u32 first, const Tile<T> &tile)
    {
        LF_UNROLL
        for (u32 u = 0; u < UNROLL; u++)
            put(first + w.row(0), u * 32 * VECTOR, Vector<T>::of(tile, u));
    }

    /* Starts to copy the `COUNT` rows of a warp, from memory aligned to 16 bytes. */
    template <u32 COUNT> LF_FN static void fetch(const T *block, u32 first)
    {
        const u32 own = threadIdx.x % 32 * 16, byte = first * sizeof(T) + own;
        const char *const from = (const char *)block + byte;

        LF_UNROLL
        for (u32 more = 0; more < COUNT * sizeof(T); more += 512)
            if (own + more < COUNT * sizeof(T))
                copy_async((uint4 *)at(byte, more), (const uint4 *)(from + more));
    }

    /* Writes `rows` of the `COUNT` rows of a warp. */
    template <u32 COUNT> LF_FN static void drain(T *block, u32 first, u32 rows)
    {
        constexpr u32 WIDE = 16 / sizeof(T);
        const u32 lane = threadIdx.x % 32, row = first + lane * WIDE;

        if (rows == COUNT && COUNT % (32 * WIDE) == 0 && u64(block) % 16 == 0) {
            LF_UNROLL
            for (u32 more = 0; more < COUNT; more += 32 * WIDE)
                store((uint4 *)(block + row + more), get<uint4>(row, more));
        } else {
            for (u32 i = lane; i < rows; i += 32)
                block[first + i] = get(first + i);
        }
    }

    /* Bit i says that row + more + i differs from the row after it. */
    template <u32 SHARE> LF_FN static u32 changes(u32 row, u32 more)
    {
        constexpr u32 WORDS = SHARE * sizeof(T) / 4;
        const u32 more_after = more * sizeof(T) % 512 ? 0 : more,
                  after = row + SHARE + more - more_after;
        u32 bits = 0;

        if constexpr (sizeof(T) < 4) { /* several keys to a register */
            constexpr u32 KEYS = 4 / sizeof(T), HIGH = KEYS == 4 ? 0x80808080 : 0x80008000;
            constexpr u32 TO_TOP = KEYS == 4 ? 0x204081 : 0x8001;
            const auto words = get<Items<u32, WORDS>>(row, more);
            u32 next = get<u32>(after, more_after);

            LF_UNROLL
            for (u32 i = WORDS; i--; next = words[i]) {
                const u32 change = words[i] ^ funnel_right(words[i], next, 32 / KEYS);
                const u32 nonzero = (((change & ~HIGH) + ~HIGH) | change) & HIGH;
                bits = funnel_right(nonzero * TO_TOP, bits, 32 - KEYS);
            }
        } else {
            using Key = Items<u32, sizeof(T) / 4>;
            const auto keys = get<Items<Key, SHARE>>(row, more);
            const Key last = get<Key>(after, more_after);

            LF_UNROLL
            for (u32 i = 0; i < SHARE; i++) {
                u32 change = 0;
                LF_UNROLL
                for (u32 k = 0; k < sizeof(T) / 4; k++)
                    change |= keys[i][k] ^ (i + 1 < SHARE ? keys[(i + 1) % SHARE][k] : last[k]);
                if (change)
                    bits |= 1u << i;
            }
        }
        return bits;
    }
};

/* A mask is staged as bits. */
template <u32 ROWS, u32 COLUMN> struct Stage<bool, ROWS, COLUMN> {
    LF_FN static u32 &word(u32 row)
    {
        __shared__ u32 words[ROWS / 32];
        return words[row / 32];
    }

    LF_FN static void put_tile(const Warp &w, u32 first, const Tile<bool> &tile)
    {
        LF_UNROLL
        for (u32 u = 0; u < UNROLL; u++) {
            const u32 row = w.row(u * VECTOR), bits = gather_bits(w, tile, u);

            if (w.lane * VECTOR % 32 == 0)
                word(first + row) = bits;
        }
    }
};
