/* Device and pinned memory. Each allocation starts poisoned, ends just before a page that faults,
 * and faults once freed. The newest device allocations also fault when host code touches them. */
#include "internal.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define ARENA_BYTES ((size_t)256 << 30)
#define PAGE 4096
#define ALIGNMENT 256
#define HIDDEN_BLOCKS 8 /* each costs two system calls for each copy or launch */
#define MAPPING (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* A pool only counts. Its blocks are mapped and unmapped one by one, so that stale uses fault. */
typedef struct pool {
    uint64_t used_bytes, reserved_bytes;
} pool;

typedef struct block {
    char *data;
    size_t bytes;
    struct pool *pool; /* NULL for pinned memory. */
} block;

static char *arena, *cursor;
static block *blocks; /* by address */
static size_t block_count;
static block hidden[HIDDEN_BLOCKS];
static size_t hidden_count;
static struct sigaction earlier_handler;

/* AddressSanitizer, if the process has it, also guards the slack around a block. */
__attribute__((weak)) void asan_forbid(const void *, size_t) __asm__("__asan_poison_memory_region");
__attribute__((weak)) void asan_allow(const void *,
                                      size_t) __asm__("__asan_unpoison_memory_region");

bool is_global(const volatile void *address)
{
    return (uintptr_t)address - (uintptr_t)arena < ARENA_BYTES;
}

/* Returning repeats the access, for the earlier handler. */
static void explain_fault(int signal, siginfo_t *info, void *unused)
{
    if (print_position())
        fprintf(stderr, "emulator: that thread made an illegal access at %p\n", info->si_addr);
    else if (is_global(info->si_addr))
        fprintf(stderr, "emulator: the host touched device or freed memory at %p\n", info->si_addr);
    sigaction(SIGSEGV, &earlier_handler, NULL);
}

bool memory_start(void)
{
    const struct sigaction handler = {.sa_sigaction = explain_fault, .sa_flags = SA_SIGINFO};
    void *reserved = arena ? arena : mmap(NULL, ARENA_BYTES, PROT_NONE, MAPPING, -1, 0);

    if (!arena && reserved != MAP_FAILED) {
        cursor = arena = reserved;
        sigaction(SIGSEGV, &handler, &earlier_handler);
    }
    return arena;
}

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

static char *first_page(const block *b)
{
    return b->data - (uintptr_t)b->data % PAGE;
}

static void protect(const block *b, bool is_open)
{
    if (b->data)
        mprotect(first_page(b), round_up(b->bytes, PAGE), is_open ? PROT_READ | PROT_WRITE : 0);
}

void open_device_memory(bool is_open)
{
    for (size_t i = 0; i < HIDDEN_BLOCKS; i++)
        protect(&hidden[i], is_open);
}

static void hide(const block *b)
{
    block *oldest = &hidden[hidden_count++ % HIDDEN_BLOCKS];

    protect(oldest, true);
    *oldest = *b;
    protect(b, false);
}

static size_t blocks_up_to(const char *address)
{
    size_t low = 0, high = block_count;

    while (low < high) {
        const size_t middle = (low + high) / 2;

        if (blocks[middle].data <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static block *block_holding(const void *data, size_t bytes)
{
    const size_t before = blocks_up_to(data);
    block *b = before ? &blocks[before - 1] : NULL;

    return b && (const char *)data + bytes <= b->data + b->bytes ? b : NULL;
}

/* Next fit, so that an address is not soon used again. */
static char *find_room(size_t span)
{
    for (int laps = 0; laps < 2;) {
        const size_t next = blocks_up_to(cursor - 1);
        const char *end = next < block_count ? first_page(&blocks[next]) : arena + ARENA_BYTES;

        if (cursor + span + PAGE <= end) {
            cursor += span + PAGE;
            return cursor - span - PAGE;
        }
        laps += next == block_count;
        cursor = next == block_count
                     ? arena
                     : first_page(&blocks[next]) + round_up(blocks[next].bytes, PAGE) + PAGE;
    }
    return NULL;
}

static void reserve(pool *p, uint64_t bytes)
{
    emu_control.reserved_bytes += bytes - p->reserved_bytes;
    p->reserved_bytes = bytes;
}

static cu_result allocate(void **data, size_t bytes, pool *from)
{
    const bool is_pinned = !from;
    const size_t span = round_up(bytes, PAGE);
    block *grown = realloc(blocks, round_up(block_count + 1, 1024) * sizeof *blocks);
    char *pages;
    size_t at;

    blocks = grown ? grown : blocks;
    if (!bytes)
        return CU_INVALID_VALUE;
    if (is_forbidden_by_capture())
        return CU_CAPTURE_UNSUPPORTED;
    if (is_doomed(is_pinned ? EMU_PINNED_ALLOCATION : EMU_DEVICE_ALLOCATION) || !grown ||
        (!is_pinned && emu_control.used_bytes + bytes > emu_control.memory_bytes) ||
        !(pages = find_room(span)) || mprotect(pages, span, PROT_READ | PROT_WRITE) != 0)
        return CU_OUT_OF_MEMORY;
    memset(pages, POISON, span);
    *data = pages + span - round_up(bytes, ALIGNMENT);
    if (asan_forbid) {
        asan_forbid(pages, (size_t)((char *)*data - pages));
        asan_forbid((char *)*data + bytes, round_up(bytes, ALIGNMENT) - bytes);
    }
    at = blocks_up_to(pages);
    memmove(blocks + at + 1, blocks + at, (block_count++ - at) * sizeof *blocks);
    blocks[at] = (block){*data, bytes, from};
    if (from) {
        hide(&blocks[at]);
        from->used_bytes += bytes;
        reserve(from, LF_MAX(from->reserved_bytes, from->used_bytes));
        emu_control.used_bytes += bytes;
    }
    emu_control.live_allocations++;
    return 0;
}

static block *block_to_free(const void *data, bool is_pinned)
{
    block *b = block_holding(data, 1);

    if (!b || b->data != data || is_pinned != !b->pool)
        die("%p was freed, but is no live %s allocation", data, is_pinned ? "pinned" : "device");
    return b;
}

static void unmap(block *b)
{
    for (size_t i = 0; i < HIDDEN_BLOCKS; i++)
        if (hidden[i].data == b->data)
            hidden[i].data = NULL;
    if (asan_allow)
        asan_allow(first_page(b), round_up(b->bytes, PAGE));
    if (mmap(first_page(b), round_up(b->bytes, PAGE), PROT_NONE, MAPPING | MAP_FIXED, -1, 0) ==
        MAP_FAILED)
        die("cannot unmap %p", (void *)b->data);
    memmove(b, b + 1, (size_t)(blocks + --block_count - b) * sizeof *b);
}

cu_result cuMemGetInfo(size_t *free, size_t *total)
{
    if (!enter())
        return CU_INVALID_CONTEXT;
    *total = emu_control.memory_bytes;
    *free = *total - LF_MIN(emu_control.used_bytes, *total);
    return leave(0);
}

cu_result cuMemPoolCreate(void **handle, const cu_pool_props *props)
{
    *handle = calloc(1, sizeof(pool));
    emu_control.live_handles += *handle != NULL;
    return *handle ? 0 : CU_OUT_OF_MEMORY;
}

cu_result cuMemPoolSetAttribute(void *handle, int attribute, void *value)
{
    return 0;
}

cu_result cuMemPoolGetAttribute(void *handle, int attribute, void *value)
{
    const pool *p = handle;

    if (attribute != CU_POOL_RESERVED_BYTES)
        return CU_INVALID_VALUE;
    if (!enter())
        return CU_INVALID_CONTEXT;
    *(uint64_t *)value = p->reserved_bytes;
    return leave(0);
}

cu_result cuMemPoolTrimTo(void *handle, size_t kept_bytes)
{
    pool *p = handle;

    if (!enter())
        return CU_INVALID_CONTEXT;
    reserve(p, LF_MAX(p->used_bytes, LF_MIN(p->reserved_bytes, kept_bytes)));
    return leave(0);
}

/* A pool with blocks still in use is left to leak, so that freeing them does no harm. */
cu_result cuMemPoolDestroy(void *handle)
{
    pool *p = handle;

    if (!enter())
        return CU_INVALID_CONTEXT;
    reserve(p, p->used_bytes);
    if (!p->used_bytes)
        free(p);
    emu_control.live_handles--;
    return leave(0);
}

cu_result cuMemAllocFromPoolAsync(void **data, size_t bytes, void *handle, void *stream)
{
    return enter() ? leave(allocate(data, bytes, handle)) : CU_INVALID_CONTEXT;
}

cu_result cuMemHostAlloc(void **data, size_t bytes, unsigned flags)
{
    return enter() ? leave(allocate(data, bytes, NULL)) : CU_INVALID_CONTEXT;
}

typedef struct transfer {
    work work;
    void *to;
    const void *from;
    size_t bytes;
    char staged[];
} transfer;

static void run_free(work *self)
{
    unmap(block_to_free(((transfer *)self)->to, false));
}

/* Memory goes as early as its stream allows, while all other work is done as late as it may be. */
cu_result cuMemFreeAsync(void *data, void *stream)
{
    block *b;

    if (!enter())
        return CU_INVALID_CONTEXT;
    if (is_forbidden_by_capture() || conflicts_with_capture_of(stream))
        return leave(CU_CAPTURE_UNSUPPORTED);
    b = block_to_free(data, false);
    b->pool->used_bytes -= b->bytes;
    emu_control.used_bytes -= b->bytes;
    emu_control.live_allocations--;
    if (is_idle(stream))
        unmap(b);
    else
        ((transfer *)enqueue(stream, sizeof(transfer), run_free))->to = data;
    return leave(0);
}

cu_result cuMemFreeHost(void *data)
{
    if (!enter())
        return CU_INVALID_CONTEXT;
    if (is_forbidden_by_capture())
        return leave(CU_CAPTURE_UNSUPPORTED);
    finish_all();
    unmap(block_to_free(data, true));
    emu_control.live_allocations--;
    return leave(0);
}

static void run_copy(work *self)
{
    const transfer *t = (transfer *)self;

    open_device_memory(true);
    if (t->from)
        memcpy(t->to, t->from, t->bytes);
    else
        memset(t->to, t->staged[0], t->bytes);
    open_device_memory(false);
}

static void require_allocated(const void *data, size_t bytes)
{
    if (bytes && !block_holding(data, bytes))
        die("a copy or fill of %zu bytes at %p does not lie within one allocation", bytes, data);
}

/* As in CUDA, pageable memory is read before the call returns, and written before it returns. */
static cu_result copy(void *to, bool to_device, const void *from, bool from_device, size_t bytes,
                      void *stream)
{
    const bool is_staged = !is_global(from);
    transfer *t;

    if (!enter())
        return CU_INVALID_CONTEXT;
    if (is_doomed(EMU_COPY))
        return leave(CU_INVALID_VALUE);
    if (!bytes)
        return leave(0);
    if (to_device || is_global(to))
        require_allocated(to, bytes);
    if (from_device || is_global(from))
        require_allocated(from, bytes);
    t = enqueue(stream, sizeof *t + (is_staged ? bytes : 0), run_copy);
    t->to = to;
    t->from = is_staged ? memcpy(t->staged, from, bytes) : from;
    t->bytes = bytes;
    if (!is_global(to))
        finish(stream);
    return leave(0);
}

cu_result cuMemcpyHtoDAsync(void *to, const void *from, size_t bytes, void *stream)
{
    return copy(to, true, from, false, bytes, stream);
}

cu_result cuMemcpyDtoHAsync(void *to, const void *from, size_t bytes, void *stream)
{
    return copy(to, false, from, true, bytes, stream);
}

cu_result cuMemcpyDtoDAsync(void *to, const void *from, size_t bytes, void *stream)
{
    return copy(to, true, from, true, bytes, stream);
}

cu_result cuMemsetD8Async(void *to, unsigned char value, size_t bytes, void *stream)
{
    transfer *t;

    if (!enter())
        return CU_INVALID_CONTEXT;
    require_allocated(to, bytes);
    if (bytes) {
        t = enqueue(stream, sizeof *t + 1, run_copy);
        t->to = to;
        t->bytes = bytes;
        t->staged[0] = (char)value;
    }
    return leave(0);
}
