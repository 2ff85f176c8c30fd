/* Primitives that keep row order: prefix sum, filter, run-length encode and reduce by key. They
 * take any array, compressed or not. Include <lanefold.h>.
 *
 * Each comes as a call that runs on `stream`, waits, and allocates just what the result takes, and
 * as a plan, which reads its input once but must be given room beforehand.
 *
 * All but the prefix sum learn the length of their results only by running. The last result of
 * such a plan is that *count*, one u64 on the context's device. Once a run has been waited for,
 * lf_plan_result cuts the others to it. Until then they are as long as there is room, and can go
 * with the count into the next plan (as its `input_count`), so that plans chain with no wait. */
#ifndef LANEFOLD_ORDERED_H
#define LANEFOLD_ORDERED_H

#include "query.h"

typedef struct lf_prefix_sum_options {
    size_t size;
    /* Each sum leaves its own row out, so the first is 0. */
    bool exclusive;
    /* The sums have the type of the values. By default they have that of LF_AGGREGATE_SUM. */
    bool keep_type;
    /* NULL: the library allocates. */
    const lf_output *into;
    /* One u64. The rows from that one on are ignored, and their sums unspecified. */
    lf_array *input_count;
} lf_prefix_sum_options;

/* The running sums of numbers. A null adds nothing and stays null. Integer sums are exact, and one
 * that does not fit is LF_ARITHMETIC, even if its row is null. Float sums have the same bits on
 * every run on one device. */
LF_API LF_NODISCARD lf_status lf_prefix_sum(lf_context *context, lf_array *array,
                                            const lf_prefix_sum_options *options, lf_stream stream,
                                            lf_array **out, lf_error *err);

LF_API LF_NODISCARD lf_status lf_prepare_prefix_sum(lf_context *context, lf_array *array,
                                                    const lf_prefix_sum_options *options,
                                                    lf_plan **out, lf_error *err);

typedef struct lf_compact_options {
    size_t size;
    /* The most rows that a result may have. Default: those of the input, or as many as the
     * outputs hold. A run that needs more is LF_INVALID, and writes nothing past them. */
    uint64_t capacity;
    /* For results 0 and 1, if they are fixed-width columns. They must not overlap an input.
     * NULL: the library allocates. */
    const lf_output *into[2];
    /* Where the count goes, on the context's device. NULL: the library allocates. */
    uint64_t *count;
    /* One u64, such as the count of an earlier plan. The rows from that one on are ignored. */
    lf_array *input_count;
} lf_compact_options;

/* The rows of `array`, a column or a table of any types, where the boolean `mask` is true and not
 * null. For a predicate, pass an expression as the mask: it is evaluated on the way.
 *
 * In a plan's result, strings and lists stay encoded, as row numbers into `array`. */
LF_API LF_NODISCARD lf_status lf_filter(lf_context *context, lf_array *array, lf_array *mask,
                                        const lf_compact_options *options, lf_stream stream,
                                        lf_array **out, lf_error *err);

/* Results: the rows, the count. */
LF_API LF_NODISCARD lf_status lf_prepare_filter(lf_context *context, lf_array *array,
                                                lf_array *mask, const lf_compact_options *options,
                                                lf_plan **out, lf_error *err);

/* What run-length encode gives beside each key. The end of a run is the row after its last. */
typedef enum lf_run_measure { LF_RUN_LENGTHS = 0, LF_RUN_ENDS = 1 } lf_run_measure;

/* The key and the measure of each run of `keys`, which are strings or of fixed width. Keys are
 * equal when their bits are, and adjacent nulls are one run. `type` is LF_I32, LF_U32, LF_I64 or
 * LF_U64; a measure that does not fit it is LF_ARITHMETIC.
 *
 * In a plan's result, strings stay encoded, as row numbers into `keys`. */
LF_API LF_NODISCARD lf_status lf_run_length_encode(lf_context *context, lf_array *keys,
                                                   lf_run_measure measure, lf_ptype type,
                                                   const lf_compact_options *options,
                                                   lf_stream stream, lf_array **out_keys,
                                                   lf_array **out_measures, lf_error *err);

/* Results: the keys, the measures, the count. */
LF_API LF_NODISCARD lf_status lf_prepare_run_length_encode(lf_context *context, lf_array *keys,
                                                           lf_run_measure measure, lf_ptype type,
                                                           const lf_compact_options *options,
                                                           lf_plan **out, lf_error *err);

/* The key of each such run, and the sum, min, max, count or mean of the `values` beside it, with
 * the types and rules of lf_aggregate. Float sums have the same bits on every run on one device.
 *
 * Only adjacent rows form a run, so a key that comes back later gives another row. For keys that
 * are not sorted, use lf_query with `group_by`. */
LF_API LF_NODISCARD lf_status lf_reduce_by_key(lf_context *context, lf_array *keys,
                                               lf_array *values, lf_aggregate aggregate,
                                               const lf_compact_options *options, lf_stream stream,
                                               lf_array **out_keys, lf_array **out_aggregates,
                                               lf_error *err);

/* Results: the keys, the aggregates, the count. */
LF_API LF_NODISCARD lf_status lf_prepare_reduce_by_key(lf_context *context, lf_array *keys,
                                                       lf_array *values, lf_aggregate aggregate,
                                                       const lf_compact_options *options,
                                                       lf_plan **out, lf_error *err);

#endif
