#include "expr/range.h"

#include "core/map.h"
#include "expr/expr.h"
#include "ops/convert.h"
#include "tree/op.h"

typedef struct facts {
    lf_range range;
    size_t size; /* of the widest type that the values are computed in, casts aside */
} facts;

struct lf_ranges {
    lf_object object;
    lf_scope *s;
    lf_bytes facts;
    lf_map found;     /* (node, type) to an index of `facts`, plus 1 */
    lf_map truncated; /* (node, type) to node */
};

lf_range lf_range_of_type(lf_ptype type)
{
    const size_t bits = 8 * LF_MIN(lf_ptype_size(type), 16) - !lf_is_unsigned(type);
    const i128 high = (i128)(~(u128)0 >> (128 - bits));

    return (lf_range){lf_is_unsigned(type) ? 0 : -high - 1, high};
}

bool lf_range_combine(lf_operator code, lf_range a, lf_range b, lf_range *out)
{
    for (unsigned corner = 0; corner < 4; corner++) {
        const i128 x = corner & 1 ? a.high : a.low, y = corner & 2 ? b.high : b.low;
        const u128 sum = code == LF_ADD ? (u128)x + (u128)y : (u128)x - (u128)y;
        const i128 result = (i128)(code == LF_MUL ? (u128)x * (u128)y : sum);

        if (code == LF_MUL ? lf_product_overflows(x, y)
                           : lf_sum_overflows(x, code == LF_ADD ? y : ~y, sum))
            return false;
        *out =
            lf_range_union(corner ? *out : (lf_range){result, result}, (lf_range){result, result});
    }
    return true;
}

lf_ptype lf_range_type(lf_range range, size_t least)
{
    for (lf_ptype type = LF_I8; type <= LF_I64; type++)
        if (lf_ptype_size(type) >= least && lf_range_holds(lf_range_of_type(type), range))
            return type;
    return LF_I128;
}

static void finalize(void *self)
{
    lf_ranges *ranges = self;

    lf_bytes_free(&ranges->facts);
    lf_map_free(&ranges->found);
    lf_map_free(&ranges->truncated);
}

lf_ranges *lf_ranges_new(lf_scope *s)
{
    lf_ranges *ranges = lf_scope_new(s, sizeof *ranges, finalize);

    if (ranges)
        ranges->s = s;
    return ranges;
}

/* What becomes of `range` when it wraps to `type`. */
static lf_range wrapped(lf_range range, lf_ptype type)
{
    const lf_range all = lf_range_of_type(type);
    const u128 span = (u128)range.high - (u128)range.low;
    const i128 low =
        lf_scalar_integer(type, &(lf_scalar){{(u64)range.low, (u64)(range.low >> 64)}});

    return span <= (u128)all.high - (u128)low ? (lf_range){low, (i128)((u128)low + span)} : all;
}

static bool is_computable(lf_ptype type)
{
    return lf_is_word(type) || type == LF_I128;
}

/* Whether the node's rows are all copies of rows of such children. */
static bool passes_on(const lf_node_spec *is, size_t child)
{
    if (is->op == &lf_op_gather)
        return child == 1;
    if (is->op == &lf_op_select)
        return child > 0;
    if (is->op == &lf_op_patch)
        return child == 0 || child == 3;
    return is->op == &lf_op_concat || is->op == &lf_op_view ||
           (is->op == &lf_op_check && child == 0);
}

static facts facts_of(lf_ranges *r, lf_node *node, lf_ptype as);

static facts facts_of_cast(lf_ranges *r, lf_node *input, facts unknown, lf_ptype as)
{
    facts before;

    if (input->is.type == LF_BOOL)
        return (facts){{0, 1}, 1};
    if (!is_computable(input->is.type))
        return unknown;
    before = facts_of(r, input, input->is.type);
    return (facts){wrapped(before.range, as),
                   lf_ptype_size(input->is.type) < unknown.size ? before.size : unknown.size};
}

/* A constant counts as any value of its size, so that a new literal seldom makes a new kernel. */
static facts facts_of_constant(const lf_scalar *scalar, facts unknown, lf_ptype as)
{
    const i128 value = lf_scalar_integer(as, scalar);
    const lf_ptype type = lf_range_type((lf_range){value, value}, 2);
    const lf_range like = lf_range_of_type(type), all = unknown.range;

    return (facts){{LF_MAX(like.low, all.low), LF_MIN(like.high, all.high)},
                   LF_MIN(lf_ptype_size(type), unknown.size)};
}

static facts derive(lf_ranges *r, const lf_node_spec *is, lf_ptype as)
{
    const facts unknown = {lf_range_of_type(as), lf_ptype_size(as)};
    facts all = {0};
    lf_range range;

    if (!is_computable(is->type))
        return unknown;
    if (is->op == &lf_op_constant)
        return facts_of_constant(&is->value, unknown, as);
    if (is->op == &lf_op_cast)
        return facts_of_cast(r, is->children[0], unknown, as);
    if (is->op == &lf_op_bitpacked) {
        range = (lf_range){is->value.words[0], is->value.words[0] + ((i128)1 << is->param) - 1};
        return (facts){wrapped(range, as), unknown.size};
    }
    if (is->op == &lf_op_map && is->variant <= LF_MUL &&
        lf_range_combine(is->variant, facts_of(r, is->children[0], as).range,
                         facts_of(r, is->children[1], as).range, &range))
        return (facts){wrapped(range, as), unknown.size};
    for (size_t i = 0; i < is->input_count + is->table_count; i++) {
        if (passes_on(is, i)) {
            const facts part = facts_of(r, is->children[i], as);

            all = (facts){lf_range_union(all.size ? all.range : part.range, part.range),
                          LF_MAX(all.size, part.size)};
        }
    }
    return all.size ? all : unknown;
}

/* Of the node's bits, read as the integer type `as` of the same width. */
static facts facts_of(lf_ranges *r, lf_node *node, lf_ptype as)
{
    lf_map_value *index = lf_map_at(r->s, &r->found, node, as);
    facts found;

    if (!index)
        return (facts){lf_range_of_type(as), lf_ptype_size(as)};
    if (index->number)
        return LF_ITEMS(r->facts, facts)[index->number - 1];
    found = derive(r, &node->is, as);
    if (lf_bytes_add(r->s, &r->facts, &found, sizeof found) &&
        (index = lf_map_at(r->s, &r->found, node, as)))
        index->number = LF_ITEM_COUNT(r->facts, facts);
    return found;
}

lf_range lf_range_of(lf_ranges *ranges, lf_node *node)
{
    return lf_ok(ranges->s) ? facts_of(ranges, node, node->is.type).range : (lf_range){0};
}

static lf_node *truncated(lf_ranges *r, lf_node *node, lf_ptype type);

static lf_node *truncate_children(lf_ranges *r, lf_node *node, lf_ptype type)
{
    lf_node_spec spec = node->is;
    const size_t count = spec.input_count + spec.table_count;
    lf_node **children;
    bool any = false;

    if (lf_ptype_size(spec.type) <= lf_ptype_size(type) || spec.op == &lf_op_constant)
        return lf_node_cast(r->s, node, type);
    if (spec.op == &lf_op_cast)
        return truncated(r, spec.children[0], type);
    if (spec.op == &lf_op_view)
        return lf_node_slice(r->s, truncated(r, spec.children[0], type), spec.offset, spec.length);
    spec.type = type;
    spec.children = children = lf_scope_alloc(r->s, count, sizeof(void *));
    for (size_t i = 0; children && i < count; i++) {
        any |= passes_on(&spec, i);
        children[i] = node->is.children[i];
        if (passes_on(&spec, i))
            children[i] = truncated(r, children[i], type);
    }
    return any ? lf_node_new(r->s, &spec) : lf_node_cast(r->s, node, type);
}

/* A cast to `type`, which is at least as wide as the node's facts say, made at the leaves. */
static lf_node *truncated(lf_ranges *r, lf_node *node, lf_ptype type)
{
    lf_map_value *made = lf_map_at(r->s, &r->truncated, node, type);
    lf_node *narrow;

    if (!made || made->pointer)
        return made ? made->pointer : NULL;
    narrow = truncate_children(r, node, type);
    made = lf_map_at(r->s, &r->truncated, node, type);
    return made ? made->pointer = narrow : NULL;
}

lf_node *lf_unwidened(lf_ranges *ranges, lf_node *node)
{
    lf_ptype type;
    facts known;

    if (!lf_ok(ranges->s) || !is_computable(node->is.type))
        return lf_ok(ranges->s) ? node : NULL;
    known = facts_of(ranges, node, node->is.type);
    type = lf_range_type(known.range, known.size);
    return lf_ptype_size(type) < lf_ptype_size(node->is.type) ? truncated(ranges, node, type)
                                                              : node;
}

lf_node *lf_node_narrowed(lf_scope *s, lf_node *node, size_t least)
{
    lf_ranges *ranges = lf_ranges_new(s);
    lf_ptype type;

    if (!ranges || !is_computable(node->is.type))
        return ranges ? node : NULL;
    type = lf_range_type(lf_range_of(ranges, node), least);
    if (lf_ptype_size(type) >= lf_ptype_size(node->is.type))
        return node;
    return lf_node_cast(s, lf_unwidened(ranges, node), type);
}
