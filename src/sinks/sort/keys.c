#include "sinks/sort/keys.h"

#include "array/variable.h"
#include "ops/shorthand.h"
#include "rewrite/range.h"
#include "sinks/aggregate/reduce.h"
#include "sinks/decode/decode.h"

typedef struct field {
    lf_node *tree; /* unsigned, or an i128 that stands for a u128 */
    unsigned bits;
} field;

typedef struct normalizing {
    lf_normalized made;
    lf_context *context;
    lf_stream stream;
    lf_ranges *ranges;
    bool needs_prefix_only;

    const lf_sort_key *key; /* the one that is being added */
    bool is_last;
} normalizing;

static unsigned bits_for(lf_bounds range)
{
    unsigned bits = 0;

    for (u128 span = (u128)range.high - (u128)range.low; span; span >>= 1)
        bits++;
    return bits;
}

static lf_node *as_unsigned(lf_scope *s, lf_node *tree)
{
    return lf_ok(s) ? lf_node_bitcast(s, tree, lf_ptype_bits(tree->is.type)) : NULL;
}

static void add_field(lf_scope *s, normalizing *n, lf_node *tree, unsigned bits)
{
    if (bits && lf_bytes_add(s, n->made.fields, &(field){tree, bits}, sizeof(field)))
        n->made.bits += bits;
}

/* Adds the distance of each of the integers from the end of their `range` that comes first. */
static void add_within(lf_scope *s, normalizing *n, lf_node *integers, lf_bounds range)
{
    lf_node *distance = as_unsigned(s, integers);

    if (n->key->descending)
        distance = lf_node_binary(s, LF_SUB, lf_node_like(s, distance, range.high), distance);
    else if (range.low)
        distance = lf_node_with(s, distance, LF_SUB, range.low);
    add_field(s, n, lf_zero_nulls(s, distance, n->key->values->validity), bits_for(range));
}

static lf_bounds measure(lf_scope *s, const normalizing *n, lf_node *integers)
{
    static const lf_aggregate extremes[] = {LF_AGGREGATE_MIN, LF_AGGREGATE_MAX};
    lf_array *array = lf_make_numbers(s, integers, n->key->values->validity);
    const lf_reduction reduction = {2, extremes, (lf_array *[]){array, array}};
    const lf_array *key = n->key->values;
    const lf_memo *memo = key->type->ptype == LF_I256 ? NULL : &key->memo; /* See add_halves. */
    const lf_buffer *found = lf_reduce_now(s, n->context, &reduction, memo, LF_HOST, n->stream);
    const lf_answer *answers = found ? (const lf_answer *)found->data : NULL;

    return answers ? (lf_bounds){(i128)answers[0].value, (i128)answers[1].value} : (lf_bounds){0};
}

/* The tree of a plain column proves nothing about its range. Measuring that takes a pass, which is
 * wasted if a prefix has no use for the bits that it saves, or if the radix sort would find out by
 * itself that the high digits are zero. */
static bool is_worth_measuring(const normalizing *n, lf_bounds range)
{
    const unsigned bits = bits_for(range);

    if (bits < 32)
        return false;
    if (bits > 64 || !n->is_last)
        return true;
    return !n->needs_prefix_only && (range.low < 0 || n->made.bits + bits > 32);
}

static void add_integers(lf_scope *s, normalizing *n, lf_node *integers)
{
    lf_bounds range = lf_range_of(n->ranges, integers);

    integers = lf_unwidened(n->ranges, integers);
    if (lf_ok(s) && is_worth_measuring(n, range))
        range = measure(s, n, integers);
    add_within(s, n, integers, range);
}

/* A float counts as its magnitude, up or down from the middle of the unsigned range. So both zeros
 * are one number, and so are all NaNs, whose magnitudes exceed that of infinity. */
static void add_floats(lf_scope *s, normalizing *n, lf_node *floats)
{
    const lf_ptype type = floats->is.type;
    const u64 sign = lf_float_bits_of(type).sign, infinity = lf_float_bits_of(type).infinity;
    lf_node *bits = as_unsigned(s, floats), *magnitude = lf_node_with(s, bits, LF_AND, sign - 1);
    lf_node *is_negative = lf_node_with(s, lf_node_with(s, bits, LF_XOR, sign), LF_LE, infinity);
    lf_node *below = lf_node_binary(s, LF_SUB, lf_node_like(s, bits, sign), magnitude);
    lf_node *above =
        lf_node_with(s, lf_node_with(s, magnitude, LF_LEAST, infinity + 1), LF_ADD, sign);

    add_within(s, n, lf_node_select(s, is_negative, below, above),
               (lf_bounds){0, sign + (sign - 1)});
}

/* No operation computes on 256 bits, so they are decoded and read as pairs of halves. */
static void add_halves(lf_scope *s, normalizing *n, lf_node *wide)
{
    const uint64_t rows = wide->is.length;
    const lf_array *stored =
        lf_decode_now(s, n->context, lf_make_numbers(s, wide, NULL), n->stream);
    lf_node *halves = stored ? lf_node_plain(s, LF_I128, stored->values->is.buffer, 2 * rows) : 0;
    lf_node *low = lf_node_gather(s, lf_node_sequence(s, LF_U64, 0, 2, rows), halves);

    n->made.memo = NULL;
    add_integers(s, n, lf_node_gather(s, lf_node_sequence(s, LF_U64, 1, 2, rows), halves));
    add_integers(s, n, lf_node_with(s, low, LF_XOR, lf_range_of_type(LF_I128).low));
}

static void add_strings(lf_scope *s, normalizing *n, lf_array *strings)
{
    lf_string_ranks ranked;

    n->made.memo = NULL;
    if (n->needs_prefix_only && !lf_has_few_values(s, strings)) {
        add_within(s, n, lf_string_prefixes(s, n->context, strings, n->stream),
                   lf_range_of_type(LF_U64));
        n->made.is_prefix = true;
        return;
    }
    ranked = lf_rank_strings(s, n->context, strings, n->stream);
    if (ranked.count)
        add_within(s, n, ranked.ranks, (lf_bounds){0, ranked.count - 1});
}

static void add_key(lf_scope *s, normalizing *n)
{
    lf_array *array = n->key->values;
    lf_node *values = array->values, *validity = array->validity;

    /* A kept plan holds on to all keys. A plain one may be a tensor that the caller replaces for
     * each call, so the plan goes with that. */
    if (n->made.memo && values && lf_node_address(values))
        n->made.memo = &array->memo;
    if (validity) {
        validity = n->key->nulls_first ? validity : lf_node_unary(s, LF_NOT, validity);
        add_field(s, n, lf_node_cast(s, validity, LF_U8), 1);
    }
    if (!values)
        add_strings(s, n, lf_as_strings(s, array));
    else if (values->is.type == LF_BOOL)
        add_within(s, n, lf_node_cast(s, values, LF_U8), (lf_bounds){0, 1});
    else if (lf_is_float(values->is.type))
        add_floats(s, n, values);
    else if (values->is.type == LF_I256)
        add_halves(s, n, values);
    else
        add_integers(s, n, values);
}

lf_normalized lf_normalize(lf_scope *s, lf_context *context, const lf_sort_key *keys, size_t count,
                           bool needs_prefix_only, lf_stream stream)
{
    normalizing n = {{lf_bytes_new(s), .memo = &keys->values->memo},
                     context,
                     stream,
                     lf_ranges_new(s),
                     needs_prefix_only};

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        if (needs_prefix_only && n.made.bits >= 64) {
            n.made.is_prefix = true;
            break;
        }
        n.key = &keys[i];
        n.is_last = i + 1 == count;
        add_key(s, &n);
    }
    return n.made;
}

/* The `count` bits of a field from bit `first` on, as `type`. */
static lf_node *part_of(lf_scope *s, field whole, unsigned first, unsigned count, lf_ptype type)
{
    lf_node *part =
        lf_node_cast(s, first ? lf_node_with(s, whole.tree, LF_SHR, first) : whole.tree, type);
    const bool is_cut = first + count < whole.bits || whole.bits == 128;

    return is_cut ? lf_node_with(s, part, LF_AND, UINT64_MAX >> (64 - count)) : part;
}

lf_node *lf_normalized_bits(lf_scope *s, const lf_normalized *key, uint64_t low, uint64_t high)
{
    const lf_ptype type = high - low > 32 ? LF_U64 : LF_U32;
    const field *fields = lf_ok(s) ? LF_ITEMS(*key->fields, field) : NULL;
    lf_node *bits = NULL;

    for (uint64_t top = key->bits; lf_ok(s) && top > low; top -= fields++->bits) {
        const uint64_t bottom = top - fields->bits, from = LF_MAX(bottom, low);
        lf_node *part;

        if (bottom >= high)
            continue;
        if (bottom == low && top == high && lf_ptype_size(fields->tree->is.type) <= 4)
            return fields->tree;
        part = part_of(s, *fields, from - bottom, LF_MIN(top, high) - from, type);
        part = from > low ? lf_node_with(s, part, LF_SHL, from - low) : part;
        bits = bits ? lf_node_binary(s, LF_OR, bits, part) : part;
    }
    return bits;
}
