/* Writes Protocol Buffers messages: the metadata of encodings and layouts, and scalars. */
#pragma once

#include "core/ptype.h"
#include "format/protobuf.h"

/* Starts zeroed. It has room for the longest message that Lanefold writes. */
typedef struct lf_message {
    size_t size;
    uint8_t data[120];
} lf_message;

static inline lf_blob lf_message_blob(const lf_message *message)
{
    return (lf_blob){message->data, message->size};
}

/* A varint field, written even if it is 0. */
void lf_message_number(lf_message *message, unsigned field, uint64_t value);

/* A string, or another message. */
void lf_message_bytes(lf_message *message, unsigned field, lf_blob bytes);

/* ScalarValue messages */

/* The value at `value`. Those of LF_I128 and LF_I256 are decimals. NULL gives a null. */
lf_message lf_scalar_message(lf_ptype type, const void *value);

/* Up to LF_SHORT_TEXT bytes, as UTF-8 or as binary. */
#define LF_SHORT_TEXT 64
lf_message lf_text_message(lf_blob text, bool utf8);
