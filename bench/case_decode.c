/* Decoding, encoding by encoding. Random bytes are valid packed data, and scalar loops give the
 * expected rows. */
#include "bench.h"

#include "plan/launch.h"

#include <string.h>

#define CHUNKS 2048

static const lf_ptype words[] = {LF_U8, LF_U16, LF_U32, LF_U64};

static uint64_t get(const void *values, size_t size, size_t i)
{
    return size == 1   ? ((const uint8_t *)values)[i]
           : size == 2 ? ((const uint16_t *)values)[i]
           : size == 4 ? ((const uint32_t *)values)[i]
                       : ((const uint64_t *)values)[i];
}

static void put(void *values, size_t size, size_t i, uint64_t value)
{
    if (size == 1)
        ((uint8_t *)values)[i] = (uint8_t)value;
    else if (size == 2)
        ((uint16_t *)values)[i] = (uint16_t)value;
    else if (size == 4)
        ((uint32_t *)values)[i] = (uint32_t)value;
    else
        ((uint64_t *)values)[i] = value;
}

/* Returns the plan. */
static lf_plan *check_and_time(lf_array *array, const void *expected, size_t size, lf_method method)
{
    const size_t bytes = lf_array_length(array) * size;
    lf_plan *plan = PREPARE(lf_prepare_decode, context, array, NULL);
    uint64_t compressed;

    OK(lf_array_bytes(array, &compressed, &err));
    bench_check(plan, 0, expected, bytes);
    bench_time("lanefold", method, lf_timed_plan, plan, compressed + bytes);
    return plan;
}

typedef struct column {
    size_t size, rows, chunk_rows;
    const uint8_t *input;
    void *expected;
    size_t starts[CHUNKS + 1]; /* of each chunk's packed bytes */
    unsigned widths[CHUNKS];
    const void *dictionary;
    size_t value_size;
} column;

static void expect_for(void *arg, size_t from, size_t to)
{
    const column *c = arg;

    for (size_t i = from; i < to; i++)
        put(c->expected, c->size, i, get(c->input, c->size, i) + 77);
}

static lf_plan *empty_kernel(void)
{
    lf_plan *plan = lf_plan_new(&scope, context);

    lf_plan_launch_source(&scope, plan, "extern \"C\" __global__ void lf_kernel(char *, long) {}",
                          1, 32, &(long){0}, sizeof(long));
    lf_plan_seal(&scope, plan);
    OK(scope.status);
    return plan;
}

BENCH_SUITE(decode_for)
{
    for (size_t t = 0; t < 4; t++) {
        for (size_t rows = 1000; rows <= LF_MIN(bench_rows(), 100000000); rows *= 10) {
            const lf_method method = rows <= 100000 ? LF_TIME_WARM : LF_TIME_COLD;
            column c = {.size = (size_t)1 << t};
            lf_plan *plan;

            if (!bench_case(rows == 1000 || rows >= 10000000, "for type=%s rows=%zu",
                            lf_ptype_name(words[t]), rows))
                continue;
            c.input = bench_random(rows * c.size);
            c.expected = bench_host(rows * c.size);
            bench_for(rows, expect_for, &c);
            plan = check_and_time(MAKE(lf_array_for, bench_column(words[t], c.input, rows), 77),
                                  c.expected, c.size, method);
            if (rows == 1000 && bench_on_gpu()) {
                bench_time("empty", method, lf_timed_plan, empty_kernel(), 0);
                bench_note("launches", (double)lf_plan_get(plan, LF_PLAN_LAUNCHES));
            }
        }
    }
}

static uint64_t unpack(const uint8_t *packed, size_t size, unsigned width, size_t i)
{
    static const unsigned order[] = {0, 4, 2, 6, 1, 5, 3, 7};
    const unsigned bits = 8 * (unsigned)size, lanes = 1024 / bits, j = i % 1024;
    const unsigned lane = j & (lanes - 1),
                   bit = (8 * order[(j % 128 - lane) / 16] + j / 128) * width;
    const unsigned shift = bit & (bits - 1);
    const uint8_t *word = packed + i / 1024 * 128 * width + (size_t)(bit / bits) * 128;
    uint64_t value = get(word, size, lane) >> shift;

    if (shift + width > bits)
        value |= get(word + 128, size, lane) << (bits - shift);
    return value & UINT64_MAX >> (64 - width);
}

/* A chunk's reference is its number. With a dictionary there is none. */
static void expect_packed(void *arg, size_t from, size_t to)
{
    const column *c = arg;

    for (size_t i = from, chunk = from / c->chunk_rows, row = from % c->chunk_rows; i < to; i++) {
        const uint64_t x = unpack(c->input + c->starts[chunk], c->size, c->widths[chunk], row);

        put(c->expected, c->value_size, i,
            c->dictionary ? get(c->dictionary, c->value_size, x) : x + chunk);
        if (++row == c->chunk_rows) {
            row = 0;
            chunk++;
        }
    }
}

/* Fills `chunks` with bit-packed arrays whose widths vary from `narrowest` to `widest`. */
static void make_packed(column *c, lf_ptype type, unsigned narrowest, unsigned widest,
                        lf_array **chunks)
{
    lf_memory all;

    c->size = lf_ptype_size(type);
    c->chunk_rows = lf_round_up(lf_div_up(bench_rows(), CHUNKS), 1024);
    c->rows = c->chunk_rows * CHUNKS;
    c->value_size = c->dictionary ? c->value_size : c->size;
    for (size_t i = 0; i < CHUNKS; i++) {
        c->widths[i] = narrowest + (unsigned)(bench_noise(i) % (widest - narrowest + 1));
        c->starts[i + 1] = c->starts[i] + c->chunk_rows / 8 * c->widths[i];
    }
    c->input = bench_random(c->starts[CHUNKS]);
    c->expected = bench_host(c->rows * c->value_size);
    bench_for(c->rows, expect_packed, c);
    all = bench_upload(c->input, c->starts[CHUNKS]);
    for (size_t i = 0; i < CHUNKS; i++) {
        const lf_memory packed = {(const char *)all.data + c->starts[i],
                                  c->starts[i + 1] - c->starts[i], all.device};

        chunks[i] = MAKE(lf_array_bitpacked, type, packed, c->widths[i], c->chunk_rows);
    }
}

/* One patch at a random row of every hundred. */
static void add_patches(column *c, lf_ptype type, lf_array **chunks)
{
    const size_t count = c->chunk_rows / 100;
    const void *values = bench_random(CHUNKS * count * c->size);
    uint32_t *rows = bench_host(CHUNKS * count * 4);
    lf_array *all_rows, *all_values;

    for (size_t k = 0; k < CHUNKS * count; k++) {
        rows[k] = (uint32_t)(k % count * 100 + bench_noise(k) % 100);
        put(c->expected, c->size, k / count * c->chunk_rows + rows[k],
            get(values, c->size, k) + k / count);
    }
    all_rows = bench_column(LF_U32, rows, CHUNKS * count);
    all_values = bench_column(type, values, CHUNKS * count);
    for (size_t i = 0; i < CHUNKS; i++) {
        lf_array *own_rows = MAKE(lf_array_slice, all_rows, i * count, count);
        lf_array *own_values = MAKE(lf_array_slice, all_values, i * count, count);

        chunks[i] = MAKE(lf_array_patched, chunks[i], own_rows, 0, own_values);
    }
}

BENCH_SUITE(decode_packed)
{
    for (int percent = 0; percent <= 1; percent++) {
        for (size_t t = 0; t < 4; t++) {
            lf_array *chunks[CHUNKS];
            column c = {0};

            if (!bench_case(QUICK, "packed type=%s patches=%d%%", lf_ptype_name(words[t]), percent))
                continue;
            make_packed(&c, words[t], 1, (8u << t) - 1, chunks);
            if (percent)
                add_patches(&c, words[t], chunks);
            for (size_t i = 0; i < CHUNKS; i++)
                chunks[i] = MAKE(lf_array_for, chunks[i], (int64_t)i);
            check_and_time(MAKE(lf_array_chunked, chunks, CHUNKS), c.expected, c.size,
                           LF_TIME_COLD);
        }
    }
}

static void expect_alp(void *arg, size_t from, size_t to)
{
    const column *c = arg;

    for (size_t i = from; i < to; i++) {
        if (c->size == 4)
            ((float *)c->expected)[i] = (float)((int32_t *)c->expected)[i] * 1e3f * 1e-5f;
        else
            ((double *)c->expected)[i] = (double)((int64_t *)c->expected)[i] * 1e3 * 1e-5;
    }
}

BENCH_SUITE(decode_alp)
{
    for (int wide = 0; wide <= 1; wide++) {
        lf_array *chunks[CHUNKS];
        column c = {0};

        if (!bench_case(QUICK, "alp type=%s", wide ? "f64" : "f32"))
            continue;
        make_packed(&c, wide ? LF_I64 : LF_I32, 8, 24, chunks);
        bench_for(c.rows, expect_alp, &c);
        for (size_t i = 0; i < CHUNKS; i++) {
            chunks[i] = MAKE(lf_array_for, chunks[i], (int64_t)i);
            chunks[i] = MAKE(lf_array_alp, chunks[i], 5, 3);
        }
        check_and_time(MAKE(lf_array_chunked, chunks, CHUNKS), c.expected, c.size, LF_TIME_COLD);
    }
}

BENCH_SUITE(decode_dict)
{
    for (size_t t = 2; t < 4; t++) {
        for (unsigned width = 4; width <= 12; width += 4) {
            column c = {.value_size = (size_t)1 << t};
            lf_array *chunks[CHUNKS], *codes, *values;

            if (!bench_case(width == 8, "dict type=%s values=%u", lf_ptype_name(words[t]),
                            1u << width))
                continue;
            c.dictionary = bench_random(c.value_size << width);
            make_packed(&c, width <= 8 ? LF_U8 : LF_U16, width, width, chunks);
            codes = MAKE(lf_array_chunked, chunks, CHUNKS);
            values = bench_column(words[t], c.dictionary, (size_t)1 << width);
            check_and_time(MAKE(lf_array_dict, codes, values), c.expected, c.value_size,
                           LF_TIME_COLD);
        }
    }
}

typedef struct runs {
    const uint32_t *ends, *values;
    uint32_t *expected;
} runs;

static void expect_runs(void *arg, size_t from, size_t to)
{
    const runs *r = arg;

    for (size_t run = from, row = from ? r->ends[from - 1] : 0; run < to; run++)
        while (row < r->ends[run])
            r->expected[row++] = r->values[run];
}

BENCH_SUITE(decode_runs)
{
    static const unsigned means[] = {2, 8, 128};

    for (size_t m = 0; m < LF_COUNT(means); m++) {
        const size_t rows = bench_rows();
        size_t count = 0;
        lf_array *ends, *values;
        uint32_t *at;
        runs r;

        if (!bench_case(QUICK, "runend type=u32 mean=%u", means[m]))
            continue;
        at = bench_random(rows / means[m] * 5 + 4096);
        for (uint64_t row = 0; row < rows; count++) {
            row = LF_MIN(row + 1 + ((uint64_t)at[count] * (2 * means[m] - 1) >> 32), rows);
            at[count] = (uint32_t)row;
        }
        r = (runs){at, bench_random(count * 4), bench_host(rows * 4)};
        bench_for(count, expect_runs, &r);
        ends = bench_column(LF_U32, r.ends, count);
        values = bench_column(LF_U32, r.values, count);
        check_and_time(MAKE(lf_array_run_end, ends, values, 0, rows), r.expected, 4, LF_TIME_COLD);
    }
}

static void decode_anew(lf_scope *s, void *array, lf_stream stream)
{
    lf_array *decoded;

    OK(lf_decode(context, array, stream, &decoded, &err));
    lf_array_release(decoded);
}

typedef struct into {
    lf_array *array;
    lf_output output;
} into;

static void decode_into(lf_scope *s, void *arg, lf_stream stream)
{
    const into *job = arg;
    lf_plan *plan;

    OK(lf_prepare_decode(context, job->array, &job->output, &plan, &err));
    OK(lf_plan_run(plan, stream, &err));
    OK(lf_plan_wait(plan, &err));
    lf_plan_release(plan);
}

/* Small chunks to one contiguous column, with the planning inside the time. */
BENCH_SUITE(decode_chunks)
{
    enum { ROWS = 10000 };

    for (size_t count = 1; count <= 100; count *= 10) {
        for (int nullable = 0; nullable <= 1; nullable++) {
            const size_t bytes = count * ROWS * 8, mask_bytes = count * ROWS / 8 + 8;
            lf_array *chunks[100];
            const uint64_t *values;
            into job;

            if (!bench_case(!bench_on_gpu(), "concat chunks=%zu nullable=%d", count, nullable))
                continue;
            values = bench_random(bytes);
            for (size_t i = 0; i < count; i++) {
                lf_array *validity = bench_column(LF_BOOL, bench_random(ROWS / 8), ROWS);

                chunks[i] = bench_column(LF_U64, values + i * ROWS, ROWS);
                if (nullable)
                    chunks[i] = MAKE(lf_array_masked, chunks[i], validity);
            }
            job = (into){MAKE(lf_array_chunked, chunks, count),
                         {sizeof(lf_output), bench_device(bytes), bytes,
                          nullable ? bench_device(mask_bytes) : NULL, mask_bytes}};
            bench_check(PREPARE(lf_prepare_decode, context, job.array, &job.output), 0, values,
                        bytes);
            bench_time("new", LF_TIME_WARM, decode_anew, job.array, 2 * bytes);
            bench_time("caller's", LF_TIME_WARM, decode_into, &job, 2 * bytes);
        }
    }
}
