#include "sinks/sort/select.h"

#include "ops/search.h"
#include "plan/cpu_executor.h"
#include "plan/launch.h"
#include "rewrite/plan_cache.h"
#include "sinks/sort/args.h"

/* On a GPU a group is whole tiles, and the widest of those have 2048 rows. */
#define LEAST_GPU_GROUP 2048
#define MOST_GPU_GROUP 4096
#define LEAST_CPU_GROUP 64

/* With so many, the second pass reads only a small part of the rows. */
#define GROUPS_PER_ROW_WANTED 32

#define LEAST_GAIN 4 /* Selecting pays only with this many rows to each candidate. */

typedef struct selecting {
    lf_object object;
    lf_select_args args;
} selecting;

/* The CPU half. A group lies within a tile. */

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define GROUP_LOOPS(T)                                                                             \
    LF_INLINE u64 find_least_##T(const T *keys, size_t rows)                                       \
    {                                                                                              \
        T found = keys[0];                                                                         \
                                                                                                   \
        for (size_t i = 0; i < rows; i++)                                                          \
            found = LF_MIN(found, keys[i]);                                                        \
        return found;                                                                              \
    }                                                                                              \
    LF_FOR_EACH_ISA(u64, least_##T, (const void *keys, size_t rows),                               \
                    return find_least_##T(keys, rows))
/* NOLINTEND(bugprone-macro-parentheses) */
LF_EACH_WORD(GROUP_LOOPS)

/* `origin` is the group's first row among all. */
static void append(const lf_select_args *args, const char *keys, size_t size, size_t rows,
                   u64 group, u64 origin)
{
    const lf_select_bounds bounds = *args->bounds;
    const u64 highest = LF_HIGHEST_CANDIDATE(&bounds, group);
    u16 found[LF_TILE_ROWS];
    u64 count = 0, at;

    for (size_t i = 0; i < rows; i++) {
        found[count] = (u16)i;
        count += lf_key_at(keys, size, i) <= highest;
    }
    at = __atomic_fetch_add(args->count, count, __ATOMIC_RELAXED);
    for (size_t i = 0; at + count <= bounds.capacity && i < count; i++) {
        memcpy((char *)bounds.keys + (at + i) * size, keys + found[i] * size, size);
        bounds.rows[at + i] = (u32)(origin + found[i]);
    }
}

static void select_part(lf_scope *s, const lf_part *part, void *state)
{
    static u64 (*const *const least[])(const void *, size_t) = LF_BY_WORD(least);
    const lf_select_args args = ((const selecting *)state)->args;
    const lf_ptype type = lf_root_type(part->program, 0);
    const size_t size = lf_ptype_size(type);
    const u64 end = part->first + part->rows;
    u64 tile = part->first, group = part->span->first_block + part->first / args.group_rows;

    lf_part_eval(part, tile, NULL);
    for (u64 row = part->first; row < end; row += args.group_rows, group++) {
        const size_t rows = LF_MIN(end - row, args.group_rows);
        const char *keys;

        if (args.bounds && !LF_HAS_CANDIDATES(args.bounds, group))
            continue;
        if (row - tile >= LF_TILE_ROWS) {
            tile = row - row % LF_TILE_ROWS;
            lf_part_eval(part, tile, NULL);
        }
        keys = (const char *)lf_part_root(part, 0) + (row - tile) * size;
        if (args.bounds)
            append(&args, keys, size, rows, group, part->span->start + row);
        else
            args.minima[group] = least[lf_width_index(type)][part->context->isa](keys, rows);
    }
}

/* Planning */

static uint64_t least_group_rows(const lf_context *context)
{
    return context->gpu ? LEAST_GPU_GROUP : LEAST_CPU_GROUP;
}

bool lf_is_selectable(const lf_context *context, uint64_t rows, uint64_t k)
{
    return k && k <= rows / least_group_rows(context) / 2;
}

static uint64_t group_rows_for(const lf_context *context, lf_select_job job)
{
    uint64_t rows = context->gpu ? MOST_GPU_GROUP : LF_TILE_ROWS;

    while (rows > least_group_rows(context) &&
           job.keys->is.length / rows < job.k * GROUPS_PER_ROW_WANTED)
        rows /= 2;
    return rows;
}

static uint64_t block_rows(const lf_sink *sink, const lf_program *program, lf_policy *policy)
{
    return policy->threads / 32 * ((const lf_select_args *)sink->args)->group_rows;
}

/* Plans either pass. The first answers with the minima, and the second with the count of the
 * candidates. */
static lf_buffer *plan_pass(lf_scope *s, lf_plan *plan, const lf_sink_job *job, lf_node **keys,
                            const void *bounds)
{
    const uint64_t group_rows = *(const uint64_t *)job->arg;
    selecting *state = lf_plan_keep(s, plan, lf_scope_new(s, sizeof *state, NULL));
    lf_pass *pass = lf_pass_new(s, plan);
    lf_buffer *answers;
    uint64_t groups;

    if (!lf_ok(s))
        return NULL;
    pass->unit_rows = group_rows; /* Both passes must number the groups alike. */
    lf_plan_keep(s, plan, *keys);
    lf_pass_add(s, pass, keys, 1, (lf_span){0});
    groups = lf_pass_number(s, pass, group_rows);
    if (!(answers = lf_plan_buffer(s, plan, job->parameters ? sizeof(u32) : groups * sizeof(u64))))
        return NULL;
    if (job->parameters) {
        state->args = (lf_select_args){group_rows, bounds, .count = (u32 *)answers->data};
        lf_plan_clear(s, plan, answers->data, answers->size);
    } else {
        state->args = (lf_select_args){group_rows, .minima = (u64 *)answers->data};
    }
    if (plan->context->gpu)
        lf_plan_launch(s, pass,
                       &(lf_sink){"sinks/sort/select.cuh", "SelectRows", &state->args,
                                  sizeof state->args, .adjust = block_rows});
    else
        lf_plan_on_cpu(s, pass, select_part, state);
    return answers;
}

/* The first pass has no `bounds`. The answers are on the host. */
static const lf_buffer *run_pass(lf_scope *s, lf_context *context, lf_select_job job,
                                 const lf_buffer *bounds, lf_stream stream)
{
    const uint64_t key[] = {group_rows_for(context, job), bounds != NULL};

    return lf_run_job(s, context,
                      &(lf_sink_job){.plan = plan_pass,
                                     .arg = key,
                                     .trees = &job.keys,
                                     .count = 1,
                                     .key = &(lf_bytes){(char *)key, sizeof key},
                                     .parameters = bounds ? bounds->data : NULL,
                                     .parameter_bytes = bounds ? bounds->size : 0,
                                     .answers_on = LF_HOST},
                      job.memo, stream);
}

/* Between the passes */

/* Puts `key` in place of the greatest of a heap. */
static void replace_greatest(u64 *heap, size_t count, u64 key)
{
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1] > heap[child];
        if (heap[child] <= key)
            break;
        heap[at] = heap[child];
    }
    heap[at] = key;
}

static u64 kth_least(lf_scope *s, const u64 *keys, size_t count, size_t k)
{
    u64 *heap = lf_scope_alloc(s, k, sizeof *heap);

    if (!heap)
        return 0;
    memset(heap, 0xff, k * sizeof *heap);
    for (size_t i = 0; i < count; i++)
        if (keys[i] < heap[0])
            replace_greatest(heap, k, keys[i]);
    return heap[0];
}

/* Sets the bounds of the candidates, and returns how many groups have some. The sort is stable, so
 * of the groups that tie for the last place the earliest win. */
static uint64_t choose_groups(lf_scope *s, const u64 *minima, size_t groups, lf_select_job job,
                              lf_select_bounds *bounds)
{
    const u64 threshold = kth_least(s, minima, groups, job.k);
    u64 *const has_candidates = (u64 *)(bounds + 1);
    uint64_t chosen = 0;

    for (size_t i = 0; i < groups; i++)
        chosen += minima[i] < threshold;
    for (size_t i = 0; i < groups; i++) {
        if (minima[i] > threshold || (minima[i] == threshold && chosen >= job.k && !job.is_prefix))
            continue;
        has_candidates[i / 64] |= UINT64_C(1) << i % 64;
        if (minima[i] == threshold) {
            bounds->last_group = i;
            chosen++;
        }
    }
    bounds->threshold = threshold;
    if (job.is_prefix) /* A tie in any later group may yet come first. */
        bounds->last_group = groups;
    return chosen;
}

bool lf_select_candidates(lf_scope *s, lf_context *context, lf_select_job job, lf_stream stream,
                          lf_candidates *out)
{
    const lf_buffer *minima = lf_ok(s) ? run_pass(s, context, job, NULL, stream) : NULL, *counted;
    const size_t groups = minima ? minima->size / sizeof(u64) : 0;
    lf_buffer *parameters =
        lf_buffer_copy(s, NULL, sizeof(lf_select_bounds) + lf_div_up(groups, 64) * sizeof(u64));
    lf_select_bounds *bounds;
    lf_buffer *keys, *rows;
    uint64_t chosen;

    if (!lf_ok(s))
        return false;
    bounds = (lf_select_bounds *)parameters->data;
    chosen = choose_groups(s, (const u64 *)minima->data, groups, job, bounds);
    bounds->capacity =
        LF_MIN(chosen * group_rows_for(context, job), job.keys->is.length / LEAST_GAIN);
    keys = lf_allocate(s, context, context->device,
                       lf_ptype_bytes(job.keys->is.type, bounds->capacity));
    if (!(rows = lf_allocate(s, context, context->device, bounds->capacity * sizeof(u32))))
        return false;
    bounds->keys = keys->data;
    bounds->rows = (u32 *)rows->data;
    counted = run_pass(s, context, job, parameters, stream);
    if (!counted || *(const u32 *)counted->data > bounds->capacity)
        return false;
    out->keys = lf_node_plain(s, job.keys->is.type, keys, *(const u32 *)counted->data);
    out->rows = lf_node_plain(s, LF_U32, rows, *(const u32 *)counted->data);
    return lf_ok(s);
}
