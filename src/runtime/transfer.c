/* Moving a tree: find its buffers, copy them, and rebuild the nodes above them. */
#include "runtime/transfer.h"

#include "core/map.h"
#include "cuda/gpu.h"

#include <lanefold/decode.h>
#include <string.h>

typedef struct move {
    lf_context *context;
    lf_device to;
    bool everything;     /* list buffers wherever they are */
    lf_map seen, copies; /* of nodes; and of nodes and (address, size) pairs */
    lf_bytes *buffers;
    uint64_t *offsets; /* of each buffer in the upload, then the end */
} move;

static bool has_strays(const move *m, const lf_node *node)
{
    return m->everything || (m->to == LF_HOST ? node->device != LF_HOST : node->on_host);
}

static bool is_stray(const move *m, const lf_buffer *buffer)
{
    return buffer && (m->everything || buffer->device != m->to);
}

static bool is_first_visit(lf_scope *s, move *m, const void *key, uint64_t subkey)
{
    lf_map_value *seen = lf_map_at(s, &m->seen, key, subkey);

    return seen && !seen->number++;
}

static lf_node *collect(lf_scope *s, void *arg, lf_node *node)
{
    move *m = arg;
    const lf_buffer *buffer = node->is.buffer;

    if (!m->everything && node->device != LF_HOST && node->device != m->context->device)
        return lf_fail(s, LF_INVALID, "the array is on cuda:%d, but the context is %s",
                       node->device - 1, m->context->description);
    if (!has_strays(m, node) || !is_first_visit(s, m, node, UINT64_MAX))
        return node;
    if (is_stray(m, buffer) && is_first_visit(s, m, buffer->data, buffer->size))
        lf_bytes_add(s, m->buffers, &buffer, sizeof(void *));
    for (size_t i = 0; i < node->is.input_count + node->is.table_count; i++)
        collect(s, m, node->is.children[i]);
    return node;
}

static void note_copy(lf_scope *s, move *m, const void *key, uint64_t subkey, void *copy)
{
    lf_map_value *value = lf_map_at(s, &m->copies, key, subkey);

    if (value)
        value->pointer = copy;
}

static void *copy_of(lf_scope *s, move *m, const void *key, uint64_t subkey)
{
    const lf_map_value *value = lf_map_at(s, &m->copies, key, subkey);

    return value ? value->pointer : NULL;
}

static lf_node *rebuild(lf_scope *s, move *m, lf_node *node)
{
    const size_t count = node->is.input_count + node->is.table_count;
    lf_node_spec spec = node->is;
    lf_node *copy = has_strays(m, node) ? copy_of(s, m, node, UINT64_MAX) : node, **children;

    if (copy)
        return copy;
    spec.children = children = lf_scope_alloc(s, count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < count; i++)
        children[i] = rebuild(s, m, node->is.children[i]);
    if (is_stray(m, spec.buffer))
        spec.buffer = copy_of(s, m, spec.buffer->data, spec.buffer->size);
    copy = lf_node_new(s, &spec);
    note_copy(s, m, node, UINT64_MAX, copy);
    return copy;
}

static void fill_from_buffers(lf_scope *s, void *arg, uint64_t offset, size_t size, char *to)
{
    const move *m = arg;
    size_t low = 0, high = LF_ITEM_COUNT(*m->buffers, void *);

    while (high - low > 1) {
        const size_t middle = (low + high) / 2;

        *(m->offsets[middle] <= offset ? &low : &high) = middle;
    }
    for (size_t i = low; m->offsets[i] < offset + size; i++) {
        const lf_buffer *buffer = LF_ITEMS(*m->buffers, lf_buffer *)[i];
        const uint64_t start = LF_MAX(m->offsets[i], offset);
        const uint64_t end = LF_MIN(m->offsets[i] + buffer->size, offset + size);

        if (start < end)
            memcpy(to + (start - offset), buffer->data + (start - m->offsets[i]), end - start);
    }
}

/* Into one allocation, so that many small buffers make few large copies. */
static void upload(lf_scope *s, move *m, lf_buffer *const *buffers, size_t count)
{
    lf_buffer *all;

    m->offsets = lf_scope_alloc(s, count + 1, sizeof *m->offsets);
    if (!m->offsets)
        return;
    for (size_t i = 0; i < count; i++)
        m->offsets[i + 1] = m->offsets[i] + lf_round_up(buffers[i]->size, LF_UPLOAD_ALIGNMENT);
    all = lf_allocate(s, m->context, m->to, m->offsets[count]);
    if (all && lf_send(s, m->context, all->data, all->size, fill_from_buffers, m))
        for (size_t i = 0; i < count; i++)
            note_copy(s, m, buffers[i]->data, buffers[i]->size,
                      lf_buffer_part(s, all, m->offsets[i], buffers[i]->size));
}

static void download(lf_scope *s, move *m, lf_buffer *const *buffers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        lf_buffer *copy = lf_allocate(s, m->context, LF_HOST, buffers[i]->size);

        if (copy && lf_copy_to_host(s, m->context, copy->data, buffers[i]->data, copy->size))
            note_copy(s, m, buffers[i]->data, buffers[i]->size, copy);
    }
}

static void copy_buffers(lf_scope *s, move *m)
{
    (m->to == LF_HOST ? download : upload)(s, m, LF_ITEMS(*m->buffers, lf_buffer *),
                                           LF_ITEM_COUNT(*m->buffers, void *));
}

/* Replaces `trees`, some of which may be NULL. Returns whether any had a buffer to move. */
static bool move_trees(lf_scope *s, lf_context *context, lf_device to, lf_node **trees,
                       size_t count)
{
    lf_bytes buffers = {0};
    move m = {.context = context, .to = to, .buffers = &buffers};
    bool has_moved;

    for (size_t i = 0; lf_ok(s) && i < count; i++)
        if (trees[i])
            collect(s, &m, trees[i]);
    if ((has_moved = lf_ok(s) && buffers.size))
        copy_buffers(s, &m);
    for (size_t i = 0; lf_ok(s) && has_moved && i < count; i++)
        if (trees[i])
            trees[i] = rebuild(s, &m, trees[i]);
    lf_bytes_free(&buffers);
    lf_map_free(&m.seen);
    lf_map_free(&m.copies);
    return has_moved;
}

void lf_move_trees(lf_scope *s, lf_context *context, lf_node **trees, size_t count)
{
    move_trees(s, context, context->device, trees, count);
}

/* These two visit the trees of an array in the same order: to list them, and to replace them. */
static lf_node *list_tree(lf_scope *s, void *list, lf_node *tree)
{
    lf_bytes_add(s, list, &tree, sizeof(void *));
    return tree;
}

static lf_node *next_tree(lf_scope *s, void *cursor, lf_node *tree)
{
    lf_node ***next = cursor;

    return *(*next)++;
}

static bool is_wholly_on(const lf_array *array, lf_device device)
{
    return (array->device == device || array->device == LF_HOST) &&
           (device == LF_HOST || !array->on_host);
}

lf_array *lf_move_array(lf_scope *s, lf_context *context, lf_array *array, lf_device device)
{
    lf_bytes *list;
    lf_node **trees;

    if (!lf_ok(s) || is_wholly_on(array, device))
        return lf_ok(s) ? array : NULL;
    list = lf_bytes_new(s);
    if (!lf_map_trees(s, array, list_tree, list))
        return NULL;
    trees = LF_ITEMS(*list, lf_node *);
    if (move_trees(s, context, device, trees, LF_ITEM_COUNT(*list, void *)))
        array = lf_map_trees(s, array, next_tree, &trees);
    return lf_ok(s) ? array : NULL;
}

lf_bytes *lf_buffers_of(lf_scope *s, lf_array *array)
{
    move m = {.everything = true, .buffers = lf_bytes_new(s)};

    lf_map_trees(s, array, collect, &m);
    lf_map_free(&m.seen);
    return lf_ok(s) ? m.buffers : NULL;
}

lf_status lf_array_bytes(const lf_array *array, uint64_t *out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    const lf_bytes *buffers;

    if (lf_given(&s, array) && lf_given(&s, out) &&
        (buffers = lf_buffers_of(&s, (lf_array *)array))) {
        *out = 0;
        for (size_t i = 0; i < LF_ITEM_COUNT(*buffers, void *); i++)
            *out += LF_ITEMS(*buffers, lf_buffer *)[i]->size;
    }
    return lf_scope_close(&s);
}

lf_status lf_upload(lf_context *context, lf_array *array, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (lf_given(&s, context) && lf_given(&s, array))
        array = lf_move_array(&s, context, array, context->device);
    return lf_scope_return(&s, array, out);
}

lf_status lf_download(lf_context *context, lf_array *array, lf_stream stream, lf_array **out,
                      lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (lf_given(&s, context) && lf_given(&s, array) &&
        (!context->gpu || lf_gpu_wait(&s, context->gpu, stream)))
        array = lf_move_array(&s, context, array, LF_HOST);
    return lf_scope_return(&s, array, out);
}
