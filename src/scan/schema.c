/* One schema for files that differ: columns are matched by name, and their types are widened. */
#include "core/map.h"
#include "scan/dataset.h"
#include "scan/widening.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NONE SIZE_MAX

typedef struct column {
    lf_field field;
    unsigned numbers; /* as in lf_widen_types */
    size_t members;   /* how many of the unifier's `distinct` members have it */
    lf_refusal refusal;
    /* A file may have several columns of one name. Its second goes with the second of the others.
     */
    size_t namesake; /* the next column of this name */
    /* In the first column of a name: the last member that was given a column of it, and which. */
    size_t last_member, taken;
} column;

typedef struct unifier {
    lf_file *file;
    const lf_type *model; /* or NULL */
    lf_bytes *columns;
    size_t distinct;    /* members that do not repeat the one before */
    lf_map by_name;     /* from a hash to 1 + the first column of that name */
    lf_map by_letters;  /* the same for names in any case, whose hashes may collide */
    bool has_respelled; /* A field has gone to a column whose name differs in letter case. */
    bool has_split;     /* Two columns have names that differ only in letter case. */
} unifier;

static column *column_at(const unifier *u, size_t index)
{
    return &LF_ITEMS(*u->columns, column)[index];
}

static size_t add_column(lf_scope *s, unifier *u, const char *name)
{
    const column added = {{name}, .namesake = NONE, .last_member = NONE};

    return lf_bytes_add(s, u->columns, &added, sizeof added)
               ? LF_ITEM_COUNT(*u->columns, column) - 1
               : NONE;
}

/* A column from another file whose name differs from `name` only in letter case, and which the
 * struct `siblings` does not have under its own spelling; or else a new one. */
static size_t respelled_or_new(lf_scope *s, unifier *u, const char *name, const lf_type *siblings)
{
    uint64_t hash = lf_hash_name(name);

    for (lf_map_value *slot; (slot = lf_map_at(s, &u->by_letters, NULL, hash)); hash++) {
        const char *known = slot->number ? column_at(u, slot->number - 1)->field.name : NULL;

        if (!known)
            return (slot->number = add_column(s, u, name) + 1) - 1;
        if (strcasecmp(known, name) == 0) {
            const lf_field_match own = lf_type_find(siblings, known);
            const bool is_alone =
                own.field == LF_NO_FIELD ||
                (own.other == LF_NO_FIELD && !strcmp(siblings->fields[own.field].name, name));

            *(is_alone ? &u->has_respelled : &u->has_split) = true;
            return is_alone ? slot->number - 1 : add_column(s, u, name);
        }
    }
    return NONE;
}

static size_t first_named(lf_scope *s, unifier *u, const char *name, const lf_type *siblings)
{
    for (uint64_t hash = lf_hash(0, name, strlen(name));; hash++) {
        lf_map_value *slot = lf_map_at(s, &u->by_name, NULL, hash);
        size_t index;

        if (!slot)
            return NONE;
        if (slot->number && strcmp(column_at(u, slot->number - 1)->field.name, name) == 0)
            return slot->number - 1;
        if (slot->number)
            continue;
        index = respelled_or_new(s, u, name, siblings);
        if (lf_ok(s) && strcmp(column_at(u, index)->field.name, name) == 0)
            slot->number = index + 1;
        return index;
    }
}

/* The column for the next field of this name in a member. */
static size_t take_column(lf_scope *s, unifier *u, size_t member, const char *name,
                          const lf_type *siblings)
{
    const size_t first = first_named(s, u, name, siblings);
    size_t index = first;

    if (lf_ok(s) && column_at(u, first)->last_member == member) {
        const size_t before = column_at(u, first)->taken;

        index = column_at(u, before)->namesake;
        index = index == NONE ? add_column(s, u, name) : index;
        column_at(u, before)->namesake = index;
    }
    if (lf_ok(s)) {
        column_at(u, first)->last_member = member;
        column_at(u, first)->taken = index;
    }
    return index;
}

/* The column's type with `type` taken in, or NULL if they do not go together. */
static const lf_type *widen(lf_scope *s, column *c, const lf_type *type)
{
    return lf_widen_types(s, c->field.type ? c->field.type : type, type, &c->numbers);
}

static lf_field field_of(const lf_file *file, const lf_member *member, size_t field)
{
    const lf_type *stored = member->fragment->type;

    if (field < stored->field_count)
        return stored->fields[field];
    return *lf_key_field(file->keys, member->partition->keys[field - stored->field_count].name);
}

static void refuse(lf_scope *s, column *c, lf_status status, const lf_bytes *message)
{
    if (lf_ok(s))
        c->refusal = (lf_refusal){status, message->data};
}

/* Finds, among the members that are bound, one whose type for the column does not go with `type`.
 */
static void refuse_conflict(lf_scope *s, const unifier *u, size_t index, const lf_member *member,
                            const lf_type *type)
{
    const lf_type *theirs = column_at(u, index)->field.type;
    const char *place = u->model ? "the model" : "the other files together";
    lf_bytes *message = lf_bytes_new(s);

    for (size_t i = 0; i < u->file->member_count; i++) {
        const lf_member *other = &u->file->members[i];
        const size_t field =
            other != member && other->bindings ? lf_member_field(other, index) : NONE;
        const lf_type *known = field == NONE ? type : field_of(u->file, other, field).type;

        if (!lf_widen_types(s, known, type, NULL)) {
            theirs = known;
            place = other->fragment->source->name;
            break;
        }
    }
    lf_bytes_print(s, message,
                   "it is %s in %s but %s in %s; write the files with one type, or "
                   "leave the column out",
                   lf_type_name(s, theirs), place, lf_type_name(s, type),
                   member->fragment->source->name);
    refuse(s, column_at(u, index), LF_INVALID, message);
}

static void bind_field(lf_scope *s, unifier *u, lf_member *member, size_t field)
{
    const lf_fragment *fragment = member->fragment;
    const lf_field own = field_of(u->file, member, field);
    const size_t index =
        take_column(s, u, (size_t)(member - u->file->members), own.name, fragment->type);
    const char *refusal = field < fragment->type->field_count ? fragment->refusals[field] : NULL;
    column *c = lf_ok(s) ? column_at(u, index) : NULL;
    const lf_type *type = c ? widen(s, c, own.type) : NULL;

    if (!lf_ok(s))
        return;
    ((lf_binding *)member->bindings)[member->binding_count++] = (lf_binding){index, field};
    c->members++;
    c->field.type = type ? type : c->field.type;
    if (!type && !c->refusal.message)
        refuse_conflict(s, u, index, member, own.type);
    if (refusal && !c->refusal.message) {
        lf_bytes *message = lf_bytes_new(s);

        if (u->file->member_count > 1)
            lf_bytes_print(s, message, "%s: ", fragment->source->name);
        lf_bytes_print(s, message, "%s", refusal);
        refuse(s, c, LF_UNSUPPORTED, message);
    }
}

static int compare_bindings(const void *left, const void *right)
{
    const lf_binding *a = left, *b = right;

    return (a->column > b->column) - (a->column < b->column);
}

static void sort_bindings(const lf_member *member)
{
    qsort((void *)member->bindings, member->binding_count, sizeof(lf_binding), compare_bindings);
}

size_t lf_member_field(const lf_member *member, size_t index)
{
    const lf_binding *found;

    if (index < member->binding_count && member->bindings[index].column == index)
        return member->bindings[index].field; /* as for any member that has all columns */
    found = bsearch(&(lf_binding){index}, member->bindings, member->binding_count, sizeof *found,
                    compare_bindings);
    return found ? found->field : NONE;
}

/* Most members have the very schema and the names of keys of the one before. They add nothing to
 * the schema, and share its bindings. */
static bool repeats(const lf_file *file, size_t index)
{
    const lf_member *a = &file->members[index - (index > 0)], *b = &file->members[index];
    bool is_same = a != b && a->fragment->type == b->fragment->type &&
                   a->partition->count == b->partition->count;

    for (size_t i = 0; is_same && i < a->partition->count; i++)
        is_same = strcmp(a->partition->keys[i].name, b->partition->keys[i].name) == 0;
    return is_same;
}

/* The model takes its columns as a member would, under a number that no member has. */
static void add_model(lf_scope *s, unifier *u, const lf_type *model)
{
    for (size_t i = 0; lf_ok(s) && i < model->field_count; i++) {
        const size_t index = take_column(s, u, u->file->member_count, model->fields[i].name, model);

        if (lf_ok(s))
            column_at(u, index)->field.type = widen(s, column_at(u, index), model->fields[i].type);
    }
}

static void bind_stored(lf_scope *s, unifier *u, lf_member *member)
{
    const lf_type *stored = member->fragment->type;

    member->bindings =
        lf_scope_alloc(s, stored->field_count + member->partition->count, sizeof(lf_binding));
    for (size_t i = 0; lf_ok(s) && i < stored->field_count; i++)
        bind_field(s, u, member, i);
    if (lf_ok(s))
        sort_bindings(member);
    u->distinct++;
}

static void bind_keys(lf_scope *s, unifier *u, lf_member *member)
{
    for (size_t i = 0; lf_ok(s) && i < member->partition->count; i++)
        bind_field(s, u, member, member->fragment->type->field_count + i);
    if (member->partition->count)
        sort_bindings(member);
}

static void set_schema(lf_scope *s, const unifier *u, lf_file *file)
{
    const size_t count = LF_ITEM_COUNT(*u->columns, column);
    lf_field *fields = lf_scope_alloc(s, count, sizeof *fields);
    lf_refusal *refusals = lf_scope_alloc(s, count, sizeof *refusals);
    lf_type spec = {.kind = LF_KIND_STRUCT, .field_count = count, .fields = fields};

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        const column *c = column_at(u, i);

        fields[i] = c->field;
        refusals[i] = c->refusal;
        if (c->members < u->distinct)
            fields[i].type = lf_type_nullable(s, c->field.type, true);
    }
    for (size_t i = 0; i < file->member_count; i++)
        spec.nullable |= file->members[i].fragment->type->nullable;
    file->type = lf_type_new(s, &spec);
    file->refusals = refusals;
}

static void bind_all(lf_scope *s, unifier *u)
{
    lf_file *file = u->file;

    if (u->model)
        add_model(s, u, u->model);
    for (size_t i = 0; lf_ok(s) && i < file->member_count; i++)
        if (!repeats(file, i))
            bind_stored(s, u, &file->members[i]);
    for (size_t i = 0; lf_ok(s) && i < file->member_count; i++) {
        lf_member *member = &file->members[i];

        if (repeats(file, i)) {
            member->bindings = member[-1].bindings;
            member->binding_count = member[-1].binding_count;
        } else {
            bind_keys(s, u, member);
        }
    }
}

/* Keeps only the names of the columns. */
static void unbind_all(unifier *u)
{
    for (size_t i = 0; i < LF_ITEM_COUNT(*u->columns, column); i++) {
        column *c = column_at(u, i);

        *c = (column){{c->field.name}, .namesake = c->namesake, .last_member = NONE};
    }
    for (size_t i = 0; i < u->file->member_count; i++) {
        u->file->members[i].bindings = NULL;
        u->file->members[i].binding_count = 0;
    }
    u->distinct = 0;
}

void lf_unify_schemas(lf_scope *s, lf_file *file, const lf_type *model)
{
    unifier u = {file, model, lf_bytes_new(s)};

    bind_all(s, &u);
    /* A field may have gone to another spelling before a later file brought its own. */
    if (lf_ok(s) && u.has_respelled && u.has_split) {
        unbind_all(&u);
        bind_all(s, &u);
    }
    if (lf_ok(s))
        set_schema(s, &u, file);
    lf_map_free(&u.by_name);
    lf_map_free(&u.by_letters);
}
