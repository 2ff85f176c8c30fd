#include "rewrite/guard.h"

#include "core/map.h"
#include "ops/ops.h"

#include <string.h>

static bool is_arithmetic_check(const lf_node *node)
{
    return node->is.op == &lf_op_check &&
           (node->is.variant == LF_FAULT_DIVISION || node->is.variant == LF_FAULT_OVERFLOW);
}

/* Whether a tree holds an arithmetic check. `done` remembers the answer under (node, 0), as 1 for
 * no and 2 for yes. */
static bool can_fault(lf_scope *s, lf_map *done, const lf_node *node)
{
    lf_map_value *known = node->is.input_count ? lf_map_at(s, done, node, 0) : NULL;
    bool can = is_arithmetic_check(node);

    if (!known || known->number)
        return known && known->number == 2;
    for (size_t i = 0; !can && i < node->is.input_count; i++)
        can = can_fault(s, done, node->is.children[i]);
    if ((known = lf_map_at(s, done, node, 0)))
        known->number = 1 + can;
    return can;
}

/* Shifts `wanted` to the rows of input `index` of `node`, which differ for a slice or a chunk. */
static lf_node *wanted_of_input(lf_scope *s, const lf_node *node, size_t index, lf_node *wanted)
{
    const uint64_t length = node->is.children[index]->is.length, before = node->is.offset;
    const lf_scalar no = {{0}};

    if (length == node->is.length)
        return wanted;
    if (node->is.op == &lf_op_concat)
        return lf_node_slice(s, wanted, node->starts[index], length);
    return lf_node_concat(
        s,
        (lf_node *[]){lf_node_constant(s, LF_BOOL, no, before), wanted,
                      lf_node_constant(s, LF_BOOL, no, length - before - node->is.length)},
        3);
}

static lf_node *guard(lf_scope *s, lf_map *done, lf_node *node, lf_node *wanted)
{
    const size_t count = node->is.input_count + node->is.table_count;
    lf_node_spec spec = node->is;
    lf_node **children, *guarded;
    lf_map_value *known;

    if (!can_fault(s, done, node) || !(known = lf_map_at(s, done, node, (uintptr_t)wanted)))
        return node;
    if (known->pointer)
        return known->pointer;
    spec.children = children = lf_scope_alloc(s, count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        children[i] = node->is.children[i];
        if (i < spec.input_count && can_fault(s, done, children[i]))
            children[i] = guard(s, done, children[i], wanted_of_input(s, node, i, wanted));
    }
    if (lf_ok(s) && is_arithmetic_check(node))
        children[1] = lf_node_binary(s, LF_AND, children[1], wanted);
    guarded = lf_node_new(s, &spec);
    if ((known = lf_map_at(s, done, node, (uintptr_t)wanted)))
        known->pointer = guarded;
    return guarded;
}

void lf_guard_faults(lf_scope *s, lf_node **trees, size_t count, lf_node *wanted)
{
    lf_map done = {0};

    for (size_t i = 0; lf_ok(s) && wanted && i < count; i++)
        if (trees[i])
            trees[i] = guard(s, &done, trees[i], wanted);
    lf_map_free(&done);
}
