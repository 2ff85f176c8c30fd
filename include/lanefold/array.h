/* Arrays: immutable columns, compressed or not. Include <lanefold.h>.
 *
 * The functions here build and inspect trees; they decode and copy nothing. */
#ifndef LANEFOLD_ARRAY_H
#define LANEFOLD_ARRAY_H

#include "base.h"

typedef struct lf_array lf_array;

/* How a fixed-width value is stored. Dates, times and decimals are integers with a meaning. */
typedef enum lf_ptype {
    LF_U8 = 0,
    LF_U16 = 1,
    LF_U32 = 2,
    LF_U64 = 3,
    LF_I8 = 4,
    LF_I16 = 5,
    LF_I32 = 6,
    LF_I64 = 7,
    LF_F16 = 8,
    LF_F32 = 9,
    LF_F64 = 10,
    LF_I128 = 11,
    LF_I256 = 12, /* decoded and moved, but not computed on */
    LF_BOOL = 13  /* one bit a row, least significant first; a scalar is one byte */
} lf_ptype;

/* Memory of the caller's. If `release` is given, it is called once, from any thread, when the
 * memory is no longer needed, even if the call that took it fails. Without it, the memory must
 * outlive every array and plan made from it. */
typedef struct lf_memory {
    const void *data;
    size_t bytes;
    lf_device device;
    void (*release)(void *owner);
    void *owner;
} lf_memory;

/* `length` plain values. `memory` is aligned to the element (on the host, to 8 bytes at most). */
LF_API LF_NODISCARD lf_status lf_array_wrap(lf_ptype type, lf_memory memory, uint64_t length,
                                            lf_array **out, lf_error *err);

/* `length` copies of the value at `value`, or nulls if `value` is NULL. */
LF_API LF_NODISCARD lf_status lf_array_constant(lf_ptype type, const void *value, uint64_t length,
                                                lf_array **out, lf_error *err);

/* Row i is base + i * step, wrapped to `type`, an integer of at most 64 bits. */
LF_API LF_NODISCARD lf_status lf_array_sequence(lf_ptype type, int64_t base, int64_t step,
                                                uint64_t length, lf_array **out, lf_error *err);

/* `array`, with a null wherever the boolean `validity` is false or null. */
LF_API LF_NODISCARD lf_status lf_array_masked(lf_array *array, lf_array *validity, lf_array **out,
                                              lf_error *err);

/* One or more arrays of one type, end to end. Each may have its own encoding. */
LF_API LF_NODISCARD lf_status lf_array_chunked(lf_array *const *chunks, size_t count,
                                               lf_array **out, lf_error *err);

LF_API LF_NODISCARD lf_status lf_array_slice(lf_array *array, uint64_t offset, uint64_t length,
                                             lf_array **out, lf_error *err);

/* A table: named columns of one length. */
LF_API LF_NODISCARD lf_status lf_array_struct(const char *const *names, lf_array *const *fields,
                                              size_t count, lf_array **out, lf_error *err);

/* Gives integers the meaning of an Arrow format string, such as "d:15,2", "tdD" or "tsu:UTC".
 * Narrower integers are widened. */
LF_API LF_NODISCARD lf_status lf_array_annotated(lf_array *integers, const char *format,
                                                 lf_array **out, lf_error *err);

/* How strings and lists lie in memory once decoded. By default they are offsets and elements, and
 * the offsets have 32 bits if that is enough. Those of a map always do, as Arrow has no other. */
typedef enum lf_arrangement {
    LF_SMALL_OFFSETS = 1, /* always 32 bits; a column with more elements is LF_LIMIT */
    LF_LARGE_OFFSETS = 2, /* always 64 bits */
    /* A column of strings that is stored as dictionaries throughout stays one, with i32 indices.
     * Its values are distinct and not null, but may go unused. */
    LF_DICTIONARIES = 4
} lf_arrangement;

/* `array`, to be decoded as `arrangement` says: a sum of lf_arrangement values, or 0. */
LF_API LF_NODISCARD lf_status lf_array_arranged(lf_array *array, unsigned arrangement,
                                                lf_array **out, lf_error *err);

LF_API lf_array *lf_array_retain(lf_array *array);
LF_API void lf_array_release(lf_array *array);

LF_API uint64_t lf_array_length(const lf_array *array);

/* The fields of a struct; other arrays have none. Names and fields are borrowed from `array`,
 * and NULL past the last. A field does not carry the struct's own nulls. */
LF_API size_t lf_array_field_count(const lf_array *array);
LF_API const char *lf_array_field_name(const lf_array *array, size_t index);
LF_API lf_array *lf_array_field(const lf_array *array, size_t index);

/* The bytes of all buffers that `array` refers to: its compressed size. */
LF_API LF_NODISCARD lf_status lf_array_bytes(const lf_array *array, uint64_t *out, lf_error *err);

#endif
