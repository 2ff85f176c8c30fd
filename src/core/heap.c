#include "core/heap.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define SMALLEST_KEPT ((size_t)64 << 10)
#define MOST_KEPT 4096

typedef struct tally {
    size_t count;
    uint64_t bytes;
} tally;

/* Lies at the start of a freed block. */
typedef struct block {
    struct block *next;
    size_t bytes;
    tally all; /* of the list; current only in its first block */
} block;

struct lf_heap {
    lf_object object;
    uint64_t limit;
    /* Newest first. A thread takes the whole list to work on it, so there is no lock for a fork
     * to leave held; a thread that finds it gone just misses the cache. */
    _Atomic(block *) kept;
};

static void free_all(block *list)
{
    while (list) {
        block *next = list->next;

        free(list);
        list = next;
    }
}

static void finalize(void *self)
{
    free_all(atomic_load(&((lf_heap *)self)->kept));
}

lf_heap *lf_heap_new(lf_scope *s, uint64_t retained_bytes)
{
    const uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    lf_heap *heap = lf_scope_new(s, sizeof *heap, finalize);

    if (heap)
        heap->limit = retained_bytes ? retained_bytes : memory / 8;
    return heap;
}

/* Eight sizes to each power of two, so that similar requests share blocks. */
static size_t block_size(size_t bytes)
{
    if (bytes < SMALLEST_KEPT)
        return lf_round_up(bytes, 64);
    return lf_round_up(bytes, (size_t)1 << (60 - __builtin_clzll(bytes)));
}

/* Walks the shorter list, which goes first. */
static block *join(block *a, block *b)
{
    block *last = a;

    if (!a || !b)
        return a ? a : b;
    if (a->all.count > b->all.count)
        return join(b, a);
    while (last->next)
        last = last->next;
    last->next = b;
    a->all = (tally){a->all.count + b->all.count, a->all.bytes + b->all.bytes};
    return a;
}

static bool fits(const lf_heap *heap, tally t)
{
    return t.count <= MOST_KEPT && t.bytes <= heap->limit;
}

/* Frees the oldest blocks until the rest fit. The first does by itself. */
static void trim(const lf_heap *heap, block *list)
{
    block *last = list;

    for (list->all = (tally){1, list->bytes}; last->next; last = last->next) {
        const tally more = {list->all.count + 1, list->all.bytes + last->next->bytes};

        if (!fits(heap, more))
            break;
        list->all = more;
    }
    free_all(last->next);
    last->next = NULL;
}

/* Puts `list` back, with whatever other threads have put there meanwhile. */
static void put_back(lf_heap *heap, block *list)
{
    while (list) {
        block *none = NULL;

        if (!fits(heap, list->all))
            trim(heap, list);
        if (atomic_compare_exchange_strong(&heap->kept, &none, list))
            return;
        list = join(list, atomic_exchange(&heap->kept, NULL));
    }
}

static block *take_kept(lf_heap *heap, size_t bytes)
{
    block *list = atomic_exchange(&heap->kept, NULL), **link = &list, *found;

    while (*link && (*link)->bytes != bytes)
        link = &(*link)->next;
    if ((found = *link)) {
        const tally rest = {list->all.count - 1, list->all.bytes - bytes};

        *link = found->next;
        if (list)
            list->all = rest;
    }
    put_back(heap, list);
    return found;
}

static void *allocate_fresh(size_t bytes)
{
    void *data = NULL;

    if (posix_memalign(&data, bytes < HUGE_PAGE ? 64 : HUGE_PAGE, bytes) != 0)
        return NULL;
    if (bytes >= HUGE_PAGE)
        madvise(data, bytes, MADV_HUGEPAGE);
    return data;
}

void *lf_heap_allocate(lf_heap *heap, size_t bytes)
{
    void *data;

    bytes = block_size(bytes);
    data = bytes >= SMALLEST_KEPT ? take_kept(heap, bytes) : NULL;
    if (data || (data = allocate_fresh(bytes)))
        return data;
    free_all(atomic_exchange(&heap->kept, NULL));
    return allocate_fresh(bytes);
}

void lf_heap_free(lf_heap *heap, void *data, size_t bytes)
{
    block *freed = data;

    bytes = block_size(bytes);
    if (bytes < SMALLEST_KEPT || bytes > heap->limit) {
        free(data);
        return;
    }
    *freed = (block){NULL, bytes, {1, bytes}};
    put_back(heap, join(freed, atomic_exchange(&heap->kept, NULL)));
}
