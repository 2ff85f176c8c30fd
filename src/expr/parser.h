/* What the parts of the parser share. Each function that parses returns NULL after a failure. */
#pragma once

#include "expr/ast.h"
#include "expr/lexer.h"

typedef struct lf_parser {
    lf_scope *s;
    lf_buffer *source;
    lf_token token;      /* the next; the end once the scope has failed */
    size_t previous_end; /* of the token before it */
    unsigned depth;
} lf_parser;

/* Returns the token that it steps over. */
lf_token lf_advance(lf_parser *p);
bool lf_accept(lf_parser *p, const char *spelling);
bool lf_expect(lf_parser *p, const char *spelling);

/* Fails at the next token, which is not what `wanted` describes. */
void *lf_unexpected(lf_parser *p, const char *wanted);

#define lf_syntax_error(p, at, ...)                                                                \
    (lf_fail_at((p)->s, LF_INVALID, (p)->source, at, __VA_ARGS__), NULL)

const lf_expr *lf_parsed(lf_parser *p, lf_expr spec);

/* The fields of an lf_expr for these operands. */
#define LF_OPERANDS(...)                                                                           \
    .count = sizeof((const lf_expr *[]){__VA_ARGS__}) / sizeof(void *),                            \
    .operands = ((const lf_expr *[]){__VA_ARGS__})

/* A list of operands in the making. */
void lf_add_operand(lf_parser *p, lf_bytes *list, const lf_expr *operand);
const lf_expr *lf_parsed_list(lf_parser *p, lf_expr spec, const lf_bytes *list);

const lf_expr *lf_parse_expression(lf_parser *p);

/* The rest of an expression whose first term is parsed already. */
const lf_expr *lf_parse_rest(lf_parser *p, const lf_expr *first);

/* Adds expressions parted by commas to `list`, up to and over `closing`. */
void lf_parse_list(lf_parser *p, lf_bytes *list, const char *closing);

/* terms.c */

/* A literal, a column, a call, a conditional, or an expression in parentheses. */
const lf_expr *lf_parse_term(lf_parser *p);

/* The type that comes next, as a cast of `operand`. */
const lf_expr *lf_parse_cast(lf_parser *p, const lf_expr *operand);

/* The usual name of the aggregate that `token` names, or NULL. */
const char *lf_aggregate_named(const lf_token *token);
