#include "scan/recipe.h"

#include "encodings/encoding.h"

/* The part of a selection that falls within one layout. */
typedef struct window {
    lf_selection rows; /* the first and the last range may reach outside it */
    lf_range span;     /* of the layout, in the rows that the selection counts */
} window;

typedef struct lf_assembly {
    lf_layout_kind kind;
    const lf_type *type; /* of the result */
    window window;
    size_t leaf;
    size_t child_count;
    struct lf_assembly *children;
} lf_assembly;

/* What a layout is handed from above. */
typedef struct place {
    lf_recipe *recipe;
    const lf_volume *volume;
    const lf_type *type;
    const lf_projection *projection;
    const char *column;
    window window;
    bool in_dictionary; /* the window counts a dictionary's values, and not the rows asked for */
} place;

static void plan(lf_scope *s, place at, const lf_layout *layout, lf_assembly *step);

/* How many ranges end at or before `row`. */
static size_t ranges_before(lf_selection rows, uint64_t row)
{
    size_t low = 0;

    for (size_t high = rows.count; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (rows.ranges[middle].end <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static window narrow(lf_selection rows, uint64_t first, uint64_t length)
{
    const size_t skipped = ranges_before(rows, first);
    size_t end = skipped;

    while (length && end < rows.count && rows.ranges[end].first < first + length)
        end++;
    return (window){{end > skipped ? rows.ranges + skipped : NULL, end - skipped},
                    {first, first + length}};
}

/* A range of the window, counted from the start of its layout. */
static lf_range range_at(window w, size_t index)
{
    return (lf_range){LF_MAX(w.rows.ranges[index].first, w.span.first) - w.span.first,
                      LF_MIN(w.rows.ranges[index].end, w.span.end) - w.span.first};
}

lf_selection lf_selection_clip(lf_scope *s, lf_selection selection, lf_range bounds)
{
    const window w = narrow(selection, bounds.first, bounds.end - bounds.first);
    lf_range *ranges = lf_scope_alloc(s, w.rows.count, sizeof *ranges);

    for (size_t i = 0; ranges && i < w.rows.count; i++)
        ranges[i] =
            (lf_range){bounds.first + range_at(w, i).first, bounds.first + range_at(w, i).end};
    return (lf_selection){ranges, ranges ? w.rows.count : 0};
}

uint64_t lf_selection_next(lf_selection selection, uint64_t row)
{
    const size_t next = ranges_before(selection, row);

    return next < selection.count ? LF_MAX(selection.ranges[next].first, row) : UINT64_MAX;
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
    const lf_leaf leaf = {at.volume,     layout,    at.type,
                          at.projection, at.column, at.in_dictionary ? 0 : at.window.span.end};

    step->leaf = lf_leaf_count(at.recipe);
    lf_bytes_add(s, &at.recipe->leaves, &leaf, sizeof leaf);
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
    values.in_dictionary = true;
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
        lf_scope_fail(s, LF_UNSUPPORTED, "%s", lf_layout_refusal(s, layout));
    }
}

static void finalize(void *self)
{
    lf_recipe *recipe = self;

    for (size_t i = 0; i < lf_leaf_count(recipe); i++)
        lf_release(lf_leaf_at(recipe, i)->array);
    lf_bytes_free(&recipe->leaves);
}

/* A recipe whose root joins up to `capacity` steps. */
static lf_recipe *start(lf_scope *s, const lf_type *type, size_t capacity, lf_assembly **root)
{
    lf_recipe *recipe = lf_scope_new(s, sizeof *recipe, finalize);

    *root = lf_scope_alloc(s, 1, sizeof **root);
    if (!*root)
        return NULL;
    **root = (lf_assembly){.kind = LF_LAYOUT_CHUNKED, .type = type};
    recipe->root = *root;
    return make_children(s, *root, capacity) ? recipe : NULL;
}

lf_recipe *lf_recipe_new(lf_scope *s, const lf_file *file, const lf_projection *projection,
                         lf_selection rows)
{
    const lf_type *type = lf_file_type(s, file, *projection);
    size_t first = 0, end = 0;
    lf_assembly *root;
    lf_recipe *recipe;

    if (type && rows.count) {
        const lf_selection volumes = {file->spans, file->volume_count};

        first = ranges_before(volumes, rows.ranges[0].first);
        end = ranges_before(volumes, rows.ranges[rows.count - 1].end - 1) + 1;
    }
    recipe = start(s, type, end - first, &root);
    for (size_t i = first; lf_ok(s) && i < end; i++) {
        const lf_volume *volume = file->volumes[i];
        const window w = narrow(rows, file->spans[i].first, volume->layout->rows);

        if (w.rows.count)
            plan_child(s, (place){recipe, volume, volume->schema.type, projection, NULL, w},
                       volume->layout, root);
        lf_scope_locate(s, "%s", volume->source->name);
    }
    return lf_ok(s) ? recipe : NULL;
}

lf_recipe *lf_recipe_of_layout(lf_scope *s, const lf_volume *volume, const lf_layout *layout,
                               const lf_type *table, const lf_projection *projection)
{
    lf_assembly *root;
    lf_recipe *recipe = start(s, lf_project_type(s, table, *projection), 1, &root);

    plan_child(s, (place){recipe, volume, table, projection, NULL, all_of(layout)}, layout, root);
    return lf_ok(s) ? recipe : NULL;
}

/* The chosen columns of a segment that holds them all. Where its encoding allows, the others are
 * not even lowered, as Lanefold may not be able to. */
static lf_array *lower_columns(lf_scope *s, lf_context *context, const lf_leaf *leaf,
                               const lf_wire *wire)
{
    const lf_projection *projection = leaf->projection;
    const lf_type *table = leaf->type, *type = lf_project_type(s, table, *projection);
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
        return lf_wire_lower(s, context, wire, type, leaf->layout->rows);
    }
    whole = lf_wire_lower(s, context, wire, table, leaf->layout->rows);
    if (!whole)
        return NULL;
    for (size_t i = 0; i < projection->count; i++)
        columns[i] = whole->children[projection->columns[i]];
    return lf_make_array(s, type, whole->length, whole->validity, NULL, columns, projection->count);
}

void lf_leaf_lower(lf_scope *s, lf_context *context, lf_leaf *leaf, const lf_wire *wire)
{
    if (lf_ok(s))
        leaf->array = lf_retain(
            leaf->projection ? lower_columns(s, context, leaf, wire)
                             : lf_wire_lower(s, context, wire, leaf->type, leaf->layout->rows));
}

void lf_leaf_locate(lf_scope *s, const lf_leaf *leaf)
{
    if (leaf->column)
        lf_scope_locate(s, "column '%s'", leaf->column);
    lf_scope_locate(s, "%s", leaf->volume->source->name);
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
    uint64_t length = 0;

    for (size_t i = 0; i < step->window.rows.count; i++)
        length += range_at(step->window, i).end - range_at(step->window, i).first;
    return lf_make_array(s, type, length, type->nullable ? parts[0]->values : NULL, NULL,
                         parts + type->nullable, type->field_count);
}

static lf_array *assemble(lf_scope *s, const lf_recipe *recipe, const lf_assembly *step)
{
    lf_array **parts;

    if (step->kind == LF_LAYOUT_FLAT)
        return assemble_flat(s, lf_leaf_at(recipe, step->leaf)->array, step->window);
    parts = lf_scope_alloc(s, step->child_count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < step->child_count; i++)
        parts[i] = assemble(s, recipe, &step->children[i]);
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

lf_array *lf_recipe_assemble(lf_scope *s, const lf_recipe *recipe)
{
    lf_array *array = lf_ok(s) ? assemble(s, recipe, recipe->root) : NULL;

    return array ? lf_make_retyped(s, array, recipe->root->type) : NULL;
}
