/* Arrays in and out through the Arrow C Data and Device interfaces. Include <lanefold.h>. */
#ifndef LANEFOLD_INTEROP_H
#define LANEFOLD_INTEROP_H

#include "array.h"
#include "arrow_abi.h"

/* Hands a decoded array to a consumer, with no copy; a compressed one is LF_INVALID. Either of
 * `schema` and `out` may be NULL. On the host, `out->array` is an ordinary ArrowArray. */
LF_API LF_NODISCARD lf_status lf_export_arrow(lf_array *array, struct ArrowSchema *schema,
                                              struct ArrowDeviceArray *out, lf_error *err);

#endif
