/* The bytes inside a page, read the same way by C and CUDA. Nothing here reads outside a stream. */
#pragma once

#include "parquet/args.h"

#ifndef __cplusplus
#include <stdbool.h>
#endif

LF_FN u64 lf_pq_least(u64 a, u64 b)
{
    return a < b ? a : b;
}

LF_FN void lf_pq_advance(lf_pq_stream *stream, u32 bytes)
{
    stream->data += bytes;
    stream->size -= bytes;
}

LF_FN u64 lf_pq_little_endian(const u8 *bytes, u32 size, u64 stride)
{
    u64 value = 0;

    for (u32 i = 0; i < size; i++)
        value |= (u64)bytes[i * stride] << 8 * i;
    return value;
}

LF_FN bool lf_pq_varint(const lf_pq_stream *stream, u32 *at, u64 *value)
{
    *value = 0;
    for (u32 shift = 0; shift < 64 && *at < stream->size; shift += 7) {
        const u64 byte = stream->data[(*at)++];

        *value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Pages */

/* Moves the start of `rest` to `runs`. */
LF_FN bool lf_pq_take_runs(lf_pq_stream *rest, lf_pq_stream *runs, u32 slots)
{
    u64 size = ((u64)slots * runs->bits + 7) / 8;

    if (!runs->is_legacy) {
        if (rest->size < 4)
            return false;
        size = lf_pq_little_endian(rest->data, 4, 1);
        lf_pq_advance(rest, 4);
    }
    if (size > rest->size)
        return false;
    runs->data = rest->data;
    runs->size = (u32)size;
    lf_pq_advance(rest, (u32)size);
    return true;
}

LF_FN bool lf_pq_has_runs(const lf_pq_page *page)
{
    return page->encoding == LF_PQ_RLE_DICTIONARY || page->encoding == LF_PQ_RLE;
}

/* Finds the streams of a page. One that is all null may lack even the header of its values. */
LF_FN enum lf_pq_fault lf_pq_split_page(lf_pq_page *page)
{
    lf_pq_stream *values = &page->streams[LF_PQ_VALUES], booleans = {0, 0, 1, 0};

    for (u32 i = 0; i < LF_PQ_VALUES; i++)
        if (page->is_version_1 && page->streams[i].bits &&
            !lf_pq_take_runs(values, &page->streams[i], page->slots))
            return LF_PQ_BAD_LEVELS;
    if (!values->size || !lf_pq_has_runs(page))
        return LF_PQ_FINE;
    if (page->encoding == LF_PQ_RLE) {
        if (!lf_pq_take_runs(values, &booleans, 0))
            return LF_PQ_BAD_VALUES;
        *values = booleans;
        return LF_PQ_FINE;
    }
    values->bits = values->data[0];
    lf_pq_advance(values, 1);
    return values->bits <= 32 ? LF_PQ_FINE : LF_PQ_BAD_VALUES;
}

/* Runs, which hold levels, dictionary codes and booleans */

typedef struct lf_pq_run {
    u32 count;
    u32 value;        /* of them all, unless they are packed */
    const u8 *packed; /* or NULL */
} lf_pq_run;

/* Reads the run at *at, and moves past it. False if there is none. Some writers leave out the
 * padding of the last, so a run may end early. */
LF_FN bool lf_pq_next_run(const lf_pq_stream *stream, u32 *at, lf_pq_run *run)
{
    const u32 bits = stream->bits;
    u64 header = 0xffffffff, count, bytes;

    if (*at >= stream->size || (!stream->is_legacy && !lf_pq_varint(stream, at, &header)))
        return false;
    count = lf_pq_least(header / 2, 0xffffffff);
    bytes = header % 2 ? count * bits : (bits + 7) / 8;
    count *= header % 2 ? 8 : 1;
    if (bytes > stream->size - *at) {
        if (header % 2 == 0)
            return false;
        bytes = stream->size - *at;
        count = bytes * 8 / bits;
    }
    run->count = (u32)lf_pq_least(count, 0xffffffff);
    run->packed = header % 2 && bits ? stream->data + *at : 0;
    run->value = header % 2 ? 0 : (u32)lf_pq_little_endian(stream->data + *at, (u32)bytes, 1);
    *at += (u32)bytes;
    return true;
}

LF_FN u32 lf_pq_legacy_level(const u8 *packed, u64 index, u32 bits)
{
    u32 level = 0;

    for (u64 bit = index * bits; bit < (index + 1) * bits; bit++)
        level = level << 1 | (packed[bit / 8] >> (7 - bit % 8) & 1);
    return level;
}

/* Whether the first run shows that all slots of a page have a value, as it does in most. */
LF_FN bool lf_pq_is_full(const lf_pq_page *page, u32 max_definition)
{
    lf_pq_run run;
    u32 at = 0;

    return !max_definition ||
           (lf_pq_next_run(&page->streams[LF_PQ_DEFINITION], &at, &run) && !run.packed &&
            run.value == max_definition && run.count >= page->slots);
}

/* Levels */

/* An empty list cannot go on. A null one may, since DuckDB gives a null ARRAY a slot for each
 * element that it would have. Those after the first are entries of no depth. */
LF_FN bool lf_pq_levels_fit(const lf_pq_target *target, const lf_pq_depth *depths, u32 repetition,
                            u32 definition)
{
    return repetition <= target->max_repetition && definition <= target->max_definition &&
           definition + 1 != depths[repetition].floor;
}

/* The delta encoding: a first value, and then blocks of miniblocks of packed differences */

typedef struct lf_pq_deltas {
    lf_pq_stream stream;
    u32 at;
    u32 count; /* of all values */
    u64 first;

    /* The latest miniblock. Each difference is `base` plus its packed number. */
    const u8 *packed;
    u32 bits;
    u32 start, end; /* the values that it gives */
    u64 base;

    u32 miniblock_values, miniblocks;
    u32 next_width, widths_end; /* where those of the block's other miniblocks lie */
} lf_pq_deltas;

LF_FN u64 lf_pq_unzigzag(u64 x)
{
    return x >> 1 ^ (0 - (x & 1));
}

/* False if the header is damaged, or claims more than `most` values. */
LF_FN bool lf_pq_open_deltas(lf_pq_deltas *d, lf_pq_stream stream, u32 most)
{
    u64 block, miniblocks, count;

    d->stream = stream;
    d->at = d->count = d->end = d->next_width = d->widths_end = 0;
    if (!stream.size)
        return true;
    if (!lf_pq_varint(&stream, &d->at, &block) || !lf_pq_varint(&stream, &d->at, &miniblocks) ||
        !lf_pq_varint(&stream, &d->at, &count) || !lf_pq_varint(&stream, &d->at, &d->first) ||
        block >> 31 || !miniblocks || miniblocks > block || block % (8 * miniblocks) ||
        count > most)
        return false;
    d->count = (u32)count;
    d->end = count != 0;
    d->first = lf_pq_unzigzag(d->first);
    d->miniblocks = (u32)miniblocks;
    d->miniblock_values = (u32)(block / miniblocks);
    return true;
}

/* False after the last, when `end` is `count` and `at` is past the deltas; or at damage. */
LF_FN bool lf_pq_next_miniblock(lf_pq_deltas *d)
{
    const u32 values =
        d->end < d->count ? (u32)lf_pq_least(d->miniblock_values, d->count - d->end) : 0;

    if (!values)
        return false;
    if (d->next_width == d->widths_end) {
        if (!lf_pq_varint(&d->stream, &d->at, &d->base) || d->miniblocks > d->stream.size - d->at)
            return false;
        d->base = lf_pq_unzigzag(d->base);
        d->next_width = d->at;
        d->widths_end = d->at += d->miniblocks;
    }
    d->bits = d->stream.data[d->next_width++];
    if (d->bits > 64 || ((u64)values * d->bits + 7) / 8 > d->stream.size - d->at)
        return false;
    d->packed = d->stream.data + d->at;
    d->at += (u32)lf_pq_least((u64)d->miniblock_values / 8 * d->bits, d->stream.size - d->at);
    d->start = d->end;
    d->end += values;
    return true;
}

/* Values */

/* Spark adds the epoch to its microseconds in 64 bits, so its latest times are stored wrapped. */
LF_FN enum lf_pq_fault lf_pq_convert_int96(const u8 *from, bool as_micros, i64 *to)
{
    const i64 a_day = as_micros ? 86400000000 : 86400000000000, most = 0x7fffffffffffffff;
    const i64 nanos = (i64)lf_pq_little_endian(from, 8, 1), epoch_day = 2440588;
    const i128 julian =
        (i128)(i32)lf_pq_little_endian(from + 8, 4, 1) * a_day + (as_micros ? nanos / 1000 : nanos);
    const i128 time = julian - (i128)epoch_day * a_day;

    *to = (i64)time;
    if (time > most || (as_micros ? julian : time) < -most - 1)
        return LF_PQ_TIME_RANGE;
    return as_micros && nanos % 1000 ? LF_PQ_TIME_DIGITS : LF_PQ_FINE;
}

LF_FN enum lf_pq_fault lf_pq_convert_decimal(const u8 *from, u32 size, u64 stride, u8 *to,
                                             u32 width)
{
    const u8 sign = size && from[0] >= 0x80 ? 0xff : 0;

    for (u32 i = 0; i < width; i++)
        to[i] = i < size ? from[(size - 1 - i) * stride] : sign;
    for (u32 i = width; i < size; i++)
        if (from[(size - 1 - i) * stride] != sign)
            return LF_PQ_WIDE_DECIMAL;
    return (to[width - 1] ^ sign) & 0x80 ? LF_PQ_WIDE_DECIMAL : LF_PQ_FINE;
}

/* Converts one value that is neither a boolean nor a string. Its `size` bytes lie `stride` apart,
 * and `to` is aligned for it. The decoders have faster loops for the usual types. */
LF_FN enum lf_pq_fault lf_pq_convert(u32 conversion, const u8 *from, u32 size, u64 stride, u8 *to,
                                     u32 width)
{
    if (conversion == LF_PQ_BIG_ENDIAN)
        return lf_pq_convert_decimal(from, size, stride, to, width);
    if (conversion != LF_PQ_COPY)
        return lf_pq_convert_int96(from, conversion == LF_PQ_INT96_MICROS, (i64 *)to);
    for (u32 i = 0; i < width; i++)
        to[i] = from[i * stride];
    return LF_PQ_FINE;
}
