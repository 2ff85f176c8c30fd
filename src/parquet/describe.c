/* The codecs and encodings of each column, for lf_file_describe. They are all in the footer. */
#include "scan/describe.h"

#include "parquet/header.h"
#include "parquet/reader.h"

#define BIT(encoding) (UINT32_C(1) << (encoding))

/* Those of its data pages, if the footer tells them from those of its levels and its dictionary. */
static uint32_t value_encodings(const lf_pq_chunk_info *chunk, const lf_pq_leaf *leaf)
{
    const uint32_t of_levels =
        BIT(LF_PQ_BIT_PACKED) | (leaf->physical == LF_PQ_TYPE_BOOLEAN ? 0 : BIT(LF_PQ_RLE));
    const uint32_t counted = lf_pq_count_pages(chunk).encodings;

    return counted ? counted : chunk->encodings & ~of_levels;
}

/* A dictionary comes before what it falls back to. */
static const char *name_encodings(lf_scope *s, uint32_t encodings)
{
    lf_bytes *text = lf_bytes_new(s);

    for (unsigned i = 0; text && i < 64; i++)
        if (encodings & (i < 32 ? LF_PQ_CODE_ENCODINGS : ~LF_PQ_CODE_ENCODINGS) & BIT(i % 32))
            lf_bytes_print(s, text, "%s%s", text->size ? " + " : "", lf_pq_encoding_name(i % 32));
    return lf_ok(s) && text->size ? text->data : "plain";
}

static void describe_chunk(lf_scope *s, lf_describer *d, lf_description_node *column,
                           const lf_pq_chunk_info *chunk, const lf_pq_leaf *leaf)
{
    static const char *const codecs[] = {"uncompressed", "snappy", "gzip",    "lzo",    "brotli",
                                         "lz4",          "zstd",   "lz4_raw", "unknown"};
    const lf_codec decoder = lf_pq_decoder_of(chunk->codec);
    const uint32_t encodings = value_encodings(chunk, leaf);
    lf_description_node *part =
        lf_describe_part(d, column, chunk->leaf, codecs[chunk->codec],
                         leaf->field->parent ? leaf->name : "", chunk->extent.size);

    if (part)
        lf_describe_part(d, part, 0, name_encodings(s, encodings), "", chunk->extent.size);
    if (chunk->refusal || encodings >> LF_PQ_ENCODING_COUNT)
        lf_describe_refusal(
            d, part, chunk->refusal ? chunk->refusal : "it has an encoding that is not supported");
    for (; part && decoder != LF_CODEC_COUNT && !lf_codec_runs_on_gpu(decoder); part = part->parent)
        part->is.on_cpu = codecs[chunk->codec];
}

void lf_pq_describe(lf_describer *d, const lf_fragment *fragment, lf_projection projection)
{
    const lf_pq_file *file = lf_pq_file_of(fragment);

    for (size_t i = 0; lf_ok(&d->memory) && i < projection.count; i++) {
        const lf_pq_field *column = &file->schema.columns[projection.columns[i]];
        const size_t leaves = column->leaf_count, groups = file->footer.group_count;
        lf_scope s = lf_scope_open(d->memory.err);

        d->columns[i]->is.bytes += fragment->sizes[projection.columns[i]].bytes;
        for (size_t k = 0; !fragment->refusals[projection.columns[i]] && k < leaves * groups; k++) {
            const size_t leaf = column->first_leaf + k / groups;

            describe_chunk(&s, d, d->columns[i], &file->footer.chunks[k % groups][leaf],
                           &file->schema.leaves[leaf]);
        }
        if (lf_scope_close(&s) != LF_OK)
            d->memory.status = s.status;
    }
}
