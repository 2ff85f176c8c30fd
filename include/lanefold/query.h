/* Aggregates, queries and rows by index, straight from compressed arrays. Include <lanefold.h>. */
#ifndef LANEFOLD_QUERY_H
#define LANEFOLD_QUERY_H

#include "decode.h"

/* Aggregates skip nulls. Over no rows a count is 0, and the others are null.
 *
 * Sum    i64 of signed integers and booleans, u64 of unsigned ones, 38 digits of decimals. These
 *        are exact, and LF_ARITHMETIC only if the whole sum does not fit. Floats add as f64, to
 *        the same bits on every run on one device, whatever the number of threads.
 * Min    Of the type of the values, as is max. NaN wins in both, and -0.0 is below 0.0.
 * Count  i64: the rows that are not null, in an array of any type.
 * Mean   f64. */
typedef enum lf_aggregate {
    LF_AGGREGATE_SUM = 0,
    LF_AGGREGATE_MIN = 1,
    LF_AGGREGATE_MAX = 2,
    LF_AGGREGATE_COUNT = 3,
    LF_AGGREGATE_MEAN = 4
} lf_aggregate;

/* Result i of the plan is one row: aggregates[i] of arrays[i]. All take one pass together.
 *
 * The arrays have one length, as has the boolean `predicate`, which may be NULL. A row where it is
 * false or null is left out, and so is any division by zero or overflow in computing that row. */
LF_API LF_NODISCARD lf_status lf_prepare_reduce(lf_context *context, const lf_aggregate *aggregates,
                                                lf_array *const *arrays, size_t count,
                                                lf_array *predicate, lf_plan **out, lf_error *err);

typedef struct lf_query_options {
    size_t size;
    /* A condition on the table's columns. NULL: all rows. */
    const char *where;
    /* Gives a row for lf_query_merge in place of the answer. It is a table like any other, so it
     * can travel through Arrow, but only the same release of Lanefold can merge it. */
    bool partial;
} lf_query_options;

/* Aggregates a table as `select` says: "sum(price * discount) as revenue, count(*)". The plan's one
 * result is a table of one row, on the context's device. */
LF_API LF_NODISCARD lf_status lf_prepare_query(lf_context *context, lf_array *table,
                                               const char *select, const lf_query_options *options,
                                               lf_plan **out, lf_error *err);

/* Prepares a query, runs it on `stream` and waits. */
LF_API LF_NODISCARD lf_status lf_query(lf_context *context, lf_array *table, const char *select,
                                       const lf_query_options *options, lf_stream stream,
                                       lf_array **out, lf_error *err);

/* The answer over all the rows that went into `partials`: partial results of the same `select`,
 * end to end. It is in host memory. Of `options`, only `partial` counts. */
LF_API LF_NODISCARD lf_status lf_query_merge(lf_context *context, lf_array *partials,
                                             const char *select, const lf_query_options *options,
                                             lf_array **out, lf_error *err);

/* Row i of the result is row indices[i] of `array`, a column or a table, or null if the index is.
 * Only those rows are decoded. Indices are integers in any order, and may repeat; one that is
 * negative or past the end is LF_INVALID. `into` may be NULL.
 *
 * For one batch after another, wrap memory on the context's device as `indices`, and write new
 * ones into it before each run. */
LF_API LF_NODISCARD lf_status lf_prepare_take(lf_context *context, lf_array *array,
                                              lf_array *indices, const lf_output *into,
                                              lf_plan **out, lf_error *err);

/* Prepares a take, runs it on `stream` and waits. */
LF_API LF_NODISCARD lf_status lf_take(lf_context *context, lf_array *array, lf_array *indices,
                                      lf_stream stream, lf_array **out, lf_error *err);

#endif
