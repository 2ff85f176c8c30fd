/* The sink that folds the values of runs, whose ends an earlier kernel has left as flags. */
#pragma once

#include "sinks/ordered/run_folder.cuh"

template <class Fold, class Input, u32 SHARE> struct FoldRuns {
    using Args = lf_run_fold_args;
    using Folder = RunFolder<Fold, Input, SHARE, 32 * SHARE * sizeof(typename Fold::Sum)>;

    static constexpr u32 ROWS = Folder::ROWS;
    static_assert(ROWS % TILE_ROWS == 0);

    LF_FN static u64 runs_before(const lf_run_ends &ends, u64 row)
    {
        const u32 skipped = row % LF_RANKED_ROWS, word = threadIdx.x % 32;
        const u32 bits = least(skipped - least(32 * word, skipped), 32u);
        const u32 flags = bits ? load_now(ends.flags + (row - skipped) / 32 + word) : 0;

        return load_now(ends.ranks + row / LF_RANKED_ROWS) +
               warp_add(count_ones(flags << (32 - bits) % 32));
    }

    /* `rows` are those that are left for the warp. */
    template <class Program>
    LF_FN static void stage(const Folder &folder, const typename Program::Piece &piece, u64 first,
                            u32 rows)
    {
        if constexpr (!is_same<decltype(Program::template stored<0>(piece)), void>) {
            const u32 later = ROWS + folder.lane * 128 / sizeof(Input);

            if (later < least(rows, 2 * ROWS))
                prefetch((const Input *)Program::template stored<0>(piece) + first + later);
        }
        _Pragma("unroll 1") for (u32 done = 0; done < ROWS; done += TILE_ROWS)
        {
            if (done && done >= rows)
                break;
            Warp w(piece.span, first + done, folder.faults);

            w.rows = least(rows - done, TILE_ROWS);
            Folder::Values::put_tile(w, folder.base + done, Program::eval(w, piece).r0);
        }
        warp_sync();
    }

    template <class Program>
    LF_FN static void fold_part(Folder &folder, const typename Program::Piece &piece, u64 first,
                                u32 rows)
    {
        const u32 share = folder.lane * SHARE;
        const u64 own = piece.span.start + first + share;
        const u32 *words = folder.args.ends.flags + own / 32;

        _Pragma("unroll 1") for (u32 done = 0; done < rows; done += ROWS, words += SHARE)
        {
            const u32 left = rows - done, count = least(left - least(share, left), SHARE);
            const u32 low = count ? load_now(words) : 0;
            const u32 high = own % 32 + count > 32 ? load_now(words + 1) : 0;

            stage<Program>(folder, piece, first + done, left);
            folder.fold_stage(funnel_right(low, high, own) & ((1u << count) - 1), left);
        }
    }

    template <class Program>
    LF_FN static void run(const typename Program::Piece &piece, u8 *faults, const Args &args)
    {
        const u32 part_rows = args.part_rows, part = threadIdx.x / 32 * part_rows;
        const u64 first = piece.span.skip + u64(blockIdx.x) * WARPS * part_rows;
        const u64 origin = piece.span.start + first;
        const u64 segment = piece.span.first_block + (first >> highest_bit(WARPS * part_rows));

        await_predecessor();
        if (first >= piece.span.rows)
            return;
        const u64 live = args.input_count ? load(args.input_count) : ~u64(0);
        const u32 rows = least(least<u64>(piece.span.rows - first, WARPS * part_rows),
                               live - least(origin, live));

        if (rows == 0)
            return Folder::skip(args, segment);
        Folder folder = {args, faults, part < rows ? runs_before(args.ends, origin + part) : 0};

        fold_part<Program>(folder, piece, first + part, least(rows - least(part, rows), part_rows));
        folder.finish(segment, ((rows - 1) >> highest_bit(part_rows)) + 1);
    }
};
