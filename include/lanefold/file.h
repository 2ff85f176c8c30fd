/* Reading Vortex and Parquet files, and data sets of many. Include <lanefold.h>.
 *
 * An lf_file is a table: one file, or several end to end. A file that holds a bare array is a table
 * with the one column "value". Whatever is wrong with a file's contents is LF_CORRUPT, and a file
 * that is written to while it is open gives LF_IO. A column that Lanefold cannot read is
 * LF_UNSUPPORTED when it is asked for, and does not affect the others.
 *
 * The columns of several files are matched by name, and stand in the order in which they first
 * appear. One that a file lacks is null in its rows. A column whose types differ takes one that
 * holds the values of all, by the rules of docs/format.md. Where there is none, it is LF_INVALID
 * when it is asked for. */
#ifndef LANEFOLD_FILE_H
#define LANEFOLD_FILE_H

#include "arrow_abi.h"
#include "query.h"

typedef struct lf_file lf_file;

/* Opens a file, a folder or a pattern, as lf_file_open_dataset does, and reads only the footers. A
 * single file stays open until it is released. */
LF_API LF_NODISCARD lf_status lf_file_open(const char *path, lf_file **out, lf_error *err);

/* A file in host memory. Arrays that are loaded for the CPU refer to it, with no copy. */
LF_API LF_NODISCARD lf_status lf_file_open_memory(lf_memory memory, lf_file **out, lf_error *err);

/* A file that the caller fetches, from object storage for example. */
typedef struct lf_reader {
    size_t size;
    uint64_t bytes;   /* the size of the file */
    const char *name; /* for messages; may be NULL */
    /* Fills all of `into`, or fails and may put the cause in err->message. Up to 32 threads call it
     * at once, also between the calls of a scan, which reads ahead. Segments that lie close
     * together are asked for in one call, up to a few MiB. */
    lf_status (*read)(void *user, uint64_t offset, void *into, size_t bytes, lf_error *err);
    /* If given, called once when the reader is no longer needed, even if opening fails. */
    void (*release)(void *user);
    void *user;
    /* If given, called once before the first read, from any thread, to set the size of the file in
     * place of `bytes`. It fails as `read` does. It is not called for a file that is pruned. */
    lf_status (*open)(void *user, uint64_t *bytes, lf_error *err);
} lf_reader;

LF_API LF_NODISCARD lf_status lf_file_open_reader(const lf_reader *reader, lf_file **out,
                                                  lf_error *err);

/* One source of a data set. Exactly one of the first three fields is set. */
typedef struct lf_dataset_source {
    /* A file; or else a folder, with all files below it; or else a pattern of the shell's, in which
     * one part may be ** for any number of folders. A leading ~ is a home folder. What a folder or
     * a pattern stands for is sorted by the bytes of its paths, and leaves out names that start
     * with . or _, such as _SUCCESS. If that is nothing, it is LF_NOT_FOUND. A folder of a Delta
     * Lake, Iceberg or Hudi table is LF_UNSUPPORTED. */
    const char *path;
    const lf_reader *reader;
    lf_file *file;
    /* For a caller who has listed the files: the part of this one's path that lies below the root
     * of the data set, such as "year=2024/part-0.vortex", to take hive keys from. Unless it is
     * NULL, `path` is one file, and is taken literally. */
    const char *relative_path;
} lf_dataset_source;

typedef struct lf_dataset_options {
    size_t size;
    /* The condition that the data set is going to be read with. Files whose hive keys rule it out
     * are never opened, and are no part of the table: not of its rows, nor of its schema. If that
     * leaves none, the first is kept. This does not filter rows, so give it to the read too. */
    const char *where;
    /* The columns that are going to be read, or NULL. If one of these or of the condition's is in
     * none of the files that remain, the others are opened after all. */
    const char *const *columns;
    size_t column_count;
    /* NULL, or a table whose columns count as those of one more file, with no rows, before all
     * others. Hive keys take their types from it, if their values fit. With the schema of a whole
     * data set, a worker that opens only some of its files sees the same columns as the others. */
    const lf_array *model;
} lf_dataset_options;

/* Opens the sources as one table, in the order given, and reads their footers in parallel. It takes
 * charge of all readers, even if it fails. Files stay open only while half of the process's limit
 * on descriptors is free. The others are opened again for each read.
 *
 * A folder named key=value gives the files below it a constant column, if it lies below a folder
 * that was given, or at or after the first wildcard of a pattern. Names and values are unescaped
 * from %XX, and __HIVE_DEFAULT_PARTITION__ is null. A key is i64 if all its values are integers as
 * printf writes them with %d or %02d, a date if all are YYYY-MM-DD, and otherwise text. Keys follow
 * the stored columns, and yield to one of the same name. Files whose keys rule out the condition of
 * a read are skipped by it. */
LF_API LF_NODISCARD lf_status lf_file_open_dataset(const lf_dataset_source *sources, size_t count,
                                                   const lf_dataset_options *options, lf_file **out,
                                                   lf_error *err);

/* lf_file_open_dataset of files that are open already. */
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
    void *user; /* for `progress`, `allocate` and `deallocate` */
    /* For lf_scan_open: the scan, with all that it reads ahead, and one earlier batch that the
     * caller still holds, fit in this many bytes of the device's memory. It must hold a few
     * segments of each column. By default a scan aims at 256 MiB on the CPU and 4 GiB on a GPU. */
    uint64_t memory_budget;
    /* For lf_scan_open: the most rows in a batch. */
    uint64_t batch_rows;
    /* A condition on any columns of the file, in the language of docs/expressions.md. Only the rows
     * where it is true are kept. Segments that hive keys or statistics rule out are not read, nor
     * are those of other columns in which no row is kept. */
    const char *where;
    /* `where` only rules out segments and zones, so other rows may remain. For a caller who applies
     * the condition anyway, as lf_query does, and wants the table still compressed. */
    bool prune_only;
    /* How strings and lists are decoded: a sum of lf_arrangement values. The batches of a scan
     * share one type, so they have small offsets by default, and cannot have dictionaries. */
    unsigned arrangement;
    /* The stream on which the caller uses the results. They are complete when they are returned. */
    lf_stream stream;
    /* A stream-ordered allocator, such as RMM's, for all that this read or scan needs on the
     * context's device; give both or neither. They are called from any thread, until the last
     * result is released. `allocate` returns NULL, or memory aligned to 64 bytes for use on the
     * stream that it is given: one of the scan's, so that reading ahead does not wait for the
     * caller's work. `deallocate` is given the `stream` above, so a result may be released as soon
     * as the work on it is queued there. */
    void *(*allocate)(void *user, size_t bytes, lf_stream stream);
    void (*deallocate)(void *user, void *data, size_t bytes, lf_stream stream);
    /* Compares the pages of Parquet that are read with their checksums, if they have any. */
    bool verify_checksums;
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
 * time. From the first lf_scan_next on, threads of its own read and decode the next batches, unless
 * the context has one thread. In a forked child, a scan on the CPU goes on where it was. */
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

/* Stops a scan without waiting for it. Any thread may call this, at any time. The call of
 * lf_scan_next that is under way, or else the next one, fails as LF_CANCELLED. */
LF_API void lf_scan_cancel(lf_scan *scan);

/* Cancels what is being read ahead, and waits for the calls of a reader that are under way. So the
 * caller must hold no lock that those need. */
LF_API void lf_scan_release(lf_scan *scan);

/* lf_query over a file of any size, a batch at a time. It reads only the columns that the query
 * names, and skips zones that its condition rules out. Of `scan`, which may be NULL, the rows, the
 * progress and the memory budget count. The condition goes in `options`, and not there. The result
 * is a decoded table in host memory. */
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
