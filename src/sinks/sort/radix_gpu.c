/* The radix sort on a GPU: one histogram of all digits, and then a pass for each digit that is not
 * the same in all keys. The device halves are histogram.cuh and scatter.cuh. */
#include "cuda/gpu.h"
#include "plan/launch.h"
#include "runtime/transfer.h"
#include "sinks/ordered/ordered.h"
#include "sinks/sort/args.h"
#include "sinks/sort/radix.h"

#include <stdio.h>

/* A narrower digit is quicker to rank, and its keys leave in longer runs. */
#define DIGIT_BITS 8
#define NARROW_DIGIT_BITS 6

#define HISTOGRAM_THREADS 256

/* A block takes at least this many. It is a multiple of the tiles of any warps. */
#define HISTOGRAM_LEAST_ROWS 16384

#define HISTOGRAM_WAVES 32

/* The shape of a scatter. Its stage and its counts must fit 48 KiB of shared memory. */
#define THREADS 256
#define SHARE 32
#define MIN_BLOCKS 2

typedef struct sorting {
    lf_context *context;
    lf_stream stream;
    lf_node *keys; /* by row of the next pass */
    uint64_t count;
    unsigned digits, digit_bits;
    u32 counts[LF_MOST_DIGITS][LF_MOST_RADIX];
} sorting;

static uint64_t shape_histogram(const lf_sink *sink, const lf_program *program, lf_policy *policy)
{
    policy->threads = HISTOGRAM_THREADS;
    *policy = lf_policy_fit(program, *policy);
    return ((const lf_histogram_args *)sink->args)->block_rows;
}

static uint64_t shape_scatter(const lf_sink *sink, const lf_program *program, lf_policy *policy)
{
    policy->vector = LF_MIN(policy->vector, SHARE);
    policy->unroll = LF_MIN(policy->unroll, SHARE / policy->vector);
    policy->threads = THREADS;
    policy->min_blocks = MIN_BLOCKS;
    return (uint64_t)THREADS * SHARE;
}

static lf_pass *pass_over(lf_scope *s, lf_plan *plan, lf_node *keys)
{
    lf_pass *pass = lf_pass_new(s, plan);

    lf_pass_add(s, pass, &keys, 1, (lf_span){0});
    return pass;
}

/* Whether a scatter can compute the keys by itself. Its blocks must start in the order of their
 * rows and be mostly full, and it has no shared memory and few registers to spare. */
static bool can_fuse(const lf_pass *pass)
{
    enum { MOST_INSTRUCTIONS = 16 };
    const lf_program *program = &lf_pass_group(pass, 0)->program;

    for (size_t i = 0; i < program->length; i++) {
        const lf_instr *instr = &program->code[i];

        if (i == MOST_INSTRUCTIONS || lf_stage_bytes(instr) || instr->op->divergent)
            return false;
    }
    return pass->piece_count <= lf_div_up(pass->rows, (uint64_t)THREADS * SHARE) &&
           lf_pass_is_one_launch(pass, &(lf_sink){0});
}

/* Fills in the counts, and stores the keys if they cannot be fused or `must_store` says so. */
static void count_digits(lf_scope *s, sorting *job, bool must_store)
{
    const uint64_t blocks = (uint64_t)HISTOGRAM_WAVES * job->context->gpu->multiprocessors;
    lf_plan *plan = lf_plan_once(s, job->context, job->stream);
    lf_pass *pass = pass_over(s, plan, job->keys);
    const lf_histogram_args args = {lf_plan_scratch(s, plan, sizeof job->counts), job->digits,
                                    job->digit_bits,
                                    lf_round_up(job->count / blocks + 1, HISTOGRAM_LEAST_ROWS)};

    if (lf_ok(s) && (must_store || !can_fuse(pass))) {
        job->keys = lf_node_over(s, plan, job->keys->is.type, lf_plan_table(s, plan, job->keys),
                                 job->count);
        pass = pass_over(s, plan, job->keys);
    }
    lf_plan_clear(s, plan, args.counts, sizeof job->counts);
    lf_plan_launch(s, pass,
                   &(lf_sink){"sinks/sort/histogram.cuh", "Histogram", &args, sizeof args,
                              .adjust = shape_histogram});
    if (lf_plan_execute(s, lf_plan_seal(s, plan), job->stream))
        lf_copy_to_host(s, job->context, job->counts, args.counts, sizeof job->counts);
}

/* Lists the digits that differ between keys, from the lowest up. Returns how many there are. */
static unsigned list_varying(const sorting *job, unsigned *digits)
{
    unsigned listed = 0;

    for (unsigned digit = 0; digit < job->digits; digit++) {
        bool varies = true;

        for (size_t value = 0; value < LF_MOST_RADIX; value++)
            varies &= job->counts[digit][value] != job->count;
        if (varies)
            digits[listed++] = digit;
    }
    return listed;
}

/* `args` says what to read and where to write. The rest of it is filled in here. */
static void plan_scatter(lf_scope *s, lf_plan *plan, const sorting *job, unsigned digit,
                         lf_scatter_args args)
{
    lf_pass *pass = pass_over(s, plan, job->keys);
    const uint64_t blocks = lf_pass_number(s, pass, (uint64_t)THREADS * SHARE);
    const uint64_t progress_bytes = blocks * sizeof(u32) << job->digit_bits;
    char name[64];

    for (size_t value = 1; value < LF_MOST_RADIX; value++)
        args.starts[value] = args.starts[value - 1] + job->counts[digit][value - 1];
    args.last_row = (u32)job->count - 1;
    args.progress = lf_plan_scratch(s, plan, progress_bytes);
    snprintf(name, sizeof name, "Scatter<%u, %s, %d>", job->digit_bits,
             args.rows ? "true" : "false", SHARE);
    lf_plan_clear(s, plan, args.progress, progress_bytes);
    lf_plan_launch(
        s, pass,
        &(lf_sink){"sinks/sort/scatter.cuh", name, &args, sizeof args, .adjust = shape_scatter});
}

static lf_ptype type_for(unsigned bits)
{
    return bits > 16 ? LF_U32 : bits > 8 ? LF_U16 : LF_U8;
}

/* Passes take turns in two buffers of keys and two of rows, so that the last writes the result. */
static lf_node *move_rows(lf_scope *s, sorting *job, const u32 *order)
{
    unsigned digits[LF_MOST_DIGITS], dropped = 0;
    const unsigned passes = lf_ok(s) ? list_varying(job, digits) : 0;
    lf_plan *plan = passes ? lf_plan_once(s, job->context, job->stream) : NULL;
    lf_buffer *result = plan ? lf_plan_buffer(s, plan, job->count * sizeof(u32)) : NULL;
    u32 *spare = result && passes > 1 ? lf_plan_scratch(s, plan, result->size) : NULL;
    void *keys[2] = {0};

    if (!result)
        return NULL;
    for (unsigned i = 0; lf_ok(s) && i < passes; i++) {
        const lf_ptype rest = type_for((digits[passes - 1] - digits[i]) * job->digit_bits);
        lf_scatter_args args = {.rows = order,
                                .rows_out = (passes - i) % 2 ? (u32 *)result->data : spare,
                                .key_size = i + 1 < passes ? lf_ptype_size(rest) : 0,
                                .shift = (digits[i] - dropped) * job->digit_bits};

        if (args.key_size && !keys[i % 2])
            keys[i % 2] = lf_plan_scratch(s, plan, job->count * args.key_size);
        args.keys_out = keys[i % 2];
        plan_scatter(s, plan, job, digits[i], args);
        if (args.key_size)
            job->keys = lf_node_over(s, plan, rest, keys[i % 2], job->count);
        order = args.rows_out;
        dropped = digits[i] + 1;
    }
    lf_plan_execute(s, lf_plan_seal(s, plan), job->stream);
    return lf_node_plain(s, LF_U32, result, job->count);
}

lf_node *lf_radix_sort_gpu(lf_scope *s, lf_context *context, lf_radix_job job, lf_stream stream)
{
    sorting sort = {context, stream, job.keys, job.keys->is.length,
                    lf_div_up(job.bits, DIGIT_BITS)};

    sort.digit_bits = job.bits <= sort.digits * NARROW_DIGIT_BITS ? NARROW_DIGIT_BITS : DIGIT_BITS;
    if (job.order)
        sort.keys = lf_node_gather(s, job.order, job.keys);
    count_digits(s, &sort, job.order != NULL);
    return move_rows(s, &sort, job.order ? lf_node_address(job.order) : NULL);
}
