/* Folds the values of runs whose ends an earlier kernel has found. No warp waits for another.
 *
 * A warp folds a *segment* of rows, a stage at a time. It writes the runs that start and end in the
 * segment, and leaves what it has of the first and the last to join_segments.cuh.
 *
 *     rows      a a a|b b|c c c c|d d        | ends a run
 *               `head'`- written-'`tail' */
#pragma once

#include "sinks/ordered/segment.cuh"
#include "sinks/ordered/stage.cuh"

/* A thread folds SHARE adjacent rows of a stage. The values are staged as Input. */
template <class Fold, class Input, u32 SHARE> struct FoldRuns {
    using Args = lf_run_fold_args;
    using Sum = typename Fold::Sum;

    static constexpr u32 ROWS = 32 * SHARE;
    static_assert(ROWS % TILE_ROWS == 0);
    using Values = Stage<Bits<Input>, WARPS * ROWS, 0>;

    const Args &args;
    u8 *const faults;
    Segment<Fold> *const segment;
    const u64 first_run; /* the number of the run that holds the segment's first row */
    const u32 lane = threadIdx.x % 32, base = threadIdx.x / 32 * ROWS;

    u64 next_run = first_run;
    Sum open = {}; /* of the segment's rows in that run, so far */

    LF_FN static u64 runs_before(const lf_run_ends &ends, u64 row)
    {
        const u32 skipped = row % LF_RANKED_ROWS, word = threadIdx.x % 32;
        const u32 bits = least(skipped - least(32 * word, skipped), 32u);
        const u32 flags = bits ? load_now(ends.flags + (row - skipped) / 32 + word) : 0;

        return load_now(ends.ranks + row / LF_RANKED_ROWS) +
               warp_add(count_ones(flags << (32 - bits) % 32));
    }

    /* Where the sums of the runs that end in the stage wait to be written. */
    LF_FN Sum *closed() const
    {
        if constexpr (sizeof(Sum) == sizeof(Input)) {
            return (Sum *)Values::bytes() + base;
        } else {
            __shared__ Sum sums[WARPS * ROWS];
            return sums + base;
        }
    }

    /* Closes this thread's runs as if they began in its share, and returns the fold of the rest. */
    template <bool IS_FULL> LF_FN Sum fold_share(u32 flags, u32 rows, Sum *to) const
    {
        const auto values = Values::template get<Items<Input, SHARE>>(base + lane * SHARE);
        Sum sum = {};

        warp_sync(); /* The sums may take the place of the values. */
        LF_UNROLL
        for (u32 i = 0; i < SHARE; i++) {
            if (IS_FULL || i < rows)
                sum = Fold::combine(sum, Fold::lift(typename Fold::Value(values[i])));
            if (flags >> i & 1) {
                *to++ = sum;
                sum = {};
            }
        }
        return sum;
    }

    /* `flags` are those of this thread's `rows`. */
    template <bool IS_FULL> LF_FN void fold_stage(u32 flags, u32 rows)
    {
        const u32 through = warp_scan(count_ones(flags));
        Sum *const own = closed() + (through - count_ones(flags));
        const Sum rest = fold_share<IS_FULL>(flags, rows, own);
        const Sum running =
            scan_since_flag<Fold>(lane || flags ? rest : Fold::combine(open, rest), flags);
        const Sum below = shuffle_words(running, [&](u32 x) { return warp_read(x, lane - 1); });
        const u32 count = warp_read(through, 31);

        if (flags)
            *own = Fold::combine(lane ? below : open, *own);
        open = shuffle_words(running, [&](u32 x) { return warp_read(x, 31); });
        warp_sync();
        for (u32 k = lane; k < count; k += 32) {
            if (next_run + k == first_run)
                segment->head = closed()[k];
            else
                write_run<Fold>(args, faults, next_run + k, closed()[k]);
        }
        next_run += count;
        warp_sync();
    }

    /* `rows` are those that are left of the segment. */
    template <class Program>
    LF_FN void stage(const typename Program::Piece &piece, u64 first, u32 rows) const
    {
        if constexpr (!is_same<decltype(Program::template stored<0>(piece)), void>) {
            const u32 later = ROWS + lane * 128 / sizeof(Input);

            if (later < least(rows, 2 * ROWS))
                prefetch((const Input *)Program::template stored<0>(piece) + first + later);
        }
        _Pragma("unroll 1") for (u32 done = 0; done < ROWS; done += TILE_ROWS)
        {
            if (done && done >= rows)
                break;
            Warp w(piece.span, first + done, faults);

            w.rows = least(rows - done, TILE_ROWS);
            Values::put_tile(w, base + done, Program::eval(w, piece).r0);
        }
        warp_sync();
    }

    template <class Program>
    LF_FN void fold_segment(const typename Program::Piece &piece, u64 first, u32 rows)
    {
        const u64 own = piece.span.start + first + lane * SHARE;
        const u32 *words = args.ends.flags + own / 32;

        _Pragma("unroll 1") for (u32 done = 0; done < rows; done += ROWS, words += SHARE)
        {
            const u32 left = rows - done, count = least(left - least(lane * SHARE, left), SHARE);
            const u32 low = count ? load_now(words) : 0;
            const u32 high = own % 32 + count > 32 ? load_now(words + 1) : 0;

            stage<Program>(piece, first + done, left);
            const u32 flags = funnel_right(low, high, own) & ((1u << count) - 1);

            if (left >= ROWS)
                fold_stage<true>(flags, count);
            else
                fold_stage<false>(flags, count);
        }
        if (lane == 0) {
            segment->first_run = first_run;
            segment->next_run = next_run;
            segment->tail = open;
        }
    }

    template <class Program>
    LF_FN static void run(const typename Program::Piece &piece, u8 *faults, const Args &args)
    {
        const u64 first =
            piece.span.skip + (u64(blockIdx.x) * WARPS + threadIdx.x / 32) * args.segment_rows;
        const u64 origin = piece.span.start + first;

        await_predecessor();
        if (first >= piece.span.rows)
            return;
        const u64 live = args.input_count ? load(args.input_count) : ~u64(0);
        const u32 rows =
            least(least(piece.span.rows - first, args.segment_rows), live - least(origin, live));
        FoldRuns warp = {args, faults,
                         (Segment<Fold> *)args.segments + piece.span.first_block +
                             first / args.segment_rows,
                         rows ? runs_before(args.ends, origin) : 0};

        warp.template fold_segment<Program>(piece, first, rows);
    }
};
