/* Stored values and stored bits. */
#include "ops/ops.h"
#include "tree/op.h"

#include <inttypes.h>
#include <string.h>

const lf_op *lf_op_reading(lf_ptype type)
{
    return type == LF_BOOL ? &lf_op_bits : &lf_op_plain;
}

lf_node *lf_node_plain(lf_scope *s, lf_ptype type, lf_buffer *buffer, uint64_t length)
{
    const lf_op *op = lf_op_reading(type);
    size_t alignment;

    if (!lf_require(s, length <= (type == LF_BOOL ? 8 : 1) * buffer->size / lf_ptype_size(type),
                    LF_INVALID, "%" PRIu64 " values of %s do not fit in %zu bytes", length,
                    lf_ptype_name(type), buffer->size))
        return NULL;
    alignment = lf_ptype_alignment(type, buffer->device);
    if (length && (uintptr_t)buffer->data % alignment)
        return lf_fail(s, LF_INVALID, "values of %s must be aligned to %zu bytes",
                       lf_ptype_name(type), alignment);
    if (buffer->size != lf_ptype_bytes(type, length))
        buffer = lf_buffer_part(s, buffer, 0, lf_ptype_bytes(type, length));
    return lf_node_new(s, &(lf_node_spec){op, type, length, .buffer = buffer});
}

static void bind_values(const lf_node_spec *node, uint64_t row, const void *const *tables,
                        void *args)
{
    *(lf_plain_args *)args = (lf_plain_args){node->buffer->data + lf_ptype_bytes(node->type, row)};
}

static bool is_aligned(const lf_instr *instr, const void *args, unsigned vector)
{
    return lf_is_vector_aligned(((const lf_plain_args *)args)->data, instr->type, vector);
}

/* Only a ragged tile is copied, to give it its padding. Short tiles come from a pass that waits
 * for memory, so each asks for the one four ahead. */
static inline const void *values_tile(const lf_tile *tile, const lf_plain_args *args, void *out,
                                      size_t size)
{
    const char *values = (const char *)args->data + tile->first * size;

    if (tile->rows * size <= LF_SHORT_TILE_BYTES)
        for (size_t at = 0; at < tile->rows * size; at += 64)
            __builtin_prefetch(values + 4 * LF_SHORT_TILE_BYTES + at, 0, 2);
    return tile->rows == lf_tile_padded(tile) ? values : memcpy(out, values, tile->rows * size);
}

#define VALUES_TILE(size)                                                                          \
    static const void *values_##size(LF_TILE_PARAMS)                                               \
    {                                                                                              \
        return values_tile(tile, bound, out, size);                                                \
    }
VALUES_TILE(1)
VALUES_TILE(2)
VALUES_TILE(4)
VALUES_TILE(8)
VALUES_TILE(16)
VALUES_TILE(32)

static lf_tile_fn *cpu_values(const lf_instr *instr, lf_isa isa)
{
    static lf_tile_fn *const fns[] = {values_1, values_2, values_4, values_8, values_16, values_32};

    return fns[lf_width_index(instr->type)];
}

const lf_op lf_op_plain = {
    .name = "Plain",
    .header = "ops/plain.cuh",
    LF_OP_ARGS(lf_plain_args),
    .stored = true,
    .bind = bind_values,
    .is_aligned = is_aligned,
    .cpu = cpu_values,
};

static void bind_bits(const lf_node_spec *node, uint64_t row, const void *const *tables, void *args)
{
    *(lf_bits_args *)args = (lf_bits_args){(const u8 *)node->buffer->data, row};
}

LF_INLINE const void *bits_tile(const lf_tile *tile, const lf_bits_args *args, u64 *out)
{
    const u64 first = args->offset + tile->first, ones = 0x0101010101010101u;
    const unsigned phase = first % 8;
    u8 bytes[LF_TILE_ROWS / 8 + 1] = {0};

    memcpy(bytes, args->data + first / 8, (phase + tile->rows + 7) / 8);
    LF_SIMD
    for (size_t i = 0; i < lf_tile_padded(tile) / 8; i++) {
        const u64 byte = (u8)((bytes[i] | bytes[i + 1] << 8) >> phase);

        /* Byte k of the product keeps bit k, which the sum carries to the top of that byte. */
        out[i] = ((byte * ones & 0x8040201008040201u) + 0x7f * ones) >> 7 & ones;
    }
    return out;
}

LF_TILE_FNS(bits_fns, bits_tile(tile, bound, out))

static lf_tile_fn *cpu_bits(const lf_instr *instr, lf_isa isa)
{
    return bits_fns[isa];
}

const lf_op lf_op_bits = {
    .name = "Bitmap",
    .header = "ops/plain.cuh",
    LF_OP_ARGS(lf_bits_args),
    .bind = bind_bits,
    .cpu = cpu_bits,
};
