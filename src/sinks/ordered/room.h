/* The memory that an ordered sink writes its results to: the caller's, or the plan's. */
#pragma once

#include "sinks/ordered/ordered.h"

#include <lanefold/ordered.h>

typedef struct lf_room {
    lf_plan *plan;
    lf_output into[2];
    lf_ordered job;    /* with its capacity, count and input count set */
    lf_node *count;    /* the tree over job.count */
    lf_bytes *bitmaps; /* lf_store entries, for after the sink */
    lf_bytes *given;   /* lf_memory entries: what is written of the caller's */
} lf_room;

/* Whether the caller leaves the size of the results to the library. */
bool lf_is_unsized(const lf_compact_options *options);

/* For at most `rows` rows. `options` have been through lf_read_options. */
lf_room lf_room_open(lf_scope *s, lf_plan *plan, const lf_compact_options *options, uint64_t rows);

/* Lowers the capacity to what the caller's output for a result of `type` holds. Call it for each
 * result before any is placed. */
void lf_room_fit(lf_scope *s, lf_room *room, size_t index, const lf_type *type);

/* A stored tree of the room's capacity, in `given` or else in new memory. */
lf_node *lf_room_take(lf_scope *s, lf_room *room, lf_ptype type, void *given);

/* The same, and where the sink is to write it. It writes booleans as bytes. */
lf_node *lf_room_place(lf_scope *s, lf_room *room, lf_ptype type, void *given, void **target);

/* What a sink reads in place of `tree`. */
lf_node *lf_as_bytes(lf_scope *s, lf_node *tree);

/* Fills the caller's validity of a result with no nulls, if there is one. */
void lf_room_all_valid(lf_scope *s, lf_room *room, size_t index);

/* Fails if `input`, which may be NULL, reads memory of the caller's that is written. */
void lf_room_guard(lf_scope *s, const lf_room *room, const lf_array *input);

/* After the sink's steps: adds the results and the count, and seals the plan. */
lf_plan *lf_room_close(lf_scope *s, lf_room *room, lf_array *const *results, size_t count);

/* The tree of an option like `input_count`, which may be NULL. */
lf_node *lf_input_count(lf_scope *s, lf_plan *plan, lf_array *count);

/* sums.c */

/* The values of an aggregate as its fold takes them, which is also how it gives them. */
typedef struct lf_folded {
    const lf_type *type;
    const lf_run_fold *fold;
    lf_node *values; /* where null, whatever changes no aggregate */
} lf_folded;

lf_folded lf_summed(lf_scope *s, const lf_array *array, bool keep_type);
