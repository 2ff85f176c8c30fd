/* Writes Protocol Buffers messages: the metadata of encodings and layouts, and scalars. */
#pragma once

#include "core/ptype.h"
#include "serial/blob.h"

/* It starts zeroed, and can hold the longest message that Lanefold writes. */
typedef struct lf_message {
    size_t size;
    uint8_t data[120];
} lf_message;

static inline lf_blob lf_message_blob(const lf_message *message)
{
    return (lf_blob){message->data, message->size};
}

/* Appends a varint field, even if it is 0. */
void lf_message_number(lf_message *message, unsigned field, uint64_t value);

/* Appends a string, or another message. */
void lf_message_bytes(lf_message *message, unsigned field, lf_blob bytes);

/* A ScalarValue message holds exactly one of these fields. */
enum {
    LF_SCALAR_NOTHING = 1,
    LF_SCALAR_BOOLEAN,
    LF_SCALAR_SIGNED,
    LF_SCALAR_UNSIGNED,
    LF_SCALAR_FLOAT,
    LF_SCALAR_DOUBLE,
    LF_SCALAR_STRING,
    LF_SCALAR_BYTES,
    LF_SCALAR_LIST,
    LF_SCALAR_HALF
};

/* Makes the ScalarValue for the value at `value`. Those of LF_I128 and LF_I256 are decimals. NULL
 * gives a null. */
lf_message lf_scalar_message(lf_ptype type, const void *value);

/* Makes the ScalarValue for up to LF_SHORT_TEXT bytes, as UTF-8 or as binary. */
#define LF_SHORT_TEXT 64
lf_message lf_text_message(lf_blob text, bool utf8);
