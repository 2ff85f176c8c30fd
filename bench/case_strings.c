/* The strings of default-written TPC-H lineitem (--file), resident and compressed. */
#include "bench.h"

#include "array/array.h"

static lf_array *load(lf_context *on, const char *name)
{
    const lf_scan_options options = {sizeof options, name ? &name : NULL, name != NULL};
    lf_file *file;

    OK(lf_file_open(bench_file(), &file, &err));
    return MAKE(lf_file_load, on, bench_own(file), &options);
}

static void check_tree(const lf_node *ours, const lf_node *expected)
{
    if (ours->is.buffer->size != expected->is.buffer->size)
        bench_fail("%zu bytes should be %zu", ours->is.buffer->size, expected->is.buffer->size);
    bench_check_memory(lf_node_address(ours), lf_node_address(expected), ours->is.buffer->size);
}

/* Against the CPU back end; the tests tie that to the file's source. */
static void check_strings(const lf_array *ours, const char *name)
{
    lf_context *cpu = lf_host_context(&scope, context);
    const lf_array *expected = MAKE(lf_decode, cpu, load(cpu, name)->children[0], NULL);

    check_tree(ours->offsets, expected->offsets);
    check_tree(ours->children[0]->values, expected->children[0]->values);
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
    uint64_t bytes, text_bytes = 0;
    const lf_array *decoded;
    double seconds;

    OK(lf_plan_run(plan, NULL, &err));
    OK(lf_plan_wait(plan, &err));
    decoded = MAKE(lf_plan_result, plan, 0);
    for (size_t i = 0; i < decoded->child_count; i++) {
        if (lf_type_is_string(decoded->children[i]->type)) {
            check_strings(decoded->children[i], decoded->type->fields[i].name);
            text_bytes += decoded->children[i]->children[0]->length;
        }
    }
    OK(lf_array_bytes(table, &bytes, &err));
    bytes += lf_plan_get(plan, LF_PLAN_RESULT_BYTES);
    seconds = bench_plan("lanefold", plan, bytes);
    bench_time("with planning", LF_TIME_WALL, decode_once, table, bytes);
    if (table->child_count == 1)
        bench_note("GB/s of decoded text", (double)text_bytes / seconds * 1e-9);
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
            time_table(load(context, columns[i]));
    if (bench_case(QUICK, "strings columns=all"))
        time_table(load(context, NULL));
}
