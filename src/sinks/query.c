#include "sinks/query.h"

#include "runtime/transfer.h"
#include "sinks/decode.h"

#include <string.h>

/* In a partial result each aggregate is a struct of these. The first only carries the type of the
 * values, and the others are words of an lf_answer. */
enum { ZERO, COUNT, TOTAL, PARTS = TOTAL + 3 };
static const char *const part_names[PARTS] = {"zero", "count", "low", "middle", "high"};

lf_select lf_select_parse(lf_scope *s, const char *text, const lf_query_options *options)
{
    lf_query_options given;
    lf_aggregate *aggregates;
    lf_select query = {0};

    if (!lf_read_options(s, options, &given, sizeof given))
        return query;
    query.items = lf_expr_parse_select(s, text, &query.count);
    query.aggregates = aggregates = lf_scope_alloc(s, query.count, sizeof *aggregates);
    query.where = given.where ? lf_expr_parse(s, given.where) : NULL;
    query.partial = given.partial;
    for (size_t i = 0; lf_ok(s) && i < query.count; i++)
        while (strcmp(lf_aggregate_name(aggregates[i]), query.items[i].aggregate) != 0)
            aggregates[i]++;
    return query;
}

bool lf_select_columns(lf_scope *s, const lf_select *query, const lf_type *table, bool *used)
{
    for (size_t i = 0; lf_ok(s) && i < query->count; i++)
        if (query->items[i].argument)
            lf_expr_columns(s, query->items[i].argument, table, used);
    return query->where ? lf_expr_columns(s, query->where, table, used) : lf_ok(s);
}

static lf_array *column_at(lf_scope *s, lf_buffer *answers, size_t at, const lf_type *type)
{
    lf_buffer *value = lf_buffer_part(s, answers, at, lf_ptype_size(type->ptype));

    return lf_make_column(s, type, lf_node_plain(s, type->ptype, value, 1), NULL);
}

static lf_array *partial_of(lf_scope *s, lf_buffer *answers, size_t index, const lf_type *values)
{
    const size_t at = index * sizeof(lf_answer);
    const lf_type *word = lf_type_number(s, LF_U64, false);
    lf_array *parts[PARTS];

    values = lf_type_nullable(s, values, false);
    if (!lf_ok(s))
        return NULL;
    parts[ZERO] = column_at(s, answers, at + offsetof(lf_answer, zero), values);
    parts[COUNT] = column_at(s, answers, at + offsetof(lf_answer, count), word);
    for (size_t k = 0; k < PARTS - TOTAL; k++)
        parts[TOTAL + k] = column_at(s, answers, at + offsetof(lf_answer, total) + 8 * k, word);
    return lf_make_struct(s, part_names, parts, PARTS, 1, NULL);
}

/* `values` has the type of what each aggregate took. */
static lf_array *row_of(lf_scope *s, const lf_select *query, lf_buffer *answers,
                        lf_array *const *values)
{
    const char **names = lf_scope_alloc(s, query->count, sizeof(void *));
    lf_array **columns = lf_scope_alloc(s, query->count, sizeof(void *));

    for (size_t i = 0; lf_ok(s) && i < query->count; i++) {
        const lf_rule rule = lf_rule_of(s, query->aggregates[i], values[i]->type);
        const bool counts = query->aggregates[i] == LF_AGGREGATE_COUNT;

        names[i] = query->items[i].name;
        columns[i] = query->partial
                         ? partial_of(s, answers, i, counts ? rule.type : values[i]->type)
                         : lf_answer_column(s, answers, i, rule.type);
    }
    return lf_make_struct(s, names, columns, query->count, 1, NULL);
}

static lf_plan *plan_query(lf_scope *s, lf_context *context, const lf_select *query,
                           lf_array *table)
{
    lf_plan *plan = lf_plan_new(s, context);
    lf_array **values = lf_scope_alloc(s, query->count, sizeof(void *));
    lf_reduction reduction = {query->count, query->aggregates, values, NULL, query->partial};

    if (!lf_given(s, table))
        return NULL;
    reduction.wanted = query->where ? lf_expr_condition(s, query->where, table) : NULL;
    for (size_t i = 0; lf_ok(s) && i < query->count; i++) {
        const lf_select_item *item = &query->items[i];

        values[i] = item->argument ? lf_expr_lower_where(s, item->argument, table, reduction.wanted)
                                   : lf_make_constant(s, lf_type_number(s, LF_U8, false),
                                                      &(lf_scalar){{0}}, table->length);
        if (values[i] && !lf_rule_of(s, query->aggregates[i], values[i]->type).type)
            lf_scope_locate(s, "%s", item->name);
    }
    lf_plan_add_result(s, plan, row_of(s, query, lf_plan_reduce(s, plan, &reduction), values));
    return lf_plan_seal(s, plan);
}

lf_array *lf_select_now(lf_scope *s, lf_context *context, const lf_select *query, lf_array *table,
                        lf_stream stream)
{
    lf_plan *plan = plan_query(s, context, query, table);

    return lf_plan_execute(s, plan, stream) ? lf_plan_result_at(s, plan, 0) : NULL;
}

static bool is_partial(const lf_select *query, const lf_array *table)
{
    bool fits = table->type->kind == LF_KIND_STRUCT && table->child_count == query->count;

    for (size_t i = 0; fits && i < query->count; i++) {
        const lf_array *parts = table->children[i];

        fits = parts->type->kind == LF_KIND_STRUCT && parts->child_count == PARTS &&
               strcmp(table->type->fields[i].name, query->items[i].name) == 0;
        for (size_t k = COUNT; fits && k < PARTS; k++)
            fits = parts->children[k]->values && parts->children[k]->type->ptype == LF_U64;
    }
    return fits;
}

static lf_answer merged(lf_formula formula, const lf_array *parts, uint8_t *faults)
{
    lf_total total = {{0}};
    uint64_t count = 0;

    for (uint64_t row = 0; row < parts->length; row++) {
        lf_total part = {{0}};

        for (size_t k = 0; k < PARTS - TOTAL; k++)
            part.words[k] = ((const u64 *)lf_node_address(parts->children[TOTAL + k]->values))[row];
        total = lf_total_merge(formula.kind, total, part);
        count += ((const u64 *)lf_node_address(parts->children[COUNT]->values))[row];
    }
    return lf_answer_of(formula, total, count, faults);
}

lf_array *lf_select_merge(lf_scope *s, lf_context *context, const lf_select *query,
                          lf_array *partials)
{
    lf_array **values = lf_scope_alloc(s, query->count, sizeof(void *));
    lf_buffer *answers = lf_buffer_copy(s, NULL, query->count * sizeof(lf_answer));

    if (!lf_given(s, context) || !lf_given(s, partials) ||
        !lf_require(s, is_partial(query, partials), LF_INVALID,
                    "the table does not hold partial results of this query"))
        return NULL;
    partials = lf_decode_now(s, lf_host_context(s, context),
                             lf_move_array(s, context, partials, LF_HOST), NULL);
    for (size_t i = 0; lf_ok(s) && i < query->count; i++) {
        uint8_t faults[LF_FAULT_COUNT] = {0};

        values[i] = partials->children[i]->children[ZERO];
        ((lf_answer *)answers->data)[i] =
            merged(lf_rule_of(s, query->aggregates[i], values[i]->type).formula,
                   partials->children[i], faults);
        if (faults[LF_FAULT_OVERFLOW] && !query->partial)
            return lf_fail(s, LF_ARITHMETIC, "%s: overflow: the sum does not fit its type",
                           query->items[i].name);
    }
    return row_of(s, query, answers, values);
}

lf_status lf_prepare_query(lf_context *context, lf_array *table, const char *select,
                           const lf_query_options *options, lf_plan **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    const lf_select query = lf_select_parse(&s, select, options);

    return lf_scope_return(&s, plan_query(&s, context, &query, table), out);
}

lf_status lf_query(lf_context *context, lf_array *table, const char *select,
                   const lf_query_options *options, lf_stream stream, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    const lf_select query = lf_select_parse(&s, select, options);

    return lf_scope_return(&s, lf_select_now(&s, context, &query, table, stream), out);
}

lf_status lf_query_merge(lf_context *context, lf_array *partials, const char *select,
                         const lf_query_options *options, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    const lf_select query = lf_select_parse(&s, select, options);

    return lf_scope_return(&s, lf_select_merge(&s, context, &query, partials), out);
}
