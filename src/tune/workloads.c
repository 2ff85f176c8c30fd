#include "ops/shorthand.h"
#include "sinks/decode/decode.h"
#include "tune/tune.h"

static const lf_ptype types[LF_TUNED_WIDTHS] = {LF_U8, LF_U16, LF_U32, LF_U64, LF_I128};

lf_node *lf_noise(lf_scope *s, uint64_t rows)
{
    lf_node *x = lf_node_sequence(s, LF_U64, 1, 0x9e3779b97f4a7c15u, rows);

    for (int round = 0; round < 2; round++)
        x = lf_node_with(s, lf_node_binary(s, LF_XOR, x, lf_node_with(s, x, LF_SHR, 31)), LF_MUL,
                         0x2545f4914f6cdd1d);
    return x;
}

/* Ascending u32 keys, `gap` apart on average, decoded. */
static lf_node *keys(lf_scope *s, lf_context *context, uint64_t count, uint64_t gap)
{
    lf_node *jitter = lf_node_with(s, lf_node_with(s, lf_noise(s, count), LF_SHR, 32), LF_MOD, gap);
    lf_node *sum = lf_node_binary(s, LF_ADD, lf_node_sequence(s, LF_U64, gap, gap, count), jitter);
    const lf_array *decoded =
        lf_decode_now(s, context, lf_make_numbers(s, lf_node_cast(s, sum, LF_U32), NULL), NULL);

    return decoded ? decoded->values : NULL;
}

static lf_buffer *quarter(lf_scope *s, lf_buffer *pool, size_t index)
{
    return lf_buffer_part(s, pool, index * (pool->size / 4), pool->size / 4);
}

static lf_node *transform(lf_scope *s, lf_buffer *pool, lf_ptype type, uint64_t rows, size_t inputs,
                          uint64_t skip)
{
    lf_node *sum = NULL;

    for (size_t i = 0; i < inputs; i++) {
        lf_node *x =
            lf_node_slice(s, lf_node_plain(s, type, quarter(s, pool, i), rows), skip, rows - skip);

        sum = i ? lf_node_binary(s, LF_ADD, sum, x) : lf_node_with(s, x, LF_MUL, 3);
    }
    return sum;
}

/* Cuts a tree into chunks, as a file would have it. */
static lf_node *chunks(lf_scope *s, lf_node *tree)
{
    enum { CHUNK_ROWS = 1 << 17 };
    const size_t count = lf_ok(s) ? lf_div_up(tree->is.length, CHUNK_ROWS) : 0;
    lf_node **parts = lf_scope_alloc(s, count, sizeof(void *));

    for (size_t i = 0; lf_ok(s) && i < count; i++)
        parts[i] = lf_node_slice(s, tree, i * CHUNK_ROWS,
                                 LF_MIN(tree->is.length - i * CHUNK_ROWS, CHUNK_ROWS));
    return lf_node_concat(s, parts, count);
}

lf_node *lf_workload(lf_scope *s, lf_context *context, lf_buffer *pool, lf_work work, size_t width)
{
    const lf_ptype type = types[width], packed_type = type == LF_I128 ? LF_I32 : type;
    const bool small = work >= LF_WORK_SMALL && work < LF_WORK_UNALIGNED;
    const uint64_t rows = LF_MIN(pool->size / 4, small ? LF_SMALL_BYTES / 4 : UINT64_MAX) >> width;
    lf_buffer *first = quarter(s, pool, 0), *second = quarter(s, pool, 1);
    lf_node *tree;

    if (work < LF_WORK_PACKED) {
        const bool unaligned = work >= LF_WORK_UNALIGNED;

        return unaligned && type == LF_I128
                   ? NULL
                   : transform(s, pool, type, rows, work % 3 + 1, unaligned);
    }
    tree =
        lf_node_bitpacked(s, packed_type, first, 3u * (unsigned)lf_ptype_size(packed_type), rows);
    if (work == LF_WORK_PATCHED)
        tree = lf_node_patch(s, tree, keys(s, context, rows / 100, 100), 0,
                             lf_node_plain(s, packed_type, second, rows / 100));
    else if (work == LF_WORK_LOOKUP)
        tree = lf_node_gather(s, lf_node_bitpacked(s, width ? LF_U16 : LF_U8, first, 7, rows),
                              lf_node_plain(s, type, second, 128));
    else if (work == LF_WORK_RUNS)
        tree = lf_node_gather(s, lf_node_rank(s, keys(s, context, rows / 4, 4), 0, rows),
                              lf_node_plain(s, type, second, rows / 4));
    return chunks(s, lf_node_cast(s, tree, type));
}
