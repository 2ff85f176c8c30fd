/* A query over a file of any size: a partial result for each batch of a scan, merged as they come.
 */
#include "sinks/query.h"

#include "scan/scan.h"

static lf_array *digest(lf_scope *s, const void *query, lf_context *context, lf_array *table)
{
    return lf_select_now(s, context, query, table, NULL);
}

/* The scan of just the columns that `query` reads, less the zones that its condition rules out. */
static lf_scan *open_scan(lf_scope *s, lf_context *context, lf_file *file, const lf_select *query,
                          const char *where, const lf_scan_options *given)
{
    bool *used = lf_scope_alloc(s, file->type->field_count, sizeof *used);
    const char **names = lf_scope_alloc(s, file->type->field_count + 1, sizeof(void *));
    lf_scan_options options;

    if (!lf_read_options(s, given, &options, sizeof options) ||
        !lf_require(s, !options.where, LF_INVALID,
                    "the condition of a query goes in lf_query_options") ||
        !lf_select_columns(s, query, file->type, used))
        return NULL;
    options.size = sizeof options;
    options.columns = names;
    options.column_count = 0;
    options.where = where;
    options.prune_only = true;
    for (size_t i = 0; i < file->type->field_count; i++)
        if (used[i])
            names[options.column_count++] = file->type->fields[i].name;
    return lf_scan_new(s, context, file, &options);
}

/* `sum`, whose reference it takes, with the next batch merged in. Sets *done after the last. */
static lf_array *add_batch(lf_scope *outer, lf_scan *scan, lf_array *sum, bool *done)
{
    lf_scope s = lf_scope_open(outer->err);
    lf_array *both[] = {lf_scope_own(&s, sum), lf_scan_batch(&s, scan)};

    *done = !both[1];
    if (both[1])
        sum = lf_select_merge(&s, scan->context, scan->digest_arg, lf_make_concat(&s, both, 2));
    outer->status = lf_scope_return(&s, sum, &sum);
    return sum;
}

static lf_array *query_file(lf_scope *s, lf_context *context, lf_file *file, const char *select,
                            const lf_query_options *options, const lf_scan_options *scan_options)
{
    const lf_select whole = lf_select_parse(s, select, options);
    lf_select part = whole;
    lf_array *sum;
    lf_scan *scan;

    if (!lf_given(s, context) || !lf_given(s, file))
        return NULL;
    part.partial = true;
    scan = open_scan(s, context, file, &part, part.where ? options->where : NULL, scan_options);
    if (!scan)
        return NULL;
    scan->digest = digest;
    scan->digest_arg = &part;

    /* The result over no rows shows any mistake before a segment is read. */
    sum = lf_retain(lf_select_now(s, lf_host_context(s, context), &part,
                                  lf_make_constant(s, scan->type, &(lf_scalar){{0}}, 0), NULL));
    for (bool done = false; sum && !done;)
        sum = add_batch(s, scan, sum, &done);
    return sum ? lf_select_merge(s, context, &whole, lf_scope_own(s, sum)) : NULL;
}

lf_status lf_file_query(lf_context *context, lf_file *file, const char *select,
                        const lf_query_options *options, const lf_scan_options *scan,
                        lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    return lf_scope_return(&s, query_file(&s, context, file, select, options, scan), out);
}
