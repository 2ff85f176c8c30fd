/* How rows are spread over threads.
 *
 * A warp evaluates a tile on its own, with no block-wide barrier. Each thread holds UNROLL vectors
 * of VECTOR adjacent rows, placed so that every access of the warp is contiguous:
 *
 *     rows  | lane 0 | lane 1 | ... | lane 31 | lane 0 | lane 1 | ... | lane 31 | ...
 *           `------------ vector 0 -----------'------------ vector 1 -----------'
 *
 * The generated source defines THREADS, VECTOR and UNROLL. Unaligned data is just VECTOR = 1.
 *
 * An operation is a class. Its constructor starts its loads, and its call operator turns input
 * tiles into a result. A kernel constructs many before it calls any, so the loads overlap. */
#pragma once

#include "cuda/device/port.cuh"
#include "tree/args.h"

constexpr u32 WARPS = THREADS / 32, ITEMS = VECTOR * UNROLL, TILE_ROWS = 32 * ITEMS;

using f16 = u16;

template <class T> constexpr bool is_float = is_same<T, f32> || is_same<T, f64>;

template <u32 BYTES>
using Unsigned =
    Choose<BYTES == 1, u8,
           Choose<BYTES == 2, u16, Choose<BYTES == 4, u32, Choose<BYTES == 8, u64, u128>>>>;

/* Tiles hold bits. Only the operations that compute give them a type. */
template <class T> using Bits = Choose<is_same<T, bool> || (sizeof(T) > 8), T, Unsigned<sizeof(T)>>;

template <class T, u32 COUNT> struct Items {
    T item[COUNT];

    LF_FN T &operator[](u32 i) { return item[i]; }
    LF_FN const T &operator[](u32 i) const { return item[i]; }
};

/* One thread's share of a tile. Narrow values share registers, so that those which are only moved
 * or added are never split up. */
template <class T> struct Tile {
    static constexpr bool SHARES = sizeof(T) < 4 && VECTOR * sizeof(T) >= 4 && !is_same<T, bool>;
    using Word = Choose<SHARES, u32, T>;
    union {
        Word word[ITEMS * sizeof(T) / sizeof(Word)];
        T item[ITEMS];
    };

    LF_FN T &operator[](u32 i) { return item[i]; }
    LF_FN const T &operator[](u32 i) const { return item[i]; }
};

/* One vector as it lies in memory. */
template <class T> struct alignas(least<u64>(VECTOR * sizeof(T), 16)) Vector {
    using Word = Unsigned<least<u32>(VECTOR * sizeof(T), 4)>;
    static constexpr u32 WORDS = VECTOR * sizeof(T) / sizeof(Word);
    Word word[WORDS];

    LF_FN static Vector of(const Tile<T> &tile, u32 u)
    {
        constexpr u32 COUNT = sizeof tile.word / sizeof *tile.word / UNROLL;
        Items<typename Tile<T>::Word, COUNT> words;
        LF_UNROLL
        for (u32 i = 0; i < COUNT; i++)
            words[i] = tile.word[u * COUNT + i];
        return bit_cast<Vector>(words);
    }

    LF_FN void spread(Tile<T> &tile, u32 u) const
    {
        constexpr u32 COUNT = sizeof tile.word / sizeof *tile.word / UNROLL;
        const auto words = bit_cast<Items<typename Tile<T>::Word, COUNT>>(*this);
        LF_UNROLL
        for (u32 i = 0; i < COUNT; i++)
            tile.word[u * COUNT + i] = words[i];
    }
};

/* a + b, wrapping, with no carry between the values that share a register. If both may be constant,
 * give a `zero` that the compiler takes to vary by thread; see `repeat` for why. */
template <class T> LF_FN Tile<T> add_tiles(const Tile<T> &a, const Tile<T> &b, u32 zero = 0)
{
    Tile<T> sum;
    LF_UNROLL
    for (u32 i = 0; i < sizeof sum.word / sizeof *sum.word; i++) {
        const auto x = a.word[i], y = b.word[i];

        if constexpr (Tile<T>::SHARES) {
            const u32 tops = ~0u / T(~0u) << (8 * sizeof(T) - 1) | zero;
            sum.word[i] = ((x & ~tops) + (y & ~tops)) ^ ((x ^ y) & tops);
        } else {
            sum.word[i] = Unsigned<sizeof(T)>(x) + Unsigned<sizeof(T)>(y);
        }
    }
    return sum;
}

/* Where this warp starts in its piece, if each warp of a launch takes `rows` adjacent rows. That
 * may be past the end. */
LF_FN u64 first_row_of_warp(const lf_span &span, u64 rows = TILE_ROWS)
{
    return span.skip + (u64(blockIdx.x) * WARPS + threadIdx.x / 32) * rows;
}

struct Warp {
    u64 first; /* the tile's first row, counted from the start of the piece */
    u32 rows;  /* 1 to TILE_ROWS; items past these hold garbage, and must raise no fault */
    u32 lane;
    u8 *faults;
    u32 ahead = 0; /* if not 0, this warp will go on to a whole tile this many rows further */
    bool is_inner; /* the piece has at least 16 rows on each side of this tile */

    LF_FN Warp(const lf_span &span, u64 first, u8 *faults)
        : first(first), rows(least<u64>(span.rows - first, TILE_ROWS)), lane(threadIdx.x % 32),
          faults(faults), is_inner(first && span.rows - first >= TILE_ROWS + 16)
    {
    }

    /* Of this thread's item `i`, within the tile. */
    LF_FN u32 row(u32 i) const { return (i / VECTOR * 32 + lane) * VECTOR + i % VECTOR; }
    LF_FN bool is_live(u32 i) const { return i32(row(i) - row(0)) < i32(rows - row(0)); }
    LF_FN bool is_full() const { return rows == TILE_ROWS; }
    LF_FN void raise(u32 fault) const { faults[fault] = 1; }
};

template <class Make> LF_FN auto make_tile(Make make)
{
    Tile<decltype(make(0))> tile;
    LF_UNROLL
    for (u32 i = 0; i < ITEMS; i++)
        tile[i] = make(i);
    return tile;
}

/* It is made of items and not of words, so that the compiler never has to take an item from the
 * upper half of a uniform register. ptxas 12.9 to 13.5 can get that wrong. */
template <class T> LF_FN Tile<T> repeat(T value)
{
    return make_tile([&](u32) { return value; });
}

/* This warp's TILE_ROWS values of shared memory. Operations of one width take turns in it. */
template <class T> LF_FN T *warp_stage()
{
    __shared__ uint4 stage[WARPS][TILE_ROWS * sizeof(T) / sizeof(uint4)];
    return (T *)stage[threadIdx.x / 32];
}
