#include "sinks/take/column.h"

#include "core/limits.h"
#include "strings/text.h"

/* Roughly what keeping bytecode costs, in bytes of bytecode that take as long to compile: for
 * memory of its own on the device, and for each chunk. */
#define KEEPING_COST 2048
#define CHUNK_COST 256

typedef struct compiling {
    lf_compiler *compiler;
    lf_bytes *sources;
    lf_merger *elements;
} compiling;

static uint32_t compile_numbers(lf_scope *s, const compiling *c, lf_node *tree)
{
    return tree ? lf_compile(s, c->compiler, lf_node_cast(s, tree, LF_U64), 0) : LF_INSN_END;
}

static const void *address_of(lf_scope *s, const compiling *c, lf_node *tree)
{
    if (tree->is.length == 0)
        return NULL;
    return lf_node_address(tree) ? lf_node_address(tree) : lf_compiler_table(s, c->compiler, tree);
}

/* The address of each of the bytes, which may lie in several buffers. */
static lf_node *addresses_of(lf_scope *s, const compiling *c, lf_node *bytes)
{
    const size_t count = bytes->is.input_count;
    lf_node **parts;

    if (bytes->is.op != &lf_op_concat)
        return lf_node_sequence(s, LF_U64, (uintptr_t)address_of(s, c, bytes), 1, bytes->is.length);
    parts = lf_scope_alloc(s, count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < count; i++)
        parts[i] = addresses_of(s, c, bytes->is.children[i]);
    return lf_node_concat(s, parts, count);
}

/* Returns the locations of the chunk's rows. */
static lf_node *add_source(lf_scope *s, void *arg, const lf_array *chunk)
{
    const compiling *c = arg;
    const uint64_t number = LF_ITEM_COUNT(*c->sources, lf_row_source);
    lf_array *const units = chunk->children[0];
    lf_row_source source = {.unit_count = units->length,
                            .offsets = compile_numbers(s, c, chunk->offsets),
                            .sizes = compile_numbers(s, c, chunk->sizes),
                            .codec = lf_text_codec_of(chunk)};

    if (!lf_require(s, number < LF_MAX_PIECES && chunk->length >> LF_LOCATION_BITS == 0, LF_LIMIT,
                    "strings and lists are limited to 2^24 chunks of 2^40 rows"))
        return NULL;
    if (!lf_type_is_string(chunk->type)) {
        source.origin = lf_merger_add(s, c->elements, units);
    } else if (source.codec == LF_TEXT_PLAIN) {
        source.units = compile_numbers(s, c, addresses_of(s, c, units->values));
    } else {
        lf_node *tokens = chunk->children[LF_STORED_TOKENS]->values;

        source.tokens = address_of(s, c, tokens);
        source.token_bytes = lf_ptype_bytes(tokens->is.type, tokens->is.length);
        source.token_count = chunk->children[LF_TOKENS]->length;
        source.units = compile_numbers(s, c, units->values);
        source.bounds = compile_numbers(s, c, chunk->children[LF_STORED_BOUNDS]->values);
    }
    lf_bytes_add(s, c->sources, &source, sizeof source);
    return lf_node_sequence(s, LF_U64, number << LF_LOCATION_BITS, 1, chunk->length);
}

static void finalize(void *self)
{
    const lf_compiled *compiled = self;

    lf_release(compiled->elements);
    lf_release(compiled->image);
}

/* The image may stay with an array that the caller made, and so outlive the caller's allocator. */
static void place(lf_scope *s, lf_context *context, const compiling *c, lf_compiled *compiled)
{
    const lf_image image = lf_image_of(c->compiler, c->sources);
    lf_context *own = lf_context_clone(s, context);
    const char *data;

    if (!own)
        return;
    own->options.allocate = NULL;
    compiled->image = lf_retain(context->gpu ? lf_allocate(s, own, own->device, image.size)
                                             : lf_buffer_copy(s, NULL, image.size));
    if (!compiled->image)
        return;
    data = compiled->image->data;
    lf_write_image(s, c->compiler, c->sources, context, compiled->image->data);
    compiled->code = (lf_bytecode){(const lf_insn *)data, (const u32 *)(data + image.directory_at)};
    compiled->sources = (const lf_row_source *)(data + image.records_at);
}

/* If the bytecode needs a plan and `plan` is NULL, the result has no image. */
static lf_compiled *compile(lf_scope *s, lf_context *context, lf_plan *plan, lf_array *column)
{
    lf_compiled *compiled = lf_scope_new(s, sizeof *compiled, finalize);
    compiling c = {lf_compiler_new(s, plan), lf_bytes_new(s), lf_merger_new(s)};
    lf_node *values;

    if (!lf_ok(s))
        return NULL;
    values = lf_type_is_variable(column->type) ? lf_map_rows(s, column, add_source, &c, false)
                                               : column->values;
    for (unsigned word = 0; values && word < lf_words_of(values->is.type); word++)
        compiled->values[word] = lf_compile(s, c.compiler, values, word);
    if (column->validity)
        compiled->validity = lf_compile(s, c.compiler, column->validity, 0);
    if (!lf_ok(s) || (c.compiler->needs_plan && !plan))
        return lf_ok(s) ? compiled : NULL;
    if (c.elements->parts.size)
        compiled->elements = lf_retain(lf_merger_concat(s, c.elements));
    place(s, context, &c, compiled);
    return lf_ok(s) ? compiled : NULL;
}

/* If threads race, all use what the first of them left. */
static const lf_compiled *compile_and_keep(lf_scope *s, lf_context *context, lf_array *column)
{
    lf_compiled *compiled = compile(s, context, NULL, column);
    void *earlier = NULL;

    if (compiled && atomic_compare_exchange_strong(&column->compiled, &earlier, compiled))
        return lf_retain(compiled);
    return earlier;
}

bool lf_keeps_all_bytecode(lf_scope *s, lf_context *context, lf_array *array)
{
    const lf_compiled *kept = array->compiled;

    if (lf_type_is_variable(array->type))
        return true;
    for (size_t i = 0; i < array->child_count; i++)
        if (!lf_keeps_all_bytecode(s, context, array->children[i]))
            return false;
    if (!array->values && !array->validity)
        return true;
    if (!kept)
        kept = compile_and_keep(s, context, array);
    return kept && kept->image && kept->image->device == context->device;
}

static bool can_prune(const lf_plan *plan, const lf_array *column, const lf_wanted *wanted)
{
    return plan->runs_once && lf_wanted_count(wanted) < lf_count_chunks(column);
}

const lf_compiled *lf_kept_bytecode(lf_scope *s, lf_plan *plan, lf_array **column,
                                    const lf_wanted *wanted)
{
    lf_array *whole = *column;
    const lf_compiled *kept = whole->compiled;

    if (!kept && whole->compiled_bytes >= KEEPING_COST + CHUNK_COST * lf_count_chunks(whole))
        kept = compile_and_keep(s, plan->context, whole);
    if (kept && kept->image && kept->image->device == plan->context->device)
        return lf_plan_keep(s, plan, kept);
    if (can_prune(plan, whole, wanted)) {
        /* Finding a row's chunk and skipping those around it takes as long as compiling one. */
        *column = lf_prune_column(s, plan, whole, wanted);
        lf_note_compiling(whole, CHUNK_COST * lf_wanted_count(wanted));
    }
    return NULL;
}

/* This bytecode needs memory of its own anyway, so it is kept whenever all chunks are compiled. */
const lf_compiled *lf_compile_variable(lf_scope *s, lf_plan *plan, lf_array *column,
                                       const lf_wanted *wanted)
{
    const lf_compiled *compiled;
    lf_array *pruned = column;

    if (!column->compiled && !can_prune(plan, column, wanted))
        compile_and_keep(s, plan->context, column);
    if ((compiled = lf_kept_bytecode(s, plan, &pruned, wanted)))
        return compiled;
    if ((compiled = lf_plan_keep(s, plan, compile(s, plan->context, plan, pruned))))
        lf_note_compiling(column, compiled->image->size);
    return compiled;
}
