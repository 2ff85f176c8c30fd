/* Plans the passes of a fold. Their halves are fold.cuh and fold_cpu.c. */
#include "sinks/aggregate/fold.h"

#include "cuda/gpu.h"
#include "plan/cpu_executor.h"
#include "plan/launch.h"
#include "rewrite/range.h"

/* A block of 2^13 rows pays for the merge at its end, and one of 2^24 still fits 32-bit counts. */
#define LEAST_BLOCK_SHIFT 13
#define MOST_SLOT_SHIFT 24
#define BLOCKS_PER_MULTIPROCESSOR 32

/* A thread holds at most 64 values of a tile, and as many below this bound add up in an i32. */
#define SMALL_BOUND (1 << 25)

static unsigned root_of(lf_fold *fold, lf_node *tree)
{
    unsigned root = 0;

    if (!tree)
        return LF_NO_ROOT;
    while (root < fold->root_count && fold->roots[root] != tree)
        root++;
    if (root == fold->root_count)
        fold->roots[fold->root_count++] = tree;
    return root;
}

lf_term lf_fold_term(lf_fold *fold, unsigned kind, lf_node *values, lf_node *mask)
{
    const unsigned values_root = root_of(fold, values);

    return (lf_term){kind, values ? values->is.type : LF_U8, values_root, root_of(fold, mask)};
}

unsigned lf_fold_block_shift(const lf_gpu *gpu, uint64_t rows, unsigned most)
{
    const uint64_t most_blocks = (uint64_t)gpu->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    unsigned shift = LEAST_BLOCK_SHIFT;

    while (shift < most && rows >> shift > most_blocks)
        shift++;
    return shift;
}

/* Gives the pieces of `pass` their slots, from `first` on. Returns the slot after them. */
static uint64_t number_slots(const lf_pass *pass, uint64_t first, uint64_t slot_rows)
{
    for (size_t g = 0; g < lf_pass_group_count(pass); g++) {
        for (size_t i = 0; i < lf_group_size(lf_pass_group(pass, g)); i++) {
            lf_span *span = lf_group_piece(lf_pass_group(pass, g), i);

            span->first_block = first;
            first += lf_div_up(span->rows, slot_rows);
        }
    }
    return first;
}

/* With no output to wait for, unpacking is most of the work. So it gets the fastest code that suits
 * all pieces of the group, which makes no more groups. */
static void specialize(lf_group *group)
{
    for (size_t i = 0; i < group->program.length; i++) {
        lf_instr *instr = (lf_instr *)&group->program.code[i];
        unsigned fields = UINT16_MAX;

        if (instr->op != &lf_op_bitpacked)
            continue;
        for (size_t k = 0; k < lf_group_size(group); k++) {
            const void *args = (char *)lf_group_piece(group, k) + instr->args_at;

            fields = LF_MIN(fields, lf_bitpacked_fields(instr->type, args));
        }
        instr->variant = (uint16_t)fields;
    }
}

static bool unpacks(const lf_program *program)
{
    for (size_t i = 0; i < program->length; i++)
        if (program->code[i].op == &lf_op_bitpacked)
            return true;
    return false;
}

void lf_fold_specialize(const lf_pass *pass)
{
    for (size_t i = 0; i < lf_pass_group_count(pass); i++)
        specialize(lf_pass_group(pass, i));
}

lf_policy lf_fold_policy(const lf_program *program, lf_policy policy)
{
    if (unpacks(program) && policy.vector > 1) /* longer tiles share more of their loads */
        policy.unroll = 8;
    return lf_policy_fit(program, policy);
}

static uint64_t adjust(const lf_sink *sink, const lf_program *program, lf_policy *policy)
{
    *policy = lf_fold_policy(program, *policy);
    return UINT64_C(1) << ((const lf_fold_args *)sink->args)->slot_shift;
}

/* A filtered sum of a few packed bits is bound by the GPU's logic unit, which this form spares. */
static bool is_small_sum(lf_ranges *ranges, const lf_fold *fold, const lf_term *term)
{
    return term->kind == LF_TERM_SUM && term->mask != LF_NO_ROOT &&
           lf_ptype_size(term->type) == 4 &&
           lf_range_holds((lf_bounds){-SMALL_BOUND, SMALL_BOUND - 1},
                          lf_range_of(ranges, fold->roots[term->values]));
}

/* Beside such a sum, counting the rows of its mask is cheaper than asking whether there is any. */
static unsigned kind_on_gpu(lf_ranges *ranges, const lf_fold *fold, const lf_term *term)
{
    for (size_t i = 0; term->kind == LF_TERM_ANY && i < fold->term_count; i++)
        if (fold->terms[i].mask == term->mask && is_small_sum(ranges, fold, &fold->terms[i]))
            return LF_TERM_COUNT;
    return term->kind;
}

static void launch(lf_scope *s, lf_pass *pass, const lf_fold *fold, lf_fold_args args)
{
    static const char *const kinds[] = {"ANY", "COUNT", "SUM", "FLOAT_SUM", "MIN", "MAX"};
    lf_bytes *name = lf_bytes_new(s);
    lf_ranges *ranges = lf_ranges_new(s);

    for (size_t i = 0; lf_ok(s) && i < fold->term_count; i++) {
        const lf_term *term = &fold->terms[i];

        lf_bytes_print(s, name, "%sTerm<%zu, LF_TERM_%s, %s, %d, %d>", i ? ", " : "Fold<", i,
                       kinds[kind_on_gpu(ranges, fold, term)],
                       is_small_sum(ranges, fold, term) ? "Small" : lf_ptype_name(term->type),
                       (int)term->values, (int)term->mask);
    }
    lf_bytes_print(s, name, ">");
    lf_fold_specialize(pass);
    if (lf_ok(s))
        lf_plan_launch(s, pass,
                       &(lf_sink){"sinks/aggregate/fold.cuh", name->data, &args, sizeof args,
                                  .adjust = adjust});
}

lf_fold_args lf_plan_fold(lf_scope *s, lf_plan *plan, const lf_fold *fold)
{
    const lf_gpu *gpu = plan->context->gpu;
    lf_fold_args args = {0};
    lf_fold halves[2] = {0};
    lf_pass *passes[2];
    uint64_t shifts[2];

    if (fold->term_count == 0)
        return args;
    lf_fold_split(s, fold, &halves[0], &halves[1]);
    for (size_t i = 0; i < 2; i++) {
        passes[i] = lf_pass_new(s, plan);
        if (halves[i].root_count)
            lf_pass_add(s, passes[i], halves[i].roots, halves[i].root_count, (lf_span){0});
        if (!lf_ok(s))
            return args;
        shifts[i] = gpu ? lf_fold_block_shift(gpu, passes[i]->rows, MOST_SLOT_SHIFT) : 0;
        args.slots = number_slots(passes[i], args.slots,
                                  gpu ? UINT64_C(1) << shifts[i] : lf_cpu_part_rows(passes[i]));
    }
    args.totals = lf_plan_scratch(s, plan, args.slots * fold->term_count * sizeof(lf_total));
    for (size_t i = 0; lf_ok(s) && i < 2; i++) {
        args.slot_shift = shifts[i];
        if (passes[i]->rows)
            (gpu ? launch : lf_fold_on_cpu)(s, passes[i], &halves[i], args);
    }
    return args;
}
