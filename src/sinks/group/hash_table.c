#include "sinks/group/hash_table.h"

#include "core/inner_scope.h"
#include "ops/probe.h"
#include "ops/shorthand.h"
#include "plan/cpu_executor.h"
#include "plan/launch.h"
#include "rewrite/pushdown.h"
#include "sinks/group/accumulate.h"

#include <inttypes.h>

#define PREFETCH_ROWS 32
#define MOST_HOMES (UINT32_MAX - 2 * LF_MOST_PROBES)
#define MOST_ATTEMPTS 8

/* The estimate of the number of keys has 2^10 buckets, and so is within about 3%. */
#define BUCKET_BITS 10

/* The factors are odd, so that multiplying by them can be undone. */
static const uint64_t factors[] = {0x9e3779b97f4a7c15, 0xd6e8feb86659fd93, 0xca5a826395121157};

/* It is its own inverse. */
static lf_node *fold_halves(lf_scope *s, lf_node *x)
{
    return lf_node_binary(s, LF_XOR, x, lf_node_with(s, x, LF_SHR, 32));
}

static lf_node *hashes_of(lf_scope *s, lf_node *keys, uint64_t seed)
{
    lf_node *x = lf_node_with(s, keys, LF_XOR, seed);

    for (size_t i = 0; i < LF_COUNT(factors); i++)
        x = lf_node_with(s, i ? fold_halves(s, x) : x, LF_MUL, factors[i]);
    return x;
}

/* Gives the inverse modulo 2^64. Three bits are right at first, and each of Newton's steps doubles
 * that. */
static uint64_t inverse_of(uint64_t odd)
{
    uint64_t inverse = odd;

    for (int step = 0; step < 5; step++)
        inverse *= 2 - odd * inverse;
    return inverse;
}

lf_node *lf_hash_table_keys(lf_scope *s, const lf_hash_table *table, lf_node *slots)
{
    lf_node *x = lf_node_gather(s, slots, table->column);

    x = lf_node_or_else(s, lf_node_with(s, slots, LF_NE, 0), x, 0);
    for (size_t i = LF_COUNT(factors); i--;) {
        x = lf_node_with(s, x, LF_MUL, inverse_of(factors[i]));
        x = i ? fold_halves(s, x) : x;
    }
    return lf_node_with(s, x, LF_XOR, table->seed);
}

lf_node *lf_hash_table_find(lf_scope *s, const lf_hash_table *table, lf_node *keys)
{
    return lf_node_probe(s, hashes_of(s, keys, table->seed), table->entries, table->slots);
}

/* A part is some adjacent buckets, and so some adjacent slots. */
static const lf_parts *parts_of(lf_scope *s, lf_node *buckets, const lf_cell_term *counts)
{
    const unsigned shift = BUCKET_BITS - LF_PART_BITS;
    lf_parts *parts = lf_scope_alloc(s, 1, sizeof *parts);

    if (!parts)
        return NULL;
    parts->numbers = lf_node_with(s, buckets, LF_SHR, shift);
    for (size_t i = 0; i < 1u << BUCKET_BITS; i++) {
        const u64 count = ((const u64 *)lf_node_address(counts->cells))[i];

        parts->counts[i >> shift] += count;
        parts->rows += count;
    }
    return parts;
}

/* The highest of n distinct hashes is about 1 / n below the top of their range, however often each
 * repeats. The result is never below the number of buckets. If `parts` are asked for, the same pass
 * sets those. */
static uint64_t estimate_keys(lf_scope *s, lf_executor *e, lf_node *hashes, lf_node *wanted,
                              const lf_parts **parts)
{
    const uint32_t buckets = 1u << BUCKET_BITS;
    lf_node *bucket = lf_node_cast(s, lf_node_with(s, hashes, LF_SHR, 64 - BUCKET_BITS), LF_U32);
    lf_node *rest = lf_node_cast(s, lf_node_with(s, hashes, LF_SHR, 32 - BUCKET_BITS), LF_U32);
    lf_cell_term highest = {LF_CELL_MAX, rest, lf_range_of_type(LF_U32)};
    lf_cell_term counts = {LF_CELL_SUM, lf_node_like(s, bucket, 1), {1, 1}};
    double gaps = 0;

    bucket = lf_node_or_else(s, wanted, bucket, buckets);
    lf_accumulate(s, e, bucket, buckets, (lf_cell_term *[]){&highest, &counts}, parts ? 2 : 1);
    if (parts)
        *parts = parts_of(s, bucket, &counts);
    for (size_t i = 0; lf_ok(s) && i < buckets; i++)
        gaps += 1 - (double)((const u64 *)lf_node_address(highest.cells))[i] * 0x1p-32;
    return lf_ok(s) ? (uint64_t)((double)buckets * buckets / gaps) : 0;
}

/* This is the CPU's counterpart of hash_table.cuh. It returns false if the hash finds no free
 * slot. */
static bool insert(u64 *at, u64 hash)
{
    if (!hash)
        __atomic_store_n(at, 1, __ATOMIC_RELAXED);
    for (unsigned probes = 0; hash && probes < LF_MOST_PROBES; probes++, at++) {
        u64 entry = __atomic_load_n(at, __ATOMIC_RELAXED);

        while (entry < hash && !__atomic_compare_exchange_n(at, &entry, hash, true,
                                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            continue;
        if (entry == hash || !entry)
            return true;
        hash = LF_MIN(hash, entry);
    }
    return !hash;
}

typedef struct insertion {
    lf_object object;
    struct insert_args {
        const lf_probe_args *table;
        u8 *is_full;
    } args;
} insertion;

static void insert_part(lf_scope *s, const lf_part *part, void *state)
{
    const struct insert_args *args = &((const insertion *)state)->args;
    u64 *const entries = args->table->entries;
    const u32 slots = (u32)args->table->slots;

    for (uint64_t row = part->first; row < part->first + part->rows; row += LF_TILE_ROWS) {
        const size_t rows = lf_part_eval(part, row, NULL);
        const u64 *hashes = lf_part_root(part, 0);
        const u8 *wanted = lf_part_root(part, 1);
        u64 fresh[LF_TILE_ROWS];
        size_t count = 0;

        /* Keys often come in runs, and a row that repeats the one before has nothing to do. */
        for (size_t i = 0; i < rows; i++) {
            fresh[count] = hashes[i];
            count += wanted[i] & !(i && wanted[i - 1] && hashes[i - 1] == hashes[i]);
        }
        for (size_t i = 0; i < count + PREFETCH_ROWS; i++) {
            const u64 hash = i < PREFETCH_ROWS ? 0 : fresh[i - PREFETCH_ROWS];

            if (i < count)
                __builtin_prefetch(entries + lf_probe_home(fresh[i], slots), 1);
            if (i >= PREFETCH_ROWS && !insert(entries + lf_probe_home(hash, slots), hash))
                __atomic_store_n(args->is_full, 1, __ATOMIC_RELAXED);
        }
    }
}

static lf_buffer *plan_insertion(lf_scope *s, lf_plan *plan, const lf_sink_job *job,
                                 lf_node **trees, const void *table)
{
    insertion *own = lf_plan_keep(s, plan, lf_scope_new(s, sizeof *own, NULL));
    lf_buffer *is_full = lf_plan_buffer(s, plan, 1);
    lf_pass *pass = lf_pass_new(s, plan);

    if (!lf_ok(s))
        return NULL;
    plan->is_wide = ((const lf_executor *)job->arg)->is_wide;
    own->args = (struct insert_args){table, (u8 *)is_full->data};
    lf_plan_clear(s, plan, is_full->data, 1);
    lf_push_down_trees(s, trees, job->count, NULL);
    lf_plan_input_trees(s, plan, trees, job->count);
    lf_pass_add(s, pass, trees, job->count, (lf_span){0});
    if (plan->context->gpu)
        lf_plan_launch(
            s, pass,
            &(lf_sink){"sinks/group/hash_table.cuh", "Insert", &own->args, sizeof own->args});
    else
        lf_plan_on_cpu(s, pass, insert_part, own);
    return is_full;
}

/* Inserts the keys. Returns false if some key found no free slot. */
static bool fill(lf_scope *s, const lf_executor *e, const lf_hash_table *table, lf_node *keys,
                 lf_node *wanted)
{
    const lf_probe_args args = {(u64 *)table->entries->data, table->slots};
    lf_scope inner = lf_scope_inside(s);
    lf_node *trees[] = {hashes_of(&inner, keys, table->seed), wanted};
    const bool is_partitioned = table->parts && lf_outgrows_cache(e, table->entries->size) &&
                                lf_partition_rows(&inner, e, table->parts, trees, 1, true);
    const lf_sink_job job = {plan_insertion,      e,           trees,          2,
                             .parameters = &args, sizeof args, table->entries, LF_HOST};
    const lf_buffer *is_full;

    if (lf_ok(&inner) && (is_partitioned || !wanted))
        trees[1] = lf_node_constant(&inner, LF_BOOL, (lf_scalar){{1}}, trees[0]->is.length);
    is_full = lf_run_job(&inner, e->context, &job, is_partitioned ? NULL : e->memo, e->stream);
    is_full = lf_scope_leave(s, &inner, is_full);
    return is_full && !*is_full->data;
}

/* Only keys that were made to collide defeat the first attempt, and the next has another seed. */
lf_hash_table lf_hash_table_of(lf_scope *s, lf_executor *e, lf_node *keys, lf_node *wanted,
                               uint64_t most)
{
    lf_hash_table table = {0};

    for (unsigned attempt = 0; lf_ok(s) && attempt < MOST_ATTEMPTS; attempt++) {
        uint64_t count = LF_MIN(most, keys->is.length);

        table.seed = attempt * factors[1];
        if (count > LF_FEW_ROWS / 4) {
            const uint64_t estimate = estimate_keys(s, e, hashes_of(s, keys, table.seed), wanted,
                                                    e->context->gpu ? &table.parts : NULL);

            count = LF_MIN(count, estimate << attempt / 2);
        }
        if (!lf_require(s, 2 * count < MOST_HOMES, LF_LIMIT,
                        "about %" PRIu64 " groups are past the limit of 2^31", count))
            break;
        table.slots = (uint32_t)(2 * count + 2 + LF_MOST_PROBES);
        table.entries = lf_executor_allocate(s, e, (table.slots + UINT64_C(1)) * sizeof(u64));
        if (table.entries && fill(s, e, &table, keys, wanted)) {
            const uint64_t rows = table.slots + UINT64_C(1);

            table.column = lf_node_plain(s, LF_U64, lf_settle(s, e, table.entries, rows), rows);
            return table;
        }
    }
    lf_scope_fail(s, LF_LIMIT, "the keys collide under each of %d hash functions", MOST_ATTEMPTS);
    return table;
}
