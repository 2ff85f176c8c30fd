#include "plan/launch.h"

#include <string.h>

/* A kernel starts the loads of all its operations before it uses any. Those of a long program would
 * not fit in registers, so it takes its operations in groups. */
#define MOST_UNGROUPED 64
#define GROUP_OPERATIONS 32

static void write_includes(lf_scope *s, lf_bytes *text, const lf_program *program)
{
    for (size_t i = 0; i < program->length; i++) {
        const char *header = program->code[i].op->header;
        size_t earlier = 0;

        while (earlier < i && strcmp(program->code[earlier].op->header, header) != 0)
            earlier++;
        if (earlier == i)
            lf_bytes_print(s, text, "#include \"%s\"\n", header);
    }
    for (size_t i = 0; i < program->length; i++)
        if (program->code[i].op->define)
            program->code[i].op->define(s, text, &program->code[i]);
}

static void write_class(lf_scope *s, lf_bytes *text, const lf_instr *instr, lf_load load)
{
    if (instr->op == &lf_op_plain && load == LF_LOAD_BULK)
        lf_bytes_print(s, text, "Bulk<%s, %u>", lf_ptype_name(instr->type), instr->args_at);
    else if (instr->op == &lf_op_plain && load == LF_LOAD_SCALAR)
        lf_bytes_print(s, text, "Prefetched<%s>", lf_ptype_name(instr->type));
    else if (instr->op->spell)
        instr->op->spell(s, text, instr);
    else
        lf_bytes_print(s, text, "%s<%s>", instr->op->name, lf_ptype_name(instr->type));
}

static void write_structs(lf_scope *s, lf_bytes *text, const lf_program *program)
{
    lf_bytes_print(s, text, "    struct alignas(16) Piece {\n        lf_span span;\n");
    for (size_t i = 0; i < program->length; i++)
        if (program->code[i].op->args_type)
            lf_bytes_print(s, text, "        %s %sa%zu;\n", program->code[i].op->args_type,
                           program->code[i].is_indirect ? "*" : "", i);
    lf_bytes_print(s, text, "    };\n    static_assert(sizeof(Piece) == %zu);\n\n",
                   program->stride);
    lf_bytes_print(s, text, "    struct Rows {\n");
    for (size_t i = 0; i < program->root_count; i++)
        lf_bytes_print(s, text, "        Tile<%s> r%zu;\n",
                       lf_ptype_name(lf_ptype_bits(lf_root_type(program, i))), i);
    lf_bytes_print(s, text,
                   "\n        template <u32 I> LF_FN const auto &get() const\n        {\n");
    for (size_t i = 0; i < program->root_count; i++)
        lf_bytes_print(s, text, "            if constexpr (I == %zu) return r%zu;\n", i, i);
    lf_bytes_print(s, text, "        }\n    };\n    static constexpr u32 ROOTS = %zu;\n\n",
                   program->root_count);
}

/* For a sink that can move stored rows by itself. */
static void write_stored(lf_scope *s, lf_bytes *text, const lf_program *program)
{
    lf_bytes_print(s, text,
                   "    template <u32 I> LF_FN static auto stored(const Piece &piece)\n    {\n");
    for (size_t i = 0; i < program->root_count; i++)
        if (program->code[program->roots[i]].op->stored)
            lf_bytes_print(s, text, "        if constexpr (I == %zu) return piece.a%u.data;\n", i,
                           program->roots[i]);
    lf_bytes_print(s, text, "    }\n\n");
}

static void write_operations(lf_scope *s, lf_bytes *text, const lf_program *program, size_t first,
                             size_t end, lf_load load)
{
    for (size_t i = first; i < end; i++) {
        lf_bytes_print(s, text, "        const ");
        write_class(s, text, &program->code[i], load);
        if (program->code[i].op->args_type)
            lf_bytes_print(s, text, " op%zu(w, %spiece.a%zu);\n", i,
                           program->code[i].is_indirect ? "*" : "", i);
        else
            lf_bytes_print(s, text, " op%zu{};\n", i);
    }
    for (size_t i = first; i < end; i++) {
        lf_bytes_print(s, text, "        const auto v%zu = op%zu(w", i, i);
        for (size_t k = 0; k < program->code[i].input_count; k++)
            lf_bytes_print(s, text, ", v%u", program->code[i].inputs[k]);
        lf_bytes_print(s, text, ");\n");
    }
}

static void write_eval(lf_scope *s, lf_bytes *text, const lf_program *program, lf_load load)
{
    const size_t step = program->length > MOST_UNGROUPED ? GROUP_OPERATIONS : MOST_UNGROUPED;

    lf_bytes_print(s, text,
                   "    LF_FN static Rows eval(const Warp &w, const Piece &piece)\n    {\n");
    for (size_t i = 0; i < program->length; i += step)
        write_operations(s, text, program, i, LF_MIN(i + step, program->length), load);
    lf_bytes_print(s, text, "        return {");
    for (size_t i = 0; i < program->root_count; i++)
        lf_bytes_print(s, text, "%sv%u", i ? ", " : "", program->roots[i]);
    lf_bytes_print(s, text, "};\n    }\n");
}

void lf_write_kernel(lf_scope *s, lf_bytes *text, const lf_program *program, const lf_sink *sink,
                     lf_policy policy, bool lone_piece)
{
    lf_bytes_print(s, text,
                   "constexpr unsigned THREADS = %u, VECTOR = %u, UNROLL = %u, MIN_BLOCKS = %u;\n"
                   "constexpr bool LONE_PIECE = %s;\n\n#include \"%s\"\n",
                   policy.threads, policy.vector, policy.unroll, policy.min_blocks,
                   lone_piece ? "true" : "false", sink->header);
    write_includes(s, text, program);
    lf_bytes_print(s, text, "\nstruct Program {\n");
    write_structs(s, text, program);
    write_stored(s, text, program);
    write_eval(s, text, program, policy.load);
    lf_bytes_print(s, text, "};\n\nusing Sink = %s;\n\n#include \"cuda/device/kernel.cuh\"\n",
                   sink->name);
}
