#include "sinks/group/scattered.h"

#include "core/inner_scope.h"
#include "ops/shorthand.h"

#define ROWS_PER_SAMPLED_ROW 256

_Static_assert(LF_MOST_PARTITIONED == 1 + LF_MOST_CELL_TERMS, "a pass is partitioned at once");

/* Cuts the slots into even parts. The factor is rounded up, so that the rows that are left out, and
 * have the slot past the last, fall past the last part. */
static lf_node *part_numbers(lf_scope *s, const lf_key_codes *codes)
{
    const unsigned shift = 63 - LF_PART_BITS;
    const uint64_t factor = lf_div_up((uint64_t)LF_PARTS << shift, codes->slot_count);
    lf_node *scaled = lf_node_with(s, lf_node_cast(s, codes->slots, LF_U64), LF_MUL, factor);

    return lf_node_cast(s, lf_node_with(s, scaled, LF_SHR, shift), LF_U32);
}

static const lf_parts *count_parts(lf_scope *s, lf_executor *e, lf_node *numbers)
{
    lf_cell_term counts = {LF_CELL_SUM, lf_node_like(s, numbers, 1), {1, 1}};
    lf_parts *parts = lf_scope_alloc(s, 1, sizeof *parts);

    lf_accumulate(s, e, numbers, LF_PARTS, (lf_cell_term *[]){&counts}, 1);
    if (!lf_ok(s))
        return NULL;
    parts->numbers = numbers;
    for (size_t i = 0; i < LF_PARTS; i++)
        parts->rows += parts->counts[i] = ((const u64 *)lf_node_address(counts.cells))[i];
    return parts;
}

/* Whether most of some adjacent rows lie outside their two busiest adjacent parts. That is not so
 * if the keys are nearly sorted or very skewed, or if few rows are wanted. */
static bool is_scattered(lf_scope *s, const lf_executor *e, lf_node *numbers)
{
    const uint64_t rows = numbers ? numbers->is.length / ROWS_PER_SAMPLED_ROW : 0;
    lf_executor once = *e;
    const lf_parts *sample;
    uint64_t most = 0;

    once.memo = NULL;
    if (rows == 0 ||
        !(sample = count_parts(s, &once, lf_node_slice(s, numbers, numbers->is.length / 2, rows))))
        return false;
    for (size_t i = 1; i < LF_PARTS; i++)
        most = LF_MAX(most, sample->counts[i - 1] + sample->counts[i]);
    return sample->rows - most > rows / 2;
}

/* The parts of the rows, or NULL if partitioning would not pay. Hashes are always scattered. */
static const lf_parts *parts_for(lf_scope *s, lf_executor *e, const lf_key_codes *codes,
                                 uint64_t cell_bytes)
{
    const lf_hash_table *table = codes->table;
    lf_node *numbers;

    if (!lf_outgrows_cache(e, cell_bytes + (table ? table->entries->size : 0)))
        return NULL;
    if (table)
        return table->parts;
    numbers = part_numbers(s, codes);
    return is_scattered(s, e, numbers) ? count_parts(s, e, numbers) : NULL;
}

/* Returns false, and does nothing, if there is no room for a copy of the rows beside the cells.
 * Hashed keys are copied as they are, and then find their slots in the cache too. */
static bool accumulate_in_parts(lf_scope *s, lf_executor *e, const lf_key_codes *codes,
                                const lf_parts *parts, lf_cell_term *const *terms, size_t count,
                                uint64_t cell_bytes)
{
    lf_node *trees[LF_MOST_PARTITIONED] = {codes->table ? codes->hashed : codes->slots};
    lf_cell_term copies[LF_MOST_CELL_TERMS], *copied[LF_MOST_CELL_TERMS];
    lf_scope inner = lf_scope_inside(s);
    lf_executor brief = *e;
    bool has_room;

    for (size_t i = 0; i < count; i++)
        trees[1 + i] =
            lf_node_cast(&inner, terms[i]->values, lf_range_narrowest(terms[i]->range, 1));
    brief.held = LF_MIN(e->held + cell_bytes, e->limit);
    if ((has_room = lf_partition_rows(&inner, &brief, parts, trees, 1 + count, false))) {
        for (size_t i = 0; i < count; i++) {
            copies[i] = *terms[i];
            copies[i].values = lf_node_cast(&inner, trees[1 + i], terms[i]->values->is.type);
            copied[i] = &copies[i];
        }
        if (codes->table)
            trees[0] = lf_hash_table_find(&inner, codes->table, trees[0]);
        brief = *e;
        brief.memo = NULL;
        if (lf_ok(&inner))
            lf_accumulate_pass(&inner, &brief, trees[0], codes->slot_count, copied, count,
                               LF_ROWS_PARTITIONED);
        e->held = brief.held;
    }
    for (size_t i = 0; has_room && i < count; i++)
        lf_retain(copies[i].cells);
    lf_scope_leave(s, &inner, NULL);
    for (size_t i = 0; has_room && i < count; i++)
        terms[i]->cells = lf_scope_own(s, copies[i].cells);
    return has_room;
}

static void run_pass(lf_scope *s, lf_executor *e, const lf_key_codes *codes, lf_row_hint hint,
                     lf_cell_term *const *terms, size_t count)
{
    const lf_parts *parts;
    uint64_t bytes = 0;

    for (size_t i = 0; i < count; i++)
        bytes += (uint64_t)lf_cell_bytes(terms[i]->kind) * codes->slot_count;
    parts = parts_for(s, e, codes, bytes);
    if (!(parts && accumulate_in_parts(s, e, codes, parts, terms, count, bytes)) && lf_ok(s))
        lf_accumulate_pass(s, e, codes->slots, codes->slot_count, terms, count, hint);
}

void lf_accumulate_by_keys(lf_scope *s, lf_executor *e, const lf_key_codes *codes,
                           const lf_node *wanted, lf_cell_term *const *terms, size_t count)
{
    for (size_t first = 0; lf_ok(s) && first < count; first += LF_MOST_CELL_TERMS)
        run_pass(s, e, codes, wanted ? LF_ROWS_ANY : LF_ROWS_ALL_COUNT, terms + first,
                 LF_MIN(count - first, LF_MOST_CELL_TERMS));
}
