/* The Arrow C Data and Device interfaces. After a failure, `out` is left released. */
#pragma once

#include "array/array.h"

#include <lanefold/interop.h>

bool lf_export_schema(lf_scope *s, const lf_type *type, const char *name, struct ArrowSchema *out);
bool lf_export_array(lf_scope *s, lf_array *array, struct ArrowDeviceArray *out);
