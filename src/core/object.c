#include "core/object.h"

#include <stdlib.h>

void *lf_object_new(size_t bytes, void (*finalize)(void *self))
{
    lf_object *object = calloc(1, bytes);

    if (object) {
        atomic_init(&object->references, 1);
        object->finalize = finalize;
    }
    return object;
}

void *lf_retain(const void *object)
{
    lf_object *self = (lf_object *)object;

    if (self)
        atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

void lf_release(const void *object)
{
    lf_object *self = (lf_object *)object;

    if (!self || atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) != 1)
        return;
    if (self->finalize)
        self->finalize(self);
    free(self);
}
