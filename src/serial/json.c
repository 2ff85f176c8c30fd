#include "serial/json.h"

#include <stdlib.h>

#define BLANKS " \t\r\n"

static bool is_one_of(uint8_t c, const char *set)
{
    return c && strchr(set, c);
}

static lf_blob inside(lf_blob value, uint8_t opening)
{
    return value.size >= 2 && value.data[0] == opening ? (lf_blob){value.data + 1, value.size - 2}
                                                       : (lf_blob){0};
}

lf_blob lf_json_items(lf_blob array)
{
    return inside(array, '[');
}

static size_t size_of_first_value(lf_blob text)
{
    bool in_string = false;
    size_t at = 0;

    for (size_t depth = 0; at < text.size; at++) {
        const uint8_t c = text.data[at];

        if (c == '"')
            in_string = !in_string;
        else if (in_string)
            at += c == '\\';
        else if (is_one_of(c, "[{"))
            depth++;
        else if (depth)
            depth -= is_one_of(c, "]}");
        else if (is_one_of(c, ",:" BLANKS))
            break;
    }
    return LF_MIN(at, text.size);
}

lf_blob lf_json_next(lf_blob *items)
{
    lf_blob value;

    for (; items->size && is_one_of(items->data[0], ",:" BLANKS); items->size--)
        items->data++;
    value = (lf_blob){items->data, size_of_first_value(*items)};
    if (value.size)
        *items = (lf_blob){items->data + value.size, items->size - value.size};
    return value;
}

lf_blob lf_json_member(lf_blob object, const char *key)
{
    for (lf_blob members = inside(lf_json_next(&object), '{'); members.size;) {
        const lf_blob name = inside(lf_json_next(&members), '"'), value = lf_json_next(&members);

        if (lf_blob_equal(name, lf_blob_of(key)))
            return value;
    }
    return (lf_blob){0};
}

/* The number in the escape \uXXXX at `at`, or 0 if there is none. */
static uint32_t code_unit_at(lf_blob text, size_t at)
{
    char digits[5] = "";

    if (at + 6 <= text.size && memcmp(text.data + at, "\\u", 2) == 0)
        memcpy(digits, text.data + at + 2, 4);
    return (uint32_t)strtoul(digits, NULL, 16) & 0xffff;
}

static char *put_utf8(char *to, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    *to++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return to;
}

/* Writes what the escape at `at` stands for, which is no longer than it. Returns its size. */
static size_t unescape(lf_blob text, size_t at, char **to)
{
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    const uint32_t code = code_unit_at(text, at), low = code_unit_at(text, at + 6);
    const bool is_pair = code >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10;
    const char letter = (char)text.data[at + 1];

    if (code) {
        *to = put_utf8(*to, is_pair ? 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff)) : code);
        return is_pair ? 12 : 6;
    }
    **to = letter;
    if (is_one_of((uint8_t)letter, letters))
        **to = controls[strchr(letters, letter) - letters];
    ++*to;
    return 2;
}

const char *lf_json_text(lf_scope *s, lf_blob value)
{
    const lf_blob text = value.size && value.data[0] == '"' ? inside(value, '"') : value;
    char *const result = lf_scope_alloc(s, text.size + 1, 1);
    char *to = result;

    for (size_t at = 0; result && at < text.size;) {
        if (text.data[at] == '\\' && at + 1 < text.size)
            at += unescape(text, at, &to);
        else
            *to++ = (char)text.data[at++];
    }
    return result;
}
