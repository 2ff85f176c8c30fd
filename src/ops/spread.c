/* The elements of lists, numbered in the order of their rows. */
#include "ops/ops.h"
#include "ops/search.h"
#include "tree/op.h"

lf_node *lf_node_spread(lf_scope *s, lf_node *ends, lf_node *shifts, uint64_t length)
{
    if (!lf_require(s,
                    ends->is.type == LF_U64 && shifts->is.type == LF_U64 &&
                        ends->is.length == shifts->is.length && ends->is.length,
                    LF_INVALID, "each list needs one end and one shift, both u64"))
        return NULL;
    return lf_node_new(
        s, &(lf_node_spec){&lf_op_spread, LF_U64, length, 0, 2, (lf_node *[]){ends, shifts}});
}

static void bind(const lf_node_spec *node, uint64_t row, const void *const *tables, void *args)
{
    *(lf_spread_args *)args =
        (lf_spread_args){tables[0], tables[1], node->children[0]->is.length - 1, row};
}

LF_INLINE const void *spread_tile(const lf_tile *tile, const lf_spread_args *args, u64 *out)
{
    const u64 first = args->row + tile->first, end = first + tile->rows;
    u64 list = lf_keys_below((lf_keys){args->ends, args->last, 8}, first + 1);

    for (u64 at = first; at < end; list++) {
        const u64 stop = list < args->last ? LF_MIN(args->ends[list], end) : end;
        const u64 shift = args->shifts[list];

        for (; at < stop; at++)
            out[at - first] = at + shift;
    }
    return out;
}

LF_TILE_FNS(fns, spread_tile(tile, bound, out))

static lf_tile_fn *cpu(const lf_instr *instr, lf_isa isa)
{
    return fns[isa];
}

const lf_op lf_op_spread = {
    .name = "Spread",
    .header = "ops/spread.cuh",
    LF_OP_ARGS(lf_spread_args),
    .bind = bind,
    .cpu = cpu,
};
