/* The chunks of a morsel go to the GPU in rounds, so that it decodes one while the next is on the
 * bus. Idle threads help with each upload. Two threads take the rounds in turn, so that one
 * is uploading while the other launches. */
#include "parquet/gpu/round.h"

#include "cuda/gpu.h"

/* Smaller rounds would spend more of the driver's time, and larger ones leave the GPU more to do
 * after the last byte has arrived. Pages that unpack to far more count by that size. */
#define ROUND_BYTES (UINT64_C(48) << 20)
#define UNPACKED_RATIO 8
#define ROUND_THREADS 2

typedef struct job {
    const lf_fetcher *fetcher;
    const lf_packed_unit *units;
    const size_t *starts; /* the first unit of each round, then their number */
    size_t count;
    atomic_size_t next;
} job;

/* A round with all that it holds. */
typedef struct held_round {
    lf_scope memory;
    lf_stage *stage;
    lf_pq_round round;
} held_round;

static void start_round(lf_scope *s, const job *j, size_t index, held_round *r)
{
    const size_t first = j->starts[index];

    *r = (held_round){lf_scope_open(s->err)};
    r->stage = lf_gpu_borrow_stage(&r->memory, j->fetcher->context->gpu);
    r->round.batch = lf_pq_batch_new(&r->memory, j->fetcher, j->starts[index + 1] - first);
    if (r->round.batch && lf_pq_upload(&r->memory, r->round.batch, j->units + first)) {
        r->round.stream = r->stage->stream;
        lf_pq_round_start(&r->memory, &r->round);
    }
    s->status = r->memory.status;
}

static void finish_round(lf_scope *s, const job *j, held_round *r)
{
    if (lf_ok(s) && r->round.batch && !lf_pq_round_finish(&r->memory, &r->round))
        s->status = r->memory.status;
    lf_scope_close(&r->memory);
    if (r->stage)
        lf_gpu_return_stage(j->fetcher->context->gpu, r->stage);
    *r = (held_round){0};
}

static void take_rounds(lf_scope *s, void *arg, size_t task, size_t worker)
{
    job *j = arg;
    held_round rounds[2] = {0};
    size_t turn = 0;

    for (size_t index; lf_ok(s) && (index = j->next++) < j->count; turn ^= 1) {
        start_round(s, j, index, &rounds[turn]);
        finish_round(s, j, &rounds[turn ^ 1]);
    }
    finish_round(s, j, &rounds[turn ^ 1]);
    if (!lf_ok(s))
        j->next = j->count;
}

static uint64_t weight_of(const lf_read_unit *unit)
{
    return LF_MAX(unit->extent.size, unit->unpacked_bytes / UNPACKED_RATIO);
}

/* The arrays of a round share allocations, so units that outlive their morsel are kept apart. */
void lf_pq_unpack_on_gpu(lf_scope *s, const lf_fetcher *fetcher, const lf_packed_unit *units,
                         size_t count)
{
    const uint64_t most =
        LF_MIN(ROUND_BYTES, fetcher->context->options.max_decoded_bytes / UNPACKED_RATIO / 4 + 1);
    size_t *starts = lf_scope_alloc(s, count + 1, sizeof *starts);
    job j = {fetcher, units, starts};
    uint64_t filled = 0;

    if (!starts)
        return;
    for (size_t i = 0; i < count; filled += weight_of(units[i++].unit)) {
        if (i == 0 || filled + weight_of(units[i].unit) > most ||
            units[i].unit->is_shared != units[i - 1].unit->is_shared) {
            starts[j.count++] = i;
            filled = 0;
        }
    }
    starts[j.count] = count;
    lf_parallel_for(s, fetcher->context->threads, LF_MIN(j.count, ROUND_THREADS), take_rounds, &j);
}
