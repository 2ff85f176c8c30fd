#include "parquet/reader.h"

#include "parquet/batch.h"

static void finalize(void *self)
{
    lf_pq_file *file = self;

    for (size_t group = 0; group < file->footer.group_count; group++)
        for (size_t leaf = 0; leaf < file->footer.leaf_count; leaf++)
            lf_release(file->footer.chunks[group][leaf].directory);
    lf_scope_close(&file->memory);
}

static bool are_alike(const lf_pq_schema_source *a, const lf_pq_schema_source *b)
{
    return lf_blob_equal(a->elements, b->elements) &&
           lf_blob_equal(a->arrow_schema, b->arrow_schema) && a->is_from_spark == b->is_from_spark;
}

static void read_schema(lf_scope *s, lf_pq_file *file, const lf_pq_file *sibling)
{
    if (!lf_ok(s))
        return;
    if (sibling && !sibling->schema.has_guesses &&
        are_alike(&file->footer.schema_source, &sibling->footer.schema_source)) {
        lf_scope_own(s, lf_retain(sibling));
        file->schema = sibling->schema;
    } else {
        file->schema = lf_pq_schema_read(s, &file->footer.schema_source, NULL);
    }
    if (file->footer.group_count && file->footer.leaf_count != file->schema.leaf_count)
        lf_scope_fail(s, LF_CORRUPT,
                      "the row groups and the schema disagree on the number of columns");
    if (lf_ok(s) && file->schema.has_guesses)
        file->schema = lf_pq_schema_read(s, &file->footer.schema_source, lf_pq_find_nanos(s, file));
}

static const lf_column_size *measure_columns(lf_scope *s, const lf_pq_file *file)
{
    const size_t count = file->schema.type->field_count;
    lf_column_size *sizes = lf_scope_alloc(s, count, sizeof *sizes);

    for (size_t group = 0; sizes && group < file->footer.group_count; group++) {
        for (size_t i = 0; i < count; i++) {
            const lf_pq_field *column = &file->schema.columns[i];

            for (size_t k = column->first_leaf; k < column->first_leaf + column->leaf_count; k++) {
                const lf_pq_chunk_info *chunk = &file->footer.chunks[group][k];
                const lf_pq_leaf *leaf = &file->schema.leaves[k];

                sizes[i].bytes += chunk->extent.size;
                sizes[i].held_bytes += leaf->field ? lf_pq_held_bytes(chunk, leaf) : 0;
            }
            sizes[i].units += column->leaf_count;
            sizes[i].stays_whole = true;
        }
    }
    return sizes;
}

static lf_fragment *open_file(lf_scope *s, const lf_source *source, lf_blob tail,
                              const lf_fragment *sibling)
{
    lf_pq_file *file = lf_scope_new(s, sizeof *file, finalize);
    const lf_pq_footer *footer;
    lf_fragment *fragment;

    if (!file)
        return NULL;
    file->memory = lf_scope_open(s->err);
    footer = &file->footer;
    fragment = &file->fragment;
    fragment->format = &lf_parquet_format;
    fragment->source = lf_scope_own(&file->memory, lf_retain(source));
    file->footer = lf_pq_footer_read(&file->memory, source, tail);
    read_schema(&file->memory, file, lf_pq_file_of(sibling));
    if (lf_ok(&file->memory)) {
        fragment->rows = footer->group_count ? footer->groups[footer->group_count - 1].end : 0;
        fragment->type = file->schema.type;
        fragment->refusals = file->schema.refusals;
        fragment->losses = file->schema.losses;
        fragment->pandas_metadata = footer->pandas;
        fragment->sizes = measure_columns(&file->memory, file);
    }
    file->memory.err = NULL;
    s->status = file->memory.status;
    return lf_ok(s) ? fragment : NULL;
}

static void unpack(lf_scope *s, const lf_fetcher *fetcher, const lf_packed_unit *units,
                   size_t count)
{
    (fetcher->context->gpu ? lf_pq_unpack_on_gpu : lf_pq_unpack_on_cpu)(s, fetcher, units, count);
}

const lf_format lf_parquet_format = {.magic = "PAR1",
                                     .open = open_file,
                                     .zones = lf_pq_group_zones,
                                     .fine_zones = lf_pq_page_zones,
                                     .plan = lf_pq_plan,
                                     .unpack = unpack,
                                     .assemble = lf_pq_assemble,
                                     .describe = lf_pq_describe};
