#include "core/threads.h"

#include "core/container.h"

#include <signal.h>
#include <time.h>

#define MAX_THREADS 1024

/* The task of an outermost loop that an inner loop is part of. */
typedef struct errand {
    const struct loop *loop; /* NULL for an outermost loop itself */
    size_t rank;             /* 1 + the task, or 0 */
} errand;

typedef struct loop {
    struct loop *next;
    lf_task *task;
    void *arg;
    size_t count;
    errand within;
    atomic_size_t started;
    size_t joined, active; /* The pool's lock guards these and the fields below. */
    size_t failed_at;
    lf_error failure;
} loop;

struct lf_threads {
    lf_object object;
    size_t count;
    pthread_mutex_t lock;

    /* Workers wait on the first, and the callers of loops on the second. */
    pthread_cond_t posted, changed;

    unsigned forks; /* It tells which process the lock and the workers belong to. */
    bool stopping;
    loop *loops;
    size_t running;
    pthread_t workers[];
};

_Thread_local bool (*lf_is_interrupted)(void);

static _Thread_local errand current;

static unsigned forks;
static pthread_mutex_t revival = PTHREAD_MUTEX_INITIALIZER;

static void in_child(void)
{
    forks++;
    pthread_mutex_init(&revival, NULL);
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, in_child);
}

static void reset(lf_threads *pool)
{
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->posted, NULL);
    pthread_cond_init(&pool->changed, NULL);
    pool->forks = forks;
    pool->loops = NULL;
    pool->running = 0;
}

/* A forked child has none of the workers, and the lock in whatever state they left it. */
static void lock(lf_threads *pool)
{
    pthread_mutex_lock(&revival);
    if (pool->forks != forks)
        reset(pool);
    pthread_mutex_unlock(&revival);
    pthread_mutex_lock(&pool->lock);
}

/* The lock is held when this is called, and again when it returns. */
static void take_part(lf_threads *pool, loop *job)
{
    const size_t worker = job->joined++;
    const errand outer = current;
    lf_error failure;
    lf_scope s = lf_scope_open(&failure);
    size_t index = 0;

    job->active++;
    pthread_mutex_unlock(&pool->lock);
    while (lf_ok(&s) && (index = atomic_fetch_add(&job->started, 1)) < job->count) {
        current = job->within.loop ? job->within : (errand){job, 1 + index};
        if (lf_require(&s, !lf_is_interrupted || !lf_is_interrupted(), LF_CANCELLED, "interrupted"))
            job->task(&s, job->arg, index, worker);
        lf_scope_close(&s);
    }
    current = outer;
    atomic_store(&job->started, job->count);
    pthread_mutex_lock(&pool->lock);
    if (!lf_ok(&s) && index < job->failed_at) {
        job->failed_at = index;
        job->failure = failure;
    }
    if (--job->active == 0)
        pthread_cond_broadcast(&pool->changed);
}

/* Returns a loop that a thread can join, or NULL. Unless `outermost` is NULL, the loop must lie
 * inside it. */
static loop *choose(const lf_threads *pool, const loop *outermost)
{
    loop *job = NULL;

    for (loop *each = pool->loops; each; each = each->next) /* the oldest is last */
        if (each->joined < each->count && atomic_load(&each->started) < each->count &&
            (!outermost || each->within.loop == outermost) &&
            (!job || each->within.rank <= job->within.rank))
            job = each;
    return job;
}

static void *work(void *arg)
{
    lf_threads *pool = arg;

    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        loop *job = choose(pool, NULL);

        if (job)
            take_part(pool, job);
        else
            pthread_cond_wait(&pool->posted, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

bool lf_thread_start(pthread_t *thread, void *(*run)(void *arg), void *arg)
{
    sigset_t all, before;
    int error;

    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGFPE);
    sigdelset(&all, SIGILL);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    error = pthread_create(thread, NULL, run, arg);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error == 0;
}

/* If the system refuses a worker, the loop runs on fewer. */
static void start_workers(lf_threads *pool, size_t wanted)
{
    while (pool->running < wanted && lf_thread_start(&pool->workers[pool->running], work, pool))
        pool->running++;
}

static void finalize(void *self)
{
    lf_threads *pool = self;

    lock(pool);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->posted);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->running; i++)
        pthread_join(pool->workers[i], NULL);
}

lf_threads *lf_threads_new(lf_scope *s, size_t count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    lf_threads *pool;

    if (count > MAX_THREADS)
        return lf_fail(s, LF_LIMIT, "%zu threads are past the limit of %d", count, MAX_THREADS);
    count = count ? count : lf_usable_cores();
    pool = lf_scope_new(s, sizeof *pool + count * sizeof(pthread_t), finalize);
    if (!pool)
        return NULL;
    pthread_once(&once, watch_forks);
    pool->count = count;
    reset(pool);
    return pool;
}

size_t lf_threads_count(const lf_threads *threads)
{
    return threads->count;
}

/* A lone task takes none of the pool's locks, and wakes nobody. */
static bool run_alone(lf_scope *outer, lf_task *task, void *arg)
{
    lf_error failure;
    lf_scope s = lf_scope_open(&failure);

    if (lf_require(&s, !lf_is_interrupted || !lf_is_interrupted(), LF_CANCELLED, "interrupted"))
        task(&s, arg, 0, 0);
    return lf_require(outer, lf_scope_close(&s) == LF_OK, s.status, "%s", failure.message);
}

bool lf_parallel_for(lf_scope *s, lf_threads *threads, size_t count, lf_task *task, void *arg)
{
    loop job = {.task = task, .arg = arg, .count = count, .within = current, .failed_at = SIZE_MAX},
         **link;

    if (!lf_ok(s) || count == 0)
        return lf_ok(s);
    if (count == 1)
        return run_alone(s, task, arg);
    lock(threads);
    start_workers(threads, LF_MIN(count, threads->count) - 1);
    job.next = threads->loops;
    threads->loops = &job;
    if (count > threads->running)
        pthread_cond_broadcast(&threads->posted);
    else /* Any other worker would only queue for the lock, and sleep again. */
        for (size_t i = 1; i < count; i++)
            pthread_cond_signal(&threads->posted);
    if (job.within.loop)
        pthread_cond_broadcast(&threads->changed);
    take_part(threads, &job);
    while (job.active) { /* Only the caller can report progress, or see an interrupt. */
        loop *inner = choose(threads, &job);

        if (inner)
            take_part(threads, inner);
        else
            pthread_cond_wait(&threads->changed, &threads->lock);
    }
    for (link = &threads->loops; *link != &job; link = &(*link)->next)
        continue;
    *link = job.next;
    pthread_mutex_unlock(&threads->lock);
    return lf_require(s, job.failed_at == SIZE_MAX, job.failure.status, "%s", job.failure.message);
}

uint64_t lf_nanos(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}
