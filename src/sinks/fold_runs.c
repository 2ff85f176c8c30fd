/* Folding runs in place of rows. A run counts with its *weight*: how many of its rows lie in the
 * stretch that is being folded. A constant is a single run. */
#include "sinks/fold.h"

#include <string.h>

/* Shorter runs cost more than their rows. */
#define LEAST_MEAN_RUN 2

/* Rows over which no tree that has been seen changes chunk. */
typedef struct stretch {
    uint64_t rows;
    lf_node *ends;   /* NULL while all is constant */
    uint64_t origin; /* the first row, as `ends` count */
    lf_node *live;   /* once they are known: whether each run has rows in the stretch */
    lf_map done;     /* (node, row) to its runs */
} stretch;

/* The values of a run-end array, if its ends are those of the stretch. */
static lf_node *run_values(stretch *at, const lf_node *rank, uint64_t row, lf_node *values)
{
    if (!at->ends) {
        at->ends = rank->is.children[0];
        at->origin = rank->is.offset + row;
    }
    if (at->ends != rank->is.children[0] || at->origin != rank->is.offset + row)
        return NULL;
    return values->is.length == at->ends->is.length ? values : NULL;
}

static lf_node *runs_of(lf_scope *s, stretch *at, const lf_node *tree, uint64_t row);

static lf_node *rebuild(lf_scope *s, stretch *at, const lf_node *node, uint64_t row)
{
    lf_node *children[LF_MAX_INPUTS + LF_MAX_TABLES];
    lf_node_spec spec = node->is;

    if (spec.op == &lf_op_gather) {
        uint64_t code_row = row;
        const lf_node *codes = lf_node_resolve(spec.children[0], &code_row, &at->rows);

        if (codes->is.op == &lf_op_rank)
            return run_values(at, codes, code_row, spec.children[1]);
    }
    if (!spec.op->uniform && !lf_node_is_rowwise(node))
        return NULL;
    memcpy(children, spec.children, (spec.input_count + spec.table_count) * sizeof(void *));
    for (size_t i = 0; i < spec.input_count; i++)
        if (!(children[i] = runs_of(s, at, children[i], row)))
            return NULL;
    if (at->live && spec.op == &lf_op_check) /* the other runs may hold anything */
        children[1] = lf_node_binary(s, LF_AND, children[1], at->live);
    if (at->live && spec.op == &lf_op_gather)
        children[0] = lf_node_select(s, at->live, children[0], lf_node_literal(s, children[0], 0));
    spec.children = children;
    spec.length = at->ends ? at->ends->is.length : 1;
    return lf_node_new(s, &spec);
}

/* `tree` from `row` on with a row for each run, or NULL if it changes within runs. Lengths are
 * right only if the stretch already knows its ends. */
static lf_node *runs_of(lf_scope *s, stretch *at, const lf_node *tree, uint64_t row)
{
    const lf_node *node = lf_node_resolve(tree, &row, &at->rows);
    lf_map_value *done = lf_map_at(s, &at->done, node, row);
    lf_node *runs = done ? done->pointer : NULL;

    if (done && !runs && (runs = rebuild(s, at, node, row)) &&
        (done = lf_map_at(s, &at->done, node, row)))
        done->pointer = runs;
    return runs ? lf_node_bitcast(s, runs, tree->is.type) : NULL;
}

static bool find_runs(lf_scope *s, stretch *at, const lf_fold *fold, uint64_t row, lf_node **runs)
{
    lf_map_clear(&at->done);
    for (size_t i = 0; i < fold->root_count; i++)
        if (!(runs[i] = runs_of(s, at, fold->roots[i], row)))
            return false;
    return !at->ends || at->ends->is.length - 1 < at->rows / LEAST_MEAN_RUN;
}

static lf_node *with(lf_scope *s, lf_operator code, lf_node *node, uint64_t literal)
{
    return lf_node_binary(s, code, node, lf_node_literal(s, node, (int64_t)literal));
}

/* Checks the ends as decoding them would. */
static lf_node *weights_of(lf_scope *s, const stretch *at)
{
    const uint64_t limit = at->origin + at->rows, count = at->ends ? at->ends->is.length : 0;
    lf_node *ends, *starts, *parts[2], *run, *weights, *disorder, *too_short;

    if (!at->ends)
        return lf_node_constant(s, LF_U64, (lf_scalar){{at->rows}}, 1);
    ends = lf_node_cast(s, at->ends, LF_U64);
    parts[0] = lf_node_constant(s, LF_U64, (lf_scalar){{0}}, 1);
    parts[1] = lf_node_slice(s, ends, 0, count - 1);
    starts = lf_node_concat(s, parts, 2);
    run = lf_node_sequence(s, LF_U64, 0, 1, count);
    weights =
        lf_node_binary(s, LF_SUB, with(s, LF_LEAST, with(s, LF_GREATEST, ends, at->origin), limit),
                       with(s, LF_LEAST, with(s, LF_GREATEST, starts, at->origin), limit));
    disorder =
        lf_node_binary(s, LF_AND, with(s, LF_NE, run, 0), lf_node_binary(s, LF_LE, ends, starts));
    too_short =
        lf_node_binary(s, LF_AND, with(s, LF_EQ, run, count - 1), with(s, LF_LT, ends, limit));
    return lf_node_check(s, lf_node_check(s, weights, disorder, LF_FAULT_ORDER), too_short,
                         LF_FAULT_CODE);
}

static void append(lf_scope *s, lf_bytes *chunks, lf_node *chunk)
{
    lf_bytes_add(s, chunks, &chunk, sizeof(void *));
}

static lf_node *join(lf_scope *s, const lf_bytes *chunks)
{
    return lf_node_concat(s, LF_ITEMS(*chunks, lf_node *), LF_ITEM_COUNT(*chunks, void *));
}

/* `runs` holds the chunks of each root of `fold`. */
static void weigh_terms(lf_scope *s, const lf_fold *fold, const lf_bytes *runs, lf_node *weights,
                        lf_fold *by_run)
{
    lf_node *live = with(s, LF_NE, weights, 0), *roots[LF_COUNT(fold->roots)];

    for (size_t i = 0; i < fold->root_count; i++)
        roots[i] = join(s, &runs[i]);
    for (size_t i = 0; lf_ok(s) && i < fold->term_count; i++) {
        const lf_term *term = &fold->terms[i];
        const lf_ptype product = term->kind == LF_TERM_SUM ? LF_I128 : LF_F64;
        lf_node *values = term->values == LF_NO_ROOT ? weights : roots[term->values];
        lf_node *mask = lf_validity_and(s, live, term->mask == LF_NO_ROOT ? 0 : roots[term->mask]);

        if (term->kind == LF_TERM_SUM || term->kind == LF_TERM_FLOAT_SUM)
            values = lf_node_binary(s, LF_MUL, lf_node_cast(s, values, product),
                                    lf_node_cast(s, weights, product));
        by_run->terms[by_run->term_count++] = lf_fold_term(
            by_run, term->kind <= LF_TERM_COUNT ? LF_TERM_SUM : term->kind, values, mask);
    }
}

/* A product with a weight must fit 128 bits. */
static bool can_weigh(const lf_fold *fold)
{
    for (size_t i = 0; i < fold->term_count; i++)
        if (fold->terms[i].kind == LF_TERM_SUM && fold->terms[i].type == LF_I128)
            return false;
    return true;
}

static void keep_rows(lf_scope *s, const lf_fold *fold, lf_bytes *rows, uint64_t from, uint64_t to)
{
    for (size_t i = 0; from < to && i < fold->root_count; i++)
        append(s, &rows[i], lf_node_slice(s, fold->roots[i], from, to - from));
}

void lf_fold_split(lf_scope *s, const lf_fold *fold, lf_fold *by_row, lf_fold *by_run)
{
    const uint64_t length = lf_ok(s) && can_weigh(fold) ? fold->roots[0]->is.length : 0;
    lf_bytes rows[LF_COUNT(fold->roots)] = {0}, runs[LF_COUNT(fold->roots)] = {0}, weights = {0};
    lf_node *found[LF_COUNT(fold->roots)], *weight;
    uint64_t taken = 0;
    stretch at = {0};

    for (uint64_t row = 0; lf_ok(s) && row < length; row += at.rows) {
        at = (stretch){.rows = length - row, .done = at.done};
        if (!find_runs(s, &at, fold, row, found))
            continue;
        weight = weights_of(s, &at);
        at.live = with(s, LF_NE, weight, 0);
        if (!find_runs(s, &at, fold, row, found))
            continue;
        keep_rows(s, fold, rows, taken, row);
        for (size_t i = 0; i < fold->root_count; i++)
            append(s, &runs[i], found[i]);
        append(s, &weights, weight);
        taken = row + at.rows;
    }
    *by_row = *fold;
    if (taken) {
        keep_rows(s, fold, rows, taken, length);
        by_row->root_count = rows[0].size ? fold->root_count : 0;
        for (size_t i = 0; i < by_row->root_count; i++)
            by_row->roots[i] = join(s, &rows[i]);
        weigh_terms(s, fold, runs, join(s, &weights), by_run);
    }
    for (size_t i = 0; i < fold->root_count; i++) {
        lf_bytes_free(&rows[i]);
        lf_bytes_free(&runs[i]);
    }
    lf_bytes_free(&weights);
    lf_map_free(&at.done);
}
