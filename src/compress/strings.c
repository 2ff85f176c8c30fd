/* Strings, on the CPU: a constant, a dictionary, FSST, or plain. Their integers become jobs. */
#include "compress/column.h"
#include "compress/fsst.h"
#include "compress/scheme.h"

#include <inttypes.h>
#include <string.h>

/* Below this, the symbols would take as much as they save. */
#define LEAST_FSST_BYTES 2048

/* Offsets have 32 bits, and FSST can double a string. */
#define MOST_BYTES INT32_MAX

lf_texts lf_texts_of(const lf_array *decoded)
{
    const lf_array *elements = decoded->offsets ? decoded->children[0] : decoded;
    lf_texts texts = {decoded->length, decoded->offsets ? lf_node_address(decoded->offsets) : NULL,
                      lf_node_address(elements->values)};

    if (decoded->validity) {
        const lf_node *bits = lf_node_unwrap(decoded->validity, &texts.valid_at);

        texts.valid = (const u8 *)bits->is.buffer->data;
    }
    return texts;
}

bool lf_is_utf8(lf_blob text)
{
    static const u32 least[] = {0, 0, 0x80, 0x800, 0x10000};

    for (size_t at = 0, size; at < text.size; at += size) {
        u32 point;

        size = 1;
        if (text.data[at] < 0x80)
            continue;
        size = (size_t)__builtin_clz(~((u32)text.data[at] << 24));
        if (size < 2 || size > 4 || size > text.size - at)
            return false;
        point = text.data[at] & 0x7fu >> size;
        for (size_t i = 1; i < size; i++) {
            if (text.data[at + i] >> 6 != 2)
                return false;
            point = point << 6 | (text.data[at + i] & 0x3fu);
        }
        if (point < least[size] || point > 0x10ffff || point >> 11 == 0xd800 >> 11)
            return false;
    }
    return true;
}

/* Vortex refuses a whole chunk for one bad row. */
static bool require_utf8(lf_scope *s, const lf_texts *texts)
{
    u8 all = 0;

    for (int64_t at = texts->offsets[0]; at < texts->offsets[texts->count]; at++)
        all |= texts->bytes[at];
    for (size_t row = 0; all >= 0x80 && row < texts->count; row++)
        if (!lf_is_utf8(lf_text_at(texts, row)))
            return lf_require(s, false, LF_INVALID,
                              "a string is not valid UTF-8; store such bytes as binary");
    return lf_ok(s);
}

typedef struct strings {
    lf_batch *batch;
    lf_texts texts;
    uint64_t bytes; /* of the rows that are not null */
    bool utf8;
    lf_menu menu;
} strings;

static lf_draft *draft_texts(lf_scope *s, strings rows);

static lf_buffer *host_buffer(lf_scope *s, const strings *rows, uint64_t bytes)
{
    return lf_ok(s) ? lf_allocate(s, rows->batch->context, LF_HOST, bytes) : NULL;
}

static void adopt_table(lf_scope *s, const strings *rows, lf_draft *parent, lf_node *values)
{
    lf_draft_adopt(s, parent, lf_draft_table(s, rows->batch, values, rows->menu));
}

static lf_draft *draft_plain(lf_scope *s, const strings *rows)
{
    enum { OFFSET_TYPE = 1 };
    const size_t count = rows->texts.count;
    lf_buffer *bytes = host_buffer(s, rows, rows->bytes);
    lf_buffer *offsets = host_buffer(s, rows, (count + 1) * sizeof(u32));
    lf_draft *draft = lf_draft_new(s, "vortex.varbin", 1);
    u32 *at = draft ? (u32 *)offsets->data : NULL;

    if (!at)
        return NULL;
    at[0] = 0;
    for (size_t row = 0; row < count; row++) {
        const lf_blob text = lf_text_at(&rows->texts, row);

        if (text.size)
            memcpy(bytes->data + at[row], text.data, text.size);
        at[row + 1] = at[row] + (u32)text.size;
    }
    draft->buffers[draft->buffer_count++] = bytes;
    lf_message_number(&draft->metadata, OFFSET_TYPE, LF_U32);
    adopt_table(s, rows, draft, lf_node_plain(s, LF_U32, offsets, count + 1));
    return draft;
}

static lf_draft *draft_constant(lf_scope *s, const strings *rows)
{
    lf_blob first = {0};
    lf_message scalar;
    lf_draft *draft;

    for (size_t row = 0; row < rows->texts.count; row++) {
        const lf_blob text = lf_text_at(&rows->texts, row);

        if (!lf_texts_has(&rows->texts, row))
            continue;
        first = first.data ? first : text;
        if (text.size > LF_SHORT_TEXT || text.size != first.size ||
            (text.size && memcmp(text.data, first.data, text.size) != 0))
            return NULL;
    }
    scalar = lf_text_message(first, rows->utf8);
    draft = rows->texts.count ? lf_draft_new(s, "vortex.constant", 0) : NULL;
    if (draft)
        draft->buffers[draft->buffer_count++] = lf_buffer_copy(s, scalar.data, scalar.size);
    return draft;
}

static lf_draft *draft_fsst(lf_scope *s, const strings *rows)
{
    enum { SIZE_TYPE = 1, OFFSET_TYPE = 2 };
    const size_t count = rows->texts.count;
    lf_buffer *room, *offsets, *sizes, *codes;
    const lf_fsst *fsst;
    lf_draft *draft;
    uint64_t size;

    if (rows->bytes < (rows->menu.cascade ? 1 : LEAST_FSST_BYTES))
        return NULL;
    fsst = lf_fsst_train(s, &rows->texts, rows->bytes);
    room = host_buffer(s, rows, 2 * rows->bytes);
    offsets = host_buffer(s, rows, (count + 1) * sizeof(u32));
    sizes = host_buffer(s, rows, count * sizeof(u32));
    if (!(draft = lf_draft_new(s, "vortex.fsst", 2)))
        return NULL;
    size = lf_fsst_encode(fsst, &rows->texts, (u8 *)room->data, (u32 *)offsets->data);
    lf_fsst_tables(s, fsst, draft->buffers);

    /* It also takes a table of sizes, and slower decoding. */
    if (!lf_ok(s) || (!rows->menu.cascade &&
                      size + draft->buffers[0]->size + count / 2 > rows->bytes - rows->bytes / 16))
        return NULL;
    if (!(codes = host_buffer(s, rows, size)))
        return NULL;
    memcpy(codes->data, room->data, size);
    draft->buffers[2] = codes;
    draft->buffer_count = 3;
    draft->element_bits = lf_width_index(LF_U64);
    for (size_t row = 0; row < count; row++)
        ((u32 *)sizes->data)[row] = (u32)lf_text_at(&rows->texts, row).size;
    lf_message_number(&draft->metadata, SIZE_TYPE, LF_U32);
    lf_message_number(&draft->metadata, OFFSET_TYPE, LF_U32);
    adopt_table(s, rows, draft, lf_node_plain(s, LF_U32, sizes, count));
    adopt_table(s, rows, draft, lf_node_plain(s, LF_U32, offsets, count + 1));
    return draft;
}

/* Dictionary */

/* Two words from the ends of a text. With its size, they tell all texts of up to 16 bytes apart. */
typedef struct ends {
    u64 head, tail;
} ends;

LF_INLINE ends ends_of(lf_blob text)
{
    ends e = {0, 0};

    if (text.size >= 8) {
        memcpy(&e.head, text.data, 8);
        memcpy(&e.tail, text.data + text.size - 8, 8);
    } else if (text.size >= 4) {
        memcpy(&e.head, text.data, 4);
        memcpy(&e.tail, text.data + text.size - 4, 4);
    } else if (text.size) {
        e.head = text.data[0] | (u64)text.data[text.size / 2] << 8;
        e.tail = text.data[text.size - 1];
    }
    return e;
}

typedef struct entry {
    ends ends;
    lf_blob text;
} entry;

typedef struct dictionary {
    unsigned bits;
    u32 *slots; /* 1 + a code */
    entry *entries;
    size_t count, most;
    uint64_t bytes;
} dictionary;

/* The code of `text`, or d->most if it is new and there is no room. */
LF_INLINE size_t code_of(dictionary *d, lf_blob text)
{
    const ends e = ends_of(text);
    const u64 hash = text.size > 16 ? lf_hash(0, text.data, text.size)
                                    : e.head * 0xff51afd7ed558ccdu + e.tail + text.size;

    for (u32 slot = lf_home_slot(hash, d->bits);; slot = (slot + 1) & ((1u << d->bits) - 1)) {
        const entry *known = d->slots[slot] ? &d->entries[d->slots[slot] - 1] : NULL;

        if (!known) {
            if (d->count == d->most)
                return d->most;
            d->entries[d->count++] = (entry){e, text};
            d->bytes += text.size;
            return (d->slots[slot] = (u32)d->count) - 1;
        }
        if (known->ends.head == e.head && known->ends.tail == e.tail &&
            known->text.size == text.size &&
            (text.size <= 16 || memcmp(known->text.data, text.data, text.size) == 0))
            return d->slots[slot] - 1;
    }
}

/* Rows so far that are nearly all distinct rule out any dictionary that would be kept. */
#define PROBE_ROWS 8192

static bool number_texts(dictionary *d, const strings *rows, u16 *codes)
{
    size_t code = 0, seen = 0;

    for (size_t row = 0; row < rows->texts.count; row++) {
        if (lf_texts_has(&rows->texts, row)) { /* a null repeats the code before it */
            code = code_of(d, lf_text_at(&rows->texts, row));
            if (code == d->most ||
                (++seen == PROBE_ROWS && d->count > PROBE_ROWS * 31 / 32 && !rows->menu.cascade))
                return false;
        }
        codes[row] = (u16)code;
    }
    return d->count > 0;
}

static strings entries_of(lf_scope *s, const dictionary *d, const strings *rows)
{
    int64_t *offsets = lf_scope_alloc(s, d->count + 1, sizeof *offsets);
    u8 *bytes = lf_scope_alloc(s, d->bytes, 1);

    for (size_t i = 0; lf_ok(s) && i < d->count; i++) {
        if (d->entries[i].text.size)
            memcpy(bytes + offsets[i], d->entries[i].text.data, d->entries[i].text.size);
        offsets[i + 1] = offsets[i] + (int64_t)d->entries[i].text.size;
    }
    return (strings){rows->batch,
                     {d->count, offsets, bytes},
                     d->bytes,
                     rows->utf8,
                     lf_menu_below(rows->menu, LF_SCHEME_DICT)};
}

static lf_draft *draft_dict(lf_scope *s, const strings *rows)
{
    const size_t count = rows->texts.count;
    dictionary d = {.most = LF_MIN(rows->menu.cascade ? count : count / 2, LF_MOST_CODES)};
    lf_buffer *codes = host_buffer(s, rows, count * sizeof(u16)), *slots, *entries;
    lf_draft *draft;
    lf_job *job;

    d.bits = bit_width(d.most) + 1;
    slots = host_buffer(s, rows, sizeof(u32) << d.bits);
    entries = host_buffer(s, rows, d.most * sizeof(entry));
    if (!lf_ok(s))
        return NULL;
    d.slots = memset(slots->data, 0, slots->size);
    d.entries = (entry *)entries->data;
    if (!number_texts(&d, rows, (u16 *)codes->data) || !(draft = lf_draft_new(s, "vortex.dict", 2)))
        return NULL;
    job = lf_job_new(s, rows->batch, lf_node_plain(s, LF_U16, codes, count),
                     lf_menu_below(rows->menu, LF_SCHEME_DICT));
    lf_describe_dict(draft, (u32)d.count);
    lf_draft_adopt(s, draft, job ? &job->draft : NULL);
    lf_draft_adopt(s, draft, draft_texts(s, entries_of(s, &d, rows)));
    return draft;
}

/* NULL if the scheme cannot hold the rows or, unless it was named, does not pay. */
static lf_draft *draft_as(lf_scope *s, const strings *rows, lf_scheme_id scheme)
{
    if (!lf_ok(s) || !(rows->menu.cascade || rows->menu.schemes >> scheme & 1))
        return NULL;
    return scheme == LF_SCHEME_CONSTANT ? draft_constant(s, rows)
           : scheme == LF_SCHEME_DICT   ? draft_dict(s, rows)
           : scheme == LF_SCHEME_FSST   ? draft_fsst(s, rows)
                                        : NULL;
}

static lf_draft *draft_texts(lf_scope *s, strings rows)
{
    static const uint8_t usual[] = {LF_SCHEME_CONSTANT, LF_SCHEME_DICT, LF_SCHEME_FSST,
                                    LF_SCHEME_PLAIN};

    for (const uint8_t *next = rows.menu.cascade ? rows.menu.cascade : usual;; next++) {
        lf_draft *draft;

        if (rows.menu.cascade)
            rows.menu.cascade = next;
        if (*next == LF_SCHEME_PLAIN)
            return draft_plain(s, &rows);
        if ((draft = draft_as(s, &rows, *next)))
            return draft;
    }
}

lf_draft *lf_draft_strings(lf_scope *s, lf_batch *batch, const lf_array *decoded, lf_menu menu)
{
    strings rows = {batch, lf_texts_of(decoded), 0, decoded->type->kind == LF_KIND_UTF8, menu};

    for (size_t row = 0; row < rows.texts.count; row++)
        rows.bytes += lf_text_at(&rows.texts, row).size;
    if (!lf_require(s, rows.bytes <= MOST_BYTES, LF_LIMIT,
                    "one row has %" PRIu64 " bytes of strings, past the limit of 2 GiB",
                    rows.bytes) ||
        (rows.utf8 && !require_utf8(s, &rows.texts)))
        return NULL;
    return draft_texts(s, rows);
}
