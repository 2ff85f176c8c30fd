/* The Thrift header that comes before each page. */
#pragma once

#include "parquet/footer.h"

typedef enum lf_pq_page_kind {
    LF_PQ_DATA_PAGE,
    LF_PQ_INDEX_PAGE,
    LF_PQ_DICTIONARY_PAGE,
    LF_PQ_DATA_PAGE_V2,
    LF_PQ_OTHER_PAGE
} lf_pq_page_kind;

typedef struct lf_pq_header {
    uint64_t at; /* where the page's bytes follow it, in those of the chunk */
    lf_pq_page_kind kind;
    uint32_t slots;
    uint32_t rows; /* Only a page of version 2 tells. */
    /* A page of version 2 starts with its levels, which are never compressed. The rest of a page is
     * its *body*, of `size` bytes in the file and `plain_size` once it is decompressed. */
    uint32_t level_sizes[LF_PQ_VALUES], size, plain_size;
    uint32_t encodings[LF_PQ_STREAMS];
    uint32_t checksum;
    bool has_checksum, is_compressed;
} lf_pq_header;

static inline uint64_t lf_pq_body_at(const lf_pq_header *header)
{
    return header->at + header->level_sizes[0] + header->level_sizes[1];
}

static inline uint64_t lf_pq_page_end(const lf_pq_header *header)
{
    return lf_pq_body_at(header) + header->size;
}

/* Copies `part` of some bytes. */
typedef bool lf_pq_read_fn(lf_scope *s, const void *from, lf_extent part, void *into);

/* The bytes of some pages. Those at the `start` are at hand, and `read` gets the others. */
typedef struct lf_pq_pages {
    lf_blob start;
    uint64_t size;
    lf_pq_read_fn *read;
    const void *from;
} lf_pq_pages;

/* Replaces `header`, which starts zeroed, by that of the next page. There must be one. */
bool lf_pq_next_header(lf_scope *s, const lf_pq_pages *pages, lf_pq_header *header);

/* The two names of dictionary codes, in a set that has a bit for each encoding. */
#define LF_PQ_CODE_ENCODINGS (1u << LF_PQ_PLAIN_DICTIONARY | 1u << LF_PQ_RLE_DICTIONARY)

const char *lf_pq_encoding_name(uint32_t encoding);

/* What a footer says of the data pages of a chunk. All is 0 if it does not say. */
typedef struct lf_pq_page_counts {
    uint64_t of_version_1, of_version_2;
    uint32_t encodings; /* a bit for each */
} lf_pq_page_counts;

lf_pq_page_counts lf_pq_count_pages(const lf_pq_chunk_info *chunk);
