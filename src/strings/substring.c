/* Parts of strings. Those of plain rows are narrower spans of the same bytes. A part of a row of
 * tokens may start inside one, so it is copied to a heap, which a plan fills when it needs it. */
#include "strings/substring.h"

#include "strings/strings.h"
#include "strings/text.h"

static const lf_op cut = {
    .name = "Cut",
    .header = "strings/substring.cuh",
    LF_OP_ARGS(lf_text),
    .divergent = true,
    .bind = lf_bind_text_alone,
    .spell = lf_spell_text,
    .cpu = lf_cut_on_cpu,
};

static void bind_excerpt(const lf_node_spec *node, uint64_t row, const void *const *tables,
                         void *args)
{
    *(lf_excerpt_args *)args =
        (lf_excerpt_args){lf_bind_text(node, tables), (u8 *)node->buffer->data, node->buffer->size};
}

/* Runs for what it writes to its buffer, which only fill_heaps gives it. */
static const lf_op excerpt = {
    .name = "Excerpt",
    .header = "strings/substring.cuh",
    LF_OP_ARGS(lf_excerpt_args),
    .divergent = true,
    .bind = bind_excerpt,
    .spell = lf_spell_text,
    .cpu = lf_excerpt_on_cpu,
};

static void fill_heaps(lf_scope *s, lf_plan *plan, const lf_store *stores, size_t count)
{
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        const lf_node_spec *heap = &stores[i].tree->is;
        lf_node_spec copying = heap->children[0]->is;

        copying.buffer = lf_buffer_wrap(s, (lf_memory){.data = stores[i].target,
                                                       .bytes = heap->length,
                                                       .device = plan->context->device});
        lf_plan_table(s, plan, lf_node_new(s, &copying));
    }
}

/* The heap is a filled leaf. Its one table is the excerpt that writes it. */
static const lf_op heap = {.name = "Heap", .fill = fill_heaps, .fills_by_tables = true};

/* The bytes are not yet counted, so each row gets room for the most that it can have: `slot` bytes,
 * or a whole token for each of its codes, whichever makes the smaller heap. */
static lf_node *heap_of(lf_scope *s, const lf_array *chunk, lf_node *cuts, uint64_t slot,
                        lf_node **places)
{
    const uint64_t codec = lf_text_codec_of(chunk),
                   by_codes = codec * chunk->children[LF_CODES]->length;
    const bool has_slots = (u128)slot * chunk->length < by_codes;
    lf_node *const *bounds = cuts->is.children, *copying;

    *places = has_slots ? lf_node_sequence(s, LF_U64, 0, slot, chunk->length)
                        : lf_node_binary(s, LF_MUL, bounds[0],
                                         lf_node_literal(s, bounds[0], (int64_t)codec));
    copying = lf_node_over_text(s,
                                (lf_node_spec){&excerpt, LF_U8, chunk->length, 4, 0,
                                               (lf_node *[]){bounds[0], bounds[1], cuts, *places}},
                                chunk);
    return lf_node_new(s, &(lf_node_spec){&heap, LF_U8, has_slots ? slot * chunk->length : by_codes,
                                          0, 1, &copying});
}

typedef struct cutting {
    const lf_type *type;
    lf_node *starts, *counts; /* i64, for the rows of the whole column */
    lf_map done;              /* a dictionary's values to their parts */
} cutting;

/* Gives an argument for some of the rows. A constant serves any rows, the values of a dictionary
 * among them. */
static lf_node *argument_for(lf_scope *s, lf_node *argument, uint64_t row, uint64_t rows)
{
    const lf_scalar *constant = lf_node_as_constant(argument);

    return constant ? lf_node_constant(s, LF_I64, *constant, rows)
                    : lf_node_slice(s, argument, row, rows);
}

static uint64_t slot_for(const lf_node *counts)
{
    const lf_scalar *constant = lf_node_as_constant(counts);
    const i64 count = constant
                          ? lf_clamp((i64)constant->words[0], -LF_ALL_CHARACTERS, LF_ALL_CHARACTERS)
                          : LF_ALL_CHARACTERS;

    return lf_round_up(LF_MOST_CHARACTER_BYTES * (uint64_t)(count < 0 ? -count : count), 8);
}

/* `chunk` is no dictionary, and starts at `row` of the column. */
static lf_array *cut_chunk(lf_scope *s, const cutting *c, const lf_array *chunk, uint64_t row)
{
    lf_node *arguments[2], *cuts, *offsets, *sizes;
    lf_array *bytes;

    if (!lf_ok(s))
        return NULL;
    arguments[0] = argument_for(s, c->starts, row, chunk->length);
    arguments[1] = argument_for(s, c->counts, row, chunk->length);
    if (!(cuts = lf_node_over_rows(s, (lf_node_spec){&cut, LF_U64, 0, 2, 0, arguments}, chunk)))
        return NULL;
    sizes = lf_node_cast(s, lf_node_binary(s, LF_SHR, cuts, lf_node_literal(s, cuts, 32)), LF_U32);
    if (chunk->form == LF_FORM_TOKENS) {
        bytes = lf_make_numbers(s, heap_of(s, chunk, cuts, slot_for(c->counts), &offsets), NULL);
    } else {
        bytes = chunk->children[0];
        offsets =
            lf_node_binary(s, LF_ADD, cuts->is.children[0],
                           lf_node_binary(s, LF_AND, cuts, lf_node_literal(s, cuts, UINT32_MAX)));
    }
    return lf_make_spans(s, c->type, offsets, sizes, bytes, chunk->validity);
}

/* The same rows as spans of a single heap. */
static lf_array *as_spans(lf_scope *s, lf_array *strings)
{
    lf_array *plain = lf_strings_expanded(s, strings);
    lf_merger *heaps = lf_merger_new(s);
    lf_node *starts = lf_merger_add_elements(s, heaps, plain);

    return lf_make_spans(s, strings->type, starts, lf_string_sizes(s, plain),
                         lf_merger_concat(s, heaps), NULL);
}

static lf_array *cut_rows(lf_scope *s, cutting *c, lf_array *strings);

/* If the arguments differ from row to row, each row is cut from its own value. */
static lf_array *cut_dictionary(lf_scope *s, cutting *c, const lf_array *chunk, uint64_t row)
{
    const bool is_uniform =
        !c->starts || (lf_node_as_constant(c->starts) && lf_node_as_constant(c->counts));
    lf_map_value *done = lf_map_at(s, &c->done, chunk->children[0], 0);
    lf_array spec = lf_array_spec(chunk), *values;

    /* The values are no dictionary, so nothing is inserted meanwhile. */
    if (done && !done->pointer)
        done->pointer =
            is_uniform ? cut_rows(s, c, spec.children[0]) : as_spans(s, spec.children[0]);
    if (!done || !(values = done->pointer))
        return NULL;
    if (!is_uniform)
        return cut_chunk(s, c,
                         lf_make_spans(s, c->type, lf_node_gather(s, chunk->codes, values->offsets),
                                       lf_node_gather(s, chunk->codes, values->sizes),
                                       values->children[0], chunk->validity),
                         row);
    spec.type = c->type;
    spec.children = &values;
    return lf_array_new(s, &spec);
}

/* With no arguments, rows of tokens are taken whole, and plain ones stay as they are. */
static lf_array *cut_rows(lf_scope *s, cutting *c, lf_array *strings)
{
    const lf_chunks chunks = lf_chunks_of(&strings);
    lf_array **parts = lf_scope_alloc(s, chunks.count, sizeof(void *));

    for (size_t i = 0; lf_ok(s) && i < chunks.count; i++) {
        const uint64_t row = i ? strings->starts[i] : 0;
        lf_array *chunk = chunks.at[i];

        if (chunk->codes) {
            parts[i] = cut_dictionary(s, c, chunk, row);
        } else if (c->starts) {
            parts[i] = cut_chunk(s, c, chunk, row);
        } else if (chunk->form == LF_FORM_TOKENS) {
            const cutting whole = {c->type, lf_node_constant(s, LF_I64, lf_scalar_of(LF_I64, 1), 1),
                                   lf_node_constant(s, LF_I64, lf_scalar_of(LF_I64, INT64_MAX), 1)};

            parts[i] = cut_chunk(s, &whole, chunk, row);
        } else {
            parts[i] = chunk;
        }
    }
    return lf_make_concat(s, parts, chunks.count);
}

lf_array *lf_substrings(lf_scope *s, lf_array *strings, lf_node *starts, lf_node *counts)
{
    cutting c = {NULL, starts, counts};
    lf_array *parts;

    if (!(strings = lf_without_sparse_dictionaries(s, strings)))
        return NULL;
    c.type = lf_type_new(s, &(lf_type){.kind = strings->type->kind});
    parts = cut_rows(s, &c, strings);
    lf_map_free(&c.done);
    return parts;
}

lf_array *lf_strings_expanded(lf_scope *s, lf_array *strings)
{
    return lf_substrings(s, strings, NULL, NULL);
}
