#include "plan/plan.h"

#include "cuda/gpu.h"
#include "plan/launch.h"
#include "runtime/transfer.h"

#include <inttypes.h>
#include <string.h>

#define MOST_HEAD_START (UINT64_C(8) << 20)

static void drop_building_state(lf_plan *plan)
{
    lf_map_free(&plan->tables);
    lf_bytes_free(&plan->stores);
    lf_bytes_free(&plan->launches);
}

static void mark_bitmaps(const lf_array *array, bool is_pending)
{
    uint64_t offset;
    lf_buffer *bitmap =
        array->validity ? lf_node_unwrap(array->validity, &offset)->is.buffer : NULL;

    if (bitmap)
        lf_buffer_whole(bitmap)->is_pending = is_pending;
    if (array->form == LF_FORM_DICTIONARY) /* Its values have no nulls, or else are an input. */
        return;
    for (size_t i = 0; i < array->child_count; i++)
        mark_bitmaps(array->children[i], is_pending);
}

/* A caller may export a result before it is written, and its nulls must then not be counted. */
static void set_pending(lf_plan *plan, bool is_pending)
{
    if (plan->is_pending == is_pending)
        return;
    plan->is_pending = is_pending;
    for (size_t i = 0; i < LF_ITEM_COUNT(plan->results, void *); i++)
        mark_bitmaps(LF_ITEMS(plan->results, lf_array *)[i], is_pending);
}

static void finalize(void *self)
{
    lf_plan *plan = self;
    lf_gpu *gpu = plan->context->gpu;
    lf_scope s = lf_scope_open(NULL);

    if (gpu && plan->in_flight && lf_gpu_enter(&s, gpu)) {
        lf_gpu_allow_in_capture();
        lf_gpu_wait(&s, gpu, plan->stream);
        lf_gpu_leave();
    }
    set_pending(plan, false);
    if (gpu && plan->faults && !plan->trunk)
        lf_gpu_return_faults(gpu, plan->faults);
    for (size_t i = LF_ITEM_COUNT(plan->kept, void *); i--;)
        lf_release(LF_ITEMS(plan->kept, void *)[i]);
    drop_building_state(plan);
    lf_bytes_free(&plan->kept);
    lf_bytes_free(&plan->steps);
    lf_bytes_free(&plan->results);
    lf_release(plan->context);
}

lf_plan *lf_plan_new(lf_scope *s, lf_context *context)
{
    lf_plan *plan = lf_given(s, context) ? lf_scope_new(s, sizeof *plan, finalize) : NULL;

    if (!plan)
        return NULL;
    plan->context = lf_retain(context);
    plan->faults = context->gpu ? lf_gpu_borrow_faults(s, context->gpu) : plan->host_faults;
    return lf_ok(s) ? plan : NULL;
}

lf_plan *lf_plan_once(lf_scope *s, lf_context *context, lf_stream stream)
{
    lf_plan *plan = lf_plan_new(s, context);

    if (plan) {
        plan->stream = stream;
        plan->runs_once = true;
    }
    return plan;
}

lf_plan *lf_plan_new_branch(lf_scope *s, lf_plan *trunk, size_t count)
{
    lf_plan *plan = lf_scope_new(s, sizeof *plan, finalize);

    if (plan) {
        plan->context = lf_retain(trunk->context);
        plan->trunk = trunk->trunk ? trunk->trunk : trunk;
        plan->runs_once = trunk->runs_once;
        plan->branch_count = count;
        plan->faults = trunk->faults;
    }
    return plan;
}

void *lf_plan_keep(lf_scope *s, lf_plan *plan, const void *object)
{
    if (!lf_ok(s) || !lf_bytes_add(s, &plan->kept, &object, sizeof object))
        return NULL;
    return lf_retain(object);
}

lf_array *lf_plan_input(lf_scope *s, lf_plan *plan, lf_array *array)
{
    if (!lf_given(s, array))
        return NULL;
    return lf_plan_keep(s, plan, lf_move_array(s, plan->context, array, plan->context->device));
}

void lf_plan_input_trees(lf_scope *s, lf_plan *plan, lf_node **trees, size_t count)
{
    if (lf_ok(s))
        lf_move_trees(s, plan->context, trees, count);
    for (size_t i = 0; lf_ok(s) && i < count; i++)
        if (trees[i])
            lf_plan_keep(s, plan, trees[i]);
}

static lf_buffer *allocate(lf_scope *s, lf_plan *plan, lf_plan_measure use, uint64_t bytes)
{
    const uint64_t limit = plan->context->options.max_decoded_bytes;
    const uint64_t held = atomic_fetch_add(&(plan->trunk ? plan->trunk : plan)->held, bytes);

    if (bytes > limit - LF_MIN(held, limit))
        return lf_fail(s, LF_LIMIT,
                       "this takes at least %" PRIu64 " decoded bytes, past the limit of %" PRIu64,
                       held + bytes, limit);
    plan->measures[use] += bytes;
    return lf_plan_keep(s, plan, lf_allocate(s, plan->context, plan->context->device, bytes));
}

lf_buffer *lf_plan_buffer(lf_scope *s, lf_plan *plan, uint64_t bytes)
{
    return lf_ok(s) ? allocate(s, plan, LF_PLAN_RESULT_BYTES, bytes) : NULL;
}

/* A file has thousands of small tables. They share slabs that grow with the scratch so far. Threads
 * queue for a GPU's allocator, so a plan that is soon gone starts larger. */
static uint64_t next_slab_bytes(const lf_plan *plan)
{
    const lf_plan *whole = plan->trunk ? plan->trunk : plan;
    const uint64_t limit = plan->context->options.max_decoded_bytes, held = whole->held;
    const uint64_t head_start =
        LF_MIN(LF_MIN(held, limit - LF_MIN(held, limit)) / 16, MOST_HEAD_START);
    uint64_t bytes = plan->measures[LF_PLAN_SCRATCH_BYTES] / 4 + 1024;

    if (plan->runs_once && plan->context->gpu)
        bytes += head_start / LF_MAX(plan->branch_count, 1);
    return lf_round_up(bytes, 64);
}

void *lf_plan_scratch(lf_scope *s, lf_plan *plan, uint64_t bytes)
{
    uint64_t slab_bytes;
    const lf_buffer *slab;

    if (!lf_ok(s))
        return NULL;
    bytes = lf_round_up(LF_MAX(bytes, 1), 64);
    if (bytes > plan->slab_bytes) {
        slab_bytes = next_slab_bytes(plan);
        slab = allocate(s, plan, LF_PLAN_SCRATCH_BYTES, LF_MAX(bytes, slab_bytes));
        if (!slab || bytes >= slab_bytes)
            return slab ? slab->data : NULL;
        plan->slab = slab->data;
        plan->slab_bytes = slab_bytes;
    }
    plan->slab += bytes;
    plan->slab_bytes -= bytes;
    return plan->slab - bytes;
}

const void *lf_plan_place(lf_scope *s, lf_plan *plan, const void *data, size_t size)
{
    void *copy = lf_plan_scratch(s, plan, size);

    if (copy && plan->context->gpu)
        lf_copy_to_gpu(s, plan->context, copy, data, size);
    else if (copy)
        memcpy(copy, data, size);
    return copy;
}

void *lf_plan_add_step(lf_scope *s, lf_plan *plan, size_t bytes,
                       void (*run)(lf_scope *s, lf_step *step, lf_stream stream),
                       void (*finalize_step)(void *self))
{
    lf_step *step;

    lf_plan_flush(s, plan);
    step = lf_plan_keep(s, plan, lf_scope_new(s, bytes, finalize_step));
    if (!step || !lf_bytes_add(s, &plan->steps, &step, sizeof(void *)))
        return NULL;
    step->run = run;
    return step;
}

typedef struct clearing {
    lf_step step;
    bool on_gpu;
    void *data;
    uint64_t bytes;
} clearing;

static void run_clear(lf_scope *s, lf_step *step, lf_stream stream)
{
    const clearing *clear = (clearing *)step;

    if (clear->on_gpu)
        (void)lf_cu(s, cuMemsetD8Async, clear->data, 0, clear->bytes, stream);
    else
        memset(clear->data, 0, clear->bytes);
}

void lf_plan_clear(lf_scope *s, lf_plan *plan, void *data, uint64_t bytes)
{
    clearing *clear = bytes ? lf_plan_add_step(s, plan, sizeof *clear, run_clear, NULL) : NULL;

    if (clear) {
        clear->on_gpu = plan->context->gpu != NULL;
        clear->data = data;
        clear->bytes = bytes;
    }
}

void lf_plan_add_result(lf_scope *s, lf_plan *plan, lf_array *result)
{
    if (lf_plan_keep(s, plan, result))
        lf_bytes_add(s, &plan->results, &result, sizeof(void *));
}

void lf_plan_add_count(lf_scope *s, lf_plan *plan, lf_array *count)
{
    lf_plan_add_result(s, plan, count);
    if (lf_ok(s))
        plan->count = lf_node_address(count->values);
}

lf_plan *lf_plan_seal(lf_scope *s, lf_plan *plan)
{
    lf_plan_flush(s, plan);
    if (!lf_ok(s))
        return NULL;
    if (plan->launches.size)
        lf_launches_seal(s, plan);
    drop_building_state(plan);
    return lf_ok(s) ? plan : NULL;
}

void lf_plan_start(lf_scope *s, lf_plan *plan, lf_stream stream)
{
    const lf_gpu *gpu = lf_ok(s) ? plan->context->gpu : NULL;

    if (!lf_ok(s) || (gpu && !lf_gpu_enter(s, gpu)))
        return;
    plan->stream = stream;
    plan->in_flight = plan->has_run = true;
    plan->is_counted = false;
    for (size_t i = 0; lf_ok(s) && i < LF_ITEM_COUNT(plan->steps, void *); i++) {
        lf_step *step = LF_ITEMS(plan->steps, lf_step *)[i];

        step->run(s, step, stream);
    }
    if (gpu)
        lf_gpu_leave();
}

bool lf_plan_finish(lf_scope *s, lf_plan *plan)
{
    /* Causes come before what they may lead to. */
    static const struct {
        unsigned fault;
        lf_status status;
        const char *message;
    } reports[] = {
        {LF_FAULT_BLOCK, LF_CORRUPT,
         "compressed data is damaged, or does not decompress to its stated size"},
        {LF_FAULT_ORDER, LF_CORRUPT, "patch indices or run ends are not in ascending order"},
        {LF_FAULT_CODE, LF_CORRUPT, "a dictionary code or a run lies past the end of its values"},
        {LF_FAULT_OFFSET, LF_CORRUPT, "offsets or lengths do not fit their data"},
        {LF_FAULT_INDEX, LF_INVALID, "a row index is out of range"},
        {LF_FAULT_DIVISION, LF_ARITHMETIC, "division by zero"},
        {LF_FAULT_OVERFLOW, LF_ARITHMETIC,
         "overflow: an exact result does not fit its type; for a sum, cast the values to i128 or "
         "f64, and for the lengths of runs, ask for a wider type"},
        {LF_FAULT_CAPACITY, LF_INVALID,
         "the result does not fit in the output or the capacity given"},
        {LF_FAULT_NULL, LF_INVALID, "a tensor cannot hold nulls: fill them first"},
    };

    const char *own;

    if (!lf_ok(s) || (plan->context->gpu && !lf_gpu_wait(s, plan->context->gpu, plan->stream)))
        return false;
    memcpy(&own, plan->faults + LF_FAULT_MESSAGE, sizeof own);
    for (size_t i = 0; i < LF_COUNT(reports); i++)
        if (plan->faults[reports[i].fault])
            lf_scope_fail(s, reports[i].status, "%s",
                          own && reports[i].status == LF_ARITHMETIC ? own : reports[i].message);
    memset(plan->faults, 0, LF_FAULT_COUNT);
    if (plan->in_flight) {
        plan->is_counted = plan->count && lf_ok(s);
        set_pending(plan, false);
    }
    plan->in_flight = false;
    return lf_ok(s);
}

bool lf_plan_execute(lf_scope *s, lf_plan *plan, lf_stream stream)
{
    lf_plan_start(s, plan, stream);
    return lf_plan_finish(s, plan);
}

lf_status lf_plan_run(lf_plan *plan, lf_stream stream, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (!lf_given(&s, plan))
        return lf_scope_close(&s);
    if (plan->context->gpu)
        lf_gpu_note_capture(plan->context->gpu, stream);
    set_pending(plan, true);
    lf_plan_start(&s, plan, stream);
    return lf_scope_close(&s);
}

lf_status lf_plan_wait(lf_plan *plan, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (lf_given(&s, plan))
        lf_plan_finish(&s, plan);
    return lf_scope_close(&s);
}

lf_status lf_plan_poll(lf_plan *plan, bool *done, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (lf_given(&s, plan) && lf_given(&s, done)) {
        const lf_gpu *gpu = plan->context->gpu;

        *done = !gpu || !lf_gpu_is_busy(&s, gpu, plan->stream);
        if (*done)
            lf_plan_finish(&s, plan);
    }
    return lf_scope_close(&s);
}

uint64_t lf_plan_read_count(lf_scope *s, const lf_plan *plan)
{
    uint64_t count = 0;

    if (lf_ok(s) && plan->context->gpu)
        lf_copy_to_host(s, plan->context, &count, plan->count, sizeof count);
    else if (lf_ok(s))
        count = *plan->count;
    return count;
}

lf_array *lf_plan_result_at(lf_scope *s, const lf_plan *plan, size_t index)
{
    lf_array *result;
    uint64_t count;

    if (!lf_given(s, plan) || !lf_require(s, index < LF_ITEM_COUNT(plan->results, void *),
                                          LF_INVALID, "the plan has no result %zu", index))
        return NULL;
    result = LF_ITEMS(plan->results, lf_array *)[index];
    if (!plan->is_counted || index + 1 == LF_ITEM_COUNT(plan->results, void *))
        return result;
    count = lf_plan_read_count(s, plan);
    return lf_make_slice(s, result, 0, LF_MIN(count, result->length));
}

lf_status lf_plan_result(lf_plan *plan, size_t index, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (plan && !plan->has_run)
        set_pending(plan, true);
    return lf_scope_return(&s, lf_plan_result_at(&s, plan, index), out);
}

void lf_plan_release(lf_plan *plan)
{
    lf_release(plan);
}

uint64_t lf_plan_get(const lf_plan *plan, lf_plan_measure measure)
{
    return plan && (size_t)measure < LF_COUNT(plan->measures) ? plan->measures[measure] : 0;
}
