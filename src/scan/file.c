#include "scan/file.h"

#include "core/limits.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void finalize(void *self)
{
    const lf_file *file = self;

    for (size_t i = 0; i < file->volume_count; i++)
        lf_release(file->volumes[i]);
    lf_release(file->type);
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp((*(const lf_field *const *)a)->name, (*(const lf_field *const *)b)->name);
}

static lf_file *new_file(lf_scope *s, const lf_type *type, const lf_volume *const *volumes,
                         size_t count)
{
    const size_t columns = lf_ok(s) ? type->field_count : 0;
    const size_t tables = (count + 2 * columns) * sizeof(void *) + count * sizeof(lf_range);
    lf_file *file = lf_scope_new(s, sizeof *file + tables, finalize);

    if (!file)
        return NULL;
    file->type = lf_retain(type);
    file->by_name = (const lf_field **)(file->volumes + count);
    file->refusals = (const char **)(file->by_name + columns);
    file->spans = (lf_range *)(file->refusals + columns);
    for (size_t i = 0; i < count; i++) {
        file->volumes[file->volume_count++] = lf_retain(volumes[i]);
        file->spans[i] = (lf_range){file->rows, file->rows + volumes[i]->layout->rows};
        file->rows = file->spans[i].end;
        file->bytes += volumes[i]->source->size;
        if (file->rows > LF_MAX_ROWS)
            return lf_fail(s, LF_LIMIT, "the files hold more rows than the limit of 2^48");
        for (size_t k = 0; k < columns; k++)
            if (volumes[i]->schema.refusals[k])
                file->refusals[k] = volumes[i]->schema.refusals[k];
    }
    for (size_t i = 0; i < columns; i++)
        file->by_name[i] = &type->fields[i];
    qsort(file->by_name, columns, sizeof(void *), compare_names);
    return file;
}

static lf_status open_source(lf_scope *s, lf_source *source, lf_file **out)
{
    const lf_volume *volume = lf_volume_open(s, source);

    return lf_scope_return(s, volume ? new_file(s, volume->schema.type, &volume, 1) : NULL, out);
}

lf_status lf_file_open(const char *path, lf_file **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    return open_source(&s, lf_source_path(&s, path), out);
}

lf_status lf_file_open_memory(lf_memory memory, lf_file **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    return open_source(&s, lf_source_memory(&s, memory), out);
}

lf_status lf_file_open_reader(const lf_reader *reader, lf_file **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    return open_source(&s, lf_source_reader(&s, reader), out);
}

/* `a`, nullable wherever the otherwise equal `b` is. */
static const lf_type *admit_nulls(lf_scope *s, const lf_type *a, const lf_type *b)
{
    lf_field *fields = a->field_count ? lf_scope_alloc(s, a->field_count, sizeof *fields) : NULL;
    bool changed = b->nullable && !a->nullable;
    lf_type spec = lf_type_spec(a);

    for (size_t i = 0; lf_ok(s) && i < a->field_count; i++) {
        fields[i] = a->fields[i];
        fields[i].type = admit_nulls(s, a->fields[i].type, b->fields[i].type);
        changed |= fields[i].type != a->fields[i].type;
    }
    if (!changed)
        return a;
    spec.nullable |= b->nullable;
    spec.fields = fields;
    return lf_type_new(s, &spec);
}

static bool require_same_columns(lf_scope *s, const lf_file *first, const lf_file *file)
{
    const lf_type *a = first->type, *b = file->type;
    const char *first_name = first->volumes[0]->source->name;

    if (a->field_count != b->field_count)
        lf_scope_fail(s, LF_INVALID, "has %zu columns, but %s has %zu", b->field_count, first_name,
                      a->field_count);
    for (size_t i = 0; lf_ok(s) && i < a->field_count; i++)
        if (strcmp(a->fields[i].name, b->fields[i].name) != 0 ||
            !lf_type_equal(a->fields[i].type, b->fields[i].type))
            lf_scope_fail(s, LF_INVALID, "has the column '%s' of %s where %s has '%s' of %s",
                          b->fields[i].name, lf_type_name(s, b->fields[i].type), first_name,
                          a->fields[i].name, lf_type_name(s, a->fields[i].type));
    lf_scope_locate(s, "%s", file->volumes[0]->source->name);
    return lf_ok(s);
}

static lf_file *concat(lf_scope *s, lf_file *const *files, size_t count)
{
    lf_bytes *volumes = lf_bytes_new(s);
    const lf_type *type = NULL;

    if (!lf_require(s, count > 0, LF_INVALID, "there must be at least one file") ||
        !lf_given(s, files))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (!lf_given(s, files[i]) || !require_same_columns(s, files[0], files[i]))
            return NULL;
        type = type ? admit_nulls(s, type, files[i]->type) : files[i]->type;
        lf_bytes_add(s, volumes, files[i]->volumes, files[i]->volume_count * sizeof(void *));
    }
    return new_file(s, type, LF_ITEMS(*volumes, const lf_volume *),
                    LF_ITEM_COUNT(*volumes, void *));
}

lf_status lf_file_concat(lf_file *const *files, size_t count, lf_file **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    return lf_scope_return(&s, concat(&s, files, count), out);
}

void lf_file_release(lf_file *file)
{
    lf_release(file);
}

uint64_t lf_file_rows(const lf_file *file)
{
    return file ? file->rows : 0;
}

uint64_t lf_file_bytes(const lf_file *file)
{
    return file ? file->bytes : 0;
}

size_t lf_file_column_count(const lf_file *file)
{
    return file ? file->type->field_count : 0;
}

const char *lf_file_column_name(const lf_file *file, size_t index)
{
    return index < lf_file_column_count(file) ? file->type->fields[index].name : NULL;
}

static void fail_not_found(lf_scope *s, const lf_file *file, const char *name)
{
    const size_t count = file->type->field_count, shown = LF_MIN(count, 24);
    lf_bytes *names = lf_bytes_new(s);

    lf_bytes_print(s, names, "%s", count ? "" : "none");
    for (size_t i = 0; i < shown; i++)
        lf_bytes_print(s, names, "%s%.60s", i ? ", " : "", file->type->fields[i].name);
    if (lf_ok(s))
        lf_scope_fail(s, LF_NOT_FOUND, "there is no column '%.200s'; the file has %s%s", name,
                      names->data, shown < count ? ", ..." : "");
}

size_t lf_file_find(lf_scope *s, const lf_file *file, const char *name)
{
    const size_t count = file->type->field_count;
    size_t first = 0, alike = 0, exact = 0;
    const lf_field *found = NULL;

    for (size_t after = count; first < after;) {
        const size_t middle = first + (after - first) / 2;

        if (strcasecmp(file->by_name[middle]->name, name) < 0)
            first = middle + 1;
        else
            after = middle;
    }
    for (size_t i = first; i < count && strcasecmp(file->by_name[i]->name, name) == 0; i++) {
        const bool same = strcmp(file->by_name[i]->name, name) == 0;

        found = same || !found ? file->by_name[i] : found;
        exact += same;
        alike++;
    }
    if (!found)
        fail_not_found(s, file, name);
    if (!lf_require(s, exact == 1 || alike == 1, LF_INVALID, "%zu columns are named '%s'%s",
                    exact ? exact : alike, name, exact ? "" : " but for letter case"))
        return SIZE_MAX;
    return (size_t)(found - file->type->fields);
}

const lf_type *lf_project_type(lf_scope *s, const lf_type *table, lf_projection projection)
{
    lf_field *fields = lf_scope_alloc(s, projection.count, sizeof *fields);

    if (!fields)
        return NULL;
    for (size_t i = 0; i < projection.count; i++)
        fields[i] = table->fields[projection.columns[i]];
    return lf_type_new(s, &(lf_type){.kind = LF_KIND_STRUCT,
                                     .nullable = table->nullable,
                                     .field_count = projection.count,
                                     .fields = fields});
}

const lf_type *lf_file_type(lf_scope *s, const lf_file *file, lf_projection projection)
{
    for (size_t i = 0; lf_ok(s) && i < projection.count; i++) {
        const size_t column = projection.columns[i];
        const char *refusal = file->refusals[column];

        if (refusal)
            lf_scope_fail(s, LF_UNSUPPORTED, "column '%s': %s", file->type->fields[column].name,
                          refusal);
    }
    return lf_ok(s) ? lf_project_type(s, file->type, projection) : NULL;
}
