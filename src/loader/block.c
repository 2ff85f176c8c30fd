#include "loader/block.h"

#include "loader/packing.h"
#include "plan/launch.h"
#include "runtime/transfer.h"
#include "sinks/decode/decode.h"

#define LINE_BYTES (LF_LINE_BITS / 8)
#define LINES_PER_TASK 2048
#define LEAST_ROWS_PER_ENTRY 4

/* `size` bytes of the host's where the context's device can read them, which on the CPU is where
 * they are. They last until the scope closes. */
static void *visible_to_device(lf_scope *s, lf_context *context, void *data, size_t size)
{
    const lf_buffer *copy;

    if (!context->gpu)
        return data;
    copy = lf_allocate(s, context, context->device, size);
    return copy && lf_copy_to_gpu(s, context, copy->data, data, size) ? copy->data : NULL;
}

/* The CPU's half of measure.cuh. Returns the number of distinct keys, or 0 if they are too many. */
LF_INLINE uint32_t number_keys(const lf_pack_column *column, u16 *codes)
{
    u16 slots[LF_CODE_SLOTS] = {0}; /* 1 + a code */
    uint32_t count = 0;

    for (uint64_t row = 0; row < column->rows; row++) {
        const u64 key = lf_column_key(column, row);
        u32 slot = lf_home_slot(key, LF_CODE_BITS + 1);

        while (slots[slot] && column->entries[slots[slot] - 1] != key)
            slot = (slot + 1) % LF_CODE_SLOTS;
        if (!slots[slot] && count == column->entry_count)
            return 0;
        if (!slots[slot]) {
            column->entries[count] = key;
            slots[slot] = (u16)++count;
        }
        codes[row] = (u16)(slots[slot] - 1);
    }
    return count;
}

#define MEASURE(T)                                                                                 \
    LF_INLINE void measure_##T(lf_pack_column *out, u16 *codes)                                    \
    {                                                                                              \
        lf_pack_column column = *out;                                                              \
        T *values = column.values, least = (T)-1, most = 0;                                        \
        uint32_t count = 0, width;                                                                 \
                                                                                                   \
        column.size = sizeof(T); /* It is so already, but now the compiler knows. */               \
        for (uint64_t row = 0; row < column.rows; row++) {                                         \
            least = LF_MIN(least, values[row] ^ (T)column.sign_bit);                               \
            most = LF_MAX(most, values[row] ^ (T)column.sign_bit);                                 \
        }                                                                                          \
        out->least = LF_MIN(least, most);                                                          \
        out->most = most;                                                                          \
        width = lf_bits_for(out->most - out->least);                                               \
        if (column.entry_count && lf_dictionary_pays(column.rows, 2, width))                       \
            count = number_keys(&column, codes);                                                   \
        out->entry_count = count && lf_dictionary_pays(column.rows, count, width) ? count : 0;     \
        for (uint64_t row = 0; out->entry_count && row < column.rows; row++)                       \
            values[row] = codes[row];                                                              \
    }
MEASURE(u32)
MEASURE(u64)

LF_FOR_EACH_ISA(void, measure_fns, (lf_pack_column * column, u16 *codes),
                column->size == 4 ? measure_u32(column, codes) : measure_u64(column, codes))

typedef struct measuring {
    lf_pack_column *columns;
    lf_isa isa;
} measuring;

static void measure_column(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const measuring *job = arg;
    lf_pack_column *column = &job->columns[index];
    u16 *codes = lf_scope_alloc(s, column->entry_count ? column->rows : 0, sizeof *codes);

    if (codes)
        measure_fns[job->isa](column, codes);
}

/* A column for `tree`, with no memory yet. Adds what it needs to *bytes. */
static lf_pack_column place_column(const lf_node *tree, uint64_t *bytes)
{
    const uint64_t rows = tree->is.length, size = lf_ptype_size(tree->is.type);
    const uint64_t room =
        rows > LF_MOST_CODED_ROWS ? 0 : LF_MIN(rows / LEAST_ROWS_PER_ENTRY, 1u << LF_CODE_BITS);

    *bytes += lf_round_up(rows * size, LINE_BYTES) + lf_round_up(room * 8, LINE_BYTES);
    return (lf_pack_column){.rows = rows,
                            .sign_bit = (u64)lf_is_signed(tree->is.type) << (8 * size - 1),
                            .entry_count = (u32)room,
                            .size = (u32)size};
}

/* Stores the trees in scratch that the scope owns, and measures them. */
static lf_pack_column *evaluate(lf_scope *s, lf_context *context, lf_field_trees fields,
                                lf_stream stream)
{
    const size_t size = fields.count * sizeof(lf_pack_column);
    lf_pack_column *columns = lf_scope_alloc(s, 1, size), *on_device;
    uint64_t *starts = lf_scope_alloc(s, fields.count, sizeof *starts), bytes = 0;
    const lf_buffer *scratch;
    lf_plan *plan;

    for (size_t i = 0; lf_ok(s) && i < fields.count; i++) {
        starts[i] = bytes;
        columns[i] = place_column(fields.trees[i], &bytes);
    }
    if (!(scratch = lf_allocate(s, context, context->device, bytes)))
        return NULL;
    for (size_t i = 0; i < fields.count; i++) {
        char *values = columns[i].values = scratch->data + starts[i];

        columns[i].entries =
            (u64 *)(values + lf_round_up(columns[i].rows * columns[i].size, LINE_BYTES));
    }
    on_device = visible_to_device(s, context, columns, size);
    plan = lf_plan_once(s, context, stream);
    for (size_t i = 0; lf_ok(s) && i < fields.count; i++) {
        const lf_array *input = lf_plan_input(s, plan, lf_make_numbers(s, fields.trees[i], NULL));

        if (input)
            lf_plan_store(s, plan, input->values, columns[i].values);
    }
    if (lf_ok(s) && context->gpu)
        lf_plan_launch_source(s, plan, "#include \"loader/measure.cuh\"\n", (unsigned)fields.count,
                              LF_MEASURE_THREADS, &on_device, sizeof(void *));
    if (!lf_plan_execute(s, lf_plan_seal(s, plan), stream))
        return NULL;
    if (context->gpu)
        lf_copy_to_host(s, context, columns, on_device, size);
    else
        lf_parallel_for(s, context->threads, fields.count, measure_column,
                        &(measuring){columns, context->isa});
    return lf_ok(s) ? columns : NULL;
}

/* The sections of a block, while it is laid out. */
typedef struct outline {
    lf_bytes *columns, *sections;
    uint64_t lines;
} outline;

/* Returns the line at which the section starts. Sets `at` in each of `columns`. */
static uint64_t add_section(lf_scope *s, outline *o, lf_pack_column *columns, size_t count)
{
    lf_pack_section section = {o->lines, (u32)LF_ITEM_COUNT(*o->columns, lf_pack_column)};
    u32 stride = 0;

    for (size_t i = 0; i < count; stride += columns[i++].width) {
        columns[i].at = stride;
        if (columns[i].width && lf_bytes_add(s, o->columns, &columns[i], sizeof *columns))
            section.column_count++;
    }
    if (stride)
        lf_bytes_add(s, o->sections, &section, sizeof section);
    o->lines += lf_div_up(columns->rows * stride, LF_LINE_BITS);
    return section.first_line;
}

/* Adds the dictionary of a measured column, if it has one, and makes the column one of codes. */
static lf_record_field add_field(lf_scope *s, outline *o, lf_pack_column *column)
{
    const u32 width = lf_bits_for(column->most - column->least);
    lf_record_field field = {column->least - column->sign_bit, width};
    lf_pack_column entries = {column->entries, column->entry_count, .least = column->least,
                              .size = 8, .width = width};

    if (column->entry_count) {
        field.dictionary = add_section(s, o, &entries, 1);
        field.entry_width = width;
        field.width = lf_bits_for(column->entry_count - 1);
        column->sign_bit = column->least = 0;
    }
    column->width = field.width;
    return field;
}

LF_INLINE void pack_range(lf_pack_args args)
{
    for (u64 line = args.first_line; line < args.end_line; line++)
        lf_pack_line(&args, line);
}

LF_FOR_EACH_ISA(void, pack_fns, (lf_pack_args args), pack_range(args))

typedef struct packing {
    lf_pack_args args;
    lf_isa isa;
} packing;

static void pack_lines(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const packing *job = arg;
    lf_pack_args args = job->args;

    args.first_line += index * LINES_PER_TASK;
    args.end_line = LF_MIN(args.end_line, args.first_line + LINES_PER_TASK);
    pack_fns[job->isa](args);
}

static void fill_sections(lf_scope *s, lf_context *context, const outline *o, u64 *block,
                          lf_stream stream)
{
    const lf_pack_args args = {visible_to_device(s, context, o->columns->data, o->columns->size),
                               visible_to_device(s, context, o->sections->data, o->sections->size),
                               block,
                               LF_ITEMS(*o->sections, lf_pack_section)->first_line,
                               o->lines,
                               LF_ITEM_COUNT(*o->sections, lf_pack_section)};
    const uint64_t lines = args.end_line - args.first_line;
    lf_plan *plan = context->gpu ? lf_plan_once(s, context, stream) : NULL;

    if (plan) {
        lf_plan_launch_source(s, plan, "#include \"loader/pack.cuh\"\n",
                              (unsigned)lf_div_up(lines, LF_PACK_THREADS), LF_PACK_THREADS, &args,
                              sizeof args);
        lf_plan_execute(s, lf_plan_seal(s, plan), stream);
    } else {
        lf_parallel_for(s, context->threads, lf_div_up(lines, LINES_PER_TASK), pack_lines,
                        &(packing){args, context->isa});
    }
}

static void finalize(void *self)
{
    lf_release(((lf_record_block *)self)->words);
}

lf_record_block *lf_pack_records(lf_scope *s, lf_context *context, lf_field_trees fields,
                                 lf_record_field *layout, lf_stream stream)
{
    const size_t layout_bytes = fields.count * sizeof *layout;
    lf_record_block *block = lf_scope_new(s, sizeof *block, finalize);
    lf_pack_column *columns = evaluate(s, context, fields, stream);
    outline o = {lf_bytes_new(s), lf_bytes_new(s), lf_div_up(layout_bytes, LINE_BYTES)};

    if (!lf_ok(s))
        return NULL;
    for (size_t i = 0; i < fields.count; i++)
        layout[i] = add_field(s, &o, &columns[i]);
    for (size_t i = fields.in_record; i < fields.count; i++) {
        layout[i].at = add_section(s, &o, &columns[i], 1);
        block->elements += columns[i].rows;
    }
    block->rows = columns->rows;
    block->first_bit = add_section(s, &o, columns, fields.in_record) * LF_LINE_BITS;
    for (size_t i = 0; i < fields.in_record; i++) {
        layout[i].at = columns[i].at;
        block->stride += columns[i].width;
    }
    if (!lf_require(s, o.lines < LF_MOST_BLOCK_LINES, LF_LIMIT,
                    "a row is past the limit of 1 GiB") ||
        !(block->words =
              lf_retain(lf_allocate(s, context, context->device, (o.lines + 1) * LINE_BYTES))))
        return NULL;
    if (context->gpu)
        lf_copy_to_gpu(s, context, block->words->data, layout, layout_bytes);
    else
        memcpy(block->words->data, layout, layout_bytes);
    if (o.sections->size)
        fill_sections(s, context, &o, (u64 *)block->words->data, stream);
    return lf_ok(s) ? block : NULL;
}
