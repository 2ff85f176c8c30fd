/* Compressed arrays over the caller's own buffers. Include <lanefold.h>.
 *
 * These are Vortex's encodings. They nest freely: any array argument may itself be compressed,
 * sliced or chunked. Sizes and types are checked here. What depends on the data (a code past its
 * dictionary, indices out of order) is reported on evaluation, as LF_CORRUPT. */
#ifndef LANEFOLD_ENCODINGS_H
#define LANEFOLD_ENCODINGS_H

#include "array.h"

/* Integers of `width` bits in the FastLanes order, zero-extended to `type`. `packed` holds whole
 * blocks of 1024 values, 128 * width bytes each, and is aligned to `type`. */
LF_API LF_NODISCARD lf_status lf_array_bitpacked(lf_ptype type, lf_memory packed, unsigned width,
                                                 uint64_t length, lf_array **out, lf_error *err);

/* Frame of reference: row i is encoded[i] + reference, wrapped to the type of `encoded`. */
LF_API LF_NODISCARD lf_status lf_array_for(lf_array *encoded, int64_t reference, lf_array **out,
                                           lf_error *err);

/* `base`, except that row indices[k] - offset is values[k], null or not. `indices` are unsigned,
 * not null and strictly ascending; those outside `base` are ignored. A sparse array is a patched
 * constant. */
LF_API LF_NODISCARD lf_status lf_array_patched(lf_array *base, lf_array *indices, uint64_t offset,
                                               lf_array *values, lf_array **out, lf_error *err);

/* Unsigned 0, 1, 2, 3, ... become signed 0, -1, 1, -2, ... */
LF_API LF_NODISCARD lf_status lf_array_zigzag(lf_array *encoded, lf_array **out, lf_error *err);

/* Row i is encoded[i] * 10^f * 10^-e: f32 from i32 (e and f up to 10), f64 from i64 (up to 23). */
LF_API LF_NODISCARD lf_status lf_array_alp(lf_array *encoded, unsigned e, unsigned f,
                                           lf_array **out, lf_error *err);

/* Row i has the bits left[i] << right_width | right[i]: f32 if `right` is u32, f64 if u64.
 * `left` is u16, as a rule a patched dictionary. */
LF_API LF_NODISCARD lf_status lf_array_alp_rd(lf_array *left, lf_array *right, unsigned right_width,
                                              lf_array **out, lf_error *err);

/* Row i is values[codes[i]], and null if either is. The code of a null row may be anything. */
LF_API LF_NODISCARD lf_status lf_array_dict(lf_array *codes, lf_array *values, lf_array **out,
                                            lf_error *err);

/* Row i is values[k] for the first k with ends[k] > i + offset. `ends` are unsigned, not null
 * and strictly ascending. */
LF_API LF_NODISCARD lf_status lf_array_run_end(lf_array *ends, lf_array *values, uint64_t offset,
                                               uint64_t length, lf_array **out, lf_error *err);

/* FastLanes RLE: row i is values[starts[i / 1024] - starts[0] + indices[i]], and null where
 * indices[i] is. `indices` (u8 or u16) has 1024 rows for each of the unsigned `starts`. A block
 * that owns a single value ignores its indices. */
LF_API LF_NODISCARD lf_status lf_array_rle(lf_array *values, lf_array *indices, lf_array *starts,
                                           lf_array **out, lf_error *err);

/* Row i is the i64 (days[i] * 86400 + seconds[i]) * ticks_per_second + ticks[i]. */
LF_API LF_NODISCARD lf_status lf_array_datetime_parts(lf_array *days, lf_array *seconds,
                                                      lf_array *ticks, int64_t ticks_per_second,
                                                      lf_array **out, lf_error *err);

#endif
