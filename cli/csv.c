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

/* The length of the run of `characters` that starts the text. */
static size_t span(const char *text, size_t size, const char *characters)
{
    size_t count = 0;

    while (count < size && has_any(text + count, 1, characters))
        count++;
    return count;
}

/* Would a spreadsheet run this cell? A lone sign, or a signed number such as "-5", is safe. */
static bool is_formula(const char *text, size_t size)
{
    const size_t blanks = span(text, size, " \t\r\n");

    text += blanks;
    size -= blanks;
    if (size < 2 || !has_any(text, 1, "=+-@"))
        return false;
    return has_any(text, 1, "=@") || span(text + 1, size - 1, "0123456789.") < size - 1;
}

/* The length of the first cell, with its separator, for a spreadsheet that splits lines at
 * semicolons or tabs. Many locales do, and quotes in the middle of a line do not stop them. */
static size_t first_cell(const char *text, size_t size)
{
    size_t count = 0;

    while (count < size && text[count] != ';' && text[count] != '\t')
        count++;
    return count + (count < size);
}

static void put_text(writer w, const char *text, size_t size)
{
    for (size_t part; size; text += part, size -= part) {
        const char *quote = memchr(text, '"', size);

        part = quote ? (size_t)(quote - text) + 1 : size;
        if (w.escaping)
            cli_put_escaped(stdout, text, part);
        else
            fwrite_unlocked(text, 1, part, stdout);
        if (quote)
            putchar_unlocked('"');
    }
}

static void put_field(writer w, const char *text, size_t size)
{
    const bool quoted = size == 0 || has_any(text, size, ",\"\r\n");

    if (quoted)
        putchar_unlocked('"');
    for (size_t part; size; text += part, size -= part) {
        part = first_cell(text, size);
        if (!w.csv->raw && is_formula(text, part)) {
            putchar_unlocked('\'');
            w.csv->guarded = true;
        }
        put_text(w, text, part);
    }
    if (quoted)
        putchar_unlocked('"');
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

int cli_csv_end(const cli_csv *csv, int code)
{
    if (csv->guarded)
        cli_report(code, "text that a spreadsheet would run as a formula got a ' in front; --raw "
                         "leaves it as it is");
    return code;
}
