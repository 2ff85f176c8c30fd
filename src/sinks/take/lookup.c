/* The device half is lookup.cuh. */
#include "sinks/take/lookup.h"

#include "plan/launch.h"

#define TASK_ROWS 4096

lf_row_selection lf_plan_selection(lf_scope *s, lf_plan *plan, const lf_wanted *wanted)
{
    const lf_array *indices = wanted->indices;
    const lf_ptype type = indices->type->ptype;
    lf_row_selection selection = {
        .indices = {lf_plan_table(s, plan, indices->values), indices->length, lf_ptype_size(type)},
        .bound = wanted->bound,
        .stride = wanted->stride,
        .count = lf_wanted_count(wanted),
        .form = lf_form_of(type)};

    if (indices->validity)
        selection.validity = lf_plan_table(s, plan, lf_node_cast(s, indices->validity, LF_U8));
    return selection;
}

lf_lookup lf_lookup_open(lf_scope *s, lf_plan *plan, lf_wanted wanted)
{
    return (lf_lookup){wanted, lf_compiler_new(s, plan), lf_bytes_new(s)};
}

lf_node *lf_look_up_compiled(lf_scope *s, lf_lookup *lookup, lf_ptype type, lf_bytecode code,
                             const uint32_t *entries)
{
    const uint64_t count = lf_wanted_count(&lookup->wanted);
    const size_t size = type == LF_BOOL ? 0 : lf_ptype_size(type), words = lf_words_of(type);
    lf_buffer *out;

    if (!lf_ok(s))
        return NULL;
    out = lf_plan_buffer(s, lookup->compiler->plan, lf_stored_bytes(type, count));
    for (size_t word = 0; out && count && word < words; word++) {
        const lf_lookup_job job = {code.insns,    code.directory,      out->data + 8 * word,
                                   entries[word], (u8)LF_MIN(size, 8), (u8)size};

        lf_bytes_add(s, lookup->jobs, &job, sizeof job);
    }
    return lf_node_plain(s, type, out, count);
}

/* The address of the lookup's own bytecode is filled in when it closes. */
lf_node *lf_look_up(lf_scope *s, lf_lookup *lookup, lf_node *tree)
{
    uint32_t entries[LF_MOST_WORDS] = {0};

    if (!lf_ok(s))
        return NULL;
    for (unsigned i = 0; lf_wanted_count(&lookup->wanted) && i < lf_words_of(tree->is.type); i++)
        entries[i] = lf_compile(s, lookup->compiler, tree, i);
    return lf_look_up_compiled(s, lookup, tree->is.type, (lf_bytecode){0}, entries);
}

typedef struct lookup_step {
    lf_step step;
    lf_threads *threads;
    lf_lookup_args args;
} lookup_step;

LF_INLINE void look_up_rows(lf_row_selection selection, lf_lookup_job job, u8 *faults,
                            uint64_t first)
{
    const lf_bytecode code = {job.insns, job.directory, faults};
    const uint64_t end = LF_MIN(first + TASK_ROWS, selection.count);
    u64 bits = 0;

    for (uint64_t i = first; i < end; i++) {
        const u64 value = lf_lookup_one(&selection, &code, job.entry, i);

        if (job.size)
            lf_lookup_store(&job, i, value);
        else
            ((u64 *)job.out)[i / 64] = bits = (i % 64 ? bits : 0) | value << i % 64;
    }
}

/* The shorter the loop, the more of its cache misses overlap. So the usual case has one of its own.
 */
static void run_task(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const lf_lookup_args *args = arg;
    const lf_row_selection any = args->selection;
    const uint64_t tasks = lf_div_up(any.count, TASK_ROWS), first = index % tasks * TASK_ROWS;
    const lf_row_selection usual = {any.indices, NULL, any.bound, 1, any.count, any.form};

    if (any.stride == 1 && !any.validity)
        look_up_rows(usual, args->jobs[index / tasks], args->faults, first);
    else
        look_up_rows(any, args->jobs[index / tasks], args->faults, first);
}

static void run(lf_scope *s, lf_step *step, lf_stream stream)
{
    lookup_step *own = (lookup_step *)step;
    const uint64_t tasks = lf_div_up(own->args.selection.count, TASK_ROWS) * own->args.job_count;

    lf_parallel_for(s, own->threads, tasks, run_task, &own->args);
}

/* Copies the bytecode and the jobs to the plan's device, and returns where the jobs are. */
static const lf_lookup_job *place_jobs(lf_scope *s, const lf_lookup *lookup)
{
    const lf_compiler *compiler = lookup->compiler;
    const lf_image image = lf_image_of(compiler, lookup->jobs);
    char *copy = lf_plan_scratch(s, compiler->plan, image.size);

    if (!copy)
        return NULL;
    for (size_t i = 0; i < LF_ITEM_COUNT(*lookup->jobs, lf_lookup_job); i++) {
        lf_lookup_job *job = &LF_ITEMS(*lookup->jobs, lf_lookup_job)[i];

        if (!job->insns) {
            job->insns = (const lf_insn *)copy;
            job->directory = (const u32 *)(copy + image.directory_at);
        }
    }
    lf_write_image(s, compiler, lookup->jobs, compiler->plan->context, copy);
    return (const lf_lookup_job *)(copy + image.records_at);
}

void lf_lookup_close(lf_scope *s, lf_lookup *lookup)
{
    lf_lookup_args args;
    lookup_step *step;
    lf_plan *plan;

    if (!lf_ok(s) || lookup->jobs->size == 0)
        return;
    plan = lookup->compiler->plan;
    args.selection = lf_plan_selection(s, plan, &lookup->wanted);
    args.jobs = place_jobs(s, lookup);
    args.faults = plan->faults;
    args.job_count = LF_ITEM_COUNT(*lookup->jobs, lf_lookup_job);
    if (plan->context->gpu) {
        const uint64_t parts =
            LF_MIN(lf_div_up(args.selection.count, LF_TAKE_THREADS), INT32_MAX / args.job_count);

        lf_plan_launch_source(s, plan, LF_TAKE_SOURCE("lookup.cuh"),
                              (unsigned)(parts * args.job_count), LF_TAKE_THREADS, &args,
                              sizeof args);
    } else if ((step = lf_plan_add_step(s, plan, sizeof *step, run, NULL))) {
        step->threads = plan->context->threads;
        step->args = args;
        plan->measures[LF_PLAN_LAUNCHES]++;
    }
}
