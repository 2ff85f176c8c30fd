#include "scan/scheduler.h"

#include "core/waiting.h"
#include "cuda/exit.h"

#include <unistd.h>

typedef enum progress { WAITING, LOADING, LOADED, FINISHING, FINISHED } progress;

typedef struct slot {
    lf_scan_batch *batch;
    progress has;
} slot;

struct lf_scheduler {
    lf_object object;
    pid_t process;
    const atomic_bool *is_cancelled;
    atomic_bool is_stopping;
    size_t most_threads, thread_count;
    pthread_t threads[LF_MOST_BATCHES];

    pthread_mutex_t lock;            /* over the rest; the caller may read what only it changes */
    pthread_cond_t posted, advanced; /* for the threads; for the caller */
    size_t taken, submitted;         /* batches so far */
    slot slots[LF_MOST_BATCHES];     /* a ring */
};

static _Thread_local const lf_scheduler *served;

static bool should_stop(void)
{
    return served->is_stopping || *served->is_cancelled || lf_is_exiting();
}

static slot *slot_at(lf_scheduler *scheduler, size_t number)
{
    return &scheduler->slots[number % LF_MOST_BATCHES];
}

static bool can_advance(const slot *at)
{
    return at->has == WAITING || (at->has == LOADED && at->batch->may_decode);
}

/* Runs the next stage of a batch. Called, and returns, with the lock held. */
static void advance(lf_scheduler *scheduler, slot *at)
{
    const bool loads = at->has++ == WAITING;

    pthread_mutex_unlock(&scheduler->lock);
    (loads ? lf_scan_batch_load : lf_scan_batch_finish)(at->batch);
    pthread_mutex_lock(&scheduler->lock);
    at->has++;
}

static slot *earliest_to_advance(lf_scheduler *scheduler)
{
    for (size_t i = scheduler->taken; i < scheduler->submitted; i++)
        if (can_advance(slot_at(scheduler, i)))
            return slot_at(scheduler, i);
    return NULL;
}

static void *serve(void *arg)
{
    lf_scheduler *scheduler = arg;

    served = scheduler;
    lf_is_interrupted = should_stop;
    pthread_mutex_lock(&scheduler->lock);
    while (!scheduler->is_stopping) {
        slot *at = earliest_to_advance(scheduler);
        const bool on_gpu = at && at->batch->context->gpu;
        bool advances;

        if (on_gpu)
            lf_hold_exit();
        if ((advances = at && !should_stop()))
            advance(scheduler, at);
        if (on_gpu)
            lf_allow_exit();
        if (advances)
            pthread_cond_signal(&scheduler->advanced);
        else
            pthread_cond_wait(&scheduler->posted, &scheduler->lock);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return NULL;
}

static void finalize(void *self)
{
    lf_scheduler *scheduler = self;

    pthread_mutex_lock(&scheduler->lock);
    scheduler->is_stopping = true;
    pthread_cond_broadcast(&scheduler->posted);
    pthread_mutex_unlock(&scheduler->lock);
    for (size_t i = 0; i < scheduler->thread_count; i++)
        pthread_join(scheduler->threads[i], NULL);
    for (size_t i = scheduler->taken; i < scheduler->submitted; i++)
        lf_release(slot_at(scheduler, i)->batch);
}

lf_scheduler *lf_scheduler_new(lf_scope *s, bool has_threads, const atomic_bool *is_cancelled)
{
    lf_scheduler *scheduler = lf_scope_new(s, sizeof *scheduler, finalize);
    pthread_condattr_t monotonic;

    if (scheduler) {
        scheduler->process = getpid();
        scheduler->is_cancelled = is_cancelled;
        scheduler->most_threads = has_threads ? LF_MOST_BATCHES : 0;
        pthread_mutex_init(&scheduler->lock, NULL);
        pthread_cond_init(&scheduler->posted, NULL);
        pthread_condattr_init(&monotonic);
        pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
        pthread_cond_init(&scheduler->advanced, &monotonic);
    }
    return scheduler;
}

bool lf_scheduler_is_orphan(const lf_scheduler *scheduler)
{
    return scheduler->process != getpid();
}

lf_scan_batch *lf_scheduler_peek(const lf_scheduler *scheduler, size_t index)
{
    const size_t number = scheduler->taken + index;

    return number < scheduler->submitted ? scheduler->slots[number % LF_MOST_BATCHES].batch : NULL;
}

void lf_scheduler_submit(lf_scheduler *scheduler, lf_scan_batch *batch)
{
    pthread_mutex_lock(&scheduler->lock);
    *slot_at(scheduler, scheduler->submitted++) = (slot){lf_retain(batch), WAITING};
    pthread_mutex_unlock(&scheduler->lock);
}

/* One thread for each batch after the first, which the caller can run itself. If the system refuses
 * one, the scan reads less far ahead. */
static void start_threads(lf_scheduler *scheduler)
{
    const size_t wanted =
        LF_MIN(scheduler->submitted - scheduler->taken - 1, scheduler->most_threads);

    while (scheduler->thread_count < wanted &&
           lf_thread_start(&scheduler->threads[scheduler->thread_count], serve, scheduler))
        scheduler->thread_count++;
}

void lf_scheduler_resume(lf_scheduler *scheduler, size_t window)
{
    pthread_mutex_lock(&scheduler->lock);
    for (size_t i = scheduler->taken; i < scheduler->submitted; i++) {
        if (i - scheduler->taken < window)
            slot_at(scheduler, i)->batch->may_decode = true;
        if (can_advance(slot_at(scheduler, i)))
            pthread_cond_signal(&scheduler->posted);
    }
    pthread_mutex_unlock(&scheduler->lock);
}

lf_scan_batch *lf_scheduler_take(lf_scope *s, lf_scheduler *scheduler, size_t window)
{
    slot *oldest = lf_ok(s) ? slot_at(scheduler, scheduler->taken) : NULL;

    if (!oldest)
        return NULL;
    lf_scheduler_resume(scheduler, window);
    pthread_mutex_lock(&scheduler->lock);
    start_threads(scheduler);
    while (lf_ok(s) && oldest->has != FINISHED) {
        if (can_advance(oldest))
            advance(scheduler, oldest);
        else
            lf_wait_interruptibly(s, &scheduler->advanced, &scheduler->lock);
    }
    scheduler->taken += lf_ok(s);
    pthread_mutex_unlock(&scheduler->lock);
    return lf_ok(s) ? lf_scope_own(s, oldest->batch) : NULL;
}
