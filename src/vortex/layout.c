#include "vortex/layout.h"

#include "core/limits.h"

#include <inttypes.h>
#include <string.h>

#define MOST_IN_SLAB 128

enum { ID, ROWS, METADATA, CHILDREN, SEGMENTS };

static lf_layout_kind kind_of(const char *id)
{
    static const struct {
        const char *id;
        lf_layout_kind kind;
    } kinds[] = {{"vortex.flat", LF_LAYOUT_FLAT},       {"vortex.cuda_flat", LF_LAYOUT_FLAT},
                 {"vortex.chunked", LF_LAYOUT_CHUNKED}, {"vortex.struct", LF_LAYOUT_STRUCT},
                 {"vortex.dict", LF_LAYOUT_DICT},       {"vortex.zoned", LF_LAYOUT_ZONED},
                 {"vortex.stats", LF_LAYOUT_STATS}};

    for (size_t i = 0; i < LF_COUNT(kinds); i++)
        if (strcmp(id, kinds[i].id) == 0)
            return kinds[i].kind;
    return LF_LAYOUT_UNKNOWN;
}

static lf_extent read_segment(lf_scope *s, const lf_layout_tables *tables, uint64_t index)
{
    const uint8_t *spec;
    lf_extent extent;

    if (!lf_require(s, index < tables->segments.count, LF_CORRUPT,
                    "a layout refers to segment %" PRIu64 " of %zu", index, tables->segments.count))
        return (lf_extent){0};
    spec = tables->segments.data + LF_SEGMENT_SPEC_SIZE * index;
    extent = (lf_extent){lf_load_le(spec, 8), lf_load_le(spec + 8, 4)};
    if (lf_load_le(spec + 13, 3) != 0)
        lf_scope_fail(s, LF_UNSUPPORTED, "compressed and encrypted segments are not supported");
    if (!lf_source_holds(tables->source, extent))
        lf_scope_fail(s, LF_CORRUPT, "segment %" PRIu64 " lies outside the file", index);
    return extent;
}

static bool has_rows(lf_scope *s, const lf_layout *layout, uint64_t rows)
{
    return lf_require(s, rows == layout->rows, LF_CORRUPT,
                      "a %s layout has %" PRIu64 " rows, but its children have %" PRIu64,
                      layout->id, layout->rows, rows);
}

static bool has_parts(lf_scope *s, const lf_layout *layout, size_t found, size_t expected,
                      const char *parts)
{
    return lf_require(s, found == expected, LF_CORRUPT, "a %s layout has %zu %s, not %zu",
                      layout->id, found, parts, expected);
}

static void check(lf_scope *s, const lf_layout *layout, size_t segment_count, uint64_t child_rows)
{
    switch (layout->kind) {
    case LF_LAYOUT_FLAT:
        has_parts(s, layout, segment_count, 1, "segments");
        break;
    case LF_LAYOUT_CHUNKED:
        has_rows(s, layout, child_rows);
        break;
    case LF_LAYOUT_STRUCT:
        for (size_t i = 0; i < layout->child_count; i++)
            has_rows(s, layout, layout->children[i].rows);
        break;
    case LF_LAYOUT_DICT:
    case LF_LAYOUT_ZONED:
    case LF_LAYOUT_STATS:
        if (has_parts(s, layout, layout->child_count, 2, "children"))
            has_rows(s, layout, layout->children[layout->kind == LF_LAYOUT_DICT].rows);
        break;
    case LF_LAYOUT_UNKNOWN:
        break;
    }
}

/* A data set keeps thousands of footers, whose layouts have a child or two each. So those are cut
 * from slabs, and one slab serves a small file. */
typedef struct slab {
    lf_layout *next;
    size_t left;
} slab;

static lf_layout *new_layouts(lf_scope *s, const lf_layout_tables *tables, slab *from, size_t count)
{
    if (count > from->left) {
        const size_t size = LF_MAX(count, LF_MIN(2 * tables->segments.count, MOST_IN_SLAB));
        lf_layout *fresh = lf_scope_alloc(s, size, sizeof *fresh);

        if (!fresh || size == count)
            return fresh;
        *from = (slab){fresh, size};
    }
    from->left -= count;
    from->next += count;
    return from->next - count;
}

static void read_layout(lf_scope *s, const lf_layout_tables *tables, slab *spare, lf_fb_table table,
                        unsigned depth, lf_layout *layout)
{
    const uint64_t id = lf_fb_scalar(s, table, ID, 2), rows = lf_fb_scalar(s, table, ROWS, 8);
    const lf_fb_vector below = lf_fb_items(s, table, CHILDREN, LF_FB_OFFSET);
    const lf_fb_vector segments = lf_fb_items(s, table, SEGMENTS, 4);
    lf_layout *children = below.count ? new_layouts(s, tables, spare, below.count) : NULL;
    uint64_t child_rows = 0;

    if (!lf_require(s, depth <= LF_MAX_NESTING, LF_LIMIT,
                    "layouts nest deeper than the limit of %d", LF_MAX_NESTING) ||
        !lf_require(s, rows <= LF_MAX_ROWS, LF_LIMIT, "%" PRIu64 " rows are past the limit of 2^48",
                    rows) ||
        !lf_require(s, id < tables->id_count, LF_CORRUPT, "the footer lists no layout %" PRIu64,
                    id))
        return;
    *layout = (lf_layout){.kind = kind_of(tables->ids[id]),
                          .id = tables->ids[id],
                          .rows = rows,
                          .segment_count = segments.count,
                          .metadata = lf_fb_bytes(s, table, METADATA),
                          .child_count = below.count,
                          .children = children};
    for (size_t i = 0; i < segments.count; i++) {
        layout->segment = read_segment(s, tables, lf_load_le(segments.data + 4 * i, 4));
        layout->bytes += layout->segment.size;
    }
    /* Unless segments are shared, the work of a scan is bounded by the size of the file. */
    for (size_t i = 0; lf_ok(s) && i < below.count && layout->bytes <= tables->source->size; i++) {
        read_layout(s, tables, spare, lf_fb_table_at(s, below, i), depth + 1, &children[i]);
        children[i].start = child_rows;
        child_rows = LF_MIN(child_rows + children[i].rows, LF_MAX_ROWS + 1);
        layout->bytes += children[i].bytes;
        layout->segment_count += children[i].segment_count;
        layout->dictionary_bytes =
            LF_MAX(layout->dictionary_bytes, layout->kind == LF_LAYOUT_DICT && i == 0
                                                 ? children[i].bytes
                                                 : children[i].dictionary_bytes);
    }
    if (lf_require(s, layout->bytes <= tables->source->size, LF_LIMIT,
                   "the layouts reuse segments, past the limit of the file's own size"))
        check(s, layout, segments.count, child_rows);
}

const lf_layout *lf_layout_read(lf_scope *s, const lf_layout_tables *tables, lf_fb_table root)
{
    slab spare = {0};
    lf_layout *layout = new_layouts(s, tables, &spare, 1);

    read_layout(s, tables, &spare, root, 0, layout);
    return lf_ok(s) ? layout : NULL;
}

size_t lf_layout_find(const lf_layout *chunked, uint64_t row)
{
    size_t after = chunked->child_count, found = 0;

    while (after - found > 1) {
        const size_t middle = found + (after - found) / 2;

        *(chunked->children[middle].start <= row ? &found : &after) = middle;
    }
    return found;
}
