#include "vortex/encodings/encoding.h"

#include <string.h>

#define ADDRESS_OF(name) &lf_encoding_##name,

static const lf_encoding *const encodings[] = {LF_ENCODINGS(ADDRESS_OF)};

const lf_encoding *lf_encoding_find(const char *id)
{
    for (size_t i = 0; i < LF_COUNT(encodings); i++)
        if (strcmp(encodings[i]->id, id) == 0)
            return encodings[i];
    return NULL;
}

const char *lf_vortex_refusal(lf_scope *s, const char *kind, const char *id)
{
    lf_bytes *text = lf_bytes_new(s);

    lf_bytes_print(s, text,
                   "the %s '%.100s' is unknown to Lanefold " LF_VERSION
                   "; write the file with Vortex's default options",
                   kind, id);
    return lf_ok(s) ? text->data : "?";
}
