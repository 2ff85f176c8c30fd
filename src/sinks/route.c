/* Hops are made last to first: each subtree is told where its value goes next. */
#include "sinks/route.h"

#include "tree/op.h"

#include <string.h>

/* A row may take this many hops. Hops repeat what a tree shares, so they could be exponential. */
#define MOST_COST 1024
#define MOST_HOPS (UINT32_C(1) << 28)

/* Few rows then share a bucket of the directory with another chunk. */
#define BUCKETS_PER_CHUNK 16

/* Where a subtree stands. It has no padding, as it is hashed. */
typedef struct place {
    uint64_t offset; /* from the row that arrives to the subtree's own */
    uint32_t next;
    uint8_t form, word;
    uint8_t stacked, searches; /* under way around it */
} place;

static void finalize(void *self)
{
    lf_routes *routes = self;

    lf_bytes_free(&routes->hops);
    lf_bytes_free(&routes->directory);
    lf_map_free(&routes->costs);
    lf_map_free(&routes->entries);
}

lf_routes *lf_routes_new(lf_scope *s, lf_plan *plan)
{
    lf_routes *routes = lf_scope_new(s, sizeof *routes, finalize);

    if (!routes || !lf_bytes_add(s, &routes->hops, NULL, sizeof(lf_hop))) /* LF_HOP_END */
        return NULL;
    routes->plan = plan;
    return routes;
}

static unsigned bits_of(lf_ptype type)
{
    return type == LF_BOOL ? 1 : (unsigned)LF_MIN(8 * lf_ptype_size(type), 64);
}

unsigned lf_form_of(lf_ptype type)
{
    return (64 - bits_of(type)) | (lf_is_signed(type) ? LF_HOP_SIGNED : 0);
}

static bool has_hops(const lf_node_spec *is)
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
    return op == &lf_op_view || op == &lf_op_concat || op == &lf_op_plain || op == &lf_op_bits ||
           op == &lf_op_constant || op == &lf_op_sequence || op == &lf_op_bitpacked ||
           op == &lf_op_select || op == &lf_op_check || op == &lf_op_gather;
}

static uint64_t cost_of(lf_scope *s, lf_routes *routes, const lf_node *node)
{
    const lf_node_spec *is = &node->is;
    const bool has_index = is->op == &lf_op_rank || is->op == &lf_op_patch; /* of no use here */
    lf_map_value *known;
    uint64_t cost = 1;

    if (!has_hops(is) || is->input_count + is->table_count == 0)
        return has_hops(is) ? 1 : MOST_COST;
    if (!(known = lf_map_at(s, &routes->costs, node, 0)) || known->number)
        return known ? known->number : MOST_COST;
    for (size_t i = 0; i < is->input_count + is->table_count; i++) {
        const uint64_t child =
            has_index && i == is->input_count + 1 ? 0 : cost_of(s, routes, is->children[i]);

        cost = LF_MIN(is->op == &lf_op_concat ? LF_MAX(cost, child) : cost + child, MOST_COST);
    }
    if ((known = lf_map_at(s, &routes->costs, node, 0)))
        known->number = cost;
    return cost;
}

bool lf_is_routable(lf_scope *s, lf_routes *routes, const lf_node *tree)
{
    return cost_of(s, routes, tree) < MOST_COST;
}

static uint32_t add_hop(lf_scope *s, lf_routes *routes, lf_hop_head head, lf_hop_tail tail)
{
    const size_t number = LF_ITEM_COUNT(routes->hops, lf_hop);

    if (lf_require(s, number < MOST_HOPS, LF_LIMIT,
                   "the array has more parts than the limit of 2^28"))
        lf_bytes_add(s, &routes->hops, &(lf_hop){head, tail}, sizeof(lf_hop));
    return (uint32_t)number;
}

/* A hop that passes on a row. */
static uint32_t add_link(lf_scope *s, lf_routes *routes, unsigned kind, uint32_t next)
{
    return add_hop(s, routes, (lf_hop_head){(u8)kind, .next = next}, (lf_hop_tail){0});
}

/* A hop that gives the value of the subtree at `at`. */
static lf_hop_head result(unsigned kind, place at, unsigned size, unsigned detail, uint64_t operand)
{
    return (lf_hop_head){(u8)kind, at.form, (u8)size, (u8)detail, at.next, .operand = operand};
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

static uint32_t route(lf_scope *s, lf_routes *routes, lf_node *node, place at);

static uint32_t route_stored(lf_scope *s, lf_routes *routes, lf_ptype type, const void *data,
                             place at)
{
    const unsigned words = (unsigned)lf_div_up(lf_ptype_size(type), 8);
    const lf_hop_tail tail = {at.offset, .data = data ? (const u8 *)data + 8 * at.word : NULL};

    return add_hop(s, routes,
                   result(type == LF_BOOL ? LF_HOP_BITS : LF_HOP_PLAIN, at,
                          LF_MIN(lf_width_index(type), 3), words, 0),
                   tail);
}

static uint32_t route_linear(lf_scope *s, lf_routes *routes, uint64_t base, uint64_t step, place at)
{
    return add_hop(s, routes, result(LF_HOP_LINEAR, at, 0, 0, base + at.offset * step),
                   (lf_hop_tail){step});
}

/* Chooses among chunks `first` to `last` by bisection. */
static uint32_t route_splits(lf_scope *s, lf_routes *routes, const lf_node *concat,
                             const uint32_t *entries, size_t first, size_t last, uint64_t offset)
{
    const size_t middle = (first + last + 1) / 2;
    lf_hop_head head = {LF_HOP_SPLIT, .operand = concat->starts[middle]};
    lf_hop_tail tail = {offset};

    if (first == last)
        return entries[first];
    head.next = route_splits(s, routes, concat, entries, first, middle - 1, offset);
    tail.to.other = route_splits(s, routes, concat, entries, middle, last, offset);
    return add_hop(s, routes, head, tail);
}

/* Buckets are as large as the chunks' alignment, if that makes few of them. */
static uint32_t route_chunks(lf_scope *s, lf_routes *routes, const lf_node *concat, place at)
{
    const size_t count = concat->is.input_count;
    const uint64_t length = concat->is.length;
    uint32_t *entries = lf_scope_alloc(s, count, sizeof *entries);
    uint64_t starts = 0, directory;
    unsigned shift;

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        place own = at;

        own.offset -= concat->starts[i];
        entries[i] = route(s, routes, concat->is.children[i], own);
        starts |= concat->starts[i];
    }
    if (!lf_ok(s))
        return LF_HOP_END;
    shift = (unsigned)__builtin_ctzll(starts);
    while (length >> shift > count * BUCKETS_PER_CHUNK)
        shift++;
    directory = LF_ITEM_COUNT(routes->directory, uint32_t);
    for (uint64_t row = 0; row < length; row += UINT64_C(1) << shift) {
        const uint64_t last = LF_MIN(row + (UINT64_C(1) << shift), length) - 1;
        const uint32_t entry = route_splits(s, routes, concat, entries, lf_concat_find(concat, row),
                                            lf_concat_find(concat, last), at.offset);

        lf_bytes_add(s, &routes->directory, &entry, sizeof entry);
    }
    return add_hop(s, routes,
                   (lf_hop_head){LF_HOP_CHUNKS, .detail = (u8)shift, .operand = directory},
                   (lf_hop_tail){at.offset});
}

static uint32_t route_decoded(lf_scope *s, lf_routes *routes, lf_node *node, place at)
{
    if (node->is.type == LF_BOOL) /* tables hold bytes, not bits */
        node = lf_node_cast(s, node, LF_U8);
    if (!lf_ok(s))
        return LF_HOP_END;
    return route_stored(s, routes, node->is.type, lf_plan_table(s, routes->plan, node), at);
}

static uint32_t route_keys(lf_scope *s, lf_routes *routes, lf_node *keys, unsigned searches)
{
    const place at = {.form = (uint8_t)lf_form_of(keys->is.type), .searches = (uint8_t)searches};
    const uint32_t entry = route(s, routes, keys, at);
    const lf_hop_head *head = lf_ok(s) ? &LF_ITEMS(routes->hops, lf_hop)[entry].head : NULL;

    if (!head || searches == 1 || (head->kind <= LF_HOP_BITS && head->next == LF_HOP_END))
        return entry;
    return route_decoded(s, routes, keys, at);
}

static uint32_t route_search(lf_scope *s, lf_routes *routes, const lf_node_spec *is, place at)
{
    lf_node *keys = is->children[is->input_count];
    lf_hop_head head = result(LF_HOP_RANK, at, 0, 0, 0);
    lf_hop_tail tail = {at.offset + is->offset, .to = {at.next}};

    if (is->op == &lf_op_patch) {
        head = (lf_hop_head){LF_HOP_PATCH, .next = route(s, routes, is->children[0], at)};
        tail.to.other = route(s, routes, is->children[3], table(at));
    }
    head.keys.count = (u32)keys->is.length;
    head.keys.slope = LF_MIN((f32)keys->is.length / (f32)LF_MAX(is->length, 1), 1);
    tail.to.keys = route_keys(s, routes, keys, at.searches + 1u);
    return add_hop(s, routes, head, tail);
}

static uint32_t route_cast(lf_scope *s, lf_routes *routes, const lf_node_spec *is, place at)
{
    const lf_ptype from = is->children[0]->is.type;
    const unsigned words = (unsigned)lf_div_up(lf_ptype_size(from), 8);
    const unsigned sign = lf_is_signed(from) ? LF_HOP_SIGNED : 0;
    const unsigned bits = 64 - at.form % LF_HOP_SIGNED;
    place inner = input(at, at.next, from, 0);
    lf_hop_head head = result(LF_HOP_APPLY, at, 3, LF_ADD, 0);

    if (lf_is_float(is->type)) {
        head = result(LF_HOP_CONVERT, at, lf_width_index(is->type) | sign, 0, 0);
    } else if (at.word >= words) {
        head = result(LF_HOP_APPLY, at, 3 | sign, LF_SHR, 64);
        inner.word = (uint8_t)(words - 1);
    } else if (bits <= bits_of(from)) {
        return route(s, routes, is->children[0], at);
    } else if (bits == 64 || !sign || at.form & LF_HOP_SIGNED) { /* widening twice is as once */
        return route(s, routes, is->children[0], inner);
    }
    inner.next = add_hop(s, routes, head, (lf_hop_tail){0});
    return route(s, routes, is->children[0], inner);
}

static uint32_t route_map(lf_scope *s, lf_routes *routes, const lf_node_spec *is, place at)
{
    const lf_ptype type = lf_instr_of(is).from;
    const lf_scalar *constant = lf_node_as_constant(is->children[1]);
    const bool is_unary = constant || is->variant >= LF_NEG;
    const unsigned kind = lf_is_float(type) ? LF_HOP_SCALE
                          : is_unary        ? LF_HOP_APPLY
                                            : LF_HOP_COMBINE;
    const unsigned size = lf_width_index(type) | (lf_is_signed(type) ? LF_HOP_SIGNED : 0);
    const uint64_t operand = constant ? lf_in_form(constant->words[0], lf_form_of(type)) : 0;
    uint32_t next =
        add_hop(s, routes, result(kind, at, size, is->variant, operand), (lf_hop_tail){0});

    if (is_unary)
        return route(s, routes, is->children[0], input(at, next, type, 0));
    next = route(s, routes, is->children[1], input(at, next, type, 1));
    next = add_link(s, routes, LF_HOP_SWAP, next);
    next = route(s, routes, is->children[0], input(at, next, type, 1));
    return add_link(s, routes, LF_HOP_PUSH, next);
}

static uint32_t route_branch(lf_scope *s, lf_routes *routes, lf_node *condition, place at,
                             uint32_t then, uint32_t otherwise)
{
    const uint32_t branch = add_hop(s, routes, (lf_hop_head){LF_HOP_BRANCH, .next = then},
                                    (lf_hop_tail){.to = {otherwise}});

    return add_link(s, routes, LF_HOP_PUSH,
                    route(s, routes, condition, input(at, branch, LF_BOOL, 1)));
}

static uint32_t add_bound(lf_scope *s, lf_routes *routes, uint64_t limit, unsigned fault,
                          uint32_t next)
{
    return add_hop(s, routes,
                   (lf_hop_head){LF_HOP_BOUND, .detail = (u8)fault, .next = next, .operand = limit},
                   (lf_hop_tail){0});
}

static uint32_t route_inner(lf_scope *s, lf_routes *routes, const lf_node_spec *is, place at)
{
    lf_node *const *children = is->children;
    uint32_t next;

    if (is->op == &lf_op_cast || is->op == &lf_op_map)
        return (is->op == &lf_op_cast ? route_cast : route_map)(s, routes, is, at);
    if (is->op == &lf_op_select) {
        next = route(s, routes, children[1], at);
        return route_branch(s, routes, children[0], at, next, route(s, routes, children[2], at));
    }
    if (is->op == &lf_op_check) {
        next = add_bound(s, routes, 0, is->variant, LF_HOP_END);
        return route_branch(s, routes, children[1], at, next, route(s, routes, children[0], at));
    }
    if (is->op == &lf_op_gather) {
        next = route(s, routes, children[1], table(at));
        next = add_bound(s, routes, children[1]->is.length, LF_FAULT_CODE, next);
        return route(s, routes, children[0],
                     input(at, next, lf_ptype_bits(children[0]->is.type), 0));
    }
    return route_search(s, routes, is, at);
}

static uint32_t route_anew(lf_scope *s, lf_routes *routes, lf_node *node, place at)
{
    const lf_node_spec *is = &node->is;

    if (is->op == &lf_op_view) {
        at.offset += is->offset;
        return route(s, routes, is->children[0], at);
    }
    if (is->op == &lf_op_concat)
        return route_chunks(s, routes, node, at);
    if (is->op == &lf_op_plain || is->op == &lf_op_bits)
        return route_stored(s, routes, is->type, is->buffer->data, at);
    if (is->op == &lf_op_constant || is->op == &lf_op_sequence)
        return route_linear(s, routes, is->value.words[at.word], is->param, at);
    if (is->op == &lf_op_bitpacked)
        return add_hop(s, routes,
                       result(LF_HOP_PACKED, at, lf_width_index(is->type), (unsigned)is->param,
                              is->value.words[0]),
                       (lf_hop_tail){at.offset, .data = is->buffer->data});
    if (at.stacked == LF_HOP_STACK || !lf_is_routable(s, routes, node))
        return route_decoded(s, routes, node, at);
    return route_inner(s, routes, is, at);
}

/* Chunks that share a dictionary share its hops. */
static uint32_t route(lf_scope *s, lf_routes *routes, lf_node *node, place at)
{
    const uint64_t key = lf_hash(0, &at, sizeof at);
    lf_map_value *known = lf_ok(s) ? lf_map_at(s, &routes->entries, node, key) : NULL;
    uint32_t entry;

    if (!known || known->number)
        return known ? (uint32_t)known->number : LF_HOP_END;
    entry = route_anew(s, routes, node, at);
    if ((known = lf_map_at(s, &routes->entries, node, key)))
        known->number = entry;
    return entry;
}

uint32_t lf_route(lf_scope *s, lf_routes *routes, lf_node *tree, unsigned word)
{
    const unsigned sign = lf_ok(s) && tree->is.type != LF_BOOL ? LF_HOP_SIGNED : 0;

    if (!lf_ok(s))
        return LF_HOP_END;
    return route(
        s, routes, tree,
        (place){.form = (uint8_t)(lf_form_of(tree->is.type) | sign), .word = (uint8_t)word});
}
