/* Turning trees into the hops of sinks/hops.h. */
#pragma once

#include "plan/plan.h"
#include "sinks/hops.h"

typedef struct lf_routes {
    lf_object object;
    lf_plan *plan;
    lf_bytes hops, directory;
    lf_map costs, entries;
} lf_routes;

lf_routes *lf_routes_new(lf_scope *s, lf_plan *plan);

/* Can hops do all of `tree`? Whatever they cannot, lf_route has decoded whole beforehand. */
bool lf_is_routable(lf_scope *s, lf_routes *routes, const lf_node *tree);

/* The first of the hops from a row of `tree` to 64-bit word `word` of its value. A narrower value
 * gets its top bit extended, but a boolean is 0 or 1. */
uint32_t lf_route(lf_scope *s, lf_routes *routes, lf_node *tree, unsigned word);

/* The form of the values of a type. */
unsigned lf_form_of(lf_ptype type);
