#include "strings/text.h"

/* A warp takes rows of about this many bytes in all, and at most a tile of them. */
#define BATCH_BYTES 16384
#define MOST_BATCH_ROWS 256

#define MOST_ITEMS 8u /* of a thread */

enum lf_text_codec lf_text_codec_of(const lf_array *chunk)
{
    if (chunk->form != LF_FORM_TOKENS)
        return LF_TEXT_PLAIN;
    return chunk->children[LF_TOKENS]->type->ptype == LF_U64 ? LF_TEXT_FSST : LF_TEXT_ONPAIR;
}

lf_node *lf_node_over_text(lf_scope *s, lf_node_spec spec, const lf_array *chunk)
{
    lf_node *children[LF_MAX_INPUTS];

    if (!lf_ok(s))
        return NULL;
    for (size_t i = 0; i < spec.input_count; i++)
        children[i] = spec.children[i];
    spec.table_count = chunk->form == LF_FORM_TOKENS ? LF_TOKEN_SIZES + 1 : 1;
    for (size_t i = 0; i < spec.table_count; i++)
        children[spec.input_count + i] = chunk->children[i]->values;
    spec.children = children;
    spec.variant = lf_text_codec_of(chunk);
    return lf_node_new(s, &spec);
}

lf_node *lf_node_over_rows(lf_scope *s, lf_node_spec spec, const lf_array *chunk)
{
    lf_node *inputs[LF_MAX_INPUTS];

    if (!lf_ok(s))
        return NULL;
    if (chunk->form == LF_FORM_TOKENS) {
        for (size_t i = 0; i < 2; i++)
            inputs[i] = lf_zero_nulls(
                s, lf_node_cast(s, lf_node_slice(s, chunk->offsets, i, chunk->length), LF_U64),
                chunk->validity);
    } else {
        const lf_spans spans = lf_spans_of(s, chunk);

        inputs[0] = spans.starts;
        inputs[1] = lf_node_binary(s, LF_ADD, spans.starts, lf_node_cast(s, spans.sizes, LF_U64));
    }
    for (size_t i = 0; i < spec.input_count; i++)
        inputs[2 + i] = spec.children[i];
    spec.length = chunk->length;
    spec.input_count += 2;
    spec.children = inputs;
    return lf_node_over_text(s, spec, chunk);
}

lf_text lf_bind_text(const lf_node_spec *node, const void *const *tables)
{
    lf_node *const *parts = node->children + node->input_count;

    if (node->variant == LF_TEXT_PLAIN)
        return (lf_text){tables[0], parts[0]->is.length};
    return (lf_text){tables[LF_CODES], parts[LF_CODES]->is.length, tables[LF_TOKENS],
                     tables[LF_TOKEN_SIZES], parts[LF_TOKENS]->is.length};
}

void lf_spell_text(lf_scope *s, lf_bytes *source, const lf_instr *instr)
{
    lf_bytes_print(s, source, "%s<%u>", instr->op->name, instr->variant);
}

void lf_bind_text_alone(const lf_node_spec *node, uint64_t row, const void *const *tables,
                        void *args)
{
    *(lf_text *)args = lf_bind_text(node, tables);
}

static const void *no_rows(LF_TILE_PARAMS)
{
    return out;
}

static lf_tile_fn *cpu(const lf_instr *instr, lf_isa isa)
{
    return no_rows;
}

/* Computes nothing. As the first root, it puts the text at a known place in each descriptor. */
static const lf_op carrier = {
    .name = "Text",
    .header = "strings/text.cuh",
    LF_OP_ARGS(lf_text),
    .bind = lf_bind_text_alone,
    .spell = lf_spell_text,
    .cpu = cpu,
};

void lf_add_text(lf_scope *s, lf_pass *pass, const lf_array *chunk, lf_node *const *trees,
                 size_t count, uint64_t row)
{
    lf_node *roots[LF_MAX_INPUTS];

    if (!lf_ok(s))
        return;
    roots[0] = lf_node_over_text(s, (lf_node_spec){&carrier, LF_U8, trees[0]->is.length}, chunk);
    memcpy(roots + 1, trees, count * sizeof(void *));
    lf_pass_add(s, pass, roots, count + 1, (lf_span){.chunk_row = row});
}

const lf_text *lf_part_text(const lf_part *part)
{
    return (const lf_text *)(part->span + 1);
}

/* The bounds of a row's codes are slices one row apart, which never align. */
static bool is_aligned(const lf_program *program, const lf_span *span, unsigned vector)
{
    return program->code[program->roots[0]].variant == LF_TEXT_PLAIN;
}

static uint64_t adjust(const lf_sink *sink, const lf_program *program, lf_policy *policy)
{
    const lf_fill *fill = sink->args;

    policy->vector = LF_MIN(policy->vector, MOST_ITEMS);
    policy->unroll = LF_MIN(policy->unroll, MOST_ITEMS / policy->vector);
    return policy->threads / 32 *
           LF_MIN(fill->batch, UINT64_C(32) * policy->vector * policy->unroll);
}

lf_fill lf_fill_of(const lf_node *offsets, const lf_buffer *bytes)
{
    const uint64_t rows = offsets->is.length - 1;
    lf_fill fill = {{lf_node_address(offsets), offsets->is.length, lf_ptype_size(offsets->is.type)},
                    (u8 *)bytes->data,
                    bytes->size,
                    MOST_BATCH_ROWS};

    while (fill.batch > 1 && bytes->size / rows * fill.batch > BATCH_BYTES)
        fill.batch /= 2;
    return fill;
}

void lf_plan_fill(lf_scope *s, lf_pass *pass, const lf_fill *fill, const char *header,
                  const char *name, lf_part_fn *on_cpu)
{
    const lf_sink sink = {header,          name, fill, sizeof *fill, .is_aligned = is_aligned,
                          .adjust = adjust};
    const lf_buffer *state;

    if (!lf_ok(s) || pass->rows == 0)
        return;
    if (pass->plan->context->gpu)
        lf_plan_launch(s, pass, &sink);
    else if ((state = lf_plan_keep(s, pass->plan, lf_buffer_copy(s, fill, sizeof *fill))))
        lf_plan_on_cpu(s, pass, on_cpu, state->data);
}
