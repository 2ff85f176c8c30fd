/* Strings and binary values: comparing and decoding them. */
#pragma once

#include "plan/plan.h"

typedef struct lf_string {
    const void *data;
    size_t size;
} lf_string;

/* compare.c. These give boolean arrays with the nulls of `strings`, and decode no string: codes are
 * compared token by token, and a dictionary has only its values compared. Literals are copied. */

/* For equality, give one literal. */
lf_array *lf_strings_in(lf_scope *s, lf_array *strings, const lf_string *literals, size_t count);
lf_array *lf_strings_start_with(lf_scope *s, lf_array *strings, lf_string prefix);

/* `code` is LF_EQ, LF_NE, LF_LT or LF_LE, by the order of unsigned bytes. With `swapped`, the
 * literal is the left operand. */
lf_array *lf_strings_compare(lf_scope *s, lf_operator code, lf_array *strings, lf_string literal,
                             bool swapped);

/* decode.c */

/* The u32 size of each row. */
lf_node *lf_string_sizes(lf_scope *s, lf_array *strings);

/* Adds the steps that write all the bytes of `strings` to `bytes`, given decoded `offsets` and
 * the size of the `longest` row. The pools among its chunks must be plain. */
void lf_plan_string_bytes(lf_scope *s, lf_plan *plan, lf_array *strings, const lf_node *offsets,
                          const lf_buffer *bytes, uint64_t longest);

/* pad.c */

/* The `bytes` from each of the u32 `firsts` up to its end, which are at most 16, as an i128 that is
 * zero past them. */
lf_node *lf_node_padded(lf_scope *s, lf_node *firsts, lf_node *ends, lf_node *bytes);
