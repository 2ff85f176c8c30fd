/* Element-wise transforms: expressions, and functions of the caller's. Include <lanefold.h>.
 *
 * These functions compute nothing. They return an array that stands for the result, and whatever
 * takes that array (lf_decode, lf_prepare_decode, any other operation) computes it in the kernel
 * that decodes its inputs. */
#ifndef LANEFOLD_EXPR_H
#define LANEFOLD_EXPR_H

#include "array.h"

/* The value of `expression`, such as "a + 3 * b", in each row of the table `inputs`, whose fields
 * it names. The language is in docs/expressions.md. An expression that names no column needs only
 * a length, so `inputs` may then be any array, such as a constant.
 *
 * An unknown column is LF_NOT_FOUND, and any other mistake LF_INVALID; the message shows the
 * place. Division by zero and overflow are reported on evaluation, as LF_ARITHMETIC. */
LF_API LF_NODISCARD lf_status lf_array_eval(const char *expression, lf_array *inputs,
                                            lf_array **out, lf_error *err);

/* A pure function of one row, for what the language cannot say. Give `source`, `cpu` or both; on
 * a device that has neither, evaluation is LF_UNSUPPORTED.
 *
 * It takes one argument for each input, as that is stored: a date as its integer, a decimal as
 * __int128, a boolean as bool. It is also called on null rows and on padding, so it must accept
 * any values. */
typedef struct lf_function {
    size_t size;
    lf_ptype result;
    /* CUDA C that defines the device function `name`, and includes no header. If it does not
     * compile, evaluation is LF_INVALID and the message holds the compiler's log. */
    const char *name;
    const char *source;
    /* Computes out[i] from inputs[0][i], inputs[1][i], ... for each i below `rows`. `out` may be
     * exactly an input. Called from many threads at once. */
    void (*cpu)(void *user, const void *const *inputs, void *out, size_t rows);
    void *user;
    /* If given, called once when `user` is no longer needed, even if lf_array_apply fails. */
    void (*release)(void *user);
    /* The rows of the result, if there are no inputs. */
    uint64_t length;
} lf_function;

/* `function` of each row of up to 16 fixed-width inputs of one length. A row is null if any of
 * its inputs is. */
LF_API LF_NODISCARD lf_status lf_array_apply(const lf_function *function, lf_array *const *inputs,
                                             size_t count, lf_array **out, lf_error *err);

#endif
