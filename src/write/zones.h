/* The statistics of a column: a zone map that readers prune by, and totals for the whole file. */
#pragma once

#include "compress/compress.h"
#include "write/builder.h"

/* A value, or the start of a string. */
typedef struct lf_bound {
    uint8_t size;
    uint8_t bytes[LF_SHORT_TEXT];
} lf_bound;

/* Of some rows. NaNs have no part in the bounds. */
typedef struct lf_summary {
    uint64_t nulls, nans;
    bool has_values;
    bool is_cut;       /* a string was too long, so the bounds are not exact */
    bool is_unbounded; /* and no short string is above it */
    lf_bound min, max;
} lf_summary;

/* Whether columns of `type` have statistics: numbers, times and strings do. */
bool lf_has_statistics(const lf_type *type);

/* One for each zone of the chunk. */
void lf_summarize(lf_scope *s, lf_context *context, const lf_chunk *chunk, lf_summary *summaries);

/* Starts zeroed, but for its type. */
typedef struct lf_zone_map {
    const lf_type *type;
    lf_summary total;
    uint64_t count;
    lf_bytes bounds[2], offsets[2]; /* the minima, then the maxima; offsets are for strings */
    lf_bytes has_values, is_unbounded, nans, nulls;
} lf_zone_map;

void lf_zone_map_add(lf_scope *s, lf_zone_map *map, const lf_summary *summary);
void lf_zone_map_free(lf_zone_map *map);

/* The zone table, which borrows from the map, and the metadata of the layout that holds it. */
lf_array *lf_zone_table(lf_scope *s, lf_zone_map *map);
lf_message lf_zone_metadata(const lf_type *type);

/* Appends the column's ArrayStats. */
void lf_build_totals(lf_scope *s, lf_bytes *out, lf_link from, const lf_zone_map *map);
