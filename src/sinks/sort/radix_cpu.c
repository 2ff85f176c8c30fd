/* The radix sort on the CPU. Many items are partitioned by their highest digit, so that the passes
 * over the lower digits stay in a core's cache. */
#include "sinks/sort/radix.h"

#define MOST_INSERTED 24
#define MOST_IN_CACHE 65536
#define WIDE_DIGIT 11
#define DIGIT 8 /* A wider digit would write to so many places at once that it missed the TLB. */
#define CHUNKS_PER_THREAD 4

typedef struct digit {
    unsigned shift;
    u32 mask;
} digit;

static inline u32 digit_of(digit d, u64 item)
{
    return (u32)(item >> d.shift) & d.mask;
}

static void count_digits(const u64 *items, size_t count, digit d, u32 *counts)
{
    memset(counts, 0, (d.mask + 1) * sizeof *counts);
    for (size_t i = 0; i < count; i++)
        counts[digit_of(d, items[i])]++;
}

static void scatter(const u64 *items, size_t count, digit d, u32 *places, u64 *to)
{
    for (size_t i = 0; i < count; i++)
        to[places[digit_of(d, items[i])]++] = items[i];
}

/* Turns the counts of each chunk into the places of its items. False if all have the same digit. */
static bool place_digits(u32 *counts, size_t chunks, digit d)
{
    unsigned used = 0;
    u32 place = 0;

    for (size_t value = 0; value <= d.mask; value++) {
        const u32 start = place;

        for (size_t chunk = 0; chunk < chunks; chunk++) {
            u32 *count = &counts[chunk * (d.mask + 1) + value];

            place += *count;
            *count = place - *count;
        }
        used += place != start;
    }
    return used > 1;
}

static lf_bucket swapped(lf_bucket b)
{
    return (lf_bucket){b.spare, b.items, b.rows, b.count, b.bits, b.keys};
}

static void sort_by_insertion(u64 *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const u64 item = items[i];
        size_t at = i;

        for (; at && items[at - 1] >> LF_ITEM_ROW_BITS > item >> LF_ITEM_ROW_BITS; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static void sort_in_cache(lf_bucket b)
{
    const unsigned passes = lf_div_up(b.bits, b.count >> WIDE_DIGIT ? WIDE_DIGIT : DIGIT);
    u32 counts[1 << WIDE_DIGIT];

    if (b.count <= MOST_INSERTED)
        sort_by_insertion(b.items, b.count);
    for (unsigned pass = 0; b.count > MOST_INSERTED && pass < passes; pass++) {
        const unsigned width = lf_div_up(b.bits, passes);
        const digit d = {LF_ITEM_ROW_BITS + pass * width, (1u << width) - 1};

        count_digits(b.items, b.count, d, counts);
        if (place_digits(counts, 1, d)) {
            scatter(b.items, b.count, d, counts, b.spare);
            b = swapped(b);
        }
    }
    for (size_t i = 0; i < b.count; i++)
        b.rows[i] = (u32)b.items[i];
    for (size_t i = 0; b.keys && i < b.count; i++)
        b.keys[i] = (u32)(b.items[i] >> LF_ITEM_ROW_BITS);
}

typedef struct partition {
    lf_threads *threads;
    lf_bucket whole;
    digit digit;
    size_t chunks, chunk_items;
    u32 *counts; /* [chunk][value of the digit]; later the places that the chunk writes to */
} partition;

static u32 *counts_of(const partition *p, size_t chunk)
{
    return p->counts + chunk * (p->digit.mask + 1);
}

static size_t items_in(const partition *p, size_t chunk)
{
    return LF_MIN(p->whole.count - chunk * p->chunk_items, p->chunk_items);
}

static void count_chunk(lf_scope *s, void *arg, size_t chunk, size_t worker)
{
    const partition *p = arg;

    count_digits(p->whole.items + chunk * p->chunk_items, items_in(p, chunk), p->digit,
                 counts_of(p, chunk));
}

static void scatter_chunk(lf_scope *s, void *arg, size_t chunk, size_t worker)
{
    const partition *p = arg;

    scatter(p->whole.items + chunk * p->chunk_items, items_in(p, chunk), p->digit,
            counts_of(p, chunk), p->whole.spare);
}

/* The last chunk has left its places at the end of each part. */
static void sort_part(lf_scope *s, void *arg, size_t value, size_t worker)
{
    const partition *p = arg;
    const u32 *ends = counts_of(p, p->chunks - 1), start = value ? ends[value - 1] : 0;

    lf_sort_bucket(s, p->threads,
                   (lf_bucket){p->whole.spare + start, p->whole.items + start,
                               p->whole.rows + start, ends[value] - start, p->whole.bits,
                               p->whole.keys ? p->whole.keys + start : NULL});
}

void lf_sort_bucket(lf_scope *s, lf_threads *threads, lf_bucket b)
{
    const unsigned width = b.bits <= WIDE_DIGIT ? b.bits : DIGIT;
    partition p = {threads, b, {LF_ITEM_ROW_BITS + b.bits - width, (1u << width) - 1}};

    if (b.count <= MOST_IN_CACHE || b.bits == 0) {
        sort_in_cache(b);
        return;
    }
    p.whole.bits -= width;
    p.chunk_items = LF_MAX(b.count / CHUNKS_PER_THREAD / lf_threads_count(threads), MOST_IN_CACHE);
    p.chunks = lf_div_up(b.count, p.chunk_items);
    p.counts = lf_scope_alloc(s, p.chunks << width, sizeof *p.counts);
    if (!lf_parallel_for(s, threads, p.chunks, count_chunk, &p))
        return;
    if (!place_digits(p.counts, p.chunks, p.digit))
        lf_sort_bucket(s, threads, p.whole);
    else if (lf_parallel_for(s, threads, p.chunks, scatter_chunk, &p))
        lf_parallel_for(s, threads, p.digit.mask + 1, sort_part, &p);
}

lf_node *lf_radix_sort_cpu(lf_scope *s, lf_context *context, lf_radix_job job)
{
    const uint64_t count = job.keys->is.length;
    lf_plan *plan = lf_plan_once(s, context, NULL);
    lf_buffer *rows = lf_plan_buffer(s, plan, count * sizeof(u32));
    lf_bucket all = {lf_plan_scratch(s, plan, count * sizeof(u64)),
                     lf_plan_scratch(s, plan, count * sizeof(u64)), NULL, count, job.bits};
    lf_node *keys =
        lf_node_cast(s, job.order ? lf_node_gather(s, job.order, job.keys) : job.keys, LF_U64);
    lf_node *numbers =
        job.order ? lf_node_cast(s, job.order, LF_U64) : lf_node_sequence(s, LF_U64, 0, 1, count);

    keys = lf_node_binary(s, LF_SHL, keys, lf_node_literal(s, keys, LF_ITEM_ROW_BITS));
    lf_plan_store(s, plan, lf_node_binary(s, LF_OR, keys, numbers), all.items);
    if (!lf_plan_execute(s, lf_plan_seal(s, plan), NULL))
        return NULL;
    all.rows = (u32 *)rows->data;
    lf_sort_bucket(s, context->threads, all);
    return lf_node_plain(s, LF_U32, rows, count);
}
