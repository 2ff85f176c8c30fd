/* What the parts of the parser share. Each function that parses returns NULL after a failure. */
#pragma once

#include "expr/ast.h"
#include "expr/lexer.h"

typedef struct lf_parser {
    lf_scope *s;
    const lf_expr_source *source;
    lf_token token;      /* the next; the end once the scope has failed */
    size_t previous_end; /* of the token before it */
    unsigned depth;
    bool takes_aggregates;
} lf_parser;

/* A parser at the first token of a copy of `expression`. */
lf_parser lf_parser_open(lf_scope *s, const char *expression);

/* Fails unless the text has ended. `wanted` describes what else could have come. */
bool lf_parser_finish(lf_parser *p, const char *wanted);

/* The token after the next. */
lf_token lf_second_token(const lf_parser *p);

/* Returns the token that it steps over. */
lf_token lf_advance(lf_parser *p);
bool lf_accept(lf_parser *p, const char *spelling);
bool lf_expect(lf_parser *p, const char *spelling);

/* What to write instead of a word of SQL that the language lacks; NULL for any other token. */
const char *lf_advice_on(const lf_token *word);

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

/* A call of the function `name`, which stands at `at`. */
const lf_expr *lf_parsed_call(lf_parser *p, const char *name, size_t at, lf_bytes *operands);

/* The type that comes next, by itself or as a cast of `operand`. */
const lf_type *lf_parse_type(lf_parser *p);
const lf_expr *lf_parse_cast(lf_parser *p, const lf_expr *operand);

/* select.c */

/* The call of an aggregate, after its opening parenthesis; NULL with no failure if `name` is that
 * of none. min and max of several operands are scalar functions, and are parsed as those. */
const lf_expr *lf_parse_aggregate(lf_parser *p, const lf_token *name);
