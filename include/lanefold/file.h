/* Reading Vortex files. Include <lanefold.h>.
 *
 * A file is a table. One that holds a bare array is a table with the one column "value". Whatever
 * is wrong with a file's contents is LF_CORRUPT. A column that Lanefold cannot read is
 * LF_UNSUPPORTED when it is asked for, and does not affect the others. */
#ifndef LANEFOLD_FILE_H
#define LANEFOLD_FILE_H

#include "arrow_abi.h"
#include "query.h"

typedef struct lf_file lf_file;

/* Opening reads the footer alone. The file stays open until it is released. */
LF_API LF_NODISCARD lf_status lf_file_open(const char *path, lf_file **out, lf_error *err);

/* A file in host memory. Arrays that are loaded for the CPU refer to it, with no copy. */
LF_API LF_NODISCARD lf_status lf_file_open_memory(lf_memory memory, lf_file **out, lf_error *err);

/* A file that the caller fetches, from object storage for example. */
typedef struct lf_reader {
    size_t size;
    uint64_t bytes;   /* the size of the file */
    const char *name; /* for messages; may be NULL */
    /* Fills all of `into`, or fails and may put the cause in err->message. Several threads call it
     * at once. Neighbouring segments are asked for together, up to a few MiB. */
    lf_status (*read)(void *user, uint64_t offset, void *into, size_t bytes, lf_error *err);
    /* If given, called once when the reader is no longer needed, even if opening fails. */
    void (*release)(void *user);
    void *user;
} lf_reader;

LF_API LF_NODISCARD lf_status lf_file_open_reader(const lf_reader *reader, lf_file **out,
                                                  lf_error *err);

/* One or more files with the same columns, as one. They may differ in what is nullable. */
LF_API LF_NODISCARD lf_status lf_file_concat(lf_file *const *files, size_t count, lf_file **out,
                                             lf_error *err);

LF_API void lf_file_release(lf_file *file);

LF_API uint64_t lf_file_rows(const lf_file *file);
LF_API uint64_t lf_file_bytes(const lf_file *file);

/* All columns, readable or not. A name is borrowed from `file`, and NULL past the last. */
LF_API size_t lf_file_column_count(const lf_file *file);
LF_API const char *lf_file_column_name(const lf_file *file, size_t index);

/* The rows from `first` up to but not including `end`. */
typedef struct lf_range {
    uint64_t first, end;
} lf_range;

typedef struct lf_scan_options {
    size_t size;
    /* The columns to read, in this order. NULL: all; with a `column_count` of 0, none. A name that
     * matches none exactly may differ from one in letter case. */
    const char *const *columns;
    size_t column_count;
    /* NULL: all. Rows past the end of the file are left out. */
    const lf_range *rows;
    /* Called now and then during a read, on the calling thread, with how many of `total` rows of
     * the file have been dealt with. If it returns false, the read ends as LF_CANCELLED. */
    bool (*progress)(void *user, uint64_t done, uint64_t total);
    void *user;
    /* For lf_scan_open: batches are sized so that the scan, and one earlier batch that the caller
     * still holds, fit in this many bytes of the device's memory. It must hold a few segments of
     * each column. Default: batches of about 64 MiB on the CPU and 1 GiB on a GPU. */
    uint64_t memory_budget;
    /* For lf_scan_open: the most rows in a batch. */
    uint64_t batch_rows;
    /* A condition on any columns of the file, in the language of docs/expressions.md. Only the rows
     * where it is true are kept, and segments that the file's statistics rule out are not read. */
    const char *where;
    /* `where` only rules out segments and zones, so other rows may remain. For a caller who applies
     * the condition anyway, as lf_query does, and wants the table still compressed. */
    bool prune_only;
    /* How strings and lists are decoded: a sum of lf_arrangement values. The batches of a scan
     * share one type, so they have small offsets by default, and cannot have dictionaries. */
    unsigned arrangement;
} lf_scan_options;

/* The type of the batches of a scan with these options: a struct of its columns. */
LF_API LF_NODISCARD lf_status lf_file_schema(lf_file *file, const lf_scan_options *options,
                                             struct ArrowSchema *out, lf_error *err);

/* Reads a table into the memory of the context's device, still compressed; lf_decode turns it into
 * columns. Only the segments that hold the chosen rows and columns are read. To apply `where`
 * exactly, the rows that it keeps are decoded. */
LF_API LF_NODISCARD lf_status lf_file_load(lf_context *context, lf_file *file,
                                           const lf_scan_options *options, lf_array **out,
                                           lf_error *err);

/* lf_file_load and lf_decode in one, and faster on a large file, as the two then overlap. */
LF_API LF_NODISCARD lf_status lf_file_read(lf_context *context, lf_file *file,
                                           const lf_scan_options *options, lf_array **out,
                                           lf_error *err);

/* A scan decodes a file batch by batch, so it may be larger than memory. It serves one thread at a
 * time, reads nothing ahead, and can be released at any point. */
typedef struct lf_scan lf_scan;

LF_API LF_NODISCARD lf_status lf_scan_open(lf_context *context, lf_file *file,
                                           const lf_scan_options *options, lf_scan **out,
                                           lf_error *err);

/* The next rows, decoded on the context's device; NULL after the last. A batch is never empty, and
 * has the type that lf_file_schema gives. After a failure, all later calls fail the same way. */
LF_API LF_NODISCARD lf_status lf_scan_next(lf_scan *scan, lf_array **out, lf_error *err);

/* Hands the rest of a scan to an Arrow consumer; the caller still releases `scan`. The first gives
 * batches in host memory, and the second leaves them on the context's device. */
LF_API LF_NODISCARD lf_status lf_scan_export_stream(lf_scan *scan, struct ArrowArrayStream *out,
                                                    lf_error *err);
LF_API LF_NODISCARD lf_status lf_scan_export_device_stream(lf_scan *scan,
                                                           struct ArrowDeviceArrayStream *out,
                                                           lf_error *err);

LF_API void lf_scan_release(lf_scan *scan);

/* lf_query over a file of any size, a batch at a time. It reads only the columns that the query
 * names, and skips zones that its condition rules out. Of `scan`, the rows, the progress and the
 * memory budget count, and `where` must be NULL. The result is in host memory. */
LF_API LF_NODISCARD lf_status lf_file_query(lf_context *context, lf_file *file, const char *select,
                                            const lf_query_options *options,
                                            const lf_scan_options *scan, lf_array **out,
                                            lf_error *err);

/* Divides the rows of a scan into at most `capacity` ranges of about equal size, for an engine to
 * hand to its workers. They end where segments do, as far as the columns agree on that. */
LF_API LF_NODISCARD lf_status lf_file_splits(lf_file *file, const lf_scan_options *options,
                                             lf_range *splits, size_t capacity, size_t *count,
                                             lf_error *err);

/* How a file is stored, as a tree. The root is the file and its children are the columns. Below
 * those come layouts and then encodings, with the chunks that are stored alike counted together.
 * Later releases only append fields. */
typedef struct lf_description {
    const char *name; /* of a column, or an id such as "fastlanes.bitpacked" */
    const char *role; /* a column's type, or what the part is to its parent: "codes"; or empty */
    uint64_t count;   /* how many times it occurs */
    uint64_t bytes;   /* in the file, with all that is below it */
    bool is_layout;   /* layouts and encodings share some ids */
    /* These two also hold for all parts above the one that they arise in. */
    const char *refusal; /* why Lanefold cannot read it, or NULL */
    const char *on_cpu;  /* an encoding that is decoded on the CPU even for a GPU, or NULL */
    const struct lf_description *first_child, *next_sibling;
} lf_description;

/* Of `options`, only the columns count. Reads the end of each of their segments. */
LF_API LF_NODISCARD lf_status lf_file_describe(lf_file *file, const lf_scan_options *options,
                                               const lf_description **out, lf_error *err);

/* Frees a whole description, given its root. */
LF_API void lf_description_release(const lf_description *root);

#endif
