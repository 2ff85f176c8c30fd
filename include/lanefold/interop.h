/* Arrays in and out through the Arrow C Data and Device interfaces. Include <lanefold.h>. */
#ifndef LANEFOLD_INTEROP_H
#define LANEFOLD_INTEROP_H

#include "array.h"
#include "arrow_abi.h"

/* Takes an array from a producer, on the host or a CUDA device, with no copy unless it is
 * misaligned. `array` is moved from, even on failure, and released with the last array that refers
 * to it; `schema` stays the caller's. For a plain ArrowArray, set device_type to ARROW_DEVICE_CPU
 * and the rest to zero.
 *
 * The call waits for array->sync_event. A device array needs the `context` of its device; for a
 * host array it may be NULL.
 *
 * Views, dictionaries and run-end arrays become compressed arrays of their values' type. Of the
 * extension types, arrow.uuid is kept, and JSON and tensors of one dimension become their storage.
 * The others would lose their meaning, and are LF_UNSUPPORTED, as are unions and intervals.
 *
 * The order of an ordered dictionary is not kept. Its strings can be tested for equality, but not
 * sorted, compared by order or written. Other values must ascend, and need a `context`. */
LF_API LF_NODISCARD lf_status lf_import_arrow(lf_context *context, const struct ArrowSchema *schema,
                                              struct ArrowDeviceArray *array, lf_array **out,
                                              lf_error *err);

/* Hands a decoded array to a consumer, with no copy; a compressed one is LF_INVALID. Either of
 * `schema` and `out` may be NULL, and each outlives `array` until its own `release` is called. On
 * the host, `out->array` is an ordinary ArrowArray. Its `offset` is 0 at every level.
 *
 * Each `null_count` is exact, as libcudf needs. For that the call reads each validity bitmap; of
 * the caller's own device memory, after the work on the default stream. The result of a plan is
 * counted as it is now, so export it again after each run. From lf_plan_run until the wait, and
 * before the first run, its counts are -1 for unknown, which libcudf takes for none. So are those
 * of the caller's own device memory while a stream that blocks with the default one is captured.
 *
 * The consumer may release a device array while its work is still queued, on any stream, or during
 * a graph capture. The library reuses its memory only after that work. */
LF_API LF_NODISCARD lf_status lf_export_arrow(lf_array *array, struct ArrowSchema *schema,
                                              struct ArrowDeviceArray *out, lf_error *err);

#endif
