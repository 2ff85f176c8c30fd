/* Reference counting. A shared object starts with an lf_object. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

typedef struct lf_object {
    atomic_size_t references;
    void (*finalize)(void *self); /* drops what the object holds; may be NULL */
} lf_object;

/* Returns `bytes` of zeroed memory holding one reference, or NULL. */
void *lf_object_new(size_t bytes, void (*finalize)(void *self));

/* Both accept NULL. */
void *lf_retain(const void *object);
void lf_release(const void *object);
