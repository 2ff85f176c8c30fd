/* Tests of a value against literals: a range, and a set. Their size and bounds are arguments, so
 * one kernel serves <, <=, =, >=, > and between, and another every list. */
#include "ops/ops.h"
#include "ops/rowwise.h"

#include <stdlib.h>
#include <string.h>

#define MOST_SCANNED 32 /* A set of more values than this is searched. */

/* A test of a range keeps its bounds in the node's `value`. */
static lf_bounds bounds_of(const lf_node_spec *node)
{
    lf_bounds range;

    memcpy(&range, &node->value, sizeof range);
    return range;
}

lf_node *lf_node_within(lf_scope *s, lf_node *node, i128 low, i128 high)
{
    lf_node_spec spec = {&lf_op_within, LF_BOOL, .input_count = 1, .children = &node};

    if (!lf_require(s, lf_is_word(node->is.type) || node->is.type == LF_I128, LF_INVALID,
                    "a range of %s cannot be tested", lf_ptype_name(node->is.type)))
        return NULL;
    spec.length = node->is.length;
    if (lf_node_as_constant(node)) {
        const i128 value = lf_scalar_integer(node->is.type, &node->is.value);

        return lf_node_constant(s, LF_BOOL, (lf_scalar){{low <= value && value <= high}},
                                spec.length);
    }
    memcpy(&spec.value, &(lf_bounds){low, high}, sizeof(lf_bounds));
    return lf_node_new(s, &spec);
}

lf_node *lf_node_within_both(lf_scope *s, const lf_node *a, const lf_node *b)
{
    lf_bounds x, y;

    if (!lf_ok(s) || a->is.op != &lf_op_within || b->is.op != &lf_op_within ||
        a->is.children[0] != b->is.children[0])
        return NULL;
    x = bounds_of(&a->is);
    y = bounds_of(&b->is);
    return lf_node_within(s, a->is.children[0], LF_MAX(x.low, y.low), LF_MIN(x.high, y.high));
}

static void bind_within(const lf_node_spec *node, uint64_t row, const void *const *tables,
                        void *args)
{
    const lf_bounds range = bounds_of(node);
    const u128 low = (u128)range.low, span = (u128)range.high - low;

    *(lf_within_args *)args = (lf_within_args){
        {(u64)low, (u64)(low >> 64)}, {(u64)span, (u64)(span >> 64)}, range.low <= range.high};
}

/* The distance from the lower bound wraps, so signed and unsigned types share the code. */
#define WITHIN_TILE(T)                                                                             \
    LF_INLINE const void *within_##T(const lf_tile *tile, const lf_within_args *args, const T *in, \
                                     u8 *out)                                                      \
    {                                                                                              \
        const T low = *(const T *)args->low, span = *(const T *)args->span;                        \
        const size_t rows = lf_tile_padded(tile);                                                  \
                                                                                                   \
        if (!args->any)                                                                            \
            return memset(out, 0, rows);                                                           \
        LF_SIMD                                                                                    \
        for (size_t i = 0; i < rows; i++)                                                          \
            out[i] = (T)(in[i] - low) <= span;                                                     \
        return out;                                                                                \
    }                                                                                              \
    LF_TILE_FNS(within_fns_##T, within_##T(tile, bound, in[0], out))
LF_EACH_WORD(WITHIN_TILE)
WITHIN_TILE(u128)

static lf_tile_fn *cpu_within(const lf_instr *instr, lf_isa isa)
{
    static lf_tile_fn *const *const by_word[] = LF_BY_WORD(within_fns);

    return (instr->from == LF_I128 ? within_fns_u128 : by_word[lf_width_index(instr->from)])[isa];
}

const lf_op lf_op_within = {
    .name = "Within",
    .header = "ops/membership.cuh",
    LF_OP_ARGS(lf_within_args),
    .rowwise = true,
    .bind = bind_within,
    .cpu = cpu_within,
};

static int compare_values(const void *a, const void *b)
{
    return (*(const u128 *)a > *(const u128 *)b) - (*(const u128 *)a < *(const u128 *)b);
}

lf_node *lf_node_among(lf_scope *s, lf_node *node, u128 *values, size_t count)
{
    lf_buffer *table;
    size_t size;

    if (!lf_require(s, node->is.type < LF_I256 && count < UINT32_MAX, LF_INVALID,
                    "a set of %zu %s cannot be tested", count, lf_ptype_name(node->is.type)))
        return NULL;
    size = lf_ptype_size(node->is.type);
    for (size_t i = 0; i < count; i++)
        values[i] &= ~(u128)0 >> (128 - 8 * size);
    qsort(values, count, sizeof *values, compare_values);
    table = lf_buffer_copy(s, NULL, LF_MAX(count, 1) * size);
    for (size_t i = 0; table && i < count; i++)
        memcpy(table->data + i * size, &values[i], size);
    return lf_node_new(
        s, &(lf_node_spec){&lf_op_among, LF_BOOL, node->is.length, 1, 1,
                           (lf_node *[]){node, lf_node_plain(s, node->is.type, table, count)}});
}

static void bind_among(const lf_node_spec *node, uint64_t row, const void *const *tables,
                       void *args)
{
    *(lf_gather_args *)args = (lf_gather_args){tables[0], node->children[1]->is.length};
}

/* A search takes each of its steps for all rows, so that their loads overlap. */
#define AMONG_TILE(T)                                                                              \
    LF_INLINE const void *among_##T(const lf_tile *tile, const lf_gather_args *args, const T *in,  \
                                    u8 *out)                                                       \
    {                                                                                              \
        const size_t rows = lf_tile_padded(tile);                                                  \
        const T *values = args->values;                                                            \
        u8 found[LF_TILE_ROWS] = {0};                                                              \
                                                                                                   \
        if (args->count > MOST_SCANNED) {                                                          \
            u32 at[LF_TILE_ROWS] = {0};                                                            \
                                                                                                   \
            for (u32 left = (u32)args->count, half; (half = left / 2); left -= half)               \
                for (size_t i = 0; i < rows; i++)                                                  \
                    at[i] += half & -(u32)(values[at[i] + half] <= in[i]);                         \
            for (size_t i = 0; i < rows; i++)                                                      \
                found[i] = values[at[i]] == in[i];                                                 \
        } else {                                                                                   \
            for (size_t k = 0; k < args->count; k++)                                               \
                for (size_t i = 0; i < rows; i++)                                                  \
                    found[i] |= values[k] == in[i];                                                \
        }                                                                                          \
        return memcpy(out, found, rows);                                                           \
    }                                                                                              \
    LF_TILE_FNS(among_fns_##T, among_##T(tile, bound, in[0], out))
LF_EACH_WORD(AMONG_TILE)
AMONG_TILE(u128)

static lf_tile_fn *cpu_among(const lf_instr *instr, lf_isa isa)
{
    static lf_tile_fn *const *const by_word[] = LF_BY_WORD(among_fns);

    return (instr->from == LF_I128 ? among_fns_u128 : by_word[lf_width_index(instr->from)])[isa];
}

const lf_op lf_op_among = {
    .name = "Among",
    .header = "ops/membership.cuh",
    LF_OP_ARGS(lf_gather_args),
    .rowwise = true,
    .costly = true,
    .bind = bind_among,
    .cpu = cpu_among,
};
