#include "plan/launch.h"

#include "cuda/gpu.h"
#include "runtime/transfer.h"

#include <string.h>

#define MOST_GRID_X (UINT32_C(1) << 30)
#define MOST_GRID_Y 65535
#define MOST_QUEUED_BYTES 65536
#define MOST_LONE_BYTES 2048 /* of the 4096 that kernel parameters may take */

/* The first kernel parameter. For a lone piece, its descriptor stands in place of `table`. */
typedef struct pieces_head {
    uint8_t *faults;
    _Alignas(16) const char *table;
} pieces_head;

typedef struct launch {
    lf_step step;
    void *function;
    unsigned blocks, threads;
    bool overlaps;
    bool is_predecoded; /* It loads what the launch before it stores, so it never overlaps. */
    size_t pieces, stride;
    lf_bytes head, args;

    /* Until the plan is sealed. The first two are only for a kernel that is yet to be loaded. */
    lf_bytes source, shape, table;
} launch;

static void run(lf_scope *s, lf_step *step, lf_stream stream)
{
    static const cu_launch_attribute overlap = {CU_LAUNCH_PROGRAMMATIC_SERIALIZATION, {1}};
    const launch *l = (launch *)step;
    cu_launch config = {{l->blocks, 1, 1}, {l->threads, 1, 1}, 0, stream, &overlap, l->overlaps};
    void *params[] = {l->head.data, l->args.data};
    pieces_head later;

    for (size_t done = 0; done < l->pieces; done += MOST_GRID_Y) {
        if (done) {
            params[0] = memcpy(&later, l->head.data, sizeof later);
            later.table += done * l->stride;
        }
        config.grid[1] = (unsigned)LF_MIN(l->pieces - done, MOST_GRID_Y);
        (void)lf_cu(s, cuLaunchKernelEx, &config, l->function, params, NULL);
        config.attribute_count = 0;
    }
}

static void finalize(void *self)
{
    launch *l = self;

    lf_bytes_free(&l->head);
    lf_bytes_free(&l->args);
    lf_bytes_free(&l->source);
    lf_bytes_free(&l->shape);
    lf_bytes_free(&l->table);
}

static launch *add_launch(lf_scope *s, lf_plan *plan, const void *args, size_t args_size)
{
    launch *l = lf_plan_add_step(s, plan, sizeof *l, run, finalize);

    if (!l)
        return NULL;
    l->pieces = 1;
    lf_bytes_add(s, &l->head, &(pieces_head){.faults = plan->faults}, sizeof(pieces_head));
    lf_bytes_add(s, &l->args, args, args_size);
    lf_bytes_add(s, &l->args, NULL, 16); /* for the padding that the device may see */
    lf_bytes_add(s, &plan->launches, &l, sizeof(void *));
    return lf_ok(s) ? l : NULL;
}

void lf_plan_launch_source(lf_scope *s, lf_plan *plan, const char *source, unsigned blocks,
                           unsigned threads, const void *args, size_t args_size)
{
    launch *l = blocks ? add_launch(s, plan, args, args_size) : NULL;

    if (l) {
        l->blocks = blocks;
        l->threads = threads;
        if (!(l->function = lf_gpu_kernel_of(s, plan->context->gpu, source, strlen(source), NULL)))
            lf_bytes_add(s, &l->source, source, strlen(source));
    }
}

void lf_plan_overlap(lf_scope *s, lf_plan *plan)
{
    launch *const *launches = LF_ITEMS(plan->launches, launch *);
    const size_t count = LF_ITEM_COUNT(plan->launches, void *);

    if (lf_ok(s) && !launches[count - 1]->is_predecoded)
        launches[count - 1]->overlaps = plan->context->gpu->overlaps_launches;
}

static bool is_aligned(const lf_program *program, const lf_sink *sink, const lf_span *span,
                       unsigned vector)
{
    for (size_t i = 0; i < program->length; i++) {
        const lf_instr *instr = &program->code[i];

        if (instr->op->is_aligned &&
            !instr->op->is_aligned(instr, (const char *)span + instr->args_at, vector))
            return false;
    }
    return !sink->is_aligned || sink->is_aligned(program, span, vector);
}

/* The grid is a rectangle, so that a block finds its piece with no search. A long piece takes
 * several of its rows. This is the widest rectangle in which few blocks are idle. */
static uint64_t grid_width(const lf_span *const *spans, size_t count, uint64_t block_rows)
{
    uint64_t busy = 0, width = 1;

    for (size_t i = 0; i < count; i++) {
        busy += lf_div_up(spans[i]->rows, block_rows);
        width = LF_MAX(width, lf_div_up(spans[i]->rows, block_rows));
    }
    for (width = LF_MIN(width, MOST_GRID_X);; width = lf_div_up(width, 2)) {
        uint64_t blocks = 0;

        for (size_t i = 0; i < count; i++)
            blocks += lf_div_up(spans[i]->rows, width * block_rows) * width;
        if (blocks - busy <= busy / 16 + 256)
            return width;
    }
}

/* Appends all that the kernel's source depends on. False for a program with code of the caller's,
 * whose address may later stand for other code. No source starts with a zero, as a shape does. */
static bool write_shape(lf_scope *s, lf_bytes *shape, const lf_program *program,
                        const lf_sink *sink, lf_policy policy, bool lone)
{
    const uint64_t numbers[] = {
        0,           policy.threads, policy.vector,   policy.unroll,      policy.min_blocks,
        policy.load, lone,           program->length, program->root_count};

    for (size_t i = 0; i < program->length; i++)
        if (program->code[i].source)
            return false;
    lf_bytes_add(s, shape, numbers, sizeof numbers);
    lf_bytes_add(s, shape, program->code, program->length * sizeof *program->code);
    lf_bytes_add(s, shape, program->roots, program->root_count * sizeof *program->roots);
    lf_bytes_add(s, shape, sink->header, strlen(sink->header) + 1);
    return lf_bytes_add(s, shape, sink->name, strlen(sink->name));
}

static void launch_pieces(lf_scope *s, const lf_pass *pass, const lf_group *group,
                          const lf_sink *sink, const lf_span *const *spans, size_t count,
                          unsigned vector)
{
    const lf_program *program = &group->program;
    launch *l = count ? add_launch(s, pass->plan, sink->args, sink->args_size) : NULL;
    uint64_t block_rows;
    lf_policy policy;
    bool lone;

    if (!l)
        return;
    policy = sink->tuned ? lf_policy_tuned(pass->plan->context, program, vector, pass->rows)
                         : lf_policy_default(program, vector);
    block_rows = sink->adjust ? sink->adjust(sink, program, &policy) : lf_policy_block_rows(policy);
    l->threads = policy.threads;
    l->blocks = (unsigned)grid_width(spans, count, block_rows);
    l->stride = program->stride;
    l->is_predecoded = group->stores != NULL;
    for (size_t i = 0; i < count; i++) {
        for (uint64_t skip = 0; lf_ok(s) && skip < spans[i]->rows; skip += l->blocks * block_rows) {
            lf_span *copy = lf_bytes_add(s, &l->table, spans[i], l->stride);

            if (copy)
                copy->skip = skip;
        }
    }
    l->pieces = l->table.size / l->stride;

    /* Among other pieces a lone one takes the table form too, which spares a second kernel. */
    lone = l->pieces == 1 && pass->piece_count <= 2 && l->stride <= MOST_LONE_BYTES;
    if (lone) {
        l->head.size = offsetof(pieces_head, table);
        lf_bytes_add(s, &l->head, l->table.data, l->stride);
        lf_bytes_free(&l->table);
    }
    if (write_shape(s, &l->shape, program, sink, policy, lone))
        l->function =
            lf_gpu_kernel_of(s, pass->plan->context->gpu, l->shape.data, l->shape.size, NULL);
    if (!l->function)
        lf_write_kernel(s, &l->source, program, sink, policy, lone);
}

void lf_plan_launch(lf_scope *s, lf_pass *pass, const lf_sink *sink)
{
    const lf_pass *stored = NULL; /* the round that is in scratch */

    for (size_t g = 0; lf_ok(s) && g < lf_pass_group_count(pass); g++) {
        const lf_group *group = lf_pass_group(pass, g);
        const lf_program *program = &group->program;
        const unsigned vector = lf_widest_vector(program, sink->writes_roots);
        const size_t count = lf_group_size(group);
        const lf_span **spans = lf_scope_alloc(s, 2 * count, sizeof(void *));
        size_t aligned = 0, unaligned = 0;

        if (group->stores && group->stores != stored) {
            lf_plan_launch(s, group->stores, &lf_store_sink);
            stored = group->stores;
        }
        for (size_t i = 0; spans && i < count; i++) {
            const lf_span *span = lf_group_piece(group, i);

            if (vector > 1 && is_aligned(program, sink, span, vector))
                spans[aligned++] = span;
            else
                spans[count + unaligned++] = span;
        }
        if (spans) {
            launch_pieces(s, pass, group, sink, spans, aligned, vector);
            launch_pieces(s, pass, group, sink, spans + count, unaligned, 1);
        }
    }
}

bool lf_pass_is_one_launch(const lf_pass *pass, const lf_sink *sink)
{
    const lf_group *group;
    size_t aligned = 0;
    unsigned vector;

    if (lf_pass_group_count(pass) != 1)
        return false;
    group = lf_pass_group(pass, 0);
    vector = lf_widest_vector(&group->program, sink->writes_roots);
    for (size_t i = 0; vector > 1 && i < lf_group_size(group); i++)
        aligned += is_aligned(&group->program, sink, lf_group_piece(group, i), vector);
    return aligned == 0 || aligned == lf_group_size(group);
}

/* The driver takes a copy of a small table at once, and sends it ahead of the plan's launches. So
 * the host does not wait for the bus, which other threads may keep full. */
static void send_table(lf_scope *s, lf_plan *plan, void *to, const lf_bytes *table)
{
    if (!plan->runs_once || table->size > MOST_QUEUED_BYTES) {
        lf_copy_to_gpu(s, plan->context, to, table->data, table->size);
    } else if (lf_gpu_enter(s, plan->context->gpu)) {
        plan->in_flight = true;
        (void)lf_cu(s, cuMemcpyHtoDAsync, to, table->data, table->size, plan->stream);
        lf_gpu_leave();
    }
}

static void upload_tables(lf_scope *s, lf_plan *plan, launch *const *launches, size_t count)
{
    lf_bytes *all = lf_bytes_new(s);
    char *table;

    for (size_t i = 0; i < count; i++)
        lf_bytes_add(s, all, launches[i]->table.data, launches[i]->table.size);
    if (!lf_ok(s) || !all->size || !(table = lf_plan_scratch(s, plan, all->size)))
        return;
    send_table(s, plan, table, all);
    for (size_t i = 0; i < count; table += launches[i++]->table.size)
        if (launches[i]->table.size)
            LF_ITEMS(launches[i]->head, pieces_head)->table = table;
}

/* Many launches may lack the same kernel, and the first thread that claims it builds it. */
static void load_kernels(lf_scope *s, lf_plan *plan, launch *const *launches, size_t count)
{
    lf_gpu *gpu = plan->context->gpu;
    const char **sources = lf_scope_alloc(s, count, sizeof(void *));
    void **functions = lf_scope_alloc(s, count, sizeof(void *));
    size_t missing = 0;

    for (size_t i = 0; lf_ok(s) && i < count; i++)
        if (!launches[i]->function)
            sources[missing++] = launches[i]->source.data;
    if (!lf_ok(s) || !lf_gpu_kernels(s, gpu, plan->context->threads, sources, missing, functions,
                                     &plan->measures[LF_PLAN_COMPILED]))
        return;
    for (launch *const *l = launches; l < launches + count; l++) {
        if ((*l)->function)
            continue;
        (*l)->function = *functions++;
        if ((*l)->shape.size)
            lf_gpu_kernel_of(s, gpu, (*l)->shape.data, (*l)->shape.size, (*l)->function);
    }
}

static size_t count_kernels(lf_scope *s, launch *const *launches, size_t count)
{
    lf_map seen = {0};
    size_t distinct;

    for (size_t i = 0; i < count; i++)
        lf_map_at(s, &seen, launches[i]->function, 0);
    distinct = seen.count;
    lf_map_free(&seen);
    return distinct;
}

void lf_launches_seal(lf_scope *s, lf_plan *plan)
{
    launch *const *launches = LF_ITEMS(plan->launches, launch *);
    const size_t count = LF_ITEM_COUNT(plan->launches, void *);
    const uint64_t start = lf_nanos();

    load_kernels(s, plan, launches, count);
    plan->measures[LF_PLAN_COMPILE_NANOS] = lf_nanos() - start;
    plan->measures[LF_PLAN_KERNELS] = count_kernels(s, launches, count);
    upload_tables(s, plan, launches, count);
    for (size_t i = 0; i < count; i++) {
        plan->measures[LF_PLAN_LAUNCHES] += lf_div_up(launches[i]->pieces, MOST_GRID_Y);
        lf_bytes_free(&launches[i]->source);
        lf_bytes_free(&launches[i]->shape);
        lf_bytes_free(&launches[i]->table);
    }
}
