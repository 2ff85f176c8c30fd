/* Which rows a condition can match, by the zone maps of the columns that it reads. */
#include "scan/request.h"
#include "scan/zones.h"
#include "sinks/decode.h"

typedef struct verdict {
    uint64_t zone_rows;
    lf_array *kept; /* decoded booleans, one for each zone; NULL keeps all */
} verdict;

typedef struct pruning {
    lf_context *host;
    const lf_file *file;
    const lf_request *request;
    verdict *verdicts; /* one for each volume */
} pruning;

static void prune_volume(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const pruning *job = arg;
    const lf_volume *volume = job->file->volumes[index];
    const lf_type *table = volume->schema.type;
    const lf_range wanted = job->request->rows, span = job->file->spans[index];
    verdict *v = &job->verdicts[index];
    lf_zone_stats *stats = lf_scope_alloc(s, table->field_count, sizeof *stats);
    lf_array *kept;

    if (LF_MAX(span.first, wanted.first) >= LF_MIN(span.end, wanted.end))
        return;
    for (size_t i = 0; lf_ok(s) && i < table->field_count; i++) {
        const lf_zones zones =
            job->request->tested[i] ? lf_zones_read(s, job->host, volume, i) : (lf_zones){0};

        if (!v->zone_rows)
            v->zone_rows = zones.rows;
        if (zones.rows == v->zone_rows)
            stats[i] = zones.stats;
    }
    if (!lf_ok(s) || !v->zone_rows)
        return;
    kept = lf_expr_may_match(s, job->request->predicate, table, stats,
                             lf_div_up(volume->layout->rows, v->zone_rows), v->zone_rows);
    v->kept = lf_retain(lf_decode_now(s, job->host, kept, NULL));
    lf_scope_locate(s, "%s: zone maps", volume->source->name);
}

static void add_range(lf_scope *s, lf_bytes *ranges, lf_range rows)
{
    const size_t count = LF_ITEM_COUNT(*ranges, lf_range);

    if (count && LF_ITEMS(*ranges, lf_range)[count - 1].end == rows.first)
        LF_ITEMS(*ranges, lf_range)[count - 1].end = rows.end;
    else if (rows.first < rows.end)
        lf_bytes_add(s, ranges, &rows, sizeof rows);
}

static void add_verdict(lf_scope *s, lf_bytes *ranges, lf_range span, const verdict *v)
{
    const uint8_t *bits = v->kept ? (uint8_t *)v->kept->values->is.buffer->data : NULL;

    if (!bits)
        add_range(s, ranges, span);
    for (uint64_t zone = 0; bits && zone < v->kept->length; zone++) {
        const uint64_t first = span.first + zone * v->zone_rows;

        if (bits[zone / 8] >> zone % 8 & 1)
            add_range(s, ranges, (lf_range){first, LF_MIN(first + v->zone_rows, span.end)});
    }
}

lf_selection lf_request_rows(lf_scope *s, lf_context *context, const lf_file *file,
                             const lf_request *request)
{
    pruning job = {.file = file, .request = request};
    lf_bytes *ranges;

    if (!request->predicate)
        return lf_selection_of(&request->rows);
    job.host = lf_host_context(s, context);
    job.verdicts = lf_scope_alloc(s, file->volume_count, sizeof *job.verdicts);
    ranges = lf_bytes_new(s);
    if (!lf_ok(s))
        return (lf_selection){0};
    lf_parallel_for(s, context->threads, file->volume_count, prune_volume, &job);
    for (size_t i = 0; i < file->volume_count; i++) {
        add_verdict(s, ranges, file->spans[i], &job.verdicts[i]);
        lf_release(job.verdicts[i].kept);
    }
    return lf_selection_clip(
        s, (lf_selection){LF_ITEMS(*ranges, lf_range), LF_ITEM_COUNT(*ranges, lf_range)},
        request->rows);
}
