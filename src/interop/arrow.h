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

/* Unlike lf_export_arrow, it counts the nulls of an array on the GPU. Imported memory may still be
 * being written by work on the default stream of `context`, so with any the consumer gets a
 * sync_event. */
bool lf_export_array(lf_scope *s, lf_context *context, lf_array *array,
                     struct ArrowDeviceArray *out);

/* Whether `array` lies in memory as Arrow has it, so that it can be exported. */
bool lf_is_exportable(lf_array *array);
