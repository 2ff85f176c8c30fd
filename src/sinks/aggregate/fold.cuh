/* The sink that folds rows into totals. A thread keeps each term in the narrowest type that is
 * exact over a slot, and widens it once. See fold.h. */
#pragma once

#include "cuda/device/tile.cuh"
#include "sinks/aggregate/total.h"

/* In place of a root: no values, or no mask. */
constexpr i32 NONE = -1;

template <class T> constexpr bool is_signed = T(-1) < T(0);

/* Merges all 32 lanes' `x`, in the same order on every run. */
template <class T, class Merge> LF_FN T warp_fold(T x, Merge merge)
{
    LF_UNROLL
    for (u32 distance = 16; distance; distance /= 2) {
        auto words = bit_cast<Items<u32, sizeof(T) / 4>>(x);
        LF_UNROLL
        for (u32 i = 0; i < sizeof(T) / 4; i++)
            words[i] = warp_read_xor(words[i], distance);
        x = merge(x, bit_cast<T>(words));
    }
    return x;
}

template <class T> LF_FN T warp_sum(T x)
{
    return warp_fold(x, [](T a, T b) { return a + b; });
}

LF_FN lf_total warp_merge(u32 kind, lf_total total)
{
    return warp_fold(total, [&](lf_total a, lf_total b) { return lf_total_merge(kind, a, b); });
}

/* An accumulator takes tiles, of which `keep` picks the items, and ends as its warp's total. */
template <u32 KIND, class T> struct Accumulator {
    using Rank = Choose<is_same<T, f64>, i64, Choose<is_float<T> || sizeof(T) < 4, i32, T>>;
    static constexpr Rank HIGHEST = Unsigned<sizeof(Rank)>(-1) >> is_signed<Rank>;
    Rank best = KIND == LF_TERM_MIN ? HIGHEST : ~HIGHEST;

    LF_FN static Rank better(Rank a, Rank b)
    {
        return KIND == LF_TERM_MIN ? least(a, b) : greatest(a, b);
    }

    LF_FN static Rank rank_of(T x)
    {
        if constexpr (is_float<T>)
            return LF_FLOAT_RANK(KIND, x, bit_cast<Rank>(x), HIGHEST);
        else
            return x;
    }

    template <class Value, class Keep> LF_FN void add(Value value, Keep keep)
    {
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            best = keep(i) ? better(best, rank_of(value(i))) : best;
    }

    LF_FN lf_total total() const
    {
        return lf_total_of_extreme(KIND,
                                   warp_fold(best, [](Rank a, Rank b) { return better(a, b); }));
    }
};

template <class T> struct Accumulator<LF_TERM_ANY, T> {
    u32 tiles = 0;

    template <class Value, class Keep> LF_FN void add(Value, Keep keep)
    {
        bool any = false;

        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            any = any || keep(i);
        tiles += any;
    }

    LF_FN lf_total total() const { return lf_total_of_sum(warp_ballot(tiles) != 0); }
};

template <class T> struct Accumulator<LF_TERM_COUNT, T> {
    u32 count = 0;

    template <class Value, class Keep> LF_FN void add(Value, Keep keep)
    {
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            add_if(keep(i), count, 1);
    }

    LF_FN lf_total total() const { return lf_total_of_sum(warp_sum(count)); }
};

template <class T> struct Accumulator<LF_TERM_SUM, T> {
    using Sum = Choose<sizeof(T) <= 4, i64, i128>;
    Sum sum = 0;

    template <class Value, class Keep> LF_FN void add(Value value, Keep keep)
    {
        Choose<sizeof(T) <= 2, i32, Sum> tile = 0;

        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            tile += keep(i) ? value(i) : T(0);
        sum += tile;
    }

    LF_FN lf_total total() const { return lf_total_of_sum(warp_sum(sum)); }
};

/* A value of 32 bits that is known to be so small that a tile's sum fits an i32. */
struct Small {
    u32 bits;
};

template <> struct Accumulator<LF_TERM_SUM, Small> {
    static_assert(ITEMS <= 64); /* See SMALL_BOUND in fold.c. */
    i64 sum = 0;

    template <class Value, class Keep> LF_FN void add(Value value, Keep keep)
    {
        u32 tile = 0;

        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            add_if(keep(i), tile, value(i).bits);
        sum += i32(tile);
    }

    LF_FN lf_total total() const { return lf_total_of_sum(warp_sum(sum)); }
};

template <> struct Accumulator<LF_TERM_SUM, i128> {
    lf_total sum = {};

    template <class Value, class Keep> LF_FN void add(Value value, Keep keep)
    {
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            sum = lf_total_merge(LF_TERM_SUM, sum, lf_total_of_sum(keep(i) ? value(i) : 0));
    }

    LF_FN lf_total total() const { return warp_merge(LF_TERM_SUM, sum); }
};

template <class T> struct Accumulator<LF_TERM_FLOAT_SUM, T> {
    f64 sum = 0;

    template <class Value, class Keep> LF_FN void add(Value value, Keep keep)
    {
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            sum += keep(i) ? value(i) : T(0);
    }

    LF_FN lf_total total() const { return lf_total_of(lf_bits_of_f64(warp_sum(sum)), 0); }
};

/* Term INDEX of a pass: the root VALUES, read as T, in the rows where the root MASK holds. */
template <u32 INDEX, u32 KIND, class T, i32 VALUES, i32 MASK> struct Term {
    static constexpr bool IS_SMALL = is_same<T, Small>;
    Accumulator<KIND, T> accumulator;

    template <bool IS_FULL, class Rows> LF_FN void add(const Warp &w, const Rows &rows)
    {
        const auto value = [&](u32 i) {
            if constexpr (VALUES != NONE)
                return bit_cast<T>(rows.template get<VALUES>()[i]);
        };
        const auto keep = [&](u32 i) -> bool {
            if constexpr (MASK != NONE)
                return rows.template get<MASK>()[i] & (IS_FULL || w.is_live(i));
            else
                return IS_FULL || w.is_live(i);
        };

        accumulator.add(value, keep);
    }

    LF_FN void publish(lf_total (*warps)[WARPS]) const
    {
        const lf_total total = accumulator.total();

        if (threadIdx.x % 32 == 0)
            warps[INDEX][threadIdx.x / 32] = total;
    }

    LF_FN static void write(const lf_total (*warps)[WARPS], lf_total *slot, u64 slots)
    {
        if (threadIdx.x != INDEX * 32 % THREADS)
            return;
        lf_total total = warps[INDEX][0];
        for (u32 warp = 1; warp < WARPS; warp++)
            total = lf_total_merge(KIND, total, warps[INDEX][warp]);
        slot[INDEX * slots] = total;
    }
};

template <class... Terms> struct Fold : Terms... {
    using Args = lf_fold_args;

    /* Adds this warp's tiles from row `at` on, while they are whole. Returns where it stopped. */
    template <class Program>
    LF_FN u32 add_whole_tiles(const typename Program::Piece &piece, u8 *faults, u64 start, u32 at,
                              u32 rows)
    {
        at = warp_read(at, 0); /* This tells the compiler that all lanes agree. */
        _Pragma("unroll 1") for (; at + TILE_ROWS <= rows; at += WARPS * TILE_ROWS)
        {
            Warp w(piece.span, start + at, faults);
            w.rows = TILE_ROWS;
            const auto tile = Program::eval(w, piece);

            (Terms::template add<true>(w, tile), ...);
        }
        return at;
    }

    template <class Program>
    LF_FN static void run(const typename Program::Piece &piece, u8 *faults, const Args &args)
    {
        /* A small sum over a few operations spends a tenth of its instructions on bounds, so its
         * whole tiles get a loop of their own. A longer program would only be slower to compile. */
        constexpr bool PEELS = (Terms::IS_SMALL || ...) && sizeof(typename Program::Piece) <= 128;
        __shared__ lf_total warps[sizeof...(Terms)][WARPS];
        const u64 start = piece.span.skip + (u64(blockIdx.x) << args.slot_shift);
        Fold terms;

        admit_successor();
        if (start >= piece.span.rows)
            return;
        const u32 rows = least(piece.span.rows - start, u64(1) << args.slot_shift);
        u32 at = threadIdx.x / 32 * TILE_ROWS;

        if constexpr (PEELS)
            at = terms.template add_whole_tiles<Program>(piece, faults, start, at, rows);
        _Pragma("unroll 1") for (; at < rows; at += WARPS * TILE_ROWS)
        {
            Warp w(piece.span, start + at, faults);
            w.ahead = at + (WARPS + 1) * TILE_ROWS <= rows ? WARPS * TILE_ROWS : 0;
            const auto tile = Program::eval(w, piece);

            if (!PEELS && w.is_full())
                (terms.Terms::template add<true>(w, tile), ...);
            else
                (terms.Terms::template add<false>(w, tile), ...);
        }
        (terms.Terms::publish(warps), ...);
        block_sync();
        (Terms::write(warps, args.totals + piece.span.first_block + (start >> args.slot_shift),
                      args.slots),
         ...);
    }
};
