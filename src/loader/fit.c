/* Fitting a vocabulary: a group by for each column of each batch, and another to merge those. The
 * batches stay compressed, so that a dictionary is counted by its codes. */
#include "loader/tensors.h"

#include "runtime/side_stream.h"
#include "runtime/transfer.h"
#include "scan/query.h"
#include "sinks/decode/decode.h"

#include <inttypes.h>

/* The counts of one column so far. The later tables wait until they have as many rows as the first,
 * so that merging takes time in proportion to the rows. */
typedef struct tally {
    lf_bytes tables; /* references to tables of the columns "value" and "n" */
    uint64_t rows;   /* in all of them */
} tally;

typedef struct fitting {
    lf_object object;
    lf_context *context;
    const lf_vocabulary_options *options;
    const lf_type *columns; /* that are counted */
    const lf_expr *where;   /* or NULL */
    lf_array *batch;        /* of those columns and the condition's, in the order of the file */
    lf_node *kept;          /* its rows that count; NULL for all */
    size_t count;
    tally tallies[];
} fitting;

static lf_array *first_table(const tally *t)
{
    return LF_ITEMS(t->tables, lf_array *)[0];
}

static void add_table(lf_scope *s, tally *t, lf_array *table)
{
    if (!lf_bytes_add(s, &t->tables, &table, sizeof(void *)))
        return;
    lf_retain(table);
    t->rows += table->length;
}

static void clear(tally *t)
{
    for (size_t i = 0; i < LF_ITEM_COUNT(t->tables, void *); i++)
        lf_release(LF_ITEMS(t->tables, lf_array *)[i]);
    lf_bytes_free(&t->tables);
    *t = (tally){0};
}

/* `by` takes the place of all the tables. The scope must own it. */
static void replace(lf_scope *s, tally *t, lf_array *by)
{
    clear(t);
    add_table(s, t, by);
}

static void finalize(void *self)
{
    fitting *job = self;

    for (size_t i = 0; i < job->count; i++)
        clear(&job->tallies[i]);
}

static lf_array *by_value(lf_scope *s, lf_context *context, lf_array *table, const char *select,
                          lf_query_options options, lf_stream stream)
{
    options.size = sizeof options;
    options.group_by = "value";
    if (!lf_ok(s) ||
        (s->status = lf_query(context, table, select, &options, stream, &table, s->err)))
        return NULL;
    return lf_scope_own(s, table);
}

static lf_array *merge(lf_scope *s, lf_context *context, const tally *t, lf_query_options options,
                       lf_stream stream)
{
    lf_array *all =
        lf_make_concat(s, LF_ITEMS(t->tables, lf_array *), LF_ITEM_COUNT(t->tables, void *));

    return by_value(s, context, all, "value, sum(n) as n", options, stream);
}

/* Ties between counts go by the bytes of the values, whatever order their writer gave them. */
static lf_array *unordered(lf_scope *s, lf_array *column)
{
    lf_type spec = lf_type_spec(column->type);

    spec.has_own_order = false;
    return lf_make_retyped(s, column, lf_type_new(s, &spec));
}

/* Decoding a list leaves out whatever lies under its nulls. */
static lf_array *values_to_count(lf_scope *s, const fitting *job, const char *name,
                                 lf_stream stream)
{
    const lf_array *table = job->batch;
    lf_array *column = lf_make_masked(s, table->children[lf_type_find(table->type, name).field],
                                      lf_validity_and(s, table->validity, job->kept));

    if (column && lf_is_list(column->type) &&
        (column = lf_decode_now(s, job->context, lf_variable_lists(s, column), stream)))
        column = column->children[0];
    if (!lf_require(s, !column->type->field_count, LF_INVALID, "a vocabulary cannot hold %s",
                    lf_type_name(s, column->type)) ||
        !(column = unordered(s, column)))
        return NULL;
    return lf_make_struct(s, (const char *[]){"value"}, &column, 1, column->length, NULL);
}

static void count_column(lf_scope *s, void *arg, size_t index, size_t worker)
{
    fitting *job = arg;
    tally *t = &job->tallies[index];
    const char *name = job->columns->fields[index].name;
    lf_stream stream = lf_side_stream(s, job->context);
    lf_array *counts =
        by_value(s, job->context, values_to_count(s, job, name, stream), "value, count(*) as n",
                 (lf_query_options){.where = "value is not null"}, stream);

    add_table(s, t, counts);
    if (lf_ok(s) && t->rows >= 2 * first_table(t)->length)
        replace(s, t, merge(s, job->context, t, (lf_query_options){0}, stream));
    lf_scope_locate(s, "column '%s'", name);
}

/* Leaves the column's one row of the vocabulary as its only table. */
static void finish_column(lf_scope *s, void *arg, size_t index, size_t worker)
{
    fitting *job = arg;
    tally *t = &job->tallies[index];
    lf_stream stream = lf_side_stream(s, job->context);
    lf_bytes *having = lf_bytes_new(s);
    lf_array *values;

    lf_bytes_print(s, having, "sum(n) >= %" PRIu64, job->options->min_count);
    if (!lf_ok(s))
        return;
    values = merge(s, job->context, t,
                   (lf_query_options){.having = having->data,
                                      .order_by = "2 desc, 1",
                                      .limit = job->options->max_values,
                                      .has_limit = job->options->max_values != 0},
                   stream);
    if (!(values = lf_move_array(s, job->context, values ? values->children[0] : NULL, LF_HOST)))
        return;
    replace(s, t,
            lf_make_spans(s, lf_type_list(s, LF_KIND_LIST, values->type, 0, false),
                          lf_node_sequence(s, LF_U64, 0, values->length, 2), NULL, values, NULL));
}

/* The condition is evaluated once, for all columns. */
static void count_table(lf_scope *s, fitting *job, lf_array *table)
{
    lf_node *holds = job->where ? lf_expr_condition(s, job->where, table) : NULL;
    const lf_array *kept =
        holds ? lf_decode_now(s, job->context, lf_make_numbers(s, holds, NULL), NULL) : NULL;

    job->batch = table;
    job->kept = kept ? kept->values : NULL;
    lf_parallel_for(s, job->context->threads, job->count, count_column, job);
}

/* False after the last batch. */
static bool count_batch(lf_scope *outer, fitting *job, lf_scan *scan)
{
    lf_scope s = lf_scope_open(outer->err);
    lf_array *table = lf_scan_take(&s, scan);

    if (table)
        count_table(&s, job, table);
    outer->status = lf_scope_close(&s);
    return table && lf_ok(outer);
}

static lf_array *keep_compressed(lf_scope *s, const void *arg, lf_context *context, lf_array *table,
                                 lf_stream stream)
{
    return table;
}

/* Sets the columns and the condition of `job`. */
static lf_scan *open_scan(lf_scope *s, fitting *job, lf_file *file)
{
    const lf_scan_options reading = {sizeof reading, job->options->columns, job->count,
                                     .where = job->options->where};
    const lf_request request = lf_request_read(s, file, &reading);
    bool *used = lf_ok(s) ? lf_scope_alloc(s, file->type->field_count, sizeof *used) : NULL;

    if (!used)
        return NULL;
    for (size_t i = 0; i < job->count; i++)
        used[request.projection.columns[i]] = true;
    job->columns = lf_file_type(s, file, request.projection);
    job->where = request.predicate;
    return lf_scan_for_query(s, job->context, file, NULL, used,
                             &(lf_scan_sink){keep_compressed, NULL, job->where});
}

static lf_array *assemble(lf_scope *s, const fitting *job)
{
    const char **names = lf_scope_alloc(s, job->count + 1, sizeof(void *));
    lf_array **fields = lf_scope_alloc(s, job->count + 1, sizeof(void *));

    if (!lf_ok(s))
        return NULL;
    names[0] = LF_VOCABULARY_MARK;
    fields[0] = lf_make_numbers(
        s, lf_node_constant(s, LF_I32, (lf_scalar){{LF_VOCABULARY_VERSION}}, 1), NULL);
    for (size_t i = 0; i < job->count; i++) {
        names[i + 1] = job->columns->fields[i].name;
        fields[i + 1] = first_table(&job->tallies[i]);
    }
    return lf_make_struct(s, names, fields, job->count + 1, 1, NULL);
}

static lf_array *fit(lf_scope *s, lf_context *context, lf_file *file,
                     const lf_vocabulary_options *options)
{
    const size_t count = options->column_count;
    fitting *job = lf_require(s, options->columns && count, LF_INVALID,
                              "a vocabulary needs at least one column")
                       ? lf_scope_new(s, sizeof *job + count * sizeof(tally), finalize)
                       : NULL;
    lf_scan *scan;

    if (!job)
        return NULL;
    job->context = context;
    job->options = options;
    job->count = count;
    if (!(scan = open_scan(s, job, file)))
        return NULL;

    /* Counting no rows shows any mistake before a file is read, and gives each tally its type. */
    count_table(s, job, lf_make_constant(s, scan->type, &(lf_scalar){{0}}, 0));
    while (lf_ok(s) && count_batch(s, job, scan))
        continue;
    lf_parallel_for(s, context->threads, count, finish_column, job);
    return assemble(s, job);
}

lf_status lf_vocabulary_fit(lf_context *context, lf_file *file,
                            const lf_vocabulary_options *options, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_vocabulary_options own;

    lf_read_options(&s, options, &own, sizeof own);
    return lf_scope_return(&s, fit(&s, context, file, &own), out);
}
