/* lanefold tune: finds the fastest kernel shapes on this card, and saves them. */
#include "cli.h"

#include "cuda/gpu.h"
#include "tune/tune.h"

#include <string.h>

#define DEFAULT_SECONDS 110 /* the case under way then still ends within two minutes */

typedef struct progress {
    bool verbose;
    size_t improved;
} progress;

static void print_setting(lf_setting setting, double seconds)
{
    printf("%-6s %4u x %-2u %8.1f us", lf_load_names[setting.load], setting.threads, setting.unroll,
           seconds * 1e6);
}

static bool report(void *user, const lf_tune_report *found)
{
    progress *so_far = user;

    printf("[%2zu/%zu] %-10s %2zu B  ", found->done, found->total, lf_work_names[found->work],
           found->element_bytes);
    print_setting(found->before, found->seconds_before);
    if (memcmp(&found->before, &found->after, sizeof found->after) != 0) {
        fputs("  ->  ", stdout);
        print_setting(found->after, found->seconds_after);
        so_far->improved++;
    }
    putchar('\n');
    for (size_t i = 0; so_far->verbose && i < found->tried; i++) {
        printf("%25s", "");
        print_setting(found->settings[i], found->seconds[i]);
        putchar('\n');
    }
    fflush(stdout);
    return !cli_interrupted();
}

static int tune(lf_context *context, uint64_t seconds, bool verbose)
{
    const size_t memory = context->gpu ? context->gpu->memory_bytes : 0;
    progress so_far = {verbose};
    const lf_tune_options options = {(double)seconds, LF_MIN(memory / 32 >> 20, 512) << 20, report,
                                     &so_far};
    lf_tuning tuning;
    lf_error err;
    lf_scope s = lf_scope_open(&err);
    const size_t reached = lf_tune(&s, context, &options, &tuning);

    if (lf_ok(&s) && lf_tuning_write(&s, context->gpu->name, &tuning)) {
        if (reached < (size_t)LF_WORK_COUNT * LF_TUNED_WIDTHS)
            puts("Time ran out. Run it again to go on: the kernels so far are cached.");
        printf("%zu settings improved. Saved in ", so_far.improved);
        cli_put_name(lf_tuning_path(&s, context->gpu->name));
        putchar('\n');
    }
    return lf_scope_close(&s) == LF_OK ? CLI_FINE : cli_fail(&err);
}

static int run(const cli_args *args)
{
    uint64_t seconds = DEFAULT_SECONDS;
    lf_context *context = NULL;
    int code = cli_number(args, "seconds", &seconds);

    if (code == CLI_FINE && (code = cli_context(args, &context)) == CLI_FINE) {
        puts(lf_context_describe(context));
        code = tune(context, seconds, cli_value(args, "verbose") != NULL);
    }
    lf_context_release(context);
    return code;
}

const cli_command cli_tune = {
    .name = "tune",
    .operands = "",
    .summary = "Find and save the fastest kernel shapes for this GPU",
    .flags = {{"seconds", "N", "stop searching after this long (default: 110)"},
              {"verbose", NULL, "show the time of every candidate"}},
    .device = "cuda",
    .run = run};
