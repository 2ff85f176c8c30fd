/* Compressing arrays, and writing Vortex files. Include <lanefold.h>.
 *
 * Both are lossless to the bit. Rows are cut into chunks, and each chunk gets the cascade of
 * encodings that suits it; one that would not shrink stays plain. */
#ifndef LANEFOLD_WRITE_H
#define LANEFOLD_WRITE_H

#include "array.h"

struct ArrowArrayStream;
struct ArrowDeviceArrayStream;

typedef struct lf_compress_options {
    size_t size;
    /* The schemes to apply, outermost first, such as "alp, for, bitpacked": any of constant,
     * sequence, for, bitpacked, zigzag, runend, dict, sparse, alp, alprd, datetimeparts and fsst.
     * A scheme that cannot hold a chunk is passed over, so one cascade serves a whole table.
     * "plain" compresses nothing. Default, or "auto": chosen for each chunk. */
    const char *cascade;
    /* Rows in a chunk: a multiple of 8192, up to 2^20. Default: 2^17. */
    uint64_t chunk_rows;
} lf_compress_options;

/* Compresses a column, or all columns of a table, into memory on the context's device. `array`
 * may be any tree, compressed or computed. The work is queued on `stream`, and the call returns
 * when it is done. */
LF_API LF_NODISCARD lf_status lf_compress(lf_context *context, lf_array *array,
                                          const lf_compress_options *options, lf_stream stream,
                                          lf_array **out, lf_error *err);

/* Where lf_compress and the writers compress `array`. It is LF_HOST if any column of it goes to
 * the CPU, and so crosses the bus uncompressed: see docs/writing.md for the types and schemes. */
LF_API LF_NODISCARD lf_status lf_compress_device(lf_context *context, lf_array *array,
                                                 const lf_compress_options *options, lf_device *out,
                                                 lf_error *err);

/* The writers replace the file at `path` whole or not at all: after a failure, or a crash, it is as
 * it was. They hold a bounded number of rows at a time. The bytes depend on the rows, the options
 * and the kind of device, and not on threads or on how the rows come in batches. */

LF_API LF_NODISCARD lf_status lf_write(lf_context *context, lf_array *array, const char *path,
                                       const lf_compress_options *options, lf_stream stream,
                                       lf_error *err);

/* These two read `batches` to its end, on the calling thread, and release it even on failure. */
LF_API LF_NODISCARD lf_status lf_write_stream(lf_context *context, struct ArrowArrayStream *batches,
                                              const char *path, const lf_compress_options *options,
                                              lf_error *err);

LF_API LF_NODISCARD lf_status lf_write_device_stream(lf_context *context,
                                                     struct ArrowDeviceArrayStream *batches,
                                                     const char *path,
                                                     const lf_compress_options *options,
                                                     lf_stream stream, lf_error *err);

#endif
