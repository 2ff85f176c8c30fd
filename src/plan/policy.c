#include "plan/policy.h"

#include <stdio.h>
#include <stdlib.h>

/* Of a block's 48 KiB. Stages of all widths together take under twice the widest. */
#define MOST_STAGED_BYTES 16384

unsigned lf_widest_vector(const lf_program *program, bool writes_roots)
{
    size_t widest = 1;

    for (size_t i = 0; i < program->length; i++)
        if (program->code[i].op->is_aligned)
            widest = LF_MAX(widest, lf_ptype_size(program->code[i].type));
    for (size_t i = 0; writes_roots && i < program->root_count; i++)
        widest = LF_MAX(widest, lf_ptype_size(program->code[program->roots[i]].type));
    return widest < 16 ? 16 / (unsigned)widest : 1;
}

lf_policy lf_policy_fit(const lf_program *program, lf_policy policy)
{
    size_t most_items = 64, staged_size = 0;

    for (size_t i = 0; i < program->length; i++) {
        const lf_instr *instr = &program->code[i];

        most_items = LF_MIN(most_items, 256 / lf_ptype_size(instr->type));
        if (instr->op == &lf_op_rank) {
            most_items = LF_MIN(most_items, 32);
            staged_size = LF_MAX(staged_size, 1);
        }
        if (instr->op->divergent)
            most_items = 1;
        if (instr->op->staged)
            staged_size = LF_MAX(staged_size, lf_ptype_size(instr->type));
    }
    if (program->length > 32) /* long programs need their registers, and compile slowly */
        most_items = LF_MIN(most_items, program->length > 128 ? 1 : 4);
    policy.vector = (unsigned)LF_MIN(policy.vector, most_items);
    policy.unroll = (unsigned)LF_MIN(policy.unroll, most_items / policy.vector);
    while (policy.threads > 32 && lf_policy_block_rows(policy) * staged_size > MOST_STAGED_BYTES)
        policy.threads /= 2;
    return policy;
}

lf_policy lf_policy_choose(const lf_context *context, const lf_program *program, unsigned vector,
                           uint64_t rows)
{
    lf_policy policy = {128, vector, vector == 1 ? 8 : 4, 0};
    const char *forced = getenv("LANEFOLD_POLICY");

    if (forced)
        sscanf(forced, "%u,%u,%u", &policy.threads, &policy.unroll, &policy.min_blocks);
    return lf_policy_fit(program, policy);
}
