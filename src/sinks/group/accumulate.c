/* Plans the passes of accumulate.h. Their halves are accumulate.cuh and accumulate_cpu.c. */
#include "sinks/group/accumulate.h"

#include "cuda/gpu.h"
#include "plan/launch.h"
#include "rewrite/pushdown.h"
#include "sinks/aggregate/fold.h"

/* A block has 48 KiB of shared memory: for its cells, a descriptor, and the stages of operations,
 * which together take under twice the widest. */
#define MOST_STAGE_BYTES 8192
#define SHARED_WORDS ((49152 - LF_MOST_SHARED_PIECE_BYTES - 2 * MOST_STAGE_BYTES) / 4)

#define BLOCK_THREADS 256

/* Finding its way into each packed column costs a thread as much as five rows do. So it takes more
 * rows at once than other sinks allow a long program, as far as its registers go. */
#define LONGEST_UNROLLED 64
#define MOST_ROOT_REGISTERS 80
#define PROBE_REGISTERS 6

/* Blocks of partitioned rows are shorter, so that all that run at once cover only a part or two. */
#define PARTITIONED_BLOCK_SHIFT 12

/* The time that a row takes, in simple instructions of its program. */
#define GLOBAL_UPDATE_WORK 64
#define COSTLY_WORK 16
#define GATHER_WORK 4
#define MOST_ROUNDS 8

/* Clearing and merging this many slots for each CPU thread costs less than any contention. */
#define ALWAYS_PRIVATE_SLOTS 65536

static unsigned shared_words(const lf_cell_term *term)
{
    const bool is_short = lf_range_holds(lf_range_of_type(LF_I16), term->range);

    if (term->kind == LF_CELL_SUM)
        return is_short ? 1 : 2;
    return term->values->is.type == LF_U64 ? 2 : 1;
}

static uint64_t adjust(const lf_sink *sink, const lf_program *program, lf_policy *policy)
{
    const size_t staged = lf_widest_stage(program);
    size_t registers = lf_root_registers(program);

    for (size_t i = 0; i < program->length; i++)
        registers += program->code[i].op->costly ? PROBE_REGISTERS : 0;
    *policy = lf_fold_policy(program, *policy);
    if (policy->vector * policy->unroll == 4 && program->length <= LONGEST_UNROLLED)
        policy->unroll *= 2;
    policy->threads = BLOCK_THREADS;
    policy->min_blocks = program->length <= LONGEST_UNROLLED ? 2 : 0;
    while (policy->unroll > 1 &&
           (registers * policy->vector * policy->unroll > MOST_ROOT_REGISTERS ||
            lf_policy_block_rows(*policy) * staged > MOST_STAGE_BYTES))
        policy->unroll /= 2;
    while (policy->threads > 32 && lf_policy_block_rows(*policy) * staged > MOST_STAGE_BYTES)
        policy->threads /= 2;
    return UINT64_C(1) << ((const lf_accumulate_args *)sink->args)->block_shift;
}

typedef struct accumulation {
    lf_cell_layout layout;
    unsigned words;  /* of a slot in shared memory */
    unsigned rounds; /* in which all slots would get cells there; 0 if that cannot pay */
    unsigned block_shift;
    bool is_wide;
} accumulation;

static unsigned shared_entries(unsigned words_of_entry)
{
    return SHARED_WORDS / words_of_entry / 32 * 32;
}

static size_t work_of(const lf_program *program)
{
    size_t work = 0;

    for (const lf_instr *instr = program->code; instr < program->code + program->length; instr++)
        work += instr->op->costly || instr->op->divergent ? COSTLY_WORK
                : instr->op == &lf_op_gather              ? GATHER_WORK
                                                          : 1;
    return work;
}

/* Each round evaluates the rows anew, while a cache sends most of them to global memory. */
static enum lf_sharing sharing_for(const lf_pass *pass, const accumulation *job)
{
    size_t work = 0, updates = 0;

    if (job->rounds <= 1)
        return job->rounds ? LF_SHARE_ALL : LF_SHARE_CACHE;
    for (size_t i = 0; i < lf_pass_group_count(pass); i++)
        work = LF_MAX(work, work_of(&lf_pass_group(pass, i)->program));
    for (size_t i = 0; i < job->layout.count; i++)
        updates += job->layout.columns[i].kind != LF_CELL_FLAG;
    return (job->rounds - 1) * work <= LF_MAX(updates, 1) * GLOBAL_UPDATE_WORK ? LF_SHARE_ROUNDS
                                                                               : LF_SHARE_CACHE;
}

static void launch(lf_scope *s, lf_pass *pass, const accumulation *job, const lf_cells *cells)
{
    static const char *const kinds[] = {"SUM", "MAX", "FLAG"};
    static const char *const sharings[] = {"ALL", "ROUNDS", "CACHE"};
    const enum lf_sharing sharing = sharing_for(pass, job);
    const lf_accumulate_args args = {cells, job->block_shift};
    unsigned words = 0;
    lf_bytes *name = lf_bytes_new(s);

    lf_bytes_print(s, name, "Accumulate<%u, LF_SHARE_%s",
                   shared_entries(job->words + (sharing == LF_SHARE_CACHE)), sharings[sharing]);
    for (size_t i = 0; i < job->layout.count; words += job->layout.columns[i++].words) {
        const struct lf_cell_column *column = &job->layout.columns[i];

        lf_bytes_print(s, name, ", Cell<%zu, LF_CELL_%s, %s, %u, %u, %u>", i + 1,
                       kinds[column->kind], lf_ptype_name(column->type), column->words, words,
                       column->at);
    }
    lf_bytes_print(s, name, ">");
    lf_fold_specialize(pass);
    if (lf_ok(s))
        lf_plan_launch(s, pass,
                       &(lf_sink){"sinks/group/accumulate.cuh", name->data, &args, sizeof args,
                                  .adjust = adjust});
}

static lf_buffer *plan_pass(lf_scope *s, lf_plan *plan, const lf_sink_job *job, lf_node **trees,
                            const void *cells)
{
    const accumulation *own = job->arg;
    lf_pass *pass = lf_pass_new(s, plan);

    plan->is_wide = own->is_wide;
    lf_push_down_trees(s, trees, job->count, NULL);
    lf_plan_input_trees(s, plan, trees, job->count);
    lf_pass_add(s, pass, trees, job->count, (lf_span){0});
    if (lf_ok(s) && plan->context->gpu)
        launch(s, pass, own, cells);
    else if (lf_ok(s))
        lf_accumulate_on_cpu(s, pass, &own->layout, cells);
    return NULL;
}

/* Lanes that update one cell take turns, so with few slots each gets a copy of its own. Rounds are
 * not for rows that may mostly be left out, since those cost a cache nothing. */
static void arrange_on_gpu(const lf_gpu *gpu, accumulation *job, lf_cells *cells, uint64_t rows,
                           lf_row_hint hint)
{
    const uint64_t entries = shared_entries(job->words) - 32; /* less one for each lane */
    const uint64_t slots = cells->slots, rounds = LF_MAX(lf_div_up(slots, entries), 1);

    job->rounds = rounds <= (hint == LF_ROWS_ALL_COUNT ? MOST_ROUNDS : 1) ? (unsigned)rounds : 0;
    job->block_shift = hint == LF_ROWS_PARTITIONED
                           ? PARTITIONED_BLOCK_SHIFT
                           : lf_fold_block_shift(gpu, rows, LF_MOST_BLOCK_SHIFT);
    while (cells->copies < 5 && slots << (cells->copies + 1) <= entries)
        cells->copies++;
}

/* Each thread has a copy, unless clearing and merging those would take longer than the rows do, or
 * the copies of all passes would take much of the memory. */
static uint32_t copies_on_cpu(const lf_executor *e, const lf_cells *cells, uint64_t rows)
{
    const uint64_t threads = lf_threads_count(e->context->threads);

    return threads * cells->slots <= LF_MAX(rows / 2, ALWAYS_PRIVATE_SLOTS) &&
                   e->held + threads * cells->copy_bytes <= e->limit / 4
               ? (uint32_t)threads
               : 1;
}

void lf_accumulate_pass(lf_scope *s, lf_executor *e, lf_node *slots, uint32_t slot_count,
                        lf_cell_term *const *terms, size_t count, lf_row_hint hint)
{
    static const lf_ptype cell_types[] = {LF_I64, LF_U64, LF_U8};
    const uint64_t rows = (uint64_t)slot_count + 1;
    lf_cells cells = {.stride = lf_round_up(rows, 64), .slots = slot_count};
    lf_node *trees[1 + LF_MOST_CELL_TERMS] = {slots};
    accumulation own = {{count}, .is_wide = e->is_wide};
    lf_bytes *key = lf_bytes_new(s);
    lf_sink_job job = {plan_pass, &own, trees, 1 + count, key, &cells, sizeof cells};
    lf_buffer *columns;
    unsigned bytes = 0;

    for (size_t i = 0; i < count; bytes += lf_cell_bytes(terms[i++]->kind)) {
        trees[1 + i] = terms[i]->values;
        own.layout.columns[i] = (struct lf_cell_column){terms[i]->kind, trees[1 + i]->is.type,
                                                        bytes, shared_words(terms[i])};
        own.words += own.layout.columns[i].words;
    }
    cells.copy_bytes = cells.stride * bytes;
    if (e->context->gpu)
        arrange_on_gpu(e->context->gpu, &own, &cells, slots->is.length, hint);
    else
        cells.copies = copies_on_cpu(e, &cells, slots->is.length);
    lf_bytes_add(s, key, &own.layout, sizeof own.layout);
    lf_bytes_add(s, key, &own.rounds, sizeof own.rounds);
    job.cleared = columns =
        lf_executor_allocate(s, e, cells.copy_bytes * (e->context->gpu ? 1 : cells.copies));
    if (!columns)
        return;
    cells.columns = (u8 *)columns->data;
    lf_run_job(s, e->context, &job, e->memo, e->stream);
    if (!e->context->gpu)
        lf_merge_cells(s, e->context, &own.layout, &cells);
    columns = lf_settle(s, e, columns, rows);
    for (size_t i = 0; i < count; i++) {
        lf_buffer *column = lf_buffer_part(s, columns, own.layout.columns[i].at * cells.stride,
                                           lf_cell_bytes(terms[i]->kind) * rows);

        terms[i]->cells = lf_node_plain(s, cell_types[terms[i]->kind], column, rows);
    }
}

void lf_accumulate(lf_scope *s, lf_executor *e, lf_node *slots, uint32_t slot_count,
                   lf_cell_term *const *terms, size_t count)
{
    for (size_t first = 0; lf_ok(s) && first < count; first += LF_MOST_CELL_TERMS)
        lf_accumulate_pass(s, e, slots, slot_count, terms + first,
                           LF_MIN(count - first, LF_MOST_CELL_TERMS), LF_ROWS_ANY);
}
