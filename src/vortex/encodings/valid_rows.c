#include "vortex/encodings/valid_rows.h"

#include "core/bitmap.h"
#include "runtime/context.h"

#include <string.h>

/* Gives the bits of the `count` rows from `first`, which is a multiple of 64. */
static uint64_t word_at(const uint8_t *bitmap, uint64_t first, unsigned count)
{
    uint64_t word = 0;

    memcpy(&word, bitmap + first / 8, lf_div_up(count, 8));
    return word & UINT64_MAX >> (64 - count);
}

lf_valid_rows lf_lower_valid_rows(lf_scope *s, lf_wire_cursor *node)
{
    lf_valid_rows valid = {lf_lower_validity(s, node)};
    const lf_array *decoded =
        valid.validity ? lf_lower_now(s, node, lf_make_numbers(s, valid.validity, NULL)) : NULL;

    if (!decoded)
        return (lf_valid_rows){.count = node->length};
    valid.bitmap = (const uint8_t *)decoded->values->is.buffer->data;
    valid.count = lf_count_ones(node->context->isa, valid.bitmap, node->length);
    return valid;
}

/* It goes backwards, 64 rows at a time, so that no value is overwritten before it has moved. Null
 * rows become zeros. */
LF_INLINE void spread(char *values, size_t width, lf_valid_rows valid, uint64_t length)
{
    for (uint64_t end = length, left = valid.count; left < end;) {
        const uint64_t first = (end - 1) / 64 * 64;
        const unsigned count = (unsigned)(end - first);
        uint64_t word = word_at(valid.bitmap, first, count);
        char rows[64 * sizeof(uint64_t)];

        left -= (uint64_t)__builtin_popcountll(word);
        if (word == UINT64_MAX) {
            memmove(values + first * width, values + left * width, 64 * width);
        } else {
            memset(rows, 0, 64 * width);
            for (const char *from = values + left * width; word; word &= word - 1, from += width)
                memcpy(rows + (size_t)__builtin_ctzll(word) * width, from, width);
            memcpy(values + first * width, rows, count * width);
        }
        end = first;
    }
}

lf_array *lf_spread_numbers(lf_scope *s, const lf_wire_cursor *node, lf_valid_rows valid,
                            lf_buffer *values)
{
    const lf_ptype type = node->type->ptype;

    if (!lf_ok(s))
        return NULL;
    switch (lf_ptype_size(type)) {
    case 1:
        spread(values->data, 1, valid, node->length);
        break;
    case 2:
        spread(values->data, 2, valid, node->length);
        break;
    case 4:
        spread(values->data, 4, valid, node->length);
        break;
    default:
        spread(values->data, 8, valid, node->length);
    }
    return lf_make_column(s, node->type, lf_node_plain(s, type, values, node->length),
                          valid.validity);
}
