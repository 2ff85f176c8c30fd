/* One segment has too few frames to fill a GPU, so those of many are decompressed in one *round*.
 * The strings then stay where they are, between their sizes, and an array gives their spans. */
#include "vortex/read/zstd_strings.h"

#include "codecs/codecs.h"
#include "plan/launch.h"
#include "runtime/side_stream.h"
#include "runtime/transfer.h"
#include "vortex/encodings/valid_rows.h"
#include "vortex/encodings/zstd.h"
#include "vortex/read/frame_rows.h"
#include "vortex/read/segment.h"

/* The kernels take some milliseconds however little they get. These are decompressed bytes. */
#define LEAST_SEGMENT_BYTES (UINT64_C(64) << 10)
#define LEAST_ROUND_BYTES (UINT64_C(4) << 20)
#define FULL_ROUND_BYTES (UINT64_C(256) << 20)

#define MOST_FRAME_VALUES 65536 /* One thread goes through them all. */

typedef struct member {
    lf_read_unit *unit;
    const lf_wire *wire;
    uint64_t bytes; /* decompressed */
    lf_array *array;
} member;

typedef struct zstd_round {
    lf_plan *plan;
    lf_bytes *blocks, *frames; /* lf_block and lf_frame_rows, for each frame */
} zstd_round;

/* Gives 0 if the segment does not suit the kernels. */
static uint64_t decompressed_bytes(lf_scope *s, const lf_wire *wire)
{
    lf_blob metadata = wire->is.metadata;
    lf_frame_sizes frame;
    uint64_t total = 0;

    if (lf_encoding_find(wire->is.id) != &lf_encoding_zstd || lf_zstd_has_dictionary(s, wire))
        return 0;
    for (size_t i = 0; lf_zstd_next_frame(s, &metadata, &frame); i++, total += frame.bytes)
        if (i == wire->is.buffer_count || !frame.values || frame.values > MOST_FRAME_VALUES ||
            frame.bytes > INT32_MAX - total ||
            frame.bytes > lf_codec_bound(LF_CODEC_ZSTD, wire->is.buffers[i]->size))
            return 0;
    return total < LEAST_SEGMENT_BYTES ? 0 : total;
}

bool lf_zstd_suits_gpu(lf_scope *s, const lf_wire *wire)
{
    return decompressed_bytes(s, wire) != 0;
}

/* Passes `count` valid rows from `row` on, and the nulls that follow them. */
static uint64_t skip_values(lf_valid_rows valid, uint64_t row, uint64_t count, uint64_t length)
{
    if (!valid.bitmap)
        return LF_MIN(row + count, length);
    for (; row < length; row++)
        if (valid.bitmap[row / 8] >> row % 8 & 1 && !count--)
            break;
    return row;
}

static lf_array *add_member(lf_scope *s, const zstd_round *r, const member *m)
{
    lf_context *context = r->plan->context;
    const uint64_t length = ((const lf_layout *)m->unit->key)->rows;
    lf_wire_cursor node = {context, m->wire, m->unit->type, length};
    const lf_valid_rows valid = lf_lower_valid_rows(s, &node);
    lf_buffer *bytes = lf_plan_buffer(s, r->plan, m->bytes);
    lf_buffer *starts = lf_plan_buffer(s, r->plan, length * sizeof(u32));
    lf_buffer *sizes = lf_plan_buffer(s, r->plan, length * sizeof(u32));
    lf_blob metadata = m->wire->is.metadata;
    lf_frame_rows rows;
    lf_frame_sizes frame;
    lf_array *strings;

    if (!lf_ok(s))
        return NULL;
    rows = (lf_frame_rows){(const u8 *)bytes->data, NULL, (u32 *)starts->data, (u32 *)sizes->data};
    if (valid.bitmap)
        rows.validity = lf_plan_place(s, r->plan, valid.bitmap, lf_div_up(length, 8));
    for (size_t i = 0; lf_ok(s) && lf_zstd_next_frame(s, &metadata, &frame); i++) {
        const lf_blob stored = lf_lower_bytes(s, &node, i);
        const lf_block block = {stored.data, (u8 *)bytes->data + rows.end_byte, stored.size,
                                frame.bytes};

        rows.first_byte = rows.end_byte;
        rows.end_byte += (u32)frame.bytes;
        rows.first_row = rows.end_row;
        rows.end_row = (u32)skip_values(valid, rows.first_row, frame.values, length);
        lf_bytes_add(s, r->blocks, &block, sizeof block);
        lf_bytes_add(s, r->frames, &rows, sizeof rows);
    }
    lf_require(s, rows.end_row == length, LF_CORRUPT, "too few values");
    strings = lf_make_spans(s, node.type, lf_node_plain(s, LF_U32, starts, length),
                            lf_node_plain(s, LF_U32, sizes, length), lf_make_bytes(s, bytes), NULL);
    return lf_lower_settle(s, &node, lf_make_masked(s, strings, valid.validity));
}

/* The frames lie end to end in what is sent. `arg` is their list. */
static void fill_with_frames(lf_scope *s, void *arg, uint64_t offset, size_t size, char *to)
{
    uint64_t start = 0;

    for (const lf_block *block = arg; start < offset + size; start += block++->from_size) {
        const uint64_t first = LF_MAX(start, offset);
        const uint64_t end = LF_MIN(start + block->from_size, offset + size);

        if (first < end)
            memcpy(to + (first - offset), block->from + (first - start), end - first);
    }
}

/* Moves the input of each block from the host to the GPU. */
static void send_frames(lf_scope *s, lf_plan *plan, lf_block *blocks, size_t count)
{
    uint64_t size = 0;
    u8 *copy;

    for (size_t i = 0; i < count; i++)
        size += blocks[i].from_size;
    copy = lf_plan_scratch(s, plan, size);
    if (!copy || !lf_send(s, plan->context, copy, size, fill_with_frames, blocks))
        return;
    for (size_t i = 0; i < count; copy += blocks[i++].from_size)
        blocks[i].from = copy;
}

static void run_round(lf_scope *s, lf_context *context, member *members, size_t count)
{
    lf_stream stream = lf_side_stream(s, context);
    const zstd_round r = {lf_plan_once(s, context, stream), lf_bytes_new(s), lf_bytes_new(s)};
    lf_frame_rows_args args;

    for (size_t i = 0; lf_ok(s) && i < count; i++)
        members[i].array = add_member(s, &r, &members[i]);
    if (!lf_ok(s))
        return;
    args.count = LF_ITEM_COUNT(*r.frames, lf_frame_rows);
    args.frames = lf_plan_place(s, r.plan, r.frames->data, r.frames->size);
    send_frames(s, r.plan, LF_ITEMS(*r.blocks, lf_block), args.count);
    lf_plan_decompress(s, r.plan, LF_CODEC_ZSTD, LF_ITEMS(*r.blocks, lf_block), args.count);
    lf_plan_launch_source(s, r.plan, "#include \"vortex/read/frame_rows.cuh\"\n",
                          (unsigned)lf_div_up(args.count, 32), 32, &args, sizeof args);
    if (lf_plan_execute(s, lf_plan_seal(s, r.plan), stream))
        for (size_t i = 0; i < count; i++)
            members[i].unit->array = lf_retain(members[i].array);
}

static void try_round(lf_scope *s, lf_context *context, member *members, size_t count)
{
    lf_error cause;
    lf_scope attempt = lf_scope_open(&cause);
    lf_status status;

    run_round(&attempt, context, members, count);
    status = lf_scope_close(&attempt);
    if (status != LF_OK && status != LF_CORRUPT && status != LF_LIMIT && status != LF_NO_MEMORY)
        lf_scope_fail(s, status, "%s", cause.message);
}

void lf_lower_zstd_strings(lf_scope *s, lf_context *context, lf_read_unit *const *units,
                           const lf_outline *const *outlines, size_t count)
{
    member *members = lf_scope_alloc(s, count, sizeof *members);
    uint64_t bytes = 0;

    for (size_t i = 0, waiting = 0; lf_ok(s) && i < count; i++) {
        member next = {units[i], ((const lf_segment *)outlines[i])->wire};
        lf_scope quiet = lf_scope_open(NULL);

        if (lf_type_is_string(units[i]->type) &&
            ((const lf_layout *)units[i]->key)->rows <= INT32_MAX)
            next.bytes = decompressed_bytes(&quiet, next.wire);
        if (lf_scope_close(&quiet) == LF_OK && next.bytes) {
            members[waiting++] = next;
            bytes += next.bytes;
        }
        if (bytes >= (i + 1 < count ? FULL_ROUND_BYTES : LEAST_ROUND_BYTES)) {
            try_round(s, context, members, waiting);
            waiting = bytes = 0;
        }
    }
}
