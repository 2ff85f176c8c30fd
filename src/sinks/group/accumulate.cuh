/* The GPU half of accumulate.h. A block accumulates its rows in shared memory, and then adds what
 * it has to the cells in global memory.
 *
 * If all slots fit there, they are indexed directly, with up to one copy for each lane so that no
 * two lanes meet in a bank. If a few times as many are needed, the block may go through its rows in
 * rounds, each for the next slots that fit.
 *
 * Otherwise shared memory is a cache, whose entries go to the first slot that asks, and the other
 * slots go straight to global memory. A slot with many rows nearly always asks first, so however
 * skewed the keys are, no global cell gets more than about one update for every ENTRIES rows. */
#pragma once

#include "cuda/device/tile.cuh"
#include "sinks/group/cells.h"

/* A row that is left out has this for its slot. */
constexpr u32 NOWHERE = ~0u;

template <class Test> LF_FN bool any_item(Test test)
{
    bool any = false;

    LF_UNROLL
    for (u32 i = 0; i < ITEMS; i++)
        any |= test(i);
    return any;
}

/* A thread would hold all of a descriptor in its registers. That of several columns is better read
 * from shared memory, after the next barrier. */
template <class Piece> LF_FN const Piece &out_of_registers(const Piece &piece)
{
    if constexpr (sizeof(Piece) <= 256 || sizeof(Piece) > LF_MOST_SHARED_PIECE_BYTES) {
        return piece;
    } else {
        __shared__ Piece copy;

        if (threadIdx.x == 0)
            copy = piece;
        return copy;
    }
}

/* A term over the root ROOT, read as T. In shared memory a cell takes WORDS words, and the terms
 * before it WORDS_BEFORE. In global memory they take BYTES_BEFORE. */
template <u32 ROOT, u32 KIND, class T, u32 WORDS, u32 WORDS_BEFORE, u32 BYTES_BEFORE> struct Cell {
    static constexpr u32 SIZE = WORDS;
    static constexpr bool IS_SIGNED = is_same<T, i32> || is_same<T, i64>;
    using Word = Unsigned<4 * WORDS>;

    template <class Rows> LF_FN static T value(const Rows &rows, u32 i)
    {
        return rows.template get<ROOT>()[i];
    }

    /* Shared memory adds only 32 bits at a time, and the high halves are left alone unless there is
     * something to carry. It has no maximum of 64 bits at all, so that is seldom tried. */
    template <u32 ENTRIES, class Rows>
    LF_FN static void add_shared(u32 *shared, const Tile<u32> &entries, const Rows &rows)
    {
        u32 *const low = shared + WORDS_BEFORE * ENTRIES;
        const auto x = [&](u32 i) { return value(rows, i); };

        if constexpr (KIND == LF_CELL_SUM) {
            const auto carries = make_tile([&](u32 i) -> u32 {
                return (u64(x(i)) + atomic_add(low + entries[i], u32(x(i)))) >> 32;
            });

            if (WORDS == 2 && any_item([&](u32 i) { return carries[i] != 0; })) {
                LF_UNROLL
                for (u32 i = 0; i < ITEMS; i++)
                    atomic_add(low + ENTRIES + entries[i], carries[i]);
            }
        } else if (KIND == LF_CELL_MAX || any_item(x)) {
            LF_UNROLL
            for (u32 i = 0; i < ITEMS; i++)
                if (Word *const cell = (Word *)low + entries[i];
                    WORDS == 1 || Word(x(i)) > *(volatile Word *)cell)
                    atomic_max(cell, Word(x(i)));
        }
    }

    template <u32 ENTRIES> LF_FN static u64 read_shared(const u32 *shared, u32 entry)
    {
        const u32 *const low = shared + WORDS_BEFORE * ENTRIES;

        if (KIND == LF_CELL_SUM && WORDS == 2)
            return u64(low[ENTRIES + entry]) << 32 | low[entry];
        return IS_SIGNED ? u64(i32(low[entry])) : u64(((const Word *)low)[entry]);
    }

    LF_FN static void add_global(const lf_cells &cells, u32 slot, u64 x)
    {
        u8 *const column = cells.columns + BYTES_BEFORE * cells.stride;

        if (!x)
            return;
        if constexpr (KIND == LF_CELL_SUM)
            global_add((u64 *)column + slot, x);
        else if constexpr (KIND == LF_CELL_MAX)
            global_max((u64 *)column + slot, x);
        else
            store(column + slot, u8(1));
    }

    template <class Rows>
    LF_FN static void add_missed(const lf_cells &cells, const Tile<u32> &slots, const Rows &rows)
    {
        if (KIND == LF_CELL_FLAG && !any_item([&](u32 i) { return value(rows, i); }))
            return;
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            add_global(cells, slots[i], slots[i] == NOWHERE ? T(0) : value(rows, i));
    }

    /* Adjacent lanes hold the `copies` of a slot, and only the first of them is given its number.
     */
    template <u32 ENTRIES>
    LF_FN static void write_out(const u32 *shared, u32 entry, const lf_cells &cells, u32 slot,
                                u32 copies)
    {
        u64 x = read_shared<ENTRIES>(shared, entry);

        for (u32 distance = 1; distance < copies; distance *= 2) {
            const u64 other =
                u64(warp_read_xor(x >> 32, distance)) << 32 | warp_read_xor(u32(x), distance);

            x = KIND == LF_CELL_SUM ? x + other : greatest(x, other);
        }
        add_global(cells, slot, slot == NOWHERE ? 0 : x);
    }
};

template <u32 ENTRIES, u32 SHARING, class... Cells> struct Accumulate {
    using Args = lf_accumulate_args;

    static constexpr bool IS_DIRECT = SHARING != LF_SHARE_CACHE;

    /* The last 32 entries take the rows that have no other, one for each lane, so that no atomic
     * needs a branch. After the cells, a cache has the slot of each entry plus one, or zero. */
    static constexpr u32 USABLE = ENTRIES - 32;
    static constexpr u32 CELL_WORDS = (Cells::SIZE + ...) * ENTRIES;
    static constexpr u32 WORDS = CELL_WORDS + (IS_DIRECT ? 0 : ENTRIES);

    /* Returns the entries of `slots`, and leaves only those slots that have none. */
    LF_FN static Tile<u32> look_up(const Warp &w, u32 *tags, Tile<u32> &slots)
    {
        auto entries =
            make_tile([&](u32 i) { return u32(u64(slots[i] * 0x9e3779b1u) * USABLE >> 32); });
        auto found = make_tile([&](u32 i) { return ((volatile u32 *)tags)[entries[i]]; });

        if (any_item([&](u32 i) { return !found[i] && slots[i] != NOWHERE; })) {
            LF_UNROLL
            for (u32 i = 0; i < ITEMS; i++)
                if (!found[i] && !(found[i] = atomic_claim(tags + entries[i], slots[i] + 1)))
                    found[i] = slots[i] + 1;
        }
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++) {
            const bool hits = found[i] == slots[i] + 1 && found[i];

            entries[i] = hits ? entries[i] : USABLE + w.lane;
            slots[i] = hits ? NOWHERE : slots[i];
        }
        return entries;
    }

    /* The slots that are indexed directly. */
    struct Window {
        u32 first, count;
        u32 gap = NOWHERE; /* from their end to the least slot past it that this thread has met */
    };

    template <class Rows>
    LF_FN static void add_tile(const Warp &w, const Rows &rows, u32 *shared, const lf_cells &cells,
                               Window &window)
    {
        Tile<u32> slots = rows.r0, entries;

        if (!w.is_full())
            slots = make_tile([&](u32 i) { return w.is_live(i) ? slots[i] : NOWHERE; });
        if constexpr (IS_DIRECT) {
            const u32 copies = 1u << cells.copies, copy = w.lane % copies;

            entries = make_tile([&](u32 i) {
                const u32 offset = slots[i] - window.first;

                window.gap = least(window.gap, offset - window.count);
                return offset < window.count ? offset * copies + copy : USABLE + w.lane;
            });
        } else {
            slots = make_tile([&](u32 i) { return slots[i] < cells.slots ? slots[i] : NOWHERE; });
            entries = look_up(w, shared + CELL_WORDS, slots);
            (Cells::add_missed(cells, slots, rows), ...);
        }
        (Cells::template add_shared<ENTRIES>(shared, entries, rows), ...);
    }

    LF_FN static void write_out(const u32 *shared, const lf_cells &cells, const Window &window)
    {
        const u32 copies = IS_DIRECT ? 1u << cells.copies : 1;
        const u32 used = IS_DIRECT ? (window.count * copies + 31) / 32 * 32 : USABLE;

        _Pragma("unroll 1") for (u32 entry = threadIdx.x; entry < used; entry += THREADS)
        {
            const u32 slot = !IS_DIRECT       ? shared[CELL_WORDS + entry] - 1
                             : entry % copies ? NOWHERE
                                              : window.first + (entry >> cells.copies);

            (Cells::template write_out<ENTRIES>(shared, entry, cells, slot, copies), ...);
        }
    }

    /* Moves on to the least slot that is left, so that sorted keys take only two rounds. Returns
     * false if there is none. The cells have been written out, so their memory is free. */
    LF_FN static bool advance(u32 *shared, const lf_cells &cells, Window &window)
    {
        const u32 end = window.first + window.count, own = ~warp_max(~window.gap);
        u32 gap = NOWHERE;

        block_sync();
        if (threadIdx.x % 32 == 0)
            shared[threadIdx.x / 32] = own;
        block_sync();
        for (u32 warp = 0; warp < WARPS; warp++)
            gap = least(gap, shared[warp]);
        block_sync();
        window = {end + gap, least(cells.slots - end - gap, USABLE)};
        return gap < cells.slots - end;
    }

    template <class Program>
    LF_FN static void run(const typename Program::Piece &piece, u8 *faults, const Args &args)
    {
        __shared__ uint4 memory[WORDS / 4];
        u32 *const shared = (u32 *)memory;
        const u64 start = piece.span.skip + (u64(blockIdx.x) << args.block_shift);

        if (start >= piece.span.rows)
            return;
        const lf_cells cells = load(args.cells);
        const u32 rows = least(piece.span.rows - start, u64(1) << args.block_shift);
        const auto &own = out_of_registers(piece);
        Window window = {0, least(cells.slots, USABLE)};

        do {
            for (u32 i = threadIdx.x; i < WORDS / 4; i += THREADS)
                memory[i] = uint4{};
            block_sync();
            _Pragma("unroll 1") for (u32 at = threadIdx.x / 32 * TILE_ROWS; at < rows;
                                     at += WARPS * TILE_ROWS)
            {
                Warp w(own.span, start + at, faults);
                w.ahead = at + (WARPS + 1) * TILE_ROWS <= rows ? WARPS * TILE_ROWS : 0;
                add_tile(w, Program::eval(w, own), shared, cells, window);
            }
            block_sync();
            write_out(shared, cells, window);
        } while (SHARING == LF_SHARE_ROUNDS && advance(shared, cells, window));
    }
};
