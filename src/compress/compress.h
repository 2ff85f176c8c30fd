/* Compresses many chunks at once, for lf_compress and the writers.
 *
 * Each of the host's threads takes a batch: one chunk on the CPU, or many on a GPU. There a batch
 * has a stream of its own, so the card works on one while the host chooses for another. */
#pragma once

#include "compress/column.h"

#include <lanefold/write.h>

#define LF_USUAL_CHUNK_ROWS (1 << 17)

typedef struct lf_compressor {
    lf_context *context, *host;
    lf_menu menu;
    uint64_t chunk_rows;
} lf_compressor;

/* Checks the options. `chunk_rows` is for when they give none. It lives as long as the scope. */
lf_compressor lf_compressor_new(lf_scope *s, lf_context *context,
                                const lf_compress_options *options, uint64_t chunk_rows);

/* What is compressed apart: the fields of a struct, after its validity if `type` is nullable. Any
 * other array is its own one column. */
typedef struct lf_column {
    const char *name; /* NULL if it is no field */
    const lf_type *type;
    lf_array *rows;
} lf_column;

size_t lf_column_count(const lf_type *type);

/* `array` may be NULL, for the names and types alone. */
lf_column *lf_columns_of(lf_scope *s, lf_array *array, const lf_type *type);

/* Whether `array` has buffers on the GPU, or code of the caller's, which may exist for no other
 * device. Rows on the host stay there, so that only their compressed form need cross the bus. */
bool lf_needs_gpu(lf_scope *s, const lf_compressor *compressor, lf_array *array);

/* `array`, all on the GPU if it needs it. */
lf_array *lf_compressor_place(lf_scope *s, const lf_compressor *compressor, lf_array *array);

/* A chunk becomes one slab, or several if it is too large for a segment of a file. */
typedef struct lf_slab {
    lf_wire *wire;
    uint64_t rows;
} lf_slab;

typedef struct lf_chunk {
    const lf_column *column;
    size_t index;    /* column + (columns * the chunk's number in its column) */
    lf_array *rows;  /* decoded, unless they are rigid */
    uint64_t weight; /* their lf_weigh */
    lf_zone *zones;  /* if they were asked for and found; else NULL */
    size_t slab_count;
    lf_slab *slabs;
} lf_chunk;

typedef struct lf_consumer {
    /* Called from many threads, in no order. The chunk belongs to `s`. */
    void (*take)(lf_scope *s, void *arg, const lf_chunk *chunk);
    void *arg;
    bool reads; /* zones and buffers; else `take` may be called before they are filled */
} lf_consumer;

/* Compresses columns of one length, whose contents must be ready on the device. */
bool lf_compress_columns(lf_scope *s, const lf_compressor *compressor, const lf_column *columns,
                         size_t count, lf_consumer consumer);
