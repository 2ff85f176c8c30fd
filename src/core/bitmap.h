/* Bitmaps on the host, least significant bit first. */
#pragma once

#include "core/simd.h"

#include <stdint.h>

/* The set bits among the first `bits`. The bitmap need be neither aligned nor padded. */
uint64_t lf_count_ones(lf_isa isa, const void *bitmap, uint64_t bits);
