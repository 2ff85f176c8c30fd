/* A function of the caller's, as the `source` of a node. */
#pragma once

#include "ops/ops.h"

#include <lanefold/expr.h>

struct lf_callee {
    lf_object object;
    lf_function is; /* with its own copy of the text */
    lf_ptype parameters[LF_MAX_INPUTS];
};

/* Takes charge of function->user, even if the scope has failed. The caller sets `parameters`. */
lf_callee *lf_callee_new(lf_scope *s, const lf_function *function);
