#include "core/scope.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A small call uses no arena, so that its result does not keep a whole block alive. */
#define FEW_OBJECTS 256

lf_status lf_scope_close(lf_scope *s)
{
    while (s->count)
        lf_release(s->objects[--s->count]);
    free(s->objects);
    s->objects = NULL;
    s->capacity = 0;
    lf_arena_close(&s->arena);
    return s->status;
}

lf_status lf_scope_return(lf_scope *s, const void *object, void *out)
{
    void *handle = lf_given(s, out) ? lf_retain(object) : NULL;

    if (out)
        memcpy(out, &handle, sizeof handle);
    return lf_scope_close(s);
}

void lf_scope_fail(lf_scope *s, lf_status status, const char *format, ...)
{
    va_list args;

    if (!lf_ok(s))
        return;
    s->status = status;
    if (!s->err)
        return;
    s->err->status = status;
    va_start(args, format);
    vsnprintf(s->err->message, sizeof s->err->message, format, args);
    va_end(args);
}

void lf_scope_locate(lf_scope *s, const char *format, ...)
{
    char place[sizeof s->err->message / 2], *message;
    va_list args;
    size_t size, kept;

    if (lf_ok(s) || !s->err)
        return;
    va_start(args, format);
    vsnprintf(place, sizeof place - strlen(": "), format, args);
    va_end(args);
    message = s->err->message;
    size = (size_t)(stpcpy(place + strlen(place), ": ") - place);
    kept = strnlen(message, sizeof s->err->message - size - 1);
    memmove(message + size, message, kept);
    memcpy(message, place, size);
    message[size + kept] = '\0';
}

void *lf_scope_own(lf_scope *s, void *object)
{
    if (object && lf_ok(s) && s->count == s->capacity) {
        const size_t capacity = s->capacity ? 2 * s->capacity : 16;
        void **objects = realloc(s->objects, capacity * sizeof *objects);

        if (objects) {
            s->objects = objects;
            s->capacity = capacity;
        }
    }
    if (!lf_require(s, object && s->count < s->capacity, LF_NO_MEMORY, "out of host memory")) {
        lf_release(object);
        return NULL;
    }
    return s->objects[s->count++] = object;
}

void *lf_scope_new(lf_scope *s, size_t bytes, void (*finalize)(void *self))
{
    lf_arena *arena = s->count < FEW_OBJECTS ? NULL : &s->arena;
    lf_object *object = lf_ok(s) ? lf_scope_own(s, lf_object_new(arena, bytes)) : NULL;

    if (object)
        object->finalize = finalize;
    return object;
}

void *lf_scope_alloc(lf_scope *s, size_t count, size_t size)
{
    _Static_assert(sizeof(lf_object) % _Alignof(max_align_t) == 0, "the header keeps alignment");
    lf_object *header;

    if (size && count > (SIZE_MAX / 2) / size)
        return lf_fail(s, LF_NO_MEMORY, "out of host memory");
    header = lf_scope_new(s, sizeof *header + count * size, NULL);
    return header ? header + 1 : NULL;
}

bool lf_read_options(lf_scope *s, const void *given, void *options, size_t size)
{
    const unsigned char *bytes = given;
    size_t given_size;

    memset(options, 0, size);
    if (!given)
        return lf_ok(s);
    memcpy(&given_size, given, sizeof given_size);
    if (!lf_require(s, given_size >= sizeof given_size && given_size <= 4096, LF_INVALID,
                    "options: set `size` to the size of the struct (it is %zu)", given_size))
        return false;
    for (size_t i = size; i < given_size; i++)
        if (!lf_require(s, !bytes[i], LF_UNSUPPORTED,
                        "options: a field is set that Lanefold " LF_VERSION " does not have"))
            return false;
    memcpy(options, given, LF_MIN(size, given_size));
    return true;
}
