/* Host memory for columns.
 *
 * Faulting in fresh pages costs several times more than decoding into them, so large blocks use
 * huge pages and are kept for reuse when freed. */
#pragma once

#include "core/scope.h"

typedef struct lf_heap lf_heap;

/* Keeps up to `retained_bytes` of freed blocks; 0 for an eighth of the machine's memory. */
lf_heap *lf_heap_new(lf_scope *s, uint64_t retained_bytes);

/* Aligned to 64 bytes, not zeroed; NULL if there is none. */
void *lf_heap_allocate(lf_heap *heap, size_t bytes);
void lf_heap_free(lf_heap *heap, void *data, size_t bytes);
