/* The Arrow C Data and Device interfaces. After a failure, `out` is left released. */
#pragma once

#include "array/array.h"

#include <lanefold/interop.h>

#define LF_EXTENSION_KEY "ARROW:extension:name"
#define LF_UUID_EXTENSION "arrow.uuid"

/* Marks the strings of a type that `has_own_order`, so that they still have it if they come back.
 */
#define LF_OWN_ORDER_KEY "lanefold:ordered"

/* See lf_import_arrow. */
lf_array *lf_import_array(lf_scope *s, lf_context *context, const struct ArrowSchema *schema,
                          struct ArrowDeviceArray *array);

bool lf_export_schema(lf_scope *s, const lf_type *type, const char *name, struct ArrowSchema *out);

/* See lf_export_arrow. `context` is that of the array's device, or NULL. With one, even an array
 * that has no buffers says where it is, and one with imported memory gets a sync_event, since work
 * on the default stream may still be writing that. */
bool lf_export_array(lf_scope *s, lf_context *context, lf_array *array,
                     struct ArrowDeviceArray *out);

/* Whether `array` lies in memory as Arrow has it, so that it can be exported. */
bool lf_is_exportable(lf_array *array);
