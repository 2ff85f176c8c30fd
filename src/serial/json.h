/* Picks values out of JSON. A value is a blob of its text, and an empty blob stands for none. Text
 * that is not JSON gives arbitrary parts of itself, and is no failure. */
#pragma once

#include "serial/blob.h"

/* What lies inside an array, for lf_json_next. */
lf_blob lf_json_items(lf_blob array);

/* Takes the next value off `items`. */
lf_blob lf_json_next(lf_blob *items);

/* The value of `key`, which must be one that needs no escapes. */
lf_blob lf_json_member(lf_blob object, const char *key);

/* A string without its quotes and escapes, or any other value as it is written. */
const char *lf_json_text(lf_scope *s, lf_blob value);
