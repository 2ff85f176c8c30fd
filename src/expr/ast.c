#include "expr/ast.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define CONTEXT_BYTES 60 /* shown on each side of an error */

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
    lf_retain(spec->type);
    lf_retain(spec->source);
    for (size_t i = 0; i < spec->count; i++) {
        const lf_expr *operand = operands[i] = lf_retain(spec->operands[i]);

        expr->depth = LF_MAX(expr->depth, operand->depth + 1);
        expr->size += operand->size;
        expr->has_columns |= operand->has_columns;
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

/* So that the text stays on its line, and cannot steer a terminal. */
static void blank_controls(char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == 0x7f)
            *text = ' ';
}

void lf_fail_at(lf_scope *s, lf_status status, const lf_buffer *source, size_t at,
                const char *format, ...)
{
    char cause[1024], excerpt[2 * CONTEXT_BYTES + 8];
    size_t from = at - LF_MIN(at, CONTEXT_BYTES), to;
    va_list args;

    if (!lf_ok(s))
        return;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    to = LF_MIN(at + CONTEXT_BYTES, source->size - 1);
    while (from < at && continues_character(source->data[from]))
        from++;
    while (to > at && continues_character(source->data[to]))
        to--;
    snprintf(excerpt, sizeof excerpt, "%s%.*s%s", from ? "..." : "", (int)(to - from),
             source->data + from, source->data[to] ? "..." : "");
    blank_controls(cause);
    blank_controls(excerpt);
    lf_scope_fail(s, status, "%s (at character %zu)\n    %s\n    %*s^", cause,
                  count_characters(source->data, at) + 1, excerpt,
                  (int)count_characters(source->data + from, at - from) + (from ? 3 : 0), "");
}
