#include "compress/string_dictionary.h"

#include "compress/profile.h"
#include "core/simd.h"

#define FIRST_SLOT_BITS 8

/* If nearly all of this many rows are distinct, no dictionary that would be kept can hold the rest.
 */
#define PROBE_ROWS 8192

/* The size and two words from the ends tell all strings of up to 16 bytes apart. */
typedef struct key {
    u64 head, tail;
    u64 size;
} key;

LF_INLINE key key_of(lf_blob text)
{
    u64 head = 0, tail = 0;

    if (text.size >= 8) {
        memcpy(&head, text.data, 8);
        memcpy(&tail, text.data + text.size - 8, 8);
    } else if (text.size >= 4) {
        memcpy(&head, text.data, 4);
        memcpy(&tail, text.data + text.size - 4, 4);
    } else if (text.size) {
        head = text.data[0] | (u64)text.data[text.size / 2] << 8;
        tail = text.data[text.size - 1];
    }
    return (key){head, tail, text.size};
}

LF_INLINE lf_blob entry_at(const lf_string_dictionary *d, size_t code)
{
    const int64_t *offsets = LF_ITEMS(d->offsets, int64_t) + code;

    return (lf_blob){(const u8 *)d->bytes.data + offsets[0], (size_t)(offsets[1] - offsets[0])};
}

/* Finds the slot of `text`, which holds 1 + its code, or else 0. */
LF_INLINE u32 *slot_of(const lf_string_dictionary *d, lf_blob text)
{
    const key k = key_of(text);
    const u64 hash = text.size > 16 ? lf_hash(0, text.data, text.size)
                                    : k.head * 0xff51afd7ed558ccdu + k.tail + k.size;

    for (u32 at = lf_home_slot(hash, d->slot_bits);; at = (at + 1) & ((1u << d->slot_bits) - 1)) {
        u32 *slot = LF_ITEMS(d->slots, u32) + at;
        const key *known;

        if (!*slot)
            return slot;
        known = LF_ITEMS(d->keys, key) + *slot - 1;
        if (known->head == k.head && known->tail == k.tail && known->size == k.size &&
            (k.size <= 16 || memcmp(entry_at(d, *slot - 1).data, text.data, text.size) == 0))
            return slot;
    }
}

static bool rehash(lf_scope *s, lf_string_dictionary *d, unsigned slot_bits)
{
    d->slots.size = 0;
    d->slot_bits = slot_bits;
    if (!lf_bytes_add(s, &d->slots, NULL, sizeof(u32) << slot_bits))
        return false;
    for (u32 code = 0; code < d->count; code++)
        if (code + 1 != d->null_entry)
            *slot_of(d, entry_at(d, code)) = code + 1;
    return true;
}

static void finalize(void *self)
{
    lf_string_dictionary *d = self;

    lf_bytes_free(&d->offsets);
    lf_bytes_free(&d->bytes);
    lf_bytes_free(&d->keys);
    lf_bytes_free(&d->slots);
}

lf_string_dictionary *lf_string_dictionary_new(lf_scope *s)
{
    lf_string_dictionary *d = lf_scope_new(s, sizeof *d, finalize);

    if (!d)
        return NULL;
    lf_bytes_add(s, &d->offsets, NULL, sizeof(int64_t));
    lf_bytes_add(s, &d->bytes, NULL, 0);
    return rehash(s, d, FIRST_SLOT_BITS) ? d : NULL;
}

/* Puts 1 + the new code in `slot`, and returns it; or 0 if the entry was not added. The table stays
 * at most a quarter full. */
static u32 add_entry(lf_scope *s, lf_string_dictionary *d, lf_blob text, const lf_numbering *how,
                     u32 *slot)
{
    const key k = key_of(text);

    if (d->count == how->most_entries || d->bytes.size + text.size > how->most_bytes)
        return 0;
    lf_bytes_add(s, &d->bytes, text.data, text.size);
    lf_bytes_add(s, &d->offsets, &(int64_t){(int64_t)d->bytes.size}, sizeof(int64_t));
    if (!lf_bytes_add(s, &d->keys, &k, sizeof k))
        return 0;
    *slot = ++d->count;
    return 4 * d->count <= 1u << d->slot_bits || rehash(s, d, d->slot_bits + 1) ? d->count : 0;
}

bool lf_number_strings(lf_scope *s, lf_string_dictionary *d, const lf_host_rows *rows,
                       lf_numbering how, uint16_t *codes)
{
    size_t seen = 0;
    u32 entry = 1;

    if (!lf_ok(s))
        return false;
    for (size_t row = 0; row < rows->count; row++) {
        const bool is_valid = lf_row_is_valid(rows, row);

        if (is_valid || how.numbers_nulls) {
            const lf_blob text = lf_string_at(rows, row);
            u32 *slot = is_valid ? slot_of(d, text) : &d->null_entry;

            if (!(entry = *slot ? *slot : add_entry(s, d, text, &how, slot)))
                return false;
            seen += is_valid;
            if (seen == PROBE_ROWS && d->count > PROBE_ROWS * 31 / 32 && how.gives_up_early)
                return false;
        }
        codes[row] = (u16)(entry - 1);
    }
    return true;
}

static lf_buffer *entry_validity(lf_scope *s, const lf_string_dictionary *d)
{
    lf_buffer *bits = d->null_entry ? lf_buffer_copy(s, NULL, lf_div_up(d->count, 64) * 8) : NULL;

    if (bits) {
        memset(bits->data, 0xff, bits->size);
        ((u8 *)bits->data)[(d->null_entry - 1) / 8] ^= 1 << (d->null_entry - 1) % 8;
    }
    return bits;
}

lf_array *lf_dictionary_values(lf_scope *s, const lf_string_dictionary *d, const lf_type *type)
{
    lf_buffer *offsets = lf_buffer_copy(s, d->offsets.data, d->offsets.size);
    lf_buffer *valid = entry_validity(s, d);

    return lf_make_spans(s, type, lf_node_plain(s, LF_I64, offsets, d->count + 1), NULL,
                         lf_make_bytes(s, lf_buffer_copy(s, d->bytes.data, d->bytes.size)),
                         valid ? lf_node_plain(s, LF_BOOL, valid, d->count) : NULL);
}

lf_overlap lf_dictionary_overlap(const lf_string_dictionary *d, const lf_host_rows *rows)
{
    lf_overlap overlap = {0};

    for (size_t row = 0; row < rows->count; row++) {
        const lf_blob text = lf_string_at(rows, row);

        if (lf_row_is_valid(rows, row) ? *slot_of(d, text) : d->null_entry) {
            overlap.entries++;
            overlap.bytes += text.size;
        }
    }
    return overlap;
}
