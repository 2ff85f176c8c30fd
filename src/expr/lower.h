/* What the parts of lowering share. After a failure they return NULL, or the null literal. */
#pragma once

#include "core/map.h"
#include "expr/ast.h"
#include "expr/range.h"

typedef struct lf_lowering {
    lf_object object;
    lf_scope *s;
    lf_array *table;
    uint64_t length;
    lf_ranges *ranges;
    lf_map lowered;    /* expression to operand, so that a shared one is computed once */
    const lf_expr *at; /* where an error points */
    lf_node *guard;    /* the rows in which a fault counts; NULL for all */
} lf_lowering;

/* A column, or else a literal. */
typedef struct lf_operand {
    lf_array *array;
    lf_literal literal;
} lf_operand;

static inline bool lf_operand_is_null(const lf_operand *x)
{
    return x->array ? x->array->type->kind == LF_KIND_NULL : x->literal.kind == LF_LITERAL_NULL;
}

static inline bool lf_type_is_boolean(const lf_type *type)
{
    return type->kind == LF_KIND_NUMBER && type->ptype == LF_BOOL;
}

static inline bool lf_type_is_float(const lf_type *type)
{
    return type->kind == LF_KIND_NUMBER && lf_is_float(type->ptype);
}

static inline bool lf_type_is_numeric(const lf_type *type)
{
    return type->kind == LF_KIND_NUMBER || type->kind == LF_KIND_DECIMAL;
}

static inline bool lf_type_is_temporal(const lf_type *type)
{
    return type->kind >= LF_KIND_DATE && type->kind <= LF_KIND_DURATION;
}

static inline bool lf_type_is_instant(const lf_type *type)
{
    return type->kind == LF_KIND_DATE || type->kind == LF_KIND_TIMESTAMP;
}

/* What compares with a string literal. */
static inline bool lf_type_is_bytes(const lf_type *type)
{
    return lf_type_is_string(type) || type->kind == LF_KIND_UUID ||
           type->kind == LF_KIND_FIXED_BINARY;
}

#define lf_reject(l, ...)                                                                          \
    (lf_fail_at((l)->s, LF_INVALID, (l)->at->source, (l)->at->at, __VA_ARGS__), NULL)

/* lower.c */

/* `table` may be NULL if no column is named. */
lf_lowering *lf_lowering_new(lf_scope *s, lf_array *table, uint64_t length);

lf_operand lf_eval_operand(lf_lowering *l, const lf_expr *expr);

lf_node *lf_eval_integer(lf_lowering *l, lf_ptype type, i128 value);

/* `value`, raising `fault` where `bad` holds in a row that is valid and under the guard. */
lf_node *lf_eval_check(lf_lowering *l, lf_node *value, lf_node *bad, lf_node *validity,
                       unsigned fault);

/* typing.c */

/* The type of a column, or that which a literal takes beside `other`, which may be NULL. */
const lf_type *lf_operand_type(lf_lowering *l, const lf_operand *x, const lf_type *other);

/* For messages. */
const char *lf_operand_name(lf_lowering *l, const lf_operand *x);

/* Beside a date or a time, reads a string literal as one. Checks that its zone is clear. */
void lf_adapt_literal(lf_lowering *l, lf_operand *x, const lf_type *other);

/* The type that holds both; NULL, with no failure, if there is none. */
const lf_type *lf_promote(lf_lowering *l, const lf_type *a, const lf_type *b);

/* NumPy's rule, except that a u64 and a signed integer give i128. */
lf_ptype lf_promote_exactly(lf_ptype a, lf_ptype b);

/* The type that holds all `count` operands. `verb` says in an error what cannot be done. */
const lf_type *lf_common_type(lf_lowering *l, lf_operand *operands, size_t count, const char *verb);

const lf_type *lf_decimal_type(lf_lowering *l, int precision, int scale);

/* Those of a decimal or of an integer type that stand before the point. */
int lf_whole_digits(const lf_type *type);

/* Fails for the types that are only moved, such as i256. */
bool lf_require_computable(lf_lowering *l, const lf_type *type);

/* convert.c */

/* `x` as `type`, or if that is NULL as its own. */
lf_array *lf_convert(lf_lowering *l, lf_operand x, const lf_type *type);

/* The integers of a column at another scale or in a finer unit, as any type that holds them. */
lf_node *lf_exact_values(lf_lowering *l, const lf_array *array, const lf_type *like);

/* Integers as a temporal `type`, raising an overflow where they do not fit. */
lf_array *lf_fit_ticks(lf_lowering *l, lf_node *ticks, lf_node *validity, const lf_type *type);

/* arithmetic.c */

/* An operator of integers of any types, as an i128 that raises an overflow past 38 digits. */
lf_node *lf_exact(lf_lowering *l, lf_operator code, lf_node *a, lf_node *b, lf_node *validity);

lf_operand lf_eval_unary(lf_lowering *l, lf_operator code, lf_operand x);
lf_operand lf_eval_binary(lf_lowering *l, lf_operator code, lf_operand a, lf_operand b);

/* logic.c */

/* `x`, which must be boolean or null, as booleans. */
lf_array *lf_eval_boolean(lf_lowering *l, lf_operand x);

/* Three-valued LF_AND or LF_OR, and negation. */
lf_array *lf_eval_junction(lf_lowering *l, lf_operator code, lf_array *a, lf_array *b);
lf_array *lf_eval_not(lf_lowering *l, lf_array *x);

/* Each of these lowers its operands itself, under a guard for those that may not be reached. */
lf_array *lf_eval_logic(lf_lowering *l, const lf_expr *expr);
lf_array *lf_eval_choice(lf_lowering *l, const lf_expr *expr);

/* compare.c */

lf_array *lf_eval_compare(lf_lowering *l, lf_operator code, lf_operand a, lf_operand b);
lf_array *lf_eval_in(lf_lowering *l, lf_operand subject, lf_operand *list, size_t count);

/* text.c */

lf_array *lf_eval_string(lf_lowering *l, const char *text);
lf_array *lf_eval_text_compare(lf_lowering *l, lf_operator code, lf_operand a, lf_operand b);
lf_array *lf_eval_text_in(lf_lowering *l, lf_array *subject, const char **texts, size_t count);
lf_array *lf_eval_prefix(lf_lowering *l, lf_operand subject, lf_operand prefix);
