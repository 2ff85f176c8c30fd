/* All that the scan knows of a file format.
 *
 * A format opens a file as a *fragment* of a data set, with its schema and its statistics. For some
 * rows and columns it names the *units* that hold them: byte extents that are read whole, such as a
 * segment of Vortex or a column chunk of Parquet. It turns each unit into a lazy array, and puts
 * those together as a table. The scan decides what is read, when, and into which memory.
 *
 * Any thread may call any of the functions, and several at once. Rows are counted from the start of
 * the fragment. */
#pragma once

#include "expr/expr.h"
#include "io/source.h"
#include "runtime/context.h"
#include "scan/selection.h"
#include "serial/protobuf.h"

typedef struct lf_format lf_format;
typedef struct lf_describer lf_describer;

/* Some of the columns of a table, in some order. */
typedef struct lf_projection {
    size_t count;
    const size_t *columns;
} lf_projection;

/* The struct of those fields of `table`. */
const lf_type *lf_project_type(lf_scope *s, const lf_type *table, lf_projection projection);

/* What it takes to read a whole column. */
typedef struct lf_column_size {
    uint64_t bytes, units;
    uint64_t dictionary_bytes; /* of the largest dictionary */
    bool stays_whole;          /* Its format spreads it over the threads, so one morsel is best. */
    uint64_t held_bytes;       /* about what its units take once fetched; 0 stands for `bytes` */
} lf_column_size;

/* One file with its footer read. It is immutable, and the start of a struct of the format's. */
typedef struct lf_fragment {
    lf_object object;
    const lf_format *format;
    const lf_source *source;
    uint64_t rows;
    const lf_type *type; /* a struct of the columns */
    /* For each column, NULL or why Lanefold cannot read its type, which then shows as null. */
    const char *const *refusals;
    /* For each column; or NULL if a unit may hold several columns. */
    const lf_column_size *sizes;

    /* For whoever writes the table anew. Both may be absent. For each column, NULL or why it means
     * less as its type than it did to its writer; and the JSON that pandas left in the file. */
    const char *const *losses;
    lf_blob pandas_metadata;
} lf_fragment;

/* The statistics of a column, for each *zone* of its rows: a row group, a page, or the like. A
 * zone that is all null may give any larger count of nulls, so that it passes that of `rows`. */
typedef struct lf_zones {
    uint64_t count;       /* 0 if there are no statistics that we can use */
    uint64_t rows;        /* in the largest zone */
    const uint64_t *ends; /* the row after each zone; NULL if all but the last have `rows` rows */
    lf_zone_stats stats;
} lf_zones;

typedef struct lf_read_unit {
    const lf_fragment *fragment;
    lf_extent extent;
    /* The rows that it holds, or for a dictionary those that it serves. The scan moves them to the
     * numbering of its data set. */
    lf_range rows;
    const char *column; /* for messages; may be NULL */
    /* About what its array takes, if it is unpacked; else 0, and the array takes the extent. */
    uint64_t unpacked_bytes;
    /* It is some rows of the extent, whose size is then a guess. Only its format can find them. */
    bool is_slice;

    /* For the format's own use. Within a scan, units of one `key` must have the same array. */
    const void *key;
    const lf_type *type;
    const lf_projection *projection;
    const void *whole; /* what it is a part of */
    lf_range part;

    /* For the scan's own use */
    lf_array *array; /* once it is fetched; whoever holds the unit releases it */
    bool is_shared;  /* other morsels need it too */
} lf_read_unit;

typedef struct lf_stored_buffer {
    uint64_t offset;   /* in the file */
    lf_buffer *buffer; /* it has a size, and the scan gives it its memory */
    bool on_host;      /* lowering reads it */
} lf_stored_buffer;

/* The structure of a unit without its data, so that the scan can choose where each buffer goes, and
 * read it straight there. It is the start of a struct of the format's. */
typedef struct lf_outline {
    lf_object object;
    size_t count;
    lf_stored_buffer *buffers; /* in the order of the file, and within the unit */
} lf_outline;

typedef struct lf_fetcher {
    lf_context *context;
    lf_threads *readers;               /* the context's threads, or more for remote sources */
    atomic_uint_least64_t *bytes_read; /* it adds to this as it goes */
    const lf_selection *rows;          /* of the data set, that the scan may need; NULL for all */
    bool verifies;                     /* checksums, where a file has them */
} lf_fetcher;

/* A unit whose bytes are no tree as they lie, so that its format has to decode them into one. */
typedef struct lf_packed_unit {
    lf_read_unit *unit;
    const char *bytes; /* on the host; or NULL, and then the format reads what it needs */
    /* Counted from the unit's first row. The other rows of its array may hold anything. */
    lf_selection wanted;
} lf_packed_unit;

/* How the arrays of some units make a table. Only the format looks inside. */
typedef struct lf_assembly lf_assembly;

struct lf_format {
    char magic[5]; /* the last four bytes of its files */

    /* `tail` is the end of the source, and lasts only for the call. `sibling` is NULL, or another
     * file of this format and data set. If their schemas are the same, they may share one. */
    lf_fragment *(*open)(lf_scope *s, const lf_source *source, lf_blob tail,
                         const lf_fragment *sibling);

    /* Reads statistics into host memory. Ones that cannot be understood count as none. */
    lf_zones (*zones)(lf_scope *s, lf_context *host, const lf_fragment *fragment, size_t column);

    /* Optional. Smaller zones, which cost more to read, for the `rows` that the others have left.
     */
    lf_zones (*fine_zones)(lf_scope *s, const lf_fragment *fragment, size_t column,
                           lf_selection rows);

    /* Appends to `units` the lf_read_unit of each unit that holds some of `rows`, which are not
     * none. It reads nothing. The result borrows the arguments. */
    const lf_assembly *(*plan)(lf_scope *s, const lf_fragment *fragment,
                               const lf_projection *projection, lf_selection rows, lf_bytes *units);

    /* `bytes` are those of the unit. If that is NULL, it reads the little that it needs. */
    const lf_outline *(*outline)(lf_scope *s, const lf_read_unit *unit, const char *bytes);

    /* The array of a unit. Its buffers have their memory, but only those `on_host` their data. */
    lf_array *(*lower)(lf_scope *s, lf_context *context, const lf_read_unit *unit,
                       const lf_outline *outline);

    /* Optional, and only for a GPU. It comes before `lower`, and gives their arrays to those of a
     * morsel's units that the GPU had better decompress together. */
    void (*lower_together)(lf_scope *s, lf_context *context, lf_read_unit *const *units,
                           const lf_outline *const *outlines, size_t count);

    /* In place of those three: gives each unit its array, with its data. It gets a few units at a
     * time for the CPU, and all of a morsel's for a GPU. A failure names the file and the column.
     */
    void (*unpack)(lf_scope *s, const lf_fetcher *fetcher, const lf_packed_unit *units,
                   size_t count);

    /* The planned rows and columns, still compressed. `units` is the whole list that `plan` has
     * appended to, now with the arrays. */
    lf_array *(*assemble)(lf_scope *s, const lf_assembly *assembly, const lf_read_unit *units);

    /* Adds how these columns are stored to a description; see scan/describe.h. */
    void (*describe)(lf_describer *d, const lf_fragment *fragment, lf_projection projection);
};

/* Opens the source as whichever format its magic names. src/formats.c lists them. `sibling`
 * may be NULL, or of any format. */
const lf_fragment *lf_fragment_open(lf_scope *s, lf_source *source, const lf_fragment *sibling);

/* A table whose units were unpacked, compressed again to stay in the memory of the context's
 * device. `stream` is idle, and is so again on return. It too is in src/formats.c. */
lf_array *lf_make_resident(lf_scope *s, lf_context *context, lf_array *table, lf_stream stream);
