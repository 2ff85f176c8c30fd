/* Borrowed bytes with no alignment, which all the readers of metadata take and give. */
#pragma once

#include "core/scope.h"

#include <string.h>

typedef struct lf_blob {
    const uint8_t *data;
    size_t size;
} lf_blob;

static inline lf_blob lf_blob_of(const char *text)
{
    return (lf_blob){(const uint8_t *)text, strlen(text)};
}

static inline bool lf_blob_equal(lf_blob a, lf_blob b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

/* A copy that ends with a NUL, and lasts as long as the scope. It is empty after a failure. */
static inline const char *lf_blob_text(lf_scope *s, lf_blob bytes)
{
    char *copy = lf_scope_alloc(s, bytes.size + 1, 1);

    return copy && bytes.size ? memcpy(copy, bytes.data, bytes.size) : "";
}

/* The little-endian unsigned integer of `size` bytes at `data`. */
static inline uint64_t lf_load_le(const uint8_t *data, size_t size)
{
    uint64_t value = 0;

    /* Copies of a known size are single loads, where any other is a call and then a stall. */
    if (size == 2)
        memcpy(&value, data, 2);
    else if (size == 4)
        memcpy(&value, data, 4);
    else if (size == 8)
        memcpy(&value, data, 8);
    else
        for (size_t i = size; i--;)
            value = value << 8 | data[i];
    return value;
}
