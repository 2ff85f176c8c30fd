/* Vortex tests strings for equality by encoding the literal and comparing codes, so a string must
 * get the very codes that its encoder would give it under the same symbols. Hence three rules:
 * always take the longest match; keep one symbol of three or more bytes in each slot of its hash
 * table; and, as it pads the end of a string with zeros, allow a zero only as a symbol by itself.
 */
#include "compress/schemes/fsst.h"

#include "compress/schemes/sample.h"
#include "core/simd.h"

#include <stdlib.h>
#include <string.h>

#define GENERATIONS 8

typedef struct symbol {
    u64 bytes;
    u32 size;
    u32 gain; /* in training, the bytes that it would cover */
} symbol;

struct lf_fsst {
    size_t count;
    symbol symbols[LF_FSST_SYMBOLS];
    lf_fsst_index index;
};

static u16 match_of(u32 size, size_t code)
{
    return (u16)(size << 8 | code);
}

static u64 mask_of(size_t size)
{
    return ~(u64)0 >> (64 - 8 * size);
}

/* `next` holds the next eight bytes, or zeros past the end. */
LF_INLINE u32 longest_match(const lf_fsst *fsst, u64 next)
{
    const size_t slot = lf_fsst_slot(next);
    const u32 in_slot = fsst->index.slot_matches[slot],
              in_pairs = fsst->index.pair_matches[(u16)next];
    const u32 hit =
        0 - (u32)((next & fsst->index.slots[slot].mask) == fsst->index.slots[slot].bytes);

    return (in_slot & hit) | (in_pairs & ~hit);
}

/* `limit` is where reading must stop, at or past `end`. */
LF_INLINE u64 peek(const u8 *at, const u8 *end, const u8 *limit)
{
    u64 next = 0;

    if (__builtin_expect(limit - at >= 8, 1))
        memcpy(&next, at, 8);
    else
        for (ptrdiff_t i = 0; i < end - at; i++)
            next |= (u64)at[i] << 8 * i;
    return next & mask_of((size_t)LF_MIN(end - at, 8));
}

/* The format wants sizes 2 to 8 in that order, then 1. */
static int by_format(const void *first, const void *second)
{
    const symbol *a = first, *b = second;

    if (a->size != b->size)
        return (int)((a->size + 6) % 8) - (int)((b->size + 6) % 8);
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

static int by_gain(const void *first, const void *second)
{
    const symbol *a = first, *b = second;

    return a->gain != b->gain ? (a->gain < b->gain) - (a->gain > b->gain) : by_format(a, b);
}

static void index_symbols(lf_fsst *fsst)
{
    qsort(fsst->symbols, fsst->count, sizeof(symbol), by_format);
    for (size_t slot = 0; slot < LF_FSST_SLOTS; slot++) {
        fsst->index.slots[slot].bytes = 1;
        fsst->index.slots[slot].mask = 0;
    }
    for (size_t byte = 0; byte < 256; byte++)
        fsst->index.pair_matches[byte] = match_of(1, LF_FSST_ESCAPE);
    for (size_t code = 0; code < fsst->count; code++)
        if (fsst->symbols[code].size == 1)
            fsst->index.pair_matches[fsst->symbols[code].bytes] = match_of(1, code);
    for (size_t second = 1; second < 256; second++)
        memcpy(fsst->index.pair_matches + 256 * second, fsst->index.pair_matches,
               256 * sizeof(u16));
    for (size_t code = 0; code < fsst->count; code++) {
        const symbol *next = &fsst->symbols[code];
        const size_t slot = lf_fsst_slot(next->bytes);

        if (next->size == 2) {
            fsst->index.pair_matches[next->bytes] = match_of(2, code);
        } else if (next->size > 2) {
            fsst->index.slots[slot].bytes = next->bytes;
            fsst->index.slots[slot].mask = mask_of(next->size);
            fsst->index.slot_matches[slot] = match_of(next->size, code);
        }
    }
}

/* Training. Each generation encodes the sample, and keeps whichever symbols, and joins of adjacent
 * symbols, would have covered the most bytes. */

typedef struct candidates {
    unsigned bits;
    u32 *slots; /* 1 + an index into `all` */
    symbol *all;
    size_t count;
} candidates;

static void credit(candidates *c, u64 bytes, u32 size, u32 gain)
{
    size_t slot = lf_home_slot(bytes, c->bits);

    /* Only a lone byte can be zero, so the bytes tell the size. */
    while (c->slots[slot] && c->all[c->slots[slot] - 1].bytes != bytes)
        slot = (slot + 1) & (((size_t)1 << c->bits) - 1);
    if (!c->slots[slot]) {
        c->all[c->count++] = (symbol){bytes, size, 0};
        c->slots[slot] = (u32)c->count;
    }
    c->all[c->slots[slot] - 1].gain += gain;
}

/* A lone byte counts for more than its size, since escaping it would double it. */
#define BYTE_GAIN 4

static void credit_text(candidates *c, const lf_fsst *fsst, lf_blob text, bool joins)
{
    const u8 *end = text.data + text.size;
    u64 before = 0;
    u32 before_size = 0, size;

    for (const u8 *at = text.data; at < end; at += size) {
        const u64 next = peek(at, end, end);
        u64 bytes;

        size = longest_match(fsst, next) >> 8;
        bytes = next & mask_of(size);
        credit(c, bytes, size, size == 1 ? BYTE_GAIN : size);
        if (joins && before && bytes && before_size < 8)
            credit(c, before | bytes << 8 * before_size, LF_MIN(before_size + size, 8),
                   LF_MIN(before_size + size, 8));
        if (joins && size > 1) {
            credit(c, (u8)next, 1, 1);
            if (before && before_size < 7)
                credit(c, before | (u64)(u8)next << 8 * before_size, before_size + 1,
                       before_size + 1);
        }
        before = bytes;
        before_size = size;
    }
}

static void select_symbols(lf_fsst *fsst, candidates *c)
{
    bool taken[LF_FSST_SLOTS] = {0};
    size_t kept = 0;

    for (size_t i = 0; i < c->count; i++)
        if (c->all[i].gain > 2 * c->all[i].size)
            c->all[kept++] = c->all[i];
    qsort(c->all, kept, sizeof(symbol), by_gain);
    fsst->count = 0;
    for (size_t i = 0; i < kept && fsst->count < LF_FSST_SYMBOLS; i++) {
        bool *is_taken =
            c->all[i].size > 2 ? &taken[lf_fsst_slot(c->all[i].bytes)] : &(bool){false};

        if (!*is_taken)
            fsst->symbols[fsst->count++] = c->all[i];
        *is_taken = true;
    }
    index_symbols(fsst);
}

lf_fsst *lf_fsst_train(lf_scope *s, const lf_host_rows *texts, uint64_t bytes)
{
    lf_fsst *fsst = lf_scope_alloc(s, 1, sizeof *fsst);
    const lf_host_rows sample = lf_sample_strings(s, texts, bytes, LF_FSST_SAMPLE_BYTES);
    const size_t most = 256 + 2 * lf_sample_size(&sample);
    candidates c = {.bits = 65 - (unsigned)__builtin_clzll(most)};

    c.slots = lf_scope_alloc(s, (size_t)1 << c.bits, sizeof *c.slots);
    c.all = lf_scope_alloc(s, most, sizeof *c.all);
    if (!lf_ok(s))
        return NULL;
    index_symbols(fsst);
    for (size_t generation = 1; generation <= GENERATIONS; generation++) {
        /* Early generations learn enough from a part of the sample. */
        const size_t stride =
            generation + 3 < GENERATIONS && bytes > LF_FSST_SAMPLE_BYTES / 2 ? 3 : 1;

        memset(c.slots, 0, sizeof *c.slots << c.bits);
        c.count = 0;
        for (size_t i = generation % stride; i < sample.count; i += stride)
            credit_text(&c, fsst, lf_string_at(&sample, i), generation < GENERATIONS);
        select_symbols(fsst, &c);
    }
    return fsst;
}

void lf_fsst_tables(lf_scope *s, const lf_fsst *fsst, lf_buffer *tables[2])
{
    if (!lf_ok(s))
        return;
    tables[0] = lf_buffer_copy(s, NULL, fsst->count * sizeof(u64));
    tables[1] = lf_buffer_copy(s, NULL, fsst->count);
    for (size_t code = 0; lf_ok(s) && code < fsst->count; code++) {
        ((u64 *)tables[0]->data)[code] = fsst->symbols[code].bytes;
        tables[1]->data[code] = (char)fsst->symbols[code].size;
    }
}

const lf_fsst_index *lf_fsst_index_of(const lf_fsst *fsst)
{
    return &fsst->index;
}

uint32_t lf_fsst_encode(const lf_fsst *fsst, const lf_host_rows *texts, uint8_t *codes,
                        uint32_t *offsets)
{
    const u8 *limit = texts->bytes + texts->offsets[texts->count];
    u8 *to = codes;

    for (size_t row = 0; row < texts->count; row++) {
        const lf_blob text = lf_string_at(texts, row);
        const u8 *end = text.data + text.size;

        offsets[row] = (u32)(to - codes);
        for (const u8 *at = text.data; at < end;) {
            const u64 next = peek(at, end, limit);
            const u32 match = longest_match(fsst, next);

            to[0] = (u8)match;
            to[1] = (u8)next;
            to += 1 + ((u8)match == LF_FSST_ESCAPE);
            at += match >> 8;
        }
    }
    return offsets[texts->count] = (u32)(to - codes);
}
