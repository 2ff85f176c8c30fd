#include "core/threads.h"

#include "check.h"

#include <pthread.h>
#include <sched.h>

static void check_worker(lf_scope *s, void *count, size_t index, size_t worker)
{
    lf_require(s, worker < *(size_t *)count, LF_INVALID, "worker %zu in a loop of %zu tasks",
               worker, *(size_t *)count);
}

static void run_short_loops(lf_scope *s, void *pool, size_t index, size_t worker)
{
    for (size_t i = 0; i < 3000; i++)
        lf_parallel_for(s, pool, 1 + i % 2, check_worker, &(size_t){1 + i % 2});
}

/* Callers size their scratch by the tasks, while idle workers race to join any loop. */
static void workers_never_outnumber_tasks(void)
{
    lf_scope s = lf_scope_open(&err);
    lf_threads *pool = lf_threads_new(&s, 16);

    lf_parallel_for(&s, pool, 16, check_worker, &(size_t){16});
    lf_parallel_for(&s, pool, 4, run_short_loops, pool);
    OK(lf_scope_close(&s));
}

typedef struct relay {
    lf_threads *pool;
    pthread_t caller;
    atomic_bool worker_began, caller_helped;
} relay;

static void await(const atomic_bool *flag)
{
    for (const uint64_t end = lf_nanos() + 10000000000; !*flag && lf_nanos() < end;)
        sched_yield();
}

static void wait_for_the_caller(lf_scope *s, void *arg, size_t index, size_t worker)
{
    relay *r = arg;

    if (pthread_equal(r->caller, pthread_self()))
        r->caller_helped = true;
    await(&r->caller_helped);
}

static void leave_work_to_the_worker(lf_scope *s, void *arg, size_t index, size_t worker)
{
    relay *r = arg;

    if (pthread_equal(r->caller, pthread_self())) {
        await(&r->worker_began);
        return;
    }
    r->worker_began = true;
    lf_parallel_for(s, r->pool, 2, wait_for_the_caller, r);
}

static void the_caller_joins_inner_loops(void)
{
    lf_scope s = lf_scope_open(&err);
    relay r = {lf_threads_new(&s, 2), pthread_self()};

    lf_parallel_for(&s, r.pool, 2, leave_work_to_the_worker, &r);
    OK(lf_scope_close(&s));
    CHECK(r.caller_helped);
}

int main(int argc, char **argv)
{
    RUN(workers_never_outnumber_tasks);
    RUN(the_caller_joins_inner_loops);
}
