/* A few rows of strings or lists. See spans.h.
 *
 * The host must learn the total size before it can allocate. If the rows are few, it fetches
 * their sizes and adds them up itself, which spares the launches of a sum and of a prefix sum. */
#include "sinks/take/take.h"

#include "cuda/gpu.h"
#include "sinks/decode/decode.h"
#include "sinks/decode/offsets.h"

/* Past this many rows, a GPU adds up their sizes sooner than it sends them to the host. */
#define MOST_HOST_SIZES 16384

/* How many rows a gather decodes in the time of looking up one, as measured on an H100 and on one
 * core. Of a dictionary it decodes only the codes, and of plain strings only the sizes. Otherwise
 * a lookup pays for finding the row and for each of its units. Those costs are in decoded units. */
static uint64_t rows_per_lookup(const lf_context *context, const lf_array *chunk)
{
    enum { ROW_COST = 128, CODE_COST = 8, ELEMENT_COST = 40, FEWEST_UNITS = 4 };
    const uint64_t units = chunk->children[0]->length / LF_MAX(chunk->length, 1);

    if (chunk->form == LF_FORM_DICTIONARY)
        return 512;
    if (chunk->form != LF_FORM_TOKENS && lf_type_is_string(chunk->type))
        return context->gpu ? 512 : 64;
    return (chunk->form == LF_FORM_TOKENS ? CODE_COST : ELEMENT_COST) +
           ROW_COST / LF_MAX(units, FEWEST_UNITS);
}

/* A dictionary counts as short, since a gather too must copy each value that it takes. */
static bool has_short_rows(const lf_array *chunk)
{
    enum { MOST_UNITS = 256 };

    return chunk->form == LF_FORM_DICTIONARY ||
           chunk->children[0]->length <= chunk->length * MOST_UNITS;
}

/* A few chunks stand for the others, so that this is quick. Decoding all takes about as long as the
 * heaviest kind of them does. It also plans each chunk anew, while lookups keep their bytecode. */
bool lf_is_selective(const lf_context *context, lf_array *column, uint64_t count)
{
    enum { SAMPLES = 8, LOOKUPS_PER_CHUNK = 128 };
    const lf_chunks chunks = lf_chunks_of(&column);
    const uint64_t planning = chunks.count > SAMPLES ? chunks.count * LOOKUPS_PER_CHUNK : 0;

    for (size_t i = 0; i < chunks.count; i += lf_div_up(chunks.count, SAMPLES))
        if (count <= planning + column->length / rows_per_lookup(context, chunks.at[i]) ||
            (lf_are_few_lookups(context, count) && has_short_rows(chunks.at[i])))
            return true;
    return false;
}

/* A copy in the order of the stream. It needs no wait of its own, unlike one through a stage. */
typedef struct copy_step {
    lf_step step;
    void *host, *device;
    size_t bytes;
} copy_step;

static void download(lf_scope *s, lf_step *step, lf_stream stream)
{
    const copy_step *copy = (copy_step *)step;

    (void)lf_cu(s, cuMemcpyDtoHAsync, copy->host, copy->device, copy->bytes, stream);
}

static void upload(lf_scope *s, lf_step *step, lf_stream stream)
{
    const copy_step *copy = (copy_step *)step;

    (void)lf_cu(s, cuMemcpyHtoDAsync, copy->device, copy->host, copy->bytes, stream);
}

/* Where the host can reach memory of the plan's device. On a GPU, `direction` copies it. */
static void *plan_mirror(lf_scope *s, lf_plan *plan, void *data, size_t bytes,
                         void (*direction)(lf_scope *, lf_step *, lf_stream))
{
    const lf_buffer *mirror;
    copy_step *copy;

    if (!plan->context->gpu || bytes == 0)
        return data;
    mirror = lf_plan_keep(s, plan, lf_allocate(s, plan->context, LF_HOST, bytes));
    if (!(copy = lf_plan_add_step(s, plan, sizeof *copy, direction, NULL)))
        return NULL;
    copy->host = mirror->data;
    copy->device = data;
    copy->bytes = bytes;
    return copy->host;
}

typedef struct measured {
    lf_spans_args args;
    const uint32_t *host_sizes; /* NULL if they stay on the GPU */
    lf_node *firsts, *sizes, *validity;
    lf_array *elements;
} measured;

static lf_node *plan_validity(lf_scope *s, lf_plan *plan, const lf_compiled *compiled,
                              const lf_wanted *wanted)
{
    lf_lookup lookup = lf_lookup_open(s, plan, *wanted);
    lf_node *validity =
        compiled->validity != LF_INSN_END
            ? lf_look_up_compiled(s, &lookup, LF_BOOL, compiled->code, &compiled->validity)
            : lf_look_up(
                  s, &lookup,
                  lf_node_constant(s, LF_BOOL, (lf_scalar){{1}}, wanted->bound * wanted->stride));

    lf_lookup_close(s, &lookup);
    return validity;
}

static measured measure(lf_scope *s, lf_context *context, lf_array *column, const lf_wanted *wanted,
                        bool nulls_at_indices, lf_stream stream)
{
    const uint64_t count = lf_wanted_count(wanted);
    const bool has_nulls = column->validity || (nulls_at_indices && wanted->indices->validity);
    lf_plan *plan = lf_plan_once(s, context, stream);
    const lf_compiled *compiled = plan ? lf_compile_variable(s, plan, column, wanted) : NULL;
    lf_buffer *rows =
        lf_plan_buffer(s, plan, count * (sizeof(u64) + sizeof(lf_row_extent) + sizeof(u32)));
    measured m = {0};

    if (!rows)
        return m;
    m.args = (lf_spans_args){.selection = lf_plan_selection(s, plan, wanted),
                             .code = {compiled->code.insns, compiled->code.directory, plan->faults},
                             .sources = compiled->sources,
                             .locations = compiled->values[0],
                             .validity = compiled->validity,
                             .firsts = (u64 *)rows->data};
    m.args.extents = (lf_row_extent *)(m.args.firsts + count);
    m.args.sizes = (u32 *)(m.args.extents + count);
    m.firsts = lf_node_plain(s, LF_U64, rows, count);
    m.sizes = lf_node_plain(
        s, LF_U32,
        lf_buffer_part(s, rows, (uint64_t)((char *)m.args.sizes - rows->data), count * sizeof(u32)),
        count);
    m.elements = compiled->elements;
    m.validity = has_nulls ? plan_validity(s, plan, compiled, wanted) : NULL;
    lf_plan_measure_rows(s, plan, &m.args);
    if (!context->gpu || count <= MOST_HOST_SIZES)
        m.host_sizes = plan_mirror(s, plan, m.args.sizes, count * sizeof(u32), download);
    lf_plan_execute(s, lf_plan_seal(s, plan), stream);
    return m;
}

static lf_extremes add_up_on_host(const measured *m)
{
    lf_extremes found = {0};

    for (uint64_t i = 0; i < m->args.selection.count; i++) {
        found.total += m->host_sizes[i];
        found.longest = LF_MAX(found.longest, m->host_sizes[i]);
    }
    return found;
}

static lf_node *offsets_from_host(lf_scope *s, lf_plan *plan, const measured *m, bool large)
{
    const uint64_t count = m->args.selection.count;
    lf_buffer *offsets = lf_plan_buffer(s, plan, (count + 1) * (large ? 8 : 4));
    void *to = offsets ? plan_mirror(s, plan, offsets->data, offsets->size, upload) : NULL;

    for (uint64_t i = 0, sum = 0; to && i <= count; i++) {
        if (large)
            ((uint64_t *)to)[i] = sum;
        else
            ((uint32_t *)to)[i] = (uint32_t)sum;
        sum += i < count ? m->host_sizes[i] : 0;
    }
    return lf_node_plain(s, large ? LF_I64 : LF_I32, offsets, count + 1);
}

static lf_array *plan_bytes(lf_scope *s, lf_plan *plan, lf_spans_args args, const lf_node *offsets,
                            uint64_t total)
{
    lf_buffer *bytes = lf_plan_buffer(s, plan, total);

    if (!bytes)
        return NULL;
    args.code.faults = plan->faults;
    args.offsets =
        (lf_keys){lf_node_address(offsets), offsets->is.length, lf_ptype_size(offsets->is.type)};
    args.bytes = (u8 *)bytes->data;
    lf_plan_fill_rows(s, plan, &args, total);
    return lf_make_bytes(s, bytes);
}

/* The numbers of the elements of all rows, in order. */
static lf_array *plan_element_numbers(lf_scope *s, lf_plan *plan, const measured *m,
                                      lf_node *offsets, uint64_t total)
{
    lf_node *numbers =
        total ? lf_number_elements(s, m->firsts, lf_node_cast(s, offsets, LF_U64), total)
              : lf_node_sequence(s, LF_U64, 0, 1, 0);

    return lf_plan_decode(s, plan, lf_make_numbers(s, numbers, NULL), NULL);
}

static bool is_arranged_alike(const lf_type *a, const lf_type *b)
{
    for (size_t i = 0; i < a->field_count; i++)
        if (!is_arranged_alike(a->fields[i].type, b->fields[i].type))
            return false;
    return a->arrangement == b->arrangement && a->nullable == b->nullable;
}

/* An array keeps its bytecode, so this makes a new one only if the types ask for other offsets. */
static lf_array *as_elements_of(lf_scope *s, const lf_type *type, lf_array *elements)
{
    const lf_type *element = lf_type_element(s, type);

    if (!lf_ok(s) || is_arranged_alike(element, elements->type))
        return elements;
    return lf_make_retyped(s, elements, element);
}

lf_array *lf_take_variable_now(lf_scope *s, lf_context *context, lf_array *column,
                               const lf_type *type, const lf_wanted *wanted, bool nulls_at_indices,
                               lf_stream stream)
{
    const measured m = measure(s, context, column, wanted, nulls_at_indices, stream);
    lf_plan *plan = lf_plan_once(s, context, stream);
    lf_extremes found;
    lf_array *units;
    lf_node *offsets;
    bool large;

    if (!plan)
        return NULL;
    found = m.host_sizes ? add_up_on_host(&m) : lf_measure_sizes(s, plan, NULL, m.sizes);
    if (!(type = lf_fit_offsets(s, type, found.total, found.longest)))
        return NULL;
    large = type->arrangement & LF_LARGE_OFFSETS;
    offsets = m.host_sizes ? offsets_from_host(s, plan, &m, large)
                           : lf_plan_offsets(s, plan, m.sizes, large);
    units = m.elements ? plan_element_numbers(s, plan, &m, offsets, found.total)
                       : plan_bytes(s, plan, m.args, offsets, found.total);
    lf_plan_execute(s, lf_plan_seal(s, plan), stream);
    if (m.elements)
        units = lf_gather_now(s, context, as_elements_of(s, type, m.elements), units, stream);
    return lf_make_spans(s, type, offsets, NULL, units, m.validity);
}
