/* What the row-wise operations share. */
#pragma once

#include "tree/op.h"

/* A node of `op` over `inputs` of one length; or a constant, if they all are. */
lf_node *lf_node_rowwise(lf_scope *s, const lf_op *op, lf_ptype type, unsigned variant,
                         lf_node *const *inputs, size_t count);

bool lf_require_alike(lf_scope *s, const lf_node *a, const lf_node *b);
