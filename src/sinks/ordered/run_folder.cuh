/* Folds the values of runs whose ends are known. No block waits for another.
 *
 * A block folds a *segment* of rows. It writes the runs that start and end in the segment, and
 * leaves what it has of the first and the last to join_segments.cuh. Each of its warps does the
 * same for a part of the segment, a stage at a time.
 *
 *     rows      a a a|b b|c c c c|d d        | ends a run
 *               `head'`- written-'`tail' */
#pragma once

#include "sinks/ordered/segment.cuh"
#include "sinks/ordered/stage.cuh"

/* A thread folds SHARE adjacent rows of a stage. Each warp has WARP_BYTES of shared memory, which
 * hold first its values, as Input, and then the sums of the runs that end among them. */
template <class Fold, class Input, u32 SHARE, u32 WARP_BYTES> struct RunFolder {
    using Sum = typename Fold::Sum;
    using Values = Stage<Bits<Input>, WARPS * WARP_BYTES / sizeof(Input), 0>;

    static constexpr u32 ROWS = 32 * SHARE;
    static_assert(ROWS * sizeof(Sum) <= WARP_BYTES && sizeof(Input) <= sizeof(Sum));

    const lf_run_fold_args &args;
    u8 *const faults;
    const u64 first_run; /* the number of the run that holds the warp's first row */
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const u32 base = warp * (WARP_BYTES / sizeof(Input)); /* of the warp's rows, in Values */

    u64 next_run = first_run;
    Sum open = {}; /* of the warp's rows in that run, so far */

    LF_FN static Segment<Fold> &part(u32 warp)
    {
        __shared__ Segment<Fold> parts[WARPS];
        return parts[warp];
    }

    LF_FN Sum *closed() const { return (Sum *)(Values::bytes() + warp * WARP_BYTES); }

    /* Closes this thread's runs as if they began in its share, and returns the fold of the rest. */
    template <bool IS_FULL> LF_FN Sum fold_share(u32 flags, u32 rows, Sum *to) const
    {
        const auto values = Values::template get<Items<Input, SHARE>>(base + lane * SHARE);
        Sum sum = {};

        warp_sync(); /* The sums take the place of the values. */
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

    LF_FN void write(u32 count) const
    {
        const u32 fitting = least<u64>(count, args.capacity - least(next_run, args.capacity));
        const u32 from = next_run == first_run; /* The head is not whole yet. */
        typename Fold::Value *const out = (typename Fold::Value *)args.target + next_run;
        bool fits = true;

        if (from && lane == 0)
            part(warp).head = count ? closed()[0] : Sum{};
        _Pragma("unroll 4") for (u32 k = from + lane; k < fitting; k += 32)
        {
            const Sum sum = closed()[k];

            out[k] = Fold::lower(sum);
            fits &= bool(Fold::fits(sum));
        }
        if (!fits)
            faults[LF_FAULT_OVERFLOW] = 1;
    }

    /* Folds the staged values. `flags` are this thread's, and `left` rows remain for the warp. */
    LF_FN void fold_stage(u32 flags, u32 left)
    {
        const u32 through = warp_scan(count_ones(flags));
        Sum *const own = closed() + (through - count_ones(flags));
        const Sum rest = left >= ROWS
                             ? fold_share<true>(flags, SHARE, own)
                             : fold_share<false>(flags, left - least(lane * SHARE, left), own);
        const Sum running =
            scan_since_flag<Fold>(lane || flags ? rest : Fold::combine(open, rest), flags);
        const Sum below = shuffle_words(running, [&](u32 x) { return warp_read(x, lane - 1); });
        const u32 count = warp_read(through, 31);

        if (flags)
            *own = Fold::combine(lane ? below : open, *own);
        open = shuffle_words(running, [&](u32 x) { return warp_read(x, 31); });
        warp_sync();
        write(count);
        next_run += count;
        warp_sync();
    }

    /* The whole block calls this last. Its first warp joins the parts, a lane for each. Only the
     * first `parts` have rows. */
    LF_FN void finish(u64 segment, u32 parts) const
    {
        if (lane == 0) {
            part(warp).first_run = first_run;
            part(warp).next_run = next_run;
            part(warp).tail = open;
        }
        block_sync();
        if (warp)
            return;
        Segment<Fold> &whole = ((Segment<Fold> *)args.segments)[segment];
        const Segment<Fold> own = lane < parts ? part(lane) : Segment<Fold>{};
        const bool ends_run = own.first_run != own.next_run;
        const Sum tails = scan_since_flag<Fold>(own.tail, ends_run);
        const Sum below = shuffle_words(tails, [&](u32 x) { return warp_read(x, lane - 1); });
        const Sum head = lane ? Fold::combine(below, own.head) : own.head;

        if (ends_run && own.first_run != first_run)
            write_run<Fold>(args, faults, own.first_run, head);
        else if (ends_run || (lane == parts - 1 && own.next_run == first_run))
            whole.head = head;
        if (lane == parts - 1) {
            whole.first_run = first_run;
            whole.next_run = own.next_run;
            whole.tail = tails;
        }
    }

    /* For a block with no rows, in place of all the above. */
    LF_FN static void skip(const lf_run_fold_args &args, u64 segment)
    {
        if (threadIdx.x == 0)
            ((Segment<Fold> *)args.segments)[segment] = {};
    }
};
