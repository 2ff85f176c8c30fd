/* The compressor's working state.
 *
 * A *draft* is a wire node in the making. A *job* is a draft whose encoding is still open: a tree
 * of fixed-width values that waits for a scheme. A scheme computes nothing itself. It describes its
 * children as new trees, which become jobs in turn, so it is written once for both back ends. A
 * *batch* takes all its jobs through each step together, which on a GPU is one launch a step. */
#pragma once

#include "compress/message.h"
#include "compress/profile.h"
#include "format/wire.h"
#include "plan/pass.h"

typedef struct lf_draft {
    const char *id;
    lf_message metadata;
    size_t buffer_count, child_count;
    lf_buffer *buffers[3];
    unsigned element_bits; /* as in lf_wire_spec */
    struct lf_draft **children;
} lf_draft;

/* Of equally good schemes, the earliest is chosen. */
typedef enum lf_scheme_id {
    LF_SCHEME_PLAIN,
    LF_SCHEME_CONSTANT,
    LF_SCHEME_SEQUENCE,
    LF_SCHEME_BITPACKED,
    LF_SCHEME_FOR,
    LF_SCHEME_ZIGZAG,
    LF_SCHEME_ALP,
    LF_SCHEME_ALPRD,
    LF_SCHEME_SPARSE,
    LF_SCHEME_RUNEND,
    LF_SCHEME_DICT,
    LF_SCHEME_DATETIMEPARTS,
    LF_SCHEME_FSST,    /* of strings, so never a job's */
    LF_SCHEME_DECIMAL, /* a cascade does not name these, as the data calls for them */
    LF_SCHEME_MASKED,
    LF_SCHEME_SCATTERED,
    LF_SCHEME_COUNT
} lf_scheme_id;

#define LF_SCHEME(name) (1u << LF_SCHEME_##name)
#define LF_ANY_SCHEME (~0u)

/* What may be done with some rows. */
typedef struct lf_menu {
    unsigned schemes;       /* LF_SCHEME bits */
    const uint8_t *cascade; /* the rest of a named one, up to LF_SCHEME_PLAIN; else NULL */
} lf_menu;

#define LF_MOST_CODES 65536

typedef struct lf_job {
    lf_draft draft;
    lf_draft *outlet; /* `draft`, or its child if the rows are those of an extension type */
    lf_ptype type;    /* booleans are held as u8 in `values` */
    uint32_t rows;
    lf_node *values, *validity;
    lf_menu menu;
    bool is_extension, forbids_patches;
    int64_t ticks_per_second; /* of timestamps; else 0 */

    /* From lf_backend.measure, which fills `zones` and `sample` if they are not NULL */
    bool measured;
    lf_profile profile;
    lf_zone *zones;
    u64 *sample;

    /* What schemes make of the sample, once */
    struct {
        bool known;
        unsigned e, f, width, misses;
        int64_t filler;
    } alp;
    struct {
        bool known;
        unsigned right_width, count, misses;
        uint16_t lefts[8];
    } rd;

    /* The latest trial */
    lf_scheme_id scheme;
    lf_node *marks;      /* boolean; the rows that the scheme must treat apart */
    uint32_t most_codes; /* or the distinct values past which a dictionary is given up */
    unsigned tried;      /* LF_SCHEME bits */
    uint32_t found[LF_SCHEME_COUNT]; /* the marks, or distinct values, that each trial met */
    lf_node *positions;              /* u32: the marked rows, then the length of `marks` */
    lf_node *entries, *codes;        /* the dictionary, as ascending u64; u16 codes */

    /* The scheme's own buffer */
    lf_node *output;
    unsigned width; /* to pack it to, or 0 to store it as it is */
} lf_job;

typedef struct lf_batch lf_batch;

/* All that a device must do besides storing trees. Each serves up to LF_MOST_JOBS jobs. */
#define LF_MOST_JOBS 128
typedef void lf_jobs_fn(lf_scope *s, lf_batch *batch, lf_job *const *jobs, size_t count);

typedef struct lf_backend {
    /* Has the tree stored, or leaves it if the other steps can evaluate it as they go. */
    lf_node *(*admit)(lf_scope *s, lf_batch *batch, lf_node *tree);

    lf_jobs_fn *measure;
    lf_jobs_fn *count;    /* the stored `marks`, into `found` */
    lf_jobs_fn *locate;   /* them, into `positions` */
    lf_jobs_fn *distinct; /* of stored values, into `found`; `entries` and `codes` if few enough */
    lf_jobs_fn *pack;     /* `output` into the draft's buffer; takes any number of jobs */
} lf_backend;

extern const lf_backend lf_cpu_backend, lf_gpu_backend;

struct lf_batch {
    lf_object object;
    lf_context *context;
    const lf_backend *backend;
    lf_plan *plan;           /* the steps that are yet to run */
    lf_bytes plans;          /* those that may still be running */
    lf_bytes open, finished; /* jobs */
    lf_buffer *slab;
    size_t slab_used;
    struct lf_stage *stage; /* on a GPU: the stream, and memory that both sides can reach */
    size_t stage_used;
};

/* batch.c. All that these return lives as long as the scope. */

lf_batch *lf_batch_new(lf_scope *s, lf_context *context);

/* A draft with no children yet, and room for `most_children`. */
lf_draft *lf_draft_new(lf_scope *s, const char *id, size_t most_children);
void lf_draft_adopt(lf_scope *s, lf_draft *parent, lf_draft *child);

/* A job for at most LF_MOST_CHUNK_ROWS rows. The caller may go on to set its other inputs. */
lf_job *lf_job_new(lf_scope *s, lf_batch *batch, lf_node *values, lf_menu menu);

/* Memory on the batch's device, for use between steps. */
lf_buffer *lf_batch_scratch(lf_scope *s, lf_batch *batch, uint64_t bytes);

/* `tree` as stored rows, for later steps. */
lf_node *lf_batch_store(lf_scope *s, lf_batch *batch, lf_node *tree);

/* Starts the steps so far, and waits for them and all earlier ones. */
bool lf_batch_wait(lf_scope *s, lf_batch *batch);

/* Settles every job, and starts to fill their buffers. Drafts can then become wire trees, whose
 * buffers may be read after lf_batch_wait. */
bool lf_batch_finish(lf_scope *s, lf_batch *batch);
lf_wire *lf_draft_wire(lf_scope *s, const lf_draft *draft);

static inline uint32_t lf_order_of(lf_ptype type)
{
    return lf_is_float(type)    ? LF_ORDER_FLOAT
           : lf_is_signed(type) ? LF_ORDER_SIGNED
                                : LF_ORDER_UNSIGNED;
}

/* The bytes of one of the job's `values`. */
static inline uint32_t lf_job_size(const lf_job *job)
{
    return (uint32_t)lf_ptype_size(job->type);
}

/* The unsigned integer of `size` bytes. */
static inline lf_ptype lf_unsigned_of(size_t size)
{
    return (lf_ptype)(LF_U8 + __builtin_ctzll(size));
}

/* For the back ends */

/* Copies what the job wants of a measurement. */
void lf_job_learn(lf_job *job, const lf_profile *profile, const lf_readings *readings);

/* A hash table of 2^this slots is at most a quarter full with the job's `most_codes`. */
static inline unsigned lf_table_slot_bits(const lf_job *job)
{
    return 34 - (unsigned)__builtin_clz(job->most_codes);
}

void lf_sort_entries(u64 *entries, size_t count);

/* A pass over the jobs' outputs, each one piece with its buffer as target and its width as mode. */
lf_pass *lf_packing_pass(lf_scope *s, lf_batch *batch, lf_job *const *jobs, size_t count);
