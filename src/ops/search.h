/* Binary search among keys whose width is known at run time, written once for C and CUDA. */
#pragma once

#include "tree/args.h"

#ifndef __cplusplus
#include <stdbool.h>
#endif

LF_FN u64 lf_key_at(const void *keys, u64 size, u64 index)
{
    if (size == 4)
        return ((const u32 *)keys)[index];
    if (size == 8)
        return ((const u64 *)keys)[index];
    return size == 2 ? ((const u16 *)keys)[index] : ((const u8 *)keys)[index];
}

/* How many keys are below `needle`. Even among keys out of order this never falls as the needle
 * rises, so the ranges of an index cover the keys, and checking each range finds their disorder. */
LF_FN u64 lf_keys_below(lf_keys keys, u64 needle)
{
    u64 low = 0, high = keys.count;

    while (low < high) {
        const u64 middle = (low + high) / 2;

        if (lf_key_at(keys.data, keys.size, middle) < needle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A wild key can end a search at itself, and so hide the keys beyond it from every range. */
LF_FN bool lf_keys_astray(lf_keys keys, u64 found)
{
    return (found + 1 < keys.count &&
            lf_key_at(keys.data, keys.size, found) >= lf_key_at(keys.data, keys.size, found + 1)) ||
           (found > 1 && lf_key_at(keys.data, keys.size, found - 2) >=
                             lf_key_at(keys.data, keys.size, found - 1));
}
