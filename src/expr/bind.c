/* Binds a query: resolves *, aliases and positions, and rewrites what is computed after grouping as
 * expressions over the keys and the aggregates. */
#include "core/stack.h"
#include "expr/set.h"

#include <stdio.h>
#include <strings.h>

typedef struct binder {
    lf_scope *s;
    const lf_type *table;
    lf_select_item *items;
    size_t item_count; /* The aliases of so many items may be used, as they are bound already. */
    size_t copied_terms;

    /* Items whose aliases hash alike form a chain, of numbers from 1 that ends with 0. */
    lf_map last_alias;
    size_t *previous_alias;

    bool wraps; /* What is being rewritten lies inside wrapping(). */

    /* These belong to the step that is being bound. */
    lf_expr_set *keys, *called, *arguments;
    lf_bytes *calls;  /* an lf_aggregate_call for each aggregate that is called */
    bool is_distinct; /* Its keys are the items. */
} binder;

const char *lf_step_column(lf_scope *s, size_t index)
{
    const size_t size = sizeof "#18446744073709551615";
    char *name = lf_scope_alloc(s, size, 1);

    if (name)
        snprintf(name, size, "#%zu", index);
    return name;
}

static const lf_expr *column_named(binder *b, const char *name, const lf_expr *place)
{
    if (!lf_ok(b->s))
        return NULL;
    return lf_expr_new(b->s, &(lf_expr){.form = LF_EXPR_COLUMN,
                                        .text = name,
                                        .source = place ? place->source : NULL,
                                        .at = place ? place->at : 0});
}

typedef const lf_expr *rewrite_fn(binder *b, const lf_expr *expr);
static rewrite_fn copied;

/* `expr` with `first`, if given, in place of its first `count` operands, and the rest rewritten. */
static const lf_expr *rebuilt(binder *b, const lf_expr *expr, const lf_expr *first, size_t count,
                              rewrite_fn *rewrite)
{
    const lf_expr **operands = lf_scope_alloc(b->s, expr->count, sizeof(void *));
    lf_expr spec = {.operands = operands};
    const bool wrapped = b->wraps;
    bool has_changed = first || rewrite == copied;

    if (!operands || !lf_require_stack(b->s))
        return NULL;
    memcpy(&spec.form, &expr->form, offsetof(lf_expr, count) - offsetof(lf_expr, form));
    if (first)
        operands[spec.count++] = first;
    if (expr->form == LF_EXPR_WRAPPING)
        b->wraps = expr->code != LF_NOT;
    for (size_t i = count; lf_ok(b->s) && i < expr->count; i++) {
        const bool repeats = i > count && expr->operands[i] == expr->operands[i - 1];

        operands[spec.count] = repeats ? operands[spec.count - 1] : rewrite(b, expr->operands[i]);
        has_changed |= operands[spec.count++] != expr->operands[i];
    }
    b->wraps = wrapped;
    return !lf_ok(b->s) ? NULL : has_changed ? lf_expr_new(b->s, &spec) : expr;
}

static const lf_expr *copied(binder *b, const lf_expr *expr)
{
    return expr->form == LF_EXPR_COLUMN || !expr->count ? expr : rebuilt(b, expr, NULL, 0, copied);
}

/* Has the integers in `expr` wrap or not, whatever is around it. */
static const lf_expr *with_wrapping(binder *b, const lf_expr *expr, bool wraps)
{
    if (!lf_ok(b->s))
        return NULL;
    return lf_expr_new(b->s, &(lf_expr){.form = LF_EXPR_WRAPPING,
                                        .code = wraps ? 0 : LF_NOT,
                                        .text = "wrapping",
                                        .source = expr->source,
                                        .at = expr->at,
                                        .count = 1,
                                        .operands = &expr});
}

/* Lowering computes a shared operand once, under the conditions that it is first met with. So each
 * use of an alias gets a copy. It has the value of its entry, even inside wrapping(). */
static const lf_expr *used(binder *b, const lf_select_item *item)
{
    b->copied_terms += item->expr->size;
    if (!lf_require(b->s, b->copied_terms <= LF_MAX_EXPR_BYTES, LF_LIMIT,
                    "the aliases stand for more terms than the limit of %zu", LF_MAX_EXPR_BYTES))
        return NULL;
    return b->wraps ? with_wrapping(b, copied(b, item->expr), false) : copied(b, item->expr);
}

/* The start of the chain of the aliases that `name` may be, in any letter case. */
static lf_map_value *aliases_like(binder *b, const char *name)
{
    return lf_map_at(b->s, &b->last_alias, NULL, lf_hash_name(name));
}

static void add_item(binder *b, lf_select_item item)
{
    lf_map_value *last = item.has_alias ? aliases_like(b, item.name) : NULL;

    b->items[b->item_count++] = item;
    if (last) {
        b->previous_alias[b->item_count - 1] = last->number;
        last->number = b->item_count;
    }
}

/* The entry whose alias is the name of `expr`, or NULL. */
static const lf_select_item *aliased(binder *b, const lf_expr *expr)
{
    const lf_map_value *last = expr->form == LF_EXPR_COLUMN ? aliases_like(b, expr->text) : NULL;
    const lf_select_item *found[2] = {NULL};
    size_t counts[2] = {0};
    bool is_exact;

    for (size_t number = last ? last->number : 0; number; number = b->previous_alias[number - 1]) {
        const lf_select_item *item = &b->items[number - 1];

        if (number <= b->item_count && strcasecmp(item->name, expr->text) == 0) {
            is_exact = strcmp(item->name, expr->text) == 0;
            found[is_exact] = item;
            counts[is_exact]++;
        }
    }
    is_exact = counts[true] > 0;
    if (counts[is_exact] > 1)
        lf_fail_at(b->s, LF_INVALID, expr->source, expr->at,
                   "'%.80s' is ambiguous: several entries of the list have that name", expr->text);
    return lf_ok(b->s) ? found[is_exact] : NULL;
}

/* A name stands for an entry of the list only if no column has it. */
static const lf_expr *expand(binder *b, const lf_expr *expr)
{
    const lf_select_item *item;

    if (!lf_ok(b->s) || !expr->has_columns)
        return lf_ok(b->s) ? expr : NULL;
    if (expr->form == LF_EXPR_COLUMN) {
        item = lf_type_find(b->table, expr->text).field == LF_NO_FIELD ? aliased(b, expr) : NULL;
        return item ? used(b, item) : expr;
    }
    expr = rebuilt(b, expr, NULL, 0, expand);
    if (expr && expr->form == LF_EXPR_AGGREGATE && expr->operands[0]->has_aggregates)
        lf_fail_at(b->s, LF_INVALID, expr->source, expr->at,
                   "an aggregate cannot be inside another");
    return expr;
}

/* An entry of `clause`, where a whole number is a position in the list. */
static const lf_expr *expand_entry(binder *b, const lf_expr *expr, const char *clause)
{
    const i128 position = expr->literal.digits;

    if (expr->form != LF_EXPR_LITERAL || expr->literal.kind != LF_LITERAL_INTEGER)
        return expand(b, expr);
    if (position < 1 || position > (i128)b->item_count) {
        lf_fail_at(b->s, LF_INVALID, expr->source, expr->at,
                   "a number in `%s` is a position in the list, from 1 to %zu", clause,
                   b->item_count);
        return NULL;
    }
    return b->items[position - 1].expr;
}

static void bind_items(binder *b, const lf_result_rows *rows)
{
    const size_t columns = b->table->field_count;
    size_t count = 0;

    for (size_t i = 0; i < rows->item_count; i++)
        count += rows->items[i].expr ? 1 : columns;
    b->items = lf_scope_alloc(b->s, count, sizeof *b->items);
    b->previous_alias = lf_scope_alloc(b->s, count, sizeof *b->previous_alias);
    for (size_t i = 0; lf_ok(b->s) && i < rows->item_count; i++) {
        lf_select_item item = rows->items[i];

        for (size_t k = 0; !item.expr && k < columns; k++) {
            const char *name = b->table->fields[k].name;

            add_item(b, (lf_select_item){column_named(b, name, NULL), name});
        }
        if (!item.expr)
            continue;
        if (lf_names_column(item.expr, b->table) && !item.has_alias) {
            const size_t field = lf_type_find(b->table, item.expr->text).field;

            item.name = field == LF_NO_FIELD ? item.expr->text : b->table->fields[field].name;
        }
        item.expr = expand(b, item.expr);
        add_item(b, item);
    }
}

/* Adds a call of an aggregate, and returns its position among the calls. */
static size_t add_call(binder *b, const lf_expr *expr, const char *name)
{
    const size_t argument = expr->count
                                ? lf_expr_set_find(b->s, b->arguments, expr->operands[0], true)
                                : LF_NOT_A_MEMBER;
    const lf_aggregate_call call = {
        expr->aggregate,
        argument == LF_NOT_A_MEMBER ? NULL : lf_expr_set_at(b->arguments, argument),
        (uint64_t)expr->literal.digits, name};

    lf_bytes_add(b->s, b->calls, &call, sizeof call);
    return LF_ITEM_COUNT(*b->calls, lf_aggregate_call) - 1;
}

/* The argument is computed apart from what is around the call, so it takes any wrapping along. */
static size_t position_of_call(binder *b, const lf_expr *expr)
{
    const size_t count = lf_expr_set_count(b->called);
    size_t position;

    if (b->wraps && expr->count)
        expr = rebuilt(b, expr, with_wrapping(b, expr->operands[0], true), 1, copied);
    position = lf_expr_set_find(b->s, b->called, expr, true);
    return position == count ? add_call(b, expr, expr->text) : position;
}

static const lf_expr *step_column(binder *b, size_t index, const lf_expr *place)
{
    return column_named(b, lf_step_column(b->s, index), place);
}

/* `expr` over the columns of the step. A column that is no key may still be an alias. */
static const lf_expr *over_groups(binder *b, const lf_expr *expr)
{
    const lf_select_item *item;
    lf_path path;
    size_t key;

    if (!lf_ok(b->s) || (!expr->has_columns && !expr->has_aggregates))
        return lf_ok(b->s) ? expr : NULL;
    if ((key = lf_expr_set_find(b->s, b->keys, expr, false)) != LF_NOT_A_MEMBER)
        return step_column(b, key, expr);
    if (expr->form == LF_EXPR_AGGREGATE)
        return step_column(b, lf_expr_set_count(b->keys) + position_of_call(b, expr), expr);
    if ((key = lf_expr_set_find_start(b->s, b->keys, expr)) != LF_NOT_A_MEMBER)
        return rebuilt(b, expr, step_column(b, key, expr), lf_expr_set_at(b->keys, key)->count,
                       over_groups);
    if (expr->form != LF_EXPR_COLUMN)
        return rebuilt(b, expr, NULL, 0, over_groups);
    if (!lf_names_column(expr, b->table))
        return expr;
    if ((item = aliased(b, expr)))
        return used(b, item);
    if (!lf_resolve_column(b->s, expr, b->table, &path))
        return NULL;
    if (b->is_distinct)
        lf_fail_at(b->s, LF_INVALID, expr->source, expr->at,
                   "with 'distinct', rows can be ordered only by what is in the list");
    else
        lf_fail_at(b->s, LF_INVALID, expr->source, expr->at,
                   "'%.80s' must be in `group_by`, or inside an aggregate", expr->text);
    return NULL;
}

static void open_step(binder *b)
{
    b->keys = lf_expr_set_new(b->s, b->table);
    b->called = lf_expr_set_new(b->s, b->table);
    b->arguments = lf_expr_set_new(b->s, b->table);
    b->calls = lf_bytes_new(b->s);
}

static lf_group_step close_step(const binder *b, const lf_expr *condition)
{
    if (!lf_ok(b->s))
        return (lf_group_step){0};
    return (lf_group_step){condition, LF_ITEMS(b->keys->members, const lf_expr *),
                           lf_expr_set_count(b->keys), LF_ITEMS(*b->calls, lf_aggregate_call),
                           LF_ITEM_COUNT(*b->calls, lf_aggregate_call)};
}

/* Puts the items, the order and the condition of the output over the result of the step. */
static void rewrite_output(binder *b, lf_result_rows *output)
{
    lf_order_item *order = (lf_order_item *)output->order;

    for (b->item_count = 0; b->item_count < output->item_count; b->item_count++)
        b->items[b->item_count].expr = over_groups(b, b->items[b->item_count].expr);
    if (output->condition)
        output->condition = over_groups(b, output->condition);
    for (size_t i = 0; i < output->order_count; i++)
        order[i].expr = over_groups(b, order[i].expr);
}

static bool is_plain(const binder *b, const lf_select *select)
{
    bool plain = b->item_count && !select->key_count && !select->having && !select->is_distinct &&
                 !select->rows.order_count;

    for (size_t i = 0; plain && i < b->item_count; i++)
        plain = b->items[i].expr->form == LF_EXPR_AGGREGATE &&
                b->items[i].expr->aggregate <= LF_CALL_MEAN;
    return plain;
}

static void call_each_item(binder *b)
{
    for (lf_select_item *item = b->items; lf_ok(b->s) && item < b->items + b->item_count; item++)
        item->expr = step_column(b, add_call(b, item->expr, item->name), item->expr);
}

/* A misspelt key is reported as such here, before the list is found to lack it. */
static void bind_keys(binder *b, const lf_select *select)
{
    bool *read = lf_scope_alloc(b->s, b->table->field_count, sizeof *read);

    for (size_t i = 0; lf_ok(b->s) && i < select->key_count; i++) {
        const lf_expr *key = expand_entry(b, select->keys[i], "group_by");

        if (key && key->has_aggregates)
            lf_fail_at(b->s, LF_INVALID, select->keys[i]->source, select->keys[i]->at,
                       "rows cannot be grouped by an aggregate");
        if (key && lf_expr_columns(b->s, key, b->table, read))
            lf_expr_set_find(b->s, b->keys, key, true);
    }
}

static void take_items_for_keys(binder *b)
{
    for (size_t i = 0; i < b->item_count; i++)
        lf_expr_set_find(b->s, b->keys, b->items[i].expr, true);
    b->is_distinct = true;
}

/* With `distinct`, the groups of the first step are grouped again. */
static void bind_distinct_groups(binder *b, lf_bound_select *bound)
{
    const size_t count = bound->steps[0].key_count + bound->steps[0].call_count;
    lf_field *fields = lf_scope_alloc(b->s, count, sizeof *fields);
    const lf_expr *having = bound->output.condition;

    for (size_t i = 0; fields && i < count; i++)
        fields[i] = (lf_field){lf_step_column(b->s, i), lf_type_number(b->s, LF_U8, false)};
    b->table = lf_type_new(
        b->s, &(lf_type){.kind = LF_KIND_STRUCT, .field_count = count, .fields = fields});
    bound->output.condition = NULL;
    open_step(b);
    take_items_for_keys(b);
    rewrite_output(b, &bound->output);
    bound->steps[bound->step_count++] = close_step(b, having);
}

/* The output over the table itself, with `having` for its condition. */
static lf_result_rows bind_output(binder *b, const lf_select *select)
{
    const lf_result_rows *rows = &select->rows;
    lf_order_item *order = lf_scope_alloc(b->s, rows->order_count, sizeof *order);

    bind_items(b, rows);
    for (size_t i = 0; lf_ok(b->s) && i < rows->order_count; i++) {
        const lf_select_item *item = aliased(b, rows->order[i].expr);

        order[i] = rows->order[i];
        order[i].expr = item ? item->expr : expand_entry(b, order[i].expr, "order_by");
    }
    return (lf_result_rows){select->having ? expand(b, select->having) : NULL, order,
                            rows->order_count, b->items, b->item_count};
}

static bool has_aggregates(const lf_result_rows *output)
{
    bool any = output->condition != NULL;

    for (size_t i = 0; i < output->item_count; i++)
        any |= output->items[i].expr->has_aggregates;
    for (size_t i = 0; i < output->order_count; i++)
        any |= output->order[i].expr->has_aggregates;
    return any;
}

static void bind_steps(binder *b, const lf_select *select, lf_bound_select *bound)
{
    const bool aggregates = select->key_count || has_aggregates(&bound->output);

    if (!aggregates && !select->is_distinct) {
        bound->output.condition = select->rows.condition;
        return;
    }
    open_step(b);
    if (aggregates)
        bind_keys(b, select);
    else
        take_items_for_keys(b);
    if ((bound->is_plain = is_plain(b, select)))
        call_each_item(b);
    else
        rewrite_output(b, &bound->output);
    bound->steps[bound->step_count++] = close_step(b, select->rows.condition);
    if (aggregates && select->is_distinct && lf_ok(b->s))
        bind_distinct_groups(b, bound);
}

lf_bound_select lf_select_bind(lf_scope *s, const lf_select *select, const lf_type *table)
{
    lf_bound_select bound = {0};
    binder b = {s, table};

    if (!lf_require(s, table->kind == LF_KIND_STRUCT, LF_INVALID, "a query needs a table, not %s",
                    lf_type_name(s, table)))
        return bound;
    bound.output = bind_output(&b, select);
    if (lf_ok(s))
        bind_steps(&b, select, &bound);
    lf_map_free(&b.last_alias);
    return bound;
}
