#include "view/pieces.h"

#include "tree/op.h"

#define BLOCK_ROWS 1024
#define TABLE_ALIGNMENT 64

typedef struct table {
    lf_node *tree;
    uint64_t offset;
} table;

typedef struct use {
    void *field;
    uint64_t offset;
} use;

static void finalize(void *self)
{
    lf_view_builder *b = self;

    lf_bytes_free(&b->tables);
    lf_bytes_free(&b->uses);
    lf_bytes_free(&b->checks);
    lf_map_free(&b->offsets);
    lf_map_free(&b->derived);
}

lf_view_builder *lf_view_builder_new(lf_scope *s, lf_plan *plan, uint64_t reserved_bytes)
{
    lf_view_builder *b = lf_scope_new(s, sizeof *b, finalize);

    if (b) {
        b->plan = plan;
        b->bytes = lf_round_up(LF_MAX(reserved_bytes, 1), TABLE_ALIGNMENT);
    }
    return b;
}

/* Chunks that share a dictionary share its table. No table is at offset 0. */
void lf_view_point(lf_scope *s, lf_view_builder *b, const void *field, lf_node *tree)
{
    const void *address = lf_ok(s) ? lf_node_address(tree) : NULL;
    lf_map_value *offset;

    if (address) {
        memcpy((void *)field, (const void *)&address, sizeof address);
        return;
    }
    if (!lf_ok(s) || !(offset = lf_map_at(s, &b->offsets, tree, 0)))
        return;
    if (!offset->number) {
        offset->number = b->bytes;
        lf_bytes_add(s, &b->tables, &(table){tree, b->bytes}, sizeof(table));
        b->bytes += lf_round_up(lf_ptype_bytes(tree->is.type, tree->is.length), TABLE_ALIGNMENT);
        lf_require(s, b->bytes <= b->plan->context->options.max_decoded_bytes, LF_LIMIT,
                   "the view needs more memory than max_decoded_bytes allows");
    }
    lf_bytes_add(s, &b->uses, &(use){(void *)field, offset->number}, sizeof(use));
}

void lf_view_place(lf_scope *s, lf_view_builder *b, char *memory)
{
    const size_t check_count = LF_ITEM_COUNT(b->checks, lf_node *);
    lf_node *checks =
        check_count ? lf_node_concat(s, LF_ITEMS(b->checks, lf_node *), check_count) : NULL;

    for (size_t i = 0; i < LF_ITEM_COUNT(b->uses, use); i++) {
        const use u = LF_ITEMS(b->uses, use)[i];
        const char *address = memory + u.offset;

        memcpy(u.field, (const void *)&address, sizeof address);
    }
    for (size_t i = 0; i < LF_ITEM_COUNT(b->tables, table); i++) {
        const table t = LF_ITEMS(b->tables, table)[i];

        lf_plan_store(s, b->plan, t.tree, memory + t.offset);
    }
    if (checks)
        lf_plan_store(s, b->plan, checks,
                      lf_plan_scratch(s, b->plan, lf_stored_bytes(LF_BOOL, checks->is.length)));
}

static lf_node *rows_of(lf_scope *s, lf_located at, uint64_t rows)
{
    return lf_node_slice(s, at.node, at.row, rows);
}

static lf_node *boolean(lf_scope *s, bool value, uint64_t rows)
{
    return lf_node_constant(s, LF_BOOL, (lf_scalar){{value}}, rows);
}

static void bind_table(lf_scope *s, lf_view_builder *b, lf_node *values, lf_view_table *to)
{
    to->last = values ? values->is.length - 1 : 0;
    lf_view_point(s, b, (const void *)&to->values, values);
}

/* `at` is a rank or a patch. Storing the bits also checks that its keys ascend. */
static void bind_positions(lf_scope *s, lf_view_builder *b, lf_located at, uint64_t rows,
                           lf_view_positions *to)
{
    lf_node *keys = at.node->is.children[at.node->is.input_count];
    const uint64_t origin = at.node->is.offset + at.row;
    lf_map_value *ones = lf_map_at(s, &b->derived, keys, 0);
    lf_node *needles = lf_node_sequence(s, LF_U64, origin, 32, lf_div_up(rows, 32)), *bytes;

    if (!lf_ok(s))
        return;
    if (!ones->pointer) /* All pieces of one node then share this table too. */
        ones->pointer = lf_node_constant(s, LF_U8, (lf_scalar){{1}}, keys->is.length);
    bytes = lf_node_patch(s, lf_node_constant(s, LF_U8, (lf_scalar){{0}}, rows), keys, origin,
                          ones->pointer);
    lf_view_point(s, b, (const void *)&to->bits, lf_node_cast(s, bytes, LF_BOOL));
    lf_view_point(s, b, (const void *)&to->counts,
                  lf_node_cast(s, lf_node_search(s, needles, keys), LF_U32));
}

/* The values of the integer patches, as they are once the source is extended. The patch stands for
 * them as a key, since the same values might be the keys of other positions. */
static lf_node *extended_patches(lf_scope *s, lf_view_builder *b, const lf_match *m)
{
    const lf_node *patch = m->integer_patches.node;
    const uint64_t key = lf_hash(m->type, &m->patch_addend, sizeof m->patch_addend) | 1;
    lf_map_value *known = lf_map_at(s, &b->derived, patch, key);
    lf_node *values;

    if (!known || known->pointer)
        return known ? known->pointer : NULL;
    values = lf_node_bitcast(s, patch->is.children[3], m->type);
    if (m->patch_addend)
        values =
            lf_node_binary(s, LF_ADD, values, lf_node_literal(s, values, (int64_t)m->patch_addend));
    return known->pointer = lf_node_cast(s, values, lf_view_integer(m->value_type));
}

static void bind_dictionary(lf_scope *s, lf_view_builder *b, const lf_match *m, lf_view_piece *to)
{
    lf_node *const *children = m->gather.node->is.children;
    lf_node *codes = lf_node_slice(s, children[0], m->gather.row, m->rows), *check;

    codes = lf_node_cast(s, lf_node_bitcast(s, codes, m->type), LF_U64);
    check =
        lf_node_binary(s, LF_LE, lf_node_literal(s, codes, (int64_t)children[1]->is.length), codes);
    check = lf_node_check(s, boolean(s, false, m->rows), check, LF_FAULT_CODE);
    lf_bytes_add(s, &b->checks, (const void *)&check, sizeof(lf_node *));
    to->head.steps |= LF_VIEW_DICTIONARY;
    bind_table(s, b, children[1], &to->dictionary);
}

static i128 value_as(lf_ptype type, uint64_t bits)
{
    const lf_scalar scalar = lf_scalar_of(type, (int64_t)bits);

    return lf_scalar_integer(type, &scalar);
}

/* A kernel does not wrap a sequence to a narrower type, so this refuses one that would need it. */
static bool bind_linear(const lf_match *m, lf_view_head *head)
{
    const lf_node_spec *is = &m->source.node->is;
    const unsigned unused_bits = 64 - 8 * (unsigned)lf_ptype_size(m->type);
    const uint64_t step = is->op == &lf_op_sequence ? is->param : 0;
    const int64_t signed_step = (int64_t)(step << unused_bits) >> unused_bits;
    const i128 first = value_as(m->type, is->value.words[0] + m->source.row * step + m->addend);
    const i128 last = first + (i128)signed_step * (m->rows - 1);
    const lf_bounds range = lf_range_of_type(m->type);

    if (head->size < lf_ptype_size(lf_view_integer(m->value_type)) &&
        (last < range.low || last > range.high))
        return false;
    head->source = LF_VIEW_LINEAR;
    head->reference = (uint64_t)first;
    head->step = (uint64_t)signed_step;
    return true;
}

static void bind_packed(const lf_match *m, lf_view_head *head)
{
    lf_bitpacked_args args;
    uint64_t skew;

    lf_op_bitpacked.bind(&m->source.node->is, m->source.row, NULL, &args);
    head->source = LF_VIEW_PACKED;
    head->data = args.blocks;
    head->reference += args.reference;
    head->offset = (unsigned short)args.offset;
    head->width = (unsigned char)args.width;
    skew = (m->start - args.offset) | BLOCK_ROWS;
    head->tile_rows = (unsigned short)LF_MIN(head->tile_rows, skew & -skew);
}

static void bind_words(lf_scope *s, lf_view_builder *b, const lf_match *m, lf_view_piece *to)
{
    const lf_node_spec *is = &m->source.node->is;
    lf_view_head *head = &to->head;

    head->size = (unsigned char)lf_ptype_size(m->type);
    head->reference = m->addend;
    head->steps |= lf_is_signed(m->type) ? LF_VIEW_SIGNED : 0;
    if ((is->op == &lf_op_constant || is->op == &lf_op_sequence) && bind_linear(m, head))
        return;
    if (is->op == &lf_op_rank && m->type == LF_U32 && !m->addend) {
        head->source = LF_VIEW_RUNS;
        bind_positions(s, b, m->source, m->rows, &to->runs);
        return;
    }
    if (is->op == &lf_op_bitpacked) {
        bind_packed(m, head);
    } else {
        head->source = LF_VIEW_PLAIN;
        lf_view_point(s, b, (const void *)&head->data, rows_of(s, m->source, m->rows));
    }

    /* A decoded table is always aligned. */
    if (!lf_is_vector_aligned(head->data, m->type, LF_VIEW_VECTOR))
        head->tile_rows = 0;
}

/* Values of more than 64 bits are a dictionary whose codes are the rows. */
static void bind_wide(lf_scope *s, lf_view_builder *b, const lf_match *m, lf_view_piece *to)
{
    const bool is_uniform = m->source.node->is.op == &lf_op_constant;

    to->head.source = LF_VIEW_LINEAR;
    to->head.step = !is_uniform;
    to->head.steps |= LF_VIEW_DICTIONARY;
    bind_table(s, b, rows_of(s, m->source, is_uniform ? 1 : m->rows), &to->dictionary);
}

void lf_view_describe(lf_scope *s, lf_view_builder *b, const lf_match *m, lf_view_piece *to)
{
    to->head.start = m->start;
    to->head.rows = m->rows;
    to->head.tile_rows = m->start % LF_VIEW_VECTOR ? 0 : BLOCK_ROWS;
    if (m->type == LF_BOOL) {
        to->head.source = LF_VIEW_BITS;
        lf_view_point(s, b, (const void *)&to->head.data, rows_of(s, m->source, m->rows));
    } else {
        (lf_is_word(m->type) ? bind_words : bind_wide)(s, b, m, to);
    }
    if (m->integer_patches.node) {
        to->head.steps |= LF_VIEW_INTEGER_PATCHES;
        bind_positions(s, b, m->integer_patches, m->rows, &to->integer_patches.positions);
        bind_table(s, b, extended_patches(s, b, m), &to->integer_patches.table);
    }
    if (m->is_zigzag)
        to->head.steps |= LF_VIEW_ZIGZAG;
    if (m->gather.node)
        bind_dictionary(s, b, m, to);
    if (m->is_alp) {
        to->head.steps |= LF_VIEW_ALP;
        memcpy(to->factors, m->factors, sizeof to->factors);
    }
    if (m->value_patches.node) {
        to->head.steps |= LF_VIEW_VALUE_PATCHES;
        bind_positions(s, b, m->value_patches, m->rows, &to->value_patches.positions);
        bind_table(s, b, m->value_patches.node->is.children[3], &to->value_patches.table);
    }
}
