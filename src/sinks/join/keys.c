/* Both sides go through the same functions. The build side takes each decision and records it as a
 * *step*, and the probe side reads the steps back in that order. */
#include "sinks/join/keys.h"

#include "array/variable.h"
#include "expr/lower.h"
#include "ops/shorthand.h"
#include "sinks/decode/decode.h"
#include "sinks/group/hash_table.h"
#include "sinks/group/keys.h"

/* Only strings that were made to collide share a hash of 64 bits. */
#define MOST_STRINGS_PER_HASH 8

/* Each key deepens the trees of those before it, and a pass that indexes it computes them all
 * again. So with more keys than these, trees that grow past this depth are stored. */
#define MOST_FUSED_KEYS 4
#define MOST_FUSED_DEPTH 64

/* The passes of each key on the build side read which rows are left. With more keys than these,
 * that is stored for each, so that their passes share kernels. */
#define MOST_KEYS_WITH_OWN_KERNELS 8

/* The right row that holds a string. A level has one string for each hash, and the strings that
 * collide with those go to the next. */
typedef struct string_index {
    lf_array *strings; /* decoded */
    size_t level_count;
    struct string_level {
        lf_hash_table hashes;
        lf_node *entries; /* see lf_scatter_rows */
    } levels[MOST_STRINGS_PER_HASH];
} string_index;

typedef union step {
    lf_bounds range;
    lf_hash_table table;
    const string_index *strings;
} step;

typedef struct coder {
    lf_scope *s;
    lf_executor *e;
    lf_bytes *steps;
    bool is_build;
    size_t next_step;
    lf_node *found;  /* the rows that may still match; NULL for all */
    lf_node *wanted; /* the rows whose answer matters; NULL for all */
    uint64_t most_unmeasured;
} coder;

/* Some keys as one number, which is anything in the rows that are not found. */
typedef struct code {
    lf_node *tree;
    uint64_t highest;
} code;

/* The build side records `own` and gets it back. The probe side gets what the build side
 * recorded. */
static step take_step(coder *c, step own)
{
    if (c->is_build)
        lf_bytes_add(c->s, c->steps, &own, sizeof own);
    return lf_ok(c->s) ? LF_ITEMS(*c->steps, step)[c->next_step++] : (step){0};
}

static void keep_found(coder *c, lf_node *condition)
{
    c->found = lf_validity_and(c->s, c->found, condition);
}

/* Rows that do not count all look in one place, which stays in the cache. */
static code hashed(coder *c, code inner)
{
    lf_scope *s = c->s;
    lf_node *keys = lf_node_cast(s, inner.tree, LF_U64), *slots;
    step own = {0};

    if (keys && c->is_build)
        own.table =
            lf_hash_table_of(s, c->e, keys, c->found, LF_MIN(inner.highest, UINT64_MAX - 1) + 1);
    own = take_step(c, own);
    keys = lf_node_or_else(s, lf_validity_and(s, c->found, c->wanted), keys, 0);
    slots = lf_hash_table_find(s, &own.table, keys);
    if (!c->is_build)
        keep_found(c, lf_node_with(s, slots, LF_NE, own.table.slots));
    return (code){slots, own.table.slots - 1};
}

static code paired(coder *c, code a, code b)
{
    lf_scope *s = c->s;
    uint64_t highest;
    lf_ptype type;

    while (lf_ok(s) && (b.highest == UINT64_MAX ||
                        (u128)a.highest * (b.highest + 1) + b.highest > UINT64_MAX)) {
        code *larger = a.highest > b.highest ? &a : &b;

        *larger = hashed(c, *larger);
    }
    highest = a.highest * (b.highest + 1) + b.highest;
    type = highest < UINT32_MAX ? LF_U32 : LF_U64;
    a.tree = lf_node_with(s, lf_node_cast(s, a.tree, type), LF_MUL, b.highest + 1);
    return (code){lf_node_binary(s, LF_ADD, a.tree, lf_node_cast(s, b.tree, type)), highest};
}

/* Sets *range, if it is given, to that of the build side. */
static code code_of_integers(coder *c, lf_node *values, lf_bounds *range)
{
    lf_scope *s = c->s;
    step own = {0};
    lf_bounds all;
    u128 span;

    if (!(values = lf_unwidened(c->e->ranges, values)))
        return (code){0};
    if (c->is_build)
        own.range = lf_range_of(c->e->ranges, values);
    if (c->is_build && (u128)own.range.high - (u128)own.range.low >= c->most_unmeasured)
        lf_measure_ranges(s, c->e, (lf_array *[]){lf_make_numbers(s, values, NULL)}, 1, c->found,
                          &own.range);
    own = take_step(c, own);
    if (range)
        *range = own.range;
    if ((span = (u128)own.range.high - (u128)own.range.low) > UINT64_MAX) {
        lf_node *wide = lf_node_cast(s, values, LF_I128);
        const code high =
            code_of_integers(c, lf_node_cast(s, lf_node_with(s, wide, LF_SHR, 64), LF_I64), NULL);

        return paired(c, high, code_of_integers(c, lf_node_cast(s, wide, LF_U64), NULL));
    }
    all = lf_range_of_type(values->is.type);
    all = (lf_bounds){LF_MAX(all.low, own.range.low), LF_MIN(all.high, own.range.high)};
    if (all.low > all.high)
        all = (lf_bounds){1, 0};
    if (!c->is_build)
        keep_found(c, lf_node_within(s, values, all.low, all.high));
    return (code){lf_offsets_from(s, c->e, values, own.range.low, (uint64_t)span), (uint64_t)span};
}

/* For each of `strings`, 1 plus the right row that holds it, or else 0. */
static lf_node *look_up(lf_scope *s, const string_index *index, lf_array *strings)
{
    lf_node *hashes = lf_ok(s) ? lf_string_hashes(s, strings) : NULL, *found = NULL;

    for (size_t i = 0; lf_ok(s) && i < index->level_count; i++) {
        const struct string_level *level = &index->levels[i];
        lf_node *entries =
            lf_node_gather(s, lf_hash_table_find(s, &level->hashes, hashes), level->entries);
        lf_array *rows = lf_make_numbers(s, lf_row_of_entry(s, entries), NULL);
        lf_array *candidates = lf_make_gather(s, rows, index->strings);
        const lf_array *equal =
            candidates ? lf_strings_compare_columns(s, LF_EQ, strings, candidates) : NULL;

        entries = equal ? lf_node_or_else(s, equal->values, entries, 0) : NULL;
        found = i ? lf_node_binary(s, LF_OR, found, entries) : entries;
    }
    return lf_ok(s) ? found : NULL;
}

/* Sets *entries to what look_up gives for the build side itself. */
static const string_index *index_strings(coder *c, lf_array *strings, lf_node **entries)
{
    lf_scope *s = c->s;
    string_index *index = lf_scope_alloc(s, 1, sizeof *index);
    lf_node *missing = c->found, *hashes;
    bool repeats;

    strings = lf_decode_now(s, c->e->context, lf_make_arranged(s, strings, LF_LARGE_OFFSETS),
                            c->e->stream);
    if (!strings ||
        !lf_executor_charge(s, c->e, strings->children[0]->length + 8 * strings->length))
        return NULL;
    index->strings = strings;
    hashes = lf_device_table(s, c->e, lf_string_hashes(s, strings));
    while (lf_require(s, index->level_count < MOST_STRINGS_PER_HASH, LF_LIMIT,
                      "more than %d different keys have the same hash", MOST_STRINGS_PER_HASH)) {
        struct string_level *level = &index->levels[index->level_count++];
        lf_node *slots;

        level->hashes = lf_hash_table_of(s, c->e, hashes, missing, strings->length);
        slots = lf_hash_table_find(s, &level->hashes, hashes);
        level->entries =
            lf_scatter_rows(s, c->e, lf_node_or_else(s, missing, slots, level->hashes.slots),
                            level->hashes.slots, &repeats);
        *entries = lf_device_table(s, c->e, look_up(s, index, strings));
        missing = lf_validity_and(s, c->found, lf_node_with(s, *entries, LF_EQ, 0));
        if (!lf_ok(s) || !repeats || !lf_greatest_of(s, c->e, lf_node_cast(s, missing, LF_U32)))
            break;
    }
    return index;
}

/* A dictionary has only its values looked up. */
static code code_of_strings(coder *c, lf_array *strings)
{
    lf_scope *s = c->s;
    const lf_coded coded = c->is_build ? (lf_coded){0} : lf_as_coded(s, strings);
    lf_node *entries = NULL;
    step own;

    own = take_step(c, (step){.strings = c->is_build ? index_strings(c, strings, &entries) : NULL});
    if (!lf_ok(s))
        return (code){0};
    if (!c->is_build) {
        c->e->memo = NULL; /* The trees refer to the strings that this call has decoded. */
        entries = coded.dictionary->length && coded.dictionary->length < strings->length
                      ? lf_node_gather(s, coded.codes, look_up(s, own.strings, coded.dictionary))
                      : look_up(s, own.strings, strings);
        keep_found(c, lf_node_with(s, entries, LF_NE, 0));
    }
    return (code){entries, own.strings->strings->length};
}

static lf_array *values_of(lf_lowering *l, const lf_expr *expr)
{
    return l ? lf_convert(l, lf_eval_operand(l, expr), NULL) : NULL;
}

static code code_of_key(coder *c, lf_join_key *key, lf_array *table)
{
    lf_scope *s = c->s;
    lf_lowering *l = lf_lowering_new(s, table, table->length);
    lf_array *values;

    if (l)
        l->guard = c->wanted;
    if (!(values = values_of(l, c->is_build ? key->right : key->left)))
        return (code){0};
    keep_found(c, key->form == LF_KEY_NULL ? lf_eval_integer(l, LF_BOOL, false) : values->validity);
    switch (key->form) {
    case LF_KEY_EXACT:
        return code_of_integers(c, lf_comparable_values(l, values, key->type),
                                c->is_build ? &key->range : NULL);
    case LF_KEY_FLOAT:
        values = lf_convert(l, (lf_operand){values}, lf_type_number(s, LF_F64, false));
        return (code){lf_canonical_bits(s, values ? values->values : NULL), UINT64_MAX};
    case LF_KEY_BYTES:
        return code_of_strings(c, lf_as_strings(s, values));
    default:
        return (code){lf_eval_integer(l, LF_U32, 0)};
    }
}

void lf_key_bind(lf_scope *s, lf_join_key *key, lf_array *left, lf_array *right)
{
    lf_lowering *l = lf_lowering_new(s, left, 0);
    lf_operand sides[2] = {{values_of(l, key->left)}};
    const lf_type *a, *b;

    sides[1].array = values_of(lf_lowering_new(s, right, 0), key->right);
    if (!lf_ok(s) || !(key->type = lf_common_type(l, sides, 2, "join")))
        return;
    a = sides[0].array->type;
    b = sides[1].array->type;
    key->form = a->kind == LF_KIND_NULL || b->kind == LF_KIND_NULL ? LF_KEY_NULL
                : lf_type_is_bytes(a)                              ? LF_KEY_BYTES
                : lf_type_is_float(a) || lf_type_is_float(b)       ? LF_KEY_FLOAT
                                                                   : LF_KEY_EXACT;
}

static lf_node *shallow(coder *c, lf_node *tree)
{
    return tree && tree->depth > MOST_FUSED_DEPTH ? lf_device_table(c->s, c->e, tree) : tree;
}

static code code_of_keys(coder *c, const lf_key_map *map, lf_array *table)
{
    code all = {0};

    for (size_t i = 0; lf_ok(c->s) && i < map->key_count; i++) {
        code next;

        if (c->is_build && c->found && map->key_count > MOST_KEYS_WITH_OWN_KERNELS)
            c->found = lf_device_table(c->s, c->e, c->found);
        if (i >= MOST_FUSED_KEYS) {
            all.tree = shallow(c, all.tree);
            c->found = shallow(c, c->found);
        }
        next = code_of_key(c, &map->keys[i], table);
        all = i ? paired(c, all, next) : next;
    }
    return all;
}

static lf_key_slots slots_of(const coder *c, const lf_key_map *map, code all)
{
    lf_node *slots = lf_node_cast(c->s, all.tree, LF_U32);

    if (!slots)
        return (lf_key_slots){0};
    return (lf_key_slots){
        lf_node_or_else(c->s, c->found, slots, map->slot_count),
        c->found ? c->found : lf_node_constant(c->s, LF_BOOL, (lf_scalar){{1}}, slots->is.length)};
}

lf_key_slots lf_key_map_build(lf_scope *s, lf_executor *e, lf_key_map *map, lf_array *right,
                              lf_node *wanted)
{
    coder c = {s,
               e,
               map->steps = lf_bytes_new(s),
               true,
               .found = wanted,
               .wanted = wanted,
               map->most_unmeasured_slots};
    code all = code_of_keys(&c, map, right);

    if ((map->is_hashed = all.highest >= LF_MIN(map->most_dense_slots, INT32_MAX)))
        all = hashed(&c, all);
    map->slot_count = (uint32_t)all.highest + 1;
    return slots_of(&c, map, all);
}

bool lf_key_map_count_up(lf_scope *s, lf_key_map *map, lf_array *right)
{
    lf_join_key *key = map->keys;
    lf_lowering *l = map->key_count == 1 && key->form == LF_KEY_EXACT
                         ? lf_lowering_new(s, right, right->length)
                         : NULL;
    const lf_array *values = values_of(l, key->right);
    const lf_node *integers =
        values && !values->validity ? lf_comparable_values(l, values, key->type) : NULL;

    if (!integers || !lf_counts_up(integers, &key->range))
        return false;
    map->slot_count = (uint32_t)right->length;
    map->steps = lf_bytes_new(s);
    return lf_bytes_add(s, map->steps, &(step){key->range}, sizeof(step));
}

lf_key_slots lf_key_map_probe(lf_scope *s, lf_executor *e, const lf_key_map *map, lf_array *left,
                              lf_node *wanted)
{
    coder c = {s, e, map->steps, false, .wanted = wanted};
    const code all = code_of_keys(&c, map, left);

    return slots_of(&c, map, map->is_hashed ? hashed(&c, all) : all);
}
