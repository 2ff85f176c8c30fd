/* The device half is pick.cuh. */
#include "sinks/pick.h"

#include "expr/expr.h"
#include "plan/launch.h"
#include "runtime/transfer.h"

#include <stdlib.h>
#include <string.h>

#define THREADS 256
#define SOURCE "constexpr unsigned THREADS = 256, MIN_BLOCKS = 3;\n#include \"sinks/pick.cuh\"\n"
#define TASK_ROWS 4096

lf_picker lf_picker_open(lf_scope *s, lf_plan *plan, const lf_array *indices, uint64_t rows)
{
    return (lf_picker){lf_routes_new(s, plan), indices, rows, lf_bytes_new(s)};
}

lf_node *lf_pick(lf_scope *s, lf_picker *picker, lf_node *tree)
{
    const lf_ptype type = lf_ok(s) ? tree->is.type : LF_U8;
    const uint64_t count = lf_ok(s) ? picker->indices->length : 0;
    const size_t size = type == LF_BOOL ? 0 : lf_ptype_size(type);
    lf_buffer *out;
    size_t words;

    if (!lf_ok(s))
        return NULL;
    words = lf_div_up(lf_ptype_size(tree->is.type), 8);
    out = lf_plan_buffer(s, picker->routes->plan, size ? count * size : lf_div_up(count, 64) * 8);
    for (size_t word = 0; out && count && word < words; word++) {
        const lf_pick_job job = {out->data + 8 * word,
                                 lf_route(s, picker->routes, tree, (unsigned)word),
                                 (u8)(words > 1 ? 8 : size), (u8)size};

        lf_bytes_add(s, picker->jobs, &job, sizeof job);
    }
    return lf_ok(s) ? lf_node_plain(s, type, out, count) : NULL;
}

typedef struct picking {
    lf_step step;
    lf_threads *threads;
    lf_pick_args args;
} picking;

static void pick_rows(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const lf_pick_args args = *(const lf_pick_args *)arg;
    const uint64_t tasks = lf_div_up(args.indices.count, TASK_ROWS);
    const uint64_t first = index % tasks * TASK_ROWS;
    const lf_pick_job job = args.jobs[index / tasks];
    u64 bits = 0;

    for (uint64_t i = first; i < LF_MIN(first + TASK_ROWS, args.indices.count); i++) {
        const u64 value = lf_pick_one(&args, &job, i);

        if (job.size)
            lf_pick_store(&job, i, value);
        else
            ((u64 *)job.out)[i / 64] = bits = (i % 64 ? bits : 0) | value << i % 64;
    }
}

static void run(lf_scope *s, lf_step *step, lf_stream stream)
{
    picking *p = (picking *)step;

    lf_parallel_for(s, p->threads, lf_div_up(p->args.indices.count, TASK_ROWS) * p->args.job_count,
                    pick_rows, &p->args);
}

/* Copies the hops, jobs and directory to the plan's device in one piece. */
static void place_tables(lf_scope *s, const lf_picker *picker, lf_pick_args *args)
{
    lf_routes *routes = picker->routes;
    lf_bytes *all = &routes->hops;
    const size_t jobs_at = all->size, directory_at = jobs_at + picker->jobs->size;
    char *copy;

    lf_bytes_add(s, all, picker->jobs->data, picker->jobs->size);
    lf_bytes_add(s, all, routes->directory.data, routes->directory.size);
    if (!(copy = lf_plan_scratch(s, routes->plan, all->size)))
        return;
    if (routes->plan->context->gpu)
        lf_copy_to_gpu(s, routes->plan->context, copy, all->data, all->size);
    else
        memcpy(copy, all->data, all->size);
    args->all = (lf_hops){(lf_hop *)copy, (u32 *)(copy + directory_at), routes->plan->faults};
    args->jobs = (lf_pick_job *)(copy + jobs_at);
}

void lf_picker_close(lf_scope *s, lf_picker *picker)
{
    const lf_array *indices = picker->indices;
    lf_pick_args args = {.rows = picker->rows};
    lf_plan *plan;
    picking *step;

    if (!lf_ok(s) || picker->jobs->size == 0)
        return;
    plan = picker->routes->plan;
    args.job_count = (u32)LF_ITEM_COUNT(*picker->jobs, lf_pick_job);
    args.index_form = lf_form_of(indices->type->ptype);
    args.indices = (lf_keys){lf_plan_table(s, plan, indices->values), indices->length,
                             lf_ptype_size(indices->type->ptype)};
    if (indices->validity)
        args.validity = lf_plan_table(s, plan, lf_node_cast(s, indices->validity, LF_U8));
    place_tables(s, picker, &args);
    if (plan->context->gpu) {
        const uint64_t parts =
            LF_MIN(lf_div_up(indices->length, THREADS), INT32_MAX / args.job_count);

        lf_plan_launch_source(s, plan, SOURCE, (unsigned)parts * args.job_count, THREADS, &args,
                              sizeof args);
    } else if ((step = lf_plan_add_step(s, plan, sizeof *step, run, NULL))) {
        step->threads = plan->context->threads;
        step->args = args;
        plan->measures[LF_PLAN_LAUNCHES]++;
    }
}
