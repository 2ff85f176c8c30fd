/* Which rows a condition can match, by the hive keys of each file and by the zone maps of the
 * columns that it reads. */
#include "scan/request.h"
#include "scan/widening.h"
#include "sinks/decode/decode.h"

#include <stdlib.h>
#include <string.h>

typedef struct pruning {
    lf_context *host;
    const lf_file *file;
    const lf_request *request;
    const lf_type *tested;
    lf_range members;     /* those with rows of the request; the lists below start at the first */
    const bool *possible; /* by their keys */
    lf_bytes *kept;       /* the ranges of each that may match */
} pruning;

static bool are_alike(const lf_zones *a, const lf_zones *b)
{
    return a->count == b->count && a->rows == b->rows && !a->ends == !b->ends &&
           (!a->ends || memcmp(a->ends, b->ends, a->count * sizeof *a->ends) == 0);
}

static lf_array *widen_bound(lf_scope *s, lf_array *bound, const lf_type *type)
{
    return bound ? lf_widen_column(s, bound, type) : NULL;
}

/* The zones of each tested column, or NULL if none has any. With `rows`, they are the fine zones
 * for those, and a column that lacks them takes its `usual` ones. */
static lf_zones *read_zones(lf_scope *s, const pruning *job, const lf_member *member,
                            const lf_zones *usual, const lf_selection *rows)
{
    const lf_fragment *fragment = member->fragment;
    lf_zones *all = lf_scope_alloc(s, job->tested->field_count, sizeof *all);
    bool has_any = false;

    for (size_t i = 0; lf_ok(s) && i < job->tested->field_count; i++) {
        const size_t field = lf_member_field(member, job->request->tested.columns[i]);
        const lf_type *type = job->tested->fields[i].type;
        lf_zones *zones = &all[i];

        if (field < fragment->type->field_count &&
            fragment->type->fields[field].type->kind == type->kind)
            *zones = rows ? fragment->format->fine_zones(s, fragment, field, *rows)
                          : fragment->format->zones(s, job->host, fragment, field);
        zones->stats.min = widen_bound(s, zones->stats.min, type);
        zones->stats.max = widen_bound(s, zones->stats.max, type);
        has_any |= zones->count != 0;
        if (!zones->count && usual)
            *zones = usual[i];
    }
    return lf_ok(s) && has_any ? all : NULL;
}

static uint64_t end_of(const lf_zones *zones, uint64_t zone, uint64_t rows)
{
    return zones->ends ? zones->ends[zone] : LF_MIN((zone + 1) * zones->rows, rows);
}

static int compare_rows(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

/* Zones that end wherever those of any column do, in a fragment of `rows` rows. They keep the
 * largest `rows` of any, which counts of nulls are held against. */
static lf_zones common_zones(lf_scope *s, const lf_zones *all, size_t count, uint64_t rows)
{
    lf_bytes *listed = lf_bytes_new(s);
    lf_zones common = {0};
    bool differ = false;
    uint64_t *ends;

    for (const lf_zones *each = all; each < all + count; each++) {
        common = common.count ? common : *each;
        differ |= each->count && !are_alike(each, &common);
    }
    if (!differ)
        return common;
    for (const lf_zones *each = all; each < all + count; each++) {
        common.rows = LF_MAX(common.rows, each->rows);
        for (uint64_t zone = 0; zone < each->count; zone++)
            lf_bytes_add(s, listed, &(uint64_t){end_of(each, zone, rows)}, sizeof *ends);
    }
    if (!lf_ok(s))
        return (lf_zones){0};
    common = (lf_zones){0, common.rows, ends = LF_ITEMS(*listed, uint64_t)};
    qsort(ends, LF_ITEM_COUNT(*listed, uint64_t), sizeof *ends, compare_rows);
    for (size_t i = 0; i < LF_ITEM_COUNT(*listed, uint64_t); i++)
        if (i == 0 || ends[i] != ends[common.count - 1])
            ends[common.count++] = ends[i];
    return common;
}

/* The statistics of `own` for each of the `common` zones. */
static lf_zone_stats spread_stats(lf_scope *s, const lf_zones *own, const lf_zones *common,
                                  uint64_t rows)
{
    lf_zone_stats stats = own->stats;
    lf_array **const arrays[] = {&stats.min, &stats.max, &stats.null_count, &stats.nan_count};
    lf_buffer *numbers;
    lf_array *codes;

    if (!own->count || own->count == common->count)
        return stats;
    numbers = lf_buffer_copy(s, NULL, common->count * sizeof(uint64_t));
    for (uint64_t i = 0, zone = 0; numbers && i < common->count; i++) {
        zone += end_of(own, zone, rows) < common->ends[i];
        ((uint64_t *)numbers->data)[i] = zone;
    }
    codes = lf_make_numbers(s, lf_node_plain(s, LF_U64, numbers, common->count), NULL);
    for (size_t i = 0; i < LF_COUNT(arrays); i++)
        *arrays[i] = *arrays[i] ? lf_make_gather(s, codes, *arrays[i]) : NULL;
    return stats;
}

/* A bit for each zone that may match, or NULL if that is not known. A test of the bounds has
 * several times the operations of the condition itself, so it may be past a limit that the
 * condition is not; and a bound may overflow its widened type, though its row is never read. Then
 * nothing is pruned, and the condition is still applied to the rows. */
static const uint8_t *judge(lf_scope *s, const pruning *job, const lf_member *member,
                            const lf_zones *zones, const lf_zone_stats *stats)
{
    lf_error cause;
    lf_scope attempt = lf_scope_open(&cause);
    lf_array *kept = lf_expr_may_match(&attempt, job->request->predicate, job->tested, stats,
                                       zones->count, zones->rows);

    kept = lf_decode_now(&attempt, job->host, kept, NULL);
    kept = kept ? lf_scope_own(s, lf_retain(kept)) : NULL;
    if (lf_scope_close(&attempt) != LF_OK && cause.status != LF_LIMIT &&
        cause.status != LF_ARITHMETIC)
        lf_scope_fail(s, cause.status, "%s: zone maps: %s", member->fragment->source->name,
                      cause.message);
    return kept ? (const uint8_t *)kept->values->is.buffer->data : NULL;
}

/* `rows`, less the zones that cannot match. `all` may be NULL. */
static lf_selection narrow(lf_scope *s, const pruning *job, const lf_member *member,
                           const lf_zones *all, lf_selection rows)
{
    const size_t count = all ? job->tested->field_count : 0;
    const uint64_t total = member->fragment->rows;
    const lf_zones zones = all ? common_zones(s, all, count, total) : (lf_zones){0};
    lf_zone_stats *stats = lf_scope_alloc(s, count, sizeof *stats);
    lf_bytes *holes = lf_bytes_new(s);
    const uint8_t *bits;

    for (size_t i = 0; lf_ok(s) && i < count; i++)
        stats[i] = spread_stats(s, &all[i], &zones, total);
    bits = lf_ok(s) && zones.count ? judge(s, job, member, &zones, stats) : NULL;
    for (uint64_t zone = 0; bits && zone < zones.count; zone++)
        if (!(bits[zone / 8] >> zone % 8 & 1))
            lf_ranges_add(s, holes,
                          (lf_range){zone ? end_of(&zones, zone - 1, total) : 0,
                                     end_of(&zones, zone, total)});
    return lf_selection_without(s, rows, lf_selection_of_ranges(s, holes));
}

static void prune_member(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const pruning *job = arg;
    const lf_member *member = &job->file->members[job->members.first + index];
    const lf_range span = job->file->spans[job->members.first + index];
    lf_selection rows =
        lf_selection_clip(s, lf_selection_of(&job->request->rows), span, span.first);
    const lf_zones *usual;

    if (!job->possible[index] || !rows.count)
        return;
    usual = read_zones(s, job, member, NULL, NULL);
    rows = narrow(s, job, member, usual, rows);
    if (rows.count && member->fragment->format->fine_zones)
        rows = narrow(s, job, member, read_zones(s, job, member, usual, &rows), rows);
    lf_source_verify(s, member->fragment->source);
    for (size_t i = 0; lf_ok(s) && i < rows.count; i++)
        lf_ranges_add(
            s, &job->kept[index],
            (lf_range){span.first + rows.ranges[i].first, span.first + rows.ranges[i].end});
}

static const bool *prune_by_keys(lf_scope *s, const pruning *job)
{
    const size_t count = lf_range_rows(job->members);
    const lf_partition **partitions = lf_scope_alloc(s, count, sizeof(void *));

    for (size_t i = 0; partitions && i < count; i++)
        partitions[i] = job->file->members[job->members.first + i].partition;
    return lf_partitions_may_match(s, job->host, job->request->predicate, job->file->keys,
                                   partitions, count);
}

lf_selection lf_prune(lf_scope *s, lf_context *context, lf_threads *readers, const lf_file *file,
                      const lf_request *request)
{
    pruning job = {.file = file, .request = request};
    lf_bytes *ranges;
    size_t count;

    if (!lf_ok(s) || !request->predicate)
        return lf_selection_of(&request->rows);
    job.host = lf_host_context(s, context);
    job.tested = lf_file_type(s, file, request->tested);
    job.members = lf_file_members_of(file, lf_selection_of(&request->rows));
    job.possible = prune_by_keys(s, &job);
    count = lf_range_rows(job.members);
    job.kept = lf_scope_alloc(s, count, sizeof *job.kept);
    ranges = lf_bytes_new(s);
    lf_parallel_for(s, readers, count, prune_member, &job);
    for (size_t i = 0; job.kept && i < count; i++) {
        for (size_t k = 0; k < LF_ITEM_COUNT(job.kept[i], lf_range); k++)
            lf_ranges_add(s, ranges, LF_ITEMS(job.kept[i], lf_range)[k]);
        lf_bytes_free(&job.kept[i]);
    }
    return lf_selection_of_ranges(s, ranges);
}
