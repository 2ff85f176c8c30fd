/* Templates: trees with their literals left open, so that one plan serves them all.
 *
 * A template describes the operations above the chunked columns, and names those by their identity.
 * So making one takes no walk over chunks. The buffer of an operation that `rebinds` counts as a
 * literal, and the opened trees do not hold on to it. So does a table that a call makes for a
 * gather, such as the answer to a test of strings for each value of a dictionary. */
#pragma once

#include "plan/plan.h"

typedef struct lf_template {
    lf_object object;
    lf_bytes key;      /* Trees with equal keys differ only in their literals. */
    lf_bytes literals; /* The arguments of each node that holds one. */
    size_t chunks;     /* of the columns below */
    bool is_reusable;  /* A later call could have the same key, and would get the right rows. */
    bool on_gpu;
    lf_bytes lookups; /* the gathers whose tables count as literals */
    lf_map numbers;   /* (node, whether it is in a table) to the number that its parents use */
    lf_map places;    /* (node, 0) to where its arguments lie in `literals` */
} lf_template;

/* Makes the template of `count` trees, some of which may be NULL. The key holds addresses, so it
 * means something only while the trees live. */
lf_template *lf_template_of(lf_scope *s, lf_node *const *trees, size_t count, bool on_gpu);

/* Has `plan` store the tables that count as literals, and completes the literals with their
 * addresses. The plan must have run before the opened trees do, and must outlive that. */
void lf_template_store_tables(lf_scope *s, lf_template *template, lf_plan *plan);

/* Replaces the same trees by ones that read their literals from `literals` on each run. That is
 * memory on the device, laid out as the template's. */
void lf_template_open(lf_scope *s, lf_template *template, lf_node **trees, size_t count,
                      const char *literals);
