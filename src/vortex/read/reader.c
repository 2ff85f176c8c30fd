#include "vortex/read/reader.h"

#include "vortex/encodings/encoding.h"
#include "vortex/read/segment.h"
#include "vortex/read/zstd_strings.h"

static void finalize(void *self)
{
    lf_scope_close(&((lf_vortex_file *)self)->memory);
}

/* Gives NULL unless the root has a child for each column, as it has in every stock file. */
static const lf_column_size *measure_columns(lf_scope *s, const lf_vortex_footer *footer)
{
    const lf_layout *root = footer->layout;
    const size_t count = footer->schema.type->field_count;
    lf_column_size *sizes;

    if (root->kind != LF_LAYOUT_STRUCT || root->child_count < count)
        return NULL;
    sizes = lf_scope_alloc(s, count, sizeof *sizes);
    for (size_t i = 0; sizes && i < count; i++) {
        const lf_layout *column = &root->children[root->child_count - count + i];

        sizes[i] = (lf_column_size){column->bytes, column->segment_count, column->dictionary_bytes};
    }
    return sizes;
}

static lf_fragment *open_file(lf_scope *s, const lf_source *source, lf_blob tail,
                              const lf_fragment *sibling)
{
    lf_vortex_file *file = lf_scope_new(s, sizeof *file, finalize);
    lf_fragment *fragment;

    if (!file)
        return NULL;
    file->memory = lf_scope_open(s->err);
    fragment = &file->fragment;
    fragment->format = &lf_vortex_format;
    fragment->source = lf_scope_own(&file->memory, lf_retain(source));
    if (fragment->source)
        file->footer = lf_vortex_footer_read(&file->memory, source, tail,
                                             sibling ? &lf_vortex_file_of(sibling)->footer : NULL);
    if (lf_ok(&file->memory) && !file->footer.schema_bytes.size)
        lf_scope_own(&file->memory, lf_retain(sibling));
    if (lf_ok(&file->memory)) {
        fragment->rows = file->footer.layout->rows;
        fragment->type = file->footer.schema.type;
        fragment->refusals = file->footer.schema.refusals;
        fragment->sizes = measure_columns(&file->memory, &file->footer);
    }
    file->memory.err = NULL;
    s->status = file->memory.status;
    return lf_ok(s) ? fragment : NULL;
}

static const lf_assembly *plan(lf_scope *s, const lf_fragment *fragment,
                               const lf_projection *projection, lf_selection rows, lf_bytes *units)
{
    return lf_vortex_plan(s, fragment, lf_vortex_file_of(fragment)->footer.layout, fragment->type,
                          projection, rows, units);
}

static const lf_outline *outline(lf_scope *s, const lf_read_unit *unit, const char *bytes)
{
    const lf_segment *segment =
        lf_segment_read(s, lf_vortex_file_of(unit->fragment), unit->extent, bytes);

    return segment ? &segment->outline : NULL;
}

/* Lowers the chosen columns of a segment that holds them all. Where its encoding allows, the others
 * are not even lowered, as Lanefold may not be able to. */
static lf_array *lower_columns(lf_scope *s, lf_context *context, const lf_read_unit *unit,
                               const lf_wire *wire, uint64_t rows)
{
    const lf_projection *projection = unit->projection;
    const lf_type *table = unit->type, *type = lf_project_type(s, table, *projection);
    const size_t validities = wire->is.child_count - table->field_count;
    lf_wire **kept = lf_scope_alloc(s, projection->count + 1, sizeof(void *));
    lf_array **columns = lf_scope_alloc(s, projection->count, sizeof(void *));
    const lf_array *whole;

    if (!lf_ok(s))
        return NULL;
    if (lf_encoding_find(wire->is.id) == &lf_encoding_structure && validities <= 1) {
        kept[0] = validities ? wire->is.children[0] : NULL;
        for (size_t i = 0; i < projection->count; i++)
            kept[validities + i] = wire->is.children[validities + projection->columns[i]];
        wire = lf_wire_new(s, &(lf_wire_spec){.id = wire->is.id,
                                              .child_count = validities + projection->count,
                                              .children = kept});
        return lf_wire_lower(s, context, wire, type, rows);
    }
    whole = lf_wire_lower(s, context, wire, table, rows);
    if (!whole)
        return NULL;
    for (size_t i = 0; i < projection->count; i++)
        columns[i] = whole->children[projection->columns[i]];
    return lf_make_array(s, type, whole->length, whole->validity, NULL, columns, projection->count);
}

static lf_array *lower(lf_scope *s, lf_context *context, const lf_read_unit *unit,
                       const lf_outline *segment)
{
    const lf_wire *wire = ((const lf_segment *)segment)->wire;
    const uint64_t rows = ((const lf_layout *)unit->key)->rows;

    return unit->projection ? lower_columns(s, context, unit, wire, rows)
                            : lf_wire_lower(s, context, wire, unit->type, rows);
}

const lf_format lf_vortex_format = {.magic = LF_VORTEX_MAGIC,
                                    .open = open_file,
                                    .zones = lf_vortex_zones,
                                    .plan = plan,
                                    .outline = outline,
                                    .lower = lower,
                                    .lower_together = lf_lower_zstd_strings,
                                    .assemble = lf_vortex_assemble,
                                    .describe = lf_vortex_describe};
