/* The sink that decodes strings with a few short values. See few_values.c. */
#pragma once

#include "cuda/device/tile.cuh"
#include "ops/search.h"
#include "sinks/decode/few_values.h"
#include "sinks/ordered/chain.cuh"
#include "strings/spool.cuh"

/* The roots are the codes, and their validity if they have any. No row has more than WORDS words.
 */
template <class Offset, u32 WORDS> struct FewValues {
    using Args = lf_few_values_args;
    static constexpr u32 WARP_ROWS = 32 * LF_FEW_VALUES_THREAD_ROWS, BLOCK_ROWS = WARPS * WARP_ROWS;
    static constexpr u32 COUNT = WORDS <= 2 ? 8 : 4; /* rows that a lane writes at once */
    static constexpr u32 STEP = 32 * COUNT, PAIRS = (WORDS + 1) / 2;

    /* A row that has this size is a fault. */
    static constexpr u32 UNFIT = 128;

    /* The dictionary in shared memory. Its values are padded with zeros, and two more follow: an
     * unfit one for bad codes, and an empty one for nulls. */
    struct Values {
        uint2 pairs[PAIRS][LF_FEW_VALUES + 2];
        u8 sizes[LF_FEW_VALUES + 2];

        LF_FN void fill(const Args &args, u32 code)
        {
            u64 start = 0, size = code == args.value_count ? UNFIT : 0;

            if (code < args.value_count) {
                start = lf_key_at(args.starts.data, args.starts.size, code);
                size = args.sizes.data
                           ? lf_key_at(args.sizes.data, args.sizes.size, code)
                           : lf_key_at(args.starts.data, args.starts.size, code + 1) - start;
            }
            if (size &&
                (size > 4 * WORDS || start > args.byte_count || size > args.byte_count - start))
                size = UNFIT;
            sizes[code] = size;
            LF_UNROLL
            for (u32 k = 0; k < 8 * PAIRS; k++)
                ((u8 *)&pairs[k / 8][code])[k % 8] =
                    k < size % UNFIT ? load(args.bytes + start + k) : 0;
        }
    };

    /* Leaves the codes of the warp's rows in `kept`, and empty ones up to the end of a step. */
    template <class Program>
    LF_FN static void keep_codes(const typename Program::Piece &piece, u8 *faults, u64 first,
                                 u32 rows, u32 value_count, u8 *kept)
    {
        _Pragma("unroll 1") for (u32 done = 0; done < rows; done += TILE_ROWS)
        {
            const Warp w(piece.span, first + done, faults);
            const auto given = Program::eval(w, piece);
            const auto codes = make_tile([&](u32 i) {
                const u8 code = least<decltype(given.r0[i] + 0u)>(given.r0[i], value_count);

                if constexpr (Program::ROOTS == 2)
                    return given.r1[i] ? code : u8(value_count + 1);
                else
                    return code;
            });

            LF_UNROLL
            for (u32 u = 0; u < UNROLL; u++)
                *(Vector<u8> *)(kept + done + w.row(u * VECTOR)) = Vector<u8>::of(codes, u);
        }
        warp_sync();
        for (u32 row = rows + threadIdx.x % 32; row < (rows + STEP - 1) / STEP * STEP; row += 32)
            kept[row] = value_count + 1;
    }

    struct alignas(COUNT) Codes {
        u32 words[COUNT / 4];

        LF_FN u32 operator[](u32 i) const { return u8(words[i / 4] >> i % 4 * 8); }
    };

    /* Counts the bytes of the warp's rows. Returns false if any is unfit. */
    LF_FN static bool measure(const Values &values, const Codes *kept, u32 rows, u32 &total)
    {
        u32 bits = 0;

        total = 0;
        for (u32 done = 0; done < rows; done += STEP) {
            const Codes codes = kept[done / COUNT + threadIdx.x % 32];

            LF_UNROLL
            for (u32 i = 0; i < COUNT; i++) {
                total += values.sizes[codes[i]];
                bits |= values.sizes[codes[i]];
            }
        }
        total = warp_add(total);
        return !warp_ballot(bits & UNFIT);
    }

    /* The bytes before this warp's `own`, in all of the column. The whole block calls this. */
    LF_FN static u64 bytes_before(const Chain<no_fold> &chain, u32 block, u32 warp, u32 own)
    {
        using Total = Summary<no_fold>;
        constexpr u32 SOURCES = RECENT + LEVELS;
        __shared__ u64 totals[SOURCES + WARPS];
        const u32 lane = threadIdx.x % 32;
        Total whole = {};

        if (lane == 0)
            totals[SOURCES + warp] = own;
        await_predecessor(); /* That launch clears the chain. */
        block_sync();
        if (warp == 0) {
            whole.count = warp_add(lane < WARPS ? totals[SOURCES + lane] : 0);
            chain.publish(0, block, whole);
        }
        _Pragma("unroll 1") for (u32 back = warp; back < SOURCES; back += WARPS)
        {
            const Total earlier = chain.look_back(block, back);

            if (back == 0)
                chain.climb(block, earlier, whole);
            if (lane == 0)
                totals[back] = earlier.count;
        }
        block_sync();
        return Total{lane < SOURCES + warp ? totals[lane] : 0}.over_warp().count;
    }

    /* Writes the warp's rows from byte `start` of the column on. */
    LF_FN static void write(const Values &values, const Codes *kept, u32 rows, Offset *offsets,
                            u8 *bytes, Offset start)
    {
        Spool<WARPS, greatest(STEP * 4 * WORDS, 2048u)> spool(bytes + start);
        const u32 vector_rows = u64(offsets) % 16 ? 0 : rows;

        _Pragma("unroll 1") for (u32 done = 0; done < rows; done += STEP)
        {
            const u32 row = done + COUNT * spool.lane;
            const Codes codes = kept[row / COUNT];
            u32 tokens[COUNT][WORDS], sizes[COUNT], size = 0;
            Items<Offset, COUNT> starts;

            LF_UNROLL
            for (u32 i = 0; i < COUNT; i++) {
                LF_UNROLL
                for (u32 k = 0; k < PAIRS; k++) {
                    const uint2 pair = values.pairs[k][codes[i]];

                    tokens[i][2 * k] = pair.x;
                    if (2 * k + 1 < WORDS)
                        tokens[i][2 * k + 1] = pair.y;
                }
                size += sizes[i] = values.sizes[codes[i]];
            }
            const u32 through = warp_scan(size), total = warp_read(through, 31);

            LF_UNROLL
            for (u32 i = 0; i < COUNT; i++)
                starts[i] = i ? starts[i - 1] + sizes[i - 1] : start + (through - size);
            start += total;
            if (done + STEP <= vector_rows) {
                store((Items<Offset, COUNT> *)(offsets + row), starts);
            } else {
                LF_UNROLL
                for (u32 i = 0; i < COUNT; i++)
                    if (row + i < rows)
                        store(offsets + row + i, starts[i]);
            }
            spool.write(tokens, sizes, through - size, total);
        }
        spool.finish();
    }

    template <class Program>
    LF_FN static void run(const typename Program::Piece &piece, u8 *faults, const Args &args)
    {
        __shared__ Values values;
        __shared__ uint4 codes[WARPS][WARP_ROWS / 16];
        const lf_span &span = piece.span;
        const u32 warp = own_warp();
        const u64 block = span.skip / BLOCK_ROWS + blockIdx.x;
        const u64 first = block * BLOCK_ROWS + warp * WARP_ROWS;
        const u32 rows = first < span.rows ? least<u64>(span.rows - first, WARP_ROWS) : 0;
        Offset *const offsets = (Offset *)args.fill.offsets.data + span.start + first;
        u32 total;

        if (block * BLOCK_ROWS >= span.rows)
            return;
        for (u32 code = threadIdx.x; code < args.value_count + 2; code += THREADS)
            values.fill(args, code);
        keep_codes<Program>(piece, faults, first, rows, args.value_count, (u8 *)codes[warp]);
        block_sync();
        const bool fits = measure(values, (const Codes *)codes[warp], rows, total);
        const u64 start = bytes_before({args.chain}, span.first_block + block, warp, total);

        if (!fits || start + total > args.fill.capacity) {
            faults[LF_FAULT_OFFSET] = 1;
            return;
        }
        write(values, (const Codes *)codes[warp], rows, offsets, args.fill.bytes, start);
        if (rows && span.start + first + rows + 1 == args.fill.offsets.count)
            store(offsets + rows, Offset(start + total));
    }
};
