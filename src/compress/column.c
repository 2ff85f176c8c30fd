#include "compress/column.h"

#include "compress/scheme.h"
#include "runtime/transfer.h"
#include "sinks/decode.h"

#include <inttypes.h>

bool lf_is_rigid(const lf_type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (!lf_is_rigid(type->fields[i].type))
            return false;
    return !lf_type_is_variable(type);
}

lf_array *lf_decode_for_draft(lf_scope *s, lf_context *context, lf_array *array)
{
    array = lf_decode_now(s, context, lf_make_arranged(s, array, LF_LARGE_OFFSETS), NULL);
    return lf_move_array(s, context, array, LF_HOST);
}

/* Those of a map have 32 bits in any case. */
static uint64_t offset_at(const lf_array *decoded, uint64_t row)
{
    const void *offsets = lf_node_address(decoded->offsets);

    return decoded->offsets->is.type == LF_I64 ? ((const u64 *)offsets)[row]
                                               : ((const u32 *)offsets)[row];
}

/* Just the elements that the rows cover. */
static lf_array *elements_of(lf_scope *s, const lf_array *decoded)
{
    const uint64_t first = offset_at(decoded, 0);

    return lf_make_slice(s, decoded->children[0], first,
                         offset_at(decoded, decoded->length) - first);
}

uint64_t lf_weigh(lf_scope *s, lf_array *array)
{
    uint64_t bytes = 0;

    if (!lf_ok(s))
        return 0;
    if (array->values)
        return array->length * lf_ptype_size(array->values->is.type);
    if (lf_type_is_variable(array->type))
        return array->length * sizeof(u64) + lf_weigh(s, elements_of(s, array));
    for (size_t i = 0; i < array->child_count; i++)
        bytes += lf_weigh(s, array->children[i]);
    return bytes;
}

/* At once, so on a GPU it costs a round trip. */
static uint32_t count_true(lf_scope *s, lf_batch *batch, lf_node *booleans)
{
    lf_job job = {.marks = lf_batch_store(s, batch, booleans)};

    if (lf_ok(s) && booleans->is.length)
        batch->backend->count(s, batch, &(lf_job *){&job}, 1);
    return job.found[job.scheme];
}

static lf_draft *draft_of_job(lf_job *job)
{
    return job ? &job->draft : NULL;
}

typedef struct drafting {
    lf_batch *batch;
    lf_menu menu;
    lf_zone *zones;
    bool is_table;
} drafting;

static lf_draft *draft(lf_scope *s, drafting how, lf_array *array, const lf_type *type,
                       lf_node *shown);

lf_draft *lf_draft_table(lf_scope *s, lf_batch *batch, lf_node *values, lf_menu menu)
{
    const bool is_plain = menu.cascade && *menu.cascade == LF_SCHEME_PLAIN;
    lf_array *array = lf_make_numbers(s, values, NULL);

    return draft(s, (drafting){batch, is_plain ? menu : lf_table_menu, .is_table = true}, array,
                 array ? array->type : NULL, NULL);
}

/* The elements of lists can be more than one job takes. */
static lf_draft *draft_chunks(lf_scope *s, drafting how, lf_array *array, const lf_type *type,
                              lf_node *shown)
{
    const size_t count = lf_div_up(array->length, LF_MOST_CHUNK_ROWS);
    lf_draft *chunked = lf_draft_new(s, "vortex.chunked", count + 1);
    lf_draft *starts = lf_draft_new(s, "vortex.primitive", 0);
    lf_buffer *buffer = lf_buffer_copy(s, NULL, (count + 1) * sizeof(u64));

    if (!lf_ok(s))
        return NULL;
    starts->buffers[starts->buffer_count++] = buffer;
    starts->element_bits = lf_width_index(LF_U64);
    lf_draft_adopt(s, chunked, starts);
    for (uint64_t i = 0, first = 0; i < count; i++, first += LF_MOST_CHUNK_ROWS) {
        const uint64_t rows = LF_MIN(array->length - first, LF_MOST_CHUNK_ROWS);

        ((u64 *)buffer->data)[i + 1] = first + rows;
        lf_draft_adopt(s, chunked,
                       draft(s, how, lf_make_slice(s, array, first, rows), type,
                             shown ? lf_node_slice(s, shown, first, rows) : NULL));
    }
    return chunked;
}

static lf_draft *draft_fixed_width(lf_scope *s, drafting how, const lf_array *array,
                                   lf_node *validity)
{
    static const int64_t ticks[] = {
        [LF_NANOS] = 1000000000, [LF_MICROS] = 1000000, [LF_MILLIS] = 1000, [LF_SECONDS] = 1};
    const lf_type *type = array->type;
    lf_job *job = lf_job_new(s, how.batch, array->values, how.menu);

    if (job) {
        job->validity = array->length ? validity : NULL;
        job->zones = how.zones;
        job->forbids_patches = how.is_table;
        job->is_extension = type->kind > LF_KIND_DECIMAL;
        job->ticks_per_second = type->kind == LF_KIND_TIMESTAMP ? ticks[type->unit] : 0;
    }
    return draft_of_job(job);
}

static lf_draft *wrap(lf_scope *s, const char *id, lf_draft *child, lf_draft *validity)
{
    lf_draft *parent = lf_draft_new(s, id, 2);

    lf_draft_adopt(s, parent, child);
    if (validity)
        lf_draft_adopt(s, parent, validity);
    return parent;
}

static lf_draft *draft_struct(lf_scope *s, drafting how, const lf_array *array, const lf_type *type,
                              lf_draft *validity, lf_node *shown)
{
    lf_draft *fields = lf_draft_new(s, "vortex.struct", array->child_count + 1);

    if (validity)
        lf_draft_adopt(s, fields, validity);
    for (size_t i = 0; lf_ok(s) && i < array->child_count; i++) {
        lf_draft_adopt(s, fields, draft(s, how, array->children[i], type->fields[i].type, shown));
        lf_scope_locate(s, "field '%s'", type->fields[i].name);
    }
    return fields;
}

static lf_draft *draft_fixed_size(lf_scope *s, drafting how, const lf_array *array,
                                  const lf_type *type, lf_draft *validity, lf_node *shown)
{
    lf_array *elements = array->children[0];
    lf_node *indices = lf_node_sequence(s, LF_U64, 0, 1, elements->length);
    lf_draft *lists;

    shown = shown ? lf_node_gather(s, lf_with_bits(s, LF_DIV, indices, type->size), shown) : NULL;
    lists = wrap(s, "vortex.fixed_size_list",
                 draft(s, how, elements, lf_type_element(s, type), shown), validity);
    return type->kind == LF_KIND_UUID ? wrap(s, "vortex.ext", lists, NULL) : lists;
}

/* A map holds list views, which have a size for each row in place of the last offset. */
static lf_draft *draft_lists(lf_scope *s, drafting how, const lf_array *array, const lf_type *type,
                             lf_draft *validity)
{
    enum { ELEMENTS = 1, OFFSET_TYPE = 2, SIZE_TYPE = 3 };
    const bool is_map = type->kind == LF_KIND_MAP;
    lf_draft *lists = lf_draft_new(s, is_map ? "vortex.listview" : "vortex.list", 4);
    lf_array *elements = elements_of(s, array);
    lf_node *offsets = lf_with_bits(s, LF_SUB, array->offsets, offset_at(array, 0)), *starts;

    if (!lf_ok(s))
        return NULL;
    offsets = lf_node_cast(s, offsets, elements->length <= UINT32_MAX ? LF_U32 : LF_U64);
    starts = lf_node_slice(s, offsets, 0, array->length);
    if (!lf_ok(s))
        return NULL;
    lf_message_number(&lists->metadata, ELEMENTS, elements->length);
    lf_message_number(&lists->metadata, OFFSET_TYPE, offsets->is.type);
    lf_draft_adopt(s, lists, draft(s, how, elements, type->fields[0].type, NULL));
    lf_draft_adopt(s, lists, lf_draft_table(s, how.batch, is_map ? starts : offsets, how.menu));
    if (is_map) {
        lf_node *ends = lf_node_slice(s, offsets, 1, array->length);

        lf_message_number(&lists->metadata, SIZE_TYPE, offsets->is.type);
        lf_draft_adopt(
            s, lists,
            lf_draft_table(s, how.batch, lf_node_binary(s, LF_SUB, ends, starts), how.menu));
    }
    if (validity)
        lf_draft_adopt(s, lists, validity);
    return is_map ? wrap(s, "vortex.map", lists, NULL) : lists;
}

/* The array's validity, or NULL if it has no nulls that count. Fixed-width jobs find that out for
 * themselves. Arrow lets a field that cannot be null be so under a null parent. */
static lf_node *real_validity(lf_scope *s, lf_batch *batch, const lf_array *array,
                              const lf_type *type, lf_node *shown)
{
    lf_node *nulls;
    uint32_t count;

    if (!array->validity || (type->nullable && array->values))
        return array->validity;
    nulls = lf_node_unary(s, LF_NOT, array->validity);
    count = count_true(s, batch, lf_validity_and(s, nulls, type->nullable ? NULL : shown));
    if (count && !type->nullable)
        return lf_fail(s, LF_INVALID,
                       "it holds nulls, but the schema says that it is not nullable");
    return count ? array->validity : NULL;
}

/* `shown` is NULL, or the rows that no null parent hides. */
static lf_draft *draft(lf_scope *s, drafting how, lf_array *array, const lf_type *type,
                       lf_node *shown)
{
    lf_draft *mask = NULL, *strings;
    lf_node *validity;

    if (!lf_ok(s) || type->kind == LF_KIND_NULL)
        return lf_draft_new(s, "vortex.null", 0);
    if (array->length > LF_MOST_CHUNK_ROWS)
        return draft_chunks(s, how, array, type, shown);
    validity = real_validity(s, how.batch, array, type, shown);
    if (array->values)
        return draft_fixed_width(s, how, array, validity);
    how.zones = NULL;
    if (validity)
        mask = draft_of_job(lf_job_new(s, how.batch, validity, lf_validity_menu(how.menu)));
    shown = lf_validity_and(s, shown, validity);
    if (type->kind == LF_KIND_STRUCT)
        return draft_struct(s, how, array, type, mask, shown);
    if (lf_type_is_fixed_size(type))
        return draft_fixed_size(s, how, array, type, mask, shown);
    if (!lf_type_is_string(type))
        return draft_lists(s, how, array, type, mask);
    strings = lf_draft_strings(s, how.batch, array, how.menu);
    return mask ? wrap(s, "vortex.masked", strings, mask) : strings;
}

lf_draft *lf_draft_array(lf_scope *s, lf_batch *batch, lf_array *array, const lf_type *type,
                         lf_menu menu, lf_zone *zones)
{
    return draft(s, (drafting){batch, menu, zones}, array, type, NULL);
}
