/* Launches the ordered sink, whose device half is kernel.cuh. */
#include "plan/launch.h"
#include "sinks/ordered/ordered.h"

#include <stdio.h>
#include <string.h>

#define MOST_BLOCKS (UINT64_C(1) << 31)
#define THREAD_BYTES 128 /* staged by each thread */
#define AHEAD_BYTES ((uint64_t)4 << 20)
#define SMALL_BYTES ((uint64_t)8 << 20)
#define CLEAR_THREADS 256
#define MOST_LOOKUPS 16 /* that a thread has in flight, since each takes registers */

/* All shapes of a pass have blocks of the same rows, which are the leaves of one chain. */
typedef struct layout {
    lf_sink sink;
    lf_ordered_args args;
    unsigned threads, share, strips, min_blocks;
    char name[224];
} layout;

static uint64_t block_rows(const layout *l)
{
    return (uint64_t)l->threads * l->share * l->strips;
}

/* The bytes of shared memory that the operations take for each row of a tile, at most. */
static size_t staged_size(const lf_program *program)
{
    size_t size = 0;

    for (size_t i = 0; i < program->length; i++)
        if (lf_stage_bytes(&program->code[i]))
            size = LF_MAX(size, lf_ptype_size(program->code[i].type));
    return size;
}

lf_policy lf_policy_for_stage(const lf_program *program, lf_policy policy, unsigned rows)
{
    unsigned items = rows & (0 - rows);

    for (size_t i = 0; i < program->length; i++)
        if (program->code[i].op == &lf_op_gather)
            items = LF_MIN(items, MOST_LOOKUPS);
    while (items * staged_size(program) > THREAD_BYTES / 2)
        items /= 2;
    policy.vector = LF_MIN(policy.vector, items);
    policy.unroll = items / policy.vector;
    return lf_policy_fit(program, policy);
}

static uint64_t adjust(const lf_sink *sink, const lf_program *program, lf_policy *policy)
{
    const layout *l = (const layout *)sink;

    *policy = lf_policy_for_stage(program, *policy, l->share * l->strips);
    policy->threads = l->threads;
    policy->min_blocks = program->length <= 4 ? l->min_blocks : 0;
    return l->args.phase == LF_PHASE_FIRSTS ? UINT64_C(1) << 48 : block_rows(l);
}

static const char *class_of(const lf_ordered *job)
{
    const char *name = job->fold ? job->fold->name : "no_fold";

    if (strcmp(name, "sum_i64") == 0)
        return "WrappingSum<i64>";
    return strcmp(name, "sum_u64") == 0 ? "WrappingSum<u64>" : name;
}

/* The pass over the keys folds one column of stored values itself, which keeps memory busy while
 * blocks wait for the chain. A thread's sums must fit where its keys were, or else be few. */
static bool folds_at_once(const layout *l, const lf_ordered *job)
{
    size_t key_bytes;

    if (job->folded_count != 1 || !lf_node_address(lf_run_fold_input(job->folded)))
        return false;
    key_bytes = lf_ptype_size(job->columns[0]->is.type) * l->share * l->strips;
    return l->share * job->folded->fold->sum_size <= LF_MAX(key_bytes, THREAD_BYTES / 2);
}

static void lay_out(layout *l, const lf_pass *pass, const lf_ordered *job, size_t row_bytes)
{
    const char *fold = class_of(job);
    const bool has_wide_sums = job->fold && job->fold->sum_size > 8 && fold == job->fold->name;
    unsigned rows = 128, resident = has_wide_sums ? 1024 : 1280; /* threads of a multiprocessor */
    char run_fold[64] = "";

    l->threads = 256;
    for (size_t i = 0; i < lf_pass_group_count(pass); i++)
        if (staged_size(&lf_pass_group(pass, i)->program))
            l->threads = 128;
    while (rows * row_bytes > THREAD_BYTES || (job->fold && rows > 32))
        rows /= 2;
    if (job->key_count && l->threads == 256 && rows == 8 && row_bytes <= 12) {
        l->threads = 128; /* more, longer blocks fill the shared memory that these would leave */
        rows = 16;
        resident = 1024;
    }
    if (pass->rows * row_bytes < SMALL_BYTES) /* so that all multiprocessors get a block */
        rows = LF_MAX(rows / 4, LF_MIN(rows, 4));
    l->share = LF_MIN(rows, job->fold ? 32 : 16);
    l->strips = job->fold ? 1 : rows / l->share;
    if (folds_at_once(l, job)) {
        l->args.values = lf_node_address(lf_run_fold_input(job->folded));
        lf_spell_run_fold(run_fold, sizeof run_fold, job->folded);
        resident = 1024;
    }
    l->min_blocks = resident / l->threads;
    l->args.ahead = AHEAD_BYTES / row_bytes / 1024 * 1024;
    snprintf(l->name, sizeof l->name, "Ordered<%zu, %zu, %s, %d, %s, %d, %d, %d, %u, %u%s%s>",
             job->column_count, job->key_count, fold, job->is_exclusive,
             job->measure_size == 0   ? "void"
             : job->measure_size == 4 ? "u32"
                                      : "u64",
             job->gives_ends, l->args.ranks.bits != NULL, job->folded_count && !l->args.values,
             l->share, l->strips, l->args.values ? ", " : "", run_fold);
    l->sink =
        (lf_sink){"sinks/ordered/kernel.cuh", l->name, &l->args, sizeof l->args, .adjust = adjust};
}

void lf_launch_compact(lf_scope *s, lf_pass *pass, size_t size, lf_ranks ranks, uint64_t capacity)
{
    layout l = {
        .args = {.capacity = capacity, .rows = UINT64_MAX, .ranks = ranks, .phase = LF_PHASE_EMIT}};

    lay_out(&l, pass, &(lf_ordered){.column_count = 1}, size);
    lf_plan_launch(s, pass, &l.sink);
}

static void launch(lf_scope *s, lf_pass *pass, layout *l, enum lf_phase phase)
{
    l->args.phase = phase;
    lf_plan_launch(s, pass, &l->sink);
}

static void complete_chain(lf_scope *s, lf_plan *plan, lf_chain chain, const char *fold)
{
    char source[256];

    snprintf(
        source, sizeof source,
        "#include \"sinks/ordered/chain.cuh\"\n\n"
        "extern \"C\" __global__ void lf_kernel(u8 *, Chain<%s> chain) { chain.complete(); }\n",
        fold);
    lf_plan_launch_source(s, plan, source, chain.blocks / 32, 32, &chain, sizeof chain);
}

/* A slot has a pair of words for each word of a sum, and the upper levels add a 31st to the leaves.
 */
static uint64_t pairs_of(uint64_t blocks, const lf_run_fold *carry)
{
    return (blocks + blocks / 31) * (carry ? lf_div_up(carry->sum_size, 8) : 1);
}

lf_chain lf_add_chain(lf_scope *s, const lf_pass *pass, uint64_t rows, const lf_run_fold *carry)
{
    const uint64_t blocks = lf_pass_number(s, pass, rows);

    if (!lf_require(s, blocks <= MOST_BLOCKS, LF_LIMIT,
                    "there are too many rows to keep in order on a GPU"))
        return (lf_chain){0};
    return (lf_chain){lf_plan_scratch(s, pass->plan, 16 * pairs_of(blocks, carry)), (u32)blocks};
}

bool lf_clear_chain(lf_scope *s, lf_plan *plan, lf_chain chain, const lf_run_fold *carry)
{
    const lf_clear_args args = {chain.slots, pairs_of(chain.blocks, carry)};

    if (chain.blocks <= 1)
        return false;
    lf_plan_launch_source(s, plan, "#include \"sinks/ordered/clear.cuh\"\n",
                          (unsigned)lf_div_up(args.pairs, CLEAR_THREADS), CLEAR_THREADS, &args,
                          sizeof args);
    return true;
}

/* `starts` is that of an lf_cut. A thread may OR zeros into the word after the last flag. */
static void add_run_ends(lf_scope *s, lf_plan *plan, lf_ordered_args *args, uint64_t starts)
{
    const uint64_t flag_bytes = (args->rows / 32 + 2) * sizeof(u32);

    args->ends.flags = lf_plan_scratch(s, plan, flag_bytes);
    args->ends.ranks =
        lf_plan_scratch(s, plan, lf_div_up(args->rows, LF_RANKED_ROWS) * sizeof(u64));
    if ((args->shares_words = starts % 32))
        lf_plan_clear(s, plan, args->ends.flags, flag_bytes);
}

void lf_launch_ordered(lf_scope *s, lf_plan *plan, const lf_ordered *job)
{
    const bool gives_lengths = job->measure_size && !job->gives_ends;
    const lf_run_fold *carry = gives_lengths ? lf_run_fold_named("sum", "small") : job->fold;
    lf_pass *pass = lf_pass_new(s, plan);
    lf_node *roots[LF_ORDERED_COLUMNS + 1];
    size_t row_bytes = 0;
    bool is_cleared;
    lf_cut cut;
    layout l = {.args = {.measures = job->measures,
                         .capacity = job->capacity,
                         .most = job->most,
                         .count = job->count,
                         .rows = job->columns[0]->is.length}};

    for (size_t i = 0; i < job->column_count; i++) {
        roots[i] = job->columns[i];
        l.args.targets[i] = job->targets[i];
        row_bytes += lf_ptype_size(roots[i]->is.type);
    }
    if (job->mask)
        roots[job->column_count] = lf_plan_keep(s, plan, job->mask);
    if (job->input_count)
        l.args.input_count = lf_plan_table(s, plan, job->input_count);
    cut = lf_pass_add(s, pass, roots, job->column_count + (job->mask != NULL),
                      (lf_span){.target = job->targets[0]});
    if (!lf_ok(s))
        return;
    lay_out(&l, pass, job, row_bytes);
    l.args.chain = lf_add_chain(s, pass, block_rows(&l), carry);
    l.args.folded.capacity = job->capacity;
    if (l.args.values)
        lf_add_segments(s, plan, job->folded, l.args.chain.blocks, &l.args.folded);
    else if (job->folded_count)
        add_run_ends(s, plan, &l.args, cut.starts);
    if (job->key_count && pass->piece_count > 1) {
        l.args.firsts = lf_plan_scratch(s, plan, 2 * sizeof(i256) * l.args.chain.blocks);
        launch(s, pass, &l, LF_PHASE_FIRSTS);
    }
    is_cleared = lf_clear_chain(s, plan, l.args.chain, carry);
    if (lf_pass_is_one_launch(pass, &l.sink)) {
        launch(s, pass, &l, LF_PHASE_FUSED);
        if (is_cleared)
            lf_plan_overlap(s, plan);
    } else {
        launch(s, pass, &l, LF_PHASE_COUNT);
        complete_chain(s, plan, l.args.chain, gives_lengths ? carry->name : class_of(job));
        launch(s, pass, &l, LF_PHASE_EMIT);
    }
    if (l.args.values)
        lf_launch_join_segments(s, plan, job->folded->fold, &l.args.folded);
    for (size_t i = 0; lf_ok(s) && !l.args.values && i < job->folded_count; i++)
        lf_launch_run_fold(
            s, plan, &job->folded[i],
            (lf_run_fold_args){l.args.ends, l.args.input_count, .capacity = job->capacity});
}
