/* Streams on which threads run their plans side by side. */
#pragma once

#include "runtime/context.h"

/* A stream with no other work on it, until the scope closes. NULL on the CPU, or after a failure.
 * Make its plans in the same scope, so that even failed ones end before another thread gets it. */
lf_stream lf_side_stream(lf_scope *s, const lf_context *context);
