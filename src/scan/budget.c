/* Four decoded batches get a fifth of the budget each: two in the window, one that the caller still
 * holds, and one that the caller has dropped but its queued work may still read. A sixth goes to
 * compressed units. With a window of one, that batch and the caller's get a third each. */
#include "scan/budget.h"

#include "core/container.h"
#include "cuda/gpu.h"
#include "scan/read_plan.h"
#include "scan/scheduler.h"

#include <inttypes.h>
#include <math.h>

#define DEFAULT_CPU_BUDGET (UINT64_C(256) << 20)
#define DEFAULT_GPU_BUDGET (UINT64_C(4) << 30)

/* This fits any machine, and asking how much memory there is would slow so short a read. */
#define SMALL_READ_BYTES (UINT64_C(16) << 20)

/* If a part with this many rows or fewer passes the load limit, the limit gives way. */
#define LEAST_PART_ROWS 65536

#define WINDOW 2
#define LOCAL_DEPTH 8

/* Where the size of a row depends on the data, a small first batch measures it. The batches that
 * start before it has ended are sized as if each string or list had GUESSED_BYTES. */
#define FIRST_GUESS_ROWS 65536
#define GUESSED_BYTES 32

/* After this many batches have fitted, a scan that had to shrink them tries larger ones again. */
#define SUCCESSES_TO_GROW 8

static double row_bytes_of(const lf_type *type, bool *varies)
{
    double bytes = type->nullable / 8.0;

    if (lf_type_is_fixed_width(type))
        return bytes + (double)lf_ptype_bytes(type->ptype, 8) / 8;
    if (lf_type_is_variable(type)) {
        *varies = true;
        return bytes + GUESSED_BYTES;
    }
    if (lf_type_is_fixed_size(type))
        return bytes +
               type->size * (type->field_count ? row_bytes_of(type->fields[0].type, varies) : 1);
    for (size_t i = 0; i < type->field_count; i++)
        bytes += row_bytes_of(type->fields[i].type, varies);
    return bytes;
}

uint64_t lf_budget_batch_bytes(const lf_budget *budget)
{
    return budget->total / (budget->window > 1 ? 5 : 3) + 1;
}

uint64_t lf_budget_parked_bytes(const lf_budget *budget)
{
    return budget->total / 5;
}

/* An eighth of a batch's share is left for scratch. */
static uint64_t rows_that_fit(const lf_budget *budget, const lf_context *context)
{
    const uint64_t bytes =
        LF_MIN(lf_budget_batch_bytes(budget), context->options.max_decoded_bytes);

    return (uint64_t)LF_MIN(0.875 * (double)bytes / LF_MAX(budget->row_bytes, 0.25), 0x1p48);
}

/* A read with no condition keeps all that it loads, so it is one batch. One with a condition may
 * keep little of a data set that is larger than memory, so it loads an eighth of that at a time.
 * The footer of compact Vortex does not tell what its units take once they are decompressed, so a
 * part that turns out to take twice as much is cut again. */
static lf_budget for_whole_read(const lf_pipeline *pipeline, const lf_context *context)
{
    lf_budget budget = {.stored_bytes = UINT64_MAX, 2, 2, .most_rows = UINT64_MAX};
    uint64_t memory = context->options.max_decoded_bytes, bytes, parts;

    if (!lf_request_filters(&pipeline->request))
        return budget;
    bytes = lf_file_size_of(pipeline->file, pipeline->request.needed, pipeline->rows).held_bytes;
    if (bytes > SMALL_READ_BYTES)
        memory = LF_MIN(memory, context->gpu ? context->gpu->memory_bytes : lf_usable_memory());
    budget.load_limit = context->meter ? 0 : memory / 4;
    parts = lf_div_up(bytes, memory / 8 + 1);
    if (parts > 1)
        budget.most_rows = lf_div_up(lf_selection_count(pipeline->rows, LF_ALL_ROWS), parts);
    return budget;
}

lf_budget lf_budget_new(const lf_pipeline *pipeline, const lf_context *context, const lf_type *type)
{
    const lf_scan_options *options = &pipeline->request.options;
    const size_t threads = lf_threads_count(context->threads);
    lf_budget budget = {options->memory_budget, .most_rows = UINT64_MAX};

    if (!type)
        return for_whole_read(pipeline, context);
    if (!budget.total)
        budget.total = context->gpu ? DEFAULT_GPU_BUDGET : DEFAULT_CPU_BUDGET;
    budget.stored_bytes = budget.total / 6;
    budget.depth = pipeline->file->is_remote ? LF_MOST_BATCHES : LF_MIN(threads + 1, LOCAL_DEPTH);
    budget.window = WINDOW;
    budget.row_bytes = row_bytes_of(type, &budget.rows_vary);
    budget.first_row = lf_selection_next(pipeline->rows, 0);
    budget.is_guessing = budget.rows_vary && !pipeline->sink;
    /* Batches of the size that was asked for matter more than decoding several at once. */
    if (options->batch_rows > rows_that_fit(&budget, context))
        budget.window = 1;
    return budget;
}

/* Round numbers of rows end where most units do, and batches of one size reuse one another's
 * memory. This keeps the two leading bits. */
static uint64_t round_rows(uint64_t rows)
{
    const int dropped = LF_MAX(62 - __builtin_clzll(rows | 1), 0);

    return LF_MAX(rows >> dropped << dropped, 1);
}

static lf_range bounds_of(const lf_pipeline *pipeline, uint64_t first, uint64_t size)
{
    const uint64_t asked = pipeline->request.options.batch_rows, grain = size & -size;
    const uint64_t end = asked && asked <= size ? first + asked : (first + size) / grain * grain;

    return (lf_range){first, LF_MIN(end, pipeline->request.rows.end)};
}

/* Sets the bytes of `next`. Returns those that fewer rows might not need. */
static uint64_t measure(lf_scope *outer, const lf_pipeline *pipeline, lf_next_batch *next)
{
    lf_scope s = lf_scope_open(outer->err);
    const lf_read_plan plan =
        lf_read_plan_new(&s, pipeline->file, pipeline->request.needed,
                         lf_selection_clip(&s, pipeline->rows, next->bounds, 0));
    uint64_t avoidable = 0;

    for (size_t i = 0; i < lf_unit_count(plan.units); i++) {
        const lf_read_unit *unit = lf_unit_at(plan.units, i);
        const bool is_carried =
            lf_selection_next(pipeline->rows, unit->rows.first) < next->bounds.first;
        const uint64_t bytes = LF_MAX(unit->extent.size, unit->unpacked_bytes);

        *(is_carried ? &next->carried_bytes : &next->stored_bytes) += bytes;
        next->unpacked_bytes += unit->unpacked_bytes;
        avoidable += unit->rows.first > next->bounds.first ? bytes : 0;
    }
    outer->status = lf_scope_close(&s);
    return avoidable;
}

/* The rows up to the `count`th selected one. */
static lf_next_batch cut_whole(lf_scope *s, const lf_pipeline *pipeline, uint64_t first,
                               uint64_t count)
{
    const uint64_t end = lf_selection_skip(pipeline->rows, first, count);
    lf_next_batch next = {{first, LF_MIN(end, pipeline->request.rows.end)}};

    next.stored_bytes = lf_file_size_of(pipeline->file, pipeline->request.needed,
                                        lf_selection_clip(s, pipeline->rows, next.bounds, 0))
                            .bytes;
    return next;
}

/* Units that are unpacked can be larger than their share, however few rows a batch has. Under a
 * budget that was given they may then take half of it, and batches have half their usual rows. */
static bool leaves_room(const lf_budget *budget, const lf_pipeline *pipeline,
                        const lf_context *context, const lf_next_batch *next)
{
    return !pipeline->request.options.memory_budget ||
           next->unpacked_bytes <= budget->stored_bytes ||
           lf_range_rows(next->bounds) <= rows_that_fit(budget, context) / 2 + 1;
}

bool lf_budget_admit(lf_scope *s, const lf_budget *budget, const lf_next_batch *next)
{
    return lf_require(s, next->unpacked_bytes <= budget->total / 2, LF_LIMIT,
                      "a memory budget of %" PRIu64 " bytes is too small for this file: the pages "
                      "that are decoded together take about %" PRIu64 " bytes; give twice that, or "
                      "read fewer columns",
                      budget->total, next->unpacked_bytes);
}

lf_next_batch lf_budget_cut(lf_scope *s, const lf_budget *budget, const lf_pipeline *pipeline,
                            const lf_context *context, uint64_t first)
{
    const uint64_t asked = pipeline->request.options.batch_rows;
    uint64_t size;

    if (!budget->total)
        return cut_whole(s, pipeline, first, budget->most_rows);
    size = LF_MIN(rows_that_fit(budget, context), budget->most_rows);
    if (budget->is_guessing && !asked && first == budget->first_row)
        size = LF_MIN(size, FIRST_GUESS_ROWS);
    for (size = asked && asked <= size ? asked : round_rows(size);;) {
        lf_next_batch next = {bounds_of(pipeline, first, size)};
        const uint64_t avoidable = measure(s, pipeline, &next);
        const uint64_t bytes = next.stored_bytes + next.carried_bytes;

        /* One batch may take half the room, so that another can be read meanwhile. */
        if (!lf_ok(s) || bytes <= budget->stored_bytes / (asked ? 1 : 2) ||
            (avoidable <= bytes / 8 && leaves_room(budget, pipeline, context, &next)))
            return next;
        size = round_rows(lf_range_rows(next.bounds) / 2);
    }
}

bool lf_budget_learn(lf_budget *budget, const lf_scan_batch *batch)
{
    const double guess = budget->is_guessing ? budget->row_bytes : INFINITY;

    if (budget->rows_vary && batch->bytes_decoded && batch->result->length >= 16)
        budget->row_bytes = (double)batch->bytes_decoded / (double)batch->result->length;
    budget->is_guessing = false;
    if (budget->total && ++budget->successes % SUCCESSES_TO_GROW == 0)
        budget->most_rows = budget->most_rows >> 62 ? UINT64_MAX : 2 * budget->most_rows;
    return budget->row_bytes <= guess;
}

bool lf_budget_recut(lf_budget *budget, const lf_scan_batch *batch)
{
    const uint64_t rows = lf_selection_count(batch->rows, LF_ALL_ROWS);

    if (!budget->load_limit || !batch->loading->meter->has_refused)
        return false;
    if (rows > LEAST_PART_ROWS)
        budget->most_rows = lf_div_up(rows, 2);
    else
        budget->load_limit = 0;
    return true;
}

/* The first remedy is to decode one batch at a time, which enlarges its share. */
bool lf_budget_shrink(lf_budget *budget, const lf_scan_batch *batch)
{
    const uint64_t rows = lf_range_rows(batch->bounds);

    if (!budget->total || (budget->window == 1 && rows <= 1))
        return false;
    budget->most_rows = budget->window > 1 ? rows : (rows + 1) / 2;
    budget->window = 1;
    budget->depth = LF_MIN(budget->depth, 2);
    budget->successes = 0;
    return true;
}
