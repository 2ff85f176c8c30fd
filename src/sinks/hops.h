/* Evaluating single rows of a tree, written once for C and CUDA.
 *
 * Neighbouring threads want rows of unrelated chunks, so there is no shape to compile for. The
 * tree becomes a graph of *hops* instead. One 64-bit value passes along it: a row number on the
 * way down, which a leaf turns into that row's value.
 *
 *     dictionary, in chunks     CHUNKS -> PACKED -> BOUND -> PLAIN
 *     ALP with patches          PATCH -> PACKED -> CONVERT -> SCALE -> SCALE
 *                                     `-> PLAIN
 *
 * Every load here goes to its own cache line for each thread, and their number sets the speed. So
 * slices, integer casts and jumps take no hop, and most hops need only their first 16 bytes. */
#pragma once

#include "ops/convert.h"
#include "ops/operators.h"
#include "ops/search.h"

#ifdef __cplusplus
#define LF_FETCH(address) load(address)
#else
#define LF_FETCH(address) (*(address))
#endif

enum lf_hop_kind {
    LF_HOP_PACKED, /* Leaves. This one is FastLanes, plus `operand`. */
    LF_HOP_PLAIN,  /* `detail` words from row to row */
    LF_HOP_LINEAR, /* operand + row * offset */
    LF_HOP_BITS,
    LF_HOP_CHUNKS,  /* goes to directory[operand + (row >> detail)] */
    LF_HOP_SPLIT,   /* goes to `other` from row `operand` on */
    LF_HOP_RANK,    /* counts the keys up to the row */
    LF_HOP_PATCH,   /* if key k is the row, goes to `other` with k */
    LF_HOP_BOUND,   /* raises the fault `detail` unless the value is below `operand` */
    LF_HOP_PUSH,    /* the stack keeps a row, or a first operand, while a subtree runs */
    LF_HOP_SWAP,    /* with the top of the stack */
    LF_HOP_BRANCH,  /* pops the row; goes to `other` if the value was false */
    LF_HOP_APPLY,   /* operator `detail`, of the value and `operand` */
    LF_HOP_COMBINE, /* the same, of a popped value and the value */
    LF_HOP_CONVERT, /* an integer to a float */
    LF_HOP_SCALE    /* a float times `operand` */
};

#define LF_HOP_END 0 /* no hop has this number */
#define LF_HOP_STACK 6

/* A *form* says how a result fills 64 bits: how many of its top bits to drop, and whether the sign
 * takes their place. */
#define LF_HOP_SIGNED 64

typedef struct lf_hop_head {
    u8 kind, form;
    u8 size;   /* log2 of the bytes of a word, an operand or a float; plus LF_HOP_SIGNED */
    u8 detail; /* or the packed width */
    u32 next;
    union {
        u64 operand;
        struct {
            u32 count; /* of keys */
            f32 slope; /* keys to a row */
        } keys;
    };
} lf_hop_head;

typedef struct lf_hop_tail {
    u64 offset; /* added to the row */
    union {
        const void *data;
        struct {
            u32 other, keys;
        } to;
    };
} lf_hop_tail;

typedef struct lf_hop {
    lf_hop_head head;
    lf_hop_tail tail;
} lf_hop;

typedef struct lf_hops {
    const lf_hop *hops;
    const u32 *directory;
    u8 *faults;
} lf_hops;

LF_FN u64 lf_in_form(u64 value, u32 form)
{
    const u32 dropped = form % LF_HOP_SIGNED;

    value <<= dropped;
    return form & LF_HOP_SIGNED ? (u64)((i64)value >> dropped) : value >> dropped;
}

/* See ops/bitpacked.c for the layout. */
LF_FN u64 lf_unpack_one(const void *blocks, u32 size, u32 width, u64 row)
{
    const u32 bits = 8u << size, lanes = 128u >> size, lane = (u32)row & (lanes - 1);
    const u32 field = (0x73516240u >> ((u32)row % 128 - lane) / 4 & 7) * 8 + (u32)row / 128 % 8;
    const u32 bit = field * width, shift = bit & (bits - 1);
    const u64 word = (row / 1024 * width + (bit >> (size + 3))) * lanes + lane;
    const u64 low = lf_key_at(blocks, 1u << size, word);
    const u64 high = shift + width > bits ? lf_key_at(blocks, 1u << size, word + lanes) : 0;

    return (low >> shift | high << 1 << (bits - 1 - shift)) & ~(u64)0 >> (64 - width);
}

LF_FN u64 lf_leaf_at(lf_hop_head head, lf_hop_tail tail, u64 row)
{
    const u64 at = row + tail.offset;

    if (head.kind == LF_HOP_PACKED)
        return lf_unpack_one(tail.data, head.size, head.detail, at) + head.operand;
    if (head.kind == LF_HOP_PLAIN)
        return lf_key_at(tail.data, 1u << head.size, at * head.detail);
    if (head.kind == LF_HOP_LINEAR)
        return head.operand + row * tail.offset;
    return (u64)((const u8 *)tail.data)[at / 8] >> at % 8;
}

/* Division would cost every thread its registers, and no encoding needs it. */
#define LF_HOP_CASE(code, result, expression, unused)                                              \
    case code:                                                                                     \
        return (code) == LF_DIV || (code) == LF_MOD ? 0 : (u64)(expression);

#define LF_HOP_OPERATORS(name, Type, is_signed, OPERATORS)                                         \
    LF_FN u64 name(u32 code, u32 BITS, Type a, Type b)                                             \
    {                                                                                              \
        typedef Type T;                                                                            \
        typedef u64 W;                                                                             \
        const int SIGNED = (is_signed);                                                            \
                                                                                                   \
        switch (code) {                                                                            \
            OPERATORS                                                                              \
        default:                                                                                   \
            return 0;                                                                              \
        }                                                                                          \
    }
LF_HOP_OPERATORS(lf_apply_signed, i64, 1, LF_INTEGER_OPERATORS(LF_HOP_CASE, ))
LF_HOP_OPERATORS(lf_apply_unsigned, u64, 0,
                 LF_BITWISE_OPERATORS(LF_HOP_CASE, ) LF_INTEGER_OPERATORS(LF_HOP_CASE, ))

LF_FN u64 lf_compute(lf_hop_head head, u64 a, u64 b)
{
    const u32 bits = 8u << head.size % LF_HOP_SIGNED;
    const int is_signed = head.size & LF_HOP_SIGNED;

    if (head.kind == LF_HOP_CONVERT && bits == 32)
        return lf_bits_of_f32(is_signed ? (f32)(i64)a : (f32)a);
    if (head.kind == LF_HOP_CONVERT)
        return lf_bits_of_f64(is_signed ? (f64)(i64)a : (f64)a);
    if (head.kind == LF_HOP_SCALE && bits == 32)
        return lf_bits_of_f32(lf_quiet_f32(lf_f32_of_bits((u32)a) * lf_f32_of_bits((u32)b)));
    if (head.kind == LF_HOP_SCALE)
        return lf_bits_of_f64(lf_quiet_f64(lf_f64_of_bits(a) * lf_f64_of_bits(b)));
    return is_signed ? lf_apply_signed(head.detail, bits, (i64)a, (i64)b)
                     : lf_apply_unsigned(head.detail, bits, a, b);
}

/* Evaluates keys that take more than one hop. */
typedef u64 lf_keys_fn(const lf_hops *all, u32 hop, u64 row);

/* Run ends and patch indices tend to be spread evenly, so stepping by their slope takes some five
 * probes where bisection takes fifteen. */
#define LF_GUESSES 12

/* How many keys are below `needle`, and whether the next is `needle` itself. */
LF_FN u32 lf_find_key(const lf_hops *all, lf_hop_head search, u32 keys, u64 needle,
                      lf_keys_fn *evaluate, int *found)
{
    const lf_hop leaf = LF_FETCH(all->hops + keys);
    const int is_leaf = !evaluate || (leaf.head.kind <= LF_HOP_BITS && !leaf.head.next);
    u32 low = 0, high = search.keys.count;
    i64 guess = high / 2;

    *found = 0;
    for (u32 tries = 0; low < high; tries++) {
        const u32 probe = tries >= LF_GUESSES ? low + (high - low) / 2
                          : guess < low       ? low
                          : guess >= high     ? high - 1
                                              : (u32)guess;
        const u64 key = is_leaf
                            ? lf_in_form(lf_leaf_at(leaf.head, leaf.tail, probe), leaf.head.form)
                            : evaluate(all, keys, probe);

        if (key == needle) {
            *found = 1;
            return probe;
        }
        if (key < needle)
            low = probe + 1;
        else
            high = probe;
        guess = probe + (i64)((f32)((i64)((needle - key) << 8) >> 8) * search.keys.slope);
    }
    return low;
}

/* Follows the hops from `at`. After a fault the result is 0. */
LF_FN u64 lf_follow(const lf_hops *all, u32 at, u64 value, lf_keys_fn *evaluate_keys)
{
    u64 stack[LF_HOP_STACK], *top = stack;

    while (at != LF_HOP_END) {
        const lf_hop *const hop = all->hops + at;
        const lf_hop_head head = LF_FETCH(&hop->head);

        at = head.next;
        if (head.kind <= LF_HOP_BITS) {
            value = lf_leaf_at(head, LF_FETCH(&hop->tail), value);
        } else if (head.kind == LF_HOP_CHUNKS) {
            at = all->directory[head.operand + ((value + hop->tail.offset) >> head.detail)];
        } else if (head.kind == LF_HOP_SPLIT) {
            const lf_hop_tail tail = LF_FETCH(&hop->tail);

            at = value + tail.offset < head.operand ? at : tail.to.other;
        } else if (head.kind <= LF_HOP_PATCH) {
            const lf_hop_tail tail = LF_FETCH(&hop->tail);
            int found;
            const u64 below =
                lf_find_key(all, head, tail.to.keys, value + tail.offset, evaluate_keys, &found);

            value = head.kind == LF_HOP_RANK ? below + (u64)found : found ? below : value;
            at = found ? tail.to.other : at;
        } else if (head.kind == LF_HOP_BOUND) {
            if (value >= head.operand) {
                all->faults[head.detail] = 1;
                return 0;
            }
        } else if (head.kind == LF_HOP_PUSH) {
            *top++ = value;
        } else if (head.kind <= LF_HOP_BRANCH) {
            const u64 saved = top[-1];

            top[-1] = value;
            if (head.kind == LF_HOP_BRANCH) {
                at = value ? at : hop->tail.to.other;
                top--;
            }
            value = saved;
        } else {
            const int pops = head.kind == LF_HOP_COMBINE;

            top -= pops;
            value = lf_compute(head, pops ? *top : value, pops ? value : head.operand);
        }
        value = lf_in_form(value, head.form);
    }
    return value;
}

/* The keys of keys are always a single leaf. */
static inline u64 lf_follow_keys(const lf_hops *all, u32 hop, u64 row)
{
    return lf_follow(all, hop, row, 0);
}

/* One tree to evaluate at each index, or 64 bits of a wider one. */
typedef struct lf_pick_job {
    void *out;
    u32 entry;
    u8 size;   /* the bytes to write, with the sign extended past 8; 0 for a bit */
    u8 stride; /* the bytes from row to row */
} lf_pick_job;

typedef struct lf_pick_args {
    lf_hops all;
    const lf_pick_job *jobs;
    lf_keys indices;
    const u8 *validity; /* of the indices, a byte each; or NULL */
    u64 rows;           /* of the trees */
    u32 index_form, job_count;
} lf_pick_args;

/* The value of `job` at index `i`, and 0 if that is null or out of range. */
LF_FN u64 lf_pick_one(const lf_pick_args *args, const lf_pick_job *job, u64 i)
{
    const u64 row =
        lf_in_form(lf_key_at(args->indices.data, args->indices.size, i), args->index_form);

    if (args->validity && !args->validity[i])
        return 0;
    if (row < args->rows)
        return lf_follow(&args->all, job->entry, row, lf_follow_keys);
    args->all.faults[LF_FAULT_INDEX] = 1;
    return 0;
}

LF_FN void lf_pick_store(const lf_pick_job *job, u64 i, u64 value)
{
    void *const to = (u8 *)job->out + i * job->stride;

    if (job->size == 1)
        *(u8 *)to = (u8)value;
    else if (job->size == 2)
        *(u16 *)to = (u16)value;
    else if (job->size == 4)
        *(u32 *)to = (u32)value;
    for (u32 word = 0; word < job->size / 8u; word++)
        ((u64 *)to)[word] = word ? (u64)((i64)value >> 63) : value;
}
