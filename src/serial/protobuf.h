/* Reads Protocol Buffers messages, which hold the metadata of encodings and layouts. A message that
 * is cut short or malformed is LF_CORRUPT. */
#pragma once

#include "serial/blob.h"

typedef struct lf_proto_field {
    uint64_t number; /* 0 if the field is absent */
    uint64_t value;  /* a varint, or the bits of a float or a double */
    lf_blob bytes;   /* a string, a message or packed integers; `data` is NULL for the others */
} lf_proto_field;

/* Takes the next field off `message`. False at its end. */
bool lf_proto_next(lf_scope *s, lf_blob *message, lf_proto_field *field);

/* The last field with this number, or all zeros. */
lf_proto_field lf_proto_find(lf_scope *s, lf_blob message, unsigned number);

static inline uint64_t lf_proto_value(lf_scope *s, lf_blob message, unsigned number)
{
    return lf_proto_find(s, message, number).value;
}

/* Stores up to `capacity` integers of a repeated field, packed or not. Returns how many it has. */
size_t lf_proto_values(lf_scope *s, lf_blob message, unsigned number, uint64_t *values,
                       size_t capacity);
