/* Runs trials on many threads, and reports what they reached. */
#include "fuzz.h"

#include "cuda/gpu.h"
#include "runtime/context.h"

#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_JOBS 64
#define SKIPPED 77

static const char usage[] =
    "usage: fuzz_trees [OPTION]...\n"
    "  --device cpu|cuda  cuda adds the GPU to the CPU's instruction sets (default: cpu)\n"
    "  --shapes N         how many shapes to try (default: 300)\n"
    "  --seconds N        start no case after this long\n"
    "  --cases N          for each shape (default: 100)\n"
    "  --seed N           the first shape (default: 0)\n"
    "  --rows N           the most rows in an input (default: 100000)\n"
    "  --sink NAME        only the shapes of this sink\n"
    "  --jobs N           threads (default: one to a core)\n"
    "  --replay TICKET    run the one case that a failure named\n";

#define AS_SINK(name) {#name, fuzz_##name},
static const struct {
    const char *name;
    void (*run)(trial *t);
} sinks[] = {SINKS(AS_SINK)};

static struct {
    char *device, *sink, *replay;
    uint64_t shapes, seconds, cases, seed, rows, jobs;
    bool shrink;
} option = {"cpu", .shapes = 300, .cases = 100, .rows = 100000};

static struct {
    atomic_ulong shapes, cases, faults, sinks[COUNT(sinks)], encodings[ENCODING_COUNT];
} reached;

static backend backends[LF_ISA_COUNT + 1];
static size_t backend_count;
static uint64_t started;
static char in_flight[MOST_JOBS][TICKET_BYTES];
static _Thread_local char *own_ticket;

/* Becomes the shrinker. A crash may be on one of the library's threads, so every case in flight is
 * a suspect. */
void give_up(void)
{
    char *command[MOST_JOBS + 6] = {"fuzz_trees", "--device", option.device, "--shrink"};
    size_t count = 4;

    if (own_ticket)
        command[count++] = own_ticket;
    for (size_t i = 0; i < MOST_JOBS; i++)
        if (*in_flight[i] && in_flight[i] != own_ticket)
            command[count++] = in_flight[i];
    if (count > 4)
        execv("/proc/self/exe", command);
    _Exit(1);
}

static void on_crash(int signal)
{
    give_up();
}

static void catch_crashes(void)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    const struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_NODEFER};

    for (size_t i = 0; i < COUNT(signals); i++)
        sigaction(signals[i], &action, NULL);
}

/* Sanitizers ask for these. They would otherwise exit with no signal to catch. */
__attribute__((visibility("default"))) const char *
asan_options(void) __asm__("__asan_default_options");
__attribute__((visibility("default"))) const char *
ubsan_options(void) __asm__("__ubsan_default_options");

const char *asan_options(void)
{
    return "abort_on_error=1";
}

const char *ubsan_options(void)
{
    return asan_options();
}

static lf_context *open_context(const char *device)
{
    const lf_context_options options = {sizeof options, device, .threads = 3};
    lf_context *context;
    lf_error err;

    if (lf_context_create(&options, &context, &err) == LF_OK)
        return context;
    printf("skipped: %s\n", err.message);
    exit(err.status == LF_DEVICE ? SKIPPED : 1);
}

static void open_backends(void)
{
    const lf_isa best = lf_isa_detect();

    for (lf_isa isa = LF_ISA_BASELINE; isa <= best; isa++) {
        setenv("LANEFOLD_ISA", lf_isa_name(isa), true);
        backends[backend_count++] = (backend){lf_isa_name(isa), open_context("cpu")};
    }
    if (strcmp(option.device, "cpu") != 0)
        backends[backend_count++] = (backend){"cuda", open_context(option.device)};
}

static void run_case(ticket it, const backend *own)
{
    const size_t sink = it.shape % COUNT(sinks);
    trial t = {it, {roll(&(dice){it.shape})}, .backends = own, .backends_end = own + backend_count};

    t.data.state = roll(&(dice){t.shape.state + it.data + 1});
    t.is_ragged = one_in(&t.shape, 2);
    t.is_resident = one_in(&t.shape, 2) || t.is_ragged;
    t.budget = 1 + (unsigned)below(&t.shape, one_in(&t.shape, 4) ? 7 : 3);
    note(&t, "%s", sinks[sink].name);
    sinks[sink].run(&t);
    end_trial(&t);
    reached.cases++;
    reached.sinks[sink]++;
    reached.faults += t.is_faulty;
    for (size_t e = 0; e < ENCODING_COUNT; e++)
        reached.encodings[e] += t.encodings_used >> e & 1;
}

static bool has_time(void)
{
    return !option.seconds || (lf_nanos() - started) / 1000000000 < option.seconds;
}

static bool is_chosen(size_t sink)
{
    return !option.sink || strcmp(option.sink, sinks[sink].name) == 0;
}

/* On a stream that does not block with the default one, so that no order comes for free. */
static void run_shape(lf_scope *s, void *replayed, size_t index, size_t worker)
{
    const uint64_t shape = option.seed + index;
    backend own[COUNT(backends)], *last = &own[backend_count - 1];
    lf_gpu *gpu = backends[backend_count - 1].context->gpu;

    if (!replayed && (!has_time() || !is_chosen(shape % COUNT(sinks))))
        return;
    memcpy(own, backends, sizeof own);
    if (gpu && lf_gpu_enter(s, gpu)) {
        (void)lf_cu(s, cuStreamCreate, &last->stream, CU_STREAM_NON_BLOCKING);
        lf_gpu_leave();
    }
    if (replayed && lf_ok(s))
        run_case(*(ticket *)replayed, own);
    for (uint64_t data = 0; !replayed && lf_ok(s) && data < option.cases && has_time(); data++) {
        const ticket it = {shape, data, option.rows};

        format_ticket(it, own_ticket = in_flight[worker]);
        run_case(it, own);
    }
    *in_flight[worker] = '\0';
    reached.shapes++;
    if (gpu && lf_gpu_enter(s, gpu)) {
        (void)lf_cu(s, cuStreamDestroy, last->stream);
        lf_gpu_leave();
    }
}

static bool report_count(const char *name, unsigned long cases)
{
    printf(" %s %lu%s", name, cases, cases ? "" : " (NEVER REACHED)");
    return cases;
}

static bool report(void)
{
    const lf_gpu *gpu = backends[backend_count - 1].context->gpu;
    bool is_complete = true;

    printf("%lu cases over %lu shapes agree, in %.1f s, on", reached.cases + 0, reached.shapes + 0,
           (double)(lf_nanos() - started) / 1e9);
    for (size_t i = 0; i < backend_count; i++)
        printf(" %s", backends[i].name);
    if (gpu)
        printf(" (%s, %zu kernels)", gpu->name, gpu->kernel_index.count);
    printf("\nsinks:");
    for (size_t i = 0; i < COUNT(sinks); i++)
        if (is_chosen(i))
            is_complete &= report_count(sinks[i].name, reached.sinks[i]);
    printf("\nencodings:");
    for (size_t e = 0; e < ENCODING_COUNT; e++)
        is_complete &= report_count(encoding_names[e], reached.encodings[e]);
    if (!option.sink) {
        printf("\ndamage:");
        is_complete &= report_count("faults", reached.faults);
    }
    printf("\n");
    return is_complete || !has_time(); /* How far a timed run gets depends on the machine. */
}

static bool parse_options(int argc, char **argv)
{
    static const struct option known[] = {{"device", 1},
                                          {"sink", 1},
                                          {"replay", 1},
                                          {"shapes", 1},
                                          {"seconds", 1},
                                          {"cases", 1},
                                          {"seed", 1},
                                          {"rows", 1},
                                          {"jobs", 1},
                                          {"shrink", 0},
                                          {0}};
    char **const texts[] = {&option.device, &option.sink, &option.replay};
    uint64_t *const numbers[] = {&option.shapes, &option.seconds, &option.cases,
                                 &option.seed,   &option.rows,    &option.jobs};
    char *end = "";

    for (int found, which = 0;
         !*end && (found = getopt_long(argc, argv, "", known, &which)) != -1;) {
        if (found != 0)
            return false;
        if ((size_t)which < COUNT(texts))
            *texts[which] = optarg;
        else if (known[which].has_arg)
            *numbers[(size_t)which - COUNT(texts)] = strtoull(optarg, &end, 10);
        else
            option.shrink = true;
    }
    return !*end && option.shrink == (optind < argc) && option.jobs <= MOST_JOBS;
}

int main(int argc, char **argv)
{
    lf_error err;
    lf_scope s = lf_scope_open(&err);
    bool is_good = true;
    ticket replayed;

    if (!parse_options(argc, argv) || (option.replay && !parse_ticket(option.replay, &replayed))) {
        fputs(usage, stderr);
        return 2;
    }
    if (option.shrink) {
        shrink(option.device, argv + optind, argc - optind);
        return 1;
    }
    if (!option.replay)
        catch_crashes();
    open_backends();
    started = lf_nanos();
    if (!option.jobs)
        option.jobs = (uint64_t)MIN(sysconf(_SC_NPROCESSORS_ONLN), MOST_JOBS);
    if (option.replay)
        run_shape(&s, &replayed, 0, 0);
    else if (lf_parallel_for(&s, lf_threads_new(&s, option.jobs), option.shapes, run_shape, NULL))
        is_good = report();
    for (size_t i = 0; i < backend_count; i++)
        lf_context_release(backends[i].context);
    if (lf_scope_close(&s) == LF_OK)
        return !is_good;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
