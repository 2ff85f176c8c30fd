/* The sink of partition.h. Its first root is the parts, and the columns to copy follow.
 *
 * A block counts its rows of each part, and takes that many places there by one atomic addition.
 * It then sorts each column by part in shared memory, so that the rows leave in runs. */
#pragma once

#include "cuda/device/tile.cuh"
#include "sinks/group/partition_args.h"

template <bool DROPS_REPEATS> struct Partition {
    using Args = lf_partition_args;

    static constexpr u32 BLOCK_ROWS = THREADS * ITEMS;
    static constexpr u32 NOWHERE = ~0u;

    struct Shared {
        u64 stage[BLOCK_ROWS];
        u32 counts[LF_PARTS];
        u32 starts[LF_PARTS + 1]; /* of the parts in the stage, and then their end */
        u32 places[LF_PARTS];     /* of those starts in the columns */
    };

    /* The row before each. The first row of lane 0 in each vector gets another. */
    template <class T> LF_FN static Tile<T> previous(const Warp &w, const Tile<T> &x)
    {
        return make_tile([&](u32 i) -> T {
            if (i % VECTOR)
                return x[i - 1];
            const u64 last = x[i + VECTOR - 1];
            const u32 lane = (w.lane + 31) % 32;

            return u64(warp_read(last >> 32, lane)) << 32 | warp_read(u32(last), lane);
        });
    }

    /* A row that is left out has a part of LF_PARTS or more. */
    template <class Rows> LF_FN static Tile<u32> parts_of(const Warp &w, const Rows &rows)
    {
        auto parts = make_tile([&](u32 i) { return w.is_live(i) ? rows.r0[i] : NOWHERE; });

        if constexpr (DROPS_REPEATS) {
            const auto keys = previous(w, rows.r1);
            const auto others = previous(w, parts);

            parts = make_tile([&](u32 i) {
                const bool repeats = keys[i] == rows.r1[i] && others[i] == parts[i];

                return repeats && (w.lane || i % VECTOR) ? NOWHERE : parts[i];
            });
        }
        return parts;
    }

    /* One warp turns the counts into starts and places. */
    LF_FN static void reserve(Shared &shared, const Args &args)
    {
        u32 end = 0;

        LF_UNROLL
        for (u32 i = 0; i < LF_PARTS / 32; i++) {
            const u32 part = 32 * i + threadIdx.x, count = shared.counts[part];
            const u32 through = end + warp_scan(count);

            shared.places[part] =
                load(args.layout->starts + part) + atomic_add(args.filled + part, count);
            shared.starts[part] = through - count;
            end = warp_read(through, 31);
        }
        if (threadIdx.x == 0)
            shared.starts[LF_PARTS] = end;
    }

    /* Puts each of `x` at its rank in the stage, and returns every THREADS-th from there. */
    template <class T>
    LF_FN static Items<T, ITEMS> sorted(Shared &shared, const Tile<u32> &ranks, const Tile<T> &x)
    {
        T *const stage = (T *)shared.stage;
        Items<T, ITEMS> own;

        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            if (ranks[i] != NOWHERE)
                stage[ranks[i]] = x[i];
        block_sync();
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            own[i] = stage[i * THREADS + threadIdx.x];
        block_sync();
        return own;
    }

    template <class T>
    LF_FN static void write(const Items<T, ITEMS> &x, const Items<u32, ITEMS> &places, void *column)
    {
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            if (places[i] != NOWHERE)
                store((T *)column + places[i], x[i]);
    }

    template <u32 ROOT, u32 ROOTS, class Rows>
    LF_FN static void copy_from(Shared &shared, const Rows &rows, const Tile<u32> &ranks,
                                const Items<u32, ITEMS> &places, void *const *columns)
    {
        if constexpr (ROOT < ROOTS) {
            write(sorted(shared, ranks, rows.template get<ROOT>()), places, load(columns));
            copy_from<ROOT + 1, ROOTS>(shared, rows, ranks, places, columns + 1);
        }
    }

    template <class Program>
    LF_FN static void run(const typename Program::Piece &piece, u8 *faults, const Args &args)
    {
        __shared__ Shared shared;
        const u64 start = piece.span.skip + u64(blockIdx.x) * BLOCK_ROWS;
        const u64 first = start + threadIdx.x / 32 * TILE_ROWS;

        if (start >= piece.span.rows)
            return;
        for (u32 part = threadIdx.x; part < LF_PARTS; part += THREADS)
            shared.counts[part] = 0;
        block_sync();

        /* A warp past the end still helps to write. It evaluates some tile, and keeps no row. */
        const bool has_rows = first < piece.span.rows;
        const Warp w(piece.span, has_rows ? first : start, faults);
        const auto rows = Program::eval(w, piece);
        const auto parts = parts_of(w, rows);
        auto ranks = make_tile([&](u32 i) {
            return has_rows && parts[i] < LF_PARTS ? atomic_add(shared.counts + parts[i], 1)
                                                   : NOWHERE;
        });
        Tile<u32> targets = {};

        block_sync();
        if (threadIdx.x < 32)
            reserve(shared, args);
        block_sync();
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++) {
            if (ranks[i] != NOWHERE) {
                targets[i] = shared.places[parts[i]] + ranks[i];
                ranks[i] += shared.starts[parts[i]];
            }
        }

        /* The counts that sized the columns were of the same rows, unless someone writes those. */
        const u32 kept = shared.starts[LF_PARTS], capacity = load(args.layout->starts + LF_PARTS);
        auto places = sorted(shared, ranks, targets);

        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            if (i * THREADS + threadIdx.x >= kept || places[i] >= capacity)
                places[i] = NOWHERE;
        copy_from<1, Program::ROOTS>(shared, rows, ranks, places, args.layout->columns);
    }
};
