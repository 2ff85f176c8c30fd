/* Running a kernel. Each thread is a fiber that runs until it has to wait for others.
 *
 * Blocks, and the warps of a block, take their turns in order, so one may wait for an earlier one.
 * Lanes go upward in one warp and downward in the next, so a missing __syncwarp shows either way.
 */
#include "internal.h"

#include <stdio.h>
#include <sys/mman.h>

#define MOST_THREADS 1024
#define STACK_BYTES ((size_t)1 << 20)
#define GUARD_BYTES ((size_t)64 << 10)

typedef enum state { READY, YIELDED, AT_COLLECTIVE, AT_BARRIER, EXITED } state;

typedef struct fiber {
    void *stack_pointer;
    state state;
    emu_dim3 index;
    emu_collective kind;
    unsigned mask, source;
    long value, result;
} fiber;

static emu_machine machine;
static fiber fibers[MOST_THREADS];
static _Thread_local fiber *current;
static char *stacks[MOST_THREADS];
static void *scheduler;
static unsigned thread_count, votes, arrived[MOST_THREADS / 32];
static const emu_kernel *running;
static void **arguments;

/* Saves the registers that a callee must keep, and resumes the stack `to`. swapcontext would make
 * two system calls. */
void switch_stack(void **from, void *to);
#define SAVED_REGISTERS 6
__asm__(".pushsection .text\n"
        "switch_stack:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    pop %rax; jmp *%rax\n"
        ".popsection");

static void suspend(state why)
{
    current->state = why;
    switch_stack(&current->stack_pointer, scheduler);
}

static void fiber_main(void)
{
    running->run(&machine, arguments);
    suspend(EXITED);
}

static void start(unsigned thread)
{
    const emu_dim3 size = machine.block_size;
    void (**top)(void);

    if (!stacks[thread]) {
        stacks[thread] = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (stacks[thread] == MAP_FAILED || mprotect(stacks[thread], GUARD_BYTES, PROT_NONE) != 0)
            die("cannot map a stack");
    }
    /* Staggered, or all stacks would compete for the same cache sets. */
    top = (void (**)(void))(stacks[thread] + STACK_BYTES - (size_t)(thread % 32) * 1152);
    top[-1] = NULL;
    top[-2] = fiber_main;
    fibers[thread].stack_pointer = top - 2 - SAVED_REGISTERS;
    fibers[thread].state = READY;
    fibers[thread].index =
        (emu_dim3){thread % size.x, thread / size.x % size.y, thread / size.x / size.y};
}

static long combine(emu_collective kind, long total, long value, unsigned lane)
{
    switch (kind) {
    case EMU_BALLOT:
        return total | (long)(value != 0) << lane;
    case EMU_ADD:
        return total + value;
    case EMU_MIN:
        return LF_MIN(total, value);
    case EMU_MAX:
        return LF_MAX(total, value);
    case EMU_AND:
        return total & value;
    case EMU_OR:
        return total | value;
    case EMU_XOR:
        return total ^ value;
    default:
        return 0;
    }
}

#define EACH_LANE(lane, mask)                                                                      \
    for (unsigned left = (mask), lane; left && (lane = (unsigned)__builtin_ctz(left), 1);          \
         left &= left - 1)

static long lanes_holding(const fiber *warp, unsigned mask, long value)
{
    long lanes = 0;

    EACH_LANE(lane, mask)
    lanes |= (long)(warp[lane].value == value) << lane;
    return lanes;
}

/* Unless one of the lanes is still at a collective of another mask. */
static bool complete(fiber *warp, emu_collective kind, unsigned mask)
{
    const bool needs_start = kind == EMU_MIN || kind == EMU_MAX || kind == EMU_AND;
    long total = needs_start ? current->value : 0;

    EACH_LANE(lane, mask)
    {
        if (warp[lane].mask != mask)
            return false;
        if (warp[lane].kind != kind)
            die("lanes %u and %u meet at different collectives", lane, machine.lane);
        total = combine(kind, total, warp[lane].value, lane);
    }
    EACH_LANE(lane, mask)
    {
        fiber *f = &warp[lane];

        if (kind == EMU_SHUFFLE)
            f->result = mask >> f->source & 1 ? warp[f->source].value : POISON * 0x1010101010101;
        else
            f->result = kind == EMU_MATCH ? lanes_holding(warp, mask, f->value) : total;
        f->state = READY;
    }
    return true;
}

static long collect(emu_collective kind, unsigned mask, long value, unsigned source)
{
    fiber *self = current;
    unsigned *waiting = &arrived[(self - fibers) / 32];

    if (!(mask >> machine.lane & 1))
        die("lane %u joins a collective whose mask %08x leaves it out", machine.lane, mask);
    self->kind = kind;
    self->mask = mask;
    self->value = value;
    self->source = source;
    *waiting |= 1u << machine.lane;
    if ((*waiting & mask) == mask && complete(self - machine.lane, kind, mask))
        *waiting &= ~mask;
    suspend(*waiting >> machine.lane & 1 ? AT_COLLECTIVE : READY);
    return self->result;
}

static unsigned barrier(int vote)
{
    votes += vote != 0;
    suspend(AT_BARRIER);
    return (unsigned)current->result;
}

static void yield(void)
{
    suspend(YIELDED);
}

static void check_global(const volatile void *address, unsigned long size)
{
    Dl_info table; /* of constants, in the module itself */

    if ((uintptr_t)address & (LF_MIN(size, 16) - 1))
        die("a misaligned access of %lu bytes at %p", size, (const void *)address);
    if (!is_global(address) && !dladdr((const void *)address, &table))
        die("a global access at %p, which is neither device nor pinned memory",
            (const void *)address);
}

static void trap(const char *what, const char *file, unsigned line)
{
    die("%s at %s:%u", what, file, line);
}

bool print_position(void)
{
    if (current)
        fprintf(stderr, "emulator: in thread %u of block (%u, %u, %u)\n",
                (unsigned)(current - fibers), machine.block.x, machine.block.y, machine.block.z);
    return current;
}

static void run_warp(unsigned first)
{
    const unsigned flip = (first / 32 + machine.block.x + machine.block.y) % 2 ? 31 : 0;

    for (bool moved = true; moved;) {
        moved = false;
        for (unsigned turn = 0; turn < 32; turn++) {
            const unsigned thread = first + (turn ^ flip);

            if (thread >= thread_count || fibers[thread].state != READY)
                continue;
            current = &fibers[thread];
            machine.thread = current->index;
            machine.lane = thread % 32;
            switch_stack(&scheduler, current->stack_pointer);
            moved = true;
        }
    }
    current = NULL;
}

static bool wake(state from)
{
    bool any = false;

    for (fiber *f = fibers; f < fibers + thread_count; f++) {
        if (f->state != from)
            continue;
        if (from == AT_COLLECTIVE) {
            current = f;
            die("a collective names lanes %08x, but only %08x reach it", f->mask,
                arrived[(f - fibers) / 32] & f->mask);
        }
        f->state = READY;
        f->result = votes;
        any = true;
    }
    return any;
}

static void run_block(void)
{
    /* Not memset, which AddressSanitizer would stop at the gaps between variables. */
    for (volatile char *byte = running->shared; byte < running->shared_end; byte++)
        *byte = (char)POISON;
    for (unsigned thread = 0; thread < thread_count; thread++)
        start(thread);
    for (bool alive = true; alive;) {
        for (unsigned first = 0; first < thread_count; first += 32)
            run_warp(first);
        if (wake(YIELDED))
            continue;
        alive = wake(AT_COLLECTIVE) || wake(AT_BARRIER);
        votes = 0;
    }
}

void run_grid(const emu_kernel *kernel, emu_dim3 grid, emu_dim3 block, void **parameters)
{
    machine = (emu_machine){.block_size = block,
                            .grid_size = grid,
                            .collect = collect,
                            .barrier = barrier,
                            .yield = yield,
                            .check_global = check_global,
                            .trap = trap};
    running = kernel;
    arguments = parameters;
    thread_count = block.x * block.y * block.z;
    for (machine.block.z = 0; machine.block.z < grid.z; machine.block.z++)
        for (machine.block.y = 0; machine.block.y < grid.y; machine.block.y++)
            for (machine.block.x = 0; machine.block.x < grid.x; machine.block.x++)
                run_block();
}
