/* All that follows the data of a file: its type, layouts, statistics, footer and postscript. */
#pragma once

#include "write/zones.h"

/* As in the footer. */
typedef struct lf_segment_spec {
    uint64_t offset;
    uint32_t size;
    uint8_t alignment_bits, compression;
    uint16_t encryption;
} lf_segment_spec;

typedef struct lf_flat {
    uint64_t rows;
    uint32_t segment;
} lf_flat;

typedef struct lf_written_column {
    lf_bytes flats;
    lf_zone_map zones;
    uint32_t zone_segment; /* if there are zones */
} lf_written_column;

/* What has been written of a file. */
typedef struct lf_contents {
    const lf_type *type;
    const lf_bytes *dtype;
    uint64_t rows, size;
    lf_bytes segments;          /* lf_segment_spec, by offset */
    lf_written_column *columns; /* as lf_columns_of has them */
} lf_contents;

#define LF_MAGIC "VTXF"

/* The bytes that end the file, from contents->size on. */
lf_bytes *lf_build_ending(lf_scope *s, const lf_contents *contents);
