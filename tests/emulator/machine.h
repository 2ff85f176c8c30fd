/* What a compiled kernel and the emulator know of each other. Both C and C++, with no includes. */
#pragma once

typedef struct emu_dim3 {
    unsigned x, y, z;
} emu_dim3;

typedef enum emu_collective {
    EMU_SYNC,
    EMU_SHUFFLE,
    EMU_BALLOT,
    EMU_MATCH,
    EMU_ADD,
    EMU_MIN,
    EMU_MAX,
    EMU_AND,
    EMU_OR,
    EMU_XOR
} emu_collective;

typedef struct emu_machine {
    emu_dim3 thread, block, block_size, grid_size;
    unsigned lane;
    /* Returns when all lanes of `mask` have called it. `source` is the lane a shuffle reads. */
    long (*collect)(emu_collective kind, unsigned mask, long value, unsigned source);
    /* Returns when all threads still alive have called it, with the count of their true votes. */
    unsigned (*barrier)(int vote);
    /* Lets the block's other threads run. */
    void (*yield)(void);
    /* Stops the process unless `address` is global memory and aligned to `size`. */
    void (*check_global)(const volatile void *address, unsigned long size);
    void (*trap)(const char *what, const char *file, unsigned line);
} emu_machine;

#define EMU_MOST_PARAMETERS 32

/* A module exports one of these, as "emu_entry". */
typedef struct emu_kernel {
    void (*run)(const emu_machine *machine, void **parameters);
    char *shared, *shared_end;
    unsigned parameter_count;
    unsigned parameter_sizes[EMU_MOST_PARAMETERS];
} emu_kernel;
