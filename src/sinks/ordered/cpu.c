/* The CPU half of the ordered sink. Flags are stored and ranked first, so every part of the rows
 * knows its place in the output. */
#include "plan/cpu_executor.h"
#include "sinks/aggregate/total.h"
#include "sinks/ordered/ordered.h"

#define TILE_WORDS (LF_TILE_ROWS / 64)

static u64 rank(lf_ranks ranks, u64 row)
{
    const u64 earlier = ranks.bits[row / 64] & ((UINT64_C(1) << row % 64) - 1);

    return ranks.before[row / 64] + (u64)__builtin_popcountll(earlier);
}

static void read_flags(lf_ranks ranks, u64 row, size_t rows, u64 flags[TILE_WORDS])
{
    const u64 *words = ranks.bits + row / 64;

    for (size_t i = 0; i * 64 < rows; i++) {
        flags[i] = words[i] >> row % 64 | words[i + 1] << 1 << (63 - row % 64);
        flags[i] &= UINT64_MAX >> (64 - LF_MIN(rows - i * 64, 64));
    }
}

/* The row after the last flag in [from, to), or `from`. */
static u64 last_end(lf_ranks ranks, u64 from, u64 to)
{
    if (rank(ranks, from) == rank(ranks, to))
        return from;
    for (;; to = (to - 1) / 64 * 64) {
        const u64 bits = ranks.bits[(to - 1) / 64] << (63 - (to - 1) % 64);

        if (bits)
            return to - (u64)__builtin_clzll(bits);
    }
}

static size_t root_size(const lf_part *part)
{
    return lf_ptype_size(lf_root_type(part->program, 0));
}

/* Compaction */

typedef struct compaction {
    lf_object object;
    lf_ranks ranks;
    u64 capacity;
} compaction;

#define COMPACT(T)                                                                                 \
    LF_FOR_EACH_ISA(void, compact_##T,                                                             \
                    (const void *from, size_t rows, const u64 *flags, void *to),                   \
                    T *out = to; /* NOLINT(bugprone-macro-parentheses) */                          \
                    for (size_t i = 0; i * 64 < rows; i++) for (u64 bits = flags[i]; bits;         \
                                                                bits &= bits - 1) *out++ =         \
                        ((const T *)from)[i * 64 + (size_t)__builtin_ctzll(bits)])
LF_EACH_WIDTH(COMPACT)

static void compact_part(lf_scope *s, const lf_part *part, void *state)
{
    static void (*const *const compacts[])(const void *, size_t, const u64 *, void *) =
        LF_BY_WIDTH(compact);
    const compaction *job = state;
    const size_t size = root_size(part);
    const u64 end = part->first + part->rows, start = part->span->start;
    u64 at = rank(job->ranks, start + part->first), flags[TILE_WORDS];
    const u64 last = LF_MIN(rank(job->ranks, start + end), job->capacity);
    i256 spare[LF_TILE_ROWS]; /* for the tile that overfills the target */

    for (u64 row = part->first; at < last; row += LF_TILE_ROWS) {
        const size_t rows = LF_MIN(end - row, LF_TILE_ROWS);
        const size_t count = rank(job->ranks, start + row + rows) - at;
        char *to = (char *)part->span->target + at * size;

        if (count || row == part->first)
            lf_part_eval(part, row, NULL);
        if (count == rows) {
            memcpy(to, lf_part_root(part, 0), LF_MIN(count, last - at) * size);
        } else if (count) {
            read_flags(job->ranks, start + row, rows, flags);
            compacts[__builtin_ctzll(size)][part->context->isa](
                lf_part_root(part, 0), rows, flags, at + count > last ? (char *)spare : to);
            if (at + count > last)
                memcpy(to, spare, (last - at) * size);
        }
        at += count;
    }
}

void lf_filter_on_cpu(lf_scope *s, lf_pass *pass, lf_ranks ranks, uint64_t capacity)
{
    compaction *job = lf_plan_keep(s, pass->plan, lf_scope_new(s, sizeof *job, NULL));

    if (job) {
        job->ranks = ranks;
        job->capacity = capacity;
        lf_plan_on_cpu(s, pass, compact_part, job);
    }
}

/* Measures */

typedef struct measuring {
    lf_object object;
    lf_ranks ranks;
    lf_ordered job;
} measuring;

/* Only a part with flags looks back for the one before, so no word is searched twice. */
static void measure_part(lf_scope *s, const lf_part *part, void *state)
{
    const lf_ranks ranks = ((const measuring *)state)->ranks;
    const lf_ordered job = ((const measuring *)state)->job;
    const u64 last = LF_MIN(rank(ranks, part->first + part->rows), job.capacity);
    u64 at = rank(ranks, part->first), greatest = 0;
    u64 start = at < last && !job.gives_ends ? last_end(ranks, 0, part->first) : 0;

    for (u64 word = part->first / 64; at < last; word++) {
        for (u64 bits = ranks.bits[word]; bits && at < last; bits &= bits - 1, at++) {
            const u64 end = word * 64 + (u64)__builtin_ctzll(bits) + 1, measure = end - start;

            if (job.measure_size == 4)
                ((u32 *)job.measures.target)[at] = (u32)(measure * job.measures.scale);
            else
                ((u64 *)job.measures.target)[at] = measure * job.measures.scale;
            greatest = LF_MAX(greatest, measure);
            start = job.gives_ends ? 0 : end;
        }
    }
    if (greatest > job.measures.most)
        lf_tile_raise(&(lf_tile){.faults = part->faults}, LF_FAULT_OVERFLOW);
}

static void measure(lf_scope *s, lf_plan *plan, const lf_ordered *job, const lf_flagged *flagged)
{
    measuring *state = lf_plan_keep(s, plan, lf_scope_new(s, sizeof *state, NULL));
    lf_pass *pass = lf_pass_new(s, plan);

    if (!lf_ok(s))
        return;
    state->ranks = flagged->ranks;
    state->job = *job;
    lf_pass_add(s, pass, &flagged->bits, 1, (lf_span){0});
    lf_plan_on_cpu(s, pass, measure_part, state);
}

/* Folds. Each part first sums the rows after its last flag. One thread then turns those into what
 * each part is handed, and the parts fold again, now to write. */

typedef struct carry {
    u64 sum[sizeof(lf_total) / sizeof(u64)]; /* the widest Sum */
    bool has_flags;
} carry;

typedef struct folding {
    lf_object object;
    lf_ranks ranks; /* with no bits for a prefix sum */
    lf_ordered job;
    const u64 *input_count;
    carry *carries;
    u64 part_count, part_rows;
} folding;

typedef struct carrying {
    lf_step step;
    const folding *state;
} carrying;

static carry *carry_of(const folding *f, const lf_part *part)
{
    return f->carries + part->span->first_block + part->first / f->part_rows;
}

/* The part without the rows past the input's count. */
static lf_part live_part(const folding *f, const lf_part *whole)
{
    const u64 origin = whole->span->start + whole->first;
    lf_part part = *whole;

    if (f->input_count)
        part.rows = LF_MIN(part.rows, *f->input_count - LF_MIN(origin, *f->input_count));
    return part;
}

static void sum_part(lf_scope *s, const lf_part *whole, void *state)
{
    const folding *f = state;
    const lf_part part = live_part(f, whole);
    const u64 start = part.span->start, end = part.first + part.rows;
    const u64 open =
        f->ranks.bits ? last_end(f->ranks, start + part.first, start + end) - start : part.first;
    carry own = {.has_flags = open > part.first};

    for (u64 row = part.first; row < end; row += LF_TILE_ROWS) {
        const size_t closed = open - LF_MIN(row, open);
        const size_t rows =
            closed < LF_TILE_ROWS || row == part.first ? lf_part_eval(&part, row, NULL) : 0;

        if (closed < rows)
            f->job.fold->add(own.sum,
                             (const char *)lf_part_root(&part, 0) + closed * root_size(&part),
                             rows - closed);
    }
    *carry_of(f, &part) = own;
}

static void hand_on(lf_scope *s, lf_step *step, lf_stream stream)
{
    const folding *f = ((carrying *)step)->state;
    carry before = {{0}};

    for (u64 i = 0; i < f->part_count; i++) {
        const carry own = f->carries[i];

        f->carries[i] = before;
        if (own.has_flags)
            before = own;
        else
            f->job.fold->merge(before.sum, own.sum);
    }
}

static bool close_runs(const folding *f, const lf_part *part, u64 row, size_t rows, u64 *sum)
{
    const u64 at = LF_MIN(rank(f->ranks, row), f->job.capacity);
    const u64 count = LF_MIN(rank(f->ranks, row + rows), f->job.capacity) - at;
    u128 results[LF_TILE_ROWS];
    u64 flags[TILE_WORDS];
    bool fits;

    read_flags(f->ranks, row, rows, flags);
    fits = f->job.fold->close_runs(sum, lf_part_root(part, 0), rows, flags, results);
    memcpy((char *)part->span->target + at * root_size(part), results, count * root_size(part));
    return fits;
}

static void fold_part(lf_scope *s, const lf_part *whole, void *state)
{
    const folding *f = state;
    const lf_part part = live_part(f, whole);
    carry own = *carry_of(f, &part);
    bool fits = true;

    for (u64 first = part.first; first < part.first + part.rows; first += LF_TILE_ROWS) {
        const size_t rows = lf_part_eval(&part, first, NULL);
        const u64 row = part.span->start + first;

        if (f->ranks.bits)
            fits &= close_runs(f, &part, row, rows, own.sum);
        else
            fits &= f->job.fold->scan(own.sum, lf_part_root(&part, 0), rows, f->job.is_exclusive,
                                      (char *)part.span->target + row * root_size(&part));
    }
    if (!fits)
        lf_tile_raise(&(lf_tile){.faults = part.faults}, LF_FAULT_OVERFLOW);
}

static void fold(lf_scope *s, lf_plan *plan, const lf_ordered *job, lf_folded_column column,
                 lf_ranks ranks)
{
    folding *f = lf_plan_keep(s, plan, lf_scope_new(s, sizeof *f, NULL));
    lf_pass *pass = lf_pass_new(s, plan);
    carrying *step;

    lf_pass_add(s, pass, &column.values, 1, (lf_span){.target = column.target});
    if (!lf_ok(s))
        return;
    f->ranks = ranks;
    f->job = *job;
    f->job.fold = column.fold;
    f->input_count = job->input_count ? lf_plan_table(s, plan, job->input_count) : NULL;
    f->part_rows = lf_cpu_part_rows(pass);
    f->part_count = lf_pass_number(s, pass, f->part_rows);
    f->carries = lf_plan_scratch(s, plan, f->part_count * sizeof(carry));
    lf_plan_on_cpu(s, pass, sum_part, f);
    if ((step = lf_plan_add_step(s, plan, sizeof *step, hand_on, NULL)))
        step->state = f;
    lf_plan_on_cpu(s, pass, fold_part, f);
}

/* Shapes and alignment cost nothing here, so the next row's keys are just a slice. */
static lf_node *run_ends(lf_scope *s, const lf_ordered *job)
{
    const u64 pairs = job->columns[0]->is.length - 1;
    lf_node *changes = lf_node_constant(s, LF_BOOL, (lf_scalar){{0}}, pairs);

    for (size_t i = 0; i < job->key_count; i++) {
        lf_node *key = lf_node_bitcast(s, job->columns[i], lf_ptype_bits(job->columns[i]->is.type));

        changes = lf_node_binary(s, LF_OR, changes,
                                 lf_node_binary(s, LF_NE, lf_node_slice(s, key, 0, pairs),
                                                lf_node_slice(s, key, 1, pairs)));
    }
    return lf_node_run_ends(s, changes, job->input_count);
}

void lf_ordered_on_cpu(lf_scope *s, lf_plan *plan, const lf_ordered *job)
{
    lf_store stores[LF_ORDERED_COLUMNS];
    lf_flagged flagged = {0};

    if (job->mask || job->key_count) {
        flagged =
            lf_plan_flags(s, plan, job->mask ? job->mask : run_ends(s, job), job->input_count);
        lf_plan_count(s, plan, &flagged, job->most, job->count);
        for (size_t i = 0; i < job->column_count; i++)
            stores[i] = (lf_store){job->columns[i], job->targets[i]};
        lf_plan_compact(s, plan, &flagged, stores, job->column_count, job->capacity);
    }
    if (job->capacity && job->measure_size)
        measure(s, plan, job, &flagged);
    if (job->capacity && job->fold)
        fold(s, plan, job, (lf_folded_column){job->fold, job->columns[0], job->targets[0]},
             flagged.ranks);
    for (size_t i = 0; i < job->folded_count; i++)
        fold(s, plan, job, job->folded[i], flagged.ranks);
}
