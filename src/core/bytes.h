/* A growing run of bytes: text, or an array of structs. Starts zeroed. */
#pragma once

#include "core/scope.h"

typedef struct lf_bytes {
    char *data; /* always followed by a NUL, once allocated */
    size_t size, capacity;
} lf_bytes;

/* Appends `size` bytes from `data`, or zeros if it is NULL. Returns where they now lie. */
void *lf_bytes_add(lf_scope *s, lf_bytes *bytes, const void *data, size_t size);
LF_PRINTF(3) void lf_bytes_print(lf_scope *s, lf_bytes *bytes, const char *format, ...);
void lf_bytes_free(lf_bytes *bytes);

/* An empty run that the scope frees. */
lf_bytes *lf_bytes_new(lf_scope *s);

#define LF_ITEMS(bytes, type) ((type *)(void *)(bytes).data)
#define LF_ITEM_COUNT(bytes, type) ((bytes).size / sizeof(type))

/* A fast hash for tables and checksums; no defence against a forger. */
uint64_t lf_hash(uint64_t seed, const void *data, size_t size);
