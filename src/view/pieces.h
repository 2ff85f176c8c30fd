/* Filling in the pieces of a view, and planning the tables that they point to. */
#pragma once

#include "plan/plan.h"
#include "view/match.h"

/* A view's tables share one allocation, whose size is known only at the end. So the addresses are
 * filled in then. */
typedef struct lf_view_builder {
    lf_object object;
    lf_plan *plan;
    uint64_t bytes;  /* of that allocation so far */
    lf_bytes tables; /* each tree that is to be stored, with its place */
    lf_bytes uses;   /* each pointer that is to get the address of a table */
    lf_bytes checks; /* boolean trees that raise the faults which no table does */
    lf_map offsets;  /* the place of each tree in `tables` */
    lf_map derived;  /* the trees that were made from a node, so that its pieces share them */
} lf_view_builder;

lf_view_builder *lf_view_builder_new(lf_scope *s, lf_plan *plan, uint64_t reserved_bytes);

/* Has the pointer at `field` set to the address of the rows of `tree`, or of their bitmap. */
void lf_view_point(lf_scope *s, lf_view_builder *b, const void *field, lf_node *tree);

/* `to` is zeroed, and must stay where it is until lf_view_place. */
void lf_view_describe(lf_scope *s, lf_view_builder *b, const lf_match *m, lf_view_piece *to);

/* Sets the pointers, and adds the stores that fill `memory`, which has `b->bytes`. */
void lf_view_place(lf_scope *s, lf_view_builder *b, char *memory);
