/* Turning trees into the instructions of bytecode.h. */
#pragma once

#include "plan/plan.h"
#include "sinks/take/bytecode.h"

typedef struct lf_compiler {
    lf_object object;
    lf_plan *plan;
    bool needs_plan; /* the bytecode reads a table that the plan must decode first */
    lf_bytes insns, directory;
    lf_map costs;   /* (node, 0) to the instructions that a row of it takes */
    lf_map entries; /* (node, where it stands) to its first instruction */
} lf_compiler;

/* `plan` may be NULL. The bytecode is then of no use if `needs_plan` comes to be set. */
lf_compiler *lf_compiler_new(lf_scope *s, lf_plan *plan);

/* Can the interpreter do all of `tree`? Any part that it cannot do becomes a table. */
bool lf_is_interpretable(lf_scope *s, lf_compiler *compiler, const lf_node *tree);

/* The first of the instructions from a row of `tree` to 64-bit word `word` of its value. A narrower
 * value gets its top bit extended, but a boolean is 0 or 1. */
uint32_t lf_compile(lf_scope *s, lf_compiler *compiler, lf_node *tree, unsigned word);

/* The address at which the plan will have decoded all of `tree`. */
const void *lf_compiler_table(lf_scope *s, lf_compiler *compiler, lf_node *tree);

/* The form of the values of a type. */
unsigned lf_form_of(lf_ptype type);

/* What goes to the device, in one piece: the instructions, records of the caller's whose size is a
 * multiple of 16, and the directory. */
typedef struct lf_image {
    size_t records_at, directory_at, size;
} lf_image;

lf_image lf_image_of(const lf_compiler *compiler, const lf_bytes *records);
void lf_write_image(lf_scope *s, const lf_compiler *compiler, const lf_bytes *records,
                    lf_context *context, void *to);
