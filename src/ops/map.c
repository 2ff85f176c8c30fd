/* Unary and binary operators. A unary one has its operand as both inputs. */
#include "ops/convert.h"
#include "ops/ops.h"
#include "ops/rowwise.h"

#define SAME T
#define TEST u8
#define BITS (8 * sizeof(T))
#define SIGNED ((T)-1 < 1)

#define MAP_TILE(code, result, expression, name, Type, Wide)                                       \
    LF_INLINE const void *map_##name##_##code(const lf_tile *tile, const void *const *in,          \
                                              void *out)                                           \
    {                                                                                              \
        typedef Type T;                                                                            \
        typedef Wide W __attribute__((unused));                                                    \
        const T *left = in[0], *right = in[1];                                                     \
        const size_t rows = lf_tile_padded(tile);                                                  \
                                                                                                   \
        LF_SIMD                                                                                    \
        for (size_t i = 0; i < rows; i++) {                                                        \
            const T a = left[i], b __attribute__((unused)) = right[i];                             \
                                                                                                   \
            ((result *)out)[i] = (result)(expression);                                             \
        }                                                                                          \
        return out;                                                                                \
    }                                                                                              \
    LF_TILE_FNS(fns_##name##_##code, map_##name##_##code(tile, in, out))

/* clang-format off */
#define EACH_OPERATOR(X)                                                                           \
    LF_BITWISE_OPERATORS(X, LF_U8, u8, u32)      LF_BITWISE_OPERATORS(X, LF_U16, u16, u32)         \
    LF_BITWISE_OPERATORS(X, LF_U32, u32, u32)    LF_BITWISE_OPERATORS(X, LF_U64, u64, u64)         \
    LF_BITWISE_OPERATORS(X, LF_I128, u128, u128) LF_INTEGER_OPERATORS(X, LF_I128, i128, u128)      \
    LF_INTEGER_OPERATORS(X, LF_U8, u8, u32)      LF_INTEGER_OPERATORS(X, LF_I8, i8, u32)           \
    LF_INTEGER_OPERATORS(X, LF_U16, u16, u32)    LF_INTEGER_OPERATORS(X, LF_I16, i16, u32)         \
    LF_INTEGER_OPERATORS(X, LF_U32, u32, u32)    LF_INTEGER_OPERATORS(X, LF_I32, i32, u32)         \
    LF_INTEGER_OPERATORS(X, LF_U64, u64, u64)    LF_INTEGER_OPERATORS(X, LF_I64, i64, u64)         \
    LF_FLOAT_OPERATORS(X, LF_F32, f32, u32)      LF_FLOAT_OPERATORS(X, LF_F64, f64, u64)           \
    LF_BOOLEAN_OPERATORS(X, LF_BOOL, u8, u32)    LF_OVERFLOW_OPERATORS(X, LF_I128, i128, u128)
/* clang-format on */

EACH_OPERATOR(MAP_TILE)

#define IS_TEST_SAME false
#define IS_TEST_TEST true
#define ENTRY(code, result, expression, name, Type, Wide)                                          \
    [name][code] = {fns_##name##_##code, #code, IS_TEST_##result},

static const struct entry {
    lf_tile_fn *const *fns;
    const char *name;
    bool is_test;
} operators[LF_PTYPE_COUNT][LF_OPERATOR_COUNT] = {EACH_OPERATOR(ENTRY)};

/* Signed types have no entries of their own for the bitwise operators. */
static lf_ptype canonical_type(lf_ptype type, unsigned code)
{
    return operators[type][code].fns || !lf_is_signed(type) ? type : lf_ptype_bits(type);
}

/* AND and OR with a constant are one of their operands, and so is a & (a | x). Validity trees are
 * full of these. */
static lf_node *simplify_logic(lf_operator code, lf_node *a, lf_node *b)
{
    const lf_scalar *constant = lf_node_as_constant(b);

    if (a->is.type != LF_BOOL || (code != LF_AND && code != LF_OR))
        return NULL;
    if (constant)
        return (constant->words[0] != 0) == (code == LF_AND) ? a : b;
    if (code == LF_AND && b->is.op == &lf_op_map && b->is.variant == LF_OR)
        b = b->is.children[0] == a ? a : b;
    return a == b ? a : NULL;
}

static lf_node *add_reference(lf_scope *s, const lf_node *sum, uint64_t reference)
{
    uint64_t offset;
    lf_node_spec packed = lf_node_unwrap(sum, &offset)->is;

    packed.value.words[0] += reference;
    return lf_node_bitcast(s, lf_node_slice(s, lf_node_new(s, &packed), offset, sum->is.length),
                           sum->is.type);
}

lf_node *lf_node_binary(lf_scope *s, lf_operator code, lf_node *a, lf_node *b)
{
    lf_node *const inputs[] = {a, b}, *simple;
    const struct entry *entry;
    uint64_t offset;

    if (!lf_require_alike(s, a, b))
        return NULL;
    entry = &operators[canonical_type(a->is.type, code)][code];
    if (!entry->fns)
        return lf_fail(s, LF_INVALID, "the operation does not apply to %s",
                       lf_ptype_name(a->is.type));
    if ((simple = simplify_logic(code, a, b)) || (simple = simplify_logic(code, b, a)))
        return simple;
    if (code == LF_ADD && lf_is_integer(a->is.type) && lf_node_as_constant(b) &&
        lf_node_unwrap(a, &offset)->is.op == &lf_op_bitpacked)
        return add_reference(s, a, b->is.value.words[0]);
    return lf_node_rowwise(s, &lf_op_map, entry->is_test ? LF_BOOL : a->is.type, code, inputs, 2);
}

lf_node *lf_node_unary(lf_scope *s, lf_operator code, lf_node *a)
{
    return lf_node_binary(s, code, a, a);
}

static void choose_types(lf_instr *instr)
{
    instr->type = lf_ptype_bits(instr->type);
    instr->from = canonical_type(instr->from, instr->variant);
}

static void spell(lf_scope *s, lf_bytes *text, const lf_instr *instr)
{
    lf_bytes_print(s, text, "Map<%s, %s>", lf_ptype_name(instr->from),
                   operators[instr->from][instr->variant].name);
}

static lf_tile_fn *cpu(const lf_instr *instr, lf_isa isa)
{
    return operators[instr->from][instr->variant].fns[isa];
}

const lf_op lf_op_map = {
    .name = "Map",
    .header = "ops/map.cuh",
    .rowwise = true,
    .pure = true,
    .canonicalize = choose_types,
    .spell = spell,
    .cpu = cpu,
};
