/* The two operations of substring.c on the CPU. */
#include "strings/expanded_tile.h"
#include "strings/substring.h"
#include "strings/text.h"

/* A part is often near the start of its row, so longer rows are not read whole. */
#define MOST_ROW_CODES 32
#define MOST_ROW_BYTES 128

/* Whether the rows are short, lie close together inside the text, and have only ASCII among them.
 */
static bool are_short_ascii(const lf_text *text, const u64 *firsts, const u64 *ends, size_t rows)
{
    u64 low = UINT64_MAX, high = 0, is_backward = 0;
    u8 bits = 0;

    /* An empty row, such as a null, may claim to lie anywhere. */
    for (size_t i = 0; i < rows; i++) {
        const u64 ignored = 0 - (u64)(firsts[i] == ends[i]);

        low = LF_MIN(low, firsts[i] | ignored);
        high = LF_MAX(high, ends[i] & ~ignored);
        is_backward |= firsts[i] > ends[i];
    }
    if (is_backward || high > text->unit_count || high - LF_MIN(low, high) > rows * MOST_ROW_BYTES)
        return false;
    for (u64 at = low; at < high; at++)
        bits |= ((const u8 *)text->units)[at];
    return bits < 0x80;
}

/* Does the work of lf_find_cut for a row of `size` bytes, each of which is a character. */
LF_INLINE u64 cut_of_ascii(i64 size, i64 start, i64 count)
{
    i64 first, end;

    start = lf_clamp(start, -LF_ALL_CHARACTERS / 2, LF_ALL_CHARACTERS / 2);
    count = lf_clamp(count, -LF_ALL_CHARACTERS, LF_ALL_CHARACTERS);
    start += start < 0 ? size : -1;
    first = LF_MIN(LF_MAX(start + LF_MIN(count, 0), 0), size);
    end = LF_MIN(LF_MAX(start + LF_MAX(count, 0), 0), size);
    return (u64)(end - first) << 32 | (u64)first;
}

LF_INLINE void read_cuts(const lf_tile *tile, const void *const *in, void *out, const lf_text text,
                         u32 codec)
{
    const i64 *starts = in[2], *counts = in[3];

    LF_READ_ROWS(u64, &text, lf_find_cut(&reader, &text, codec, starts[i], counts[i]));
}

static void cut_rows(LF_TILE_PARAMS, const lf_text *text, u32 codec)
{
    const u64 *firsts = in[0], *ends = in[1];
    const i64 *starts = in[2], *counts = in[3];

    if (codec != LF_TEXT_PLAIN || !are_short_ascii(text, firsts, ends, tile->rows)) {
        LF_BY_CODEC(codec, read_cuts, tile, in, out, *text);
        return;
    }
    for (size_t i = 0; i < tile->rows; i++)
        ((u64 *)out)[i] = cut_of_ascii((i64)(ends[i] - firsts[i]), starts[i], counts[i]);
}

LF_INLINE void read_excerpts(const lf_tile *tile, const void *const *in, void *out,
                             const lf_excerpt_args args, u32 codec)
{
    const u64 *cuts = in[2], *places = in[3];

    LF_READ_ROWS(u8, &args.text, lf_copy_cut(&reader, &args, codec, cuts[i], places[i]));
}

/* Only rows of tokens have excerpts, so plain rows here are expanded ones, with padding after them.
 */
static void excerpt_rows(LF_TILE_PARAMS, const lf_text *text, u32 codec)
{
    const lf_excerpt_args args = *(const lf_excerpt_args *)bound;
    const u64 *firsts = in[0], *ends = in[1], *cuts = in[2], *places = in[3];

    if (codec != LF_TEXT_PLAIN) {
        LF_BY_CODEC(codec, read_excerpts, tile, in, out, args);
        return;
    }
    for (size_t i = 0; i < tile->rows; i++) {
        const u64 first = firsts[i] + (u32)cuts[i], end = LF_MIN(first + (cuts[i] >> 32), ends[i]);

        for (u64 from = first, to = places[i]; from < end && to < args.capacity; from += 8, to += 8)
            memcpy(args.heap + to, (const u8 *)text->units + from, 8);
    }
    memset(out, 0, tile->rows);
}

static const lf_text_operation cutting = {cut_rows, 4, sizeof(u64), MOST_ROW_CODES};
static const lf_text_operation copying = {excerpt_rows, 4, sizeof(u8), MOST_ROW_CODES};

LF_TEXT_TILES(cut_tiles, lf_run_expanded(tile, bound, in, out, codec, &cutting))
LF_TEXT_TILES(excerpt_tiles, lf_run_expanded(tile, bound, in, out, codec, &copying))

lf_tile_fn *lf_cut_on_cpu(const lf_instr *instr, lf_isa isa)
{
    return cut_tiles(instr, isa);
}

lf_tile_fn *lf_excerpt_on_cpu(const lf_instr *instr, lf_isa isa)
{
    return excerpt_tiles(instr, isa);
}
