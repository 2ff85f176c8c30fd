/* The end of a file, from the last byte back: the magic, the size of the postscript, the version,
 * and the postscript, which says where the type, the layouts and the footer are. */
#include "format/volume.h"

#include <inttypes.h>
#include <string.h>

#define MAGIC "VTXF"
#define TRAILER_SIZE 8
#define TAIL_SIZE 65535 /* always holds the postscript, and in a small file all it points to */

enum { POSTSCRIPT_TYPE = 0, POSTSCRIPT_LAYOUT = 1, POSTSCRIPT_FOOTER = 3 };
enum { FOOTER_ENCODINGS, FOOTER_LAYOUTS, FOOTER_SEGMENTS };

static lf_blob read_blob(lf_scope *s, const lf_source *source, lf_extent extent)
{
    uint8_t *data = lf_scope_alloc(s, extent.size, 1);

    return lf_source_read(s, source, extent, data) ? (lf_blob){data, extent.size} : (lf_blob){0};
}

/* Says what a file that does not end like a Vortex file is instead. */
static void refuse(lf_scope *s, const lf_source *source)
{
    static const struct {
        char magic[5];
        const char *verdict;
    } known[] = {
        {MAGIC, "the file is truncated: it starts like a Vortex file but does not end like one"},
        {"PAR1", "this is a Parquet file, not a Vortex file; convert it with "
                 "vortex.io.write(pyarrow.parquet.read_table(...), ...)"},
        {"ARRO", "this is an Arrow IPC file, not a Vortex file"},
        {"vers", "this is not a Vortex file; if it is a Git LFS pointer, fetch the file itself"}};
    char start[4] = {0};

    if (source->size == 0)
        lf_scope_fail(s, LF_CORRUPT, "the file is empty");
    lf_source_read(s, source, (lf_extent){0, LF_MIN(source->size, sizeof start)}, start);
    for (size_t i = 0; i < LF_COUNT(known); i++)
        if (memcmp(start, known[i].magic, sizeof start) == 0)
            lf_scope_fail(s, LF_CORRUPT, "%s", known[i].verdict);
    lf_scope_fail(s, LF_CORRUPT, "this is not a Vortex file");
}

static lf_fb_table read_postscript(lf_scope *s, const lf_source *source, lf_blob tail)
{
    const uint8_t *trailer;
    uint64_t version, size;

    if (tail.size < 4 + TRAILER_SIZE || memcmp(tail.data + tail.size - 4, MAGIC, 4) != 0) {
        refuse(s, source);
        return (lf_fb_table){0};
    }
    trailer = tail.data + tail.size - TRAILER_SIZE;
    version = lf_load_le(trailer, 2);
    size = lf_load_le(trailer + 2, 2);
    if (!lf_require(s, version == 1, LF_UNSUPPORTED,
                    "version %" PRIu64 " of the Vortex format is not supported", version) ||
        !lf_require(s, size <= tail.size - TRAILER_SIZE, LF_CORRUPT,
                    "the postscript is larger than the file"))
        return (lf_fb_table){0};
    return lf_fb_root(s, (lf_blob){trailer - size, size}, "the postscript");
}

/* The FlatBuffer that an entry of the postscript points to. */
static lf_fb_table follow(lf_scope *s, const lf_source *source, lf_blob tail, lf_fb_table entry,
                          const char *name)
{
    const lf_extent extent = {lf_fb_scalar(s, entry, 0, 8), lf_fb_scalar(s, entry, 1, 4)};
    const uint64_t tail_at = source->size - tail.size;

    if (!lf_require(s, entry.in, LF_CORRUPT, "%s is missing", name) ||
        !lf_require(s, lf_source_holds(source, extent), LF_CORRUPT, "%s lies outside the file",
                    name))
        return (lf_fb_table){0};
    if (extent.offset < tail_at)
        return lf_fb_root(s, read_blob(s, source, extent), name);
    return lf_fb_root(s, (lf_blob){tail.data + (extent.offset - tail_at), extent.size}, name);
}

static const char *const *read_ids(lf_scope *s, lf_fb_table footer, unsigned field, size_t *count)
{
    const lf_fb_vector specs = lf_fb_items(s, footer, field, LF_FB_OFFSET);
    const char **ids = lf_scope_alloc(s, specs.count, sizeof(void *));

    for (size_t i = 0; lf_ok(s) && i < specs.count; i++) {
        ids[i] = lf_fb_string(s, lf_fb_table_at(s, specs, i), 0);
        if (strlen(ids[i]) > 256) /* each node that uses an id copies it */
            lf_scope_fail(s, LF_LIMIT, "an encoding's id is longer than the limit of 256 bytes");
    }
    *count = specs.count;
    return ids;
}

static const lf_layout *as_only_column(lf_scope *s, const lf_layout *column)
{
    lf_layout *table = lf_scope_alloc(s, 1, sizeof *table);

    if (table)
        *table = (lf_layout){.kind = LF_LAYOUT_STRUCT,
                             .id = "vortex.struct",
                             .rows = column->rows,
                             .bytes = column->bytes,
                             .child_count = 1,
                             .children = column};
    return table;
}

static void read_footer(lf_scope *s, lf_volume *volume, const lf_source *source)
{
    const uint64_t tail_size = LF_MIN(source->size, TAIL_SIZE);
    const lf_blob tail = read_blob(s, source, (lf_extent){source->size - tail_size, tail_size});
    const lf_fb_table postscript = read_postscript(s, source, tail);
    const lf_fb_table footer =
        follow(s, source, tail, lf_fb_child(s, postscript, POSTSCRIPT_FOOTER), "the footer");
    lf_layout_tables tables = {.source = source};

    volume->encodings = read_ids(s, footer, FOOTER_ENCODINGS, &volume->encoding_count);
    tables.ids = read_ids(s, footer, FOOTER_LAYOUTS, &tables.id_count);
    tables.segments = lf_fb_items(s, footer, FOOTER_SEGMENTS, LF_SEGMENT_SPEC_SIZE);
    volume->schema = lf_schema_read(
        s, follow(s, source, tail, lf_fb_child(s, postscript, POSTSCRIPT_TYPE), "the schema"));
    volume->layout = lf_layout_read(
        s, &tables,
        follow(s, source, tail, lf_fb_child(s, postscript, POSTSCRIPT_LAYOUT), "the layout"));
    if (volume->schema.wrapped)
        volume->layout = as_only_column(s, volume->layout);
}

static void finalize(void *self)
{
    lf_scope_close(&((lf_volume *)self)->memory);
}

lf_volume *lf_volume_open(lf_scope *s, lf_source *source)
{
    lf_volume *volume = lf_scope_new(s, sizeof *volume, finalize);

    if (!volume)
        return NULL;
    volume->memory = lf_scope_open(s->err);
    volume->source = lf_scope_own(&volume->memory, lf_retain(source));
    read_footer(&volume->memory, volume, source);
    volume->memory.err = NULL;
    s->status = volume->memory.status;
    lf_scope_locate(s, "%s", source->name);
    return lf_ok(s) ? volume : NULL;
}
