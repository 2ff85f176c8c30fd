/* The layout is struct(zoned(chunked(flat...), flat)...), less whatever has nothing to say. */
#include "write/footer.h"

#include "write/segment.h"

enum { FLAT, CHUNKED, STRUCT, ZONED };
static const char *const layout_ids[] = {"vortex.flat", "vortex.chunked", "vortex.struct",
                                         "vortex.zoned", NULL};

/* Returns the link of the first child. */
static lf_link build_parent(lf_scope *s, lf_bytes *out, lf_link from, unsigned kind, uint64_t rows,
                            lf_blob metadata, size_t children)
{
    lf_cell cells[] = {{2, kind}, {8, rows}, lf_link_if(metadata.size), {4}};

    lf_build_table(s, out, from, cells, LF_COUNT(cells));
    if (metadata.size)
        lf_build_vector(s, out, cells[2].link, metadata.data, metadata.size, 1);
    return lf_build_links(s, out, cells[3].link, children);
}

static void build_flat(lf_scope *s, lf_bytes *out, lf_link from, lf_flat flat)
{
    lf_cell cells[] = {{2, FLAT}, {8, flat.rows}, {0}, {0}, {4}};

    lf_build_table(s, out, from, cells, LF_COUNT(cells));
    lf_build_vector(s, out, cells[4].link, &flat.segment, 1, sizeof flat.segment);
}

static void build_column(lf_scope *s, lf_bytes *out, lf_link from, const lf_written_column *column,
                         uint64_t rows)
{
    const size_t count = LF_ITEM_COUNT(column->flats, lf_flat);

    if (column->zones.count) {
        const lf_message metadata = lf_zone_metadata(column->zones.type);

        from = build_parent(s, out, from, ZONED, rows, lf_message_blob(&metadata), 2);
        build_flat(s, out, lf_nth_link(from, 1),
                   (lf_flat){column->zones.count, column->zone_segment});
    }
    if (count != 1)
        from = build_parent(s, out, from, CHUNKED, rows, (lf_blob){0}, count);
    for (size_t i = 0; i < count; i++)
        build_flat(s, out, lf_nth_link(from, i), LF_ITEMS(column->flats, lf_flat)[i]);
}

static lf_bytes *build_layout(lf_scope *s, const lf_contents *contents)
{
    const size_t count = lf_column_count(contents->type);
    lf_bytes *out = lf_build_start(s);
    lf_link first = LF_ROOT_LINK;

    if (contents->type->kind == LF_KIND_STRUCT)
        first = build_parent(s, out, first, STRUCT, contents->rows, (lf_blob){0}, count);
    for (size_t i = 0; i < count; i++)
        build_column(s, out, lf_nth_link(first, i), &contents->columns[i], contents->rows);
    return out;
}

static lf_bytes *build_statistics(lf_scope *s, const lf_contents *contents)
{
    const size_t count = lf_column_count(contents->type);
    lf_bytes *out = lf_build_start(s);
    lf_cell fields = {4};
    lf_link first;

    lf_build_table(s, out, LF_ROOT_LINK, &fields, 1);
    first = lf_build_links(s, out, fields.link, count);
    for (size_t i = 0; i < count; i++)
        lf_build_totals(s, out, lf_nth_link(first, i), &contents->columns[i].zones);
    return out;
}

static void build_ids(lf_scope *s, lf_bytes *out, lf_link from, const char *const *ids)
{
    size_t count = 0;

    while (ids[count])
        count++;
    from = lf_build_links(s, out, from, count);
    for (size_t i = 0; i < count; i++) {
        lf_cell id = {4};

        lf_build_table(s, out, lf_nth_link(from, i), &id, 1);
        lf_build_string(s, out, id.link, ids[i]);
    }
}

static lf_bytes *build_footer(lf_scope *s, const lf_contents *contents)
{
    lf_bytes *out = lf_build_start(s);
    lf_cell cells[] = {{4}, {4}, {4}};

    lf_build_table(s, out, LF_ROOT_LINK, cells, LF_COUNT(cells));
    build_ids(s, out, cells[0].link, lf_written_encodings);
    build_ids(s, out, cells[1].link, layout_ids);
    lf_build_vector(s, out, cells[2].link, contents->segments.data,
                    LF_ITEM_COUNT(contents->segments, lf_segment_spec), sizeof(lf_segment_spec));
    return out;
}

lf_bytes *lf_build_ending(lf_scope *s, const lf_contents *contents)
{
    enum { VERSION = 1, ALIGNMENT_BITS = 3 };
    const lf_bytes *const parts[] = {contents->dtype, build_layout(s, contents),
                                     build_statistics(s, contents), build_footer(s, contents)};
    lf_bytes *out = lf_bytes_new(s), *postscript = lf_build_start(s);
    lf_cell cells[] = {{4}, {4}, {4}, {4}};

    lf_build_table(s, postscript, LF_ROOT_LINK, cells, LF_COUNT(cells));
    for (size_t i = 0; lf_ok(s) && i < LF_COUNT(parts); i++) {
        lf_bytes_add(s, out, NULL, (0 - (contents->size + out->size)) % (1 << ALIGNMENT_BITS));
        lf_build_table(
            s, postscript, cells[i].link,
            (lf_cell[]){{8, contents->size + out->size}, {4, parts[i]->size}, {1, ALIGNMENT_BITS}},
            3);
        lf_bytes_add(s, out, parts[i]->data, parts[i]->size);
    }
    if (!lf_ok(s))
        return NULL;
    lf_bytes_add(s, out, postscript->data, postscript->size);
    lf_bytes_add(s, out, (uint16_t[]){VERSION, (uint16_t)postscript->size}, 4);
    lf_bytes_add(s, out, LF_MAGIC, 4);
    return lf_ok(s) ? out : NULL;
}
