/* What the parts of lowering share. After a failure they return NULL, or the null literal. */
#pragma once

#include "core/map.h"
#include "expr/ast.h"
#include "rewrite/range.h"
#include "strings/strings.h"

typedef struct lf_lowering {
    lf_object object;
    lf_scope *s;
    lf_array *table;
    uint64_t length;
    lf_ranges *ranges;
    lf_map lowered;    /* expression to operand, so that a shared one is computed once */
    const lf_expr *at; /* where an error points */
    lf_node *guard;    /* the rows in which a fault counts; NULL for all */
    bool wraps;        /* inside wrapping(), where integers and casts are modular */
} lf_lowering;

/* A column, or else a literal. */
typedef struct lf_operand {
    lf_array *array;
    lf_literal literal;

    /* Computed integers are exact, so their array is of i128, over a tree that is as narrow as its
     * ranges allow. They must fit NumPy's type for them only if they are stored. Neither field
     * depends on ranges, so all chunks and files agree on the type of a result. */
    const lf_type *stored_type; /* NULL for all other operands */
    bool may_be_negative;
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

static inline bool lf_type_is_integer(const lf_type *type)
{
    return type->kind == LF_KIND_NUMBER && lf_is_integer(type->ptype);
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

/* These types can be compared with a string literal. */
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

/* `value`, raising `fault` where `bad` holds in a row that is valid and under the guard. The
 * message goes on to show the place in the expression. */
LF_PRINTF(6)
lf_node *lf_eval_check(lf_lowering *l, lf_node *value, lf_node *bad, lf_node *validity,
                       unsigned fault, const char *format, ...);

/* typing.c */

/* The type of a column, or that which a literal takes beside `other`, which may be NULL. */
const lf_type *lf_operand_type(lf_lowering *l, const lf_operand *x, const lf_type *other);

/* Names the type of an operand, for a message. */
const char *lf_operand_name(lf_lowering *l, const lf_operand *x);

/* Whether a time zone is UTC. Having no zone counts as UTC. */
bool lf_is_utc(const char *zone);

/* Beside a date or a time, reads a string literal as one. Checks that its zone is clear. */
void lf_adapt_literal(lf_lowering *l, lf_operand *x, const lf_type *other);

/* The type that holds both; NULL, with no failure, if there is none. */
const lf_type *lf_promote(lf_lowering *l, const lf_type *a, const lf_type *b);

/* NumPy's rule, except that a u64 and a signed integer give i128. */
lf_ptype lf_promote_exactly(lf_ptype a, lf_ptype b);

/* The type that holds all `count` operands. `verb` says in an error what cannot be done. */
const lf_type *lf_common_type(lf_lowering *l, lf_operand *operands, size_t count, const char *verb);

/* The type of a result that is made from them. It differs in that computed integers count as their
 * stored type. */
const lf_type *lf_result_type(lf_lowering *l, lf_operand *operands, size_t count, const char *verb);

const lf_type *lf_decimal_type(lf_lowering *l, int precision, int scale);

/* Counts the digits that a decimal or an integer type has before the point. */
int lf_whole_digits(const lf_type *type);

/* The least number that an f16 or an f32 rounds to infinity. */
static inline double lf_float_limit(lf_ptype type)
{
    return type == LF_F16 ? 65520 : 0x1.ffffffp127;
}

/* Fails for the types that are only moved, such as i256. */
bool lf_require_computable(lf_lowering *l, const lf_type *type);

/* exact.c */

/* An operator of integers of any types, as an i128. It raises an overflow past that, a division by
 * zero, and a shift by a negative count. */
lf_node *lf_exact(lf_lowering *l, lf_operator code, lf_node *a, lf_node *b, lf_node *validity);

/* The rows where integers lie outside `range`; a constant if their tree proves that none do. */
lf_node *lf_outside(lf_lowering *l, lf_node *values, lf_bounds range);

/* `result`, raising a division by zero where `divisor` is 0. */
lf_node *lf_check_divisor(lf_lowering *l, lf_node *result, lf_node *divisor, lf_node *validity);

/* convert.c */

/* `x` as `type`, or if that is NULL as its own. A value that does not fit raises an overflow. */
lf_array *lf_convert(lf_lowering *l, lf_operand x, const lf_type *type);

/* A literal with a point as a column of the decimal that was written, where it would otherwise be
 * rounded to an f64. Any other operand stays as it is. */
lf_operand lf_as_written(lf_lowering *l, lf_operand x);

/* The integers of a column at another scale or in a finer unit, as any type that holds them. */
lf_node *lf_exact_values(lf_lowering *l, const lf_array *array, const lf_type *like);

/* Integers as the storage of `type`, raising an overflow where they do not fit. */
lf_array *lf_fit(lf_lowering *l, lf_node *values, lf_node *validity, const lf_type *type);

/* x / divisor, one higher where the remainder is at least `up`, and one lower where it is at most
 * `down`. */
lf_node *lf_divide_rounding(lf_lowering *l, const lf_array *x, i128 divisor, i128 up, i128 down);

/* The rows where the number `type` cannot hold an integer exactly. */
lf_node *lf_misfits(lf_lowering *l, lf_node *integers, lf_ptype type);

/* integers.c */

/* Whether all operands are integers, booleans or nulls, and `type`, that of their result, is a
 * number. */
bool lf_are_integers(const lf_operand *operands, size_t count, const lf_type *type);

/* Whether a value of the operands might not fit that `type`. */
bool lf_may_exceed(const lf_operand *operands, size_t count, const lf_type *type);

/* Exact `values` that were computed from these operands, and are stored as `type`. */
lf_operand lf_computed(lf_array *values, const lf_type *type, const lf_operand *operands,
                       size_t count);

/* Applies an operator to one or two operands for which lf_are_integers holds. */
lf_operand lf_eval_integers(lf_lowering *l, lf_operator code, const lf_operand *x, size_t count,
                            const lf_type *type);

/* Turns `x` into the result of a whole expression. A computed integer must then fit its stored
 * type. */
lf_array *lf_eval_stored(lf_lowering *l, lf_operand x);

/* arithmetic.c */

/* An operator of two columns of one number type, in that type. */
lf_array *lf_eval_numbers(lf_lowering *l, lf_operator code, const lf_array *a, const lf_array *b);

lf_operand lf_eval_unary(lf_lowering *l, lf_operator code, lf_operand x);
lf_operand lf_eval_binary(lf_lowering *l, lf_operator code, lf_operand a, lf_operand b);
lf_operand lf_eval_divide(lf_lowering *l, lf_operand a, lf_operand b);

/* logic.c */

/* `x`, which must be boolean or null, as booleans. */
lf_array *lf_eval_boolean(lf_lowering *l, lf_operand x);

/* Three-valued LF_AND or LF_OR, and negation. */
lf_array *lf_eval_junction(lf_lowering *l, lf_operator code, lf_array *a, lf_array *b);
lf_array *lf_eval_not(lf_lowering *l, lf_array *x);

/* The rows where `x` is not null. */
lf_node *lf_operand_validity(lf_lowering *l, const lf_operand *x);

/* `x`, and where that is null `fill`, which has the same type. */
lf_array *lf_eval_filled(lf_lowering *l, lf_array *x, lf_array *fill);

/* Each of these lowers its operands itself, under a guard for those that may not be reached. */
lf_array *lf_eval_logic(lf_lowering *l, const lf_expr *expr);
lf_operand lf_eval_choice(lf_lowering *l, const lf_expr *expr);

/* compare.c */

/* As lf_exact_values, where only their order matters. Values that would pass 38 digits at the scale
 * of `like` stop at the first that does, which is beyond every decimal. */
lf_node *lf_comparable_values(lf_lowering *l, const lf_array *x, const lf_type *like);

lf_array *lf_eval_compare(lf_lowering *l, lf_operator code, lf_operand a, lf_operand b);
lf_array *lf_eval_in(lf_lowering *l, lf_operand subject, lf_operand *list, size_t count);

/* text.c */

/* The bytes that a string literal stands for beside a column of this type. */
lf_string lf_literal_bytes(lf_lowering *l, const char *text, const lf_type *beside);

lf_array *lf_eval_string(lf_lowering *l, const char *text, const lf_type *type);
lf_array *lf_eval_text_compare(lf_lowering *l, lf_operator code, lf_operand a, lf_operand b);
lf_array *lf_eval_text_in(lf_lowering *l, lf_array *subject, const char **texts, size_t count);
