/* Zone maps: statistics for each stretch of a column's rows. */
#pragma once

#include "expr/expr.h"
#include "format/volume.h"

typedef struct lf_zones {
    uint64_t rows; /* in each zone but the last; 0 if the column has no zones that we can use */
    lf_zone_stats stats;
} lf_zones;

/* Reads the zone map of a column into host memory. Statistics are optional, so one that Lanefold
 * does not understand counts as none. */
lf_zones lf_zones_read(lf_scope *s, lf_context *host, const lf_volume *volume, size_t column);
