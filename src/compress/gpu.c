/* The compressor's steps on a GPU. Measuring and packing are sinks, so they read a tree as it is
 * evaluated: FoR, zigzag and ALP never reach memory. */
#include "cuda/gpu.h"
#include "compress/draft.h"
#include "compress/orders.h"
#include "plan/launch.h"
#include "runtime/transfer.h"

#include <string.h>

_Static_assert(LF_MOST_JOBS * sizeof(lf_survey_order) <= LF_STAGE_BYTES, "a round fits a stage");

/* A longer tree is stored, rather than evaluated by every step and compiled into every kernel. */
#define MOST_FUSED_NODES 40

/* Whether these rows are one piece, of at most `*budget` nodes. */
static bool is_one_piece(const lf_node *node, uint64_t row, uint64_t rows, unsigned *budget)
{
    if (node->is.op == &lf_op_view)
        return is_one_piece(node->is.children[0], row + node->is.offset, rows, budget);
    if (node->is.op == &lf_op_concat) {
        const size_t chunk = lf_concat_find(node, row);

        return row + rows <= node->starts[chunk + 1] &&
               is_one_piece(node->is.children[chunk], row - node->starts[chunk], rows, budget);
    }
    if (*budget == 0)
        return false;
    --*budget;
    for (size_t i = 0; i < node->is.input_count; i++)
        if (!is_one_piece(node->is.children[i], row, rows, budget))
            return false;
    return true;
}

static lf_node *admit(lf_scope *s, lf_batch *batch, lf_node *tree)
{
    unsigned budget = MOST_FUSED_NODES;

    return !lf_ok(s) || is_one_piece(tree, 0, tree->is.length, &budget)
               ? tree
               : lf_batch_store(s, batch, tree);
}

/* Room for the orders of one launch, which lasts until the next such call after a wait. */
static void *new_orders(lf_scope *s, lf_batch *batch, size_t count, size_t size)
{
    const size_t bytes = lf_round_up(count * size, 64);

    if (bytes > LF_STAGE_BYTES - batch->stage_used)
        lf_batch_wait(s, batch);
    if (!lf_ok(s))
        return NULL;
    batch->stage_used += bytes;
    return batch->stage->data + batch->stage_used - bytes;
}

static void launch(lf_scope *s, lf_batch *batch, const char *source, size_t blocks,
                   unsigned threads, const void *orders)
{
    lf_plan_launch_source(s, batch->plan, source, (unsigned)blocks, threads, &orders,
                          sizeof orders);
}

/* Both sinks hold `rows` values for each warp in shared memory, beside the operations' own. */
static void fit_policy(const lf_program *program, lf_policy *policy, size_t rows)
{
    const size_t size = lf_ptype_size(program->code[program->roots[0]].type);

    while (policy->unroll > 1 && 32 * policy->vector * policy->unroll > 1024)
        policy->unroll /= 2;
    while (policy->threads > 32 && policy->threads / 32 * rows * size > 16384)
        policy->threads /= 2;
}

static uint64_t adjust_measure(const lf_sink *sink, const lf_program *program, lf_policy *policy)
{
    fit_policy(program, policy, (size_t)32 * policy->vector * policy->unroll);
    return LF_ZONE_ROWS;
}

static void measure(lf_scope *s, lf_batch *batch, lf_job *const *jobs, size_t count)
{
    static const lf_sink sink = {"compress/measure.cuh", "Measure", .writes_roots = true,
                                 .adjust = adjust_measure};
    lf_survey_order *orders = new_orders(s, batch, count, sizeof *orders);
    const lf_buffer *scratch = lf_batch_scratch(s, batch, count * sizeof(lf_readings));
    lf_pass *pass = lf_pass_new(s, batch->plan);

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        lf_readings *readings = (lf_readings *)scratch->data + i;
        const lf_job *job = jobs[i];

        orders[i].readings = readings;
        orders[i].rows = job->rows;
        orders[i].size = lf_job_size(job);
        orders[i].order = lf_order_of(job->type);
        orders[i].wants_zones = job->zones != NULL;
        orders[i].wants_sample = job->sample != NULL;
        lf_pass_add(s, pass, (lf_node *[]){job->values, job->validity}, job->validity ? 2 : 1,
                    (lf_span){.target = readings, .mode = orders[i].order});
    }
    lf_plan_launch(s, pass, &sink);
    launch(s, batch, "#include \"compress/survey.cuh\"\n", count, LF_MOST_SAMPLES, orders);
    lf_batch_wait(s, batch);
    for (size_t i = 0; lf_ok(s) && i < count; i++)
        lf_job_learn(jobs[i], &orders[i].profile, &orders[i].report);
}

static lf_marks_order *launch_marks(lf_scope *s, lf_batch *batch, lf_job *const *jobs, size_t count)
{
    lf_marks_order *orders = new_orders(s, batch, count, sizeof *orders);

    for (size_t i = 0; orders && i < count; i++)
        orders[i] = (lf_marks_order){
            .words = (const u32 *)jobs[i]->marks->is.buffer->data,
            .positions = jobs[i]->positions ? (u32 *)lf_node_address(jobs[i]->positions) : NULL,
            .rows = (u32)jobs[i]->marks->is.length,
        };
    launch(s, batch, "#include \"compress/locate.cuh\"\n", count, 1024, orders);
    return orders;
}

static void count_marks(lf_scope *s, lf_batch *batch, lf_job *const *jobs, size_t count)
{
    const lf_marks_order *orders = launch_marks(s, batch, jobs, count);

    lf_batch_wait(s, batch);
    for (size_t i = 0; lf_ok(s) && i < count; i++)
        jobs[i]->found[jobs[i]->scheme] = orders[i].count;
}

static void locate(lf_scope *s, lf_batch *batch, lf_job *const *jobs, size_t count)
{
    launch_marks(s, batch, jobs, count);
}

/* The host sorts the entries, which makes them the same on every run, and searchable. */
static void make_dictionary(lf_scope *s, lf_batch *batch, lf_job *job, lf_buffer *entries)
{
    const size_t count = job->found[LF_SCHEME_DICT], bytes = count * sizeof(u64);
    u64 *sorted = lf_scope_alloc(s, count, sizeof *sorted);
    lf_node *bits = lf_node_bitcast(s, job->values, lf_unsigned_of(lf_job_size(job)));

    if (!lf_copy_to_host(s, batch->context, sorted, entries->data, bytes))
        return;
    lf_sort_entries(sorted, count);
    lf_copy_to_gpu(s, batch->context, entries->data, sorted, bytes);
    job->entries = lf_node_plain(s, LF_U64, entries, count);
    job->codes =
        lf_node_cast(s, lf_node_search(s, lf_node_cast(s, bits, LF_U64), job->entries), LF_U16);
}

static void distinct(lf_scope *s, lf_batch *batch, lf_job *const *jobs, size_t count)
{
    lf_distinct_order *orders = new_orders(s, batch, count, sizeof *orders);
    lf_buffer *entries[LF_MOST_JOBS], *zeroed;
    u32 found[LF_MOST_JOBS];
    size_t words = count;

    for (size_t i = 0; i < count; i++) {
        words += (size_t)1 << lf_table_slot_bits(jobs[i]);
        entries[i] = lf_batch_scratch(s, batch, jobs[i]->most_codes * sizeof(u64));
    }
    if (!(zeroed = lf_batch_scratch(s, batch, words * sizeof(u32))))
        return;
    words = count;
    for (size_t i = 0; i < count; words += (size_t)1 << orders[i++].slot_bits)
        orders[i] = (lf_distinct_order){
            .values = lf_node_address(jobs[i]->values),
            .slots = (u32 *)zeroed->data + words,
            .count = (u32 *)zeroed->data + i,
            .entries = (u64 *)entries[i]->data,
            .rows = jobs[i]->rows,
            .size = lf_job_size(jobs[i]),
            .slot_bits = lf_table_slot_bits(jobs[i]),
            .most = jobs[i]->most_codes,
        };
    lf_plan_clear(s, batch->plan, zeroed->data, zeroed->size);
    launch(s, batch, "#include \"compress/distinct.cuh\"\n", count * LF_DISTINCT_BLOCKS, 256,
           orders);
    lf_batch_wait(s, batch);
    lf_copy_to_host(s, batch->context, found, zeroed->data, count * sizeof *found);
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        jobs[i]->found[LF_SCHEME_DICT] = found[i];
        if (found[i] <= jobs[i]->most_codes)
            make_dictionary(s, batch, jobs[i], entries[i]);
    }
}

static uint64_t adjust_pack(const lf_sink *sink, const lf_program *program, lf_policy *policy)
{
    fit_policy(program, policy, 1024);
    return (uint64_t)policy->threads / 32 * 1024;
}

static void pack(lf_scope *s, lf_batch *batch, lf_job *const *jobs, size_t count)
{
    static const lf_sink sink = {"compress/pack.cuh", "Pack", .writes_roots = true,
                                 .adjust = adjust_pack};

    lf_plan_launch(s, lf_packing_pass(s, batch, jobs, count), &sink);
}

const lf_backend lf_gpu_backend = {admit, measure, count_marks, locate, distinct, pack};
