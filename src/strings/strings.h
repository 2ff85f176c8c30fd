/* Strings and binary values: comparing and decoding them. */
#pragma once

#include "plan/plan.h"

typedef struct lf_string {
    const void *data;
    size_t size;
} lf_string;

/* compare.c. These give boolean arrays with the nulls of `strings`, and decode no string: codes are
 * compared token by token, and a dictionary has only its values compared. Literals are copied. */

/* To test for equality, give one literal. */
lf_array *lf_strings_in(lf_scope *s, lf_array *strings, const lf_string *literals, size_t count);
lf_array *lf_strings_start_with(lf_scope *s, lf_array *strings, lf_string prefix);

/* `code` is LF_EQ, LF_NE, LF_LT or LF_LE, by the order of unsigned bytes. With `swapped`, the
 * literal is the left operand. */
lf_array *lf_strings_compare(lf_scope *s, lf_operator code, lf_array *strings, lf_string literal,
                             bool swapped);

/* pairs.c. This compares two columns of one length. Rows of tokens are first expanded into
 * scratch. */
lf_array *lf_strings_compare_columns(lf_scope *s, lf_operator code, lf_array *a, lf_array *b);

/* like.c */

/* A row may be tried against all of the pattern at each of its bytes. */
#define LF_MAX_PATTERN_BYTES 4096

/* SQL's LIKE, with no string decoded. `escape` is a byte, or -1 for none. In binary values, `_`
 * stands for one byte. */
lf_array *lf_strings_like(lf_scope *s, lf_array *strings, lf_string pattern, int escape);

/* substring.c */

/* SQL's substring, for i64 `starts` and `counts` of characters. If both are constants, a dictionary
 * that is not sparse stays one, whose values may then repeat. */
lf_array *lf_substrings(lf_scope *s, lf_array *strings, lf_node *starts, lf_node *counts);

/* The same strings with no LF_FORM_TOKENS in them. Any plan that reads their bytes expands them. */
lf_array *lf_strings_expanded(lf_scope *s, lf_array *strings);

/* measure.c. These give u64 trees with anything under a null, and decode no string either. */

/* The hash is XXH64 with a seed of 0. */
lf_node *lf_string_hashes(lf_scope *s, const lf_array *strings);

/* A length counts the characters of UTF-8. */
lf_node *lf_string_lengths(lf_scope *s, const lf_array *strings);

/* decode.c */

/* The u32 size of each row, saturated. */
lf_node *lf_string_sizes(lf_scope *s, lf_array *strings);

/* Adds the steps that write all the bytes of `strings` to `bytes`, given decoded `offsets` and
 * the size of the `longest` row. The dictionaries among its chunks must be plain. */
void lf_plan_string_bytes(lf_scope *s, lf_plan *plan, lf_array *strings, const lf_node *offsets,
                          const lf_buffer *bytes, uint64_t longest);

/* pad.c */

/* The `bytes` from each of the u32 `firsts` up to its end, which are at most 16, as an i128 that is
 * zero past them. */
lf_node *lf_node_padded(lf_scope *s, lf_node *firsts, lf_node *ends, lf_node *bytes);
