/* lanefold query: aggregates, as one row of CSV. */
#include "cli.h"

static int answer(lf_context *context, lf_file *file, const char *select, const char *where)
{
    const lf_query_options options = {.size = sizeof options, .where = where};
    lf_scan_options scan = {.size = sizeof scan};
    cli_csv csv = {.limit = 1};
    struct ArrowSchema schema;
    lf_array *row;
    lf_error err;
    int code;

    cli_watch(&scan);
    if (lf_file_query(context, file, select, &options, &scan, &row, &err) != LF_OK ||
        lf_export_arrow(row, &schema, NULL, &err) != LF_OK) {
        lf_array_release(row);
        return cli_fail(&err);
    }
    cli_clear_progress();
    cli_csv_header(&csv, &schema);
    schema.release(&schema);
    code = cli_csv_rows(&csv, context, row);
    lf_array_release(row);
    return code;
}

static int run(const cli_args *args)
{
    const size_t paths = args->operand_count - 1;
    lf_context *context = NULL;
    lf_file *file = NULL;
    int code = cli_open(args->operands, paths, &file);

    code = code ? code : cli_context(args, &context);
    code = code ? code : answer(context, file, args->operands[paths], cli_value(args, "where"));
    lf_context_release(context);
    lf_file_release(file);
    return code;
}

const cli_command cli_query = {
    .name = "query",
    .operands = "FILE... AGGREGATES",
    .least = 2,
    .most = SIZE_MAX,
    .summary = "Print aggregates, such as 'sum(a * b), count(*)', as CSV",
    .flags = {{"where", "CONDITION", "only the rows where this is true, such as \"price > 10\""}},
    .run = run};
