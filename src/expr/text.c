/* Strings: literals, and the tests of a column against them. */
#include "expr/lower.h"

#include <string.h>

lf_array *lf_eval_string(lf_lowering *l, const char *text)
{
    return lf_make_repeated(l->s, lf_type_new(l->s, &(lf_type){.kind = LF_KIND_UTF8}),
                            lf_make_bytes(l->s, lf_buffer_copy(l->s, text, strlen(text))),
                            l->length);
}

static lf_array *unsupported(lf_lowering *l)
{
    lf_fail_at(l->s, LF_UNSUPPORTED, l->at->source, l->at->at, "strings cannot be compared");
    return NULL;
}

lf_array *lf_eval_text_compare(lf_lowering *l, lf_operator code, lf_operand a, lf_operand b)
{
    return unsupported(l);
}

lf_array *lf_eval_text_in(lf_lowering *l, lf_array *subject, const char **texts, size_t count)
{
    return unsupported(l);
}

lf_array *lf_eval_prefix(lf_lowering *l, lf_operand subject, lf_operand prefix)
{
    return unsupported(l);
}
