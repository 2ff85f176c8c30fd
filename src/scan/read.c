/* lf_file_read. The columns of a large file go in groups, which form a pipeline: while one is on
 * the bus, those before it are planned and decoded. */
#include "scan/load.h"

#include "sinks/decode.h"

#include <stdlib.h>

#define GROUPS 12
#define LEAST_GROUP_BYTES (UINT64_C(32) << 20)

typedef struct column {
    size_t place; /* in the result */
    uint64_t bytes;
    bool is_fixed; /* in width */
} column;

typedef struct group {
    struct reading *reading;
    lf_projection projection;
    uint64_t bytes;
    atomic_uint_least64_t bytes_done;
    lf_array *decoded;
} group;

typedef struct reading {
    lf_context *context;
    const lf_file *file;
    const lf_request *request;
    lf_selection rows;
    pthread_t caller;
    uint64_t bytes;
    size_t group_count;
    group groups[GROUPS + 1];
} reading;

/* 0 if the files do not keep their columns apart. */
static uint64_t stored_bytes(const lf_file *file, size_t index)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < file->volume_count; i++) {
        const lf_layout *root = file->volumes[i]->layout;
        const size_t count = file->type->field_count;

        if (root->kind == LF_LAYOUT_STRUCT && root->child_count >= count)
            bytes += root->children[root->child_count - count + index].bytes;
    }
    return bytes;
}

/* The more work a byte leaves once it is on the device, the sooner it goes: strings and lists from
 * the largest down, and then the other columns from the best compressed on. */
static int compare_columns(const void *left, const void *right)
{
    const column *a = left, *b = right;

    if (a->is_fixed != b->is_fixed)
        return a->is_fixed ? 1 : -1;
    if (a->bytes != b->bytes)
        return (a->bytes > b->bytes) == a->is_fixed ? 1 : -1;
    return a->place > b->place ? 1 : -1;
}

/* Returns the columns in the order of their groups. */
static const column *make_groups(lf_scope *s, reading *r)
{
    const lf_projection all = r->request->projection;
    column *columns = lf_scope_alloc(s, all.count, sizeof *columns);
    size_t *indices = lf_scope_alloc(s, all.count, sizeof *indices);
    group *last = NULL;

    if (!lf_ok(s))
        return NULL;
    for (size_t i = 0; i < all.count; r->bytes += columns[i++].bytes)
        columns[i] = (column){i, stored_bytes(r->file, all.columns[i]),
                              lf_type_is_fixed_width(r->file->type->fields[all.columns[i]].type)};
    qsort(columns, all.count, sizeof *columns, compare_columns);
    for (size_t i = 0; i < all.count; i++) {
        if (!last || last->bytes > LF_MAX(r->bytes / GROUPS, LEAST_GROUP_BYTES)) {
            last = &r->groups[r->group_count++];
            last->reading = r;
            last->projection.columns = indices + i;
        }
        indices[i] = all.columns[columns[i].place];
        last->projection.count++;
        last->bytes += columns[i].bytes;
    }
    return columns;
}

/* A group counts its bytes, and the caller gets rows, as if the read went down the file. */
static bool report(void *arg, uint64_t done, uint64_t total)
{
    group *g = arg;
    const reading *r = g->reading;
    const uint64_t rows = r->request->rows.end - r->request->rows.first;
    double bytes = 0;

    g->bytes_done = LF_MAX(g->bytes_done, done);
    for (size_t i = 0; i < r->group_count; i++)
        bytes += (double)r->groups[i].bytes_done;
    return r->request->options.progress(r->request->options.user,
                                        (uint64_t)(bytes / (double)r->bytes * (double)rows), rows);
}

static void read_group(lf_scope *s, void *arg, size_t index, size_t worker)
{
    reading *r = arg;
    group *g = &r->groups[index];
    const lf_scan_options own = {.progress = r->request->options.progress ? report : NULL, g};
    const lf_progress progress = {&own, {0, g->bytes}, g->bytes, r->caller};
    lf_request request = *r->request;
    lf_array *table;

    request.needed = g->projection;
    table = lf_request_load(s, r->context, r->file, &request, r->rows, &progress);
    g->bytes_done = g->bytes;
    g->decoded = lf_retain(lf_decode_now(s, r->context, table, NULL));
}

static lf_array *read_groups(lf_scope *s, reading *r, const column *columns)
{
    const size_t count = r->request->projection.count;
    const char **names = lf_scope_alloc(s, count, sizeof(void *));
    lf_array **fields = lf_scope_alloc(s, count, sizeof(void *));

    lf_parallel_for(s, r->context->threads, r->group_count, read_group, r);
    for (size_t g = 0; g < r->group_count; g++) {
        const lf_array *table = r->groups[g].decoded;

        if (table)
            lf_scope_own(s, r->groups[g].decoded);
        for (size_t i = 0; lf_ok(s) && i < table->child_count; i++, columns++) {
            names[columns->place] = table->type->fields[i].name;
            fields[columns->place] = table->children[i];
        }
    }
    if (!lf_ok(s))
        return NULL;
    return lf_make_struct(s, names, fields, count, fields[0]->length,
                          r->groups[0].decoded->validity);
}

lf_status lf_file_read(lf_context *context, lf_file *file, const lf_scan_options *options,
                       lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    const lf_request request = lf_request_read(&s, file, options);
    const lf_progress progress = lf_progress_of(&request);
    reading r = {context, file, &request, .caller = pthread_self()};
    const column *columns;
    lf_array *table;

    if (!lf_given(&s, context))
        return lf_scope_return(&s, NULL, out);
    r.rows = lf_request_rows(&s, context, file, &request);
    columns = make_groups(&s, &r);
    if (r.group_count > 1 && !lf_request_filters(&request) &&
        lf_progress_report(&s, &progress, 0, 1))
        return lf_scope_return(&s, read_groups(&s, &r, columns), out);
    table = lf_request_load(&s, context, file, &request, r.rows, &progress);
    table = lf_request_decode(&s, context, &request, table);
    return lf_scope_return(&s, table, out);
}
