#include "rewrite/range.h"

#include "core/map.h"
#include "ops/convert.h"
#include "tree/op.h"

typedef struct facts {
    lf_bounds range;
    size_t size; /* of the widest type that the values are computed in, casts aside */
} facts;

/* What is found for a column of this many chunks is kept with it. */
#define MANY_CHUNKS 8

typedef struct kept_facts {
    lf_object object;
    facts facts;
} kept_facts;

static const char facts_kind, truncated_kind;

static bool has_many_chunks(const lf_node *node)
{
    return node->is.op == &lf_op_concat && node->is.input_count >= MANY_CHUNKS;
}

struct lf_ranges {
    lf_object object;
    lf_scope *s;
    lf_bytes facts;
    lf_map found;     /* (node, type) to an index of `facts`, plus 1 */
    lf_map truncated; /* (node, type) to node */
};

/* The result of an operator that is monotonic in each operand. False if it does not fit. */
static bool corner_of(lf_operator code, i128 x, i128 y, i128 *out)
{
    const int count = (int)LF_MIN(LF_MAX(y, 0), 127);

    switch (code) {
    case LF_ADD:
        return !__builtin_add_overflow(x, y, out);
    case LF_SUB:
        return !__builtin_sub_overflow(x, y, out);
    case LF_MUL:
        *out = (i128)((u128)x * (u128)y);
        return !lf_product_overflows(x, y);
    case LF_SHL:
        *out = (i128)((u128)x << count);
        return *out >> count == x && (y <= 127 || !x);
    case LF_SHR:
        *out = x >> count;
        return true;
    default:
        *out = (x < y) == (code == LF_LEAST) ? x : y;
        return code == LF_LEAST || code == LF_GREATEST;
    }
}

static lf_bounds including(lf_bounds range, i128 value)
{
    return lf_range_union(range, (lf_bounds){value, value});
}

/* Bitwise operators set no bit above the highest of their operands', except to extend a sign. */
static lf_bounds bitwise_range(lf_operator code, lf_bounds a, lf_bounds b)
{
    const lf_bounds both = lf_range_union(a, b);
    i128 ones = LF_MAX(both.high, ~both.low);

    if (code == LF_AND && (a.low >= 0 || b.low >= 0))
        return (lf_bounds){0, a.low < 0 ? b.high : b.low < 0 ? a.high : LF_MIN(a.high, b.high)};
    for (int shift = 1; shift < 128; shift *= 2)
        ones |= ones >> shift;
    return (lf_bounds){both.low < 0 ? ~ones : 0, ones};
}

/* A remainder has the sign of the dividend, and is smaller than the divisor. */
static lf_bounds remainder_range(lf_bounds a, lf_bounds b)
{
    const i128 most = LF_MAX(LF_MAX(b.high, 1) - 1, ~b.low);

    return including((lf_bounds){LF_MAX(LF_MIN(a.low, 0), -most), LF_MIN(a.high, most)}, 0);
}

/* The range also holds what ops/operators.h gives for a zero divisor or a negative count. */
bool lf_range_combine(lf_operator code, lf_bounds a, lf_bounds b, lf_bounds *out)
{
    if (code == LF_AND || code == LF_OR || code == LF_XOR || code == LF_MOD) {
        *out = code == LF_MOD ? remainder_range(a, b) : bitwise_range(code, a, b);
        return true;
    }
    if (code == LF_DIV)
        return lf_range_combine(LF_MUL, a, (lf_bounds){-(b.low < 0), 1}, out);
    if (code == LF_SHL && b.low < 0)
        a = including(a, 0);
    if (code == LF_SHR && b.low < 0)
        b.high = 127;
    for (unsigned corner = 0; corner < 4; corner++) {
        i128 result;

        if (!corner_of(code, corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low, &result))
            return false;
        *out = including(corner ? *out : (lf_bounds){result, result}, result);
    }
    return true;
}

lf_ptype lf_range_type(lf_bounds range, size_t least)
{
    for (lf_ptype type = LF_I8; type <= LF_I64; type++)
        if (lf_ptype_size(type) >= least && lf_range_holds(lf_range_of_type(type), range))
            return type;
    return LF_I128;
}

lf_ptype lf_range_narrowest(lf_bounds range, size_t least)
{
    const lf_ptype with_sign = lf_range_type(range, least);

    for (lf_ptype type = LF_U8; type <= LF_U64; type++)
        if (lf_ptype_size(type) >= least && lf_ptype_size(type) < lf_ptype_size(with_sign) &&
            lf_range_holds(lf_range_of_type(type), range))
            return type;
    return with_sign;
}

void lf_ranges_forget(lf_ranges *ranges)
{
    lf_bytes_free(&ranges->facts);
    lf_map_free(&ranges->found);
    lf_map_free(&ranges->truncated);
}

static void finalize(void *self)
{
    lf_ranges_forget(self);
}

lf_ranges *lf_ranges_new(lf_scope *s)
{
    lf_ranges *ranges = lf_scope_new(s, sizeof *ranges, finalize);

    if (ranges)
        ranges->s = s;
    return ranges;
}

/* What becomes of `range` when it wraps to `type`. */
static lf_bounds wrapped(lf_bounds range, lf_ptype type)
{
    const lf_bounds all = lf_range_of_type(type);
    const u128 span = (u128)range.high - (u128)range.low;
    const i128 low =
        lf_scalar_integer(type, &(lf_scalar){{(u64)range.low, (u64)(range.low >> 64)}});

    return span <= (u128)all.high - (u128)low ? (lf_bounds){low, (i128)((u128)low + span)} : all;
}

static bool is_computable(lf_ptype type)
{
    return lf_is_word(type) || type == LF_I128;
}

/* Whether the node's rows are all copies of rows of such children. */
static bool passes_on(const lf_node_spec *is, size_t child)
{
    return is->op == &lf_op_concat || (is->op->copies >> child & 1);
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

/* A constant counts as any value of its size and sign, so that a new literal seldom makes a new
 * kernel. */
static facts facts_of_constant(const lf_scalar *scalar, facts unknown, lf_ptype as)
{
    const i128 value = lf_scalar_integer(as, scalar);
    const lf_ptype type = lf_range_narrowest((lf_bounds){value, value}, 2);
    const lf_bounds like = lf_range_of_type(type), all = unknown.range;

    return (facts){value < 0 ? (lf_bounds){LF_MAX(like.low, all.low), -1}
                             : (lf_bounds){0, LF_MIN(like.high, all.high)},
                   LF_MIN(lf_ptype_size(type), unknown.size)};
}

/* The range of `node`, in which a constant stands for itself alone. */
static lf_bounds tight_range_of(lf_ranges *ranges, lf_node *node)
{
    const lf_scalar *constant = lf_ok(ranges->s) ? lf_node_as_constant(node) : NULL;
    const i128 value = constant ? lf_scalar_integer(node->is.type, constant) : 0;

    return constant ? (lf_bounds){value, value} : lf_range_of(ranges, node);
}

lf_bounds lf_range_of_operand(lf_ranges *ranges, lf_operator code, lf_node *right)
{
    const bool decides =
        code == LF_SHL || code == LF_MOD || code == LF_LEAST || code == LF_GREATEST;

    return decides ? tight_range_of(ranges, right) : lf_range_of(ranges, right);
}

static lf_bounds range_by_trait(lf_ranges *r, const lf_node_spec *is)
{
    lf_bounds inputs[LF_MAX_INPUTS] = {0};

    for (size_t i = 0; i < is->input_count; i++)
        if (is_computable(is->children[i]->is.type))
            inputs[i] = tight_range_of(r, is->children[i]);
    return is->op->range(is, inputs);
}

/* Sums and products wrap alike for either sign, so they read their operands as the result is read.
 * That keeps the range of a signed frame of reference over unsigned storage. */
static bool range_of_map(lf_ranges *r, const lf_node_spec *is, lf_ptype as, lf_bounds *out)
{
    lf_node *const *x = is->children;

    if (is->variant <= LF_MUL)
        return lf_range_combine(is->variant, facts_of(r, x[0], as).range,
                                facts_of(r, x[1], as).range, out);
    return lf_range_combine(is->variant, lf_range_of(r, x[0]),
                            lf_range_of_operand(r, is->variant, x[1]), out);
}

static facts derive(lf_ranges *r, const lf_node_spec *is, lf_ptype as)
{
    const facts unknown = {lf_range_of_type(as), lf_ptype_size(as)};
    facts all = {0};
    lf_bounds range;

    if (!is_computable(is->type))
        return unknown;
    if (is->op == &lf_op_constant && !is->arguments)
        return facts_of_constant(&is->value, unknown, as);
    if (is->op == &lf_op_cast)
        return facts_of_cast(r, is->children[0], unknown, as);
    if (is->op == &lf_op_map && range_of_map(r, is, as, &range))
        return (facts){wrapped(range, as), unknown.size};
    if (is->op->range)
        return (facts){wrapped(range_by_trait(r, is), as), unknown.size};
    for (size_t i = 0; i < is->input_count + is->table_count; i++) {
        if (passes_on(is, i)) {
            const facts part = facts_of(r, is->children[i], as);

            all = (facts){lf_range_union(all.size ? all.range : part.range, part.range),
                          LF_MAX(all.size, part.size)};
        }
    }
    return all.size ? all : unknown;
}

static facts derive_once(lf_ranges *r, const lf_node *column, lf_ptype as)
{
    kept_facts *kept = lf_memo_find(&column->memo, &facts_kind, as);
    const facts found = kept ? kept->facts : derive(r, &column->is, as);

    if (!kept && (kept = lf_scope_new(r->s, sizeof *kept, NULL))) {
        kept->facts = found;
        lf_memo_add(r->s, &column->memo, &facts_kind, as, kept);
    }
    return found;
}

/* Gives the facts of a node's bits, read as the integer type `as` of the same width. */
static facts facts_of(lf_ranges *r, lf_node *node, lf_ptype as)
{
    lf_map_value *index = lf_map_at(r->s, &r->found, node, as);
    facts found;

    if (!index)
        return (facts){lf_range_of_type(as), lf_ptype_size(as)};
    if (index->number)
        return LF_ITEMS(r->facts, facts)[index->number - 1];
    found = has_many_chunks(node) ? derive_once(r, node, as) : derive(r, &node->is, as);
    if (lf_bytes_add(r->s, &r->facts, &found, sizeof found) &&
        (index = lf_map_at(r->s, &r->found, node, as)))
        index->number = LF_ITEM_COUNT(r->facts, facts);
    return found;
}

lf_bounds lf_range_of(lf_ranges *ranges, lf_node *node)
{
    return lf_ok(ranges->s) ? facts_of(ranges, node, node->is.type).range : (lf_bounds){0};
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

/* The narrowed column is kept with the wide one. It is a new concatenation, so it does not refer to
 * its owner. */
static lf_node *truncate_once(lf_ranges *r, lf_node *column, lf_ptype type)
{
    lf_node *kept = lf_memo_find(&column->memo, &truncated_kind, type);

    return kept ? kept
                : lf_memo_add(r->s, &column->memo, &truncated_kind, type,
                              truncate_children(r, column, type));
}

/* Casts a node to `type` by narrowing its leaves. `type` is at least as wide as the node's facts
 * say. */
static lf_node *truncated(lf_ranges *r, lf_node *node, lf_ptype type)
{
    lf_map_value *made = lf_map_at(r->s, &r->truncated, node, type);
    lf_node *narrow;

    if (!made || made->pointer)
        return made ? made->pointer : NULL;
    narrow = has_many_chunks(node) && lf_ptype_size(type) < lf_ptype_size(node->is.type)
                 ? truncate_once(r, node, type)
                 : truncate_children(r, node, type);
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
    if (type == LF_I128)
        type = lf_range_narrowest(known.range, known.size);
    return lf_ptype_size(type) < lf_ptype_size(node->is.type) ? truncated(ranges, node, type)
                                                              : node;
}

lf_node *lf_node_narrowed(lf_scope *s, lf_node *node, size_t least)
{
    lf_ranges ranges = {.s = s};
    lf_ptype type;

    if (!lf_ok(s) || !is_computable(node->is.type))
        return lf_ok(s) ? node : NULL;
    type = lf_range_narrowest(lf_range_of(&ranges, node), least);
    if (lf_ptype_size(type) < lf_ptype_size(node->is.type))
        node = lf_node_cast(s, lf_unwidened(&ranges, node), type);
    lf_ranges_forget(&ranges);
    return node;
}

bool lf_counts_up(const lf_node *node, lf_bounds *range)
{
    const lf_node_spec *is = &node->is;
    lf_bounds part;

    if (!is_computable(is->type) || is->length == 0)
        return false;
    if (is->op == &lf_op_sequence && is->param == 1)
        range->low = lf_scalar_integer(is->type, &is->value);
    else if ((is->op == &lf_op_cast || is->op == &lf_op_view || is->op == &lf_op_concat) &&
             lf_counts_up(is->children[0], &part))
        range->low = part.low + (is->op == &lf_op_view ? is->offset : 0);
    else
        return false;
    for (size_t i = 1; is->op == &lf_op_concat && i < is->input_count; i++)
        if (!lf_counts_up(is->children[i], &part) || part.low != range->low + node->starts[i])
            return false;
    range->high = range->low + is->length - 1;
    return lf_range_holds(lf_range_of_type(is->type), *range);
}
