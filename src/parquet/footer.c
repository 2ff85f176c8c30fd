#include "parquet/footer.h"

#include "core/limits.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAGIC_SIZE 4
#define TRAILER_SIZE 8 /* the size of the footer, and the magic */

/* The size of a chunk from parquet-mr before 1.2.9 leaves out the header of its dictionary. */
#define MOST_DICTIONARY_HEADER 100

enum { FILE_SCHEMA = 2, FILE_GROUPS = 4, FILE_ENTRIES, FILE_WRITER, FILE_ORDERS };
enum { GROUP_CHUNKS = 1, GROUP_ROWS = 3 };
enum { CHUNK_PATH = 1, CHUNK_METADATA = 3, CHUNK_INDEXES, CHUNK_CRYPTO = CHUNK_INDEXES + 4 };
enum { ENCODINGS = 2, CODEC = 4, SLOTS, PLAIN_BYTES, BYTES, DATA_PAGE = 9, DICTIONARY_PAGE = 11 };
enum { STATISTICS = 12, PAGE_COUNTS };
enum { TYPE_ORDER = 1, TOTAL_ORDER };

typedef struct reading {
    lf_scope *s;
    const lf_source *source;
    lf_thrift t;
    lf_pq_footer footer;
    size_t order_count;
} reading;

lf_codec lf_pq_decoder_of(lf_pq_codec codec)
{
    static const lf_codec decoders[] = {LF_CODEC_COUNT, LF_CODEC_SNAPPY, LF_CODEC_GZIP,
                                        LF_CODEC_COUNT, LF_CODEC_BROTLI, LF_CODEC_LZ4_HADOOP,
                                        LF_CODEC_ZSTD,  LF_CODEC_LZ4,    LF_CODEC_COUNT};

    return decoders[codec];
}

static uint32_t read_encodings(lf_thrift *t, lf_thrift_type type)
{
    uint32_t encodings = 0;

    for (lf_thrift_list list = lf_thrift_items(t, type); list.count; list.count--)
        encodings |= UINT32_C(1) << (lf_thrift_integer(t, list.type) & 31);
    return encodings;
}

static void read_metadata(lf_thrift *t, lf_thrift_type type, lf_pq_chunk_info *chunk)
{
    for (lf_thrift_field f = lf_thrift_struct(t, type); lf_thrift_next(t, &f);) {
        uint64_t number;

        switch (f.id) {
        case ENCODINGS:
            chunk->encodings = read_encodings(t, f.type);
            break;
        case CODEC:
            number = (uint64_t)lf_thrift_integer(t, f.type);
            chunk->codec = LF_MIN(number, LF_PQ_OTHER_CODEC);
            break;
        case SLOTS:
            chunk->slots = lf_thrift_count(t, f.type, INT64_MAX);
            break;
        case PLAIN_BYTES:
            number = (uint64_t)lf_thrift_integer(t, f.type);
            chunk->plain_bytes = number <= LF_MAX_ROWS ? number : 0;
            break;
        case BYTES:
            chunk->extent.size = lf_thrift_count(t, f.type, INT64_MAX);
            break;
        case DATA_PAGE:
        case DICTIONARY_PAGE: /* Writers give 0 for a page that they lack. */
            number = (uint64_t)lf_thrift_integer(t, f.type);
            if (number >= MAGIC_SIZE && (!chunk->extent.offset || number < chunk->extent.offset))
                chunk->extent.offset = number;
            break;
        case STATISTICS:
            chunk->statistics = lf_thrift_defer(t, f.type);
            break;
        case PAGE_COUNTS:
            chunk->page_counts = lf_thrift_defer(t, f.type);
            break;
        default:
            lf_thrift_skip(t, f.type);
        }
    }
}

static void read_chunk(reading *r, lf_thrift_type type, lf_pq_chunk_info *chunk)
{
    uint64_t *const indexes[] = {&chunk->offset_index.offset, &chunk->offset_index.size,
                                 &chunk->column_index.offset, &chunk->column_index.size};
    lf_thrift *t = &r->t;

    for (lf_thrift_field f = lf_thrift_struct(t, type); lf_thrift_next(t, &f);) {
        if (f.id == CHUNK_METADATA) {
            read_metadata(t, f.type, chunk);
        } else if (f.id >= CHUNK_INDEXES && f.id < CHUNK_CRYPTO) {
            *indexes[f.id - CHUNK_INDEXES] = (uint64_t)lf_thrift_integer(t, f.type);
        } else if (f.id == CHUNK_PATH) {
            if (lf_thrift_binary(t, f.type).size)
                chunk->refusal = "its pages lie in another file; read that file instead";
        } else {
            if (f.id == CHUNK_CRYPTO)
                chunk->refusal = "it is encrypted, which is not supported";
            lf_thrift_skip(t, f.type);
        }
    }
    if (chunk->codec != LF_PQ_UNCOMPRESSED && lf_pq_decoder_of(chunk->codec) == LF_CODEC_COUNT)
        chunk->refusal = chunk->codec == LF_PQ_LZO
                             ? "it is compressed with LZO, which is not supported"
                             : "it is compressed with an unknown codec";
    if (!lf_source_holds(r->source, chunk->offset_index))
        chunk->offset_index = (lf_extent){0};
    if (!lf_source_holds(r->source, chunk->column_index))
        chunk->column_index = (lf_extent){0};
}

static lf_pq_chunk_info *read_chunks(reading *r, lf_thrift_type type, size_t *count)
{
    const size_t least_bytes = 3; /* for its offset, and the end of the struct */
    const lf_thrift_list list = lf_thrift_items(&r->t, type);
    lf_pq_chunk_info *chunks = NULL;

    if (lf_thrift_expect(&r->t, list.count <= (size_t)(r->t.end - r->t.at) / least_bytes))
        chunks = lf_scope_alloc(r->s, list.count, sizeof *chunks);
    for (*count = 0; chunks && *count < list.count; ++*count) {
        chunks[*count].leaf = *count;
        read_chunk(r, list.type, &chunks[*count]);
    }
    return chunks;
}

static void read_group(reading *r, lf_thrift_type type)
{
    lf_pq_footer *footer = &r->footer;
    const size_t index = footer->group_count;
    const uint64_t first = index ? footer->groups[index - 1].end : 0;
    lf_thrift *t = &r->t;
    uint64_t rows = 0;
    size_t count = 0;

    for (lf_thrift_field f = lf_thrift_struct(t, type); lf_ok(r->s) && lf_thrift_next(t, &f);) {
        if (f.id == GROUP_CHUNKS)
            footer->chunks[index] = read_chunks(r, f.type, &count);
        else if (f.id == GROUP_ROWS)
            rows = lf_thrift_count(t, f.type, LF_MAX_ROWS - first);
        else
            lf_thrift_skip(t, f.type);
    }
    if (rows && lf_ok(r->s) && lf_thrift_expect(t, !index || count == footer->leaf_count)) {
        footer->groups[footer->group_count++] = (lf_range){first, first + rows};
        footer->leaf_count = count;
    }
}

static void read_groups(reading *r, lf_thrift_type type)
{
    lf_thrift_list list = lf_thrift_items(&r->t, type);

    r->footer.group_count = 0;
    r->footer.groups = lf_scope_alloc(r->s, list.count, sizeof(lf_range));
    r->footer.chunks = lf_scope_alloc(r->s, list.count, sizeof(void *));
    for (; lf_ok(r->s) && list.count; list.count--)
        read_group(r, list.type);
}

static void read_entry(lf_thrift *t, lf_thrift_type type, lf_pq_footer *footer)
{
    lf_blob key = {0}, value = {0};

    for (lf_thrift_field f = lf_thrift_struct(t, type); lf_thrift_next(t, &f);) {
        if (f.id == 1 || f.id == 2)
            *(f.id == 1 ? &key : &value) = lf_thrift_binary(t, f.type);
        else
            lf_thrift_skip(t, f.type);
    }
    if (lf_blob_equal(key, lf_blob_of("ARROW:schema")))
        footer->schema_source.arrow_schema = value;
    else if (lf_blob_equal(key, lf_blob_of("org.apache.spark.sql.parquet.row.metadata")))
        footer->schema_source.is_from_spark = true;
    else if (lf_blob_equal(key, lf_blob_of("pandas")))
        footer->pandas = value;
}

static void read_orders(reading *r, lf_thrift_type type)
{
    const lf_thrift_list list = lf_thrift_items(&r->t, type);
    bool *is_ordered = lf_scope_alloc(r->s, list.count, sizeof(bool));

    for (size_t i = 0; is_ordered && i < list.count; i++) {
        for (lf_thrift_field f = lf_thrift_struct(&r->t, list.type); lf_thrift_next(&r->t, &f);) {
            is_ordered[i] = f.id == TYPE_ORDER || f.id == TOTAL_ORDER;
            lf_thrift_skip(&r->t, f.type);
        }
    }
    r->footer.is_ordered = is_ordered;
    r->order_count = list.count;
}

static void read_file(reading *r)
{
    lf_thrift *t = &r->t;

    for (lf_thrift_field f = {0}; lf_ok(r->s) && lf_thrift_next(t, &f);) {
        switch (f.id) {
        case FILE_SCHEMA:
            lf_thrift_expect(t, f.type == LF_THRIFT_LIST);
            r->footer.schema_source.elements = lf_thrift_defer(t, f.type);
            break;
        case FILE_GROUPS:
            read_groups(r, f.type);
            break;
        case FILE_ENTRIES:
            for (lf_thrift_list list = lf_thrift_items(t, f.type); list.count; list.count--)
                read_entry(t, list.type, &r->footer);
            break;
        case FILE_WRITER:
            r->footer.writer = lf_thrift_binary(t, f.type);
            break;
        case FILE_ORDERS:
            read_orders(r, f.type);
            break;
        default:
            lf_thrift_skip(t, f.type);
        }
    }
    lf_thrift_expect(t, r->footer.groups != NULL);
    if (r->order_count != r->footer.leaf_count)
        r->footer.is_ordered = NULL;
}

bool lf_pq_written_before(const lf_pq_footer *footer, const char *name, long version)
{
    char text[64] = "", *at = text + strlen(name);
    long found = 0;

    if (footer->writer.size)
        memcpy(text, footer->writer.data, LF_MIN(footer->writer.size, sizeof text - 1));
    if (strncmp(text, name, strlen(name)) != 0)
        return false;
    for (int part = 0; part < 3; part++, at += *at == '.')
        found = found * 1000 + (long)(strtoul(at, &at, 10) % 1000);
    return found < version;
}

/* Chunks that overlap could make a small file stand for any amount of reading. */
static void check_extents(lf_scope *s, const lf_source *source, const lf_pq_footer *footer)
{
    const bool is_short = lf_pq_written_before(footer, "parquet-mr version ", 1002009) ||
                          lf_blob_equal(footer->writer, lf_blob_of("parquet-mr"));
    uint64_t total = 0;

    for (size_t i = 0; lf_ok(s) && i < footer->group_count * footer->leaf_count; i++) {
        lf_pq_chunk_info *chunk = &footer->chunks[i / footer->leaf_count][i % footer->leaf_count];
        lf_extent *extent = &chunk->extent;

        chunk->rows = footer->groups[i / footer->leaf_count];
        if (chunk->refusal) {
            *extent = lf_source_holds(source, *extent) ? *extent : (lf_extent){0};
            continue;
        }
        if (!lf_source_holds(source, *extent) || (total += extent->size) > source->size)
            lf_scope_fail(s, LF_CORRUPT,
                          "the footer is damaged, or the file has lost a part: row group %zu does "
                          "not fit in its %" PRIu64 " bytes",
                          i / footer->leaf_count, source->size);
        else if (is_short)
            extent->size =
                LF_MIN(extent->size + MOST_DICTIONARY_HEADER, source->size - extent->offset);
    }
}

static lf_blob read_bytes(lf_scope *s, const lf_source *source, lf_blob tail)
{
    const uint64_t size =
        tail.size >= TRAILER_SIZE ? lf_load_le(tail.data + tail.size - TRAILER_SIZE, 4) : 0;
    uint64_t known;
    uint8_t *bytes;

    if (!lf_require(s, size + MAGIC_SIZE + TRAILER_SIZE <= source->size, LF_CORRUPT,
                    "the file is damaged: its footer is larger than itself") ||
        !(bytes = lf_scope_alloc(s, size, 1)))
        return (lf_blob){0};
    known = LF_MIN(size, tail.size - TRAILER_SIZE);
    memcpy(bytes + (size - known), tail.data + (tail.size - TRAILER_SIZE - known), known);
    if (known < size)
        lf_source_read(s, source, (lf_extent){source->size - TRAILER_SIZE - size, size - known},
                       bytes);
    return (lf_blob){bytes, size};
}

lf_pq_footer lf_pq_footer_read(lf_scope *s, const lf_source *source, lf_blob tail)
{
    reading r = {s, source, lf_thrift_open(read_bytes(s, source, tail))};

    read_file(&r);
    if (lf_require(s, !r.t.state, LF_CORRUPT, "the footer is damaged"))
        check_extents(s, source, &r.footer);
    return r.footer;
}
