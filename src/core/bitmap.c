#include "core/bitmap.h"

#include <string.h>

LF_INLINE uint64_t ones_in(const uint8_t *bytes, uint64_t bits)
{
    uint64_t ones = 0, word;

    for (uint64_t i = 0; i < bits / 64; i++) {
        memcpy(&word, bytes + 8 * i, sizeof word);
        ones += (uint64_t)__builtin_popcountll(word);
    }
    if (bits % 64) {
        word = 0;
        memcpy(&word, bytes + bits / 64 * 8, (bits % 64 + 7) / 8);
        ones += (uint64_t)__builtin_popcountll(word << (64 - bits % 64));
    }
    return ones;
}

LF_FOR_EACH_ISA(uint64_t, count_ones, (const uint8_t *bytes, uint64_t bits),
                return ones_in(bytes, bits))

uint64_t lf_count_ones(lf_isa isa, const void *bitmap, uint64_t bits)
{
    return count_ones[isa](bitmap, bits);
}
