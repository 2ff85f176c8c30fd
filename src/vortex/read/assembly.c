/* Finds the segments that hold some rows and columns, and puts their arrays together as a table.
 */
#include "vortex/encodings/encoding.h"
#include "vortex/read/reader.h"

/* A window is the part of a selection that falls within one layout. */
typedef struct window {
    lf_selection rows; /* the first and the last range may reach outside it */
    lf_range span;     /* of the layout, in the rows that the selection counts */
} window;

struct lf_assembly {
    lf_layout_kind kind;
    const lf_type *type; /* of the result */
    window window;
    size_t unit; /* of a flat layout */
    size_t child_count;
    lf_assembly *children;
};

/* A layout gets all this from its parent. */
typedef struct place {
    lf_bytes *units;
    const lf_fragment *fragment;
    const lf_type *type;
    const lf_projection *projection;
    const char *column;
    window window;
    /* Within a dictionary's values the window counts those values, and this has the rows of the
     * file that use them. Elsewhere it is NULL. */
    const lf_range *served;
} place;

static void plan(lf_scope *s, place at, const lf_layout *layout, lf_assembly *step);

static window narrow(lf_selection rows, uint64_t first, uint64_t length)
{
    const lf_range span = {first, first + length};

    return (window){lf_selection_near(rows, span), span};
}

/* Gives a range of the window, counted from the start of its layout. */
static lf_range range_at(window w, size_t index)
{
    const lf_range rows = lf_range_within(w.rows.ranges[index], w.span);

    return (lf_range){rows.first - w.span.first, rows.end - w.span.first};
}

static window all_of(const lf_layout *layout)
{
    static const lf_range everything = {0, UINT64_MAX};

    return narrow((lf_selection){&everything, 1}, 0, layout->rows);
}

static place with_type(place at, const lf_type *type)
{
    at.type = type;
    at.projection = NULL;
    return at;
}

static bool make_children(lf_scope *s, lf_assembly *step, size_t capacity)
{
    step->children = lf_scope_alloc(s, capacity, sizeof *step);
    return step->children;
}

static void plan_child(lf_scope *s, place at, const lf_layout *layout, lf_assembly *parent)
{
    if (lf_ok(s))
        plan(s, at, layout, &parent->children[parent->child_count++]);
}

static void plan_flat(lf_scope *s, place at, const lf_layout *layout, lf_assembly *step)
{
    const lf_read_unit unit = {.fragment = at.fragment,
                               .extent = layout->segment,
                               .rows = at.served ? *at.served : at.window.span,
                               .column = at.column,
                               .key = layout,
                               .type = at.type,
                               .projection = at.projection};

    step->unit = LF_ITEM_COUNT(*at.units, lf_read_unit);
    lf_bytes_add(s, at.units, &unit, sizeof unit);
}

static void plan_chunks(lf_scope *s, place at, const lf_layout *layout, lf_assembly *step)
{
    const window whole = at.window;
    const size_t first = lf_layout_find(layout, range_at(whole, 0).first);
    const size_t last = lf_layout_find(layout, range_at(whole, whole.rows.count - 1).end - 1);

    make_children(s, step, last - first + 1);
    for (const lf_layout *chunk = &layout->children[first]; chunk <= &layout->children[last];
         chunk++) {
        at.window = narrow(whole.rows, whole.span.first + chunk->start, chunk->rows);
        if (at.window.rows.count)
            plan_child(s, at, chunk, step);
    }
}

static void plan_fields(lf_scope *s, place at, const lf_layout *layout, lf_assembly *step)
{
    const lf_type *type = at.type;

    if (!lf_require(s,
                    type->kind == LF_KIND_STRUCT &&
                        layout->child_count == type->nullable + type->field_count,
                    LF_CORRUPT, "a struct layout with %zu children cannot hold %s",
                    layout->child_count, lf_type_name(s, type)) ||
        !make_children(s, step, type->nullable + step->type->field_count))
        return;
    if (type->nullable)
        plan_child(s, with_type(at, lf_type_number(s, LF_BOOL, false)), layout->children, step);
    for (size_t i = 0; lf_ok(s) && i < step->type->field_count; i++) {
        const size_t index = at.projection ? at.projection->columns[i] : i;
        place field = with_type(at, type->fields[index].type);

        if (at.projection)
            field.column = type->fields[index].name;
        plan_child(s, field, &layout->children[type->nullable + index], step);
        if (at.projection)
            lf_scope_locate(s, "column '%s'", field.column);
    }
}

static void plan_dict(lf_scope *s, place at, const lf_layout *layout, lf_assembly *step)
{
    const lf_ptype code_type = lf_lower_ptype(s, layout->metadata, 1);
    place values = at;

    values.window = all_of(&layout->children[0]);
    values.served = at.served ? at.served : &at.window.span;
    make_children(s, step, 2);
    plan_child(s, values, &layout->children[0], step);
    plan_child(s, with_type(at, lf_type_number(s, code_type, at.type->nullable)),
               &layout->children[1], step);
}

static void plan(lf_scope *s, place at, const lf_layout *layout, lf_assembly *step)
{
    while (layout->kind == LF_LAYOUT_ZONED || layout->kind == LF_LAYOUT_STATS)
        layout = layout->children;
    step->kind = at.window.rows.count ? layout->kind : LF_LAYOUT_CHUNKED;
    step->type = at.projection ? lf_project_type(s, at.type, *at.projection) : at.type;
    step->window = at.window;
    if (!lf_ok(s) || !at.window.rows.count)
        return;
    switch (layout->kind) {
    case LF_LAYOUT_FLAT:
        plan_flat(s, at, layout, step);
        break;
    case LF_LAYOUT_CHUNKED:
        plan_chunks(s, at, layout, step);
        break;
    case LF_LAYOUT_STRUCT:
        plan_fields(s, at, layout, step);
        break;
    case LF_LAYOUT_DICT:
        plan_dict(s, at, layout, step);
        break;
    default:
        lf_scope_fail(s, LF_UNSUPPORTED, "%s", lf_vortex_refusal(s, "layout", layout->id));
    }
}

const lf_assembly *lf_vortex_plan(lf_scope *s, const lf_fragment *fragment, const lf_layout *layout,
                                  const lf_type *table, const lf_projection *projection,
                                  lf_selection rows, lf_bytes *units)
{
    lf_assembly *root = lf_scope_alloc(s, 1, sizeof *root);

    if (root)
        plan(s, (place){units, fragment, table, projection, NULL, narrow(rows, 0, layout->rows)},
             layout, root);
    return lf_ok(s) ? root : NULL;
}

static lf_array *assemble_flat(lf_scope *s, lf_array *array, window w)
{
    lf_array **slices = lf_scope_alloc(s, w.rows.count, sizeof(void *));

    for (size_t i = 0; lf_ok(s) && i < w.rows.count; i++) {
        const lf_range range = range_at(w, i);

        slices[i] = lf_make_slice(s, array, range.first, range.end - range.first);
    }
    return lf_make_concat(s, slices, w.rows.count);
}

static lf_array *assemble_fields(lf_scope *s, const lf_assembly *step, lf_array **parts)
{
    const lf_type *type = step->type;
    const uint64_t length = lf_selection_count(step->window.rows, step->window.span);

    return lf_make_array(s, type, length, type->nullable ? parts[0]->values : NULL, NULL,
                         parts + type->nullable, type->field_count);
}

lf_array *lf_vortex_assemble(lf_scope *s, const lf_assembly *step, const lf_read_unit *units)
{
    lf_array **parts;

    if (step->kind == LF_LAYOUT_FLAT)
        return assemble_flat(s, units[step->unit].array, step->window);
    parts = lf_scope_alloc(s, step->child_count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < step->child_count; i++)
        parts[i] = lf_vortex_assemble(s, &step->children[i], units);
    if (!lf_ok(s))
        return NULL;
    if (step->kind == LF_LAYOUT_STRUCT)
        return assemble_fields(s, step, parts);
    if (step->kind == LF_LAYOUT_DICT)
        return lf_make_gather(s, parts[1], parts[0]);
    if (step->child_count == 0)
        return lf_make_constant(s, step->type, &(lf_scalar){{0}}, 0);
    return lf_make_concat(s, parts, step->child_count);
}
