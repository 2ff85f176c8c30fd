#include "sinks/group/groups.h"

#include "core/limits.h"
#include "ops/shorthand.h"
#include "runtime/transfer.h"
#include "sinks/group/scattered.h"

static void finalize(void *self)
{
    lf_groups *groups = self;

    lf_bytes_free(&groups->terms);
    lf_bytes_free(&groups->unscaled);
    lf_map_free(&groups->known);
}

lf_groups *lf_groups_new(lf_scope *s, lf_executor *e, lf_key_codes codes, lf_node *wanted)
{
    lf_groups *groups = lf_scope_new(s, sizeof *groups, finalize);

    if (!groups)
        return NULL;
    groups->executor = e;
    groups->codes = codes;
    groups->wanted = wanted;
    groups->ones = lf_node_constant(s, LF_BOOL, (lf_scalar){{1}}, codes.slots->is.length);
    if (!codes.code) /* With no keys there is one group, even of no rows. */
        groups->codes.is_used = lf_node_with(s, lf_row_numbers(s, 2), LF_EQ, 0);
    return lf_ok(s) ? groups : NULL;
}

const lf_cell_term *lf_groups_term(lf_scope *s, lf_groups *groups, enum lf_cell_kind kind,
                                   lf_node *values, lf_bounds range)
{
    lf_map_value *known = lf_ok(s) ? lf_map_at(s, &groups->known, values, kind) : NULL;

    if (known && !known->pointer && (known->pointer = lf_scope_alloc(s, 1, sizeof(lf_cell_term)))) {
        *(lf_cell_term *)known->pointer = (lf_cell_term){kind, values, range};
        lf_bytes_add(s, &groups->terms, &known->pointer, sizeof(void *));
    }
    return lf_ok(s) ? known->pointer : NULL;
}

const lf_cell_term *lf_groups_count(lf_scope *s, lf_groups *groups, lf_node *counts,
                                    lf_node *validity)
{
    if (counts)
        return lf_groups_term(s, groups, LF_CELL_SUM, counts, (lf_bounds){0, LF_MAX_ROWS});
    return lf_groups_term(s, groups, LF_CELL_SUM, validity ? validity : groups->ones,
                          (lf_bounds){!validity, 1});
}

const lf_cell_term *lf_groups_any(lf_scope *s, lf_groups *groups, lf_node *validity)
{
    if (!validity && groups->codes.code)
        return NULL;
    return lf_groups_term(s, groups, LF_CELL_FLAG, validity ? validity : groups->ones,
                          (lf_bounds){!validity, 1});
}

/* Adds the terms that show which slots have rows: those where one of `witnesses` is not zero.
 *
 * A cell that has had only positive values is not zero. So the rows whose value in some term is
 * positive need no update besides, and the others set a flag. */
static void add_witnesses(lf_scope *s, lf_groups *groups, const lf_cell_term *witnesses[2])
{
    lf_cell_term *const *terms = LF_ITEMS(groups->terms, lf_cell_term *);
    const size_t count = LF_ITEM_COUNT(groups->terms, void *);
    lf_node *values, *others;

    for (size_t i = 0; i < count; i++)
        if (i == 0 || terms[i]->range.low > 0)
            witnesses[0] = terms[i];
    if (!witnesses[0])
        witnesses[0] = lf_groups_term(s, groups, LF_CELL_FLAG, groups->ones, (lf_bounds){1, 1});
    if (!lf_ok(s) || witnesses[0]->range.low > 0)
        return;
    values = witnesses[0]->values;
    others = values->is.type == LF_BOOL ? lf_node_unary(s, LF_NOT, values)
                                        : lf_node_with(s, values, LF_LE, 0);
    witnesses[1] = lf_groups_term(s, groups, LF_CELL_FLAG, others, (lf_bounds){0, 1});
}

void lf_groups_accumulate(lf_scope *s, lf_groups *groups)
{
    const lf_cell_term *witnesses[2] = {NULL};
    lf_key_codes *codes = &groups->codes;

    if (!codes->is_used)
        add_witnesses(s, groups, witnesses);
    lf_accumulate_by_keys(s, groups->executor, codes, groups->wanted,
                          LF_ITEMS(groups->terms, lf_cell_term *),
                          LF_ITEM_COUNT(groups->terms, void *));
    groups->terms.size = 0;
    for (size_t i = 0; i < 2 && witnesses[i]; i++) {
        lf_node *has_rows = lf_groups_validity(s, groups, witnesses[i]);

        codes->is_used = i ? lf_node_binary(s, LF_OR, codes->is_used, has_rows) : has_rows;
    }
}

lf_node *lf_groups_spread(lf_scope *s, lf_groups *groups, lf_node *by_slot)
{
    lf_executor *e = groups->executor;
    lf_array *table = lf_make_numbers(s, lf_stored_tree(s, e, by_slot), NULL);

    table = lf_move_array(s, e->context, table, e->context->device);
    return table ? lf_node_gather_transient(s, groups->codes.slots, table->values) : NULL;
}

void lf_groups_close(lf_scope *s, lf_groups *groups)
{
    groups->used = lf_rows_where(s, groups->executor, groups->codes.is_used);
}

lf_node *lf_groups_read(lf_scope *s, const lf_groups *groups, const lf_cell_term *term)
{
    if (!lf_ok(s) || !groups->used)
        return lf_ok(s) ? term->cells : NULL;
    if (groups->used->is.length == groups->codes.slot_count)
        return lf_node_slice(s, term->cells, 0, groups->codes.slot_count);
    return lf_node_gather(s, groups->used, term->cells);
}

lf_node *lf_groups_validity(lf_scope *s, const lf_groups *groups, const lf_cell_term *term)
{
    return term ? lf_node_with(s, lf_groups_read(s, groups, term), LF_NE, 0) : NULL;
}
