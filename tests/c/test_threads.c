#include "core/threads.h"

#include "check.h"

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

int main(int argc, char **argv)
{
    RUN(workers_never_outnumber_tasks);
}
