/* Direct access to the rows of an array that is decoded on the host. */
#pragma once

#include "array/array.h"
#include "core/words.h"
#include "serial/blob.h"

/* Fixed-width values have no `offsets`. */
typedef struct lf_host_rows {
    size_t count;
    const int64_t *offsets;
    const uint8_t *bytes;
    const uint8_t *valid; /* a bitmap from bit `valid_at` on, or NULL */
    uint64_t valid_at;
} lf_host_rows;

lf_host_rows lf_host_rows_of(const lf_array *decoded);

static inline bool lf_row_is_valid(const lf_host_rows *rows, size_t row)
{
    const uint64_t bit = rows->valid_at + row;

    return !rows->valid || rows->valid[bit / 8] >> bit % 8 & 1;
}

/* A null row is empty. */
static inline lf_blob lf_string_at(const lf_host_rows *rows, size_t row)
{
    const size_t size = (size_t)(rows->offsets[row + 1] - rows->offsets[row]);

    return (lf_blob){rows->bytes + rows->offsets[row], lf_row_is_valid(rows, row) ? size : 0};
}

bool lf_is_utf8(lf_blob text);
