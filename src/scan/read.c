/* lf_file_read. Planning the decode of a large file takes as long as its bytes take on the bus, so
 * its columns go in groups. The largest is loaded first, alone. It is then planned while the others
 * are on the bus, side by side. */
#include "scan/load.h"

#include "sinks/decode.h"

#include <stdlib.h>

#define GROUPS 6
#define LEAST_GROUP_BYTES (UINT64_C(32) << 20)

typedef struct column {
    size_t place; /* in the result */
    uint64_t bytes;
} column;

typedef struct group {
    lf_projection projection;
    uint64_t bytes;
    lf_array *decoded;
} group;

typedef struct reading {
    lf_context *context;
    const lf_file *file;
    const lf_request *request;
    lf_selection rows;
    pthread_t caller;
    uint64_t bytes;
    atomic_uint_least64_t bytes_done;
    lf_array *first; /* that group, loaded */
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

static int largest_first(const void *left, const void *right)
{
    const column *a = left, *b = right;

    return a->bytes != b->bytes ? (a->bytes < b->bytes ? 1 : -1) : (a->place > b->place ? 1 : -1);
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
        columns[i] = (column){i, stored_bytes(r->file, all.columns[i])};
    qsort(columns, all.count, sizeof *columns, largest_first);
    for (size_t i = 0; i < all.count; i++) {
        if (!last || last->bytes > LF_MAX(r->bytes / GROUPS, LEAST_GROUP_BYTES)) {
            last = &r->groups[r->group_count++];
            last->projection.columns = indices + i;
        }
        indices[i] = all.columns[columns[i].place];
        last->projection.count++;
        last->bytes += columns[i].bytes;
    }
    return columns;
}

/* Progress counts in rows, as if the read went down the file. */
static uint64_t rows_for(const reading *r, uint64_t bytes)
{
    const lf_range rows = r->request->rows;

    return (uint64_t)((double)bytes / (double)r->bytes * (double)(rows.end - rows.first));
}

static lf_array *load_group(lf_scope *s, reading *r, const group *g)
{
    const uint64_t done = r->bytes_done;
    const lf_progress progress = {&r->request->options,
                                  {rows_for(r, done), rows_for(r, done + g->bytes)},
                                  rows_for(r, r->bytes),
                                  r->caller};
    lf_request own = *r->request;
    lf_array *table;

    own.needed = g->projection;
    table = lf_request_load(s, r->context, r->file, &own, r->rows, &progress);
    r->bytes_done += g->bytes;
    return table;
}

static void read_group(lf_scope *s, void *arg, size_t index, size_t worker)
{
    reading *r = arg;
    group *g = &r->groups[index];
    lf_array *table = index ? load_group(s, r, g) : r->first;

    g->decoded = lf_retain(lf_decode_now(s, r->context, table, NULL));
}

static lf_array *read_groups(lf_scope *s, reading *r, const column *columns)
{
    const size_t count = r->request->projection.count;
    const char **names = lf_scope_alloc(s, count, sizeof(void *));
    lf_array **fields = lf_scope_alloc(s, count, sizeof(void *));

    if ((r->first = load_group(s, r, &r->groups[0])))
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
    if (r.group_count > 1 && !lf_request_filters(&request))
        return lf_scope_return(&s, read_groups(&s, &r, columns), out);
    table = lf_request_load(&s, context, file, &request, r.rows, &progress);
    table = lf_request_decode(&s, context, &request, table);
    return lf_scope_return(&s, table, out);
}
