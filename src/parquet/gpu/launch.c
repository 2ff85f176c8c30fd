/* The scratch memory and the launches of a round. */
#include "parquet/gpu/round.h"

#include "plan/launch.h"
#include "runtime/transfer.h"

#define KERNEL(name) "#include \"parquet/gpu/" name ".cuh\"\n"
#define WARPS_A_BLOCK (LF_PQ_TILE_THREADS / 32)

/* The kernels that only some pages need. Their pages stand in this order in `chosen`. */
typedef enum page_kind { PLAIN_ARRAYS, DELTAS, OTHER_PAGES } page_kind;

static page_kind kind_of(const lf_pq_tables *tables, const lf_pq_page *page)
{
    const lf_pq_target *target = &tables->targets[page->target];

    if (page->encoding == LF_PQ_PLAIN)
        return !target->stored_width && target->conversion != LF_PQ_BOOLEAN ? PLAIN_ARRAYS
                                                                            : OTHER_PAGES;
    return page->encoding >= LF_PQ_DELTA_BINARY_PACKED && page->encoding <= LF_PQ_DELTA_BYTE_ARRAY
               ? DELTAS
               : OTHER_PAGES;
}

static uint64_t table_bytes_of(const lf_pq_page *page, const lf_pq_target *target)
{
    const uint64_t slots = page->slots;

    if (page->encoding == LF_PQ_DELTA_BINARY_PACKED)
        return slots * target->width;
    if (page->encoding == LF_PQ_PLAIN)
        return (LF_MIN(slots, page->streams[LF_PQ_VALUES].size / 4) + 1) * sizeof(u32);
    return (page->encoding == LF_PQ_DELTA_BYTE_ARRAY ? 3 : 1) * (slots + 1) * sizeof(u32);
}

/* A page that is neither compressed nor in a heap is decoded where it was uploaded. */
static void place_pages(lf_scope *s, lf_pq_batch *batch, const lf_pq_chunk *chunk, uint64_t *tiles)
{
    lf_pq_page *page = lf_pq_pages_of(batch, chunk);
    lf_pq_target *data = lf_pq_target_of(batch, chunk);

    for (size_t i = 0; i < lf_pq_page_count(chunk); i++, page++) {
        const lf_pq_header *h = lf_pq_header_at(chunk, i);
        lf_pq_target *target = &batch->tables.targets[page->target];
        const u8 **body = &page->streams[LF_PQ_VALUES].data;

        lf_pq_place_levels(page, h, chunk->on_device);
        if (!*body && h->is_compressed)
            lf_pq_claim(s, &batch->scratch, body, h->plain_size);
        else if (!*body)
            *body = chunk->on_device + lf_pq_body_at(h);
        if (kind_of(&batch->tables, page) != OTHER_PAGES)
            lf_pq_claim(s, &batch->scratch, &page->table, table_bytes_of(page, target));
        page->first_tile = (u32)*tiles;
        target->first_tile = target->tile_count ? target->first_tile : page->first_tile;
        target->tile_count += lf_div_up(page->slots, LF_PQ_TILE);
        *tiles += lf_div_up(page->slots, LF_PQ_TILE);
    }
    if (data->max_definition)
        lf_pq_claim(s, &batch->scratch, &data->counts,
                    (data->max_repetition + UINT64_C(2)) * (data->tile_count + 1) * sizeof(u32));
}

/* Fills `chosen`, and sets where the pages of each kind start in it. */
static void choose_pages(const lf_pq_tables *tables, size_t starts[OTHER_PAGES + 1])
{
    u32 *chosen = (u32 *)tables->chosen;

    starts[0] = 0;
    for (page_kind kind = 0; kind < OTHER_PAGES; kind++) {
        starts[kind + 1] = starts[kind];
        for (u32 i = 0; i < tables->page_count; i++)
            if (kind_of(tables, &tables->pages[i]) == kind)
                chosen[starts[kind + 1]++] = i;
    }
}

/* Where a part of the host's tables lies in their copy. */
static void *mirror(const lf_pq_round *round, const void *part)
{
    return (char *)round->on_device.pages +
           ((const char *)part - (char *)round->batch->tables.pages);
}

static bool place_all(lf_scope *s, lf_pq_round *round)
{
    lf_pq_batch *batch = round->batch;
    lf_pq_tables *copy = &round->on_device;
    uint64_t tiles = 0;

    for (size_t i = 0; i < batch->count; i++)
        place_pages(s, batch, &batch->chunks[i], &tiles);
    lf_pq_claim(s, &batch->scratch, &copy->pages, batch->table_bytes);
    lf_pq_claim(s, &batch->scratch, &copy->tiles, tiles * sizeof *copy->tiles);
    if (!lf_require(s, tiles <= INT32_MAX, LF_LIMIT,
                    "the pages have more values than the limit of 2^41") ||
        !lf_pq_commit(s, batch->fetcher->context, &batch->scratch))
        return false;
    copy->targets = mirror(round, batch->tables.targets);
    copy->depths = mirror(round, batch->tables.depths);
    copy->reports = mirror(round, batch->tables.reports);
    copy->chosen = mirror(round, batch->tables.chosen);
    copy->page_count = batch->tables.page_count;
    copy->tile_count = (u32)tiles;
    return true;
}

/* A warp for each of `count` pages or tiles. */
static void launch_warps(lf_scope *s, const lf_pq_round *round, const char *kernel, uint64_t count)
{
    lf_plan_launch_source(s, round->plan, kernel, (unsigned)lf_div_up(count, WARPS_A_BLOCK),
                          LF_PQ_TILE_THREADS, &round->on_device, sizeof round->on_device);
}

static void launch_blocks(lf_scope *s, const lf_pq_round *round, const char *kernel,
                          size_t first_chosen, size_t blocks)
{
    lf_pq_tables args = round->on_device;

    args.chosen += first_chosen;
    lf_plan_launch_source(s, round->plan, kernel, (unsigned)blocks, LF_PQ_PAGE_THREADS, &args,
                          sizeof args);
}

static void launch_copies(lf_scope *s, lf_plan *plan, const lf_bytes *blocks)
{
    const void *list =
        lf_ok(s) && blocks->size ? lf_plan_place(s, plan, blocks->data, blocks->size) : NULL;

    if (list)
        lf_plan_launch_source(s, plan, KERNEL("copy"),
                              (unsigned)LF_ITEM_COUNT(*blocks, lf_block) * LF_PQ_SHARES,
                              LF_PQ_PAGE_THREADS, &list, sizeof list);
}

/* Brings each body of some chunks to its place, with one step for all the pages of a codec. */
static void plan_bodies(lf_scope *s, lf_plan *plan, const lf_pq_batch *batch, size_t first,
                        size_t end)
{
    lf_bytes blocks[LF_CODEC_COUNT + 1] = {0}; /* The last are only copied. */

    for (const lf_pq_chunk *chunk = batch->chunks + first; chunk < batch->chunks + end; chunk++) {
        for (size_t i = 0; i < lf_pq_page_count(chunk); i++) {
            const lf_pq_header *h = lf_pq_header_at(chunk, i);
            const lf_block block = {
                chunk->on_device + lf_pq_body_at(h),
                (u8 *)lf_pq_pages_of(batch, chunk)[i].streams[LF_PQ_VALUES].data, h->size,
                h->plain_size};

            if (block.from != block.to)
                lf_bytes_add(s,
                             &blocks[h->is_compressed ? lf_pq_decoder_of(chunk->info->codec)
                                                      : LF_CODEC_COUNT],
                             &block, sizeof block);
        }
    }
    launch_copies(s, plan, &blocks[LF_CODEC_COUNT]);
    for (lf_codec codec = 0; codec < LF_CODEC_COUNT; codec++)
        lf_plan_decompress(s, plan, codec, LF_ITEMS(blocks[codec], lf_block),
                           LF_ITEM_COUNT(blocks[codec], lf_block));
    for (size_t i = 0; i < LF_COUNT(blocks); i++)
        lf_bytes_free(&blocks[i]);
}

/* A kernel that fails to decompress a page does not say which. This tries the chunks one by one,
 * and replaces the scope's message. */
static void blame(lf_scope *s, const lf_pq_round *round)
{
    const lf_pq_batch *batch = round->batch;
    lf_error cause = {LF_OK};

    for (size_t i = 0; s->status == LF_CORRUPT && !cause.status && i < batch->count; i++) {
        const lf_codec codec = lf_pq_decoder_of(batch->chunks[i].info->codec);
        lf_scope attempt = lf_scope_open(&cause);
        lf_plan *plan = lf_plan_new(&attempt, batch->fetcher->context);

        plan_bodies(&attempt, plan, batch, i, i + 1);
        lf_plan_execute(&attempt, lf_plan_seal(&attempt, plan), round->stream);
        if (codec != LF_CODEC_COUNT)
            lf_scope_locate(&attempt, "%s", lf_codec_name(codec));
        lf_pq_chunk_locate(&attempt, &batch->chunks[i]);
        lf_scope_close(&attempt);
    }
    if (cause.status == LF_CORRUPT && s->err)
        *s->err = cause;
}

static bool wait_for(lf_scope *s, const lf_pq_round *round)
{
    if (lf_ok(s) && !lf_plan_finish(s, round->plan))
        blame(s, round);
    return lf_ok(s);
}

/* Gives the pages of a chunk that rebuilds their new places. Strings must all lie in one heap, so
 * those of its other pages move there too. Each page's `suffixes` keep where its bytes were. */
static void claim_rebuilt(lf_scope *s, lf_pq_batch *batch, lf_pq_chunk *chunk)
{
    lf_pq_target *target = lf_pq_target_of(batch, chunk);
    lf_pq_page *page = lf_pq_pages_of(batch, chunk);
    const uint64_t start = batch->rebuilt.size;

    for (size_t i = 0; i <= chunk->has_dictionary; i++)
        lf_pq_claim(s, &batch->rebuilt, &target[i].heap, 0);
    for (size_t i = 0; lf_ok(s) && i < lf_pq_page_count(chunk); i++, page++) {
        lf_pq_stream *values = &page->streams[LF_PQ_VALUES];
        const bool is_delta = page->encoding == LF_PQ_DELTA_BYTE_ARRAY;

        if (!is_delta &&
            (target->conversion != LF_PQ_SPAN || page->encoding == LF_PQ_RLE_DICTIONARY))
            continue;
        page->suffixes = values->data;
        lf_pq_check_fault(s, page->rebuilt_size >> 32 ? LF_PQ_LARGE_PAGE : LF_PQ_FINE);
        lf_pq_claim(s, &batch->rebuilt, &values->data,
                    is_delta ? page->rebuilt_size : values->size);
    }
    chunk->heap_size = batch->rebuilt.size - start;
    lf_pq_may_take(s, batch->fetcher->context, chunk->heap_size);
    lf_pq_chunk_locate(s, chunk);
}

/* Runs the plan so far, to learn the sizes of the rebuilt pages, and starts another. */
static void plan_rebuilding(lf_scope *s, lf_pq_round *round, size_t first_delta, size_t deltas)
{
    lf_pq_batch *batch = round->batch;
    lf_context *context = batch->fetcher->context;
    const lf_pq_tables *tables = &batch->tables;
    const size_t page_bytes = tables->page_count * sizeof *tables->pages;
    lf_bytes *copies = lf_bytes_new(s);

    lf_plan_start(s, lf_plan_seal(s, round->plan), round->stream);
    if (!wait_for(s, round) ||
        !lf_copy_to_host(s, context, tables->pages, round->on_device.pages, page_bytes))
        return;
    for (size_t i = 0; lf_ok(s) && i < batch->count; i++)
        if (batch->chunks[i].rebuilds)
            claim_rebuilt(s, batch, &batch->chunks[i]);
    if (!lf_pq_commit(s, context, &batch->rebuilt) ||
        !lf_copy_to_gpu(s, context, round->on_device.pages, tables->pages,
                        page_bytes + batch->target_count * sizeof *tables->targets))
        return;
    for (const lf_pq_page *page = tables->pages; page < tables->pages + tables->page_count;
         page++) {
        const lf_pq_stream values = page->streams[LF_PQ_VALUES];

        if (page->suffixes && page->encoding != LF_PQ_DELTA_BYTE_ARRAY)
            lf_bytes_add(s, copies,
                         &(lf_block){page->suffixes, (u8 *)values.data, values.size, values.size},
                         sizeof(lf_block));
    }
    round->plan = lf_plan_new(s, context);
    launch_copies(s, round->plan, copies);
    launch_blocks(s, round, KERNEL("rebuild"), first_delta, deltas * LF_PQ_SHARES);
}

bool lf_pq_round_start(lf_scope *s, lf_pq_round *round)
{
    lf_pq_batch *batch = round->batch;
    lf_context *context = batch->fetcher->context;
    size_t starts[OTHER_PAGES + 1], deltas;
    bool rebuilds = false, has_levels = false;

    if (!lf_pq_batch_lay_out(s, batch) || !place_all(s, round))
        return false;
    choose_pages(&batch->tables, starts);
    deltas = starts[DELTAS + 1] - starts[DELTAS];
    for (size_t i = 0; i < batch->count; i++) {
        rebuilds |= batch->chunks[i].rebuilds;
        has_levels |= batch->chunks[i].leaf->field->definition != 0;
    }
    lf_copy_to_gpu(s, context, round->on_device.pages, batch->tables.pages, batch->table_bytes);

    /* A plan that is released waits for its kernels, so it comes after the memory that they use. */
    if (!(round->plan = lf_plan_new(s, context)))
        return false;
    plan_bodies(s, round->plan, batch, 0, batch->count);
    launch_warps(s, round, KERNEL("locate"), batch->tables.page_count);
    launch_blocks(s, round, KERNEL("arrays"), 0, starts[PLAIN_ARRAYS + 1]);
    launch_blocks(s, round, KERNEL("deltas"), starts[DELTAS], deltas);
    if (rebuilds)
        plan_rebuilding(s, round, starts[DELTAS], deltas);
    if (has_levels) {
        launch_warps(s, round, KERNEL("count"), round->on_device.tile_count);
        launch_blocks(s, round, KERNEL("rank"), 0, batch->target_count);
        launch_warps(s, round, KERNEL("entries"), round->on_device.tile_count);
    }
    launch_warps(s, round, KERNEL("values"), round->on_device.tile_count);
    lf_plan_start(s, lf_plan_seal(s, round->plan), round->stream);
    return lf_ok(s);
}

bool lf_pq_round_finish(lf_scope *s, lf_pq_round *round)
{
    const lf_pq_batch *batch = round->batch;

    return wait_for(s, round) &&
           lf_copy_to_host(s, batch->fetcher->context, batch->tables.reports,
                           round->on_device.reports, batch->report_words * sizeof(u32)) &&
           lf_pq_batch_finish(s, batch, round->stream);
}
