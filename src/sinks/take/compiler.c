/* Instructions are made last to first: each subtree is told where its value goes next. */
#include "sinks/take/compiler.h"

#include "runtime/transfer.h"
#include "tree/op.h"

#include <string.h>

/* A row may take this many instructions. They repeat what a tree shares, so without a limit their
 * number could be exponential. */
#define MOST_COST 1024
#define MOST_INSNS (UINT32_C(1) << 28)

/* Few rows then share a bucket of the directory with another chunk. */
#define BUCKETS_PER_CHUNK 16

/* Where a subtree stands. It has no padding, as it is hashed. */
typedef struct place {
    uint64_t offset; /* from the row that arrives to the subtree's own */
    uint32_t next;
    uint8_t form, word;
    uint8_t stacked;  /* how many values its ancestors keep on the stack */
    uint8_t searches; /* how many of its ancestors search it as their keys */
} place;

static void finalize(void *self)
{
    lf_compiler *compiler = self;

    lf_bytes_free(&compiler->insns);
    lf_bytes_free(&compiler->directory);
    lf_map_free(&compiler->costs);
    lf_map_free(&compiler->entries);
}

lf_compiler *lf_compiler_new(lf_scope *s, lf_plan *plan)
{
    lf_compiler *compiler = lf_scope_new(s, sizeof *compiler, finalize);

    if (!compiler || !lf_bytes_add(s, &compiler->insns, NULL, sizeof(lf_insn))) /* LF_INSN_END */
        return NULL;
    compiler->plan = plan;
    return compiler;
}

static unsigned bits_of(lf_ptype type)
{
    return type == LF_BOOL ? 1 : (unsigned)LF_MIN(8 * lf_ptype_size(type), 64);
}

unsigned lf_form_of(lf_ptype type)
{
    return (64 - bits_of(type)) | (lf_is_signed(type) ? LF_INSN_SIGNED : 0);
}

/* The size of the lists whose elements a spread numbers, or 0 unless they all have one size. */
static uint64_t list_size_of(const lf_node_spec *spread)
{
    const lf_node_spec *ends = &spread->children[0]->is;
    const bool is_even = ends->op == &lf_op_sequence && ends->value.words[0] == ends->param &&
                         (u128)ends->param * ends->length == spread->length;

    return is_even ? ends->param : 0;
}

static bool is_interpreted(const lf_node_spec *is)
{
    const lf_ptype from = is->input_count ? is->children[0]->is.type : is->type;
    const lf_op *op = is->op;

    if (op == &lf_op_map && lf_is_float(from))
        return is->variant == LF_MUL && lf_node_as_constant(is->children[1]);
    if (op == &lf_op_map)
        return lf_ptype_size(from) <= 8 && is->variant != LF_DIV && is->variant != LF_MOD;
    if (op == &lf_op_cast)
        return !lf_is_float(from) && (lf_is_integer(is->type) || lf_ptype_size(from) <= 8);
    if (op == &lf_op_rank || op == &lf_op_patch)
        return is->children[is->input_count]->is.length <= UINT32_MAX;
    if (op == &lf_op_spread)
        return list_size_of(is) != 0;
    return op == &lf_op_view || op == &lf_op_concat || op == &lf_op_plain || op == &lf_op_bits ||
           op == &lf_op_constant || op == &lf_op_sequence || op == &lf_op_bitpacked ||
           op == &lf_op_select || op == &lf_op_check || op == &lf_op_gather || op == &lf_op_scalar;
}

/* The instructions that a row takes, up to MOST_COST. The interpreter searches the keys of a rank
 * or a patch without their index, so that table costs nothing. */
static uint64_t cost_of(lf_scope *s, lf_compiler *compiler, const lf_node *node)
{
    const lf_node_spec *is = &node->is;
    const bool has_index = is->op == &lf_op_rank || is->op == &lf_op_patch;
    lf_map_value *known;
    uint64_t cost = 1;

    if (!is_interpreted(is) || is->input_count + is->table_count == 0)
        return is_interpreted(is) ? 1 : MOST_COST;
    if (!(known = lf_map_at(s, &compiler->costs, node, 0)) || known->number)
        return known ? known->number : MOST_COST;
    for (size_t i = 0; i < is->input_count + is->table_count; i++) {
        const uint64_t child =
            has_index && i == is->input_count + 1 ? 0 : cost_of(s, compiler, is->children[i]);

        cost = LF_MIN(is->op == &lf_op_concat ? LF_MAX(cost, child) : cost + child, MOST_COST);
    }
    if ((known = lf_map_at(s, &compiler->costs, node, 0)))
        known->number = cost;
    return cost;
}

bool lf_is_interpretable(lf_scope *s, lf_compiler *compiler, const lf_node *tree)
{
    return cost_of(s, compiler, tree) < MOST_COST;
}

static uint32_t add_insn(lf_scope *s, lf_compiler *compiler, lf_insn_head head, lf_insn_tail tail)
{
    const size_t number = LF_ITEM_COUNT(compiler->insns, lf_insn);

    if (lf_require(s, number < MOST_INSNS, LF_LIMIT,
                   "the array has more parts than the limit of 2^28"))
        lf_bytes_add(s, &compiler->insns, &(lf_insn){head, tail}, sizeof(lf_insn));
    return (uint32_t)number;
}

/* An instruction that passes on a row. */
static uint32_t add_link(lf_scope *s, lf_compiler *compiler, unsigned kind, uint32_t next)
{
    return add_insn(s, compiler, (lf_insn_head){(u8)kind, .next = next}, (lf_insn_tail){0});
}

/* An instruction that gives the value of the subtree at `at`. */
static lf_insn_head result(unsigned kind, place at, unsigned size, unsigned detail,
                           uint64_t operand)
{
    return (lf_insn_head){(u8)kind, at.form, (u8)size, (u8)detail, at.next, .operand = operand};
}

/* Where an input stands that goes to `next` as `type`. */
static place input(place at, uint32_t next, lf_ptype type, unsigned stacked)
{
    at.next = next;
    at.form = (uint8_t)lf_form_of(type);
    at.word = 0;
    at.stacked += stacked;
    return at;
}

static place table(place at)
{
    at.offset = 0;
    return at;
}

static uint32_t compile(lf_scope *s, lf_compiler *compiler, lf_node *node, place at);

static uint32_t compile_stored(lf_scope *s, lf_compiler *compiler, lf_ptype type, const void *data,
                               place at)
{
    const unsigned words = (unsigned)lf_div_up(lf_ptype_size(type), 8);
    const lf_insn_tail tail = {at.offset, .data = data ? (const u8 *)data + 8 * at.word : NULL};

    return add_insn(s, compiler,
                    result(type == LF_BOOL ? LF_INSN_BITS : LF_INSN_PLAIN, at,
                           LF_MIN(lf_width_index(type), 3), words, 0),
                    tail);
}

static uint32_t compile_linear(lf_scope *s, lf_compiler *compiler, uint64_t base, uint64_t step,
                               place at)
{
    return add_insn(s, compiler, result(LF_INSN_LINEAR, at, 0, 0, base + at.offset * step),
                    (lf_insn_tail){step});
}

/* Chooses among chunks `first` to `last` by bisection. */
static uint32_t compile_splits(lf_scope *s, lf_compiler *compiler, const lf_node *concat,
                               const uint32_t *entries, size_t first, size_t last, uint64_t offset)
{
    const size_t middle = (first + last + 1) / 2;
    lf_insn_head head = {LF_INSN_SPLIT, .operand = concat->starts[middle]};
    lf_insn_tail tail = {offset};

    if (first == last)
        return entries[first];
    head.next = compile_splits(s, compiler, concat, entries, first, middle - 1, offset);
    tail.to.other = compile_splits(s, compiler, concat, entries, middle, last, offset);
    return add_insn(s, compiler, head, tail);
}

/* Buckets are as large as the chunks' alignment, if that makes few of them. */
static uint32_t compile_chunks(lf_scope *s, lf_compiler *compiler, const lf_node *concat, place at)
{
    const size_t count = concat->is.input_count;
    const uint64_t length = concat->is.length;
    uint32_t *entries = lf_scope_alloc(s, count, sizeof *entries);
    uint64_t starts = 0, directory;
    unsigned shift;

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        place own = at;

        own.offset -= concat->starts[i];
        entries[i] = compile(s, compiler, concat->is.children[i], own);
        starts |= concat->starts[i];
    }
    if (!lf_ok(s))
        return LF_INSN_END;
    shift = (unsigned)__builtin_ctzll(starts);
    while (length >> shift > count * BUCKETS_PER_CHUNK)
        shift++;
    directory = LF_ITEM_COUNT(compiler->directory, uint32_t);
    for (uint64_t row = 0; row < length; row += UINT64_C(1) << shift) {
        const uint64_t last = LF_MIN(row + (UINT64_C(1) << shift), length) - 1;
        const uint32_t entry =
            compile_splits(s, compiler, concat, entries, lf_concat_find(concat, row),
                           lf_concat_find(concat, last), at.offset);

        lf_bytes_add(s, &compiler->directory, &entry, sizeof entry);
    }
    return add_insn(s, compiler,
                    (lf_insn_head){LF_INSN_CHUNKS, .detail = (u8)shift, .operand = directory},
                    (lf_insn_tail){at.offset});
}

const void *lf_compiler_table(lf_scope *s, lf_compiler *compiler, lf_node *tree)
{
    compiler->needs_plan = true;
    return compiler->plan ? lf_plan_table(s, compiler->plan, tree) : NULL;
}

static uint32_t compile_decoded(lf_scope *s, lf_compiler *compiler, lf_node *node, place at)
{
    if (node->is.type == LF_BOOL) /* Tables hold bytes, not bits. */
        node = lf_node_cast(s, node, LF_U8);
    if (!lf_ok(s))
        return LF_INSN_END;
    return compile_stored(s, compiler, node->is.type, lf_compiler_table(s, compiler, node), at);
}

static uint32_t compile_keys(lf_scope *s, lf_compiler *compiler, lf_node *keys, unsigned searches)
{
    const place at = {.form = (uint8_t)lf_form_of(keys->is.type), .searches = (uint8_t)searches};
    const uint32_t entry = compile(s, compiler, keys, at);
    const lf_insn_head *head = lf_ok(s) ? &LF_ITEMS(compiler->insns, lf_insn)[entry].head : NULL;

    if (!head || searches == 1 || (head->kind <= LF_INSN_BITS && head->next == LF_INSN_END))
        return entry;
    return compile_decoded(s, compiler, keys, at);
}

static uint32_t compile_search(lf_scope *s, lf_compiler *compiler, const lf_node_spec *is, place at)
{
    lf_node *keys = is->children[is->input_count];
    lf_insn_head head = result(LF_INSN_RANK, at, 0, 0, 0);
    lf_insn_tail tail = {at.offset + is->offset, .to = {at.next}};

    if (is->op == &lf_op_patch) {
        head = (lf_insn_head){LF_INSN_PATCH, .next = compile(s, compiler, is->children[0], at)};
        tail.to.other = compile(s, compiler, is->children[3], table(at));
    }
    head.keys.count = (u32)keys->is.length;
    head.keys.slope = LF_MIN((f32)keys->is.length / (f32)LF_MAX(is->length, 1), 1);
    tail.to.keys = compile_keys(s, compiler, keys, at.searches + 1u);
    return add_insn(s, compiler, head, tail);
}

static uint32_t compile_cast(lf_scope *s, lf_compiler *compiler, const lf_node_spec *is, place at)
{
    const lf_ptype from = is->children[0]->is.type;
    const unsigned words = (unsigned)lf_div_up(lf_ptype_size(from), 8);
    const unsigned sign = lf_is_signed(from) ? LF_INSN_SIGNED : 0;
    const unsigned bits = 64 - at.form % LF_INSN_SIGNED;
    place inner = input(at, at.next, from, 0);
    lf_insn_head head = result(LF_INSN_APPLY, at, 3, LF_ADD, 0);

    if (lf_is_float(is->type)) {
        head = result(LF_INSN_CONVERT, at, lf_width_index(is->type) | sign, 0, 0);
    } else if (at.word >= words) {
        head = result(LF_INSN_APPLY, at, 3 | sign, LF_SHR, 64);
        inner.word = (uint8_t)(words - 1);
    } else if (bits <= bits_of(from)) {
        return compile(s, compiler, is->children[0], at);
    } else if (bits == 64 || !sign || at.form & LF_INSN_SIGNED) {
        /* Widening twice gives the same as widening once. */
        return compile(s, compiler, is->children[0], inner);
    }
    inner.next = add_insn(s, compiler, head, (lf_insn_tail){0});
    return compile(s, compiler, is->children[0], inner);
}

/* Compiles code that evaluates both inputs as `type`, leaves the first on the stack, and goes to
 * `next`. */
static uint32_t compile_pair(lf_scope *s, lf_compiler *compiler, const lf_node_spec *is, place at,
                             lf_ptype type, uint32_t next)
{
    next = compile(s, compiler, is->children[1], input(at, next, type, 1));
    next = add_link(s, compiler, LF_INSN_SWAP, next);
    next = compile(s, compiler, is->children[0], input(at, next, type, 1));
    return add_link(s, compiler, LF_INSN_PUSH, next);
}

static uint32_t compile_call(lf_scope *s, lf_compiler *compiler, const lf_node_spec *is, place at)
{
    const lf_ptype type = is->children[0]->is.type;
    const unsigned count = is->children[0] == is->children[1] ? 1 : 2;
    const uint32_t call =
        add_insn(s, compiler, result(LF_INSN_CALL, at, count, is->variant, 0), (lf_insn_tail){0});

    return count == 2 ? compile_pair(s, compiler, is, at, type, call)
                      : compile(s, compiler, is->children[0], input(at, call, type, 0));
}

static uint32_t compile_map(lf_scope *s, lf_compiler *compiler, const lf_node_spec *is, place at)
{
    const lf_ptype type = lf_instr_of(is).from;
    const lf_scalar *constant = lf_node_as_constant(is->children[1]);
    const bool is_unary = constant || is->variant >= LF_NEG;
    const unsigned kind = lf_is_float(type) ? LF_INSN_SCALE
                          : is_unary        ? LF_INSN_APPLY
                                            : LF_INSN_COMBINE;
    const unsigned size = lf_width_index(type) | (lf_is_signed(type) ? LF_INSN_SIGNED : 0);
    const uint64_t operand = constant ? lf_in_form(constant->words[0], lf_form_of(type)) : 0;
    const uint32_t next =
        add_insn(s, compiler, result(kind, at, size, is->variant, operand), (lf_insn_tail){0});

    return is_unary ? compile(s, compiler, is->children[0], input(at, next, type, 0))
                    : compile_pair(s, compiler, is, at, type, next);
}

static uint32_t compile_branch(lf_scope *s, lf_compiler *compiler, lf_node *condition, place at,
                               uint32_t then, uint32_t otherwise)
{
    const uint32_t branch = add_insn(s, compiler, (lf_insn_head){LF_INSN_BRANCH, .next = then},
                                     (lf_insn_tail){.to = {otherwise}});

    return add_link(s, compiler, LF_INSN_PUSH,
                    compile(s, compiler, condition, input(at, branch, LF_BOOL, 1)));
}

static uint32_t add_bound(lf_scope *s, lf_compiler *compiler, uint64_t limit, unsigned fault,
                          const lf_buffer *message, uint32_t next)
{
    return add_insn(
        s, compiler,
        (lf_insn_head){LF_INSN_BOUND, .detail = (u8)fault, .next = next, .operand = limit},
        (lf_insn_tail){.data = message ? message->data : NULL});
}

/* For lists of one size, a spread is shifts[row / size] + row. */
static uint32_t compile_spread(lf_scope *s, lf_compiler *compiler, const lf_node_spec *is, place at)
{
    uint32_t next =
        add_insn(s, compiler, result(LF_INSN_COMBINE, at, 3, LF_ADD, 0), (lf_insn_tail){0});
    const place own_row = input(at, next, LF_U64, 1);
    place list = own_row;

    list.next = add_link(s, compiler, LF_INSN_SWAP, compile_linear(s, compiler, 0, 1, own_row));
    list.next = compile(s, compiler, is->children[1], table(list));
    list.next = add_insn(s, compiler, result(LF_INSN_DIVIDE, list, 3, 0, list_size_of(is)),
                         (lf_insn_tail){0});
    next = compile_linear(s, compiler, 0, 1, list);
    return add_link(s, compiler, LF_INSN_PUSH, next);
}

static uint32_t compile_inner(lf_scope *s, lf_compiler *compiler, const lf_node_spec *is, place at)
{
    lf_node *const *children = is->children;
    uint32_t next;

    if (is->op == &lf_op_cast || is->op == &lf_op_map)
        return (is->op == &lf_op_cast ? compile_cast : compile_map)(s, compiler, is, at);
    if (is->op == &lf_op_scalar)
        return compile_call(s, compiler, is, at);
    if (is->op == &lf_op_select) {
        next = compile(s, compiler, children[1], at);
        return compile_branch(s, compiler, children[0], at, next,
                              compile(s, compiler, children[2], at));
    }
    if (is->op == &lf_op_check) {
        next = add_bound(s, compiler, 0, is->variant, is->message, LF_INSN_END);
        return compile_branch(s, compiler, children[1], at, next,
                              compile(s, compiler, children[0], at));
    }
    if (is->op == &lf_op_gather) {
        next = compile(s, compiler, children[1], table(at));
        next = add_bound(s, compiler, children[1]->is.length, LF_FAULT_CODE, NULL, next);
        return compile(s, compiler, children[0],
                       input(at, next, lf_ptype_bits(children[0]->is.type), 0));
    }
    return (is->op == &lf_op_spread ? compile_spread : compile_search)(s, compiler, is, at);
}

static uint32_t compile_anew(lf_scope *s, lf_compiler *compiler, lf_node *node, place at)
{
    const lf_node_spec *is = &node->is;

    if (is->op == &lf_op_view) {
        at.offset += is->offset;
        return compile(s, compiler, is->children[0], at);
    }
    if (is->op == &lf_op_concat)
        return compile_chunks(s, compiler, node, at);
    if (is->op == &lf_op_plain || is->op == &lf_op_bits)
        return compile_stored(s, compiler, is->type, is->buffer->data, at);
    if (is->op == &lf_op_constant || is->op == &lf_op_sequence)
        return compile_linear(s, compiler, is->value.words[at.word], is->param, at);
    if (is->op == &lf_op_bitpacked)
        return add_insn(s, compiler,
                        result(LF_INSN_PACKED, at, lf_width_index(is->type), (unsigned)is->param,
                               is->value.words[0]),
                        (lf_insn_tail){at.offset, .data = is->buffer->data});
    if (at.stacked == LF_INSN_STACK || !lf_is_interpretable(s, compiler, node))
        return compile_decoded(s, compiler, node, at);
    return compile_inner(s, compiler, is, at);
}

/* Chunks that share a dictionary share its instructions. */
static uint32_t compile(lf_scope *s, lf_compiler *compiler, lf_node *node, place at)
{
    const uint64_t key = lf_hash(0, &at, sizeof at);
    lf_map_value *known = lf_ok(s) ? lf_map_at(s, &compiler->entries, node, key) : NULL;
    uint32_t entry;

    if (!known || known->number)
        return known ? (uint32_t)known->number : LF_INSN_END;
    entry = compile_anew(s, compiler, node, at);
    if ((known = lf_map_at(s, &compiler->entries, node, key)))
        known->number = entry;
    return entry;
}

uint32_t lf_compile(lf_scope *s, lf_compiler *compiler, lf_node *tree, unsigned word)
{
    const unsigned sign = lf_ok(s) && tree->is.type != LF_BOOL ? LF_INSN_SIGNED : 0;

    if (!lf_ok(s))
        return LF_INSN_END;
    return compile(
        s, compiler, tree,
        (place){.form = (uint8_t)(lf_form_of(tree->is.type) | sign), .word = (uint8_t)word});
}

lf_image lf_image_of(const lf_compiler *compiler, const lf_bytes *records)
{
    const size_t directory_at = compiler->insns.size + records->size;

    return (lf_image){compiler->insns.size, directory_at, directory_at + compiler->directory.size};
}

void lf_write_image(lf_scope *s, const lf_compiler *compiler, const lf_bytes *records,
                    lf_context *context, void *to)
{
    lf_bytes *all = lf_bytes_new(s);

    lf_bytes_add(s, all, compiler->insns.data, compiler->insns.size);
    lf_bytes_add(s, all, records->data, records->size);
    lf_bytes_add(s, all, compiler->directory.data, compiler->directory.size);
    if (!lf_ok(s))
        return;
    if (context->gpu)
        lf_copy_to_gpu(s, context, to, all->data, all->size);
    else
        memcpy(to, all->data, all->size);
}
