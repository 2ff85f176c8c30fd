#include "plan/pass.h"

#include "core/limits.h"

#include <stdlib.h>
#include <string.h>

/* Flattens one piece. */
typedef struct cutter {
    lf_plan *plan;
    lf_bytes code, descriptor;
    lf_map emitted; /* (node, row) to instruction + 1, so that shared subtrees run once */
    uint64_t rows;  /* until some tree changes chunk */
} cutter;

static uint16_t emit(lf_scope *s, cutter *c, const lf_node *tree, uint64_t row)
{
    const lf_node *node = lf_node_resolve(tree, &row, &c->rows);
    const lf_node_spec *is = &node->is;
    lf_map_value *emitted = lf_map_at(s, &c->emitted, node, row);
    const void *tables[LF_MAX_TABLES];
    lf_instr instr;
    void *args;

    if (!emitted || emitted->number)
        return emitted ? (uint16_t)(emitted->number - 1) : 0;
    instr = lf_instr_of(is);
    if (is->op->admit)
        is->op->admit(s, &instr, c->plan->context->gpu != NULL);
    for (size_t i = 0; i < is->input_count; i++)
        instr.inputs[i] = emit(s, c, is->children[i], row);
    for (size_t i = 0; i < is->table_count; i++)
        tables[i] = lf_plan_table(s, c->plan, is->children[is->input_count + i]);
    instr.args_at = (uint32_t)c->descriptor.size;
    args = lf_bytes_add(s, &c->descriptor, NULL, is->op->args_size);
    lf_bytes_add(s, &c->code, &instr, sizeof instr);
    emitted = lf_map_at(s, &c->emitted, node, row);
    if (!lf_require(s, LF_ITEM_COUNT(c->code, lf_instr) <= LF_MAX_PROGRAM, LF_LIMIT,
                    "a row takes more operations than the limit of %d", LF_MAX_PROGRAM))
        return 0;
    if (is->op->bind)
        is->op->bind(is, row, tables, args);
    emitted->number = LF_ITEM_COUNT(c->code, lf_instr);
    return (uint16_t)(emitted->number - 1);
}

static bool is_same_program(const lf_program *a, const lf_program *b)
{
    return a->length == b->length && a->root_count == b->root_count &&
           memcmp(a->code, b->code, a->length * sizeof *a->code) == 0 &&
           memcmp(a->roots, b->roots, a->root_count * sizeof *a->roots) == 0;
}

static void finalize_group(void *self)
{
    lf_bytes_free(&((lf_group *)self)->pieces);
}

static lf_group *group_for(lf_scope *s, lf_pass *pass, const lf_program *program)
{
    const size_t code_bytes = program->length * sizeof(lf_instr);
    const size_t root_bytes = program->root_count * sizeof(uint16_t);
    lf_map_value *bucket = lf_map_at(s, &pass->index, NULL, lf_hash(0, program->code, code_bytes));
    lf_group *group = bucket ? bucket->pointer : NULL;

    while (group && !is_same_program(&group->program, program))
        group = group->similar;
    if (group)
        return group;
    group = lf_scope_new(s, sizeof *group + code_bytes + root_bytes, finalize_group);
    if (!group || !lf_bytes_add(s, &pass->groups, &group, sizeof(void *)))
        return NULL;
    group->program = *program;
    group->program.code = memcpy(group + 1, program->code, code_bytes);
    group->program.roots = memcpy((char *)(group + 1) + code_bytes, program->roots, root_bytes);
    group->similar = bucket->pointer;
    return bucket->pointer = lf_retain(group);
}

static void finalize_pass(void *self)
{
    lf_pass *pass = self;

    for (size_t i = 0; i < lf_pass_group_count(pass); i++)
        lf_release(lf_pass_group(pass, i));
    lf_bytes_free(&pass->groups);
    lf_map_free(&pass->index);
}

lf_pass *lf_pass_new(lf_scope *s, lf_plan *plan)
{
    lf_pass *pass = lf_scope_new(s, sizeof *pass, finalize_pass);

    if (pass)
        pass->plan = plan;
    return pass;
}

static void add_piece(lf_scope *s, lf_pass *pass, cutter *c, lf_program program, lf_span span)
{
    lf_group *group;

    lf_bytes_add(s, &c->descriptor, NULL, c->descriptor.size % 16);
    if (!lf_require(s, ++pass->piece_count <= LF_MAX_PIECES, LF_LIMIT,
                    "there are more chunks than the limit of 2^24"))
        return;
    memcpy(c->descriptor.data, &span, sizeof span);
    program.code = LF_ITEMS(c->code, lf_instr);
    program.length = LF_ITEM_COUNT(c->code, lf_instr);
    program.stride = c->descriptor.size;
    group = group_for(s, pass, &program);
    if (group)
        lf_bytes_add(s, &group->pieces, c->descriptor.data, c->descriptor.size);
    pass->rows += span.rows;
}

lf_cut lf_pass_add(lf_scope *s, lf_pass *pass, lf_node *const *roots, size_t count, lf_span sink)
{
    uint16_t *results = lf_scope_alloc(s, count, sizeof *results);
    lf_span span = {.target = sink.target, .mode = sink.mode};
    cutter c = {.plan = results ? pass->plan : NULL};
    uint64_t starts = 0;

    for (; lf_ok(s) && span.start < roots[0]->is.length; span.start += span.rows) {
        c.rows = roots[0]->is.length - span.start;
        c.code.size = c.descriptor.size = 0;
        lf_map_clear(&c.emitted);
        lf_bytes_add(s, &c.descriptor, NULL, sizeof span);
        for (size_t i = 0; i < count; i++)
            results[i] = emit(s, &c, roots[i], span.start);
        span.rows = c.rows;
        add_piece(s, pass, &c, (lf_program){.roots = results, .root_count = count}, span);
        span.tile += lf_div_up(span.rows, LF_TILE_ROWS);
        starts |= span.start;
    }
    lf_bytes_free(&c.code);
    lf_bytes_free(&c.descriptor);
    lf_map_free(&c.emitted);
    return (lf_cut){span.tile, starts};
}

static int by_start(const void *a, const void *b)
{
    const uint64_t left = (*(lf_span *const *)a)->start, right = (*(lf_span *const *)b)->start;

    return (left > right) - (left < right);
}

uint64_t lf_pass_number(lf_scope *s, const lf_pass *pass, uint64_t rows)
{
    lf_span **spans = lf_ok(s) ? lf_scope_alloc(s, pass->piece_count, sizeof(void *)) : NULL;
    uint64_t blocks = 0;
    size_t count = 0;

    if (!spans)
        return 0;
    for (size_t g = 0; g < lf_pass_group_count(pass); g++)
        for (size_t i = 0; i < lf_group_size(lf_pass_group(pass, g)); i++)
            spans[count++] = lf_group_piece(lf_pass_group(pass, g), i);
    qsort(spans, count, sizeof(void *), by_start);
    for (size_t i = 0; i < count; i++) {
        spans[i]->mode = blocks;
        blocks += lf_div_up(spans[i]->rows, rows);
    }
    return blocks;
}
