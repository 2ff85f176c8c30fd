/* The parsed form of an expression. */
#pragma once

#include "core/limits.h"
#include "expr/expr.h"
#include "expr/literal.h"
#include "expr/select.h"

#define LF_MAX_EXPR_BYTES ((size_t)1 << 20)
#define LF_MAX_EXPR_DEPTH 256

/* The parser writes all other syntax in terms of these forms. */
typedef enum lf_expr_form {
    LF_EXPR_LITERAL,
    LF_EXPR_COLUMN,   /* `text` is all of a.b.c; the operand, if any, is a.b */
    LF_EXPR_OPERATOR, /* `code` of one operand, or of several from the left. LF_DIV truncates. */
    LF_EXPR_DIVIDE,   /* true division of several operands, from the left */
    LF_EXPR_WRAPPING, /* Its operand wraps. With the `code` LF_NOT, it is exact again. */
    LF_EXPR_COMPARE,  /* `code` is LF_EQ, LF_NE, LF_LT or LF_LE */
    LF_EXPR_LOGIC,    /* `code` is LF_AND or LF_OR, of any number of operands */
    LF_EXPR_NOT,
    LF_EXPR_IS_NULL,
    LF_EXPR_IN,   /* the subject, then the list */
    LF_EXPR_CASE, /* conditions and their values in turn, then the value otherwise */
    LF_EXPR_COALESCE,
    LF_EXPR_CAST,
    LF_EXPR_CALL, /* of `builtin` */

    /* `aggregate` of the operand, if any. A quantile has its fraction in `literal`. Only the
     * clauses of a query have these, and binding replaces them. */
    LF_EXPR_AGGREGATE
} lf_expr_form;

/* An entry of the table in functions/table.c. */
typedef struct lf_builtin lf_builtin;

/* The text that expressions were parsed from. */
typedef struct lf_expr_source {
    lf_object object;
    const char *data;
    size_t size;           /* with its NUL */
    uint32_t characters[]; /* how many come before each stretch of the text */
} lf_expr_source;

const lf_expr_source *lf_expr_source_new(lf_scope *s, const char *text);

struct lf_expr {
    lf_object object;
    lf_expr_form form;
    lf_operator code;
    const lf_builtin *builtin;
    lf_call_kind aggregate;
    lf_literal literal;  /* A column called inf or nan has one too, for a table that lacks it. */
    const char *text;    /* a column's name, or else how messages call the operation */
    bool is_quoted;      /* of a column */
    const lf_type *type; /* of a cast */
    const lf_expr_source *source;
    size_t at; /* the byte of the source that an error points to */
    size_t count;
    const lf_expr *const *operands; /* one may be shared, as `between` shares its subject */

    /* Set by lf_expr_new */
    unsigned depth;
    size_t size; /* nodes, a shared one counted each time */
    bool has_columns, has_aggregates;
};

/* Copies or retains all that `spec` refers to. */
const lf_expr *lf_expr_new(lf_scope *s, const lf_expr *spec);

/* Appends `cause`, and under it the text around byte `at` of `source`, which may be NULL. */
void lf_show_at(lf_scope *s, lf_bytes *message, const char *cause, const lf_expr_source *source,
                size_t at);

/* Fails with a message that shows the place in the text, as lf_show_at does. */
LF_PRINTF(5)
void lf_fail_at(lf_scope *s, lf_status status, const lf_expr_source *source, size_t at,
                const char *format, ...);

/* columns.c */

/* The fields that lead from a table to a column. */
typedef struct lf_path {
    size_t length;
    size_t fields[LF_MAX_NESTING];
} lf_path;

/* Whether `expr` is a literal. The words inf and nan are, unless `table` has such a column.
 * `table` may be NULL. */
bool lf_is_literal(const lf_expr *expr, const lf_type *table);

/* Whether `expr` stands for a column, which `table` need not have. */
static inline bool lf_names_column(const lf_expr *expr, const lf_type *table)
{
    return expr->form == LF_EXPR_COLUMN && !lf_is_literal(expr, table);
}

/* Returns the column's type. */
const lf_type *lf_resolve_column(lf_scope *s, const lf_expr *column, const lf_type *table,
                                 lf_path *path);
