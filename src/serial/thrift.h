/* Reads Thrift's compact protocol, which holds all metadata of Parquet.
 *
 * A reader remembers its first failure, and from then on finds only zeros and ends of structs. So a
 * parser checks `state` once, when it is done:
 *
 *     for (lf_thrift_field f = lf_thrift_struct(t, type); lf_thrift_next(t, &f);)
 *         if (f.id == 3)
 *             rows = lf_thrift_integer(t, f.type);
 *         else
 *             lf_thrift_skip(t, f.type);
 *
 * Each function takes the type that the value has on the wire, and fails if that is not its own. */
#pragma once

#include "serial/blob.h"

typedef enum lf_thrift_state {
    LF_THRIFT_OK,
    LF_THRIFT_CUT_SHORT,
    LF_THRIFT_BROKEN
} lf_thrift_state;

typedef struct lf_thrift {
    const uint8_t *at, *end;
    lf_thrift_state state;
} lf_thrift;

/* A boolean field is all in its type. The booleans of a list are bytes, in which 1 is true. */
typedef enum lf_thrift_type {
    LF_THRIFT_TRUE = 1,
    LF_THRIFT_FALSE,
    LF_THRIFT_BYTE,
    LF_THRIFT_I16,
    LF_THRIFT_I32,
    LF_THRIFT_I64,
    LF_THRIFT_DOUBLE,
    LF_THRIFT_BINARY,
    LF_THRIFT_LIST,
    LF_THRIFT_SET,
    LF_THRIFT_MAP,
    LF_THRIFT_STRUCT,
    LF_THRIFT_UUID
} lf_thrift_type;

typedef struct lf_thrift_field {
    uint16_t id;
    lf_thrift_type type;
} lf_thrift_field;

typedef struct lf_thrift_list {
    size_t count; /* at most the number of bytes that are left */
    lf_thrift_type type;
} lf_thrift_list;

static inline lf_thrift lf_thrift_open(lf_blob bytes)
{
    return (lf_thrift){bytes.data, bytes.size ? bytes.data + bytes.size : bytes.data};
}

/* Fails as LF_THRIFT_BROKEN unless `condition` holds. True if the reader is still good. */
bool lf_thrift_expect(lf_thrift *t, bool condition);

/* Starts a struct or a union. */
lf_thrift_field lf_thrift_struct(lf_thrift *t, lf_thrift_type type);

/* Moves to the next field, whose value must then be read or skipped. False at the struct's end. */
bool lf_thrift_next(lf_thrift *t, lf_thrift_field *field);

int64_t lf_thrift_integer(lf_thrift *t, lf_thrift_type type);

/* An integer that must lie between 0 and `most`. */
uint64_t lf_thrift_count(lf_thrift *t, lf_thrift_type type, uint64_t most);

bool lf_thrift_boolean(lf_thrift *t, lf_thrift_type type);
lf_blob lf_thrift_binary(lf_thrift *t, lf_thrift_type type);
lf_thrift_list lf_thrift_items(lf_thrift *t, lf_thrift_type type);
void lf_thrift_skip(lf_thrift *t, lf_thrift_type type);

/* Skips a value, and returns its bytes, to be read later. */
lf_blob lf_thrift_defer(lf_thrift *t, lf_thrift_type type);
