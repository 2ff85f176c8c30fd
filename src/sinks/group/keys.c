#include "sinks/group/keys.h"

#include "core/stack.h"
#include "ops/shorthand.h"
#include "runtime/transfer.h"
#include "sinks/group/dictionary.h"

/* The slots that fit a GPU's shared memory, with a term or two. For more, it is worth a pass to
 * learn the true range of each key that has more than a few values. */
#define UNMEASURED_SLOTS 2048
#define UNMEASURED_SPAN 16

#define MANY_SLOTS 100000 /* more than the type of a 16-bit key allows */

/* Clearing and searching this many bytes of slots for each row takes about as long as a pass. */
#define CHEAP_BYTES_PER_ROW 8

/* Leaving out the empty slots of a hash table takes memory too, so small slots gain nothing. */
#define MOST_UNPACKED_SLOT_BYTES 32

/* Some keys as one number. */
typedef struct lf_code {
    enum { OFFSET, DICTIONARY, NULLABLE, PAIR, HASHED, PACKED } form;
    lf_node *tree; /* u32 if that holds highest + 1, else u64; anything in rows that do not count */
    uint64_t highest;
    const struct lf_code *parts[2]; /* what the last four forms are made from */

    size_t key; /* Only OFFSET and DICTIONARY have these. */
    const lf_type *type;
    i128 low;
    lf_array *values;

    lf_hash_table table;
    lf_node *used; /* For PACKED, these are the slots of the table that hold a key. */
} lf_code;

static lf_ptype code_type(uint64_t highest)
{
    return highest < UINT32_MAX ? LF_U32 : LF_U64;
}

static const lf_code *new_code(lf_scope *s, lf_code spec)
{
    lf_code *code = lf_scope_alloc(s, 1, sizeof *code);

    return code ? memcpy(code, &spec, sizeof spec) : NULL;
}

lf_node *lf_offsets_from(lf_scope *s, lf_executor *e, lf_node *values, i128 low, uint64_t span)
{
    values = lf_node_cast(s, lf_unwidened(e->ranges, values), code_type(span));
    return low ? lf_node_with(s, values, LF_SUB, low) : values;
}

static const lf_code *hashed(lf_scope *s, lf_executor *e, const lf_code *inner, lf_node *wanted)
{
    lf_code code = {HASHED, .parts = {inner}};
    lf_node *keys = lf_ok(s) ? lf_node_cast(s, inner->tree, LF_U64) : NULL;

    if (!keys)
        return NULL;
    code.table = lf_hash_table_of(s, e, keys, wanted, LF_MIN(inner->highest, UINT64_MAX - 1) + 1);

    /* Rows that do not count all look in one place, which stays in the cache. */
    code.tree = lf_hash_table_find(s, &code.table, lf_node_or_else(s, wanted, keys, 0));
    code.highest = code.table.slots - 1;
    return new_code(s, code);
}

/* Numbers the slots of a hash table that hold a key, so that there is one slot for each group. */
static const lf_code *packed(lf_scope *s, lf_executor *e, const lf_code *inner)
{
    lf_node *is_used = lf_node_with(s, inner->table.column, LF_NE, 0);
    lf_node *used = lf_rows_where(s, e, is_used);
    lf_array *numbers =
        lf_make_numbers(s, lf_running_sums(s, e, lf_node_cast(s, is_used, LF_U32), true), NULL);

    if (!(numbers = lf_move_array(s, e->context, numbers, e->context->device)))
        return NULL;
    return new_code(s, (lf_code){PACKED,
                                 lf_node_gather_transient(s, inner->tree, numbers->values),
                                 LF_MAX(used->is.length, 1) - 1,
                                 {inner},
                                 .used = used});
}

/* A code that becomes part of another is read by several passes, so it is stored. */
static const lf_code *shortened(lf_scope *s, lf_executor *e, const lf_code *inner, lf_node *wanted)
{
    const lf_code *code = hashed(s, e, inner, wanted);
    lf_code stored;

    if (!code)
        return NULL;
    stored = *code;
    stored.tree = lf_stored_tree(s, e, code->tree);
    e->memo = NULL;
    return new_code(s, stored);
}

static const lf_code *nullable(lf_scope *s, lf_executor *e, const lf_code *inner, lf_node *validity,
                               lf_node *wanted)
{
    lf_node *tree;

    if (inner && validity && inner->highest == UINT64_MAX)
        inner = shortened(s, e, inner, lf_validity_and(s, wanted, validity));
    if (!inner || !validity)
        return inner;
    tree = lf_node_cast(s, inner->tree, code_type(inner->highest + 1));
    return new_code(s, (lf_code){NULLABLE,
                                 lf_node_or_else(s, validity, tree, inner->highest + 1),
                                 inner->highest + 1,
                                 {inner}});
}

static bool pair_fits(const lf_code *a, const lf_code *b)
{
    return b->highest < UINT64_MAX &&
           (u128)a->highest * (b->highest + 1) + b->highest <= UINT64_MAX;
}

static const lf_code *pair(lf_scope *s, lf_executor *e, const lf_code *a, const lf_code *b,
                           lf_node *wanted)
{
    lf_code code = {PAIR};
    lf_ptype type;

    while (lf_ok(s) && !pair_fits(a, b)) {
        const lf_code **larger = a->highest > b->highest ? &a : &b;

        *larger = shortened(s, e, *larger, wanted);
    }
    if (!lf_ok(s))
        return NULL;
    code.highest = a->highest * (b->highest + 1) + b->highest;
    type = code_type(code.highest);
    if (a->highest && b->highest) {
        code.tree = lf_node_with(s, lf_node_cast(s, a->tree, type), LF_MUL, b->highest + 1);
        code.tree = lf_node_binary(s, LF_ADD, code.tree, lf_node_cast(s, b->tree, type));
    } else {
        /* Any number of keys may have just one value, so those must not deepen the tree. They are
         * not read, and a damaged code among them goes unnoticed, as it changes no answer. */
        code.tree = b->highest ? b->tree : a->tree;
    }
    code.parts[0] = a;
    code.parts[1] = b;
    return new_code(s, code);
}

/* Integers that are equal where the keys are; NULL if the keys are wider than any. */
static lf_node *integers_of(lf_scope *s, const lf_array *key)
{
    const lf_ptype type = key->type->ptype;

    if (!key->values || type == LF_I256)
        return NULL;
    if (!lf_is_float(type))
        return lf_as_bytes(s, key->values);
    return lf_canonical_bits(s, key->values);
}

static u128 span_of(lf_bounds range)
{
    return (u128)range.high - (u128)range.low;
}

typedef struct key_facts {
    lf_node *integers;
    lf_bounds range;
    const lf_dictionary *dictionary;
} key_facts;

static key_facts facts_of(lf_scope *s, lf_executor *e, const lf_group_key *key, lf_node *wanted)
{
    const lf_type *type = key->values->type;
    key_facts facts = {0};

    if (!lf_require(s, lf_can_group_by(type), LF_UNSUPPORTED, "rows cannot be grouped by %s",
                    lf_type_name(s, type)))
        return facts;
    if (!(facts.integers = integers_of(s, key->values)))
        facts.dictionary = lf_ok(s) ? lf_dictionary_of(s, e, key->values, wanted) : NULL;
    else if (key->below)
        facts.range = (lf_bounds){0, key->below - 1};
    else
        facts.range = lf_range_of(e->ranges, facts.integers);
    if (facts.dictionary)
        facts.range = (lf_bounds){0, LF_MAX(facts.dictionary->values->length, 1) - 1};
    return facts;
}

/* Measuring seldom brings many slots down to those that shared memory holds. So a GPU does without
 * it if it can clear and search them all in less time than that pass would take. */
static bool is_worth_measuring(const lf_executor *e, const key_facts *facts, size_t count,
                               uint64_t cheap_slots)
{
    double slots = 1;

    for (size_t i = 0; i < count; i++)
        slots *= (double)span_of(facts[i].range) + 1;
    if (e->context->gpu && slots > MANY_SLOTS && slots < (double)cheap_slots)
        return false;
    return slots > UNMEASURED_SLOTS;
}

/* The bits of floats seldom lie close together, so those are not measured. */
static void measure(lf_scope *s, lf_executor *e, const lf_group_key *keys, key_facts *facts,
                    size_t count, lf_node *wanted)
{
    lf_array **columns = lf_scope_alloc(s, count, sizeof(void *));
    lf_bounds *ranges = lf_scope_alloc(s, count, sizeof *ranges);
    size_t *chosen = lf_scope_alloc(s, count, sizeof *chosen), measured = 0;

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        if (facts[i].integers && !keys[i].below && span_of(facts[i].range) > UNMEASURED_SPAN &&
            !lf_is_float(keys[i].values->type->ptype)) {
            columns[measured] = lf_make_numbers(s, facts[i].integers, keys[i].values->validity);
            chosen[measured++] = i;
        }
    }
    lf_measure_ranges(s, e, columns, measured, wanted, ranges);
    for (size_t i = 0; lf_ok(s) && i < measured; i++)
        facts[chosen[i]].range = ranges[i];
}

static const lf_code *code_of(lf_scope *s, lf_executor *e, lf_array *values, size_t key,
                              key_facts facts, lf_node *wanted)
{
    lf_code code = {OFFSET, .key = key, .type = values->type, .low = facts.range.low};

    if (span_of(facts.range) > UINT64_MAX)
        facts.dictionary = lf_dictionary_of(s, e, values, wanted);
    if (!lf_ok(s))
        return NULL;
    if (facts.dictionary) {
        code.form = DICTIONARY;
        code.tree = facts.dictionary->codes;
        code.values = facts.dictionary->values;
        code.highest = LF_MAX(code.values->length, 1) - 1;
    } else {
        code.highest = (uint64_t)span_of(facts.range);
        code.tree = lf_offsets_from(s, e, facts.integers, code.low, code.highest);
    }
    return nullable(s, e, new_code(s, code), values->validity, wanted);
}

lf_key_codes lf_encode_keys(lf_scope *s, lf_executor *e, const lf_group_key *keys, size_t count,
                            uint64_t rows, lf_node *wanted, uint64_t most_slots,
                            uint64_t slot_bytes)
{
    const uint64_t fitting = (e->limit - e->held) / 4 / slot_bytes + 1;
    const uint64_t direct_slots = LF_MIN(LF_MIN(most_slots, fitting), INT32_MAX);
    key_facts *facts = lf_scope_alloc(s, count, sizeof *facts);
    lf_key_codes codes = {lf_node_constant(s, LF_U32, (lf_scalar){{0}}, rows), 1};
    const lf_code *all = NULL;

    for (size_t i = 0; lf_ok(s) && i < count; i++)
        facts[i] = facts_of(s, e, &keys[i], wanted);
    if (lf_ok(s) &&
        is_worth_measuring(e, facts, count,
                           LF_MIN(direct_slots, rows * CHEAP_BYTES_PER_ROW / slot_bytes)))
        measure(s, e, keys, facts, count, wanted);
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        const lf_code *next = code_of(s, e, keys[i].values, i, facts[i], wanted);

        all = i ? pair(s, e, all, next, wanted) : next;
    }
    if (all && all->highest >= direct_slots)
        all = hashed(s, e, all, wanted);
    if (all && all->highest >= fitting && slot_bytes > MOST_UNPACKED_SLOT_BYTES)
        all = packed(s, e, all);
    if (all && lf_ok(s))
        codes = (lf_key_codes){all->tree, (uint32_t)all->highest + 1, .code = all};
    if (all && lf_ok(s) && all->form == HASHED) {
        codes.is_used = lf_node_with(s, all->table.column, LF_NE, 0);
        codes.table = &all->table;
        codes.hashed = lf_node_cast(s, all->parts[0]->tree, LF_U64);
    }
    codes.slots = lf_node_or_else(s, wanted, codes.slots, codes.slot_count);
    return codes;
}

static lf_array *values_at(lf_scope *s, const lf_code *code, lf_node *tree, lf_node *validity)
{
    const lf_ptype type = code->type->ptype;
    lf_array *values;

    if (code->form == DICTIONARY) {
        values = lf_make_gather(s, lf_make_numbers(s, tree, validity), code->values);
        return lf_make_retyped(s, values, code->type);
    }
    tree = lf_node_cast(s, tree, type == LF_BOOL ? LF_U8 : lf_ptype_bits(type));
    tree = code->low ? lf_node_with(s, tree, LF_ADD, code->low) : tree;
    return lf_make_column(s, code->type, type == LF_BOOL ? lf_node_cast(s, tree, type) : tree,
                          validity);
}

static void decode(lf_scope *s, lf_executor *e, const lf_code *code, lf_node *tree,
                   lf_node *validity, lf_array **keys)
{
    const lf_code *first = code->parts[0], *second = code->parts[1];

    if (!lf_require_stack(s) || !(tree = lf_node_cast(s, tree, code_type(code->highest))))
        return;
    switch (code->form) {
    case NULLABLE:
        decode(s, e, first, lf_node_with(s, tree, LF_LEAST, first->highest),
               lf_node_with(s, tree, LF_LE, first->highest), keys);
        break;
    case PAIR:
        decode(s, e, second, lf_node_with(s, tree, LF_MOD, second->highest + 1), NULL, keys);
        decode(s, e, first,
               second->highest ? lf_node_with(s, tree, LF_DIV, second->highest + 1) : tree, NULL,
               keys);
        break;
    case HASHED: /* What serves several keys is stored, which also keeps their trees shallow. */
        tree = lf_hash_table_keys(s, &code->table, tree);
        decode(s, e, first, first->form == PAIR ? lf_stored_tree(s, e, tree) : tree, validity,
               keys);
        break;
    case PACKED:
        decode(s, e, first, lf_node_gather(s, tree, code->used), validity, keys);
        break;
    default:
        keys[code->key] = values_at(s, code, tree, validity);
    }
}

void lf_decode_keys(lf_scope *s, lf_executor *e, const lf_key_codes *codes, lf_node *slots,
                    lf_array **keys)
{
    if (lf_ok(s) && codes->code)
        decode(s, e, codes->code, slots, NULL, keys);
}
