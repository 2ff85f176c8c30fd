/* The sink that expands FSST and OnPair codes. Its device half, expand.cuh, leaves OnPair to
 * onpair.c.
 *
 * All three read the offsets of codes only at the ends of a batch, and check that the codes between
 * make exactly the sizes of its rows. The sizes alone part those bytes, so damage to any other
 * offset changes no result and goes unreported. */
#include "ops/search.h"
#include "strings/text.h"

/* A batch: its codes, and the bytes that they must make. Those up to `limit` are this thread's. */
typedef struct batch {
    u64 code, end_code;
    u64 at, end, limit;
} batch;

LF_INLINE unsigned code_at(const void *codes, size_t codec, u64 index)
{
    return codec == LF_TEXT_FSST ? ((const u8 *)codes)[index] : ((const u16 *)codes)[index];
}

/* Returns the fault, or LF_FAULT_COUNT. */
LF_INLINE unsigned expand(const lf_text *text, size_t codec, u8 *bytes, batch b)
{
    const void *const codes = text->units;
    const u8 *const tokens = text->tokens, *const sizes = text->token_sizes;
    const u64 token_count = text->token_count;

    while (b.code < b.end_code) {
        /* Whole tokens are stored, and the next overwrites the excess, while there is room. */
        const u64 stop = b.code + LF_MIN(b.end_code - b.code, (b.limit - b.at) / codec);
        const u8 *token;
        size_t code, size = 1;

        _Pragma("GCC unroll 4") for (; b.code < stop; b.code++)
        {
            code = code_at(codes, codec, b.code);
            if (code >= token_count)
                break;
            memcpy(bytes + b.at, tokens + code * codec, codec);
            b.at += sizes[code];
        }
        if (b.code == b.end_code)
            break;
        code = code_at(codes, codec, b.code++);
        if (code < token_count) {
            token = tokens + code * codec;
            size = sizes[code];
        } else if (codec == LF_TEXT_FSST && code == LF_FSST_ESCAPE && b.code < b.end_code) {
            token = (const u8 *)codes + b.code++;
        } else {
            return LF_FAULT_CODE;
        }
        if (size > b.limit - b.at)
            return LF_FAULT_OFFSET;
        for (size_t i = 0; i < size; i++)
            bytes[b.at++] = token[i];
    }
    return b.at == b.end ? LF_FAULT_COUNT : LF_FAULT_OFFSET;
}

static u64 offset_of(const lf_fill *fill, const lf_part *part, u64 row)
{
    return lf_key_at(fill->offsets.data, fill->offsets.size,
                     part->span->chunk_row + part->span->start + row);
}

static void expand_part(lf_scope *s, const lf_part *part, void *state)
{
    const lf_fill *fill = state;
    const lf_text *text = lf_part_text(part);
    const bool is_fsst = part->program->code[0].variant == LF_TEXT_FSST;
    const u64 end = part->first + part->rows, limit = offset_of(fill, part, end);
    unsigned fault = limit <= fill->capacity ? LF_FAULT_COUNT : LF_FAULT_OFFSET;

    for (u64 row = part->first; fault == LF_FAULT_COUNT && row < end; row += LF_TILE_ROWS) {
        const size_t rows = lf_part_eval(part, row, NULL);
        const u32 *firsts = lf_part_root(part, 1), *ends = lf_part_root(part, 2);

        for (size_t i = 0; fault == LF_FAULT_COUNT && i < rows; i += fill->batch) {
            const size_t after = LF_MIN(i + fill->batch, rows);
            const batch b = {firsts[i], ends[after - 1], offset_of(fill, part, row + i),
                             offset_of(fill, part, row + after), limit};

            if (b.code > b.end_code || b.end_code > text->unit_count || b.at > limit)
                fault = LF_FAULT_OFFSET;
            else if (is_fsst)
                fault = expand(text, LF_TEXT_FSST, fill->bytes, b);
            else
                fault = expand(text, LF_TEXT_ONPAIR, fill->bytes, b);
        }
    }
    if (fault != LF_FAULT_COUNT)
        lf_tile_raise(&(lf_tile){.faults = part->faults}, fault);
}

void lf_plan_expand(lf_scope *s, lf_pass *pass, const lf_fill *fill)
{
    lf_plan_fill(s, pass, fill, "strings/expand.cuh", "ExpandFsst", expand_part);
}
