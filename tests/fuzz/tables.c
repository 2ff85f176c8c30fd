/* The encodings that look rows up in a table. See generate.c. */
#include "generate.h"

static terms exactly(terms parent, bool nullable)
{
    return (terms){true, nullable && parent.nullable, parent.depth};
}

static lf_ptype widened(lf_ptype type, uint64_t value)
{
    while (highest(type) < value)
        type++;
    return type;
}

static lf_ptype unsigned_type(trial *t)
{
    return (lf_ptype)below(&t->shape, LF_U64 + 1);
}

/* Row `at` becomes row `code` of `values`. */
static void look_up(trial *t, tree *node, size_t at, bool is_null, word code, const rows *values)
{
    node->rows.null[at] = is_null;
    if (!is_null && code < values->count)
        copy_row(&node->rows, at, values, (size_t)code);
    else if (!is_null && t->damaged)
        t->is_faulty |= t->damaged == node;
    else if (!is_null)
        fail(t, "the generator made a code out of range");
}

/* Numbers the distinct values in order of appearance, and returns them with room for `spare`. */
static rows distinct(trial *t, const rows *r, const rows *codes, size_t spare)
{
    const size_t slot_count = 2 * r->count + 1;
    size_t *slots = allocate(t, slot_count, sizeof *slots);
    rows values = random_rows(t, r->type, r->count + spare);

    values.count = 0;
    for (size_t i = 0; i < r->count; i++) {
        size_t slot = below(&(dice){(uint64_t)(r->bits[i] ^ r->bits[i] >> 64)}, slot_count);

        while (slots[slot] && values.bits[slots[slot] - 1] != r->bits[i])
            slot = (slot + 1) % slot_count;
        if (!slots[slot]) {
            values.bits[values.count] = r->bits[i];
            slots[slot] = ++values.count;
        }
        codes->bits[i] = slots[slot] - 1;
    }
    return values;
}

void make_dict(trial *t, tree *node, terms need)
{
    const size_t count = node->rows.count, unused = one_in(&t->data, 2) ? 0 : below(&t->data, 300);
    rows proposed = new_rows(t, (lf_ptype)below(&t->shape, LF_I64 + 1), count);
    rows entries = distinct(t, &node->rows, &proposed, unused);
    const rows *codes, *values;

    if (need.exact && entries.count)
        proposed.type = widened(proposed.type, entries.count - 1);
    for (size_t i = 0; i < count; i++)
        proposed.bits[i] &= highest(proposed.type);
    entries.count += unused;
    if (takes_damage(t, node, count)) {
        const word code =
            one_in(&t->data, 2) ? entries.count : random_value(&t->data, proposed.type);

        proposed.bits[below(&t->data, count)] = wrap(proposed.type, code);
    }
    codes = add_part(t, node, proposed, exactly(need, true));
    values = add_part(t, node, entries, need);
    for (size_t i = 0; i < count; i++)
        look_up(t, node, i, codes->null[i], (word)integer_of(codes->type, codes->bits[i]), values);
}

/* Puts one key out of order, among those from `first` up to `end`. */
static void disorder(trial *t, tree *node, const rows *keys, size_t first, size_t end)
{
    size_t at;

    if (!takes_damage(t, node, end - first > 2))
        return;
    at = first + 1 + below(&t->data, end - first - 2);
    if (one_in(&t->data, 2))
        keys->bits[at] = keys->bits[one_in(&t->data, 2) ? at - 1 : at + 1];
    else
        keys->bits[at] = random_value(&t->data, keys->type);
    if (keys->bits[at] <= keys->bits[at - 1] || keys->bits[at] >= keys->bits[at + 1])
        t->is_faulty = true;
}

/* Where row 0 lies among the keys. Some lie past what 32 bits hold. */
static uint64_t random_origin(trial *t, lf_ptype key_type)
{
    const uint64_t origin = one_in(&t->data, 2) ? 0 : random_length(t);

    return key_type == LF_U64 && one_in(&t->data, 4) ? (UINT64_C(1) << 32) - origin : origin;
}

/* Keys, each with a value, as patches and runs have them. */
typedef struct keyed {
    rows keys, values;
} keyed;

#define MOST_OUTSIDE 3 /* keys on either side of the rows */

static void add_key(keyed *list, uint64_t key, word value)
{
    list->keys.bits[list->keys.count++] = key;
    list->values.bits[list->values.count++] = value;
}

static void add_outside_keys(trial *t, keyed *list, uint64_t first, uint64_t end)
{
    for (size_t i = 0; i < MOST_OUTSIDE && one_in(&t->data, 2); i++) {
        first += one_in(&t->data, 2) ? 0 : below(&t->data, end - first);
        if (first >= end)
            return;
        add_key(list, first++, random_value(&t->data, list->values.type));
        if (first == end)
            return;
    }
}

static keyed new_keyed(trial *t, tree *node)
{
    const size_t room = node->rows.count + 2 * (size_t)MOST_OUTSIDE;
    keyed list = {new_rows(t, unsigned_type(t), room), new_rows(t, node->rows.type, room)};

    list.keys.count = list.values.count = 0;
    node->a = random_origin(t, list.keys.type);
    add_outside_keys(t, &list, 0, node->a);
    return list;
}

/* Adds the keys and the values as parts. The keys from `first` on are those of the rows. */
static void add_keyed(trial *t, tree *node, terms need, keyed *list, size_t first)
{
    const size_t end = list->keys.count;
    const uint64_t after = node->a + node->rows.count + (node->encoding == AS_run_end);

    add_outside_keys(t, list, after, after + 40);
    if (list->keys.count)
        list->keys.type = widened(list->keys.type, (uint64_t)list->keys.bits[list->keys.count - 1]);
    disorder(t, node, &list->keys, first, end);
    add_part(t, node, list->keys, exactly(need, false));
    add_part(t, node, list->values, need);
}

void make_run_end(trial *t, tree *node, terms need)
{
    const rows r = node->rows, *ends, *values;
    const uint64_t needless_cuts = one_in(&t->data, 2) ? UINT64_MAX : 1 + below(&t->data, 100);
    keyed runs = new_keyed(t, node);
    const size_t first = runs.keys.count;

    node->b = r.count;
    for (size_t i = 1; i <= r.count; i++)
        if (i == r.count || r.bits[i] != r.bits[i - 1] || one_in(&t->data, needless_cuts))
            add_key(&runs, node->a + i, r.bits[i - 1]);
    if (takes_damage(t, node,
                     runs.keys.count > first + 1 &&
                         one_in(&t->data, 2))) { /* the last run stops short */
        runs.keys.count = --runs.values.count;
        runs.keys.type = widened(runs.keys.type, node->a + r.count);
        add_part(t, node, runs.keys, exactly(need, false));
        add_part(t, node, runs.values, need);
    } else {
        add_keyed(t, node, need, &runs, first);
    }
    ends = &node->parts[0]->rows;
    values = &node->parts[1]->rows;
    for (size_t i = 0, run = 0; i < r.count; i++) {
        while (run < ends->count && ends->bits[run] <= node->a + i)
            run++;
        look_up(t, node, i, false, run, values);
    }
}

void make_patched(trial *t, tree *node, terms need)
{
    static const uint64_t gaps[] = {1, 2, 10, 100, 100, 1000, UINT64_MAX};
    const rows r = node->rows, *indices, *values;
    const rows *base = add_part(t, node, copy_of(t, &r, 0, r.count), loosely(need));
    const uint64_t gap = PICK(&t->data, gaps);
    keyed patches = new_keyed(t, node);
    const size_t first = patches.keys.count;

    for (size_t i = 0; i < r.count; i++) {
        const bool at_edge = (i + 1) % BLOCK < 2 || i + 1 == r.count;

        if (need.exact && base->bits[i] != r.bits[i])
            add_key(&patches, node->a + i, r.bits[i]);
        else if (one_in(&t->data, at_edge ? 2 : gap))
            add_key(&patches, node->a + i, need.exact ? r.bits[i] : random_value(&t->data, r.type));
    }
    add_keyed(t, node, need, &patches, first);
    indices = &node->parts[1]->rows;
    values = &node->parts[2]->rows;
    for (size_t i = 0; i < r.count; i++)
        copy_row(&node->rows, i, base, i);
    for (size_t k = 0; k < indices->count; k++)
        if (indices->bits[k] - node->a < r.count)
            copy_row(&node->rows, (size_t)(indices->bits[k] - node->a), values, k);
}

/* It has whole blocks, so it is lowered with a slice of node->b rows at node->a. */
void make_rle(trial *t, tree *node, terms need)
{
    const size_t offset = random_start(t, BLOCK - 1), count = node->rows.count;
    const size_t blocks = (offset + count + BLOCK - 1) / BLOCK, base = below(&t->data, 100);
    const rows all = padded(t, &node->rows, offset, blocks * BLOCK), *values, *indices, *starts;
    rows runs = new_rows(t, all.type, all.count), firsts = new_rows(t, unsigned_type(t), blocks);
    rows places = new_rows(t, (lf_ptype)below(&t->shape, LF_U16 + 1), all.count);

    node->a = offset;
    node->b = count;
    runs.count = 0;
    for (size_t block = 0; block < blocks; block++) {
        const size_t first = runs.count;

        for (size_t i = block * BLOCK; i < (block + 1) * BLOCK; i++) {
            const bool has_room = need.exact || runs.count - first <= highest(places.type);

            if (i % BLOCK == 0 || (all.bits[i] != all.bits[i - 1] && has_room))
                runs.bits[runs.count++] = all.bits[i];
            places.bits[i] = runs.count - 1 - first;
        }
        if (runs.count - first == 1)
            places.bits[block * BLOCK + below(&t->data, BLOCK)] = below(&t->data, 256);
        firsts.bits[block] = base + first;
        firsts.type = widened(firsts.type, base + first);
        places.type = widened(places.type, runs.count - 1 - first);
    }
    if (takes_damage(t, node, count))
        places.bits[offset + below(&t->data, count)] = highest(places.type);
    values = add_part(t, node, runs, need);
    indices = add_part(t, node, places, exactly(need, true));
    starts = add_part(t, node, firsts, exactly(need, false));
    for (size_t i = 0; i < count; i++) {
        const size_t row = offset + i, block = row / BLOCK;
        const word first = starts->bits[block] - starts->bits[0];
        const word end =
            block + 1 < blocks ? starts->bits[block + 1] - starts->bits[0] : values->count;

        look_up(t, node, i, indices->null[row], first + (end - first == 1 ? 0 : indices->bits[row]),
                values);
    }
}
