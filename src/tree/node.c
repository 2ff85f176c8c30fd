#include "tree/node.h"

#include "core/limits.h"
#include "tree/op.h"

#include <inttypes.h>

const lf_op lf_op_view = {.name = "View", .copies = 1}, lf_op_concat = {.name = "Concat"};

static void finalize(void *self)
{
    const lf_node_spec *is = &((lf_node *)self)->is;

    for (size_t i = 0; i < is->input_count + is->table_count; i++)
        lf_release(is->children[i]);
    lf_release(is->buffer);
    lf_release(is->source);
    lf_release(is->message);
    lf_memo_free(&((lf_node *)self)->memo);
}

static void add_place(lf_scope *s, lf_node *node, bool on_host, lf_device device)
{
    node->on_host |= on_host;
    if (device == LF_HOST)
        return;
    if (node->device != LF_HOST && node->device != device)
        lf_scope_fail(s, LF_INVALID, "one array cannot have memory on both cuda:%d and cuda:%d",
                      node->device - 1, device - 1);
    node->device = device;
}

lf_node *lf_node_new(lf_scope *s, const lf_node_spec *spec)
{
    const size_t count = spec->input_count + spec->table_count;
    const size_t start_count = spec->op == &lf_op_concat ? count + 1 : 0;
    lf_node *node, **children;

    if (!lf_require(s, spec->length <= LF_MAX_ROWS, LF_LIMIT,
                    "%" PRIu64 " rows are past the limit of 2^48", spec->length))
        return NULL;
    node = lf_scope_new(s, sizeof *node + count * sizeof(void *) + start_count * 8, finalize);
    if (!node)
        return NULL;
    node->is = *spec;
    node->is.children = children = (lf_node **)(node + 1);
    node->is.is_transient |= spec->op->rebinds;
    node->starts = start_count ? (uint64_t *)(children + count) : NULL;
    lf_retain(spec->source);
    lf_retain(spec->message);
    if (lf_retain(spec->buffer))
        add_place(s, node, spec->buffer->device == LF_HOST, spec->buffer->device);
    for (size_t i = 0; i < count; i++) {
        const lf_node *child = children[i] = lf_retain(spec->children[i]);
        const bool decoded_first = i >= spec->input_count && !lf_node_address(child);

        node->depth = LF_MAX(node->depth, child->depth + 1);
        node->stage = LF_MAX(node->stage, child->stage + decoded_first);
        node->is.is_transient |= child->is.is_transient;
        add_place(s, node, child->on_host, child->device);
        if (node->starts)
            node->starts[i + 1] = node->starts[i] + child->is.length;
    }
    if (node->depth > LF_MAX_NODE_DEPTH)
        lf_scope_fail(s, LF_LIMIT, "operations nest deeper than the limit of %d",
                      LF_MAX_NODE_DEPTH);
    return lf_ok(s) ? node : NULL;
}

lf_instr lf_instr_of(const lf_node_spec *node)
{
    lf_instr instr = {
        .op = node->op,
        .source = node->source,
        .type = (uint16_t)node->type,
        .from = (uint16_t)(node->input_count ? node->children[0]->is.type : node->type),
        .variant = (uint16_t)node->variant,
        .input_count = (uint16_t)node->input_count,
        .is_indirect = node->arguments != NULL,
    };

    if (node->op->canonicalize) {
        node->op->canonicalize(&instr);
    } else {
        instr.type = (uint16_t)lf_ptype_bits(instr.type);
        instr.from = (uint16_t)lf_ptype_bits(instr.from);
    }
    return instr;
}

const lf_node *lf_node_unwrap(const lf_node *node, uint64_t *offset)
{
    const bool viewed = node->is.op == &lf_op_view;

    *offset = viewed ? node->is.offset : 0;
    return viewed ? node->is.children[0] : node;
}

const void *lf_node_address(const lf_node *node)
{
    return node->is.op->stored ? node->is.buffer->data : NULL;
}

static lf_node *view(lf_scope *s, lf_node *node, lf_ptype type, uint64_t offset, uint64_t length)
{
    uint64_t inner_offset;
    lf_node *inner = (lf_node *)lf_node_unwrap(node, &inner_offset);

    if (type == inner->is.type && length == inner->is.length)
        return inner;
    if (inner->is.op->uniform || inner->is.op->stored) {
        lf_node_spec spec = inner->is;

        spec.type = type;
        spec.length = length;
        if (spec.buffer)
            spec.buffer = lf_buffer_part(s, spec.buffer, lf_ptype_bytes(type, offset),
                                         lf_ptype_bytes(type, length));
        return lf_node_new(s, &spec);
    }
    return lf_node_new(s, &(lf_node_spec){&lf_op_view, type, length, 1, 0, &inner,
                                          .offset = inner_offset + offset});
}

size_t lf_concat_find(const lf_node *concat, uint64_t row)
{
    size_t low = 0, high = concat->is.input_count - 1;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (concat->starts[middle + 1] <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const lf_node *lf_node_resolve(const lf_node *node, uint64_t *row, uint64_t *rows)
{
    for (;;) {
        size_t child = 0;

        if (node->is.op == &lf_op_view) {
            *row += node->is.offset;
        } else if (node->is.op == &lf_op_concat) {
            child = lf_concat_find(node, *row);
            *rows = LF_MIN(*rows, node->starts[child + 1] - *row);
            *row -= node->starts[child];
        } else {
            return node;
        }
        node = node->is.children[child];
    }
}

/* Lets go of the chunks outside the slice, so that they are not kept or uploaded. */
static lf_node *slice_concat(lf_scope *s, lf_node *concat, uint64_t offset, uint64_t length)
{
    const size_t first = lf_concat_find(concat, offset);
    const size_t last = length ? lf_concat_find(concat, offset + length - 1) : first;
    lf_node *kept = lf_node_concat(s, concat->is.children + first, last - first + 1);

    return kept ? view(s, kept, kept->is.type, offset - concat->starts[first], length) : NULL;
}

lf_node *lf_node_slice(lf_scope *s, lf_node *node, uint64_t offset, uint64_t length)
{
    if (!lf_require(s, offset <= node->is.length && length <= node->is.length - offset, LF_INVALID,
                    "a slice of %" PRIu64 " rows at %" PRIu64 " lies outside %" PRIu64 " rows",
                    length, offset, node->is.length))
        return NULL;
    if (length == node->is.length)
        return node;
    if (node->is.op == &lf_op_concat)
        return slice_concat(s, node, offset, length);
    return view(s, node, node->is.type, offset, length);
}

lf_node *lf_node_bitcast(lf_scope *s, lf_node *node, lf_ptype type)
{
    if (!lf_require(s, lf_ptype_bits(type) == lf_ptype_bits(node->is.type), LF_INVALID,
                    "%s and %s differ in width", lf_ptype_name(node->is.type), lf_ptype_name(type)))
        return NULL;
    return type == node->is.type ? node : view(s, node, type, 0, node->is.length);
}

lf_node *lf_node_concat(lf_scope *s, lf_node *const *nodes, size_t count)
{
    lf_node **kept = lf_scope_alloc(s, count, sizeof(void *));
    size_t kept_count = 0;
    uint64_t length = 0;

    if (!lf_require(s, count > 0, LF_INVALID, "there must be at least one chunk"))
        return NULL;
    for (size_t i = 0; i < count && length <= LF_MAX_ROWS; i++) {
        if (nodes[i]->is.type != nodes[0]->is.type)
            return lf_fail(s, LF_INVALID, "chunk %zu is %s, but the first is %s", i,
                           lf_ptype_name(nodes[i]->is.type), lf_ptype_name(nodes[0]->is.type));
        length += nodes[i]->is.length;
        if (nodes[i]->is.length)
            kept[kept_count++] = nodes[i];
    }
    if (kept_count <= 1)
        return kept_count ? kept[0] : nodes[0];
    return lf_node_new(
        s, &(lf_node_spec){&lf_op_concat, nodes[0]->is.type, length, kept_count, .children = kept});
}
