/* Each exported struct owns one block, with its children inside. A consumer may move a child out,
 * so a child owns a block of its own too. */
#include "interop/arrow.h"

#include "core/arrow_format.h"
#include "core/bitmap.h"
#include "core/inner_scope.h"
#include "cuda/events.h"
#include "runtime/transfer.h"

#include <stdlib.h>
#include <string.h>

static void *new_block(lf_scope *s, size_t bytes)
{
    void *block = lf_ok(s) ? calloc(1, bytes) : NULL;

    return block ? block : lf_fail(s, LF_NO_MEMORY, "out of host memory");
}

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    if (schema->dictionary && schema->dictionary->release)
        schema->dictionary->release(schema->dictionary);
    free(schema->private_data);
    schema->release = NULL;
}

static bool is_dictionary(const lf_type *type)
{
    return type->arrangement & LF_DICTIONARIES;
}

static const lf_type *values_of(lf_scope *s, const lf_type *dictionary)
{
    lf_type values = lf_type_spec(dictionary);

    values.arrangement &= ~(unsigned)LF_DICTIONARIES;
    return lf_type_new(s, &values);
}

bool lf_export_schema(lf_scope *s, const lf_type *type, const char *name, struct ArrowSchema *out)
{
    /* Counts and lengths are little-endian i32. */
    static const char uuid_metadata[] = "\2\0\0\0"
                                        "\24\0\0\0" LF_EXTENSION_KEY "\12\0\0\0" LF_UUID_EXTENSION
                                        "\30\0\0\0ARROW:extension:metadata\0\0\0\0";
    static const char order_metadata[] = "\1\0\0\0\20\0\0\0" LF_OWN_ORDER_KEY "\4\0\0\0true";
    const char *format = lf_format_of_type(s, type);
    struct ArrowSchema *children;
    size_t count;
    char *text;

    *out = (struct ArrowSchema){0};
    if (!lf_ok(s))
        return false;
    format = is_dictionary(type) ? "i" : format;
    count = is_dictionary(type) ? 1 : type->field_count;
    children =
        new_block(s, count * (sizeof *out + sizeof(void *)) + strlen(format) + strlen(name) + 2);
    if (!children)
        return false;
    out->children = (struct ArrowSchema **)(children + count);
    out->format = text = (char *)(out->children + count);
    out->name = text = stpcpy(text, format) + 1;
    memcpy(text, name, strlen(name) + 1);
    out->metadata = type->kind == LF_KIND_UUID ? uuid_metadata
                    : type->has_own_order      ? order_metadata
                                               : NULL;
    out->flags = (type->nullable ? ARROW_FLAG_NULLABLE : 0) |
                 (type->keys_sorted ? ARROW_FLAG_MAP_KEYS_SORTED : 0);
    out->n_children = (int64_t)type->field_count;
    out->private_data = children;
    out->release = release_schema;
    for (size_t i = 0; i < type->field_count; i++)
        lf_export_schema(s, type->fields[i].type, type->fields[i].name,
                         out->children[i] = &children[i]);
    if (is_dictionary(type))
        lf_export_schema(s, values_of(s, type), "", out->dictionary = children);
    if (!lf_ok(s))
        release_schema(out);
    return lf_ok(s);
}

typedef struct exported {
    lf_array *array;
    lf_event *ready; /* The sync_event, if this is the root and has one. */
    const void *buffers[3];
    struct ArrowArray children[];
} exported;

static void release_array(struct ArrowArray *array)
{
    exported *block = array->private_data;

    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    if (array->dictionary && array->dictionary->release)
        array->dictionary->release(array->dictionary);
    lf_release(block->ready);
    lf_release(block->array);
    free(block);
    array->release = NULL;
}

static const void *refuse(lf_scope *s)
{
    return lf_fail(s, LF_INVALID, "only a decoded array can be exported: call lf_decode first");
}

typedef struct export_walk {
    bool is_trial;    /* No consumer will see the addresses. */
    bool has_buffers; /* If so, they are on `device`. */
    bool has_imports; /* Some buffer is not the library's own. */
    lf_device device;
    lf_context *context; /* That of `device`, or NULL. */
} export_walk;

/* The address of a decoded tree. */
static const void *address_of(lf_scope *s, const lf_node *tree, export_walk *walk)
{
    uint64_t offset;
    const lf_node *leaf = lf_node_unwrap(tree, &offset);
    lf_buffer *whole;

    if ((leaf->is.op != &lf_op_plain && leaf->is.op != &lf_op_bits) || offset % 8)
        return refuse(s);
    if (walk->has_buffers && walk->device != leaf->device)
        return lf_fail(s, LF_INVALID, "an exported array must lie on one device");
    whole = lf_buffer_whole(leaf->is.buffer);
    if (!walk->is_trial)
        whole->was_exported = true;
    walk->has_buffers = true;
    walk->has_imports |= !whole->is_allocation;
    walk->device = leaf->device;
    return offset ? leaf->is.buffer->data + offset / 8 : leaf->is.buffer->data;
}

/* lf_export_arrow is given no context, so it borrows that of the memory, if that has one. False if
 * the bitmap could not be read. */
static bool fetch_bitmap(lf_scope *s, const export_walk *walk, lf_buffer *whole, void *to,
                         const void *bitmap, uint64_t bytes)
{
    lf_context *context = walk->context ? walk->context : lf_context_of_buffer(whole);

    if (!context)
        return lf_gpu_peek(s, walk->device - 1, to, bitmap, bytes);
    if (!lf_gpu_enter(s, context->gpu))
        return false;
    lf_gpu_allow_in_capture();
    if (whole->is_allocation || lf_gpu_wait(s, context->gpu, NULL))
        lf_copy_to_host(s, context, to, bitmap, bytes);
    lf_gpu_leave();
    return lf_ok(s);
}

static int64_t count_nulls_on_gpu(lf_scope *outer, const export_walk *walk, lf_buffer *whole,
                                  const void *bitmap, uint64_t rows)
{
    lf_scope s = lf_scope_inside(outer);
    const uint64_t bytes = lf_div_up(rows, 8);
    void *copy = lf_scope_alloc(&s, bytes, 1);
    int64_t nulls = -1;

    if (copy && fetch_bitmap(&s, walk, whole, copy, bitmap, bytes))
        nulls = (int64_t)(rows - lf_count_ones(lf_isa_detect(), copy, rows));
    lf_scope_leave(outer, &s, NULL);
    return nulls;
}

/* Arrow lets -1 stand for an unknown count, but libcudf takes that for none and ignores the bitmap.
 * So it is left only where the bitmap cannot be read yet. */
static int64_t count_nulls(lf_scope *s, const export_walk *walk, const lf_node *validity,
                           const void *bitmap)
{
    const uint64_t rows = validity->is.length;
    uint64_t offset;
    lf_buffer *whole;

    if (!lf_ok(s) || walk->is_trial || !rows)
        return 0;
    whole = lf_buffer_whole(lf_node_unwrap(validity, &offset)->is.buffer);
    if (whole->is_pending)
        return -1;
    if (walk->device == LF_HOST)
        return (int64_t)(rows - lf_count_ones(lf_isa_detect(), bitmap, rows));
    return count_nulls_on_gpu(s, walk, whole, bitmap, rows);
}

/* The tree of the second buffer, if the array is arranged as `type` says. */
static const lf_node *rows_of(lf_scope *s, const lf_array *array, const lf_type *type)
{
    const lf_node *tree = is_dictionary(type) ? array->codes : array->offsets;
    const bool large =
        !is_dictionary(type) && type->arrangement & LF_LARGE_OFFSETS && type->kind != LF_KIND_MAP;

    if (type->kind == LF_KIND_FIXED_BINARY || type->kind == LF_KIND_UUID)
        return array->children[0]->values;
    if (!lf_type_is_variable(type))
        return array->values;
    if (array->form != (is_dictionary(type) ? LF_FORM_DICTIONARY : LF_FORM_OFFSETS) ||
        tree->is.type != (large ? LF_I64 : LF_I32))
        return refuse(s);
    return tree;
}

/* `type` is the array's as the exported schema has it. */
static void export_array(lf_scope *s, lf_array *array, const lf_type *type, export_walk *walk,
                         struct ArrowArray *out)
{
    const size_t count = is_dictionary(type) ? 1 : type->field_count;
    const lf_node *rows = rows_of(s, array, type);
    exported *block = new_block(s, sizeof *block + count * (sizeof *out + sizeof(void *)));

    if (!block)
        return;
    block->array = lf_retain(array);
    *out = (struct ArrowArray){
        .length = (int64_t)array->length,
        .n_buffers = 1,
        .n_children = (int64_t)type->field_count,
        .buffers = block->buffers,
        .children = (struct ArrowArray **)(block->children + count),
        .release = release_array,
        .private_data = block,
    };
    if (array->validity && type->kind != LF_KIND_NULL) {
        block->buffers[0] = address_of(s, array->validity, walk);
        out->null_count = count_nulls(s, walk, array->validity, block->buffers[0]);
    }
    if (rows && type->kind != LF_KIND_NULL)
        block->buffers[out->n_buffers++] = address_of(s, rows, walk);
    if (is_dictionary(type)) {
        const lf_type *values = values_of(s, type);

        if (values)
            export_array(s, array->children[0], values, walk, out->dictionary = block->children);
    } else if (lf_type_is_string(type)) {
        block->buffers[out->n_buffers++] = address_of(s, array->children[0]->values, walk);
    } else if (type->kind == LF_KIND_NULL) {
        out->n_buffers = 0;
        out->null_count = out->length;
    }
    for (size_t i = 0; i < type->field_count; i++)
        export_array(s, array->children[i], type->fields[i].type, walk,
                     out->children[i] = &block->children[i]);
    if (!lf_ok(s))
        release_array(out);
}

static bool export_root(lf_scope *s, lf_array *array, export_walk *walk,
                        struct ArrowDeviceArray *out)
{
    *out = (struct ArrowDeviceArray){0};
    if (lf_ok(s))
        export_array(s, array, array->type, walk, &out->array);
    out->device_type = walk->device == LF_HOST ? ARROW_DEVICE_CPU : ARROW_DEVICE_CUDA;
    out->device_id = walk->device - 1;
    return lf_ok(s);
}

bool lf_export_array(lf_scope *s, lf_context *context, lf_array *array,
                     struct ArrowDeviceArray *out)
{
    export_walk walk = {.device = context ? context->device : LF_HOST, .context = context};
    exported *root;

    if (!export_root(s, array, &walk, out) || !context || walk.device == LF_HOST ||
        !walk.has_imports)
        return lf_ok(s);
    root = out->array.private_data;
    root->ready = lf_retain(lf_record_default_stream(s, context->gpu));
    if (root->ready)
        out->sync_event = &root->ready->handle;
    else
        release_array(&out->array);
    return lf_ok(s);
}

bool lf_is_exportable(lf_array *array)
{
    lf_scope s = lf_scope_open(NULL);
    struct ArrowDeviceArray trial;

    if (export_root(&s, array, &(export_walk){.is_trial = true}, &trial))
        release_array(&trial.array);
    return lf_scope_close(&s) == LF_OK;
}

lf_status lf_export_arrow(lf_array *array, struct ArrowSchema *schema, struct ArrowDeviceArray *out,
                          lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    const lf_type *type = lf_given(&s, array) ? array->type : NULL;

    if (schema)
        lf_export_schema(&s, type, "", schema);
    if (out && !lf_export_array(&s, NULL, array, out) && schema && schema->release)
        schema->release(schema);
    return lf_scope_close(&s);
}
