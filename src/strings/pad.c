/* Short strings as values of one width, so that a token takes one load. */
#include "strings/strings.h"
#include "tree/op.h"

#include <string.h>

#define WIDTH 16

static void bind(const lf_node_spec *node, uint64_t row, const void *const *tables, void *args)
{
    *(lf_gather_args *)args = (lf_gather_args){tables[0], node->children[2]->is.length};
}

static const void *pad_tile(LF_TILE_PARAMS)
{
    const lf_gather_args *bytes = bound;
    const u32 *firsts = in[0], *ends = in[1];

    for (size_t i = 0; i < tile->rows; i++) {
        const u32 first = firsts[i], size = ends[i] - first;
        u128 token = 0;

        if (first > ends[i] || size > WIDTH || ends[i] > bytes->count) {
            lf_tile_raise(tile, LF_FAULT_OFFSET);
        } else if (size && bytes->count - first >= WIDTH) {
            memcpy(&token, (const u8 *)bytes->values + first, WIDTH);
            token &= ~(u128)0 >> 8 * (WIDTH - size);
        } else {
            for (u32 k = size; k--;)
                token = token << 8 | ((const u8 *)bytes->values)[first + k];
        }
        ((u128 *)out)[i] = token;
    }
    return out;
}

static lf_tile_fn *cpu(const lf_instr *instr, lf_isa isa)
{
    return pad_tile;
}

static const lf_op pad = {
    .name = "Pad",
    .header = "strings/pad.cuh",
    LF_OP_ARGS(lf_gather_args),
    .divergent = true,
    .bind = bind,
    .cpu = cpu,
};

lf_node *lf_node_padded(lf_scope *s, lf_node *firsts, lf_node *ends, lf_node *bytes)
{
    if (!lf_ok(s))
        return NULL;
    return lf_node_new(s, &(lf_node_spec){&pad, LF_I128, firsts->is.length, 2, 1,
                                          (lf_node *[]){firsts, ends, bytes}});
}
