#include "plan/pass.h"

#include "core/limits.h"
#include "ops/ops.h"
#include "plan/wide.h"

#include <stdlib.h>
#include <string.h>

#define MOST_SCANNED_GROUPS 8 /* Comparing a program with so few costs less than hashing it. */

static uint16_t emit(lf_scope *s, lf_pass *pass, const lf_node *tree, uint64_t row)
{
    const bool is_predecoded = pass->predecodes && lf_is_predecoded(tree, row);
    const lf_node *node = lf_node_resolve(tree, &row, &pass->piece_rows);
    const lf_node_spec *is = &node->is;
    lf_map_value *emitted = lf_map_at(s, &pass->emitted, node, row);
    const void *tables[LF_MAX_TABLES];
    lf_node_spec filled;
    lf_buffer scratch;
    lf_instr instr;
    bool is_bound_later = false;
    void *args;

    if (!emitted || emitted->number)
        return emitted ? (uint16_t)(emitted->number - 1) : 0;
    if (is->op->fill) {
        scratch.data = (char *)lf_plan_table(s, pass->plan, (lf_node *)node);
        filled = (lf_node_spec){lf_op_reading(is->type), is->type, is->length, .buffer = &scratch};
        is = &filled;
    } else if (is_predecoded && is->op != lf_op_reading(is->type)) {
        lf_bytes_add(s, &pass->predecoded, &(lf_predecoded){node, row, pass->descriptor.size},
                     sizeof(lf_predecoded));
        filled = (lf_node_spec){lf_op_reading(is->type), is->type, is->length};
        is = &filled;
        is_bound_later = true;
    }
    if (pass->gathers_packed && lf_gather_packed(is, &filled))
        is = &filled;
    instr = lf_instr_of(is);
    if (is->op->admit)
        is->op->admit(s, &instr, pass->plan->context->gpu != NULL);
    for (size_t i = 0; i < is->input_count; i++)
        instr.inputs[i] = emit(s, pass, is->children[i], row);
    for (size_t i = 0; i < is->table_count; i++)
        tables[i] = lf_plan_table(s, pass->plan, is->children[is->input_count + i]);
    instr.args_at = (uint32_t)pass->descriptor.size;
    args = lf_bytes_add(s, &pass->descriptor, NULL,
                        is->arguments ? sizeof(void *) : is->op->args_size);
    lf_bytes_add(s, &pass->code, &instr, sizeof instr);
    emitted = lf_map_at(s, &pass->emitted, node, row);
    if (!lf_require(s, LF_ITEM_COUNT(pass->code, lf_instr) <= LF_MAX_PROGRAM, LF_LIMIT,
                    "a row takes more operations than the limit of %d", LF_MAX_PROGRAM))
        return 0;
    if (is->arguments)
        *(const void **)args = is->arguments;
    else if (is->op->bind && !is_bound_later)
        is->op->bind(is, row, tables, args);
    emitted->number = LF_ITEM_COUNT(pass->code, lf_instr);
    return (uint16_t)(emitted->number - 1);
}

static bool belongs_to(const lf_group *group, const lf_program *b, const lf_pass *stores)
{
    const lf_program *a = &group->program;

    return group->stores == stores && a->length == b->length && a->root_count == b->root_count &&
           memcmp(a->code, b->code, a->length * sizeof *a->code) == 0 &&
           memcmp(a->roots, b->roots, a->root_count * sizeof *a->roots) == 0;
}

static void finalize_group(void *self)
{
    lf_group *group = self;

    lf_bytes_free(&group->pieces);
    lf_release(group->stores);
}

static lf_group *group_for(lf_scope *s, lf_pass *pass, const lf_program *program)
{
    const size_t code_bytes = program->length * sizeof(lf_instr);
    const size_t root_bytes = program->root_count * sizeof(uint16_t);
    lf_pass *stores = pass->predecoded.size ? pass->round.stores : NULL;
    lf_map_value *bucket;
    lf_group *group;

    for (size_t i = 0; i < LF_MIN(lf_pass_group_count(pass), MOST_SCANNED_GROUPS); i++)
        if (belongs_to(lf_pass_group(pass, i), program, stores))
            return lf_pass_group(pass, i);
    bucket = lf_map_at(s, &pass->index, stores, lf_hash(0, program->code, code_bytes));
    group = bucket ? bucket->pointer : NULL;
    while (group && !belongs_to(group, program, stores))
        group = group->similar;
    if (group)
        return group;
    group = lf_scope_new(s, sizeof *group + code_bytes + root_bytes, finalize_group);
    if (!group || !lf_bytes_add(s, &pass->groups, &group, sizeof(void *)))
        return NULL;
    group->program = *program;
    group->program.code = memcpy(group + 1, program->code, code_bytes);
    group->program.roots = memcpy((char *)(group + 1) + code_bytes, program->roots, root_bytes);
    group->stores = lf_retain(stores);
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
    lf_bytes_free(&pass->code);
    lf_bytes_free(&pass->descriptor);
    lf_bytes_free(&pass->roots);
    lf_map_free(&pass->emitted);
    lf_bytes_free(&pass->predecoded);
    lf_release(pass->round.stores);
}

lf_pass *lf_pass_new(lf_scope *s, lf_plan *plan)
{
    lf_pass *pass = lf_scope_new(s, sizeof *pass, finalize_pass);

    if (!pass)
        return NULL;
    pass->plan = plan;
    pass->unit_rows = LF_TILE_ROWS;
    return pass;
}

/* Flattens the piece that starts at `row`, and has at most `rows` rows. */
static lf_program flatten(lf_scope *s, lf_pass *pass, lf_node *const *roots, size_t count,
                          uint64_t row, uint64_t rows)
{
    uint16_t *results;

    pass->piece_rows = rows;
    pass->code.size = pass->descriptor.size = pass->roots.size = pass->predecoded.size = 0;
    lf_map_clear(&pass->emitted);
    lf_bytes_add(s, &pass->descriptor, NULL, sizeof(lf_span));
    results = lf_bytes_add(s, &pass->roots, NULL, count * sizeof *results);
    for (size_t i = 0; results && i < count; i++)
        results[i] = emit(s, pass, roots[i], row);
    lf_bytes_add(s, &pass->descriptor, NULL, pass->descriptor.size % 16);
    return (lf_program){LF_ITEMS(pass->code, lf_instr), LF_ITEM_COUNT(pass->code, lf_instr),
                        results, count, pass->descriptor.size};
}

/* Two shapes with one hash would share a count, and that changes no result. */
static lf_map_value *rows_of_shape(lf_scope *s, lf_map *census, const lf_program *program)
{
    return lf_map_at(s, census, NULL,
                     lf_hash(0, program->code, program->length * sizeof(lf_instr)));
}

/* Counts the rows that each shape has. */
static void take_census(lf_scope *s, lf_pass *pass, lf_node *const *roots, size_t count,
                        lf_map *census)
{
    const uint64_t length = roots[0]->is.length;

    for (uint64_t row = 0; lf_ok(s) && row < length; row += pass->piece_rows) {
        const lf_program program = flatten(s, pass, roots, count, row, length - row);
        lf_map_value *rows = rows_of_shape(s, census, &program);

        if (rows)
            rows->number += pass->piece_rows;
    }
}

/* Flattens the piece that starts at `row`, predecoded if it is wide and its shape would not pay.
 * The first wide piece fills `census`. */
static lf_program next_piece(lf_scope *s, lf_pass *pass, lf_node *const *roots, size_t count,
                             uint64_t row, lf_map *census)
{
    const uint64_t length = roots[0]->is.length;
    lf_program program = flatten(s, pass, roots, count, row, length - row);
    const lf_map_value *rows;

    if (!lf_ok(s) || !pass->plan->context->gpu || !lf_is_wide(pass->plan, &program))
        return program;
    if (!census->count) {
        take_census(s, pass, roots, count, census);
        program = flatten(s, pass, roots, count, row, length - row);
    }
    rows = rows_of_shape(s, census, &program);
    if (!lf_ok(s) || lf_is_worth_fusing(&program, rows->number, length))
        return program;
    pass->predecodes = true;
    program = flatten(s, pass, roots, count, row, pass->piece_rows);
    pass->predecodes = false;
    lf_predecode(s, pass, length - row);
    return program;
}

static void add_piece(lf_scope *s, lf_pass *pass, const lf_program *program, lf_span span)
{
    lf_group *group;

    if (!lf_require(s, ++pass->piece_count <= LF_MAX_PIECES, LF_LIMIT,
                    "there are more chunks than the limit of 2^24"))
        return;
    memcpy(pass->descriptor.data, &span, sizeof span);
    group = group_for(s, pass, program);
    if (group)
        lf_bytes_add(s, &group->pieces, pass->descriptor.data, pass->descriptor.size);
    pass->rows += span.rows;
}

lf_cut lf_pass_add(lf_scope *s, lf_pass *pass, lf_node *const *roots, size_t count, lf_span sink)
{
    lf_span span = sink;
    uint64_t starts = 0;
    lf_map census = {0};

    for (; lf_ok(s) && span.start < roots[0]->is.length; span.start += span.rows) {
        const lf_program program = next_piece(s, pass, roots, count, span.start, &census);

        span.rows = pass->piece_rows;
        add_piece(s, pass, &program, span);
        span.tile += lf_div_up(span.rows, LF_TILE_ROWS);
        starts |= span.start;
    }
    lf_map_free(&census);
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
        spans[i]->first_block = blocks;
        blocks += lf_div_up(spans[i]->rows, rows);
    }
    return blocks;
}
