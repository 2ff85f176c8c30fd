/* Strings: literals, and the tests of a column against them. */
#include "expr/lower.h"
#include "strings/strings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

lf_array *lf_eval_string(lf_lowering *l, const char *text)
{
    return lf_make_repeated(l->s, lf_type_new(l->s, &(lf_type){.kind = LF_KIND_UTF8}),
                            lf_make_bytes(l->s, lf_buffer_copy(l->s, text, strlen(text))),
                            l->length);
}

/* The bytes that the pairs of hexadecimal digits at `digits` stand for, less any dashes. */
static bool read_hex(lf_lowering *l, const char *digits, lf_string *out)
{
    uint8_t *bytes = lf_scope_alloc(l->s, strlen(digits) / 2 + 1, 1);

    *out = (lf_string){bytes};
    for (; bytes && *(digits += strspn(digits, "-")); digits += 2) {
        if (!isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]))
            return false;
        bytes[out->size++] = (uint8_t)strtol((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    }
    return bytes != NULL;
}

/* Binary values and UUIDs are written as `lanefold cat` shows them. */
static lf_string string_of(lf_lowering *l, const char *text, const lf_type *beside)
{
    const bool is_uuid = beside->kind == LF_KIND_UUID;
    lf_string bytes = {text, strlen(text)};

    if (!is_uuid && (beside->kind == LF_KIND_UTF8 || strncmp(text, "\\x", 2) != 0))
        return bytes;
    if (!read_hex(l, is_uuid ? text : text + 2, &bytes) || (is_uuid && bytes.size != beside->size))
        (void)lf_reject(l, "'%.80s' is not %s", text, is_uuid ? "a UUID" : "hexadecimal bytes");
    return bytes;
}

/* UUIDs and fixed-size binary values, as binary ones. */
static lf_array *as_strings(lf_lowering *l, lf_array *x)
{
    if (!lf_ok(l->s) || lf_type_is_string(x->type))
        return x;
    return lf_make_spans(l->s, lf_type_new(l->s, &(lf_type){.kind = LF_KIND_BINARY}),
                         lf_node_sequence(l->s, LF_U64, 0, x->type->size, x->length + 1), NULL,
                         x->children[0], x->validity);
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
    if (!(strings = lf_convert(l, swapped ? b : a, NULL)))
        return NULL;
    return lf_strings_compare(l->s, code, as_strings(l, strings),
                              string_of(l, (swapped ? a : b).literal.text, strings->type), swapped);
}

lf_array *lf_eval_text_in(lf_lowering *l, lf_array *subject, const char **texts, size_t count)
{
    lf_string *strings = lf_scope_alloc(l->s, count, sizeof *strings);

    for (size_t i = 0; strings && i < count; i++)
        strings[i] = string_of(l, texts[i], subject->type);
    return lf_strings_in(l->s, as_strings(l, subject), strings, count);
}

lf_array *lf_eval_prefix(lf_lowering *l, lf_operand subject, lf_operand prefix)
{
    const lf_operand *const operands[] = {&subject, &prefix};
    lf_array *strings;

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
    if (!(strings = lf_convert(l, subject, NULL)))
        return NULL;
    return lf_strings_start_with(l->s, strings, string_of(l, prefix.literal.text, strings->type));
}
