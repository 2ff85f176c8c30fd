/* Aggregates over whole arrays. */
#pragma once

#include "plan/plan.h"
#include "sinks/total.h"

#include <lanefold/query.h>

/* As lf_select_item has it; NULL if there is no such aggregate. */
const char *lf_aggregate_name(lf_aggregate aggregate);

/* How an aggregate of values of some type is computed, and the type that it has. */
typedef struct lf_rule {
    lf_formula formula;
    const lf_type *type;
} lf_rule;

lf_rule lf_rule_of(lf_scope *s, lf_aggregate aggregate, const lf_type *values);

typedef struct lf_reduction {
    size_t count;
    const lf_aggregate *aggregates;
    lf_array *const *arrays; /* anywhere; what is needed of them is moved to the plan's device */
    lf_node *wanted;         /* boolean, or NULL for all rows */
    bool is_partial;         /* a sum that does not fit is then no error yet */
} lf_reduction;

/* Appends the steps of a reduction. Returns the buffer of one lf_answer for each aggregate. */
lf_buffer *lf_plan_reduce(lf_scope *s, lf_plan *plan, const lf_reduction *reduction);

/* The one row of `type` that is the value of answer `index`. */
lf_array *lf_answer_column(lf_scope *s, lf_buffer *answers, size_t index, const lf_type *type);
