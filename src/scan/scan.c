#include "scan/scan.h"

#include "cuda/gpu.h"
#include "scan/allocator.h"

#include <inttypes.h>

/* Bounds on the limits that are tried for a row that has not fitted. */
#define LEAST_TRIAL_BYTES (UINT64_C(1) << 20)
#define SMALL_TRIAL_BYTES (UINT64_C(64) << 20)

/* Whatever was being read ahead is lost. A forked child leaves it alone; see the scheduler. */
static void stop(lf_scan *scan)
{
    if (!scan->scheduler || !lf_scheduler_is_orphan(scan->scheduler)) {
        lf_release(scan->scheduler);
        lf_release(scan->cache);
        lf_release(scan->working);
    }
    scan->scheduler = NULL;
    scan->cache = NULL;
    scan->working = NULL;
}

static void finalize(void *self)
{
    lf_scan *scan = self;

    stop(scan);
    lf_scope_close(&scan->memory);
}

/* A sink applies the condition by itself, so testing first is an extra pass over the tested
 * columns. That is worth it only if the others are larger. */
static bool should_test_first(const lf_pipeline *p)
{
    if (!p->sink || !p->request.predicate)
        return lf_request_filters(&p->request);
    return p->file->has_columns_apart &&
           lf_file_size_of(p->file, p->request.needed, p->rows).bytes >
               2 * lf_file_size_of(p->file, p->request.tested, p->rows).bytes;
}

static void plan(lf_scope *s, lf_scan *scan, const lf_scan_options *options, lf_scan_kind kind)
{
    lf_pipeline *p = &scan->pipeline;
    const lf_scan_options *given = &p->request.options;
    const bool streams = kind == LF_SCAN_BATCHES;

    p->request = lf_request_where(s, p->file, options, p->request.predicate);
    if (streams)
        scan->type = lf_request_batch_type(s, p->file, &p->request);
    else
        lf_file_type(s, p->file, p->request.projection);
    scan->allocating = lf_context_for_scan(s, scan->context, given);
    if (!lf_ok(s))
        return;
    p->readers = p->file->is_remote && scan->context->options.threads != 1
                     ? lf_threads_new(s, LF_REMOTE_READS)
                     : scan->context->threads;
    p->rows = lf_prune(s, scan->context, p->readers, p->file, &p->request);
    if (!lf_ok(s))
        return;
    /* One schema throughout: a batch too large for its offsets is LF_LIMIT, and so is halved. */
    p->arrangement = streams && !given->arrangement ? LF_SMALL_OFFSETS : given->arrangement;
    p->decodes = kind == LF_SCAN_READ || streams;
    p->compacts = kind == LF_SCAN_LOAD;
    /* A budget is enforced by the limit on one plan, so it leaves a batch in one piece. */
    p->divides = p->file->has_columns_apart && p->request.projection.count && !p->sink &&
                 !(streams && given->memory_budget);
    p->tests_first = should_test_first(p);
    scan->budget = lf_budget_new(p, scan->context, scan->type);
    if (streams && !p->sink && !given->memory_budget)
        p->decode_limit = LF_MIN(scan->budget.total, scan->context->options.max_decoded_bytes);
    scan->next_row = lf_selection_next(p->rows, 0);
    if (!streams && !p->rows.count) /* The result is then an empty table. */
        scan->next_row = p->request.rows.end;
}

lf_scan *lf_scan_new(lf_scope *s, lf_context *context, lf_file *file,
                     const lf_scan_options *options, lf_scan_kind kind, const lf_scan_sink *sink)
{
    const bool given = lf_given(s, context) && lf_given(s, file);
    lf_scan *scan = given ? lf_scope_new(s, sizeof *scan, finalize) : NULL;

    if (!scan)
        return NULL;
    scan->memory = lf_scope_open(s->err);
    scan->context = lf_scope_own(&scan->memory, lf_retain(context));
    scan->pipeline.file = lf_scope_own(&scan->memory, lf_retain(file));
    if (sink) {
        scan->pipeline.sink = sink->run;
        scan->pipeline.sink_arg = sink->arg;
    }
    if (sink && sink->condition)
        scan->pipeline.request.predicate = lf_scope_own(&scan->memory, lf_retain(sink->condition));
    if (lf_ok(&scan->memory))
        plan(&scan->memory, scan, options, kind);
    s->status = scan->memory.status;
    return lf_ok(s) ? scan : NULL;
}

static bool has_hard_budget(const lf_scan *scan)
{
    return scan->type && scan->pipeline.request.options.memory_budget;
}

static void start(lf_scope *s, lf_scan *scan)
{
    const lf_budget *budget = &scan->budget;
    lf_context *working = scan->allocating;

    if (has_hard_budget(scan)) {
        working = lf_context_reconfigured(
            s, lf_context_budgeted(s, working, budget->total, budget->total), 0,
            LF_MIN(lf_budget_batch_bytes(budget), working->options.max_decoded_bytes));
        if (working) /* A quarter is left for trees, footers and stacks. */
            lf_heap_bound_all(working->heap, budget->total - budget->total / 4);
    } else if (scan->type && !scan->pipeline.sink) {
        working = lf_context_clone(s, working);
    }
    if (working && scan->type && !scan->pipeline.sink)
        working->works_ahead = true;
    scan->working = lf_retain(working);
    scan->cache = lf_retain(lf_unit_cache_new(s));
    scan->scheduler = lf_retain(
        lf_scheduler_new(s, lf_threads_count(scan->context->threads) > 1, &scan->is_cancelled));
    scan->unplanned_row = scan->next_row;
}

/* Submits batches while the budget has room for their units, and at least one. */
static void read_ahead(lf_scope *s, lf_scan *scan)
{
    const lf_budget *budget = &scan->budget;
    /* After a wrong guess the batches are read again, which a remote file makes too costly. */
    const size_t depth = budget->is_guessing && scan->pipeline.file->is_remote ? 1 : budget->depth;
    uint64_t bytes = 0;
    size_t count = 0;

    for (const lf_scan_batch *each; lf_ok(s) && (each = lf_scheduler_peek(scan->scheduler, count));
         count++)
        bytes += each->stored_bytes + (count ? 0 : each->carried_bytes);
    for (; lf_ok(s) && count < depth && scan->unplanned_row != UINT64_MAX; count++) {
        const lf_next_batch next =
            lf_budget_cut(s, budget, &scan->pipeline, scan->context, scan->unplanned_row);
        lf_scan_batch *batch;

        bytes += next.stored_bytes + (count ? 0 : next.carried_bytes);
        if ((count && bytes > budget->stored_bytes) ||
            (has_hard_budget(scan) && !lf_budget_admit(s, budget, &next)))
            return;
        if (!(batch = lf_scan_batch_new(s, &scan->pipeline, scan->working, scan->cache, next.bounds,
                                        budget->load_limit)))
            return;
        batch->stored_bytes = next.stored_bytes;
        batch->carried_bytes = next.carried_bytes;
        lf_scheduler_submit(scan->scheduler, batch);
        scan->unplanned_row = lf_selection_next(scan->pipeline.rows, next.bounds.end);
    }
}

/* While a thread waits for a batch or runs one, it keeps asking lf_is_interrupted. This takes that
 * hook's place, and so is how progress is reported on the caller's thread. */
typedef struct watch {
    lf_scan *scan;
    struct watch *outer;
    bool (*is_interrupted)(void); /* the hook as it was */
    uint64_t next_report;         /* the time by which the callback is due, even with no news */
} watch;

static _Thread_local watch *watching;

#define REPORT_NANOS 20000000

/* The rows that have been dealt with, taking the oldest batch's bytes for a measure of its rows. */
static uint64_t rows_done(const lf_scan *scan)
{
    const lf_range all = scan->pipeline.request.rows;
    const lf_scan_batch *batch = scan->scheduler ? lf_scheduler_peek(scan->scheduler, 0) : NULL;
    const double share = batch ? (double)batch->bytes_read / (double)(batch->stored_bytes + 1) : 0;

    return LF_MIN(scan->next_row, all.end) - all.first +
           (batch ? (uint64_t)(LF_MIN(share, 1) * (double)lf_range_rows(batch->bounds)) : 0);
}

static void report(watch *w)
{
    const lf_request *request = &w->scan->pipeline.request;
    const uint64_t done = LF_MAX(rows_done(w->scan), w->scan->reported_rows), now = lf_nanos();

    if (done == w->scan->reported_rows && now < w->next_report)
        return;
    w->scan->reported_rows = done;
    w->next_report = now + REPORT_NANOS;
    if (!request->options.progress(request->options.user, done, lf_range_rows(request->rows)))
        w->scan->is_cancelled = true;
}

static bool should_stop(void)
{
    watch *w = watching;
    bool is_interrupted;

    /* The callbacks may use the library themselves. */
    watching = w->outer;
    lf_is_interrupted = w->is_interrupted;
    is_interrupted = lf_is_interrupted && lf_is_interrupted();
    if (w->scan->pipeline.request.options.progress && !w->scan->is_cancelled)
        report(w);
    watching = w;
    lf_is_interrupted = should_stop;
    return is_interrupted || w->scan->is_cancelled;
}

static lf_scan_batch *take_batch(lf_scope *s, lf_scan *scan)
{
    watch w = {scan, watching, lf_is_interrupted};
    lf_scan_batch *batch;

    if (scan->scheduler && lf_scheduler_is_orphan(scan->scheduler))
        stop(scan);
    watching = &w;
    lf_is_interrupted = should_stop;
    if (lf_require(s, !should_stop(), LF_CANCELLED, "interrupted") && !scan->scheduler)
        start(s, scan);
    if (scan->context->gpu) /* It is other threads that allocate. */
        lf_pool_collect_down_to(scan->context->gpu->pool,
                                has_hard_budget(scan) ? lf_budget_parked_bytes(&scan->budget)
                                                      : UINT64_MAX);
    if (lf_ok(s)) /* The batches that are loaded need not wait while the next one is cut. */
        lf_scheduler_resume(scan->scheduler, scan->budget.window);
    read_ahead(s, scan);
    batch = lf_scheduler_take(s, scan->scheduler, scan->budget.window);
    watching = w.outer;
    lf_is_interrupted = w.is_interrupted;
    return batch;
}

/* Reads the first row of `failed` within a `limit` on its decoded bytes and scratch, and drops it.
 * Sets *bytes to the size of the result. */
static lf_status try_one_row(const lf_scan_batch *failed, lf_pipeline pipeline, uint64_t limit,
                             uint64_t *bytes)
{
    const lf_range row = {failed->bounds.first, failed->bounds.first + 1};
    lf_scope s = lf_scope_open(NULL);
    lf_context *context = lf_context_reconfigured(
        &s, failed->context, 0, LF_MAX(limit, failed->context->options.max_decoded_bytes));
    lf_scan_batch *batch = lf_scan_batch_new(&s, &pipeline, context, failed->cache, row, 0);

    pipeline.decode_limit = limit;
    if (batch) {
        lf_scan_batch_load(batch);
        lf_scan_batch_finish(batch);
        *bytes = batch->bytes_decoded;
        s.status = batch->memory.status;
    }
    return lf_scope_close(&s);
}

/* Every batch decodes its dictionaries and runs again, however few rows it has. If those take
 * over three quarters of its limit, halving would end in batches that do little else. */
static bool lacks_room_for_rows(const lf_scan *scan, const lf_scan_batch *failed)
{
    const uint64_t limit = has_hard_budget(scan) ? failed->context->options.max_decoded_bytes
                                                 : scan->pipeline.decode_limit;
    uint64_t bytes = 0;

    return limit && scan->budget.window == 1 && lf_range_rows(failed->bounds) > 1 &&
           try_one_row(failed, scan->pipeline, limit, &bytes) == LF_OK &&
           try_one_row(failed, scan->pipeline, limit - limit / 4 + bytes, &bytes) == LF_LIMIT;
}

/* A limit that holds the first row of `failed`, or 0 if none is found. A plan stops at its limit,
 * so only trials can tell. They keep within the budget, unless that is so small that the machine is
 * sure to have more. */
static uint64_t limit_for_one_row(const lf_scan *scan, const lf_scan_batch *failed)
{
    const uint64_t most = LF_MIN(LF_MAX(scan->budget.total / 3 * 2 + 2, SMALL_TRIAL_BYTES),
                                 scan->context->options.max_decoded_bytes);
    uint64_t limit = LF_MAX(failed->context->options.max_decoded_bytes, LEAST_TRIAL_BYTES / 2);
    lf_pipeline unfiltered = scan->pipeline; /* A row that the condition drops needs less. */
    lf_status status = LF_LIMIT;
    uint64_t bytes;

    unfiltered.tests_first = false;
    unfiltered.request.options.prune_only = true;
    while (status == LF_LIMIT && limit <= most / 2) {
        status = try_one_row(failed, scan->pipeline, limit *= 2, &bytes);
        if (status == LF_OK && scan->pipeline.tests_first)
            status = try_one_row(failed, unfiltered, limit, &bytes);
    }
    return status == LF_OK ? limit : 0;
}

/* A batch gets a third of the budget, and its first row may take three quarters of that. The advice
 * is twice as much, as later rows have other dictionaries. */
static void refuse_budget(lf_scope *s, const lf_scan *scan, const lf_scan_batch *failed,
                          bool lacks_room)
{
    const uint64_t limit = lacks_room ? 0 : limit_for_one_row(scan, failed);

    if (lacks_room)
        lf_scope_fail(s, LF_LIMIT,
                      "its dictionaries and runs leave a batch almost no room for rows; give twice "
                      "that, or read fewer columns");
    else if (limit)
        lf_scope_fail(s, LF_LIMIT,
                      "row %" PRIu64 " does not fit, with its dictionaries and runs; give %" PRIu64
                      " bytes, or read fewer columns",
                      failed->bounds.first, 8 * limit);
    else
        lf_scope_fail(s, LF_LIMIT, "%s; give no budget, and the scan takes what it needs",
                      failed->failure.message);
    lf_scope_locate(s, "a memory budget of %" PRIu64 " bytes is too small for this file",
                    scan->budget.total);
}

/* Moves past a batch, or arranges to try again with a smaller one, or fails. */
static lf_array *accept(lf_scope *s, lf_scan *scan, const lf_scan_batch *batch)
{
    const lf_status status = batch->memory.status;
    bool lacks_room;

    if (status == LF_OK) {
        if (lf_budget_learn(&scan->budget, batch) || !lf_scheduler_peek(scan->scheduler, 0))
            lf_unit_cache_evict(s, scan->cache, batch->bounds.end);
        else
            stop(scan);
        scan->next_row = lf_selection_next(scan->pipeline.rows, batch->bounds.end);
        return lf_ok(s) ? batch->result : NULL;
    }
    stop(scan);
    if (status == LF_LIMIT && lf_budget_recut(&scan->budget, batch))
        return NULL;
    lacks_room = status == LF_LIMIT && lacks_room_for_rows(scan, batch);
    if ((status == LF_LIMIT || status == LF_NO_MEMORY) && !lacks_room &&
        lf_budget_shrink(&scan->budget, batch))
        return NULL;
    if (status == LF_LIMIT && scan->pipeline.decode_limit) { /* The default budget gives way. */
        scan->pipeline.decode_limit = 0;
        scan->budget.most_rows = UINT64_MAX;
        return NULL;
    }
    if (status == LF_LIMIT && /* A budget is the cause only if it has lowered the limit. */
        batch->context->options.max_decoded_bytes < scan->context->options.max_decoded_bytes)
        refuse_budget(s, scan, batch, lacks_room);
    else
        lf_scope_fail(s, status, "%s", batch->failure.message);
    return NULL;
}

/* Gives a reference to the result of the next batch, or NULL if there is none yet. */
static lf_array *advance(lf_scan *scan)
{
    lf_scope s = lf_scope_open(&scan->failure);
    const lf_scan_batch *batch = take_batch(&s, scan);
    lf_array *result = batch ? accept(&s, scan, batch) : NULL;

    result = result && (result->length || !scan->type) ? lf_retain(result) : NULL;
    if (lf_scope_close(&s) != LF_OK || scan->next_row == UINT64_MAX)
        stop(scan);
    return result;
}

lf_array *lf_scan_take(lf_scope *s, lf_scan *scan)
{
    lf_array *result = NULL;

    if (!lf_ok(s))
        return NULL;
    while (!result && scan->failure.status == LF_OK && scan->next_row != UINT64_MAX)
        result = advance(scan);
    if (scan->is_cancelled &&
        (scan->failure.status == LF_OK || scan->failure.status == LF_CANCELLED))
        scan->failure = (lf_error){LF_CANCELLED, "cancelled"};
    if (scan->failure.status != LF_OK)
        lf_scope_fail(s, scan->failure.status, "%s", scan->failure.message);
    return result ? lf_scope_own(s, result) : NULL;
}

lf_status lf_scan_open(lf_context *context, lf_file *file, const lf_scan_options *options,
                       lf_scan **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    return lf_scope_return(&s, lf_scan_new(&s, context, file, options, LF_SCAN_BATCHES, NULL), out);
}

lf_status lf_scan_next(lf_scan *scan, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    const bool given = lf_given(&s, scan) && lf_given(&s, out);

    return lf_scope_return(&s, given ? lf_scan_take(&s, scan) : NULL, out);
}

void lf_scan_cancel(lf_scan *scan)
{
    if (scan)
        scan->is_cancelled = true;
}

void lf_scan_release(lf_scan *scan)
{
    lf_release(scan);
}
