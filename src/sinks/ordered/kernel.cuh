/* The device half of the ordered sink; see ordered.h for what it computes.
 *
 * A block stages its rows, flags those to emit, and sums them up for the chain. Once it knows what
 * came before it, each warp lists its flagged rows and writes them out side by side. It may then
 * fold the values of their runs.
 *
 * A warp has STRIPS strips of 32 shares of SHARE rows. The flags of a share are one word, so
 * ranking costs a scan for each strip and nothing for each row. */
#pragma once

#include "sinks/ordered/run_folder.cuh"

template <u32 I> struct Index {
    static constexpr u32 VALUE = I;
};

template <u32 COUNT, class Visit> LF_FN void for_each_index(Visit visit)
{
    if constexpr (COUNT > 0) {
        for_each_index<COUNT - 1>(visit);
        visit(Index<COUNT - 1>{});
    }
}

template <class T> T item_of(const Tile<T> &);

/* The roots are COLUMNS columns, the first KEYS of them keys, and then any mask. */
template <class Shape, class Program> struct OrderedBlock : Shape {
    using Shape::COLUMNS, Shape::KEYS, Shape::SHARE, Shape::STRIPS, Shape::IS_EXCLUSIVE,
        Shape::GIVES_ENDS;
    using Fold = typename Shape::Fold;
    using Value = typename Fold::Value;
    using Measure = typename Shape::Measure;

    static constexpr bool HAS_MASK = Program::ROOTS > COLUMNS, HAS_FLAGS = HAS_MASK || KEYS;
    static constexpr bool FOLDS = !is_same<Fold, no_fold>, MEASURES = !is_same<Measure, void>;
    static constexpr bool GIVES_LENGTHS = MEASURES && !GIVES_ENDS;
    static constexpr u32 STRIP_ROWS = 32 * SHARE, WARP_ROWS = STRIPS * STRIP_ROWS;
    static constexpr u32 ROWS = WARPS * WARP_ROWS;
    static constexpr bool FOLDS_RUNS = !is_same<typename Shape::RunFold, no_fold>;
    static_assert(WARP_ROWS % TILE_ROWS == 0 && LEVELS + RECENT + WARPS <= 32 &&
                  (!FOLDS || (STRIPS == 1 && !HAS_FLAGS)));

    /* The length of a run is a sum too. */
    using Carry = Choose<GIVES_LENGTHS, sum_small, Fold>;
    using Sum = typename Carry::Sum;
    using Total = Summary<Carry>;

    template <u32 I>
    using Column = Stage<decltype(item_of(typename Program::Rows{}.template get<I>())), ROWS, I>;
    using Folded = Column<COLUMNS - 1>;

    /* The values of runs pass through the stage of the first column, once that is written. Where
     * it is too small for their sums, they get a stage of their own. */
    using Input = typename Shape::Input;
    using Folder = RunFolder<typename Shape::RunFold, Input, SHARE,
                             greatest(WARP_ROWS * sizeof(typename Column<0>::Value),
                                      STRIP_ROWS * sizeof(typename Shape::RunFold::Sum))>;

    const typename Program::Piece &piece;
    u8 *const faults;
    const lf_ordered_args &args;
    const u64 first; /* in the piece */
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;

    u32 rows;
    bool is_last; /* of all the input */
    Items<u32, STRIPS> flags = {};

    /* This is the fold of the rows before this thread's share: at first those of its warp, and
     * later all. */
    Sum open = {};

    LF_FN OrderedBlock(const typename Program::Piece &piece, u8 *faults,
                       const lf_ordered_args &args, u64 first)
        : piece(piece), faults(faults), args(args), first(first)
    {
        const u64 end = args.input_count ? least(args.rows, load(args.input_count)) : args.rows;

        rows = least(least<u64>(piece.span.rows - first, ROWS), end - least(origin(), end));
        is_last = origin() + rows == end;
    }

    LF_FN u64 origin() const { return piece.span.start + first; }
    LF_FN u32 number() const { return piece.span.first_block + first / ROWS; }
    LF_FN u32 share(u32 strip) const
    {
        return warp * WARP_ROWS + strip * STRIP_ROWS + lane * SHARE;
    }
    LF_FN u32 live(u32 row, u32 count) const { return least(rows - least(row, rows), count); }

    LF_FN Warp tile(u32 row, u32 count) const
    {
        Warp w(piece.span, first + row, faults);

        w.rows = count;
        return w;
    }

    /* Lane 0 gets the keys of one row. The compiler drops the rest of the tile. */
    LF_FN void read_keys(u32 row, i256 (&keys)[2]) const
    {
        const auto values = Program::eval(tile(row, 1), piece);

        for_each_index<KEYS>([&](auto i) {
            const auto key = values.template get<i.VALUE>()[0];
            memcpy(&keys[i.VALUE], &key, sizeof key);
        });
    }

    LF_FN void note_first_keys() const
    {
        i256 keys[2] = {};

        read_keys(0, keys);
        if (lane == 0)
            for_each_index<KEYS>(
                [&](auto i) { args.firsts[2 * u64(number()) + i.VALUE] = keys[i.VALUE]; });
    }

    template <u32 I = 0> LF_FN static constexpr bool is_stored()
    {
        if constexpr (I == Program::ROOTS)
            return true;
        else
            return !is_same<decltype(Program::template stored<I>(typename Program::Piece{})),
                            void> &&
                   is_stored<I + 1>();
    }

    /* Stored columns go straight to shared memory, through no registers. */
    LF_FN bool fetch() const
    {
        if constexpr (is_stored()) {
            u64 addresses = 0;

            for_each_index<COLUMNS>(
                [&](auto i) { addresses |= u64(Program::template stored<i.VALUE>(piece)); });
            if (rows < ROWS || addresses % 16)
                return false;
            for_each_index<COLUMNS>([&](auto i) {
                using T = typename Column<i.VALUE>::Value;
                const T *const in = (const T *)Program::template stored<i.VALUE>(piece) + first;

                Column<i.VALUE>::template fetch<WARP_ROWS>(in, warp * WARP_ROWS);
            });
            await_copies();
            return true;
        }
        return false;
    }

    LF_FN void evaluate() const
    {
        _Pragma("unroll 1") for (u32 done = 0; done < WARP_ROWS; done += TILE_ROWS)
        {
            const u32 row = warp * WARP_ROWS + done;

            if (row >= rows)
                break;
            const Warp w = tile(row, live(row, TILE_ROWS));
            const auto values = Program::eval(w, piece);

            for_each_index<Program::ROOTS>(
                [&](auto i) { Column<i.VALUE>::put_tile(w, row, values.template get<i.VALUE>()); });
        }
    }

    /* Blocks wait for the slowest load before them, and those that hit the L2 cache vary less.
     * Blocks that fold runs gain nothing by it, since some of them are always loading values. */
    LF_FN void prefetch_later_block() const
    {
        if constexpr (is_stored() && !Shape::IS_RANKED && !FOLDS_RUNS) {
            if (threadIdx.x == 0 && first + args.ahead + ROWS <= piece.span.rows)
                for_each_index<COLUMNS>([&](auto i) {
                    using T = typename Column<i.VALUE>::Value;
                    const T *const in = (const T *)Program::template stored<i.VALUE>(piece);

                    if (u64(in) % 16 == 0)
                        bulk_prefetch(in + first + args.ahead, ROWS * sizeof(T));
                });
        }
    }

    /* Brings the block's rows into shared memory. The keys of the next row follow them, even if
     * that row is in the next piece. */
    LF_FN void stage() const
    {
        const bool looks_ahead = KEYS && !is_last && warp == (rows - 1) / WARP_ROWS;
        i256 next[2] = {};

        prefetch_later_block();
        if (looks_ahead && first + rows < piece.span.rows)
            read_keys(ROWS, next);
        else if (looks_ahead)
            for_each_index<KEYS>([&](auto i) {
                next[i.VALUE] = load(args.firsts + 2 * u64(number() + 1) + i.VALUE);
            });
        if (!fetch())
            evaluate();
        warp_sync();
        if (looks_ahead && lane == 0)
            for_each_index<KEYS>([&](auto i) {
                typename Column<i.VALUE>::Value key;
                memcpy(&key, &next[i.VALUE], sizeof key);
                Column<i.VALUE>::put(rows, 0, key);
            });
        if (KEYS)
            block_sync();
    }

    LF_FN void flag()
    {
        LF_UNROLL
        for (u32 strip = 0; strip < STRIPS; strip++) {
            const u32 row = share(strip);

            if constexpr (HAS_MASK)
                flags[strip] = Column<COLUMNS>::word(row) >> row % 32 & ~0u >> (32 - SHARE);
            for_each_index<KEYS>([&](auto i) {
                flags[strip] |=
                    Column<i.VALUE>::template changes<SHARE>(share(0), strip * STRIP_ROWS);
            });
        }
        if (rows == ROWS && !is_last)
            return;
        LF_UNROLL
        for (u32 strip = 0; strip < STRIPS; strip++) {
            const u32 row = share(strip);

            flags[strip] &= (u64(1) << live(row, SHARE)) - 1;
            if (KEYS && is_last && rows - 1 - row < SHARE)
                flags[strip] |= 1u << (rows - 1 - row);
        }
    }

    LF_FN Sum fold_share() const
    {
        constexpr u32 STEP = least<u32>(16 / sizeof(Value), SHARE);
        const u32 counted = (u64(1) << live(share(0), SHARE)) - 1;
        Sum sum = {};

        LF_UNROLL
        for (u32 done = 0; done < SHARE; done += STEP) {
            const auto values = Folded::template get<Items<Value, STEP>>(share(0), done);

            LF_UNROLL
            for (u32 i = 0; i < STEP; i++)
                if (counted >> (done + i) & 1)
                    sum = Fold::combine(sum, Fold::lift(values[i]));
        }
        return sum;
    }

    /* Replaces this thread's values by their running folds, on from `sum`. */
    LF_FN void scan_share(Sum sum) const
    {
        constexpr u32 STEP = least<u32>(16 / sizeof(Value), SHARE);
        const u32 count = live(share(0), SHARE + 1);
        const u32 shown =
            IS_EXCLUSIVE && is_last ? count - least(count, 1u) : count; /* additions */
        bool overflows = false;

        LF_UNROLL
        for (u32 done = 0; done < SHARE; done += STEP) {
            auto values = Folded::template get<Items<Value, STEP>>(share(0), done);

            LF_UNROLL
            for (u32 i = 0; i < STEP; i++) {
                const Sum with = Fold::combine(sum, Fold::lift(values[i]));

                if constexpr (Fold::WRAPS)
                    overflows |= done + i < shown && Fold::overflows(sum, values[i]);
                values[i] = Fold::lower(IS_EXCLUSIVE ? sum : with);
                overflows |= done + i < count && !Fold::fits(IS_EXCLUSIVE ? sum : with);
                sum = with;
            }
            Folded::put(share(0), done, values);
        }
        if (overflows)
            faults[LF_FAULT_OVERFLOW] = 1;
    }

    /* Sets `open` within the warp, and returns the fold of all its rows in lane 0. */
    LF_FN Sum fold_warp()
    {
        const Sum sum = scan_since_flag<Fold>(fold_share(), false);
        const Sum rotated = shuffle_words(sum, [&](u32 x) { return warp_read(x, lane - 1); });

        open = lane ? rotated : Sum{};
        return rotated;
    }

    /* The summary of this warp's rows, in lane 0. */
    LF_FN Total sum_up()
    {
        const u32 start = warp * WARP_ROWS;
        u32 count = 0, end = start;
        Total total = {};

        LF_UNROLL
        for (u32 strip = 0; strip < STRIPS; strip++) {
            count += count_ones(flags[strip]);
            if (flags[strip])
                end = share(strip) + highest_bit(flags[strip]) + 1;
        }
        if constexpr (HAS_FLAGS)
            total.count = warp_add(count);
        if constexpr (GIVES_LENGTHS)
            total.open = start + live(start, WARP_ROWS) - warp_max(end);
        if constexpr (FOLDS)
            total.open = fold_warp();
        return total;
    }

    /* Writes the rows that end at ends[1] to ends[count], to the output rows from `before.count`
     * on. ends[0] is where the run of the first starts, but for the rows of `before.open`. */
    LF_FN void write(const u16 *ends, u32 count, Total before) const
    {
        const u32 fitting = least<u64>(count, args.capacity - least(before.count, args.capacity));
        u32 longest = 0;

        _Pragma("unroll 4") for (u32 k = lane; k < fitting; k += 32)
        {
            const u32 end = ends[k + 1], length = end - ends[k];

            for_each_index<COLUMNS>([&](auto i) {
                using T = typename Column<i.VALUE>::Value;
                void *const target =
                    HAS_MASK && !i.VALUE ? piece.span.target : args.targets[i.VALUE];

                ((T *)target)[before.count + k] = Column<i.VALUE>::get(end - 1);
            });
            if constexpr (MEASURES)
                ((Measure *)args.measures.target)[before.count + k] =
                    Measure(GIVES_ENDS ? origin() + end : length * args.measures.scale);
            longest = greatest(longest, GIVES_ENDS ? end : length);
        }
        if constexpr (MEASURES) {
            u64 most = GIVES_ENDS ? origin() + longest : longest;

            if (GIVES_LENGTHS && lane == 0 && fitting && before.open) {
                const u64 length = before.open + (ends[1] - ends[0]);

                ((Measure *)args.measures.target)[before.count] =
                    Measure(length * args.measures.scale);
                most = greatest(most, length);
            }
            if (fitting && most > args.measures.most)
                faults[LF_FAULT_OVERFLOW] = 1;
        }
    }

    /* Leaves a strip's flags to the passes that fold values. `rank` counts those before this
     * thread's share, which starts at `row`. */
    LF_FN void note_ends(u32 row, u32 bits, u64 rank) const
    {
        const u64 at = origin() + row;
        const u32 until_ranked = (0 - u32(at)) % LF_RANKED_ROWS, shift = at % 32;
        u32 *const words = args.ends.flags + at / 32;

        if (until_ranked < live(row, SHARE))
            args.ends.ranks[(at + until_ranked) / LF_RANKED_ROWS] =
                rank + count_ones(bits & ((1u << until_ranked) - 1));
        bits <<= row % 32;
        LF_UNROLL
        for (u32 distance = 1; distance < 32 / SHARE; distance *= 2)
            bits |= warp_read_xor(bits, distance);
        if (row % 32 || row >= rows)
            return;
        if (!args.shares_words) {
            *words = bits;
            return;
        }
        atomic_or(words, bits << shift);
        if (shift)
            atomic_or(words + 1, bits >> (32 - shift));
    }

    /* Lists the flags of as many strips as fit, writes them, and so on. */
    LF_FN void compact(Total before)
    {
        __shared__ u16 lists[WARPS][STRIP_ROWS + 2];
        u16 *const ends = lists[warp];
        u32 listed = 0, start = warp * WARP_ROWS;

        _Pragma("unroll 1") for (u32 strip = 0;; strip++)
        {
            u32 bits = flags[0];
            const u32 through = strip < STRIPS ? warp_scan(count_ones(bits)) : 0;
            const u32 count = warp_read(through, 31);

            if (listed && (strip == STRIPS || listed + count > STRIP_ROWS)) {
                if (lane == 0)
                    ends[0] = start;
                warp_sync();
                write(ends, listed, before);
                start = ends[listed];
                before = {before.count + listed, Sum{}};
                listed = 0;
                warp_sync();
            }
            if (strip == STRIPS)
                break;
            if constexpr (Shape::NOTES_ENDS)
                note_ends(share(strip), bits, before.count + listed + through - count_ones(bits));
            for (u16 *to = ends + listed + through; bits; bits ^= 1u << highest_bit(bits))
                *to-- = share(strip) + 1 + highest_bit(bits);
            listed += count;

            /* The flags move down, since registers cannot be indexed. */
            LF_UNROLL
            for (u32 i = 1; i < STRIPS; i++)
                flags[i - 1] = flags[i];
        }
    }

    /* Asks for the values of the strip at `row`. Much earlier than their turn, the output of short
     * runs would push them out of the L2 cache again. */
    LF_FN void prefetch_values(u32 row) const
    {
        if (const u32 line = lane * 128 / sizeof(Input); line < live(row, STRIP_ROWS))
            prefetch((const Input *)args.values + origin() + row + line);
    }

    /* Copies the values of the strip at `row` to the folder's stage, from its row `base` on. */
    LF_FN void stage_values(u32 base, u32 row) const
    {
        const auto *const values = (const Bits<Input> *)args.values + origin() + row;

        if (row + STRIP_ROWS <= rows && u64(values) % 16 == 0) {
            Folder::Values::template fetch<STRIP_ROWS>(values - base, base);
            await_copies();
        } else {
            _Pragma("unroll 1") for (u32 i = lane; i < live(row, STRIP_ROWS); i += 32)
                Folder::Values::put(base + i, 0, load(values + i));
        }
        warp_sync();
    }

    /* The block is a segment of run_folder.cuh, and each strip a stage. */
    LF_FN void fold_runs(u64 first_run, Items<u32, STRIPS> ends) const
    {
        const u32 start = warp * WARP_ROWS, end = start + live(start, WARP_ROWS);
        Folder folder = {args.folded, faults, first_run};

        _Pragma("unroll 1") for (u32 row = start; row < end; row += STRIP_ROWS)
        {
            if (row + STRIP_ROWS < end)
                prefetch_values(row + STRIP_ROWS);
            stage_values(folder.base, row);
            folder.fold_stage(ends[0], end - row);
            LF_UNROLL
            for (u32 i = 1; i < STRIPS; i++)
                ends[i - 1] = ends[i];
        }
        folder.finish(number(), (rows - 1) / WARP_ROWS + 1);
    }

    LF_FN void emit(Total before)
    {
        if constexpr (FOLDS_RUNS) {
            const auto ends = flags; /* Compacting uses them up. */

            prefetch_values(warp * WARP_ROWS);
            compact(before);
            fold_runs(before.count, ends);
        } else if constexpr (HAS_FLAGS) {
            compact(before);
        } else {
            scan_share(Fold::combine(before.open, open));
            warp_sync();
            Folded::template drain<WARP_ROWS>((typename Folded::Value *)args.targets[0] + origin(),
                                              warp * WARP_ROWS, live(warp * WARP_ROWS, WARP_ROWS));
        }
    }

    LF_FN u64 rank(u64 row) const
    {
        const u64 bits = row % 64 ? load(args.ranks.bits + row / 64) << (64 - row % 64) : 0;

        return load(args.ranks.before + row / 64) + count_ones(bits) + count_ones(bits >> 32);
    }

    /* A warp with nothing to emit reads nothing. */
    LF_FN void run_ranked()
    {
        const u32 start = least(warp * WARP_ROWS, rows);
        const u64 before = rank(origin() + start);

        if (before == rank(origin() + start + live(start, WARP_ROWS)))
            return;
        stage();
        flag();
        emit({before, Sum{}});
    }

    LF_FN void run_chained()
    {
        constexpr u32 SOURCES = LEVELS + RECENT;
        __shared__ Total totals[SOURCES + WARPS]; /* in row order */
        const Chain<Carry> chain = {args.chain};
        const u32 block = number();

        if (rows == 0) { /* The block lies past the input's count. */
            await_predecessor();
            if (args.phase == LF_PHASE_COUNT && warp == 0)
                chain.publish(0, block, {});
            if (HAS_FLAGS && block == 0 && threadIdx.x == 0)
                *args.count = 0;
            if constexpr (FOLDS_RUNS)
                Folder::skip(args.folded, block);
            return;
        }
        stage();
        flag();
        const Total own = sum_up();
        Total whole = {};

        if (lane == 0)
            totals[SOURCES + warp] = own;
        await_predecessor(); /* That launch clears the chain. */
        block_sync();
        if (warp == 0 && args.phase != LF_PHASE_EMIT) {
            whole = (lane < WARPS ? totals[SOURCES + lane] : Total{}).over_warp();
            chain.publish(0, block, whole);
        }
        if (args.phase == LF_PHASE_COUNT)
            return;
        _Pragma("unroll 1") for (u32 back = warp; back < SOURCES; back += WARPS)
        {
            const Total earlier = chain.look_back(block, back);

            if (back == 0 && args.phase == LF_PHASE_FUSED)
                chain.climb(block, earlier, whole);
            if (lane == 0)
                totals[SOURCES - 1 - back] = earlier;
        }
        block_sync();
        const Total before = (lane < SOURCES + warp ? totals[lane] : Total{}).over_warp();

        if (HAS_FLAGS && is_last && threadIdx.x == THREADS - 32) {
            *args.count = before.count + own.count;
            if (before.count + own.count > args.most)
                faults[LF_FAULT_CAPACITY] = 1;
        }
        if (args.capacity)
            emit(before);
    }
};

template <u32 COLUMNS_, u32 KEYS_, class Fold_, bool IS_EXCLUSIVE_, class Measure_,
          bool GIVES_ENDS_, bool IS_RANKED_, bool NOTES_ENDS_, u32 SHARE_, u32 STRIPS_,
          class RunFold_ = no_fold, class Input_ = u32>
struct Ordered {
    static constexpr u32 COLUMNS = COLUMNS_, KEYS = KEYS_, SHARE = SHARE_, STRIPS = STRIPS_;
    static constexpr bool IS_EXCLUSIVE = IS_EXCLUSIVE_, GIVES_ENDS = GIVES_ENDS_,
                          IS_RANKED = IS_RANKED_, NOTES_ENDS = NOTES_ENDS_;
    using Fold = Fold_; /* of a prefix sum */
    using Measure = Measure_;
    using RunFold = RunFold_; /* of the stored values of runs, which are Inputs */
    using Input = Input_;
    using Args = lf_ordered_args;

    template <class Program>
    LF_FN static void run(const typename Program::Piece &piece, u8 *faults, const Args &args)
    {
        using Block = OrderedBlock<Ordered, Program>;
        const u64 first = piece.span.skip + u64(blockIdx.x) * Block::ROWS;

        if (first >= piece.span.rows)
            return;
        Block block(piece, faults, args, first);

        if constexpr (IS_RANKED)
            block.run_ranked();
        else if (!KEYS || args.phase != LF_PHASE_FIRSTS)
            block.run_chained();
        else if (threadIdx.x < 32 && block.rows)
            block.note_first_keys();
    }
};
