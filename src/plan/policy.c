#include "plan/policy.h"

#include "cuda/gpu.h"

/* Of a block's 48 KiB. Stages of all widths together take under twice the widest. */
#define MOST_STAGED_BYTES 16384
#define MOST_BULK_BYTES 40960

unsigned lf_widest_vector(const lf_program *program, bool writes_roots)
{
    size_t widest = 1;

    for (size_t i = 0; i < program->length; i++)
        if (program->code[i].op->is_aligned)
            widest = LF_MAX(widest, lf_ptype_size(program->code[i].type));
    for (size_t i = 0; writes_roots && i < program->root_count; i++)
        widest = LF_MAX(widest, lf_ptype_size(lf_root_type(program, i)));
    return widest < 16 ? 16 / (unsigned)widest : 1;
}

size_t lf_widest_stage(const lf_program *program)
{
    size_t widest = 0;

    for (size_t i = 0; i < program->length; i++)
        widest = LF_MAX(widest, lf_stage_bytes(&program->code[i]));
    return widest;
}

size_t lf_root_registers(const lf_program *program)
{
    size_t registers = 0;

    for (size_t i = 0; i < program->root_count; i++)
        registers += lf_div_up(lf_ptype_size(lf_root_type(program, i)), 4);
    return registers;
}

lf_policy lf_policy_fit(const lf_program *program, lf_policy policy)
{
    const size_t staged_size = lf_widest_stage(program);
    size_t most_items = 64;

    for (size_t i = 0; i < program->length; i++) {
        const lf_instr *instr = &program->code[i];

        most_items = LF_MIN(most_items, 256 / lf_ptype_size(instr->type));
        if (instr->op->stages_flags) /* A lane packs its flags into one word. */
            most_items = LF_MIN(most_items, 32);
        if (instr->op->divergent)
            most_items = 1;
    }
    if (program->length > 32) { /* long programs need their registers, and compile slowly */
        most_items = LF_MIN(most_items, program->length > 128 ? 1 : 4);
        policy.threads = LF_MIN(policy.threads, 256);
    }
    policy.vector = (unsigned)LF_MIN(policy.vector, most_items);
    policy.unroll = (unsigned)LF_MIN(policy.unroll, most_items / policy.vector);
    while (policy.threads > 32 && lf_policy_block_rows(policy) * staged_size > MOST_STAGED_BYTES)
        policy.threads /= 2;
    return policy;
}

lf_policy lf_policy_default(const lf_program *program, unsigned vector)
{
    return lf_policy_fit(program, (lf_policy){128, vector, vector == 1 ? 8 : 4});
}

/* The later kinds of work hold more in flight, so any operation of theirs decides. */
static lf_work work_of(const lf_program *program, bool aligned, uint64_t bytes)
{
    lf_work work = LF_WORK_PLAIN;
    size_t inputs = 0;

    for (size_t i = 0; i < program->length; i++) {
        const lf_op *op = program->code[i].op;

        inputs += op == &lf_op_plain;
        work = LF_MAX(work, op == &lf_op_rank                             ? LF_WORK_RUNS
                            : op == &lf_op_gather                         ? LF_WORK_LOOKUP
                            : op == &lf_op_patch                          ? LF_WORK_PATCHED
                            : op == &lf_op_bitpacked || op == &lf_op_bits ? LF_WORK_PACKED
                                                                          : LF_WORK_PLAIN);
    }
    if (work != LF_WORK_PLAIN)
        return work;
    work = !aligned ? LF_WORK_UNALIGNED : bytes < LF_SMALL_BYTES ? LF_WORK_SMALL : LF_WORK_PLAIN;
    return work + (lf_work)LF_MIN(LF_MAX(inputs, 1), 3) - 1;
}

/* Each plain input has a stage of its own for the bulk copy, with room for a misaligned start. */
static lf_policy fit_bulk(const lf_program *program, lf_policy policy)
{
    for (; policy.threads >= 32; policy.threads /= 2) {
        size_t bytes = 0;

        for (size_t i = 0; i < program->length; i++)
            if (program->code[i].op == &lf_op_plain)
                bytes += lf_policy_block_rows(policy) * lf_ptype_size(program->code[i].type) +
                         (size_t)policy.threads / 32 * 128;
        if (bytes <= MOST_BULK_BYTES)
            return policy;
    }
    return lf_policy_default(program, policy.vector);
}

lf_policy lf_policy_tuned(const lf_context *context, const lf_program *program, unsigned vector,
                          uint64_t rows)
{
    const unsigned widest = lf_widest_vector(program, true),
                   width = 4 - (unsigned)__builtin_ctz(widest);
    const lf_work work = work_of(program, vector == widest, rows << width);
    const lf_setting setting = context->tuning.of[work][width];
    lf_policy policy = {setting.threads, vector, setting.unroll, 0, setting.load};

    if (work >= LF_WORK_PACKED && vector != widest)
        return lf_policy_default(program, vector);
    if (work >= LF_WORK_PACKED || (policy.load == LF_LOAD_BULK && context->gpu->capability < 90))
        policy.load = LF_LOAD_VECTOR;
    if (policy.load == LF_LOAD_SCALAR)
        policy.vector = 1;
    policy = lf_policy_fit(program, policy);

    /* Left to choose, the compiler saves registers by issuing these loads one after another. */
    if (work == LF_WORK_PATCHED && width < 2 && program->length <= 4 && policy.unroll <= 4)
        policy.min_blocks = LF_MIN(1024 / policy.threads, 16);
    return policy.load == LF_LOAD_BULK ? fit_bulk(program, policy) : policy;
}
