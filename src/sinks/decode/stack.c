/* Stack: columns side by side in one matrix. Its device half is stack.cuh. */
#include "core/limits.h"
#include "plan/cpu_executor.h"
#include "plan/launch.h"
#include "sinks/decode/decode.h"

#include <lanefold/tensor.h>
#include <stdio.h>

/* One kernel evaluates at most this many columns. A wider table is written in bands. */
#define MOST_BAND_COLUMNS 16
#define MOST_BAND_BYTES 64

/* The columns are interleaved row by row, so that each cache line is written at one go. */
LF_INLINE void interleave(char *restrict to, const char *const *columns, size_t count, size_t rows,
                          size_t stride, size_t size)
{
    for (size_t row = 0; row < rows; row++, to += stride)
        for (size_t i = 0; i < count; i++)
            memcpy(to + i * size, columns[i] + row * size, size);
}

static void stack_part(lf_scope *s, const lf_part *part, void *state)
{
    const size_t count = part->program->root_count;
    const size_t size = lf_ptype_size(lf_root_type(part->program, 0));
    const size_t stride = part->span->row_stride * size;
    const char *columns[MOST_BAND_COLUMNS];

    for (uint64_t row = part->first; row < part->first + part->rows; row += LF_TILE_ROWS) {
        char *to = (char *)part->span->target + (part->span->start + row) * stride;
        const size_t rows = lf_part_eval(part, row, NULL);

        for (size_t i = 0; i < count; i++)
            columns[i] = lf_part_root(part, i);
#define INTERLEAVE(T)                                                                              \
    if (size == sizeof(T))                                                                         \
        interleave(to, columns, count, rows, stride, sizeof(T));
        LF_EACH_WORD(INTERLEAVE)
    }
}

/* A band already gives a thread many loads in flight, so it takes single rows, and few. */
static bool is_aligned(const lf_program *program, const lf_span *span, unsigned vector)
{
    return false;
}

static uint64_t adjust(const lf_sink *sink, const lf_program *program, lf_policy *policy)
{
    policy->unroll = LF_MIN(policy->unroll, program->root_count > 4 ? 2u : 4u);
    return lf_policy_block_rows(*policy);
}

static bool check_columns(lf_scope *s, const lf_type *table)
{
    if (!lf_require(s, table->kind == LF_KIND_STRUCT && table->field_count, LF_INVALID,
                    "only a table with at least one column can be stacked, not %s",
                    lf_type_name(s, table)))
        return false;
    for (size_t i = 0; lf_ok(s) && i < table->field_count; i++) {
        const lf_field *field = &table->fields[i], *first = &table->fields[0];

        if (field->type->kind != LF_KIND_NUMBER || field->type->ptype > LF_F64)
            lf_scope_fail(s, LF_INVALID, "column '%s' is %s: cast it to integers or floats",
                          field->name, lf_type_name(s, field->type));
        else if (field->type->ptype != first->type->ptype)
            lf_scope_fail(s, LF_INVALID, "column '%s' is %s, but '%s' is %s: cast them to one type",
                          field->name, lf_type_name(s, field->type), first->name,
                          lf_type_name(s, first->type));
    }
    return lf_ok(s);
}

static lf_node *values_of(lf_scope *s, const lf_array *table, size_t column)
{
    const lf_array *field = table->children[column];
    lf_node *validity = lf_validity_and(s, table->validity, field->validity);

    if (!validity)
        return field->values;
    return lf_node_check(s, field->values, lf_node_unary(s, LF_NOT, validity), LF_FAULT_NULL);
}

static void add_bands(lf_scope *s, lf_pass *pass, const lf_array *table, char *matrix, size_t size)
{
    const size_t count = table->child_count;
    const size_t band = LF_MIN(MOST_BAND_COLUMNS, MOST_BAND_BYTES / size);

    for (size_t first = 0; first < count; first += band) {
        const size_t width = LF_MIN(band, count - first);
        lf_node *roots[MOST_BAND_COLUMNS];

        for (size_t i = 0; i < width; i++)
            roots[i] = lf_plan_keep(s, pass->plan, values_of(s, table, first + i));
        if (lf_ok(s))
            lf_pass_add(s, pass, roots, width,
                        (lf_span){matrix + first * size, .row_stride = count});
    }
}

static lf_array *stack(lf_scope *s, lf_context *context, lf_array *given, lf_stream stream)
{
    lf_plan *plan = lf_plan_new(s, context);
    const lf_array *table = lf_plan_input(s, plan, given);
    lf_pass *pass = lf_pass_new(s, plan);
    const lf_ptype type = given->children[0]->type->ptype;
    const uint32_t columns = (uint32_t)given->child_count;
    uint64_t count;
    lf_buffer *matrix;
    lf_array *elements;
    char name[16];

    if (__builtin_mul_overflow(given->length, columns, &count) || count > LF_MAX_ROWS)
        return lf_fail(s, LF_LIMIT, "the matrix has more elements than the limit of 2^48");
    if (!(matrix = lf_plan_buffer(s, plan, lf_ptype_bytes(type, count))))
        return NULL;
    plan->is_wide = columns > LF_MOST_NARROW_COLUMNS;
    add_bands(s, pass, table, matrix->data, lf_ptype_size(type));
    snprintf(name, sizeof name, "Stack<%s>", lf_ptype_name(lf_ptype_bits(type)));
    if (lf_ok(s) && context->gpu)
        lf_plan_launch(
            s, pass,
            &(lf_sink){"sinks/decode/stack.cuh", name, .is_aligned = is_aligned, .adjust = adjust});
    else if (lf_ok(s))
        lf_plan_on_cpu(s, pass, stack_part, NULL);
    elements = lf_make_numbers(s, lf_node_plain(s, type, matrix, count), NULL);
    if (!lf_plan_execute(s, lf_plan_seal(s, plan), stream))
        return NULL;
    return lf_make_fixed_size(s,
                              lf_type_list(s, LF_KIND_FIXED_LIST, elements->type, columns, false),
                              given->length, elements, NULL);
}

/* A fault names no column, so they are decoded one by one to find it. */
static void find_culprit(lf_scope *s, lf_context *context, const lf_array *table, lf_stream stream)
{
    for (size_t i = 0; i < table->child_count; i++) {
        lf_scope attempt = lf_scope_open(NULL);

        lf_decode_now(&attempt, context,
                      lf_make_numbers(&attempt, values_of(&attempt, table, i), NULL), stream);
        if (lf_scope_close(&attempt) == s->status) {
            lf_scope_locate(s, "column '%s'", table->type->fields[i].name);
            return;
        }
    }
}

lf_status lf_stack(lf_context *context, lf_array *table, lf_stream stream, lf_array **out,
                   lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_array *matrix = NULL;

    if (lf_given(&s, context) && lf_given(&s, table) && check_columns(&s, table->type)) {
        matrix = stack(&s, context, table, stream);
        if (s.status == LF_INVALID || s.status == LF_ARITHMETIC || s.status == LF_CORRUPT)
            find_culprit(&s, context, table, stream);
    }
    return lf_scope_return(&s, matrix, out);
}
