/* What the emulator's files share. One lock covers all of its state, and one kernel runs at a time.
 */
#pragma once

#include "cuda/driver.h"
#include "emulator.h"
#include "machine.h"

#define EXPORT __attribute__((visibility("default")))

#define DECLARE(name, suffix, params) EXPORT cu_result name params __asm__(#name suffix);
LF_DRIVER_CALLS(DECLARE)

enum {
    CU_INVALID_VALUE = 1,
    CU_INVALID_DEVICE = 101,
    CU_INVALID_IMAGE = 200,
    CU_INVALID_CONTEXT = 201,
    CU_NOT_READY = 600,
    CU_OUT_OF_RESOURCES = 701,
    CU_NOT_SUPPORTED = 801
};

#define POISON 0xcd

/* device.c */

extern EXPORT emu_controls emu_control;

/* Counts a call, and says whether a test wants it to fail. */
bool is_doomed(emu_call call);

/* For what would end a real context, or silently go wrong there. */
__attribute__((noreturn, format(printf, 1, 2))) void die(const char *format, ...);

/* Takes the lock, unless this thread has no current context. */
bool enter(void);
cu_result leave(cu_result result);

/* memory.c */

bool memory_start(void);
bool is_global(const volatile void *address);
void open_device_memory(bool is_open);

/* streams.c */

typedef struct work {
    struct work *next;
    uintptr_t queue;
    uint64_t ticket;
    void (*run)(struct work *self);
} work;

/* Zeroed work of `size` bytes, which runs when something waits for it and no sooner. */
void *enqueue(void *stream, size_t size, void (*run)(work *self));
bool is_idle(void *stream);
void finish(void *stream);
void finish_all(void);

/* grid.c */

void run_grid(const emu_kernel *kernel, emu_dim3 grid, emu_dim3 block, void **parameters);

/* Prints which thread of a kernel is running. False if none is. */
bool print_position(void);

/* nvrtc.c makes an image of this head and a shared object. */

#define IMAGE_MAGIC "emulated"

typedef struct image_head {
    char magic[8];
    size_t size;
} image_head;
