#include "rewrite/template.h"

#include "ops/ops.h"
#include "tree/op.h"

/* All that tells one node from another, with no padding. */
typedef struct description {
    const void *op, *identity;
    uint64_t type, length, variant, offset, param, children;
    lf_scalar value;
} description;

/* Whether a node gathers from a table that only this call has. On a GPU, a table with a part on the
 * host is made from literals. */
static bool has_transient_table(const lf_template *t, const lf_node *node)
{
    return node->is.op == &lf_op_gather &&
           (node->is.is_transient || (t->on_gpu && node->is.children[1]->on_host));
}

/* A boolean constant steers the rewrites, and what is in a table belongs to its column. */
static bool holds_literal(const lf_node *node, bool in_table)
{
    return !in_table && (node->is.op == &lf_op_within || node->is.op->rebinds ||
                         (lf_node_as_constant(node) && node->is.type != LF_BOOL));
}

/* Whether a node that is no literal can be part of a kept plan. A copy of host memory would go
 * stale, and what is transient would be kept alive for nothing. */
static bool is_reusable(const lf_template *t, const lf_node *node)
{
    const lf_node_spec *is = &node->is;

    if (is->op == &lf_op_concat)
        return !is->is_transient && !(t->on_gpu && node->on_host);
    return !(is->is_transient && is->table_count);
}

/* Returns the number by which its parents name the node: where its description ends in the key. */
static uint64_t describe(lf_scope *s, lf_template *t, const lf_node *node, bool in_table)
{
    const lf_node_spec *is = &node->is;
    const bool is_column = is->op == &lf_op_concat;
    const bool is_lookup = !in_table && has_transient_table(t, node);
    const size_t count = is_column ? 0 : is->input_count + (is_lookup ? 0 : is->table_count);
    description own = {is->op,     is->source, is->type, is->length, is->variant,
                       is->offset, is->param,  count,    is->value};
    lf_map_value *number = lf_map_at(s, &t->numbers, node, in_table), *place;
    uint64_t children[LF_MAX_INPUTS + LF_MAX_TABLES];

    if (!number || number->number)
        return number ? number->number : 0;
    for (size_t i = 0; i < count; i++)
        children[i] = describe(s, t, is->children[i], in_table || i >= is->input_count);
    if (is_column || is->buffer)
        own.identity = is_column ? (const void *)node : is->buffer->data;
    t->chunks += is_column ? is->input_count : 0;
    t->is_reusable &= (is_lookup || is_reusable(t, node)) &&
                      !(t->on_gpu && is->buffer && is->buffer->device == LF_HOST);
    if ((is_lookup || holds_literal(node, in_table)) &&
        (place = lf_map_at(s, &t->places, node, 0))) {
        void *args;

        place->number = t->literals.size;
        args = lf_bytes_add(s, &t->literals, NULL, is->op->args_size);
        if (is_lookup)
            lf_bytes_add(s, &t->lookups, &node, sizeof(void *));
        else if (args)
            is->op->bind(is, 0, NULL, args);
        own.value = (lf_scalar){{0}};
        own.identity = NULL;
    }
    lf_bytes_add(s, &t->key, &own, sizeof own);
    lf_bytes_add(s, &t->key, children, count * sizeof *children);
    number = lf_map_at(s, &t->numbers, node, in_table);
    return number ? number->number = t->key.size : 0;
}

static void finalize(void *self)
{
    lf_template *t = self;

    lf_bytes_free(&t->key);
    lf_bytes_free(&t->literals);
    lf_bytes_free(&t->lookups);
    lf_map_free(&t->numbers);
    lf_map_free(&t->places);
}

lf_template *lf_template_of(lf_scope *s, lf_node *const *trees, size_t count, bool on_gpu)
{
    lf_template *t = lf_scope_new(s, sizeof *t, finalize);
    uint64_t *roots = lf_scope_alloc(s, count, sizeof *roots);

    if (!lf_ok(s))
        return NULL;
    t->is_reusable = true;
    t->on_gpu = on_gpu;
    for (size_t i = 0; lf_ok(s) && i < count; i++)
        roots[i] = trees[i] ? describe(s, t, trees[i], false) : 0;
    return lf_ok(s) && lf_bytes_add(s, &t->key, roots, count * sizeof *roots) ? t : NULL;
}

void lf_template_store_tables(lf_scope *s, lf_template *template, lf_plan *plan)
{
    lf_node *const *lookups = LF_ITEMS(template->lookups, lf_node *);
    const size_t count = LF_ITEM_COUNT(template->lookups, void *);
    lf_node **tables = lf_scope_alloc(s, count, sizeof(void *));

    for (size_t i = 0; lf_ok(s) && i < count; i++)
        tables[i] = lookups[i]->is.children[1];
    lf_plan_input_trees(s, plan, tables, count);
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        const void *address = lf_plan_table(s, plan, tables[i]);
        const lf_map_value *place = lf_map_at(s, &template->places, lookups[i], 0);

        if (place)
            lf_op_gather.bind(&lookups[i]->is, 0, &address,
                              template->literals.data + place->number);
    }
}

static lf_node *opened(lf_scope *s, lf_template *t, lf_map *made, lf_node *node,
                       const char *literals)
{
    lf_node *children[LF_MAX_INPUTS + LF_MAX_TABLES];
    lf_map_value *known = lf_map_at(s, made, node, 0);
    lf_node_spec spec = node->is;
    const bool is_lookup = has_transient_table(t, node);
    bool has_changed = is_lookup || holds_literal(node, false);

    if (!known || known->pointer || spec.op == &lf_op_concat)
        return known && known->pointer ? known->pointer : node;
    if (is_lookup) {
        spec.op = &lf_op_gather_transient;
        spec.table_count = 0;
    }
    if (has_changed && (known = lf_map_at(s, &t->places, node, 0))) {
        spec.arguments = literals + known->number;
        spec.buffer = NULL;
    }
    for (size_t i = 0; i < spec.input_count + spec.table_count; i++) {
        lf_node *child = spec.children[i];

        children[i] = i < spec.input_count ? opened(s, t, made, child, literals) : child;
        has_changed |= children[i] != child;
    }
    spec.children = children;
    node = (known = lf_map_at(s, made, node, 0)) && has_changed ? lf_node_new(s, &spec) : node;
    return known ? known->pointer = node : NULL;
}

void lf_template_open(lf_scope *s, lf_template *template, lf_node **trees, size_t count,
                      const char *literals)
{
    lf_map made = {0};

    for (size_t i = 0; lf_ok(s) && i < count; i++)
        if (trees[i])
            trees[i] = opened(s, template, &made, trees[i], literals);
    lf_map_free(&made);
}
