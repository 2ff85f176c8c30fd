/* Types as the format strings of Arrow's C Data interface. */
#pragma once

#include "core/type.h"

/* For a dictionary, that of its values. */
const char *lf_format_of_type(lf_scope *s, const lf_type *type);

/* For the fixed-width types. A decimal of any Arrow width becomes Lanefold's. */
const lf_type *lf_type_of_format(lf_scope *s, const char *format, bool nullable);
