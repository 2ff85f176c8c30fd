/* lf_file_describe: the layouts and encodings of each column, with like chunks merged. */
#include "core/map.h"
#include "encodings/encoding.h"
#include "scan/request.h"

#include <string.h>

typedef struct part {
    lf_description is; /* first, so that the root leads back to its description */
    struct part *parent, *last_child;
} part;

typedef struct description {
    lf_object object;
    part root;
    lf_scope memory; /* holds the other parts and their text */
    /* The rest serves while it is built. */
    lf_map parts; /* by parent, and by a hash of position, name and role */
    const lf_volume *volume;
    lf_projection projection;
    part **columns; /* one for each of the projection */
} description;

static const char *keep(description *d, const char *text)
{
    const size_t size = text ? strlen(text) + 1 : 0;
    char *copy = size ? lf_scope_alloc(&d->memory, size, 1) : NULL;

    return copy ? memcpy(copy, text, size) : NULL;
}

/* Counts one more occurrence of a child of `parent`. */
static part *meet(description *d, part *parent, size_t position, const char *name, const char *role,
                  uint64_t bytes)
{
    const uint64_t key = lf_hash(lf_hash(position, name, strlen(name)), role, strlen(role));
    lf_map_value *known = lf_map_at(&d->memory, &d->parts, parent, key);
    part *child = known ? known->pointer : NULL;

    if (!child) {
        child = lf_scope_alloc(&d->memory, 1, sizeof *child);
        if (!child)
            return NULL;
        *child = (part){{.name = keep(d, name), .role = keep(d, role)}, parent, NULL};
        *(parent->last_child ? &parent->last_child->is.next_sibling : &parent->is.first_child) =
            &child->is;
        known->pointer = parent->last_child = child;
    }
    child->is.count++;
    child->is.bytes += bytes;
    return child;
}

static part *meet_layout(description *d, part *parent, const char *role, const lf_layout *layout)
{
    part *self = meet(d, parent, SIZE_MAX, layout->id, role, layout->bytes);

    if (self)
        self->is.is_layout = true;
    return self;
}

static void refuse(description *d, part *from, const char *refusal)
{
    if (from && !from->is.refusal)
        refusal = keep(d, refusal);
    for (; from && !from->is.refusal; from = from->parent)
        from->is.refusal = refusal;
}

static void add_wire(lf_scope *s, description *d, part *parent, size_t position, const char *role,
                     const lf_wire *wire, uint64_t bytes)
{
    const lf_encoding *encoding = lf_encoding_find(wire->is.id);
    part *self = meet(d, parent, position, wire->is.id, role, bytes);

    if (!encoding)
        refuse(d, self, lf_encoding_refusal(s, wire->is.id));
    for (part *above = self; above && encoding && encoding->on_cpu; above = above->parent)
        above->is.on_cpu = encoding->id;
    for (size_t i = 0; self && i < wire->is.child_count; i++)
        add_wire(s, d, self, encoding == &lf_encoding_structure ? i : 0, lf_wire_role(s, wire, i),
                 wire->is.children[i], wire->is.children[i]->bytes);
}

/* A segment that holds all columns. */
static void add_table(lf_scope *s, description *d, const lf_wire *wire)
{
    const size_t validities = wire->is.child_count - d->volume->schema.type->field_count;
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
    lf_scope s = lf_scope_open(d->memory.err);
    const lf_segment *segment = lf_segment_read(&s, d->volume, flat->segment, NULL, 0);

    if (segment && parent)
        add_wire(&s, d, parent, 0, role, segment->wire, flat->bytes);
    else if (segment)
        add_table(&s, d, segment->wire);
    if (lf_scope_close(&s) != LF_OK)
        d->memory.status = s.status;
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
        refuse(d, self, lf_layout_refusal(&d->memory, layout));
    for (size_t i = 0; lf_ok(&d->memory) && i < layout->child_count; i++) {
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

/* Goes down to where the columns part. */
static void add_columns(description *d, const lf_layout *layout)
{
    const lf_type *table = d->volume->schema.type;
    lf_scope *s = &d->memory;

    if (layout->kind == LF_LAYOUT_FLAT) {
        add_segment(d, NULL, "", layout);
    } else if (layout->kind == LF_LAYOUT_UNKNOWN) {
        lf_scope_fail(s, LF_UNSUPPORTED, "%s", lf_layout_refusal(s, layout));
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

static void describe(description *d, const lf_file *file)
{
    lf_scope *s = &d->memory;

    d->root.is = (lf_description){keep(d, file->volumes[0]->source->name), "", file->volume_count,
                                  .bytes = file->bytes};
    d->columns = lf_scope_alloc(s, d->projection.count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < d->projection.count; i++) {
        const lf_field *column = &file->type->fields[d->projection.columns[i]];
        const char *refusal = file->refusals[d->projection.columns[i]];

        d->columns[i] = meet(d, &d->root, i, column->name,
                             refusal ? "unsupported" : lf_type_name(s, column->type), 0);
        if (refusal)
            refuse(d, d->columns[i], refusal);
    }
    for (size_t i = 0; lf_ok(s) && i < file->volume_count; i++) {
        d->volume = file->volumes[i];
        add_columns(d, d->volume->layout);
        lf_scope_locate(s, "%s", d->volume->source->name);
    }
    lf_map_free(&d->parts);
}

static void finalize(void *self)
{
    lf_scope_close(&((description *)self)->memory);
}

lf_status lf_file_describe(lf_file *file, const lf_scan_options *options,
                           const lf_description **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    const lf_request request = lf_request_read(&s, file, options);
    description *d = lf_given(&s, out) ? lf_scope_new(&s, sizeof *d, finalize) : NULL;

    if (d) {
        d->memory = lf_scope_open(err);
        d->projection = request.projection;
        describe(d, file);
        s.status = d->memory.status;
    }
    if (out)
        *out = lf_ok(&s) ? &((description *)lf_retain(d))->root.is : NULL;
    return lf_scope_close(&s);
}

void lf_description_release(const lf_description *root)
{
    if (root)
        lf_release((const char *)root - offsetof(description, root));
}
