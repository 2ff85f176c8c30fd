/* What a warp does with the bytes and the codes of strings, wherever its rows come from. */
#pragma once

#include "cuda/device/port.cuh"

template <class T> LF_FN T read_lane(T x, u32 lane)
{
    if constexpr (sizeof(T) == 8)
        return u64(warp_read(u32(x >> 32), lane)) << 32 | warp_read(u32(x), lane);
    else
        return warp_read(x, lane);
}

LF_FN void warp_copy(u8 *to, const u8 *from, u64 size)
{
    constexpr u32 IN_FLIGHT = 8;

    for (u64 at = threadIdx.x % 32; at < size; at += 32 * IN_FLIGHT) {
        const u32 left = least<u64>(size - at, 32 * IN_FLIGHT);
        u8 bytes[IN_FLIGHT];

        LF_UNROLL
        for (u32 i = 0; i < IN_FLIGHT; i++)
            bytes[i] = 32 * i < left ? load(from + at + 32 * i) : 0;
        LF_UNROLL
        for (u32 i = 0; i < IN_FLIGHT; i++)
            if (32 * i < left)
                to[at + 32 * i] = bytes[i];
    }
}

LF_FN void lane_copy(u8 *to, const u8 *from, u32 size)
{
    constexpr i32 IN_FLIGHT = 4;

    _Pragma("unroll 1") for (i32 left = size; left > 0; left -= IN_FLIGHT)
    {
        u8 bytes[IN_FLIGHT];

        LF_UNROLL
        for (i32 i = 0; i < IN_FLIGHT; i++)
            if (i < left)
                bytes[i] = load(from + i);
        LF_UNROLL
        for (i32 i = 0; i < IN_FLIGHT; i++)
            if (i < left)
                to[i] = bytes[i];
        from += IN_FLIGHT;
        to += IN_FLIGHT;
    }
}

/* Which of 32 codes follow an escape, given which are 255. In a run of those every second one is an
 * escape; an addition carries through each run that starts on an odd bit. */
LF_FN u32 find_escaped(u32 escapes, u32 &pending)
{
    constexpr u32 EVEN = 0x55555555;
    const u32 free = escapes & ~pending, followers = free << 1 | pending;
    const u32 carried = (free & ~EVEN & ~followers) + free;

    pending = carried < free;
    return (EVEN ^ carried << 1) & followers;
}
