/* Comparing stored strings with literals, written once for C and CUDA. */
#pragma once

#include "ops/search.h"
#include "strings/args.h"

/* How a string stands to a literal. Bytes compare as unsigned, which for UTF-8 is the order of code
 * points. The last two stand for faults. */
enum lf_string_standing { LF_BELOW, LF_SAME, LF_ABOVE, LF_BAD_CODE, LF_BAD_OFFSET };

/* Compares the string in the units from `at` up to `end` with a literal. It stops at the first
 * difference. */
LF_FN u32 lf_string_order(const lf_compare_args *args, u32 codec, u64 at, u64 end, u64 literal)
{
    const u8 *const units = (const u8 *)args->text.units;
    const u8 *next = (const u8 *)args->literals + args->literals[literal];
    const u8 *const last = (const u8 *)args->literals + args->literals[literal + 1];

    for (; at < end; at++) {
        const u32 code = codec == LF_TEXT_ONPAIR ? ((const u16 *)units)[at] : units[at];
        const u8 *bytes = units + at;
        u32 size = 1;

        if (codec == LF_TEXT_FSST && code == LF_FSST_ESCAPE && at + 1 < end) {
            bytes = units + ++at;
        } else if (codec != LF_TEXT_PLAIN) {
            if (code >= args->text.token_count)
                return LF_BAD_CODE;
            bytes = (const u8 *)args->text.tokens + (u64)code * codec;
            size = args->text.token_sizes[code];
        }
        for (u32 i = 0; i < size; i++, next++) {
            if (next == last)
                return args->is_prefix ? LF_SAME : LF_ABOVE;
            if (bytes[i] != *next)
                return bytes[i] < *next ? LF_BELOW : LF_ABOVE;
        }
    }
    return next == last ? LF_SAME : LF_BELOW;
}

/* A binary search of the literals. It gives the order against the last one that it tries. */
LF_FN u32 lf_order_among(const lf_compare_args *args, u32 codec, u64 at, u64 end)
{
    u64 low = 0, high = args->count;
    u32 order = LF_ABOVE;

    if (at != end && (at > end || end > args->text.unit_count))
        return LF_BAD_OFFSET;
    while (low < high) {
        const u64 middle = (low + high) / 2;

        order = lf_string_order(args, codec, at, end, middle);
        if (order == LF_BELOW)
            high = middle;
        else if (order == LF_ABOVE)
            low = middle + 1;
        else
            break;
    }
    return order;
}
