#include "rewrite/plan_cache.h"

#include "core/inner_scope.h"
#include "cuda/gpu.h"
#include "rewrite/template.h"

#define KEPT_PLANS 48
#define LEAST_CHUNKS 8 /* Fewer are planned in about the time of a launch. */
#define CLEARED_BYTES_PER_TASK (UINT64_C(1) << 20)

/* A plan holds the scratch into which it decodes tables. That of run ends grows with the rows. The
 * cache holds a few plans with this much, since one query may take several. */
#define KEPT_SCRATCH_BYTES (UINT64_C(16) << 20)
#define KEPT_SCRATCH_PER_ROW 2
#define HEAVY_PLANS 4

typedef struct kept_plan {
    lf_object object;
    lf_bytes key;
    lf_bytes trees; /* They keep alive what the key names by its address. */
    lf_plan *plan;
    lf_buffer *arguments, *answers; /* The arguments are the literals, then the parameters. */
} kept_plan;

/* A call takes its plan out of the cache while it runs, so another thread builds one of its own. */
typedef struct plan_cache {
    lf_object object;
    _Atomic(kept_plan *) slots[KEPT_PLANS];
    atomic_uint stored; /* Its count picks the slot to reuse when all are full. */
} plan_cache;

static void finalize_plan(void *self)
{
    kept_plan *kept = self;

    lf_release(kept->plan);
    for (size_t i = 0; i < LF_ITEM_COUNT(kept->trees, void *); i++)
        lf_release(LF_ITEMS(kept->trees, void *)[i]);
    lf_bytes_free(&kept->trees);
    lf_bytes_free(&kept->key);
}

static void finalize_cache(void *self)
{
    for (size_t i = 0; i < KEPT_PLANS; i++)
        lf_release(((plan_cache *)self)->slots[i]);
}

static plan_cache *cache_of(lf_scope *s, const lf_memo *memo)
{
    static const char kind;
    plan_cache *found = lf_memo_find(memo, &kind, 0);

    return found ? found
                 : lf_memo_add(s, memo, &kind, 0, lf_scope_new(s, sizeof *found, finalize_cache));
}

static void put(plan_cache *plans, kept_plan *kept)
{
    for (size_t i = 0; i < KEPT_PLANS; i++)
        if (!plans->slots[i] &&
            atomic_compare_exchange_strong(&plans->slots[i], &(kept_plan *){NULL}, kept))
            return;
    lf_release(atomic_exchange(&plans->slots[plans->stored++ % KEPT_PLANS], kept));
}

static kept_plan *take(lf_scope *s, plan_cache *plans, const lf_bytes *key)
{
    for (size_t i = 0; i < KEPT_PLANS; i++) {
        kept_plan *kept = plans->slots[i] ? atomic_exchange(&plans->slots[i], NULL) : NULL;

        if (kept && kept->key.size == key->size && !memcmp(kept->key.data, key->data, key->size))
            return lf_scope_own(s, kept);
        if (kept)
            put(plans, kept);
    }
    return NULL;
}

/* A copy in the order of `stream`. `to` or `from` may be on the host. */
static void copy(lf_scope *s, const lf_context *context, const lf_buffer *to, const void *from,
                 lf_device from_device, lf_stream stream)
{
    if (lf_ok(s) && !context->gpu && to->size)
        memcpy(to->data, from, to->size);
    if (!lf_ok(s) || !context->gpu || !to->size || !lf_gpu_enter(s, context->gpu))
        return;
    if (from_device == LF_HOST)
        (void)lf_cu(s, cuMemcpyHtoDAsync, to->data, from, to->size, stream);
    else if (to->device == LF_HOST)
        (void)lf_cu(s, cuMemcpyDtoHAsync, to->data, from, to->size, stream);
    else
        (void)lf_cu(s, cuMemcpyDtoDAsync, to->data, from, to->size, stream);
    lf_gpu_leave();
}

static void clear_part(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const lf_buffer *buffer = arg;
    const uint64_t start = index * CLEARED_BYTES_PER_TASK;

    memset(buffer->data + start, 0, LF_MIN(buffer->size - start, CLEARED_BYTES_PER_TASK));
}

static void clear(lf_scope *s, const lf_context *context, const lf_buffer *buffer, lf_stream stream)
{
    if (!context->gpu) {
        lf_parallel_for(s, context->threads, lf_div_up(buffer->size, CLEARED_BYTES_PER_TASK),
                        clear_part, (void *)buffer);
    } else if (lf_gpu_enter(s, context->gpu)) {
        (void)lf_cu(s, cuMemsetD8Async, buffer->data, 0, buffer->size, stream);
        lf_gpu_leave();
    }
}

/* The answers of a plan that is to be kept are copied, so that they outlast its next run. */
static lf_buffer *run(lf_scope *s, const kept_plan *kept, const lf_sink_job *job,
                      const lf_bytes *arguments, lf_stream stream)
{
    lf_context *context = lf_ok(s) ? kept->plan->context : NULL;
    lf_buffer *answers = context ? kept->answers : NULL;

    if (!context)
        return NULL;
    if (answers && (kept->key.size || answers->device != job->answers_on))
        answers = job->answers_on == LF_HOST
                      ? lf_buffer_copy(s, NULL, answers->size)
                      : lf_allocate(s, context, job->answers_on, answers->size);
    if (kept->arguments)
        copy(s, context, kept->arguments, arguments->data, LF_HOST, stream);
    if (job->cleared && lf_ok(s))
        clear(s, context, job->cleared, stream);
    lf_plan_start(s, kept->plan, stream);
    if (answers != kept->answers)
        copy(s, context, answers, kept->answers->data, kept->answers->device, stream);
    return lf_plan_finish(s, kept->plan) ? answers : NULL;
}

/* `template` is NULL for a plan that runs once. */
static kept_plan *build(lf_scope *s, lf_context *context, const lf_sink_job *job,
                        lf_template *template, lf_stream stream)
{
    const size_t argument_bytes = template ? template->literals.size : job->parameter_bytes;
    kept_plan *kept = lf_scope_new(s, sizeof *kept, finalize_plan);
    lf_node **trees = lf_scope_alloc(s, job->count, sizeof(void *));
    const char *arguments = NULL;

    if (!lf_ok(s))
        return NULL;
    memcpy(trees, job->trees, job->count * sizeof(void *));
    kept->plan = lf_retain(template ? lf_plan_new(s, context) : lf_plan_once(s, context, stream));
    if (argument_bytes && (kept->arguments = lf_plan_buffer(s, kept->plan, argument_bytes)))
        arguments = kept->arguments->data;
    if (template) {
        lf_template_open(s, template, trees, job->count, arguments);
        lf_bytes_add(s, &kept->key, template->key.data, template->key.size);
        if (lf_bytes_add(s, &kept->trees, trees, job->count * sizeof(void *)))
            for (size_t i = 0; i < job->count; i++)
                lf_retain(trees[i]);
    }
    if (lf_ok(s))
        kept->answers =
            job->plan(s, kept->plan, job, trees,
                      arguments ? arguments + argument_bytes - job->parameter_bytes : NULL);
    return lf_plan_seal(s, kept->plan) ? kept : NULL;
}

/* A copy of a GPU's memory would go stale, and the caller's allocator may be gone before the table.
 */
static bool can_keep(const lf_context *context, const lf_sink_job *job)
{
    for (lf_node *const *tree = job->trees; tree < job->trees + job->count; tree++)
        if (*tree && !context->gpu && (*tree)->device != LF_HOST)
            return false;
    return !context->options.allocate;
}

static uint64_t scratch_of(const kept_plan *kept)
{
    return kept ? kept->plan->measures[LF_PLAN_SCRATCH_BYTES] +
                      kept->plan->measures[LF_PLAN_RESULT_BYTES]
                : 0;
}

/* Drops the plans with the most scratch, until the rest have at most `budget`. */
static void trim(plan_cache *plans, uint64_t budget)
{
    kept_plan *taken[KEPT_PLANS];
    uint64_t total = 0;

    for (size_t i = 0; i < KEPT_PLANS; i++)
        total += scratch_of(taken[i] = atomic_exchange(&plans->slots[i], NULL));
    while (total > budget) {
        kept_plan **heaviest = taken;

        for (size_t i = 1; i < KEPT_PLANS; i++)
            if (scratch_of(taken[i]) > scratch_of(*heaviest))
                heaviest = taken + i;
        total -= scratch_of(*heaviest);
        lf_release(*heaviest);
        *heaviest = NULL;
    }
    for (size_t i = 0; i < KEPT_PLANS; i++)
        if (taken[i])
            put(plans, taken[i]);
}

/* The cache never holds more than the context may retain. */
static void keep_if_light(plan_cache *plans, kept_plan *kept, const lf_sink_job *job)
{
    uint64_t most = KEPT_SCRATCH_BYTES, budget;

    for (size_t i = 0; i < job->count; i++)
        if (job->trees[i])
            most = LF_MAX(most, KEPT_SCRATCH_PER_ROW * job->trees[i]->is.length);
    budget = LF_MIN(HEAVY_PLANS * most, lf_heap_limit(kept->plan->context->heap));
    if (scratch_of(kept) > LF_MIN(most, budget))
        return;
    trim(plans, budget - scratch_of(kept));
    put(plans, lf_retain(kept));
}

/* A kept plan's messages quote the query that it was built for, so after such a fault this returns
 * false, as if there were no plan, and a new one meets the fault again. */
static bool run_again(lf_scope *s, plan_cache *plans, const lf_sink_job *job,
                      const lf_template *template, lf_stream stream, lf_buffer **answers)
{
    lf_scope attempt = lf_scope_open(s->err);
    kept_plan *kept = take(&attempt, plans, &template->key);

    *answers = kept ? lf_retain(run(&attempt, kept, job, &template->literals, stream)) : NULL;
    if (kept && lf_ok(&attempt))
        put(plans, lf_retain(kept));
    if (lf_scope_close(&attempt) == LF_ARITHMETIC)
        return false;
    s->status = attempt.status;
    if (*answers)
        lf_scope_own(s, *answers);
    return kept || !lf_ok(s);
}

/* The tables last as long as the scope. */
static void store_tables(lf_scope *s, lf_context *context, lf_template *template, lf_stream stream)
{
    lf_plan *plan = lf_plan_once(s, context, stream);

    lf_template_store_tables(s, template, plan);
    if (lf_plan_seal(s, plan) && plan->steps.size)
        lf_plan_execute(s, plan, stream);
}

static lf_buffer *run_job(lf_scope *s, lf_context *context, const lf_sink_job *job,
                          const lf_memo *memo, lf_stream stream)
{
    lf_template *template = lf_ok(s) && memo && can_keep(context, job)
                                ? lf_template_of(s, job->trees, job->count, context->gpu)
                                : NULL;
    lf_buffer *answers;
    kept_plan *kept;
    plan_cache *plans;

    if (!template || !template->is_reusable || template->chunks < LEAST_CHUNKS) {
        const lf_bytes arguments = {(char *)job->parameters};

        return run(s, build(s, context, job, NULL, stream), job, &arguments, stream);
    }
    if (template->lookups.size)
        store_tables(s, context, template, stream);
    lf_bytes_add(s, &template->key, (uintptr_t[]){(uintptr_t)context, (uintptr_t)job->plan},
                 2 * sizeof(uintptr_t));
    if (job->key)
        lf_bytes_add(s, &template->key, job->key->data, job->key->size);
    lf_bytes_add(s, &template->literals, NULL, template->literals.size % 16);
    lf_bytes_add(s, &template->literals, job->parameters, job->parameter_bytes);
    if (!(plans = cache_of(s, memo)) || !lf_ok(s))
        return NULL;
    if (run_again(s, plans, job, template, stream, &answers))
        return answers;
    kept = build(s, context, job, template, stream);
    answers = run(s, kept, job, &template->literals, stream);
    if (lf_ok(s))
        keep_if_light(plans, kept, job);
    return answers;
}

lf_buffer *lf_run_job(lf_scope *s, lf_context *context, const lf_sink_job *job, const lf_memo *memo,
                      lf_stream stream)
{
    lf_scope inner = lf_scope_inside(s);

    return lf_scope_leave(s, &inner, run_job(&inner, context, job, memo, stream));
}
