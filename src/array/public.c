/* The functions of lanefold/array.h. */
#include "array/array.h"
#include "core/arrow_format.h"

#include <lanefold/tensor.h>

lf_status lf_array_wrap(lf_ptype type, lf_memory memory, uint64_t length, lf_array **out,
                        lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_buffer *buffer = lf_buffer_wrap(&s, memory);
    const lf_type *number = lf_type_number(&s, type, false);

    return lf_scope_return(
        &s, lf_make_column(&s, number, lf_node_plain(&s, type, buffer, length), NULL), out);
}

lf_status lf_array_constant(lf_ptype type, const void *value, uint64_t length, lf_array **out,
                            lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    const lf_type *number = lf_type_number(&s, type, false);
    const lf_scalar scalar = number && value ? lf_scalar_load(type, value) : (lf_scalar){{0}};

    return lf_scope_return(&s, lf_make_constant(&s, number, value ? &scalar : NULL, length), out);
}

lf_status lf_array_sequence(lf_ptype type, int64_t base, int64_t step, uint64_t length,
                            lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    const lf_type *number = lf_type_number(&s, type, false);
    lf_node *values =
        number ? lf_node_sequence(&s, type, (uint64_t)base, (uint64_t)step, length) : NULL;

    return lf_scope_return(&s, lf_make_column(&s, number, values, NULL), out);
}

lf_status lf_array_permutation(uint64_t length, uint64_t seed, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    return lf_scope_return(&s, lf_make_numbers(&s, lf_node_permutation(&s, length, seed), NULL),
                           out);
}

lf_status lf_array_masked(lf_array *array, lf_array *validity, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (lf_given(&s, array) && lf_given(&s, validity))
        array = lf_make_masked(&s, array, lf_truth_of(&s, validity));
    return lf_scope_return(&s, array, out);
}

lf_status lf_array_chunked(lf_array *const *chunks, size_t count, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    for (size_t i = 0; i < count && lf_given(&s, chunks) && lf_given(&s, chunks[i]); i++)
        continue;
    return lf_scope_return(&s, lf_make_concat(&s, chunks, count), out);
}

lf_status lf_array_slice(lf_array *array, uint64_t offset, uint64_t length, lf_array **out,
                         lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (lf_given(&s, array))
        array = lf_make_slice(&s, array, offset, length);
    return lf_scope_return(&s, array, out);
}

lf_status lf_array_struct(const char *const *names, lf_array *const *fields, size_t count,
                          lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    size_t given = 0;

    while (given < count && lf_given(&s, names) && lf_given(&s, fields) &&
           lf_require(&s, names[given] && fields[given], LF_INVALID, "field %zu is NULL", given))
        given++;
    return lf_scope_return(
        &s, lf_make_struct(&s, names, fields, count, given ? fields[0]->length : 0, NULL), out);
}

lf_status lf_array_annotated(lf_array *integers, const char *format, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (lf_given(&s, integers) && lf_given(&s, format))
        integers = lf_make_annotated(&s, integers,
                                     lf_type_of_format(&s, format, integers->type->nullable));
    return lf_scope_return(&s, integers, out);
}

lf_status lf_array_arranged(lf_array *array, unsigned arrangement, lf_array **out, lf_error *err)
{
    const unsigned offsets = arrangement & ~(unsigned)LF_DICTIONARIES;
    lf_scope s = lf_scope_open(err);

    if (lf_given(&s, array) && lf_require(&s, offsets <= LF_LARGE_OFFSETS, LF_INVALID,
                                          "%u is no arrangement", arrangement))
        array = lf_make_arranged(&s, array, arrangement);
    return lf_scope_return(&s, array, out);
}

lf_array *lf_array_retain(lf_array *array)
{
    return lf_retain(array);
}

void lf_array_release(lf_array *array)
{
    lf_release(array);
}

uint64_t lf_array_length(const lf_array *array)
{
    return array ? array->length : 0;
}

size_t lf_array_field_count(const lf_array *array)
{
    return array && array->type->kind == LF_KIND_STRUCT ? array->type->field_count : 0;
}

const char *lf_array_field_name(const lf_array *array, size_t index)
{
    return index < lf_array_field_count(array) ? array->type->fields[index].name : NULL;
}

lf_array *lf_array_field(const lf_array *array, size_t index)
{
    return index < lf_array_field_count(array) ? array->children[index] : NULL;
}
