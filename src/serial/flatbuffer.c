#include "serial/flatbuffer.h"

#define VISITS_PER_BYTE 4

struct lf_flatbuffer {
    lf_blob bytes;
    const char *name;
    uint64_t budget;
};

static bool holds(lf_scope *s, const lf_flatbuffer *in, uint64_t at, uint64_t size)
{
    return lf_require(s, at <= in->bytes.size && size <= in->bytes.size - at, LF_CORRUPT,
                      "%s is damaged: an offset points outside it", in->name);
}

static bool spend(lf_scope *s, lf_flatbuffer *in, uint64_t bytes)
{
    if (!lf_require(s, bytes <= in->budget, LF_LIMIT,
                    "%s reuses its own parts past the limit of %d times its size", in->name,
                    VISITS_PER_BYTE))
        return false;
    in->budget -= bytes;
    return true;
}

static uint64_t load(lf_scope *s, const lf_flatbuffer *in, uint64_t at, size_t size)
{
    return holds(s, in, at, size) ? lf_load_le(in->bytes.data + at, size) : 0;
}

static lf_fb_table table_from(lf_scope *s, lf_flatbuffer *in, uint64_t link)
{
    const uint64_t at = link + load(s, in, link, 4);

    return holds(s, in, at, 4) && spend(s, in, 8) ? (lf_fb_table){in, at} : (lf_fb_table){0};
}

static lf_fb_vector vector_from(lf_scope *s, lf_flatbuffer *in, uint64_t link, size_t item_size)
{
    const uint64_t at = link + load(s, in, link, 4), count = load(s, in, at, 4);

    if (!holds(s, in, at + 4, count * item_size) || !spend(s, in, count * item_size))
        return (lf_fb_vector){0};
    return (lf_fb_vector){in, in->bytes.data + at + 4, count};
}

static const char *string_from(lf_scope *s, lf_flatbuffer *in, uint64_t link)
{
    const lf_fb_vector text = vector_from(s, in, link, 1);

    if (!lf_require(s, load(s, in, (uint64_t)(text.data - in->bytes.data) + text.count, 1) == 0,
                    LF_CORRUPT, "%s is damaged: a string has no end", in->name))
        return "";
    return lf_ok(s) ? (const char *)text.data : "";
}

/* Where a field lies, or 0 if it is absent. */
static uint64_t find(lf_scope *s, lf_fb_table table, unsigned id)
{
    const uint64_t slot = 4 + 2 * (uint64_t)id;
    uint64_t vtable, offset;

    if (!table.in)
        return 0;
    vtable = table.at - (uint64_t)(int64_t)(int32_t)load(s, table.in, table.at, 4);
    if (slot + 2 > load(s, table.in, vtable, 2))
        return 0;
    offset = load(s, table.in, vtable + slot, 2);
    return offset ? table.at + offset : 0;
}

lf_fb_table lf_fb_root(lf_scope *s, lf_blob bytes, const char *name)
{
    lf_flatbuffer *in = lf_scope_alloc(s, 1, sizeof *in);

    if (!in)
        return (lf_fb_table){0};
    *in = (lf_flatbuffer){bytes, name, VISITS_PER_BYTE * (uint64_t)bytes.size};
    return table_from(s, in, 0);
}

uint64_t lf_fb_scalar_or(lf_scope *s, lf_fb_table table, unsigned id, size_t size, uint64_t absent)
{
    const uint64_t at = find(s, table, id);

    return at ? load(s, table.in, at, size) : absent;
}

uint64_t lf_fb_scalar(lf_scope *s, lf_fb_table table, unsigned id, size_t size)
{
    return lf_fb_scalar_or(s, table, id, size, 0);
}

lf_fb_table lf_fb_child(lf_scope *s, lf_fb_table table, unsigned id)
{
    const uint64_t at = find(s, table, id);

    return at ? table_from(s, table.in, at) : (lf_fb_table){0};
}

lf_fb_vector lf_fb_items(lf_scope *s, lf_fb_table table, unsigned id, size_t item_size)
{
    const uint64_t at = find(s, table, id);

    return at ? vector_from(s, table.in, at, item_size) : (lf_fb_vector){0};
}

lf_blob lf_fb_bytes(lf_scope *s, lf_fb_table table, unsigned id)
{
    const lf_fb_vector bytes = lf_fb_items(s, table, id, 1);

    return (lf_blob){bytes.data, bytes.count};
}

const char *lf_fb_string(lf_scope *s, lf_fb_table table, unsigned id)
{
    const uint64_t at = find(s, table, id);

    return at ? string_from(s, table.in, at) : "";
}

static uint64_t link_at(lf_fb_vector vector, size_t index)
{
    return (uint64_t)(vector.data - vector.in->bytes.data) + LF_FB_OFFSET * index;
}

lf_fb_table lf_fb_table_at(lf_scope *s, lf_fb_vector vector, size_t index)
{
    return table_from(s, vector.in, link_at(vector, index));
}

const char *lf_fb_string_at(lf_scope *s, lf_fb_vector vector, size_t index)
{
    return string_from(s, vector.in, link_at(vector, index));
}
