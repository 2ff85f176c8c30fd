/* The strings of default-written TPC-H lineitem (--file), resident and compressed. */
#include "bench.h"

#include "array/array.h"

static lf_array *load(const char *name)
{
    const lf_scan_options options = {sizeof options, name ? &name : NULL, name != NULL};
    lf_file *file;

    OK(lf_file_open(bench_file(), &file, &err));
    return MAKE(lf_file_load, context, bench_own(file), &options);
}

static void decode_once(lf_scope *s, void *table, lf_stream stream)
{
    lf_array *decoded;

    OK(lf_decode(context, table, stream, &decoded, &err));
    lf_array_release(decoded);
}

static void time_table(lf_array *table)
{
    lf_plan *plan = PREPARE(lf_prepare_decode, context, table, NULL);
    uint64_t bytes;
    const lf_array *decoded;
    double seconds;

    OK(lf_plan_run(plan, NULL, &err));
    OK(lf_plan_wait(plan, &err));
    decoded = MAKE(lf_plan_result, plan, 0);
    bench_check_table(decoded);
    OK(lf_array_bytes(table, &bytes, &err));
    bytes += lf_plan_get(plan, LF_PLAN_RESULT_BYTES);
    seconds = bench_plan("lanefold", plan, bytes);
    bench_time("with planning", LF_TIME_WALL, decode_once, table, bytes);
    if (table->child_count == 1)
        bench_note("GB/s of decoded text",
                   (double)decoded->children[0]->children[0]->length / seconds * 1e-9);
    bench_note("launches", (double)lf_plan_get(plan, LF_PLAN_LAUNCHES));
}

BENCH_SUITE(strings)
{
    static const char *const columns[] = {"l_comment", "l_shipinstruct", "l_shipmode",
                                          "l_returnflag"};

    if (!bench_file())
        return;
    for (size_t i = 0; i < LF_COUNT(columns); i++)
        if (bench_case(i ? FULL : QUICK, "strings columns=%s", columns[i]))
            time_table(load(columns[i]));
    if (bench_case(QUICK, "strings columns=all"))
        time_table(load(NULL));
}
