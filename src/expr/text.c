/* Strings: literals, and the tests of a column against them. */
#include "expr/lower.h"
#include "strings/strings.h"

#include <string.h>

lf_array *lf_eval_string(lf_lowering *l, const char *text)
{
    return lf_make_repeated(l->s, lf_type_new(l->s, &(lf_type){.kind = LF_KIND_UTF8}),
                            lf_make_bytes(l->s, lf_buffer_copy(l->s, text, strlen(text))),
                            l->length);
}

static lf_string string_of(const char *text)
{
    return (lf_string){text, strlen(text)};
}

static lf_array *needs_literal(lf_lowering *l, const char *what)
{
    lf_fail_at(l->s, LF_UNSUPPORTED, l->at->source, l->at->at, "%s must be a literal", what);
    return NULL;
}

lf_array *lf_eval_text_compare(lf_lowering *l, lf_operator code, lf_operand a, lf_operand b)
{
    const bool swapped = b.array != NULL;
    lf_array *strings;

    if (a.array && b.array)
        return needs_literal(l, "one of two strings that are compared");
    strings = lf_convert(l, swapped ? b : a, NULL);
    return lf_strings_compare(l->s, code, strings, string_of((swapped ? a : b).literal.text),
                              swapped);
}

lf_array *lf_eval_text_in(lf_lowering *l, lf_array *subject, const char **texts, size_t count)
{
    lf_string *strings = lf_scope_alloc(l->s, count, sizeof *strings);

    for (size_t i = 0; strings && i < count; i++)
        strings[i] = string_of(texts[i]);
    return lf_strings_in(l->s, subject, strings, count);
}

lf_array *lf_eval_prefix(lf_lowering *l, lf_operand subject, lf_operand prefix)
{
    const lf_operand *const operands[] = {&subject, &prefix};

    for (size_t i = 0; i < LF_COUNT(operands); i++) {
        const lf_type *type = lf_operand_type(l, operands[i], NULL);

        if (!type || lf_operand_is_null(operands[i]))
            return lf_eval_boolean(l, (lf_operand){0});
        if (!lf_type_is_string(type))
            return lf_reject(l, "%s takes strings, not %s", l->at->text,
                             lf_operand_name(l, operands[i]));
    }
    if (prefix.array)
        return needs_literal(l, "a prefix");
    return lf_strings_start_with(l->s, lf_convert(l, subject, NULL),
                                 string_of(prefix.literal.text));
}
