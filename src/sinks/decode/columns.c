#include "sinks/decode/columns.h"

#include "array/variable.h"
#include "cuda/gpu.h"
#include "runtime/side_stream.h"
#include "sinks/take/column.h"

/* Fixed-width columns share their launches, until they have this many chunks to plan. */
#define GROUP_CHUNKS 1024

typedef struct group {
    size_t first, count; /* in `order` */
    lf_array *result;
} group;

typedef struct job {
    lf_context *context;
    const lf_array *table;
    lf_columns_fn *make;
    const void *arg;
    size_t *order; /* the columns, group after group */
    group *groups;
    size_t group_count;
} job;

/* Strings and lists come first, as they take longest. */
static void form_groups(job *j)
{
    size_t placed = 0, chunks = GROUP_CHUNKS;

    for (size_t is_fixed = 0; is_fixed < 2; is_fixed++) {
        for (size_t i = 0; i < j->table->child_count; i++) {
            const lf_array *column = j->table->children[i];

            if (lf_type_is_fixed_width(column->type) != is_fixed)
                continue;
            if (chunks >= GROUP_CHUNKS) {
                j->groups[j->group_count++].first = placed;
                chunks = 0;
            }
            j->groups[j->group_count - 1].count++;
            j->order[placed++] = i;
            chunks += is_fixed ? lf_count_chunks(column) : GROUP_CHUNKS;
        }
    }
}

static void make_group(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const job *j = arg;
    group *g = &j->groups[index];
    const char **names = lf_scope_alloc(s, g->count, sizeof(void *));
    lf_array **columns = lf_scope_alloc(s, g->count, sizeof(void *)), *part;
    lf_stream stream = lf_side_stream(s, j->context);

    for (size_t i = 0; lf_ok(s) && i < g->count; i++) {
        names[i] = j->table->type->fields[j->order[g->first + i]].name;
        columns[i] = j->table->children[j->order[g->first + i]];
    }
    part = lf_make_struct(s, names, columns, g->count, j->table->length, NULL);
    if (part)
        g->result = lf_retain(j->make(s, j->context, part, j->arg, stream));
}

static lf_array *reassemble(lf_scope *s, const job *j)
{
    lf_array **columns = lf_scope_alloc(s, j->table->child_count, sizeof(void *));

    if (!columns)
        return NULL;
    for (const group *g = j->groups; g < j->groups + j->group_count; g++)
        for (size_t i = 0; i < g->count; i++)
            columns[j->order[g->first + i]] = g->result->children[i];
    return lf_make_array(s, lf_type_over(s, j->table->type, columns), j->groups->result->length,
                         NULL, NULL, columns, j->table->child_count);
}

/* Each group counts its bytes by itself, so a limit must be one that the card reaches first. */
static bool suits_groups(const lf_context *context, const lf_array *array)
{
    return context->gpu && array->type->kind == LF_KIND_STRUCT && !array->validity &&
           !array->on_host && lf_threads_count(context->threads) > 1 &&
           context->options.max_decoded_bytes >= context->gpu->memory_bytes;
}

lf_array *lf_by_columns(lf_scope *s, lf_context *context, lf_array *array, lf_columns_fn *make,
                        const void *arg, lf_stream stream)
{
    job j = {context, array, make, arg};
    lf_array *result;

    if (!lf_given(s, context) || !lf_given(s, array))
        return NULL;
    if (suits_groups(context, array)) {
        j.order = lf_scope_alloc(s, array->child_count, sizeof *j.order);
        if ((j.groups = lf_scope_alloc(s, array->child_count, sizeof *j.groups)))
            form_groups(&j);
    }
    if (j.group_count < 2)
        return lf_ok(s) ? make(s, context, array, arg, stream) : NULL;
    lf_gpu_wait(s, context->gpu, stream);
    lf_parallel_for(s, context->threads, j.group_count, make_group, &j);
    result = reassemble(s, &j);
    for (size_t i = 0; i < j.group_count; i++)
        lf_release(j.groups[i].result);
    return result;
}
