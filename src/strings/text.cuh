/* What the sinks that write bytes share. See text.h. */
#pragma once

#include "cuda/device/tile.cuh"
#include "strings/args.h"
#include "strings/spool.cuh"
#include "strings/warp.cuh"

/* Computes nothing: the sinks read its arguments. */
template <u32 CODEC> struct Text {
    LF_FN Text(const Warp &, const lf_text &) {}
    LF_FN Tile<u8> operator()(const Warp &) const { return {}; }
};

/* The rows of one warp: all of a tile, or a part of it if they are long. */
struct Batch {
    u64 tile;       /* its first row, in the piece */
    u32 first, end; /* rows of the tile */
    u64 origin;     /* the tile's first row, in the column */

    LF_FN Batch(const lf_span &span, const lf_fill &fill)
    {
        const u32 rows = least<u64>(fill.batch, TILE_ROWS);
        const u64 row = span.skip + (u64(blockIdx.x) * WARPS + threadIdx.x / 32) * rows;

        first = row % TILE_ROWS;
        tile = row - first;
        end = row < span.rows ? least<u64>(first + rows, span.rows - tile) : first;
        origin = span.chunk_row + span.start + tile;
    }

    LF_FN bool is_empty() const { return first == end; }

    /* Where a row of the tile goes. Rows outside the batch are empty. */
    LF_FN u64 offset(const lf_fill &fill, u32 row) const
    {
        return fill.offsets.size == 4 ? low_offset(fill, row) : load((const u64 *)key(fill, row));
    }

    /* Reads only the low 32 bits of an offset, which are enough to give the size of a row. */
    LF_FN u32 low_offset(const lf_fill &fill, u32 row) const
    {
        return load((const u32 *)key(fill, row));
    }

    LF_FN const u8 *key(const lf_fill &fill, u32 row) const
    {
        const u8 *const own = (const u8 *)fill.offsets.data + origin * fill.offsets.size;

        return own + u64(least(greatest(row, first), end)) * u32(fill.offsets.size);
    }
};

/* Gives every lane the value of one row. Item i of `tile` has the rows from 32 * i on. */
template <class T> LF_FN T read_row(const Tile<T> &tile, u32 row)
{
    T own = 0;

    LF_UNROLL
    for (u32 i = 0; i < ITEMS; i++) /* A chain of selects would become an array on the stack. */
        own |= tile[i] & T(0) - (row / 32 == i);
    return read_lane(own, row % 32);
}

using TextSpool = Spool<WARPS, 2048>;
