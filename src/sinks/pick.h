/* The sink that evaluates trees at given rows only. All trees of a picker take one launch. */
#pragma once

#include "sinks/route.h"

typedef struct lf_picker {
    lf_routes *routes;
    const lf_array *indices;
    uint64_t rows; /* of the trees */
    lf_bytes *jobs;
} lf_picker;

/* `indices` are integers on the plan's device. One that is not null and not below `rows` raises
 * LF_FAULT_INDEX. */
lf_picker lf_picker_open(lf_scope *s, lf_plan *plan, const lf_array *indices, uint64_t rows);

/* The plain node that will hold the rows of `tree` at the indices, and 0 at a null one. */
lf_node *lf_pick(lf_scope *s, lf_picker *picker, lf_node *tree);

/* Appends the step that fills all those nodes. */
void lf_picker_close(lf_scope *s, lf_picker *picker);
