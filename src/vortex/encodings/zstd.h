/* The metadata of vortex.zstd. */
#pragma once

#include "vortex/wire.h"

typedef struct lf_frame_sizes {
    uint64_t bytes;  /* once it is decompressed */
    uint64_t values; /* 0 in the files of early releases */
} lf_frame_sizes;

/* If so, the dictionary is the first buffer. All other buffers are frames. */
bool lf_zstd_has_dictionary(lf_scope *s, const lf_wire *wire);

/* Takes the next frame off `metadata`. Returns false if there is none. */
bool lf_zstd_next_frame(lf_scope *s, lf_blob *metadata, lf_frame_sizes *sizes);
