/* The same rows under a type that differs only in its nulls, its order or its form in Arrow. */
#include "array/variable.h"

const lf_type *lf_type_over(lf_scope *s, const lf_type *type, lf_array *const *children)
{
    lf_field *fields;
    lf_type spec;

    if (!lf_ok(s) || type->field_count == 0)
        return lf_ok(s) ? type : NULL;
    spec = lf_type_spec(type);
    spec.fields = fields = lf_scope_alloc(s, type->field_count, sizeof *fields);
    for (size_t i = 0; fields && i < type->field_count; i++)
        fields[i] = (lf_field){type->fields[i].name, children[i]->type};
    return lf_type_new(s, &spec);
}

/* The children of the variable-size forms keep their types; whoever reads them goes by the
 * parent's. */
lf_array *lf_make_retyped(lf_scope *s, lf_array *array, const lf_type *type)
{
    lf_array spec;

    if (!lf_ok(s) || array->type == type)
        return lf_ok(s) ? array : NULL;
    spec = lf_array_spec(array);
    spec.type = type;
    if (type->field_count && !lf_type_is_variable(type)) {
        spec.children = lf_scope_alloc(s, spec.child_count, sizeof(void *));
        for (size_t i = 0; lf_ok(s) && i < spec.child_count; i++)
            spec.children[i] = lf_make_retyped(s, array->children[i], type->fields[i].type);
    }
    return lf_array_new(s, &spec);
}

lf_array *lf_make_arranged(lf_scope *s, lf_array *array, unsigned arrangement)
{
    const unsigned offsets = arrangement & ~(unsigned)LF_DICTIONARIES;
    lf_array spec;

    if (!lf_ok(s))
        return NULL;
    spec = lf_array_spec(array);
    if (lf_type_is_string(array->type)) {
        const lf_chunks chunks = lf_chunks_of(&array);
        const unsigned own = lf_count_dictionaries(chunks) == chunks.count ? arrangement : offsets;

        return lf_make_retyped(s, array, lf_type_arranged(s, array->type, own));
    }
    if (array->type->kind != LF_KIND_STRUCT)
        return lf_make_retyped(s, array, lf_type_with_offsets(s, array->type, offsets));
    spec.children = lf_scope_alloc(s, spec.child_count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < spec.child_count; i++)
        spec.children[i] = lf_make_arranged(s, array->children[i], arrangement);
    spec.type = lf_type_over(s, array->type, spec.children);
    return lf_array_new(s, &spec);
}
