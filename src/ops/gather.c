/* Lookup in a table: dictionaries and runs. */
#include "ops/ops.h"
#include "tree/op.h"

#include <string.h>

lf_node *lf_node_gather(lf_scope *s, lf_node *codes, lf_node *values)
{
    if (!lf_require(s, lf_is_word(codes->is.type), LF_INVALID, "codes must be integers, not %s",
                    lf_ptype_name(codes->is.type)))
        return NULL;
    if (values->is.length == 0)
        return lf_node_check(
            s, lf_node_constant(s, values->is.type, (lf_scalar){{0}}, codes->is.length),
            lf_node_constant(s, LF_BOOL, (lf_scalar){{1}}, codes->is.length), LF_FAULT_CODE);
    if (values->is.type == LF_BOOL) /* Tables hold bytes, not bits. */
        return lf_node_cast(s, lf_node_gather(s, codes, lf_node_cast(s, values, LF_U8)), LF_BOOL);

    /* A negative code must be out of range once it is read as unsigned. */
    if (lf_is_signed(codes->is.type)) {
        const uint64_t reach = UINT64_C(1) << (8 * lf_ptype_size(codes->is.type) - 1);

        values = lf_node_slice(s, values, 0, LF_MIN(values->is.length, reach));
    }
    if (!lf_ok(s))
        return NULL;
    return lf_node_new(s, &(lf_node_spec){&lf_op_gather, values->is.type, codes->is.length, 1, 1,
                                          (lf_node *[]){codes, values}});
}

static void bind(const lf_node_spec *node, uint64_t row, const void *const *tables, void *args)
{
    *(lf_gather_args *)args = (lf_gather_args){tables[0], node->children[1]->is.length};
}

/* The lookups are scalar, since gather instructions are no faster. */
#define GATHER_TILE(Code, T)                                                                       \
    LF_INLINE const void *gather_##Code##_##T(const lf_tile *tile, const lf_gather_args *args,     \
                                              const Code *codes, T *out)                           \
    {                                                                                              \
        const T *values = args->values;                                                            \
        const size_t rows = tile->rows;                                                            \
        Code highest = 0;                                                                          \
                                                                                                   \
        for (size_t i = 0; i < rows; i++)                                                          \
            highest = LF_MAX(highest, codes[i]);                                                   \
        if (highest >= args->count) {                                                              \
            lf_tile_raise(tile, LF_FAULT_CODE);                                                    \
            return memset(out, 0, rows * sizeof(T));                                               \
        }                                                                                          \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < rows; i++) out[i] = values[codes[i]];       \
        return out;                                                                                \
    }                                                                                              \
    LF_TILE_FNS(fns_##Code##_##T, gather_##Code##_##T(tile, bound, in[0], out))

#define GATHER_TILES(T)                                                                            \
    GATHER_TILE(u8, T) GATHER_TILE(u16, T) GATHER_TILE(u32, T) GATHER_TILE(u64, T)
LF_EACH_WIDTH(GATHER_TILES)

static lf_tile_fn *cpu(const lf_instr *instr, lf_isa isa)
{
    static lf_tile_fn *const *const by_widths[][6] = {LF_BY_WIDTH(fns_u8), LF_BY_WIDTH(fns_u16),
                                                      LF_BY_WIDTH(fns_u32), LF_BY_WIDTH(fns_u64)};

    return by_widths[lf_width_index(instr->from)][lf_width_index(instr->type)][isa];
}

const lf_op lf_op_gather = {
    .name = "Gather",
    .header = "ops/gather.cuh",
    LF_OP_ARGS(lf_gather_args),
    .rowwise = true,
    .faults = true,
    .copies = 1 << 1,
    .bind = bind,
    .cpu = cpu,
};

static void bind_packed(const lf_node_spec *node, uint64_t row, const void *const *tables,
                        void *args)
{
    const lf_node_spec *values = &node->children[1]->is;
    lf_packed_gather_args *bound = args;

    values->op->bind(values, 0, NULL, &bound->values);
    bound->count = values->length;
}

static const lf_op packed = {
    .name = "PackedGather",
    .header = "ops/packed_gather.cuh",
    LF_OP_ARGS(lf_packed_gather_args),
    .bind = bind_packed,
};

/* Unpacking a value for each row takes some 25 instructions, which only stores of 8 bytes hide. It
 * pays where runs are so short that their decoded values would add much traffic. */
bool lf_gather_packed(const lf_node_spec *node, lf_node_spec *out)
{
    const lf_node_spec *codes, *values;

    if (node->op != &lf_op_gather || lf_ptype_size(node->type) != 8)
        return false;
    codes = &node->children[0]->is;
    values = &node->children[1]->is;
    if (codes->op != &lf_op_rank || codes->type != LF_U32 || values->op != &lf_op_bitpacked ||
        values->param > 32 || values->length >> 31 || values->length < codes->length / 8)
        return false;
    *out = *node;
    out->op = &packed;
    out->table_count = 0;
    return true;
}

/* Its buffer holds the values, and `value` counts them. */
static void bind_transient(const lf_node_spec *node, uint64_t row, const void *const *tables,
                           void *args)
{
    *(lf_gather_args *)args = (lf_gather_args){node->buffer->data, node->value.words[0]};
}

const lf_op lf_op_gather_transient = {
    .name = "Gather",
    .header = "ops/gather.cuh",
    LF_OP_ARGS(lf_gather_args),
    .faults = true,
    .rebinds = true,
    .bind = bind_transient,
    .cpu = cpu,
};

lf_node *lf_node_gather_transient(lf_scope *s, lf_node *codes, const lf_node *values)
{
    if (!lf_ok(s))
        return NULL;
    return lf_node_new(s, &(lf_node_spec){&lf_op_gather_transient,
                                          values->is.type,
                                          codes->is.length,
                                          1,
                                          0,
                                          &codes,
                                          values->is.buffer,
                                          {{values->is.length}}});
}
