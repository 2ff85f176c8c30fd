/* The Arrow C Data and Device interfaces. After a failure, `out` is left released. */
#pragma once

#include "array/array.h"

#include <lanefold/interop.h>

#define LF_EXTENSION_KEY "ARROW:extension:name"
#define LF_UUID_EXTENSION "arrow.uuid"

/* See lf_import_arrow. */
lf_array *lf_import_array(lf_scope *s, lf_context *context, const struct ArrowSchema *schema,
                          struct ArrowDeviceArray *array);

bool lf_export_schema(lf_scope *s, const lf_type *type, const char *name, struct ArrowSchema *out);
bool lf_export_array(lf_scope *s, lf_array *array, struct ArrowDeviceArray *out);
