/* The device half is partition.cuh. */
#include "sinks/group/partition.h"

#include "cuda/gpu.h"
#include "plan/launch.h"
#include "rewrite/pushdown.h"

#define SHARE_OF_GPU 16

#define BLOCK_THREADS 256
#define MOST_ITEMS 8
#define MOST_ROOT_REGISTERS 80
#define MOST_STAGE_BYTES 8192 /* of an operation, beside the 16 KiB in which rows change places */

#define PART_ALIGNMENT 16 /* in rows, so that each part can be loaded as vectors */

bool lf_outgrows_cache(const lf_executor *e, uint64_t bytes)
{
    return e->context->gpu && bytes > (uint64_t)e->context->gpu->cache_bytes;
}

static uint64_t adjust(const lf_sink *sink, const lf_program *program, lf_policy *policy)
{
    const size_t registers = lf_root_registers(program), staged = lf_widest_stage(program);
    size_t items = MOST_ITEMS;

    while (items > 1 && (registers * items > MOST_ROOT_REGISTERS ||
                         BLOCK_THREADS * items * staged > MOST_STAGE_BYTES))
        items /= 2;
    policy->threads = BLOCK_THREADS;
    policy->vector = LF_MIN(policy->vector, items);
    policy->unroll = items / policy->vector;
    *policy = lf_policy_fit(program, *policy);
    return lf_policy_block_rows(*policy);
}

/* The key of the job is the name of its sink. */
static lf_buffer *plan_pass(lf_scope *s, lf_plan *plan, const lf_sink_job *job, lf_node **trees,
                            const void *layout)
{
    lf_buffer *filled = lf_plan_buffer(s, plan, LF_PARTS * sizeof(u32));
    lf_pass *pass = lf_pass_new(s, plan);
    lf_partition_args args = {layout};

    if (!lf_ok(s))
        return NULL;
    plan->is_wide = ((const lf_executor *)job->arg)->is_wide;
    args.filled = (u32 *)filled->data;
    lf_plan_clear(s, plan, filled->data, filled->size);
    lf_push_down_trees(s, trees, job->count, NULL);
    lf_plan_input_trees(s, plan, trees, job->count);
    lf_pass_add(s, pass, trees, job->count, (lf_span){0});
    lf_plan_launch(s, pass,
                   &(lf_sink){"sinks/group/partition.cuh", job->key->data, &args, sizeof args,
                              .adjust = adjust});
    return filled;
}

static bool has_room(const lf_executor *e, uint64_t rows, lf_node *const *trees, size_t count)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < count; i++)
        bytes += lf_ptype_bytes(trees[i]->is.type, rows);
    return rows < INT32_MAX &&
           bytes <= LF_MIN((e->limit - e->held) / 4, e->context->gpu->memory_bytes / SHARE_OF_GPU);
}

/* The rows that the parts of a column have got. */
static lf_node *filled_rows(lf_scope *s, lf_node *column, const u32 *starts, const u32 *filled)
{
    lf_node *parts[LF_PARTS];

    for (size_t i = 0; i < LF_PARTS; i++)
        parts[i] =
            lf_node_slice(s, column, starts[i], LF_MIN(filled[i], starts[i + 1] - starts[i]));
    return lf_node_concat(s, parts, LF_PARTS);
}

bool lf_partition_rows(lf_scope *s, const lf_executor *e, const lf_parts *parts, lf_node **trees,
                       size_t count, bool drops_repeats)
{
    lf_node *roots[1 + LF_MOST_PARTITIONED] = {parts->numbers};
    lf_bytes *name = lf_bytes_new(s);
    lf_partition_layout layout = {0};
    const lf_sink_job job = {plan_pass, e,       roots,         1 + count,
                             name,      &layout, sizeof layout, .answers_on = LF_HOST};
    const lf_buffer *filled;
    uint64_t rows;

    if (!lf_ok(s) || !has_room(e, parts->rows, trees, count))
        return false;
    for (size_t i = 0; i < LF_PARTS; i++)
        layout.starts[i + 1] = layout.starts[i] + lf_round_up(parts->counts[i], PART_ALIGNMENT);
    rows = layout.starts[LF_PARTS];
    for (size_t i = 0; i < count; i++) {
        const lf_ptype type = (roots[1 + i] = trees[i])->is.type;
        lf_buffer *column =
            lf_allocate(s, e->context, e->context->device, lf_ptype_bytes(type, rows));

        layout.columns[i] = column ? column->data : NULL;
        trees[i] = lf_node_plain(s, type, column, rows);
    }
    lf_bytes_print(s, name, "Partition<%s>", drops_repeats ? "true" : "false");
    filled = lf_run_job(s, e->context, &job, e->memo, e->stream);
    for (size_t i = 0; filled && i < count; i++)
        trees[i] = filled_rows(s, trees[i], layout.starts, (const u32 *)filled->data);
    return lf_ok(s);
}
