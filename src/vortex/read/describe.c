/* The layouts and encodings of each column, for lf_file_describe. */
#include "scan/describe.h"

#include "vortex/encodings/encoding.h"
#include "vortex/read/segment.h"
#include "vortex/read/zstd_strings.h"

typedef lf_description_node part;

typedef struct description {
    lf_describer *describer;
    lf_scope *memory;
    const lf_vortex_file *file;
    lf_projection projection;
    part *const *columns;
} description;

static part *meet_layout(description *d, part *parent, const char *role, const lf_layout *layout)
{
    part *self = lf_describe_part(d->describer, parent, SIZE_MAX, layout->id, role, layout->bytes);

    if (self)
        self->is.is_layout = true;
    return self;
}

static void add_wire(lf_scope *s, description *d, part *parent, size_t position, const char *role,
                     const lf_wire *wire, uint64_t bytes)
{
    const lf_encoding *encoding = lf_encoding_find(wire->is.id);
    part *self = lf_describe_part(d->describer, parent, position, wire->is.id, role, bytes);
    const bool is_on_cpu = encoding && encoding->on_cpu &&
                           !(parent && parent->is.is_layout && lf_zstd_suits_gpu(s, wire));

    if (!encoding)
        lf_describe_refusal(d->describer, self, lf_vortex_refusal(s, "encoding", wire->is.id));
    for (part *above = self; above && is_on_cpu; above = above->parent)
        above->is.on_cpu = encoding->id;
    for (size_t i = 0; self && i < wire->is.child_count; i++)
        add_wire(s, d, self, encoding == &lf_encoding_structure ? i : 0, lf_wire_role(s, wire, i),
                 wire->is.children[i], wire->is.children[i]->bytes);
}

/* Describes a segment that holds all columns. */
static void add_table(lf_scope *s, description *d, const lf_wire *wire)
{
    const size_t validities = wire->is.child_count - d->file->fragment.type->field_count;
    const bool apart = lf_encoding_find(wire->is.id) == &lf_encoding_structure && validities <= 1;

    for (size_t i = 0; i < d->projection.count; i++) {
        const lf_wire *own =
            apart ? wire->is.children[validities + d->projection.columns[i]] : wire;

        d->columns[i]->is.bytes += own->bytes / (apart ? 1 : d->projection.count);
        if (apart || i == 0)
            add_wire(s, d, d->columns[i], 0, apart ? "" : "all columns", own, own->bytes);
    }
}

/* Without a `parent`, the layout holds all columns. */
static void add_segment(description *d, part *parent, const char *role, const lf_layout *flat)
{
    lf_scope s = lf_scope_open(d->memory->err);
    const lf_segment *segment = lf_segment_read(&s, d->file, flat->segment, NULL);

    if (segment && parent)
        add_wire(&s, d, parent, 0, role, segment->wire, flat->bytes);
    else if (segment)
        add_table(&s, d, segment->wire);
    if (lf_scope_close(&s) != LF_OK)
        d->memory->status = s.status;
}

static bool is_struct_of(const lf_layout *layout, const lf_type *type)
{
    return layout->kind == LF_LAYOUT_STRUCT && type && type->kind == LF_KIND_STRUCT &&
           layout->child_count == type->nullable + type->field_count;
}

/* `type` serves only to name fields, and may be NULL. */
static void add_layout(description *d, part *parent, const char *role, const lf_layout *layout,
                       const lf_type *type)
{
    const lf_layout *children = layout->children;
    part *self;

    if (layout->kind == LF_LAYOUT_FLAT) {
        add_segment(d, parent, role, layout);
        return;
    }
    self = meet_layout(d, parent, role, layout);
    if (self && layout->kind == LF_LAYOUT_UNKNOWN && !self->is.refusal)
        lf_describe_refusal(d->describer, self, lf_vortex_refusal(d->memory, "layout", layout->id));
    for (size_t i = 0; lf_ok(d->memory) && i < layout->child_count; i++) {
        if (layout->kind == LF_LAYOUT_DICT)
            add_layout(d, self, i ? "codes" : "values", &children[i], i ? NULL : type);
        else if (i == 1 && (layout->kind == LF_LAYOUT_ZONED || layout->kind == LF_LAYOUT_STATS))
            meet_layout(d, self, "zones", &children[i]);
        else if (!is_struct_of(layout, type))
            add_layout(d, self, "", &children[i], type);
        else if (i < type->nullable)
            add_layout(d, self, "validity", &children[i], NULL);
        else
            add_layout(d, self, type->fields[i - type->nullable].name, &children[i],
                       type->fields[i - type->nullable].type);
    }
}

/* Goes down to the struct layout in which each column has a child of its own. */
static void add_columns(description *d, const lf_layout *layout)
{
    const lf_type *table = d->file->fragment.type;
    lf_scope *s = d->memory;

    if (layout->kind == LF_LAYOUT_FLAT) {
        add_segment(d, NULL, "", layout);
    } else if (layout->kind == LF_LAYOUT_UNKNOWN) {
        lf_scope_fail(s, LF_UNSUPPORTED, "%s", lf_vortex_refusal(s, "layout", layout->id));
    } else if (layout->kind != LF_LAYOUT_STRUCT) {
        const size_t count = layout->kind == LF_LAYOUT_CHUNKED ? layout->child_count : 1;

        for (size_t i = 0; lf_ok(s) && i < count; i++)
            add_columns(d, &layout->children[i]);
    } else if (lf_require(s, is_struct_of(layout, table), LF_CORRUPT,
                          "the layout and the schema disagree on the number of columns")) {
        for (size_t i = 0; lf_ok(s) && i < d->projection.count; i++) {
            const size_t column = d->projection.columns[i];
            const lf_layout *own = &layout->children[table->nullable + column];

            d->columns[i]->is.bytes += own->bytes;
            add_layout(d, d->columns[i], "", own, table->fields[column].type);
            lf_scope_locate(s, "column '%s'", table->fields[column].name);
        }
    }
}

void lf_vortex_describe(lf_describer *d, const lf_fragment *fragment, lf_projection projection)
{
    const lf_vortex_file *file = lf_vortex_file_of(fragment);

    add_columns(&(description){d, &d->memory, file, projection, d->columns}, file->footer.layout);
}
