/* The store sink, which decodes results and tables alike. Its device half is store.cuh. */
#include "plan/cpu_executor.h"
#include "plan/launch.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define STREAM_BYTES ((uint64_t)8 << 20)
#define STREAM_BYTES_AHEAD ((uint64_t)512 << 10)
#define LIGHT_INSTRUCTIONS 8

/* Bypasses the cache, which saves reading each line before it is written. */
static void stream(char *to, const char *from, size_t bytes)
{
    size_t done = 0;

#ifdef __SSE2__
    if ((uintptr_t)to % 16 == 0)
        for (; done + 16 <= bytes; done += 16)
            _mm_stream_si128((__m128i *)(to + done), _mm_loadu_si128((const void *)(from + done)));
#endif
    memcpy(to + done, from + done, bytes - done);
}

/* Light work on stored values waits for memory. With short tiles the loads of every input and the
 * stores are in flight together, where whole tiles would take turns. */
static size_t streaming_rows(const lf_program *program, size_t size)
{
    for (size_t i = 0; i < program->length; i++) {
        const lf_op *op = program->code[i].op;

        if (i == LIGHT_INSTRUCTIONS || (op->args_size && !op->stored && !op->uniform))
            return LF_TILE_ROWS;
    }
    return LF_MAX(LF_SHORT_TILE_BYTES / size, 64);
}

static void store_values(const lf_part *part, size_t size)
{
    const uint64_t end = part->first + part->rows;
    const bool streams = part->span->streams;
    const size_t step = streams ? streaming_rows(part->program, size) : LF_TILE_ROWS;

    for (uint64_t row = part->first; row < end; row += step) {
        char *to = (char *)part->span->target + (part->span->start + row) * size;
        const size_t rows =
            lf_part_eval_some(part, row, step, !streams && end - row >= step ? to : NULL);
        const void *values = lf_part_root(part, 0);

        if (values != to && streams)
            stream(to, values, rows * size);
        else if (values != to)
            memcpy(to, values, rows * size);
    }
#ifdef __SSE2__
    _mm_sfence();
#endif
}

static void store_bits(const lf_part *part)
{
    const unsigned shift = part->span->start % 64;

    for (uint64_t row = part->first; row < part->first + part->rows; row += LF_TILE_ROWS) {
        u64 *to = (u64 *)part->span->target + (part->span->start + row) / 64;
        const size_t rows = lf_part_eval(part, row, NULL);
        const u8 *bytes = lf_part_root(part, 0);

        for (size_t at = 0; at < rows; at += 64, to++) {
            const u64 word = lf_pack_bits(bytes + at) & UINT64_MAX >> (64 - LF_MIN(rows - at, 64));

            if (!part->span->merges_bits) {
                *to = word;
                continue;
            }
            __atomic_fetch_or(to, word << shift, __ATOMIC_RELAXED);
            if (shift && word >> (64 - shift))
                __atomic_fetch_or(to + 1, word >> (64 - shift), __ATOMIC_RELAXED);
        }
    }
}

static void store_part(lf_scope *s, const lf_part *part, void *state)
{
    if (lf_root_type(part->program, 0) == LF_BOOL)
        store_bits(part);
    else
        store_values(part, lf_ptype_size(lf_root_type(part->program, 0)));
}

static bool is_aligned(const lf_program *program, const lf_span *span, unsigned vector)
{
    const lf_ptype type = lf_root_type(program, 0);

    return type == LF_BOOL ||
           lf_is_vector_aligned((char *)span->target + lf_ptype_bytes(type, span->start), type,
                                vector);
}

const lf_sink lf_store_sink = {"plan/store.cuh", "Store", .writes_roots = true, .tuned = true,
                               .is_aligned = is_aligned};

void lf_plan_store(lf_scope *s, lf_plan *plan, lf_node *tree, void *target)
{
    if (lf_plan_keep(s, plan, tree) && tree->is.length)
        lf_bytes_add(s, &plan->stores, &(lf_store){tree, target}, sizeof(lf_store));
}

const void *lf_plan_table(lf_scope *s, lf_plan *plan, lf_node *tree)
{
    lf_map_value *table;

    if (!lf_ok(s) || lf_node_address(tree))
        return lf_ok(s) ? lf_node_address(tree) : NULL;
    table = lf_map_at(s, &plan->tables, tree, 0);
    if (table && !table->pointer) {
        table->pointer = lf_plan_scratch(s, plan, lf_ptype_bytes(tree->is.type, tree->is.length));
        lf_plan_store(s, plan, tree, table->pointer);
    }
    return table ? table->pointer : NULL;
}

/* Whether every chunk under `tree` starts on a word is known only once it is cut. */
static void add_store(lf_scope *s, lf_pass *pass, lf_store store, lf_map *merged, lf_bytes *clears)
{
    const lf_ptype type = store.tree->is.type;
    const lf_context *context = pass->plan->context;
    const bool streams = type != LF_BOOL && !context->gpu &&
                         lf_ptype_bytes(type, store.tree->is.length) >=
                             (context->works_ahead ? STREAM_BYTES_AHEAD : STREAM_BYTES);
    const lf_span sink = {.target = store.target, .streams = streams};
    lf_map_value *is_merged;

    pass->gathers_packed = context->gpu;
    if (lf_pass_add(s, pass, &store.tree, 1, sink).starts % 64 == 0 || type != LF_BOOL)
        return;
    is_merged = lf_map_at(s, merged, store.target, 0);
    if (is_merged && lf_bytes_add(s, clears, &store, sizeof store))
        is_merged->number = true;
}

static void mark_merged(lf_scope *s, const lf_pass *pass, lf_map *merged)
{
    for (size_t g = 0; g < lf_pass_group_count(pass); g++) {
        const lf_group *group = lf_pass_group(pass, g);

        if (lf_root_type(&group->program, 0) != LF_BOOL)
            continue;
        for (size_t i = 0; i < lf_group_size(group); i++) {
            lf_span *span = lf_group_piece(group, i);
            const lf_map_value *is_merged = lf_map_at(s, merged, span->target, 0);

            span->merges_bits = is_merged && is_merged->number;
        }
    }
}

/* Runs ahead of the other stores, with all leaves of one operation together. The tables that are
 * known so far may be among those stores, so the leaves get tables of their own. */
static void fill_leaves(lf_scope *s, lf_plan *plan, lf_store *leaves, size_t count)
{
    const lf_map others = plan->tables;

    plan->tables = (lf_map){0};
    for (size_t first = 0, end = 0; lf_ok(s) && first < count; first = end) {
        const lf_op *op = leaves[first].tree->is.op;

        for (size_t i = first; i < count; i++) {
            const lf_store leaf = leaves[i];

            if (leaf.tree->is.op == op) {
                leaves[i] = leaves[end];
                leaves[end++] = leaf;
            }
        }
        op->fill(s, plan, leaves + first, end - first);
        lf_plan_flush(s, plan);
    }
    lf_map_free(&plan->tables);
    plan->tables = others;
}

/* Cutting a tree makes its tables pending in turn. Each store joins the pass of its stage, which
 * comes after those of its tables. */
void lf_plan_flush(lf_scope *s, lf_plan *plan)
{
    lf_bytes passes = {0}, clears = {0}, leaves = {0};
    lf_map merged = {0};

    for (size_t i = 0; lf_ok(s) && i < LF_ITEM_COUNT(plan->stores, lf_store); i++) {
        const lf_store store = LF_ITEMS(plan->stores, lf_store)[i];

        if (store.tree->is.op->fills_by_tables) {
            store.tree->is.op->fill(s, plan, &store, 1);
            continue;
        }
        if (store.tree->is.op->fill) {
            lf_bytes_add(s, &leaves, &store, sizeof store);
            continue;
        }
        while (lf_ok(s) && LF_ITEM_COUNT(passes, void *) <= store.tree->stage)
            lf_bytes_add(s, &passes, &(lf_pass *){lf_pass_new(s, plan)}, sizeof(void *));
        if (lf_ok(s))
            add_store(s, LF_ITEMS(passes, lf_pass *)[store.tree->stage], store, &merged, &clears);
    }
    if (lf_ok(s))
        plan->stores.size = 0;
    if (leaves.size)
        fill_leaves(s, plan, LF_ITEMS(leaves, lf_store), LF_ITEM_COUNT(leaves, lf_store));
    for (size_t i = 0; lf_ok(s) && i < LF_ITEM_COUNT(clears, lf_store); i++) {
        const lf_store *store = &LF_ITEMS(clears, lf_store)[i];

        lf_plan_clear(s, plan, store->target, lf_stored_bytes(LF_BOOL, store->tree->is.length));
    }
    for (size_t i = 0; lf_ok(s) && i < LF_ITEM_COUNT(passes, void *); i++) {
        lf_pass *pass = LF_ITEMS(passes, lf_pass *)[i];

        mark_merged(s, pass, &merged);
        if (plan->context->gpu)
            lf_plan_launch(s, pass, &lf_store_sink);
        else
            lf_plan_on_cpu(s, pass, store_part, NULL);
    }
    lf_bytes_free(&passes);
    lf_bytes_free(&clears);
    lf_bytes_free(&leaves);
    lf_map_free(&merged);
}
