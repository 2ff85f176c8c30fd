#include "core/heap.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define SMALLEST_KEPT ((size_t)64 << 10)

/* Lies at the start of a freed block. */
typedef struct block {
    struct block *next;
    size_t bytes;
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

/* Puts `list` back, with whatever other threads have put there meanwhile, up to the limit. */
static void put_back(lf_heap *heap, block *list)
{
    while (list) {
        block **link = &list, *none = NULL;
        uint64_t total = 0;

        for (size_t count = 0; *link && count < 4096; count++, link = &(*link)->next)
            if ((total += (*link)->bytes) > heap->limit)
                break;
        free_all(*link);
        *link = NULL;
        if (atomic_compare_exchange_strong(&heap->kept, &none, list))
            return;
        *link = atomic_exchange(&heap->kept, NULL);
    }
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
    void *data = NULL;

    bytes = block_size(bytes);
    if (bytes >= SMALLEST_KEPT) {
        block *list = atomic_exchange(&heap->kept, NULL), **link = &list;

        while (*link && (*link)->bytes != bytes)
            link = &(*link)->next;
        data = *link;
        if (data)
            *link = (*link)->next;
        put_back(heap, list);
    }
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
    *freed = (block){atomic_exchange(&heap->kept, NULL), bytes};
    put_back(heap, freed);
}
