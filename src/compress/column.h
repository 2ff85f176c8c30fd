/* Drafts of whole arrays, of any type. */
#pragma once

#include "compress/draft.h"

/* Whether the type has no strings, lists or maps in it. Any batch can draft such an array, as it
 * is. All others must be decoded by lf_decode_for_draft, and drafted on the CPU. */
bool lf_is_rigid(const lf_type *type);

/* To the host, with 64-bit offsets. `context` must reach the buffers of `array`. */
lf_array *lf_decode_for_draft(lf_scope *s, lf_context *context, lf_array *array);

/* The bytes that the rows of a rigid or decoded array take, uncompressed. */
uint64_t lf_weigh(lf_scope *s, lf_array *array);

/* Drafts `array` under `type`, which may differ from its own in what is nullable.
 *
 * `zones`, if not NULL, has room for those of the array. lf_batch_finish fills them for a
 * fixed-width type, unless they are decimals that it does not narrow to 64 bits. */
lf_draft *lf_draft_array(lf_scope *s, lf_batch *batch, lf_array *array, const lf_type *type,
                         lf_menu menu, lf_zone *zones);

/* Integers such as offsets, in any number. */
lf_draft *lf_draft_table(lf_scope *s, lf_batch *batch, lf_node *values, lf_menu menu);

/* strings.c */

/* The rows of a decoded array of strings; or, with no `offsets`, of fixed-width values. */
typedef struct lf_texts {
    size_t count;
    const int64_t *offsets;
    const uint8_t *bytes;
    const uint8_t *valid; /* a bitmap from bit `valid_at` on, or NULL */
    uint64_t valid_at;
} lf_texts;

lf_texts lf_texts_of(const lf_array *decoded);

static inline bool lf_texts_has(const lf_texts *texts, size_t row)
{
    const uint64_t bit = texts->valid_at + row;

    return !texts->valid || texts->valid[bit / 8] >> bit % 8 & 1;
}

/* A null row is empty. */
static inline lf_blob lf_text_at(const lf_texts *texts, size_t row)
{
    const size_t size = (size_t)(texts->offsets[row + 1] - texts->offsets[row]);

    return (lf_blob){texts->bytes + texts->offsets[row], lf_texts_has(texts, row) ? size : 0};
}

bool lf_is_utf8(lf_blob text);

/* A draft with no nulls: the caller masks them. */
lf_draft *lf_draft_strings(lf_scope *s, lf_batch *batch, const lf_array *decoded, lf_menu menu);
