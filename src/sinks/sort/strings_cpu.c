/* Ranking strings on the CPU: a radix sort by their first bytes, and then by the next ones within
 * each *tie*, which is a range of sorted rows that agree so far. */
#include "sinks/sort/radix.h"
#include "sinks/sort/strings.h"

#define STEP_BYTES 3 /* The lowest byte of a key tells how many of them the string has. */
#define TASK_ROWS 65536
#define PREFETCH_ROWS 8

typedef struct tie {
    size_t start, count;
    u64 depth; /* the bytes that its strings are known to share */
} tie;

typedef struct ranking {
    lf_plain_strings strings;
    lf_threads *threads;
    u64 *items, *spare;
    u32 *rows, *keys;
    u8 *is_new; /* The string at this place is above the one before it. */
} ranking;

/* The first `most` bytes of a row from `depth` on, with zeros past its end, as the high bytes. */
static inline u64 bytes_at(const lf_plain_strings *strings, u64 row, u64 depth, u64 most)
{
    const u64 first = strings->offsets[row] + depth;
    const u64 size = LF_MIN(strings->offsets[row + 1] - first, most);
    u64 word = 0;

    if (!size)
        return 0;
    if (first + sizeof word <= strings->offsets[strings->count])
        memcpy(&word, strings->bytes + first, sizeof word);
    else
        memcpy(&word, strings->bytes + first, size);
    return __builtin_bswap64(word) & UINT64_MAX << (64 - 8 * size);
}

static u64 size_of(const lf_plain_strings *strings, u64 row)
{
    return strings->offsets[row + 1] - strings->offsets[row];
}

/* Skipping what all strings of a tie share spares a step for each few bytes of it. */
static u64 shared_bytes(const ranking *r, tie t)
{
    const u32 *rows = r->rows + t.start;
    const u8 *model = r->strings.bytes + r->strings.offsets[rows[0]];
    u64 shared = t.depth;

    /* The window grows, so that one early difference wastes no long comparisons. */
    for (u64 window = 16;; window *= 2) {
        const u64 most = LF_MIN(shared + window, size_of(&r->strings, rows[0]));
        u64 end = most;

        for (size_t i = 1; i < t.count && end > shared; i++) {
            const u8 *other = r->strings.bytes + r->strings.offsets[rows[i]];
            u64 at = shared;

            end = LF_MIN(end, size_of(&r->strings, rows[i]));
            while (at < end && other[at] == model[at])
                at++;
            end = at;
        }
        if (end < shared + window)
            return end;
        shared = end;
    }
}

typedef struct loading {
    const ranking *ranking;
    tie tie;
} loading;

static void load_items(lf_scope *s, void *arg, size_t task, size_t worker)
{
    const ranking r = *((const loading *)arg)->ranking;
    const tie t = ((const loading *)arg)->tie;
    const size_t end = t.start + LF_MIN((task + 1) * TASK_ROWS, t.count);

    for (size_t i = t.start + task * TASK_ROWS; i < end; i++) {
        const u32 row = r.rows[i];
        const u64 left = LF_MIN(size_of(&r.strings, row) - t.depth, STEP_BYTES + 1);

        if (i + 2 * PREFETCH_ROWS < end) {
            __builtin_prefetch(r.strings.offsets + r.rows[i + 2 * PREFETCH_ROWS]);
            __builtin_prefetch(r.strings.bytes + r.strings.offsets[r.rows[i + PREFETCH_ROWS]] +
                               t.depth);
        }
        r.items[i] =
            bytes_at(&r.strings, row, t.depth, STEP_BYTES) | left << LF_ITEM_ROW_BITS | row;
    }
}

/* Sorts a tie by its next bytes. Returns the depth of the ties that are left in it. */
static u64 sort_step(lf_scope *s, const ranking *r, tie t)
{
    loading job = {r, {t.start, t.count, shared_bytes(r, t)}};

    if (t.count <= TASK_ROWS)
        load_items(s, &job, 0, 0);
    else
        lf_parallel_for(s, r->threads, lf_div_up(t.count, TASK_ROWS), load_items, &job);
    if (lf_ok(s))
        lf_sort_bucket(s, r->threads,
                       (lf_bucket){r->items + t.start, r->spare + t.start, r->rows + t.start,
                                   t.count, 32, r->keys + t.start});
    return job.tie.depth + STEP_BYTES;
}

/* Takes a step, and lists the ties that it leaves: in `small`, if given, those that make one task,
 * and the others in `pending`. */
static void split(lf_scope *s, const ranking *r, tie t, lf_bytes *pending, lf_bytes *small)
{
    const u64 depth = sort_step(s, r, t);

    for (size_t start = t.start, end; lf_ok(s) && start < t.start + t.count; start = end) {
        for (end = start + 1; end < t.start + t.count && r->keys[end] == r->keys[start];)
            end++;
        r->is_new[start] |= start > t.start;
        if (end - start > 1 && (u8)r->keys[start] > STEP_BYTES)
            lf_bytes_add(s, small && end - start <= TASK_ROWS ? small : pending,
                         &(tie){start, end - start, depth}, sizeof(tie));
    }
}

/* The latest tie goes first, while its strings are in the cache. */
static void resolve(lf_scope *s, const ranking *r, tie t, lf_bytes *small)
{
    lf_bytes pending = {0};

    split(s, r, t, &pending, small);
    while (lf_ok(s) && pending.size) {
        pending.size -= sizeof(tie);
        split(s, r, *(tie *)(pending.data + pending.size), &pending, small);
    }
    lf_bytes_free(&pending);
}

typedef struct resolving {
    const ranking *ranking;
    const tie *ties;
} resolving;

static void resolve_small(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const resolving *job = arg;

    resolve(s, job->ranking, job->ties[index], NULL);
}

uint64_t lf_write_ranks_cpu(lf_scope *s, lf_context *context, lf_plain_strings strings, u32 *ranks,
                            lf_stream stream)
{
    const size_t count = strings.count;
    lf_plan *plan = lf_plan_once(s, context, stream);
    const ranking r = {strings,
                       context->threads,
                       lf_plan_scratch(s, plan, count * sizeof(u64)),
                       lf_plan_scratch(s, plan, count * sizeof(u64)),
                       lf_plan_scratch(s, plan, count * sizeof(u32)),
                       ranks, /* The ranks serve as scratch until the end. */
                       lf_scope_alloc(s, count, 1)};
    lf_bytes *small = lf_bytes_new(s);
    u32 rank = 0;

    if (!lf_ok(s))
        return 0;
    for (size_t i = 0; i < count; i++)
        r.rows[i] = (u32)i;
    resolve(s, &r, (tie){0, count}, count > TASK_ROWS ? small : NULL);
    if (!lf_parallel_for(s, r.threads, LF_ITEM_COUNT(*small, tie), resolve_small,
                         &(resolving){&r, LF_ITEMS(*small, tie)}))
        return 0;
    for (size_t i = 0; i < count; i++)
        ranks[r.rows[i]] = rank += r.is_new[i];
    return (uint64_t)rank + 1;
}

typedef struct prefixing {
    lf_plain_strings strings;
    u64 *prefixes;
} prefixing;

static void write_prefixes(lf_scope *s, void *arg, size_t task, size_t worker)
{
    const prefixing job = *(const prefixing *)arg;

    for (size_t i = task * TASK_ROWS; i < LF_MIN((task + 1) * TASK_ROWS, job.strings.count); i++)
        job.prefixes[i] = bytes_at(&job.strings, i, 0, sizeof(u64));
}

void lf_write_prefixes_cpu(lf_scope *s, lf_context *context, lf_plain_strings strings,
                           u64 *prefixes, lf_stream stream)
{
    lf_parallel_for(s, context->threads, lf_div_up(strings.count, TASK_ROWS), write_prefixes,
                    &(prefixing){strings, prefixes});
}
