/* The names of all scalar functions. One that is just a body has its entry in ops/scalar.h, and one
 * that has to be lowered by code of its own has it here. */
#include "expr/functions/functions.h"
#include "ops/scalar.h"

#include <string.h>
#include <strings.h>

#define MANY SIZE_MAX

#define REAL(names, operands) names, operands, operands, lf_call_real
#define CALENDAR(names) names, 1, 1, lf_call_calendar
#define UNNAMED "", 0, 0, NULL
#define ENTRY_OF_BODY(code, call, ...) {call, code},

static const lf_builtin builtins[] = {
    {"abs ", 1, 1, .code = LF_ABS, .form = LF_EXPR_OPERATOR},
    {"sqrt ", 1, 1, .code = LF_SQRT, .form = LF_EXPR_OPERATOR},
    {"least min minimum ", 2, MANY, .code = LF_LEAST, .form = LF_EXPR_OPERATOR},
    {"greatest max maximum ", 2, MANY, .code = LF_GREATEST, .form = LF_EXPR_OPERATOR},
    {"div ", 2, 2, .code = LF_DIV, .form = LF_EXPR_OPERATOR},
    {"mod ", 2, 2, .code = LF_MOD, .form = LF_EXPR_OPERATOR},
    {"xor ", 2, 2, .code = LF_XOR, .form = LF_EXPR_OPERATOR},
    {"isnan is_nan ", 1, 1, .code = LF_NE, .form = LF_EXPR_COMPARE},
    {"wrapping ", 1, 1, .form = LF_EXPR_WRAPPING},
    {"coalesce ifnull ", 1, MANY, .form = LF_EXPR_COALESCE},
    {"if iif where ", 3, 3, .form = LF_EXPR_CASE},

    {"sign ", 1, 1, lf_call_sign},
    {"floor ", 1, 1, lf_call_round, LF_FLOOR},
    {"ceil ceiling ", 1, 1, lf_call_round, LF_CEIL},
    {"round ", 1, 2, lf_call_round, LF_ROUND},
    {"trunc ", 1, 1, lf_call_round, LF_TRUNC},
    {"clip ", 3, 3, lf_call_clip},
    {"nullif ", 2, 2, lf_call_nullif},
    {"hash ", 1, MANY, lf_call_hash},

    {"extract date_part ", 2, 2, lf_call_extract},
    {"week ", 1, 1, lf_call_extract, LF_PART_WEEK},
    {"hour ", 1, 1, lf_call_extract, LF_PART_HOUR},
    {"minute ", 1, 1, lf_call_extract, LF_PART_MINUTE},
    {"second ", 1, 1, lf_call_extract, LF_PART_SECOND},
    {"date_trunc ", 2, 2, lf_call_date_trunc},

    {"starts_with startswith ", 2, 2, lf_call_starts_with},
    {"length len char_length ", 1, 1, lf_call_length},
    {"strlen octet_length ", 1, 1, lf_call_length, true},
    {"substring substr ", 2, 3, lf_call_substring},
    {"like ", 2, 3, lf_call_like},

    /* clang-format off */
    LF_BODIES(ENTRY_OF_BODY)
    /* clang-format on */
};

bool lf_is_named(const char *names, const char *name, size_t size)
{
    for (; *names; names = strchr(names, ' ') + 1)
        if (strcspn(names, " ") == size && strncasecmp(names, name, size) == 0)
            return true;
    return false;
}

const lf_builtin *lf_builtin_named(const char *name, size_t size)
{
    for (size_t i = 0; i < LF_COUNT(builtins); i++)
        if (lf_is_named(builtins[i].names, name, size))
            return &builtins[i];
    return NULL;
}

const char *lf_builtin_names(lf_scope *s, lf_call_fn *lower)
{
    lf_bytes *names = lf_bytes_new(s);

    for (size_t i = 0; i < LF_COUNT(builtins); i++)
        if (names && *builtins[i].names && (!lower || builtins[i].lower == lower))
            lf_bytes_print(s, names, "%s%.*s", names->size ? ", " : "",
                           (int)strcspn(builtins[i].names, " "), builtins[i].names);
    return lf_ok(s) ? names->data : "";
}

lf_operand lf_reject_argument(lf_lowering *l, const char *wanted, const lf_operand *x)
{
    return (lf_operand){
        lf_reject(l, "%s takes %s, not %s", l->at->text, wanted, lf_operand_name(l, x))};
}
