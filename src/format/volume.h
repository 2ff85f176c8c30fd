/* One Vortex file with its footer read. Immutable. */
#pragma once

#include "format/dtype.h"
#include "format/layout.h"

typedef struct lf_volume {
    lf_object object;
    lf_scope memory; /* holds all that the fields below point to */
    const lf_source *source;
    lf_schema schema;
    const lf_layout *layout; /* of schema.type */
    const char *const *encodings;
    size_t encoding_count;
} lf_volume;

lf_volume *lf_volume_open(lf_scope *s, lf_source *source);
