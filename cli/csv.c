/* Tables as CSV (RFC 4180, with lines that end in \n). Null is an empty field, and "" is empty
 * text. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct writer {
    cli_csv *csv;
    bool escaping; /* a terminal would obey control characters */
} writer;

static writer start_writing(cli_csv *csv)
{
    const bool terminal = isatty(STDOUT_FILENO);

    if (terminal)
        cli_clear_progress();
    return (writer){csv, terminal && !csv->raw};
}

static bool has_any(const char *text, size_t size, const char *characters)
{
    for (; *characters; characters++)
        if (memchr(text, *characters, size))
            return true;
    return false;
}

/* Would a spreadsheet run it? Text such as "-5" or "@name" calls nothing, and is left alone. */
static bool is_formula(const char *text, size_t size)
{
    for (; size && has_any(text, 1, "\t\r"); size--)
        text++;
    return size > 1 && (text[0] == '=' || (has_any(text, 1, "+-@") && has_any(text, size, "(|")));
}

static void put_field(writer w, const char *text, size_t size)
{
    const bool guarded = !w.csv->raw && is_formula(text, size);
    const bool quoted = size == 0 || has_any(text, size, ",\"\r\n");

    if (quoted)
        putchar_unlocked('"');
    if (guarded)
        putchar_unlocked('\'');
    for (size_t part; size; text += part, size -= part) {
        const char *quote = quoted ? memchr(text, '"', size) : NULL;

        part = quote ? (size_t)(quote - text) + 1 : size;
        if (w.escaping)
            cli_put_escaped(stdout, text, part);
        else
            fwrite_unlocked(text, 1, part, stdout);
        if (quote)
            putchar_unlocked('"');
    }
    if (quoted)
        putchar_unlocked('"');
    w.csv->guarded |= guarded;
}

static bool put_nested(writer w, cli_cell cell)
{
    char *json = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&json, &size);
    bool complete;

    if (!memory)
        return false;
    cli_put_value(memory, cell);
    complete = !ferror(memory);
    complete &= fclose(memory) == 0;
    if (complete)
        put_field(w, json, size);
    free(json);
    return complete;
}

/* False if memory ran out. */
static bool put_row(writer w, cli_cell row)
{
    for (int64_t i = 0; i < row.schema->n_children; i++) {
        const cli_cell cell = cli_field(row, i);
        const char *text;
        size_t size;

        if (i)
            putchar_unlocked(',');
        if (cli_is_null(row) || cli_is_null(cell))
            continue;
        if ((text = cli_text(cell, &size)))
            put_field(w, text, size);
        else if (cell.schema->format[0] != '+')
            cli_put_value(stdout, cell);
        else if (!put_nested(w, cell))
            return false;
    }
    putchar_unlocked('\n');
    return true;
}

void cli_csv_header(cli_csv *csv, const struct ArrowSchema *table)
{
    const writer w = start_writing(csv);

    for (int64_t i = 0; i < table->n_children; i++) {
        fputs(i ? "," : "", stdout);
        put_field(w, table->children[i]->name, strlen(table->children[i]->name));
    }
    putchar('\n');
}

int cli_csv_rows(cli_csv *csv, lf_context *context, lf_array *table)
{
    const writer w = start_writing(csv);
    struct ArrowDeviceArray exported;
    struct ArrowSchema schema;
    cli_cell row = {&schema, &exported.array, 0};
    lf_array *on_host;
    bool fits = true;
    lf_error err;
    lf_status status = lf_download(context, table, NULL, &on_host, &err);

    if (status == LF_OK)
        status = lf_export_arrow(on_host, &schema, &exported, &err);
    lf_array_release(on_host);
    if (status != LF_OK)
        return cli_fail(&err);
    for (; row.row < exported.array.length && csv->limit; row.row++, csv->limit--)
        if (cli_interrupted() || ferror_unlocked(stdout) || !(fits = put_row(w, row)))
            break;
    exported.array.release(&exported.array);
    schema.release(&schema);
    return fits ? CLI_FINE : cli_report(CLI_FAILED, "out of memory");
}
