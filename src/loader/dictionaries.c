#include "loader/dictionaries.h"

#include "runtime/side_stream.h"
#include "sinks/decode/decode.h"

/* About how many strings are hashed in the time of looking up one. */
#define VALUES_PER_CPU_LOOKUP 8
#define VALUES_PER_GPU_LOOKUP 64

/* Rows may be long, so they get no more memory than a hash of each value would take. If they need
 * more they stay as they are. So they do after a fault, which evaluating them can locate. */
static lf_array *looked_up(lf_scope *s, lf_context *context, lf_array *array)
{
    const uint64_t limit =
        LF_MIN(array->children[0]->length * sizeof(uint64_t), context->options.max_decoded_bytes);
    lf_scope attempt = lf_scope_open(NULL);
    lf_context *limited = lf_context_reconfigured(&attempt, context, 0, limit);
    lf_stream stream = lf_side_stream(&attempt, context);
    lf_array *rows = lf_ok(&attempt) ? lf_look_up_codes(&attempt, limited, array, stream) : NULL;

    lf_scope_return(&attempt, lf_make_retyped(&attempt, rows, array->type), &rows);
    return rows ? lf_scope_own(s, rows) : array;
}

static lf_array *replace(lf_scope *s, lf_context *context, lf_array *array, uint64_t most_values)
{
    lf_array spec = lf_array_spec(array);
    bool has_changed = false;

    if (array->form == LF_FORM_DICTIONARY)
        return array->children[0]->length > most_values ? looked_up(s, context, array) : array;
    if (array->form != LF_FORM_CHUNKS && array->type->kind != LF_KIND_STRUCT)
        return array;
    spec.children = lf_scope_alloc(s, spec.child_count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < spec.child_count; i++) {
        spec.children[i] = replace(s, context, array->children[i], most_values);
        has_changed |= spec.children[i] != array->children[i];
    }
    return has_changed ? lf_array_new(s, &spec) : array;
}

lf_array *lf_without_large_dictionaries(lf_scope *s, lf_context *context, lf_array *array)
{
    const uint64_t ratio = context->gpu ? VALUES_PER_GPU_LOOKUP : VALUES_PER_CPU_LOOKUP;

    array = lf_ok(s) ? replace(s, context, array, ratio * array->length) : NULL;
    return lf_ok(s) ? array : NULL;
}
