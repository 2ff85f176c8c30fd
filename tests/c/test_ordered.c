/* Prefix sum, filter, run-length encode and reduce by key, against scalar loops. */
#include "check.h"

#include <math.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define OPTIONS(...) (&(lf_compact_options){sizeof(lf_compact_options), __VA_ARGS__})
#define SUMS(...) (&(lf_prefix_sum_options){sizeof(lf_prefix_sum_options), __VA_ARGS__})

__extension__ typedef __int128 i128;

/* Past 32 blocks of small inputs, so that the chain has two levels. */
enum { ROWS = 300007 };

typedef struct column {
    lf_ptype type;
    size_t rows;
    uint8_t *values, *valid; /* `valid` may be NULL */
} column;

static lf_array *keys_out, *values_out;

#define RUNS(function, ...)                                                                        \
    (OK(function(__VA_ARGS__, NULL, &keys_out, &values_out, &err)), own(keys_out), own(values_out))

static size_t size_of(lf_ptype type)
{
    return type == LF_BOOL ? 1 : width_of(type);
}

static uint8_t *coin_runs(size_t rows, unsigned longest)
{
    uint8_t *bits = host_bytes(rows);

    for (size_t i = 1; i < rows; i++)
        bits[i] = random_bits() % longest ? bits[i - 1] : !bits[i - 1];
    return bits;
}

/* Adjacent runs differ in one bit, anywhere in the key. */
static column runs_of(lf_ptype type, size_t rows, unsigned longest)
{
    const size_t size = size_of(type);
    const column c = {type, rows, host_bytes(rows * size)};

    for (size_t i = 1, left = random_bits() % longest; i < rows; i++) {
        memcpy(c.values + i * size, c.values + (i - 1) * size, size);
        if (left--)
            continue;
        c.values[i * size + random_bits() % size] ^= 1 << (type == LF_BOOL ? 0 : random_bits() % 8);
        left = random_bits() % longest;
    }
    return c;
}

static lf_array *with_nulls(lf_array *array, column c)
{
    return c.valid ? MAKE(lf_array_masked, array, booleans(c.valid, c.rows)) : array;
}

static lf_array *array_of(column c)
{
    return with_nulls(
        c.type == LF_BOOL ? booleans(c.values, c.rows) : plain(c.type, c.values, c.rows), c);
}

/* Chunks that are in turn aligned, unaligned and a dictionary, cut at random rows. */
static lf_array *mixed(column c)
{
    const size_t size = size_of(c.type);
    enum { CHUNKS = 9 };
    lf_array *chunks[CHUNKS];

    for (size_t i = 0, at = 0, rows; i < CHUNKS; i++, at += rows) {
        const uint8_t *values = c.values + at * size;

        rows = i + 1 == CHUNKS ? c.rows - at : i == 4 ? 1 : random_bits() % (c.rows / 8);
        chunks[i] = MAKE(lf_array_wrap, c.type,
                         on_device(values, rows * size, i % 3 == 1 ? size : 0), rows);
        if (i % 3 == 2) {
            lf_array *codes = MAKE(lf_array_sequence, LF_U32, 0, 1, rows);

            chunks[i] = MAKE(lf_array_dict, codes, chunks[i]);
        }
    }
    return with_nulls(MAKE(lf_array_chunked, chunks, CHUNKS), c);
}

static bool is_valid(column c, size_t row)
{
    return !c.valid || c.valid[row];
}

static bool ends_run(column c, size_t row)
{
    const size_t size = size_of(c.type);

    return row + 1 == c.rows || is_valid(c, row) != is_valid(c, row + 1) ||
           (is_valid(c, row) &&
            memcmp(c.values + row * size, c.values + (row + 1) * size, size) != 0);
}

/* The rows of `c` where `mask` holds, or without one those that end a run. */
static void expect_rows(lf_array *got, column c, const uint8_t *mask)
{
    const size_t size = size_of(c.type);
    uint8_t *values = host_bytes(c.rows * size), *valid = host_bytes(c.rows);
    size_t count = 0;

    for (size_t i = 0; i < c.rows; i++) {
        if (mask ? mask[i] : ends_run(c, i)) {
            memcpy(values + count * size, c.values + i * size, size);
            valid[count++] = is_valid(c, i);
        }
    }
    EXPECT(got, c.type, values, valid, count);
}

static void expect_measures(lf_array *got, column c, lf_run_measure measure, lf_ptype type)
{
    uint8_t *measures = host_bytes(c.rows * 8 + 8);
    size_t count = 0;

    for (uint64_t i = 0, start = 0; i < c.rows; i++) {
        if (ends_run(c, i)) {
            memcpy(measures + count++ * width_of(type), &(uint64_t){i + 1 - start}, 8);
            start = measure == LF_RUN_LENGTHS ? i + 1 : 0;
        }
    }
    EXPECT(got, type, measures, NULL, count);
}

static void check_encoding(lf_array *array, column c, lf_run_measure measure, lf_ptype type)
{
    RUNS(lf_run_length_encode, context, array, measure, type, NULL);
    expect_rows(keys_out, c, NULL);
    expect_measures(values_out, c, measure, type);
}

static lf_array *result(lf_plan *plan, size_t index)
{
    return MAKE(lf_plan_result, plan, index);
}

static void runs_of_every_width(void)
{
    static const lf_ptype types[] = {LF_I8, LF_F16, LF_F32, LF_U64, LF_I128, LF_BOOL};
    static const unsigned longest[] = {1, 2, 16, 20000};

    for (size_t t = 0; t < COUNT(types); t++) {
        for (size_t k = 0; k < COUNT(longest); k++) {
            const column c = runs_of(types[t], k == 3 ? ROWS : 20011, longest[k]);

            check_encoding(array_of(c), c, LF_RUN_LENGTHS, LF_I32);
        }
    }
}

static void runs_at_the_edges_of_tiles(void)
{
    static const size_t lengths[] = {0, 1, 2, 1023, 1024, 1025, 2047, 2048, 2049, 65536, 65537};

    for (size_t i = 0; i < COUNT(lengths); i++) {
        for (unsigned longest = 1; longest; longest <<= 31) {
            const column c = runs_of(LF_I32, lengths[i], longest);

            check_encoding(array_of(c), c, LF_RUN_LENGTHS, LF_U32);
        }
    }
}

/* Inputs of 8 MiB and more get larger blocks on a GPU. */
static void runs_in_large_blocks(void)
{
    for (lf_ptype type = LF_U8; type <= LF_U64; type++) {
        column c = runs_of(type, (8 << 20) / width_of(type) + 77, 3000);

        memcpy(c.values + 80000, runs_of(type, 70000, 2).values, 70000 * width_of(type));
        RUNS(lf_run_length_encode, context, array_of(c), LF_RUN_LENGTHS, LF_I64, OPTIONS(c.rows));
        expect_rows(keys_out, c, NULL);
        expect_measures(values_out, c, LF_RUN_LENGTHS, LF_I64);
    }
}

static void runs_cross_chunks_and_nulls(void)
{
    for (unsigned longest = 3; longest < 100000; longest *= 150) {
        column c = runs_of(LF_I16, ROWS, longest);
        lf_array *halves[] = {plain(LF_I16, c.values, 9001),
                              plain(LF_I16, c.values + 18002, ROWS - 9001)};

        check_encoding(MAKE(lf_array_chunked, halves, 2), c, LF_RUN_LENGTHS, LF_I32);
        check_encoding(mixed(c), c, LF_RUN_LENGTHS, LF_I32);
        c.valid = coin_runs(ROWS, longest);
        check_encoding(mixed(c), c, LF_RUN_ENDS, LF_U64);
    }
}

static void float_keys_are_equal_by_their_bits(void)
{
    const float keys[] = {NAN, NAN, 0.0f, -0.0f};

    RUNS(lf_run_length_encode, context, plain(LF_F32, keys, 4), LF_RUN_LENGTHS, LF_I32, NULL);
    EXPECT(keys_out, LF_F32, keys + 1, NULL, 3);
    EXPECT(values_out, LF_I32, ((int32_t[]){2, 1, 1}), NULL, 3);
}

static void stored_runs_are_merged_and_cut(void)
{
    enum { STORED = 500, EACH = 40, ALL = STORED * EACH };
    column values = runs_of(LF_I32, STORED, 3),
           c = {LF_I32, ALL, host_bytes((size_t)ALL * 4), host_bytes(ALL)};
    uint16_t ends[STORED];
    lf_array *stored, *parts[3];

    values.valid = coin_runs(STORED, 4);
    for (size_t i = 0; i < ALL; i++) {
        ends[i / EACH] = (uint16_t)(i + 1);
        memcpy(c.values + i * 4, values.values + i / EACH * 4, 4);
        c.valid[i] = values.valid[i / EACH];
    }
    stored = array_of(values);
    stored = MAKE(lf_array_run_end, plain(LF_U16, ends, STORED), stored, 0, ALL);
    parts[0] = MAKE(lf_array_slice, stored, 0, 8000);
    parts[1] = array_of((column){LF_I32, 50, c.values + 32000, c.valid + 8000});
    parts[2] = MAKE(lf_array_slice, stored, 8050, 7001);
    c.rows = 15051;
    stored = MAKE(lf_array_chunked, parts, 3);
    check_encoding(stored, c, LF_RUN_LENGTHS, LF_I32);
    check_encoding(stored, c, LF_RUN_ENDS, LF_I64);

    ends[7] = ends[6];
    stored = array_of(values);
    stored = MAKE(lf_array_run_end, plain(LF_U16, ends, STORED), stored, 0, ALL);
    FAILS(lf_run_length_encode(context, stored, LF_RUN_LENGTHS, LF_I32, NULL, NULL, &keys_out,
                               &values_out, &err),
          LF_CORRUPT, "ascending");
}

static void runs_past_32_bits_take_no_time(void)
{
    const uint64_t ends[] = {5, (UINT64_C(1) << 32) + 10, UINT64_C(1) << 40};
    const uint8_t values[] = {1, 2, 2};
    lf_array *stored = plain(LF_U8, values, 3), *threes;

    stored = MAKE(lf_array_run_end, plain(LF_U64, ends, 3), stored, 0, ends[2]);
    RUNS(lf_run_length_encode, context, stored, LF_RUN_LENGTHS, LF_I64, NULL);
    EXPECT(keys_out, LF_U8, values, NULL, 2);
    EXPECT(values_out, LF_I64, ((uint64_t[]){5, ends[2] - 5}), NULL, 2);
    threes = MAKE(lf_array_constant, LF_I8, &(int8_t){-3}, ends[2]);
    RUNS(lf_reduce_by_key, context, stored, threes, LF_AGGREGATE_SUM, NULL);
    EXPECT(values_out, LF_I64, ((uint64_t[]){(uint64_t)-15, 15 - 3 * ends[2]}), NULL, 2);
    FAILS(lf_run_length_encode(context, stored, LF_RUN_LENGTHS, LF_U32, NULL, NULL, &keys_out,
                               &values_out, &err),
          LF_ARITHMETIC,
          "overflow: an exact result does not fit its type; for a sum, cast the values to i128 or "
          "f64, and for the lengths of runs, ask for a wider type");
    CHECK(!keys_out && !values_out);
}

static lf_output *output_of(size_t bytes)
{
    lf_output *output = host_bytes(sizeof *output);
    const lf_memory memory =
        on_device(memset(host_bytes(bytes + 64), 0x5a, bytes + 64), bytes + 64, 0);

    *output = (lf_output){sizeof *output, (void *)memory.data, bytes};
    return output;
}

static void check_not_overrun(const lf_output *output)
{
    const uint8_t *after = to_host((char *)output->values + output->values_bytes, 64);

    for (size_t i = 0; i < 64; i++)
        CHECK(after[i] == 0x5a);
}

static void small_outputs_are_errors_and_never_overrun(void)
{
    const column c = runs_of(LF_I32, 5000, 1);
    lf_output *keys = output_of(20000), *lengths = output_of(19996), *sums = output_of(80);
    lf_array *array = array_of(c), *all = MAKE(lf_array_constant, LF_BOOL, &(uint8_t){1}, 5000);

    FAILS(lf_run_length_encode(context, array, LF_RUN_LENGTHS, LF_I32,
                               OPTIONS(.into = {keys, lengths}), NULL, &keys_out, &values_out,
                               &err),
          LF_INVALID, "does not fit");
    FAILS(lf_reduce_by_key(context, array, array, LF_AGGREGATE_SUM, OPTIONS(.into = {keys, sums}),
                           NULL, &keys_out, &values_out, &err),
          LF_INVALID, "does not fit");
    FAILS(lf_filter(context, array, all, OPTIONS(.into = {lengths}), NULL, &made, &err), LF_INVALID,
          "does not fit");
    FAILS(lf_prefix_sum(context, array, SUMS(.into = keys), NULL, &made, &err), LF_INVALID,
          "holds 2500 rows");
    check_not_overrun(lengths);
    check_not_overrun(sums);
    RUNS(lf_run_length_encode, context, array, LF_RUN_LENGTHS, LF_I32, OPTIONS(.into = {keys}));
    CHECK(memcmp(to_host(keys->values, 20000), c.values, 20000) == 0);
    check_not_overrun(keys);
    FAILS(lf_filter(context, keys_out, all, OPTIONS(.into = {keys}), NULL, &made, &err), LF_INVALID,
          "cannot work in place");
    FAILS(lf_run_length_encode(context, array, LF_RUN_LENGTHS, LF_I32,
                               OPTIONS(.into = {keys, keys}), NULL, &keys_out, &values_out, &err),
          LF_INVALID, "two outputs overlap");
}

static column small_numbers(size_t rows)
{
    const column c = {LF_I32, rows, host_bytes(rows * 4)};

    for (size_t i = 0; i < rows; i++)
        ((int32_t *)c.values)[i] = (int32_t)(random_bits() % 2001) - 1000;
    return c;
}

static void check_aggregate(column keys, lf_array *key_array, column c, lf_aggregate aggregate)
{
    const bool is_extreme = aggregate == LF_AGGREGATE_MIN || aggregate == LF_AGGREGATE_MAX;
    uint8_t *expected = host_bytes(c.rows * 8), *valid = host_bytes(c.rows);
    int64_t total = 0;
    size_t count = 0;

    for (size_t i = 0; i < c.rows; i++) {
        const int32_t x = ((int32_t *)c.values)[i];

        if (is_valid(c, i) && !is_extreme)
            total += aggregate == LF_AGGREGATE_SUM ? x : 1;
        else if (is_valid(c, i) &&
                 (!valid[count] || (x < total) == (aggregate == LF_AGGREGATE_MIN)))
            total = x;
        valid[count] |= is_valid(c, i) || aggregate == LF_AGGREGATE_COUNT;
        if (ends_run(keys, i)) {
            memcpy(expected + count++ * (is_extreme ? 4 : 8), &total, 8);
            total = 0;
        }
    }
    RUNS(lf_reduce_by_key, context, key_array, array_of(c), aggregate, OPTIONS(c.rows));
    expect_rows(keys_out, keys, NULL);
    EXPECT(values_out, is_extreme ? LF_I32 : LF_I64, expected, valid, count);
}

static void aggregates_by_key(void)
{
    for (unsigned longest = 4; longest < 100000; longest *= 100) {
        const column keys = runs_of(LF_I32, 70001, longest);
        column c = small_numbers(keys.rows);

        check_aggregate(keys, mixed(keys), c, LF_AGGREGATE_SUM);
        check_aggregate(keys, array_of(keys), c, LF_AGGREGATE_COUNT);
        c.valid = coin_runs(c.rows, longest);
        for (lf_aggregate aggregate = 0; aggregate <= LF_AGGREGATE_COUNT; aggregate++)
            check_aggregate(keys, array_of(keys), c, aggregate);
    }
}

static void constants_by_key(void)
{
    lf_array *keys = plain(LF_I32, (int32_t[]){7, 7, 7, 8}, 4);
    lf_array *values = MAKE(lf_array_constant, LF_I64, &(int64_t){INT64_MIN / 3}, 4);

    RUNS(lf_reduce_by_key, context, keys, values, LF_AGGREGATE_SUM, NULL);
    EXPECT(values_out, LF_I64, ((int64_t[]){INT64_MIN / 3 * 3, INT64_MIN / 3}), NULL, 2);
    RUNS(lf_reduce_by_key, context, keys, values, LF_AGGREGATE_MAX, NULL);
    EXPECT(values_out, LF_I64, ((int64_t[]){INT64_MIN / 3, INT64_MIN / 3}), NULL, 2);
    values = MAKE(lf_array_constant, LF_I64, &(int64_t){INT64_MIN / 3 - 1}, 4);
    FAILS(lf_reduce_by_key(context, keys, values, LF_AGGREGATE_SUM, NULL, NULL, &keys_out,
                           &values_out, &err),
          LF_ARITHMETIC, "overflow");
}

static void only_the_whole_sum_of_a_run_must_fit(void)
{
    const i128 root = 10000000000000000000u, most = root * root - 1;
    lf_array *keys = plain(LF_I32, (int32_t[]){7, 7, 7, 8}, 4), *values;

    values = plain(LF_I64, (int64_t[]){INT64_MAX, 5, -6, INT64_MIN}, 4);
    RUNS(lf_reduce_by_key, context, keys, values, LF_AGGREGATE_SUM, NULL);
    EXPECT(values_out, LF_I64, ((int64_t[]){INT64_MAX - 1, INT64_MIN}), NULL, 2);
    values = plain(LF_I64, (int64_t[]){INT64_MAX, 5, -4, 0}, 4);
    FAILS(lf_reduce_by_key(context, keys, values, LF_AGGREGATE_SUM, NULL, NULL, &keys_out,
                           &values_out, &err),
          LF_ARITHMETIC, "overflow");
    values = MAKE(lf_array_annotated, plain(LF_I128, (i128[]){most, most, -most, -1}, 4), "d:38,2");
    RUNS(lf_reduce_by_key, context, keys, values, LF_AGGREGATE_SUM, NULL);
    EXPECT(values_out, LF_I128, ((i128[]){most, -1}), NULL, 2);
    values = MAKE(lf_array_annotated, plain(LF_I128, (i128[]){most, 1, 0, 0}, 4), "d:38,2");
    FAILS(lf_reduce_by_key(context, keys, values, LF_AGGREGATE_SUM, NULL, NULL, &keys_out,
                           &values_out, &err),
          LF_ARITHMETIC, "overflow");
}

static void nan_wins_and_zeros_have_an_order(void)
{
    lf_array *keys = plain(LF_I32, (int32_t[]){1, 1, 2, 2, 3, 3}, 6);
    lf_array *values = plain(LF_F64, (double[]){-NAN, 4, 0.0, -0.0, -INFINITY, -2}, 6);

    RUNS(lf_reduce_by_key, context, keys, values, LF_AGGREGATE_MIN, NULL);
    EXPECT(values_out, LF_F64, ((double[]){NAN, -0.0, -INFINITY}), NULL, 3);
    RUNS(lf_reduce_by_key, context, keys, values, LF_AGGREGATE_MAX, NULL);
    EXPECT(values_out, LF_F64, ((double[]){NAN, 0.0, -2}), NULL, 3);
}

static void float_sums_repeat(void)
{
    enum { LONG = 100000 };
    double *values = host_bytes((size_t)LONG * 8), first = 0;
    lf_output *sum = output_of(8);
    lf_array *keys = plain(LF_I32, host_bytes((size_t)LONG * 4), LONG);
    long double exact = 0;
    lf_plan *plan;

    for (size_t i = 0; i < LONG; i++)
        exact += values[i] = ldexp((double)random_bits(), -(int)(random_bits() % 40));
    OK(lf_prepare_reduce_by_key(context, keys, plain(LF_F64, values, LONG), LF_AGGREGATE_SUM,
                                OPTIONS(.into = {NULL, sum}), &plan, &err));
    for (int i = 0; i < 8; i++) {
        OK(lf_plan_run(plan, NULL, &err));
        OK(lf_plan_wait(plan, &err));
        first = i ? first : *(double *)to_host(sum->values, 8);
        EXPECT(result(plan, 1), LF_F64, &first, NULL, 1);
    }
    CHECK(fabsl(first / exact - 1) < 1e-12);
    lf_plan_release(plan);
}

static void check_prefix_sums(lf_array *array, column c, bool exclusive, bool keep_type)
{
    uint8_t *expected = host_bytes(c.rows * 8 + 8);
    int64_t sum = 0;

    for (size_t i = 0; i < c.rows; i++) {
        const int64_t next = sum + (is_valid(c, i) ? ((int32_t *)c.values)[i] : 0);

        memcpy(expected + i * (keep_type ? 4 : 8), exclusive ? &sum : &next, 8);
        sum = next;
    }
    EXPECT(MAKE(lf_prefix_sum, context, array, SUMS(exclusive, keep_type), NULL),
           keep_type ? LF_I32 : LF_I64, expected, c.valid, c.rows);
}

static void prefix_sums(void)
{
    static const size_t lengths[] = {0, 1, 1025, 2048, (1 << 21) + 4099};
    column c = small_numbers(ROWS);

    for (size_t i = 0; i < COUNT(lengths); i++) {
        const column own_rows = small_numbers(lengths[i]);

        check_prefix_sums(array_of(own_rows), own_rows, false, true);
    }
    check_prefix_sums(mixed(c), c, false, true);
    c.valid = coin_runs(ROWS, 5);
    check_prefix_sums(array_of(c), c, true, false);
    EXPECT(MAKE(lf_prefix_sum, context, booleans((uint8_t[]){1, 0, 1}, 3), NULL, NULL), LF_I64,
           ((int64_t[]){1, 1, 2}), NULL, 3);
    EXPECT(MAKE(lf_prefix_sum, context, plain(LF_F32, (float[]){0x1p30f, 0.5f}, 2), NULL, NULL),
           LF_F64, ((double[]){0x1p30, 0x1p30 + 0.5}), NULL, 2);
}

static void prefix_sums_in_place_and_at_their_limit(void)
{
    lf_array *array = plain(LF_U8, (uint8_t[]){200, 55, 1}, 3);
    const lf_memory memory = on_device((int32_t[]){1, 2, 3, 4}, 16, 4);
    lf_output into = {sizeof into, (void *)memory.data, 16};

    EXPECT(MAKE(lf_prefix_sum, context, array, SUMS(true, true), NULL), LF_U8,
           ((uint8_t[]){0, 200, 255}), NULL, 3);
    FAILS(lf_prefix_sum(context, array, SUMS(false, true), NULL, &made, &err), LF_ARITHMETIC,
          "overflow");
    array = MAKE(lf_array_wrap, LF_I32, memory, 4);
    MAKE(lf_prefix_sum, context, array, SUMS(false, true, &into), NULL);
    EXPECT(array, LF_I32, ((int32_t[]){1, 3, 6, 10}), NULL, 4);
    into.values = (char *)into.values + 4;
    array = MAKE(lf_array_slice, array, 0, 3);
    FAILS(lf_prefix_sum(context, array, SUMS(false, true, &into), NULL, &made, &err), LF_INVALID,
          "overlaps");
}

static void a_prefix_sum_may_not_overwrite_its_input_count(void)
{
    const lf_memory memory = on_device(&(uint64_t){2}, 8, 0);
    const lf_output into = {sizeof into, (void *)memory.data, 8};
    lf_array *count = MAKE(lf_array_wrap, LF_U64, memory, 1);
    lf_array *array = plain(LF_I32, (int32_t[]){1, 2}, 2);

    FAILS(lf_prefix_sum(context, array, SUMS(false, true, &into, count), NULL, &made, &err),
          LF_INVALID, "overlaps");
}

static void filter_one_column(void)
{
    static const lf_ptype types[] = {LF_U8, LF_I32, LF_I256, LF_BOOL};

    for (size_t t = 0; t < COUNT(types); t++) {
        for (unsigned longest = 2; longest < 10000; longest *= 2000) {
            column c = runs_of(types[t], 70001, 1);
            const uint8_t *mask = coin_runs(c.rows, longest);
            lf_array *array, *mask_array = booleans(mask, c.rows);

            c.valid = t == 1 ? coin_runs(c.rows, 3) : NULL;
            array = t == 0 ? mixed(c) : array_of(c);
            expect_rows(MAKE(lf_filter, context, array, mask_array, NULL, NULL), c, mask);
            expect_rows(MAKE(lf_filter, context, array, mask_array, OPTIONS(c.rows), NULL), c,
                        mask);
        }
    }
}

static void filter_a_table_by_a_mask_with_nulls(void)
{
    const column a = runs_of(LF_U8, 40000, 1), b = runs_of(LF_I32, 40000, 1);
    const column mask = {LF_BOOL, a.rows, coin_runs(a.rows, 9), coin_runs(a.rows, 700)};
    lf_array *fields[] = {mixed(a), array_of(b), array_of(mask)};
    lf_array *table = MAKE(lf_array_struct, (const char *[]){"a", "b", "mask"}, fields, 3);
    uint8_t *kept = host_bytes(a.rows);

    for (size_t i = 0; i < a.rows; i++)
        kept[i] = mask.values[i] & mask.valid[i];
    for (size_t capacity = 0; capacity <= a.rows; capacity += a.rows) {
        lf_array *got = MAKE(lf_filter, context, table, fields[2], OPTIONS(capacity), NULL);

        expect_rows(lf_array_field(got, 0), a, kept);
        expect_rows(lf_array_field(got, 1), b, kept);
        expect_rows(lf_array_field(got, 2), mask, kept);
    }
    FAILS(lf_filter(context, table, fields[2], OPTIONS(10), NULL, &made, &err), LF_INVALID,
          "does not fit");
    FAILS(lf_filter(context, table, fields[1], NULL, NULL, &made, &err), LF_INVALID,
          "expected booleans");
    FAILS(lf_filter(context, table, booleans(kept, 5), NULL, NULL, &made, &err), LF_INVALID,
          "5 rows, not 40000");
}

static void dropped_rows_raise_nothing(void)
{
    lf_array *x = plain(LF_I32, (int32_t[]){4, 0, 6, 0}, 4),
             *one = plain(LF_U64, &(uint64_t){1}, 1);
    lf_array *table = MAKE(lf_array_struct, (const char *[]){"x"}, &x, 1);
    lf_array *remainders = MAKE(lf_array_eval, "14 % x", table),
             *mask = MAKE(lf_array_eval, "x <> 0", table);

    for (size_t capacity = 0; capacity <= 4; capacity += 4)
        EXPECT(MAKE(lf_filter, context, remainders, mask, OPTIONS(capacity), NULL), LF_I32,
               ((int32_t[]){2, 2}), NULL, 2);
    RUNS(lf_run_length_encode, context, remainders, LF_RUN_ENDS, LF_I32,
         OPTIONS(.input_count = one));
    EXPECT(values_out, LF_I32, &(int32_t){1}, NULL, 1);
    FAILS(lf_prefix_sum(context, remainders, NULL, NULL, &made, &err), LF_ARITHMETIC, "division");
}

static void plans_chain_with_no_wait(void)
{
    for (int keeps = 0; keeps < 2; keeps++) {
        const column c = runs_of(LF_I16, 50000, 30);
        const uint8_t *mask = keeps ? coin_runs(c.rows, 4) : host_bytes(c.rows);
        column kept = {LF_I16, 0, host_bytes(c.rows * 2)};
        int64_t *ends = host_bytes(c.rows * 8);
        lf_array *array = array_of(c), *count;
        lf_plan *plans[3];
        size_t runs = 0;

        OK(lf_prepare_filter(context, array, booleans(mask, c.rows), NULL, &plans[0], &err));
        count = result(plans[0], 1);
        OK(lf_prepare_run_length_encode(context, result(plans[0], 0), LF_RUN_LENGTHS, LF_I32,
                                        OPTIONS(.input_count = count), &plans[1], &err));
        count = result(plans[1], 2);
        OK(lf_prepare_prefix_sum(context, result(plans[1], 1), SUMS(.input_count = count),
                                 &plans[2], &err));
        for (size_t i = 0; i < 6; i++)
            OK(i < 3 ? lf_plan_run(plans[i], NULL, &err) : lf_plan_wait(plans[i - 3], &err));
        for (size_t i = 0; i < c.rows; i++)
            if (mask[i])
                memcpy(kept.values + 2 * kept.rows++, c.values + 2 * i, 2);
        for (size_t i = 0; i < kept.rows; i++)
            if (ends_run(kept, i))
                ends[runs++] = (int64_t)i + 1;
        expect_rows(result(plans[1], 0), kept, NULL);
        EXPECT(count, LF_U64, &runs, NULL, 1);
        array = result(plans[2], 0);
        EXPECT(MAKE(lf_array_slice, array, 0, runs), LF_I64, ends, NULL, runs);
        for (size_t i = 0; i < 3; i++)
            lf_plan_release(plans[i]);
    }
}

int main(int argc, char **argv)
{
    RUN(runs_of_every_width);
    RUN(runs_at_the_edges_of_tiles);
    RUN(runs_in_large_blocks);
    RUN(runs_cross_chunks_and_nulls);
    RUN(float_keys_are_equal_by_their_bits);
    RUN(stored_runs_are_merged_and_cut);
    RUN(runs_past_32_bits_take_no_time);
    RUN(small_outputs_are_errors_and_never_overrun);
    RUN(aggregates_by_key);
    RUN(constants_by_key);
    RUN(only_the_whole_sum_of_a_run_must_fit);
    RUN(nan_wins_and_zeros_have_an_order);
    RUN(float_sums_repeat);
    RUN(prefix_sums);
    RUN(prefix_sums_in_place_and_at_their_limit);
    RUN(a_prefix_sum_may_not_overwrite_its_input_count);
    RUN(filter_one_column);
    RUN(filter_a_table_by_a_mask_with_nulls);
    RUN(dropped_rows_raise_nothing);
    RUN(plans_chain_with_no_wait);
    return 0;
}
