#include "plan/wide.h"

#include "ops/ops.h"

/* Values and validity each count as a source. A wide job has many passes, so its bar is lower. */
#define MOST_NARROW_SOURCES 24
#define MOST_NARROW_SOURCES_OF_WIDE_JOB 5

/* NVRTC takes about 0.3 s for each list of patches or run ends, and longer as they add up. */
#define MOST_FUSED_STAGES 16

#define MOST_COLUMN_OPERATIONS 16
_Static_assert(MOST_COLUMN_OPERATIONS <= MOST_FUSED_STAGES, "the stores of a round stay fused");

#define MOST_ROUND_BYTES (UINT64_C(256) << 20)
#define LEAST_BUDGETED_ROUND_BYTES (UINT64_C(4) << 20)
#define SHARE_OF_LIMIT 8
#define ALIGNMENT 64

bool lf_is_wide(const lf_plan *plan, const lf_program *program)
{
    const size_t most = plan->is_wide ? MOST_NARROW_SOURCES_OF_WIDE_JOB : MOST_NARROW_SOURCES;
    size_t sources = 0;

    for (size_t i = 0; i < program->length; i++)
        sources += !program->code[i].input_count && !program->code[i].op->uniform;
    return sources > most;
}

bool lf_is_worth_fusing(const lf_program *program, uint64_t rows, uint64_t all_rows)
{
    size_t stages = 0;

    for (size_t i = 0; i < program->length; i++)
        stages += lf_stage_bytes(&program->code[i]) != 0;
    return stages <= MOST_FUSED_STAGES && 2 * rows >= all_rows;
}

/* A column of one chunk is known only by its patches or runs. */
static bool is_column(const lf_node *tree)
{
    uint64_t offset;
    const lf_op *op = lf_node_unwrap(tree, &offset)->is.op;

    return op == &lf_op_concat || op->staged || op->stages_flags;
}

/* Counts the outermost columns in `tree`, and adds its operations to a count. It stops early if
 * those are too many. */
static size_t count_columns(const lf_node *tree, uint64_t row, size_t *operations)
{
    const lf_node *node = lf_node_resolve(tree, &row, &(uint64_t){0});
    size_t columns = 0;

    ++*operations;
    for (size_t i = 0; i < node->is.input_count && *operations <= MOST_COLUMN_OPERATIONS; i++)
        columns += count_columns(node->is.children[i], row, operations);
    return is_column(tree) ? 1 : columns;
}

/* A test of one column is stored in place of that column, since it takes only a bit for a row. */
bool lf_is_predecoded(const lf_node *tree, uint64_t row)
{
    size_t operations = 0;

    return (is_column(tree) || tree->is.type == LF_BOOL) &&
           count_columns(tree, row, &operations) == 1 && operations <= MOST_COLUMN_OPERATIONS;
}

static uint64_t most_round_bytes(const lf_plan *plan)
{
    const lf_context *context = plan->context;
    const uint64_t limit = context->options.max_decoded_bytes;
    uint64_t room = limit - LF_MIN(limit, (plan->trunk ? plan->trunk : plan)->held);

    if (context->meter)
        room = LF_MIN(room, context->meter->limit);
    room = LF_MIN(room / SHARE_OF_LIMIT, MOST_ROUND_BYTES);
    if (context->allowance) /* The job has a budget, which has set the limit of its heap too. */
        room = LF_MIN(room, LF_MAX(lf_heap_limit(context->heap), LEAST_BUDGETED_ROUND_BYTES));
    return room;
}

static uint64_t column_bytes(const lf_predecoded *column, uint64_t rows)
{
    return lf_round_up(lf_stored_bytes(column->node->is.type, rows), ALIGNMENT);
}

static uint64_t piece_bytes(const lf_pass *pass, uint64_t rows)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < LF_ITEM_COUNT(pass->predecoded, lf_predecoded); i++)
        bytes += column_bytes(LF_ITEMS(pass->predecoded, lf_predecoded) + i, rows);
    return bytes;
}

/* All passes of a plan share the scratch, and one that needs over twice as much replaces it. */
static void start_round(lf_scope *s, lf_pass *pass, uint64_t least_bytes, uint64_t wanted_bytes)
{
    lf_plan *plan = pass->plan;
    const uint64_t bytes = LF_MAX(LF_MIN(wanted_bytes, most_round_bytes(plan)), least_bytes);

    if (plan->round_bytes < LF_MAX(bytes / 2, least_bytes)) {
        plan->round_scratch = lf_plan_scratch(s, plan, bytes);
        plan->round_bytes = bytes;
    }
    lf_release(pass->round.stores);
    pass->round =
        (lf_pass_round){lf_retain(lf_pass_new(s, plan)), plan->round_scratch, plan->round_bytes};
    if (lf_ok(s))
        pass->round.stores->gathers_packed = pass->gathers_packed;
}

void lf_predecode(lf_scope *s, lf_pass *pass, uint64_t rows_left)
{
    const uint64_t unit_rows = pass->unit_rows, unit_bytes = piece_bytes(pass, unit_rows);
    lf_pass_round *round = &pass->round;

    if (round->free_bytes < unit_bytes)
        start_round(s, pass, unit_bytes,
                    LF_MIN(lf_div_up(rows_left, unit_rows) + 1, MOST_ROUND_BYTES) * unit_bytes);
    if (!lf_ok(s) || !unit_bytes)
        return;
    pass->piece_rows = LF_MIN(pass->piece_rows, round->free_bytes / unit_bytes * unit_rows);
    for (size_t i = 0; lf_ok(s) && i < LF_ITEM_COUNT(pass->predecoded, lf_predecoded); i++) {
        const lf_predecoded *column = LF_ITEMS(pass->predecoded, lf_predecoded) + i;
        lf_node *rows = lf_node_slice(s, (lf_node *)column->node, column->row, pass->piece_rows);
        const lf_node_spec stored = {.type = column->node->is.type,
                                     .buffer = &(lf_buffer){.data = round->free}};

        lf_op_reading(stored.type)->bind(&stored, 0, NULL, pass->descriptor.data + column->args_at);
        lf_pass_add(s, round->stores, &rows, 1, (lf_span){.target = round->free});
        round->free += column_bytes(column, pass->piece_rows);
        round->free_bytes -= column_bytes(column, pass->piece_rows);
    }
}
