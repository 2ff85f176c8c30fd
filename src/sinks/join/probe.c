#include "sinks/join/join.h"

#include "core/limits.h"
#include "ops/shorthand.h"
#include "sinks/ordered/filter.h"

/* A range of fewer values than this may spare a grouping the pass that measures it. */
#define MOST_NARROW_SPAN 65536

/* The rows so far. Only the `wanted` ones, or with NULL all, are part of the result. */
typedef struct relation {
    lf_array *table;
    lf_node *wanted;
} relation;

/* The u32 right row for each row of a relation. Where it is not `matched`, that is any row. */
typedef struct matches {
    lf_node *rows, *matched;
} matches;

/* A stored table does not show its range, as the column that it was made from did. */
static lf_node *with_range(lf_scope *s, lf_node *values, lf_bounds range)
{
    if (!lf_ok(s) || range.low == range.high ||
        (u128)range.high - (u128)range.low >= MOST_NARROW_SPAN)
        return values;
    return lf_node_with(s, lf_node_with(s, values, LF_LEAST, range.high), LF_GREATEST, range.low);
}

/* `matched` is NULL unless the other rows are to be null. */
static lf_array *gathered(lf_scope *s, const lf_payload *payload, lf_node *rows, lf_node *matched)
{
    lf_node *values = rows, *validity = matched;

    if (payload->values)
        values = with_range(s, lf_node_gather_transient(s, rows, payload->values), payload->range);
    if (payload->validity)
        validity = lf_validity_and(
            s, matched,
            lf_node_cast(s, lf_node_gather_transient(s, rows, payload->validity), LF_BOOL));
    if (!payload->dictionary)
        return lf_make_column(s, payload->type, lf_node_cast(s, values, payload->type->ptype),
                              validity);
    return lf_make_gather(s, lf_make_numbers(s, values, validity), payload->dictionary);
}

/* `table` with `count` more columns. */
static lf_array *widened(lf_scope *s, const lf_array *table, const char *const *names,
                         lf_array *const *columns, size_t count)
{
    const size_t own = lf_ok(s) ? table->child_count : 0;
    const char **all_names = lf_scope_alloc(s, own + count, sizeof(void *));
    lf_array **all = lf_scope_alloc(s, own + count, sizeof(void *));

    if (!lf_ok(s))
        return NULL;
    for (size_t i = 0; i < own + count; i++) {
        all_names[i] = i < own ? table->type->fields[i].name : names[i - own];
        all[i] = i < own ? table->children[i] : columns[i - own];
    }
    return lf_make_struct(s, all_names, all, own + count, table->length, NULL);
}

static lf_array *with_right_columns(lf_scope *s, const lf_bound_join *join, lf_array *table,
                                    matches found)
{
    const char **names = lf_scope_alloc(s, join->added_count, sizeof(void *));
    lf_array **columns = lf_scope_alloc(s, join->added_count, sizeof(void *));
    size_t count = 0;

    for (size_t i = 0; lf_ok(s) && i < join->added_count; i++) {
        if (join->build.payloads[i].type) {
            names[count] = join->right->type->fields[join->added[i]].name;
            columns[count++] = gathered(s, &join->build.payloads[i], found.rows,
                                        join->kind == LF_JOIN_LEFT ? found.matched : NULL);
        }
    }
    return widened(s, table, names, columns, count);
}

/* Rows that no table of the join gave still lead to right columns that only this call has. */
static lf_node *as_transient(lf_scope *s, const lf_node *rows)
{
    lf_node_spec spec;

    if (!lf_ok(s))
        return NULL;
    spec = rows->is;
    spec.is_transient = true;
    return lf_node_new(s, &spec);
}

static lf_node *is_matched(lf_scope *s, const lf_build_side *build, lf_key_slots keys)
{
    if (!build->flags)
        return keys.found;
    return lf_node_cast(s, lf_node_gather_transient(s, keys.slots, build->flags), LF_BOOL);
}

static matches match_unique(lf_scope *s, const lf_build_side *build, lf_key_slots keys)
{
    lf_node *entries, *matched;

    if (!build->rows) {
        matched = is_matched(s, build, keys);
        return (matches){as_transient(s, lf_node_or_else(s, matched, keys.slots, 0)), matched};
    }
    entries = lf_node_gather_transient(s, keys.slots, build->rows);
    return (matches){lf_row_of_entry(s, entries), lf_node_with(s, entries, LF_NE, 0)};
}

/* The rows of the result of each left row: its matches, and in a left join at least one. */
static lf_node *sizes_of(lf_scope *s, const lf_bound_join *join, lf_node *slots)
{
    lf_node *counts = lf_node_gather_transient(s, slots, join->build.counts);

    return join->kind == LF_JOIN_LEFT ? lf_node_with(s, counts, LF_GREATEST, 1) : counts;
}

/* Count, scan and emit. Replaces the rows of `r` by one for each match, as a gather. The size of
 * the result is known, and charged, before anything of that size is allocated. */
static matches match_repeated(lf_scope *s, lf_executor *e, const lf_bound_join *join, relation *r,
                              lf_node *slots)
{
    const lf_build_side *build = &join->build;
    lf_array *const pair[] = {lf_make_numbers(s, lf_row_numbers(s, r->table->length), NULL),
                              lf_make_numbers(s, slots, NULL)};
    lf_node *has_rows = lf_node_with(s, sizes_of(s, join, slots), LF_NE, 0);
    const lf_array *kept = lf_filter_now(
        s, e->context, lf_make_struct(s, (const char *[]){"", ""}, pair, 2, r->table->length, NULL),
        lf_validity_and(s, r->wanted, has_rows), e->stream);
    lf_node *sizes, *ends, *runs, *places, *left_rows;
    lf_executor trial;
    uint64_t total;

    if (!kept)
        return (matches){0};
    slots = kept->children[1]->values;
    if (kept->length == 0) {
        *r = (relation){lf_make_slice(s, r->table, 0, 0)};
        return (matches){slots, lf_node_constant(s, LF_BOOL, (lf_scalar){{0}}, 0)};
    }
    sizes = lf_node_cast(s, sizes_of(s, join, slots), LF_U64);
    ends = lf_running_sums(s, e, sizes, false);
    total = lf_greatest_of(s, e, ends);
    trial = *e;
    trial.holder = "the row numbers of the result";
    if (!lf_executor_charge(s, &trial, LF_MIN(total, UINT64_MAX / 16) * 2 * sizeof(u32)))
        return (matches){0};
    runs = lf_node_rank(s, ends, 0, total);
    left_rows = lf_device_table(s, e, lf_node_gather(s, runs, kept->children[0]->values));
    *r = (relation){lf_make_gather(s, lf_make_numbers(s, left_rows, NULL), r->table)};

    /* A left row with no match may start at the end of `order`. */
    places = lf_node_cast(s, lf_node_gather_transient(s, slots, build->starts), LF_U64);
    places = lf_node_binary(s, LF_SUB, places, lf_node_binary(s, LF_SUB, ends, sizes));
    places = lf_node_with(s, lf_node_spread(s, ends, places, total), LF_LEAST,
                          build->order->is.length - 1);
    has_rows = lf_node_with(s, lf_node_gather_transient(s, slots, build->counts), LF_NE, 0);
    return (matches){lf_device_table(s, e, lf_node_gather(s, places, build->order)),
                     join->kind == LF_JOIN_LEFT ? lf_node_gather(s, runs, has_rows) : NULL};
}

static void probe(lf_scope *s, lf_executor *e, const lf_bound_join *join, relation *r)
{
    const lf_build_side *build = &join->build;
    lf_node *eligible = lf_narrow_rows(s, r->wanted, join->of_left, r->table);
    lf_key_slots keys = lf_key_map_probe(s, e, &build->keys, r->table, eligible);
    matches found;

    /* Rows that do not count all look in one place, which stays in the cache. Hashing has seen to
     * that. It deepens the tree, so the later joins of a long chain go without. */
    if (join->of_left ||
        (!build->keys.is_hashed && eligible && eligible->depth < LF_MAX_NODE_DEPTH / 8)) {
        keys.slots = lf_node_or_else(s, eligible, keys.slots, build->keys.slot_count);
        keys.found = lf_validity_and(s, keys.found, eligible);
    }
    if (!lf_ok(s))
        return;
    if (!lf_join_adds_columns(join)) {
        keys.found = is_matched(s, build, keys);
        r->wanted = lf_validity_and(
            s, r->wanted,
            join->kind == LF_JOIN_ANTI ? lf_node_unary(s, LF_NOT, keys.found) : keys.found);
        return;
    }
    found = build->order ? match_repeated(s, e, join, r, keys.slots) : match_unique(s, build, keys);
    r->table = with_right_columns(s, join, r->table, found);
    if (join->kind == LF_JOIN_INNER)
        r->wanted = lf_validity_and(s, r->wanted, found.matched);
    r->wanted = lf_narrow_rows(s, r->wanted, join->of_both, r->table);
    r->wanted = lf_narrow_rows(s, r->wanted, join->after, r->table);
}

lf_array *lf_with_mask(lf_scope *s, const lf_joins *joins, lf_array *table, lf_node *wanted)
{
    lf_array *mask;

    if (lf_ok(s) && !wanted)
        wanted = lf_node_constant(s, LF_BOOL, (lf_scalar){{1}}, table->length);
    mask = lf_make_numbers(s, wanted, NULL);
    return widened(s, table, &joins->mask_name, &mask, 1);
}

lf_array *lf_joins_probe(lf_scope *s, lf_executor *e, const lf_joins *joins, lf_array *left)
{
    relation r = {left, lf_narrow_rows(s, NULL, joins->before, left)};

    for (size_t i = 0; lf_ok(s) && i < joins->count; i++) {
        probe(s, e, &joins->joins[i], &r);
        lf_scope_locate(s, "join %zu", i + 1);
    }
    return lf_with_mask(s, joins, r.table, r.wanted);
}
