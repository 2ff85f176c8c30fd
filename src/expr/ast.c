#include "expr/ast.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define CONTEXT_BYTES 60 /* shown on each side of an error */

/* Every check in an expression gets a message with its place, so none counts from the start. */
#define STRETCH_BYTES 256

static void finalize(void *self)
{
    const lf_expr *expr = self;

    for (size_t i = 0; i < expr->count; i++)
        lf_release(expr->operands[i]);
    lf_release(expr->type);
    lf_release(expr->source);
}

const lf_expr *lf_expr_new(lf_scope *s, const lf_expr *spec)
{
    const char *text = spec->literal.text ? spec->literal.text : spec->text ? spec->text : "";
    const size_t text_bytes = strlen(text) + 1;
    lf_expr *expr =
        lf_scope_new(s, sizeof *expr + spec->count * sizeof(void *) + text_bytes, finalize);
    const lf_expr **operands;

    if (!expr)
        return NULL;
    memcpy(&expr->form, &spec->form, offsetof(lf_expr, depth) - offsetof(lf_expr, form));
    expr->operands = operands = (const lf_expr **)(expr + 1);
    expr->text = memcpy(operands + spec->count, text, text_bytes);
    expr->literal.text = spec->literal.text ? expr->text : NULL;
    expr->size = 1;
    expr->has_columns = spec->form == LF_EXPR_COLUMN;
    expr->has_aggregates = spec->form == LF_EXPR_AGGREGATE;
    lf_retain(spec->type);
    lf_retain(spec->source);
    for (size_t i = 0; i < spec->count; i++) {
        const lf_expr *operand = operands[i] = lf_retain(spec->operands[i]);

        expr->depth = LF_MAX(expr->depth, operand->depth + 1);
        expr->size += operand->size;
        expr->has_columns |= operand->has_columns;
        expr->has_aggregates |= operand->has_aggregates;
    }
    if (expr->depth > LF_MAX_EXPR_DEPTH)
        lf_fail_at(s, LF_LIMIT, spec->source, spec->at,
                   "the expression nests deeper than the limit of %d", LF_MAX_EXPR_DEPTH);
    if (expr->size > LF_MAX_EXPR_BYTES)
        lf_fail_at(s, LF_LIMIT, spec->source, spec->at,
                   "the expression has more terms than the limit of %zu", LF_MAX_EXPR_BYTES);
    return lf_ok(s) ? expr : NULL;
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static size_t count_characters(const char *text, size_t bytes)
{
    size_t count = 0;

    for (size_t i = 0; i < bytes; i++)
        count += !continues_character(text[i]);
    return count;
}

const lf_expr_source *lf_expr_source_new(lf_scope *s, const char *text)
{
    const size_t size = strlen(text) + 1, stretches = lf_div_up(size, STRETCH_BYTES);
    lf_expr_source *source =
        lf_scope_new(s, sizeof *source + stretches * sizeof *source->characters + size, NULL);

    if (!source)
        return NULL;
    source->data = memcpy(source->characters + stretches, text, source->size = size);
    for (size_t i = 1; i < stretches; i++)
        source->characters[i] =
            source->characters[i - 1] +
            (uint32_t)count_characters(text + (i - 1) * STRETCH_BYTES, STRETCH_BYTES);
    return source;
}

static size_t characters_before(const lf_expr_source *source, size_t at)
{
    const size_t rest = at % STRETCH_BYTES;

    return source->characters[at / STRETCH_BYTES] +
           count_characters(source->data + at - rest, rest);
}

/* Blanks control characters, so that the text stays on its line and cannot steer a terminal. */
static void add_line(lf_scope *s, lf_bytes *message, const char *text, size_t size)
{
    char *copy = lf_bytes_add(s, message, text, size);

    for (size_t i = 0; copy && i < size; i++)
        if ((unsigned char)copy[i] < ' ' || copy[i] == 0x7f)
            copy[i] = ' ';
}

void lf_show_at(lf_scope *s, lf_bytes *message, const char *cause, const lf_expr_source *source,
                size_t at)
{
    size_t from = at - LF_MIN(at, CONTEXT_BYTES), to;

    add_line(s, message, cause, strlen(cause));
    if (!source)
        return;
    to = LF_MIN(at + CONTEXT_BYTES, source->size - 1);
    while (from < at && continues_character(source->data[from]))
        from++;
    while (to > at && continues_character(source->data[to]))
        to--;
    lf_bytes_print(s, message, " (at character %zu)\n    %s", characters_before(source, at) + 1,
                   from ? "..." : "");
    add_line(s, message, source->data + from, to - from);
    lf_bytes_print(s, message, "%s\n    %*s^", source->data[to] ? "..." : "",
                   (int)count_characters(source->data + from, at - from) + (from ? 3 : 0), "");
}

void lf_fail_at(lf_scope *s, lf_status status, const lf_expr_source *source, size_t at,
                const char *format, ...)
{
    lf_bytes message = {0};
    char cause[1024];
    va_list args;

    if (!lf_ok(s))
        return;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    lf_show_at(s, &message, cause, source, at);
    if (lf_ok(s))
        lf_scope_fail(s, status, "%s", message.data);
    lf_bytes_free(&message);
}
