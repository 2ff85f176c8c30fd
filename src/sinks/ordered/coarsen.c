/* Rewrites trees over rows as trees over the runs that they are stored in.
 *
 * In a piece that is run-end encoded, all rows flow from one rank node through operations that do
 * not know their row. With the run numbers in its place, those give one row for each run. */
#include "sinks/ordered/ordered.h"

#define LEAST_GAIN 4 /* rows to a stretch */

typedef struct piece {
    uint64_t rows;       /* until some tree changes chunk */
    bool is_by_row;      /* the rows do not all come from `rank` and constants */
    const lf_node *rank; /* may be NULL */
    uint64_t rank_row;
    lf_node *runs; /* what stands for it */
    lf_map seen;
} piece;

static bool ignores_row(const lf_op *op)
{
    return op->uniform || op == &lf_op_map || op == &lf_op_cast || op == &lf_op_select ||
           op == &lf_op_check || op == &lf_op_gather;
}

static void survey(lf_scope *s, piece *p, const lf_node *tree, uint64_t row)
{
    const lf_node *node = lf_node_resolve(tree, &row, &p->rows);
    lf_map_value *seen = lf_map_at(s, &p->seen, node, row);

    if (!seen || seen->number++)
        return;
    if (node->is.op == &lf_op_rank && !p->rank) {
        p->rank = node;
        p->rank_row = row;
    } else if (!ignores_row(node->is.op)) {
        p->is_by_row = true;
    }
    for (size_t i = 0; i < node->is.input_count; i++)
        survey(s, p, node->is.children[i], row);
}

static lf_node *by_run(lf_scope *s, piece *p, const lf_node *tree, uint64_t row)
{
    const lf_node *node = lf_node_resolve(tree, &row, &p->rows);
    lf_map_value *made = lf_map_at(s, &p->seen, node, row);
    lf_node *children[LF_MAX_INPUTS + LF_MAX_TABLES], *result;
    lf_node_spec spec = node->is;

    if (!made || made->pointer)
        return made ? lf_node_bitcast(s, made->pointer, tree->is.type) : NULL;
    for (size_t i = 0; i < spec.input_count + spec.table_count; i++)
        children[i] = i < spec.input_count ? by_run(s, p, spec.children[i], row) : spec.children[i];
    spec.children = children;
    spec.length = p->runs->is.length;
    result = node == p->rank ? lf_node_cast(s, p->runs, spec.type) : lf_node_new(s, &spec);
    if ((made = lf_map_at(s, &p->seen, node, row)))
        made->pointer = result;
    return lf_node_bitcast(s, result, tree->is.type);
}

static lf_node *with(lf_scope *s, lf_operator code, lf_node *x, uint64_t literal)
{
    return lf_node_binary(s, code, x, lf_node_literal(s, x, (int64_t)literal));
}

/* Which runs a slice covers is known only to the data. So all stay, and each outside it becomes an
 * empty copy of the nearest inside. */
static void measure_runs(lf_scope *s, piece *p, uint64_t start, lf_coarse *out)
{
    lf_node *stored = p->rank->is.children[0];
    const uint64_t from = p->rank->is.offset + p->rank_row, to = from + p->rows;
    lf_node *run = lf_node_sequence(s, LF_U64, 0, 1, stored->is.length);
    lf_node *is_first = with(s, LF_EQ, run, 0);
    lf_node *previous = with(s, LF_SUB, with(s, LF_GREATEST, run, 1), 1);
    lf_node *end = lf_node_cast(s, lf_node_gather(s, run, stored), LF_U64);
    lf_node *begin = lf_node_select(s, is_first, lf_node_literal(s, run, 0),
                                    lf_node_cast(s, lf_node_gather(s, previous, stored), LF_U64));
    lf_node *descends = lf_node_binary(s, LF_AND, lf_node_binary(s, LF_LE, end, begin),
                                       lf_node_unary(s, LF_NOT, is_first));
    lf_node *bounds =
        lf_node_search(s, lf_node_sequence(s, LF_U64, from + 1, p->rows - 1, 2), stored);
    lf_node *lowest = lf_node_gather(s, lf_node_literal(s, run, 0), bounds);
    lf_node *highest = lf_node_gather(s, lf_node_literal(s, run, 1), bounds);

    run = lf_node_check(s, run, descends, LF_FAULT_ORDER);
    run = lf_node_check(s, run, with(s, LF_EQ, highest, stored->is.length), LF_FAULT_CODE);
    p->runs = lf_node_binary(s, LF_LEAST, lf_node_binary(s, LF_GREATEST, run, lowest), highest);
    end = with(s, LF_LEAST, with(s, LF_GREATEST, end, from), to);
    begin = with(s, LF_LEAST, with(s, LF_GREATEST, begin, from), to);
    out->lengths = lf_node_binary(s, LF_SUB, end, begin);
    out->ends = with(s, LF_ADD, end, start - from);
}

static piece survey_all(lf_scope *s, lf_node *const *trees, size_t count, uint64_t start,
                        lf_map seen)
{
    piece p = {trees[0]->is.length - start, .seen = seen};

    lf_map_clear(&p.seen);
    for (size_t i = 0; i < count; i++)
        survey(s, &p, trees[i], start);
    if (p.rank) {
        const uint64_t runs = p.rank->is.children[0]->is.length;

        p.is_by_row |= runs == 0 || runs > p.rows;
    }
    lf_map_clear(&p.seen);
    return p;
}

static lf_coarse coarsen_piece(lf_scope *s, piece *p, lf_node *const *trees, size_t count,
                               uint64_t start)
{
    const uint64_t rows = p->rows;
    lf_coarse out = {0};

    if (p->is_by_row) {
        out.lengths = lf_node_constant(s, LF_U64, (lf_scalar){{1}}, rows);
        out.ends = lf_node_sequence(s, LF_U64, start + 1, 1, rows);
    } else if (p->rank) {
        measure_runs(s, p, start, &out);
    } else {
        p->runs = out.lengths = lf_node_constant(s, LF_U64, (lf_scalar){{rows}}, 1);
        out.ends = lf_node_literal(s, p->runs, (int64_t)(start + rows));
    }
    for (size_t i = 0; lf_ok(s) && i < count; i++)
        out.trees[i] =
            p->is_by_row ? lf_node_slice(s, trees[i], start, rows) : by_run(s, p, trees[i], start);
    return out;
}

static lf_node *join(lf_scope *s, const lf_bytes *nodes)
{
    return lf_ok(s) ? lf_node_concat(s, LF_ITEMS(*nodes, lf_node *), LF_ITEM_COUNT(*nodes, void *))
                    : NULL;
}

bool lf_coarsen(lf_scope *s, lf_node *const *trees, size_t count, lf_coarse *out)
{
    const uint64_t rows = trees[0]->is.length;
    lf_bytes *lengths = lf_bytes_new(s), *ends = lf_bytes_new(s);
    lf_bytes *parts[] = {lf_bytes_new(s), lf_bytes_new(s)};
    uint64_t stretches = 0;
    piece p = {0};
    bool pays;

    for (uint64_t start = 0; lf_ok(s) && start < rows; start += p.rows) {
        p = survey_all(s, trees, count, start, p.seen);
        stretches += p.is_by_row ? p.rows : p.rank ? p.rank->is.children[0]->is.length : 1;
    }
    pays = rows && stretches <= rows / LEAST_GAIN;
    for (uint64_t start = 0; pays && lf_ok(s) && start < rows; start += p.rows) {
        p = survey_all(s, trees, count, start, p.seen);
        *out = coarsen_piece(s, &p, trees, count, start);
        lf_bytes_add(s, lengths, &out->lengths, sizeof(void *));
        lf_bytes_add(s, ends, &out->ends, sizeof(void *));
        for (size_t i = 0; i < count; i++)
            lf_bytes_add(s, parts[i], &out->trees[i], sizeof(void *));
    }
    lf_map_free(&p.seen);
    if (!pays)
        return false;
    *out = (lf_coarse){
        {join(s, parts[0]), count > 1 ? join(s, parts[1]) : NULL}, join(s, lengths), join(s, ends)};
    return lf_ok(s);
}
