/* Expands the codes of OnPair. See onpair.c.
 *
 * Adjacent rows have adjacent codes, so a warp looks only at the two ends of its rows. Each lane
 * takes a few adjacent codes, which are the same field of adjacent packed words. */
#include "cuda/device/port.cuh"
#include "strings/onpair.h"
#include "strings/spool.cuh"
#include "strings/warp.cuh"

#include <lanefold/device/fastlanes.cuh>

constexpr u32 WARPS = LF_ONPAIR_THREADS / 32, COUNT = 4, STEP = 32 * COUNT;

/* A lane's codes, on their way from memory. */
struct Codes {
    struct alignas(2 * COUNT) Words {
        u32 word[COUNT / 2];
    } low, high;
    u32 shift;

    /* Loads those from place `at` on, which is a multiple of COUNT, if it is below `end`. */
    LF_FN Codes(const lf_stored &codes, u32 at, u32 end) : low{}, high{}, shift(0)
    {
        const u16 *const words = (const u16 *)codes.data;

        if (!codes.width) {
            LF_UNROLL
            for (u32 i = 0; i < COUNT; i++)
                if (at + i < end)
                    low.word[i / 2] |= u32(load(words + at + i)) << i % 2 * 16;
            return;
        }
        const u32 bit = (at / 1024 * 16 + lanefold::fastlanes::field_of<u16>(at)) * codes.width;
        const u16 *const from = words + (u64(bit / 16) * 64 + at % 64);

        shift = bit % 16;
        if (at < end)
            low = load((const Words *)from);
        if (at < end && shift + codes.width > 16)
            high = load((const Words *)(from + 64));
    }

    LF_FN u32 unpack(const lf_stored &codes, u32 i) const
    {
        const u32 pair = lanefold::fastlanes::extract<u16>(low.word[i / 2], high.word[i / 2], shift,
                                                           0, codes.width ? codes.width : 16);

        return u16((pair >> i % 2 * 16) + codes.reference);
    }
};

/* Returns the fault, or LF_FAULT_COUNT if the codes make exactly `unwritten` bytes. Steps are
 * aligned, so the first and the last have places that stand for the empty token. */
LF_FN u32 expand(const lf_onpair_job &job, u32 first, u32 end, u8 *to, u64 unwritten)
{
    const lf_stored &stored = job.text.codes;
    const u32 empty = job.text.token_count;
    Spool<WARPS, STEP * LF_TEXT_ONPAIR> spool(to);
    const u32 own = COUNT * spool.lane;
    Codes next(stored, first / COUNT * COUNT + own, end);
    u32 highest = 0;

    for (u32 step = first / COUNT * COUNT; step < end; step += STEP) {
        const Codes codes = next;
        u32 tokens[COUNT][4], sizes[COUNT], size = 0;

        next = Codes(stored, step + STEP + own, end);
        LF_UNROLL
        for (u32 i = 0; i < COUNT; i++) {
            const bool is_live = step + own + i - first < end - first;
            const u32 given = codes.unpack(stored, i), code = is_live ? least(given, empty) : empty;
            uint4 token = load((const uint4 *)job.tokens + code);

            highest = greatest(highest, is_live ? given : 0);
            size += sizes[i] = token.w >> 24;
            token.w &= 0xffffff;
            if (sizes[i] == LF_TEXT_ONPAIR)
                token.w |= u32(load(job.last_bytes + code)) << 24;
            memcpy(tokens[i], &token, sizeof token);
        }
        const u32 through = warp_scan(size), total = warp_read(through, 31);

        /* Bytes leave the spool only at its next call, so the checks need not delay the loads. */
        spool.write(tokens, sizes, through - size, total);
        if (total > unwritten)
            return LF_FAULT_OFFSET;
        unwritten -= total;
    }
    spool.finish();
    if (warp_ballot(first < end && highest >= empty))
        return LF_FAULT_CODE;
    return unwritten ? LF_FAULT_OFFSET : LF_FAULT_COUNT;
}

extern "C" __global__ void __launch_bounds__(LF_ONPAIR_THREADS, 2)
    lf_kernel(u8 *faults, lf_onpair_args args)
{
    const lf_onpair_job job = args.jobs[blockIdx.x];
    const lf_stored_text &text = job.text;
    const lf_keys &offsets = args.fill.offsets;

    /* Even lanes look up where the warp's rows start, and odd ones where they end. */
    const u64 row = job.first_row + job.rows * (threadIdx.x / 32 + threadIdx.x % 2) / WARPS;
    const u32 code = lf_stored_at(&text.offsets, text.offsets.size, row);
    const u64 byte = lf_key_at(offsets.data, offsets.size, job.chunk_row + row);
    const u32 first_code = warp_read(code, 0), end_code = warp_read(code, 1);
    const u64 first = read_lane(byte, 0), end = read_lane(byte, 1);
    u32 fault = LF_FAULT_OFFSET;

    if (first <= end && end <= args.fill.capacity && first_code <= end_code &&
        end_code <= text.code_count)
        fault = expand(job, first_code + text.codes.offset, end_code + text.codes.offset,
                       args.fill.bytes + first, end - first);
    if (fault != LF_FAULT_COUNT)
        faults[fault] = 1;
}
