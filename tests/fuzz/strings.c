/* Strings and lists. To the generator a row is a 64-bit number like any other, and only here does
 * it become the bytes that it stands for. */
#include "fuzz.h"

#define INLINE_BYTES 12
#define VIEW_BUFFERS 2

static size_t element_size(lf_ptype type)
{
    return type == LIST ? 2 : 1;
}

size_t spell(lf_ptype type, word bits, char text[MOST_BYTES])
{
    static const char *const words[] = {
        "a", "b", " ", "lane", "fold", "compress", "0123456789abc", "\xff", "\xff\xff\xfe"};
    static const size_t sizes[] = {0, 1, 3, 4, 7, 8, 11, 12, 13, 16, 17, 31, 32, 33};
    dice d = {(uint64_t)bits};
    size_t size = one_in(&d, 200) ? below(&d, MOST_BYTES) : PICK(&d, sizes);

    size -= size % element_size(type);
    for (size_t at = 0; at < size;) {
        const char *next = words[below(&d, COUNT(words) - (type == TEXT ? 2 : 0))];

        if (one_in(&d, 16))
            text[at++] = (char)below(&d, type == TEXT ? 128 : 256);
        while (*next && at < size)
            text[at++] = *next++;
    }
    return size;
}

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    array->release = NULL;
}

static struct ArrowArray *new_array(trial *t, size_t length, size_t buffer_count)
{
    struct ArrowArray *array = allocate(t, 1, sizeof *array);

    *array = (struct ArrowArray){.length = (int64_t)length,
                                 .n_buffers = (int64_t)buffer_count,
                                 .buffers = allocate(t, buffer_count, sizeof(void *)),
                                 .release = release_array};
    return array;
}

/* The rows' bytes end to end, after `skipped` rows that Arrow's offset leaves out. */
typedef struct spelled {
    size_t skipped, count;
    int64_t *offsets;
    char *bytes;
} spelled;

static spelled spell_all(trial *t, const rows *r, size_t skipped)
{
    spelled all = {skipped, skipped + r->count, allocate(t, skipped + r->count + 1, 8)};
    char text[MOST_BYTES];

    for (size_t i = 0; i < all.count; i++)
        all.offsets[i + 1] =
            all.offsets[i] + (int64_t)spell(r->type, i < skipped ? i : r->bits[i - skipped], text);
    all.bytes = allocate(t, (size_t)all.offsets[all.count], 1);
    for (size_t i = 0; i < all.count; i++)
        spell(r->type, i < skipped ? i : r->bits[i - skipped], all.bytes + all.offsets[i]);
    return all;
}

static struct ArrowArray *with_offsets(trial *t, const tree *node, spelled all, size_t width)
{
    const size_t unit = element_size(node->rows.type), bytes = (size_t)all.offsets[all.count];
    struct ArrowArray *array = new_array(t, all.count, unit == 1 ? 3 : 2), *holder = array;
    char *offsets = allocate(t, all.count + 1, width);

    for (size_t i = 0; i <= all.count; i++) {
        int64_t offset = all.offsets[i] / (int64_t)unit;

        if (t->damaged == node && i == all.skipped + node->b)
            offset = node->b % 2 ? -1 : INT32_MAX;
        memcpy(offsets + i * width, &offset, width);
    }
    array->buffers[1] = place(t, offsets, (all.count + 1) * width, width).data;
    if (unit > 1) {
        array->n_children = 1;
        array->children = allocate(t, 1, sizeof(void *));
        array->children[0] = holder = new_array(t, bytes / unit, 2);
    }
    holder->buffers[holder->n_buffers - 1] = place(t, all.bytes, bytes, unit).data;
    return array;
}

static struct ArrowArray *with_views(trial *t, const tree *node, spelled all)
{
    struct ArrowArray *array = new_array(t, all.count, 3 + VIEW_BUFFERS);
    int32_t(*views)[4] = allocate(t, all.count, sizeof *views);
    int64_t sizes[VIEW_BUFFERS];

    for (size_t i = 0; i < all.count; i++) {
        const int32_t size = views[i][0] = (int32_t)(all.offsets[i + 1] - all.offsets[i]);

        memcpy(&views[i][1], all.bytes + all.offsets[i], size <= INLINE_BYTES ? (size_t)size : 4);
        if (size > INLINE_BYTES) {
            views[i][2] = (int32_t)(i % VIEW_BUFFERS);
            views[i][3] = (int32_t)all.offsets[i];
        }
        if (t->damaged == node && i == all.skipped + node->b) {
            views[i][0] = INLINE_BYTES + 1;
            views[i][2] = node->b % 2 ? VIEW_BUFFERS : 0;
            views[i][3] = node->b % 2 ? 0 : (int32_t)all.offsets[all.count];
        }
    }
    array->buffers[1] = place(t, views, all.count * sizeof *views, sizeof *views).data;
    for (size_t k = 0; k < VIEW_BUFFERS; k++) {
        sizes[k] = all.offsets[all.count];
        array->buffers[2 + k] = place(t, all.bytes, (size_t)sizes[k], 1).data;
    }
    array->buffers[2 + VIEW_BUFFERS] = place(t, sizes, sizeof sizes, sizeof *sizes).data;
    return array;
}

lf_array *lower_strings(trial *t, const tree *node)
{
    static const char *const formats[][ARRANGEMENTS] = {
        {"u", "U", "vu"}, {"z", "Z", "vz"}, {"+l", "+L", "+l"}};
    const rows *r = &node->rows;
    const char *format = formats[r->type - TEXT][node->encoding == AS_plain ? node->a : 0];
    const spelled all = spell_all(t, r, t->is_ragged ? below(&t->data, 4) : 0);
    struct ArrowSchema item = {"S", "item", .release = release_schema}, *items = &item;
    const struct ArrowSchema schema = {format, "", .n_children = r->type == LIST,
                                       .children = &items, .release = release_schema};
    const bool on_gpu = t->is_resident && lf_context_device(t->on->context) != LF_HOST;
    struct ArrowDeviceArray array = {
        *(*format == 'v' ? with_views(t, node, all)
                         : with_offsets(t, node, all, strpbrk(format, "UZL") ? 8 : 4)),
        .device_type = on_gpu ? ARROW_DEVICE_CUDA : ARROW_DEVICE_CPU};
    lf_array **out = array_slot(t);

    array.array.offset = (int64_t)all.skipped;
    array.array.length = (int64_t)r->count;
    MUST(t, lf_import_arrow(t->on->context, &schema, &array, out, &t->err));
    return *out;
}

static int64_t offset_at(const struct ArrowArray *column, const char *format, size_t at)
{
    return strpbrk(format, "UZL") ? ((const int64_t *)column->buffers[1])[at]
                                  : ((const int32_t *)column->buffers[1])[at];
}

void expect_string(trial *t, const struct ArrowArray *column, const char *format,
                   const rows *wanted, size_t row)
{
    const size_t at = (size_t)column->offset + row, unit = element_size(wanted->type);
    char text[MOST_BYTES];
    const size_t size = spell(wanted->type, wanted->bits[row], text);
    const char *got;
    size_t got_size;

    if (*format == 'v') {
        const int32_t *view = (const int32_t *)column->buffers[1] + 4 * at;

        got_size = (size_t)view[0];
        got = got_size <= INLINE_BYTES ? (const char *)&view[1]
                                       : (const char *)column->buffers[2 + view[2]] + view[3];
    } else {
        const struct ArrowArray *holder = unit > 1 ? column->children[0] : column;
        const int64_t first = offset_at(column, format, at) + (unit > 1 ? holder->offset : 0);

        got_size =
            unit * (size_t)(offset_at(column, format, at + 1) - offset_at(column, format, at));
        got =
            size ? (const char *)holder->buffers[holder->n_buffers - 1] + unit * (size_t)first : "";
    }
    if (got_size != size || memcmp(got, text, size) != 0)
        fail(t, "row %zu of %zu should be %zu bytes, and is %zu others", row, wanted->count, size,
             got_size);
}
