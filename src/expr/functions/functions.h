/* The scalar functions. Each has an entry in table.c or in ops/scalar.h, which says what lowers it.
 * The code that runs on rows is in ops/bodies/ and strings/. */
#pragma once

#include "expr/lower.h"

/* Lowers a call of `count` operands, which the table has allowed. `code` is the entry's. */
#define LF_CALL_PARAMS lf_lowering *l, unsigned code, lf_operand *x, size_t count
typedef lf_operand lf_call_fn(LF_CALL_PARAMS);

struct lf_builtin {
    const char *names;  /* each followed by a space; the first is the usual one */
    size_t least, most; /* operands */
    lf_call_fn *lower;
    unsigned code;
    lf_expr_form form; /* for one with no `lower`, which stands for syntax of the language */
};

/* table.c */

/* Whether `name` is one of `names` in any letter case. Each of those is followed by a space. */
bool lf_is_named(const char *names, const char *name, size_t size);

/* The function that has this name in any letter case, or NULL. */
const lf_builtin *lf_builtin_named(const char *name, size_t size);

/* For a message: the usual names of the functions that `lower` lowers, or with NULL of them all. */
const char *lf_builtin_names(lf_scope *s, lf_call_fn *lower);

/* Fails, as the function being lowered takes `wanted`, which `x` is not. */
lf_operand lf_reject_argument(lf_lowering *l, const char *wanted, const lf_operand *x);

/* numbers.c. The code of the first is an lf_body. */
lf_call_fn lf_call_real, lf_call_sign;

/* rounding.c. The code is LF_FLOOR, LF_CEIL, LF_TRUNC or LF_ROUND. */
lf_call_fn lf_call_round;

/* choices.c */
lf_call_fn lf_call_clip, lf_call_nullif;

/* hash.c */
lf_call_fn lf_call_hash;

/* dates.c */

/* The code is an lf_body of days. */
lf_call_fn lf_call_calendar;

typedef enum lf_part_name {
    LF_PART_YEAR,
    LF_PART_QUARTER,
    LF_PART_MONTH,
    LF_PART_WEEK,
    LF_PART_DAY,
    LF_PART_HOUR,
    LF_PART_MINUTE,
    LF_PART_SECOND,
    LF_PART_MILLISECOND,
    LF_PART_MICROSECOND
} lf_part_name;

/* The code is the part, unless the first of two operands names it. */
lf_call_fn lf_call_extract, lf_call_date_trunc;

/* A timestamp gives the day that the clocks of its zone show. */
lf_array *lf_cast_to_date(lf_lowering *l, lf_operand x, const lf_type *date);

/* Whether `expr` is a call of a function of dates that never falls as its last operand rises. */
bool lf_keeps_order(const lf_expr *expr);

/* strings.c */
lf_call_fn lf_call_starts_with, lf_call_like, lf_call_length, lf_call_substring;
