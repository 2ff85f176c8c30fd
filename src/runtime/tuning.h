/* How the kernels that decode and transform are shaped on one card: plain numbers, shipped for each
 * architecture and refined by `lanefold tune`. */
#pragma once

#include "core/bytes.h"

/* How a kernel reads plain inputs. */
typedef enum lf_load {
    LF_LOAD_VECTOR, /* 16 bytes to a thread, if all is aligned */
    LF_LOAD_SCALAR, /* a row at a time, behind a prefetch; any alignment */
    LF_LOAD_BULK,   /* an asynchronous copy to shared memory; any alignment, sm_90 on */
    LF_LOAD_COUNT
} lf_load;

/* What bounds a kernel. Plain work is further told apart by its inputs: 1 at most, 2, or more. */
typedef enum lf_work {
    LF_WORK_PLAIN,
    LF_WORK_SMALL = LF_WORK_PLAIN + 3, /* plain, and too little to fill the card for long */
    LF_WORK_UNALIGNED = LF_WORK_SMALL + 3,
    LF_WORK_PACKED = LF_WORK_UNALIGNED + 3,
    LF_WORK_PATCHED,
    LF_WORK_LOOKUP,
    LF_WORK_RUNS,
    LF_WORK_COUNT
} lf_work;

#define LF_SMALL_BYTES ((uint64_t)16 << 20) /* of output */
#define LF_TUNED_WIDTHS 5                   /* elements of 1 to 16 bytes */

typedef struct lf_setting {
    lf_load load;
    unsigned threads, unroll;
} lf_setting;

typedef struct lf_tuning {
    lf_setting of[LF_WORK_COUNT][LF_TUNED_WIDTHS];
} lf_tuning;

extern const char *const lf_load_names[LF_LOAD_COUNT], *const lf_work_names[LF_WORK_COUNT];

/* tuning_defaults.c. Returns whether they were measured on this architecture. */
bool lf_tuning_defaults(int capability, lf_tuning *tuning);

/* A card's file is <folder>/<its name>.tuning; `card` is like "NVIDIA H100 80GB HBM3 sm_90". */
const char *lf_tuning_path(lf_scope *s, const char *card);

/* Applies the card's file, whole or not at all. Returns false if there is none; a file that cannot
 * be used fails the scope with the reason. */
bool lf_tuning_read(lf_scope *s, const char *card, lf_tuning *tuning);
bool lf_tuning_write(lf_scope *s, const char *card, const lf_tuning *tuning);
