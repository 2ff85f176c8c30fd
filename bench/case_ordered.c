/* The primitives that keep row order, beside CUB. Keys are built from their runs, so those are the
 * expected result. Both sides are checked. */
#include "bench.h"
#include "peers/ordered.h"

#include "ops/ops.h"
#include "plan/plan.h"

#include <string.h>

static const unsigned longest_runs[] = {2, 16, 256};

/* The next smaller size, or 0. */
static size_t smaller(size_t rows)
{
    return rows >= (size_t)1 << 20 ? rows / 16 : 0;
}

static void put(void *values, lf_ptype type, size_t i, int64_t value)
{
    if (type == LF_I32)
        ((int32_t *)values)[i] = (int32_t)value;
    else if (type == LF_I64)
        ((int64_t *)values)[i] = value;
    else if (type == LF_F32)
        ((float *)values)[i] = (float)value;
    else
        ((double *)values)[i] = (double)value;
}

/* Small, and with sums that are too, so that floats add exactly in any order. */
static int64_t value_at(size_t row)
{
    return (int64_t)(bench_noise(row + 1) % 1000) - (int64_t)(bench_noise(row) % 1000);
}

static int64_t sum_before(size_t row)
{
    return (int64_t)(bench_noise(row) % 1000) - (int64_t)(bench_noise(0) % 1000);
}

typedef struct peer_call {
    ordered_peer *peer;
    ordered_job job;
} peer_call;

static void run_peer(lf_scope *s, void *arg, lf_stream stream)
{
    peer_call *call = arg;

    if (call->peer(&call->job) != 0)
        bench_fail("CUB failed");
}

/* Times CUB, if it is there, and checks one of its outputs. */
static void time_peer(const char *name, ordered_job job, const void *out, const void *expected,
                      size_t out_bytes, uint64_t bytes)
{
    peer_call call = {(ordered_peer *)bench_peer(name), job};

    if (!call.peer)
        return;
    call.job.count = bench_device(sizeof(int64_t));
    run_peer(&scope, &call, NULL);
    call.job.scratch = bench_device(call.job.scratch_bytes);
    bench_time("cub", LF_TIME_COLD, run_peer, &call, bytes);
    bench_check_memory(out, expected, out_bytes);
}

typedef struct runs {
    lf_ptype key_type, value_type;
    size_t rows, count;
    uint32_t *ends;
    uint8_t *keys;
    void *values, *expected;
    lf_array *array;
} runs;

/* The lowest bit tells adjacent keys apart. No part of one is a NaN, which CUB would split. */
static void tame_keys(void *arg, size_t from, size_t to)
{
    const runs *r = arg;
    const size_t size = lf_ptype_size(r->key_type);

    for (size_t i = from; i < to; i++) {
        r->keys[i * size] = (uint8_t)((r->keys[i * size] & ~1u) | (i & 1));
        for (size_t top = 3; top < size; top += 4)
            r->keys[i * size + top] &= 0xbf;
    }
}

static runs make_runs(lf_ptype key_type, lf_ptype value_type, size_t rows, unsigned longest)
{
    runs r = {key_type, value_type, rows, .ends = bench_random(rows * 4 / longest * 3 + 4096)};
    lf_array *ends, *keys;

    for (uint64_t row = 0; row < rows; r.count++) {
        row = LF_MIN(row + 1 + ((uint64_t)r.ends[r.count] * longest >> 32), rows);
        r.ends[r.count] = (uint32_t)row;
    }
    r.keys = bench_random(lf_ptype_bytes(key_type, r.count));
    r.expected = bench_host(r.count * 8);
    bench_for(r.count, tame_keys, &r);
    ends = bench_column(LF_U32, r.ends, r.count);
    keys = bench_column(key_type, r.keys, r.count);
    keys = MAKE(lf_array_run_end, ends, keys, 0, rows);
    r.array = MAKE(lf_decode, context, keys, NULL);
    return r;
}

static void expect_lengths(void *arg, size_t from, size_t to)
{
    const runs *r = arg;

    for (size_t i = from; i < to; i++)
        put(r->expected, r->value_type, i, r->ends[i] - (i ? r->ends[i - 1] : 0));
}

static void expect_sums(void *arg, size_t from, size_t to)
{
    const runs *r = arg;

    for (size_t i = from; i < to; i++)
        put(r->expected, r->value_type, i,
            sum_before(r->ends[i]) - sum_before(i ? r->ends[i - 1] : 0));
}

/* The bytes of the keys, and of the results. */
static uint64_t traffic(const runs *r)
{
    return lf_ptype_bytes(r->key_type, r->rows + r->count) +
           lf_ptype_bytes(r->value_type, r->count);
}

static void check_and_time(const char *way, lf_plan *plan, const runs *r, uint64_t value_bytes)
{
    bench_check(plan, 0, r->keys, lf_ptype_bytes(r->key_type, r->count));
    bench_check(plan, 1, r->expected, lf_ptype_bytes(r->value_type, r->count));
    bench_plan(way, plan, traffic(r) + value_bytes);
}

static void time_runs_peer(const char *name, const runs *r, const lf_array *values)
{
    const ordered_job job = {r->key_type,
                             r->value_type,
                             lf_node_address(r->array->values),
                             values ? lf_node_address(values->values) : NULL,
                             bench_device(lf_ptype_bytes(r->key_type, r->count)),
                             bench_device(r->count * 8),
                             .rows = r->rows};

    time_peer(name, job, job.values_out, r->expected, lf_ptype_bytes(r->value_type, r->count),
              traffic(r) + (values ? lf_ptype_bytes(r->value_type, r->rows) : 0));
}

static void encode(lf_ptype key_type, lf_ptype length_type, size_t rows, unsigned longest)
{
    const bool is_basic = lf_is_signed(key_type) && length_type == LF_I32 && rows == bench_rows();
    runs r;

    if (!bench_case(is_basic, "rle type=%s lengths=%s longest=%u rows=%zu",
                    key_type == LF_U64 ? "c64" : lf_ptype_name(key_type),
                    lf_ptype_name(length_type), longest, rows))
        return;
    r = make_runs(key_type, length_type, rows, longest);
    bench_for(r.count, expect_lengths, &r);
    check_and_time(
        "lanefold",
        PREPARE(lf_prepare_run_length_encode, context, r.array, LF_RUN_LENGTHS, length_type, NULL),
        &r, 0);
    time_runs_peer("cub_run_length_encode", &r, NULL);
}

BENCH_SUITE(run_length_encode)
{
    static const lf_ptype types[] = {LF_I8,   LF_I16, LF_I32, LF_I64,
                                     LF_I128, LF_F32, LF_F64, LF_U64};

    for (size_t rows = bench_rows(); rows; rows = smaller(rows))
        for (lf_ptype length_type = LF_I32; length_type <= LF_I64; length_type++)
            for (size_t t = 0; t < LF_COUNT(types); t++)
                for (size_t k = 0; k < LF_COUNT(longest_runs); k++)
                    encode(types[t], length_type, rows, longest_runs[k]);
}

static void fill_values(void *arg, size_t from, size_t to)
{
    const runs *r = arg;

    for (size_t i = from; i < to; i++)
        put(r->values, r->value_type, i, value_at(i));
}

static lf_array *make_values(runs *r)
{
    r->values = bench_host(lf_ptype_bytes(r->value_type, r->rows));
    bench_for(r->rows, fill_values, r);
    return bench_column(r->value_type, r->values, r->rows);
}

static void sum_by_key(lf_ptype type, size_t rows, unsigned longest)
{
    lf_array *values;
    runs r;

    if (!bench_case(rows == bench_rows(), "bykey values=%s longest=%u rows=%zu",
                    lf_ptype_name(type), longest, rows))
        return;
    r = make_runs(LF_I32, type, rows, longest);
    values = make_values(&r);
    r.value_type = type == LF_I32 ? LF_I64 : type;
    bench_for(r.count, expect_sums, &r);
    check_and_time(
        "lanefold",
        PREPARE(lf_prepare_reduce_by_key, context, r.array, values, LF_AGGREGATE_SUM, NULL), &r,
        lf_ptype_bytes(type, rows));
    r.value_type = type;
    bench_for(r.count, expect_sums, &r);
    time_runs_peer("cub_reduce_by_key", &r, values);
}

static void sum_ones(unsigned longest)
{
    lf_array *ones;
    runs r;

    if (!bench_case(FULL, "bykey values=ones longest=%u", longest))
        return;
    r = make_runs(LF_I32, LF_I64, bench_rows(), longest);
    ones = MAKE(lf_array_constant, LF_I32, &(int32_t){1}, r.rows);
    bench_for(r.count, expect_lengths, &r);
    check_and_time(
        "lanefold",
        PREPARE(lf_prepare_reduce_by_key, context, r.array, ones, LF_AGGREGATE_SUM, NULL), &r, 0);
    check_and_time(
        "rle",
        PREPARE(lf_prepare_run_length_encode, context, r.array, LF_RUN_LENGTHS, LF_I64, NULL), &r,
        0);
}

BENCH_SUITE(reduce_by_key)
{
    for (size_t k = 0; k < LF_COUNT(longest_runs); k++) {
        for (size_t rows = bench_rows(); rows; rows = smaller(rows)) {
            sum_by_key(LF_I32, rows, longest_runs[k]);
            sum_by_key(LF_F64, rows, longest_runs[k]);
        }
        sum_ones(longest_runs[k]);
    }
}

static void filter(size_t rows, unsigned percent)
{
    const uint32_t below = UINT32_MAX / 100 * percent;
    uint32_t *values;
    size_t kept = 0;
    lf_array *array, *mask;
    ordered_job job;
    lf_plan *plan;

    if (!bench_case(rows == bench_rows(), "filter keep=%u%% rows=%zu", percent, rows))
        return;
    values = bench_random(rows * 4);
    array = MAKE(lf_decode, context, bench_column(LF_U32, values, rows), NULL);
    for (size_t i = 0; i < rows; i++) {
        values[kept] = values[i];
        kept += values[i] < below;
    }
    mask = lf_make_numbers(
        &scope,
        lf_node_binary(&scope, LF_LT, array->values, lf_node_literal(&scope, array->values, below)),
        NULL);
    plan = PREPARE(lf_prepare_filter, context, array, mask, NULL);
    bench_check(plan, 0, values, kept * 4);
    bench_plan("lanefold", plan, (rows + kept) * 4);
    job = (ordered_job){.keys = lf_node_address(array->values),
                        .keys_out = bench_device(kept * 4),
                        .rows = rows,
                        .below = below};
    time_peer("cub_filter", job, job.keys_out, values, kept * 4, (rows + kept) * 4);
}

BENCH_SUITE(filter)
{
    for (size_t rows = bench_rows(); rows; rows = smaller(rows)) {
        filter(rows, 1);
        filter(rows, 50);
    }
}

static void expect_prefix_sums(void *arg, size_t from, size_t to)
{
    const runs *r = arg;

    for (size_t i = from; i < to; i++)
        put(r->expected, r->value_type, i, sum_before(i + 1));
}

static void prefix_sum(lf_ptype type, size_t rows)
{
    const lf_prefix_sum_options options = {sizeof options, .keep_type = true};
    const size_t bytes = lf_ptype_bytes(type, rows);
    runs r = {.value_type = type, .rows = rows};
    lf_array *values;
    ordered_job job;
    lf_plan *plan;

    if (!bench_case(rows == bench_rows(), "prefix type=%s rows=%zu", lf_ptype_name(type), rows))
        return;
    values = make_values(&r);
    r.expected = bench_host(bytes);
    bench_for(rows, expect_prefix_sums, &r);
    plan = PREPARE(lf_prepare_prefix_sum, context, values, &options);
    bench_check(plan, 0, r.expected, bytes);
    bench_plan("lanefold", plan, 2 * bytes);
    job = (ordered_job){.value_type = type,
                        .values = lf_node_address(values->values),
                        .values_out = bench_device(bytes),
                        .rows = rows};
    time_peer("cub_prefix_sum", job, job.values_out, r.expected, bytes, 2 * bytes);
}

BENCH_SUITE(prefix_sum)
{
    static const lf_ptype types[] = {LF_I32, LF_I64, LF_F32, LF_F64};

    for (size_t rows = bench_rows(); rows; rows = smaller(rows))
        for (size_t t = 0; t < LF_COUNT(types); t++)
            prefix_sum(types[t], rows);
}
