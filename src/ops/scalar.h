/* The table of the functions that have a *body*: code for one row, which the CPU, the GPU and the
 * interpreter of takes share. An entry is
 *
 *     X(code, call, the type of the result, the type of the operands, range, expression)
 *
 * `call` says how users write it. Each of its names is followed by a space:
 *
 *     REAL(names, operands)   It takes one or two numbers of any type. Both its types are f64.
 *     CALENDAR(names)         It takes a date or a timestamp as days. Both its types are i32.
 *     UNNAMED                 It is a step of a function in expr/functions/table.c. Each of its
 *                             types is f64, u64, i64 or i32.
 *
 * `range` says what is known of an integer result. It is ANY value, lies WITHIN two bounds, is
 * RISING with a while b stays the same, or is a REMAINDER of b.
 *
 * The expression is of a and b, and ignores b if there is one operand. It must give some result for
 * all bits, since it also runs on the padding of a tile and under nulls. CPUs and GPUs make
 * different NaNs, so a float that may be one goes through lf_quiet_f64. */
#pragma once

#include "ops/bodies/calendar.h"
#include "ops/bodies/hash.h"
#include "ops/bodies/real.h"

/* clang-format off */
#define LF_BODIES(X)                                                                               \
    X(LF_LOG, REAL("log ln ", 1), f64, f64, ANY, lf_log(a))                                        \
    X(LF_LOG1P, REAL("log1p ", 1), f64, f64, ANY, lf_log1p(a))                                     \
    X(LF_LOG2, REAL("log2 ", 1), f64, f64, ANY, lf_log2(a))                                        \
    X(LF_LOG10, REAL("log10 ", 1), f64, f64, ANY, lf_log10(a))                                     \
    X(LF_EXP, REAL("exp ", 1), f64, f64, ANY, lf_exp(a))                                           \
    X(LF_POW, REAL("pow power ", 2), f64, f64, ANY, lf_pow(a, b))                                  \
    X(LF_FLOOR, UNNAMED, f64, f64, ANY, lf_quiet_f64(floor(a)))                                    \
    X(LF_CEIL, UNNAMED, f64, f64, ANY, lf_quiet_f64(ceil(a)))                                      \
    X(LF_ROUND, UNNAMED, f64, f64, ANY, lf_quiet_f64(lf_round(a)))                                 \
    X(LF_TRUNC, UNNAMED, f64, f64, ANY, lf_quiet_f64(trunc(a)))                                    \
    X(LF_ROUND_PLACES, UNNAMED, f64, f64, ANY, lf_round_places(a, b))                              \
    X(LF_ROUND_TO_MULTIPLE, UNNAMED, f64, f64, ANY, lf_round_to_multiple(a, b))                    \
    X(LF_DIVISION_REST, UNNAMED, f64, f64, ANY, lf_quiet_f64(lf_division_rest(a, b)))              \
    X(LF_HASH_WORD, UNNAMED, u64, u64, ANY, lf_hash_word(a))                                       \
    X(LF_HASH_PAIR, UNNAMED, u64, u64, ANY, lf_hash_pair(a, b))                                    \
    X(LF_HASH_WIDE, UNNAMED, u64, u64, ANY, lf_hash_wide(a, b))                                    \
    X(LF_HASH_REAL, UNNAMED, u64, f64, ANY, lf_hash_real(a))                                       \
    X(LF_FLOOR_DIVIDE, UNNAMED, i64, i64, RISING, lf_floor_divide(a, b))                           \
    X(LF_FLOOR_MODULO, UNNAMED, i64, i64, REMAINDER, lf_floor_modulo(a, b))                        \
    X(LF_YEAR, CALENDAR("year "), i32, i32, RISING, lf_civil_date_of(a).year)                      \
    X(LF_QUARTER, CALENDAR("quarter "), i32, i32, WITHIN(1, 4),                                    \
      (lf_civil_date_of(a).month + 2) / 3)                                                         \
    X(LF_MONTH, CALENDAR("month "), i32, i32, WITHIN(1, 12), lf_civil_date_of(a).month)            \
    X(LF_DAY, CALENDAR("day dayofmonth "), i32, i32, WITHIN(1, 31), lf_civil_date_of(a).day)       \
    X(LF_DAY_OF_YEAR, CALENDAR("dayofyear doy "), i32, i32, WITHIN(1, 366),                        \
      lf_civil_date_of(a).day_of_year)                                                             \
    X(LF_DAY_OF_QUARTER, UNNAMED, i32, i32, WITHIN(1, 92), lf_day_of_quarter(a))                   \
    X(LF_WEEK_OF_THURSDAY, UNNAMED, i32, i32, WITHIN(1, 53), lf_week_of_thursday(a))               \
    X(LF_WEEKDAY, CALENDAR("isodow "), i32, i32, WITHIN(1, 7), lf_weekday(a))                      \
    X(LF_DAY_OF_WEEK, CALENDAR("dayofweek dow "), i32, i32, WITHIN(0, 6), lf_weekday(a) % 7)       \
    X(LF_ISO_YEAR, CALENDAR("isoyear "), i32, i32, RISING, lf_iso_year(a))
/* clang-format on */

#define LF_BODY_CODE(code, ...) code,
typedef enum lf_body { LF_BODIES(LF_BODY_CODE) LF_BODY_COUNT } lf_body;

#define LF_BODY_CASE(code, call, Result, Operand, range, expression)                               \
    case code: {                                                                                   \
        Operand a, b;                                                                              \
        Result result;                                                                             \
                                                                                                   \
        memcpy(&a, &first, sizeof a);                                                              \
        memcpy(&b, &second, sizeof b);                                                             \
        result = (Result)(expression);                                                             \
        memcpy(&bits, &result, sizeof result);                                                     \
        break;                                                                                     \
    }

/* The bits of a body's result, from those of its operands. */
LF_FN u64 lf_run_body(u32 code, u64 first, u64 second)
{
    u64 bits = 0;

    switch (code) {
        LF_BODIES(LF_BODY_CASE)
    default:
        break;
    }
    return bits;
}
