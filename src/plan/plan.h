/* A plan is a list of steps over memory that is allocated while it is built.
 *
 * To build one: lf_plan_new; lf_plan_input for each array; lf_plan_store, or a sink's own passes
 * (plan/pass.h) and steps; lf_plan_add_result; lf_plan_seal. */
#pragma once

#include "array/array.h"
#include "core/map.h"
#include "runtime/context.h"

#include <lanefold/decode.h>

/* A job with more columns or aggregates than this is wide, even if each pass takes only a few. */
#define LF_MOST_NARROW_COLUMNS 32

/* The head of a step. On a GPU, `run` is called inside the context and only queues work. */
typedef struct lf_step {
    lf_object object;
    void (*run)(lf_scope *s, struct lf_step *step, lf_stream stream);
} lf_step;

struct lf_plan {
    lf_object object;
    lf_context *context;
    struct lf_plan *trunk;         /* of all branches, which share its faults and `held` */
    lf_bytes steps, results, kept; /* pointers; `kept` owns those of all three */
    uint8_t *faults;
    _Alignas(8) uint8_t host_faults[LF_FAULT_COUNT];
    lf_stream stream;
    bool in_flight, has_run;
    bool is_pending;       /* The bitmaps of its results are marked so. */
    const uint64_t *count; /* see lf_plan_add_count */
    bool is_counted;       /* its latest run was waited for, and met no fault */
    uint64_t measures[LF_PLAN_RESULT_BYTES + 1];

    /* While it is built */
    atomic_uint_least64_t held; /* toward max_decoded_bytes */
    size_t branch_count;        /* of the trunk */
    bool runs_once;             /* on `stream`, so building it counts as much as its launches */
    bool leaves_memos;          /* with its inputs, for later calls; see core/memo.h */
    bool is_wide;               /* Its job has over LF_MOST_NARROW_COLUMNS; see wide.h. */
    lf_map tables;              /* node to address */
    lf_bytes stores;            /* lf_store entries that no step does yet */
    lf_bytes launches;
    char *slab; /* what is left of the latest block of scratch */
    size_t slab_bytes;
    lf_buffer *registers; /* Its passes on the CPU run in turn, so they share the largest. */
    char *round_scratch;  /* The same holds for the rounds of wide passes. */
    uint64_t round_bytes;
};

lf_plan *lf_plan_new(lf_scope *s, lf_context *context);

/* A plan that is to run once, on `stream`. */
lf_plan *lf_plan_once(lf_scope *s, lf_context *context, lf_stream stream);

/* One of `count`, for lf_plan_branches. */
lf_plan *lf_plan_new_branch(lf_scope *s, lf_plan *trunk, size_t count);

/* Keeps `object` alive with the plan, and returns it. */
void *lf_plan_keep(lf_scope *s, lf_plan *plan, const void *object);

/* `array` on the plan's device, kept. Plan only with trees that came through here. */
lf_array *lf_plan_input(lf_scope *s, lf_plan *plan, lf_array *array);

/* Replaces `trees`, some of which may be NULL, by such inputs. */
void lf_plan_input_trees(lf_scope *s, lf_plan *plan, lf_node **trees, size_t count);

/* Memory on the plan's device, not zeroed and aligned to 64 bytes: for the plan's own use, and for
 * a result. Both count toward the context's max_decoded_bytes. */
void *lf_plan_scratch(lf_scope *s, lf_plan *plan, uint64_t bytes);
lf_buffer *lf_plan_buffer(lf_scope *s, lf_plan *plan, uint64_t bytes);

/* Copies bytes of the host, such as a list of jobs, into the plan's scratch at once. */
const void *lf_plan_place(lf_scope *s, lf_plan *plan, const void *data, size_t size);

/* Appends a zeroed step of `bytes` bytes that starts with an lf_step, after all pending stores. */
void *lf_plan_add_step(lf_scope *s, lf_plan *plan, size_t bytes,
                       void (*run)(lf_scope *s, lf_step *step, lf_stream stream),
                       void (*finalize)(void *self));

/* Appends a step that zeroes memory. */
void lf_plan_clear(lf_scope *s, lf_plan *plan, void *data, uint64_t bytes);

void lf_plan_add_result(lf_scope *s, lf_plan *plan, lf_array *result);

/* Adds the last result, one stored u64: the number of rows that a run leaves in the others. */
void lf_plan_add_count(lf_scope *s, lf_plan *plan, lf_array *count);

/* Compiles the kernels and uploads their descriptors. Returns the plan, ready to run. */
lf_plan *lf_plan_seal(lf_scope *s, lf_plan *plan);

/* Queues the steps of a sealed plan; waits for them and reports their faults; and does both. */
void lf_plan_start(lf_scope *s, lf_plan *plan, lf_stream stream);
bool lf_plan_finish(lf_scope *s, lf_plan *plan);
bool lf_plan_execute(lf_scope *s, lf_plan *plan, lf_stream stream);

/* That count, after a run that was waited for. */
uint64_t lf_plan_read_count(lf_scope *s, const lf_plan *plan);

/* See lf_plan_result. */
lf_array *lf_plan_result_at(lf_scope *s, const lf_plan *plan, size_t index);

/* branch.c */

typedef void lf_branch_fn(lf_scope *s, lf_plan *branch, void *arg, size_t index);

/* Has the threads build `count` plans side by side, and appends their steps in order. Branches
 * share no launch and no table, and may have branches of their own. */
void lf_plan_branches(lf_scope *s, lf_plan *plan, size_t count, lf_branch_fn *build, void *arg);

/* store.c */

typedef struct lf_store {
    lf_node *tree;
    void *target;
} lf_store;

/* Has `tree` written to `target`, as values or as a bitmap. Stores stay pending until the next
 * step is added, so that all of one shape share a launch; they must not depend on one another. */
void lf_plan_store(lf_scope *s, lf_plan *plan, lf_node *tree, void *target);

/* The bytes that such a target needs. A bitmap is written in whole words of 64 bits. */
static inline uint64_t lf_stored_bytes(lf_ptype type, uint64_t length)
{
    return type == LF_BOOL ? lf_div_up(length, 64) * 8 : lf_ptype_bytes(type, length);
}

/* Turns the pending stores into steps. */
void lf_plan_flush(lf_scope *s, lf_plan *plan);

/* The address of the rows of `tree`, for later steps: its own, or scratch that it is stored to. */
const void *lf_plan_table(lf_scope *s, lf_plan *plan, lf_node *tree);
