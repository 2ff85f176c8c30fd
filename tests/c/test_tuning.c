/* Tuning files, and the kernels that their settings select. */
#include "core/folders.h"
#include "cuda/gpu.h"
#include "tune/tune.h"

#include "check.h"

#include <unistd.h>

#define CARD "Example Card sm_90"
#define HEAD "lanefold tuning 1\ncard " CARD "\n"

static char folder[] = "/tmp/lanefold-test-XXXXXX";

static void remove_file(const char *card)
{
    lf_scope s = lf_scope_open(&err);

    CHECK(unlink(lf_tuning_path(&s, card)) == 0);
    lf_scope_close(&s);
}

static lf_status read_text(const char *text, lf_tuning *tuning)
{
    lf_scope s = lf_scope_open(&err);

    CHECK(lf_replace_file(folder, "Example-Card-sm-90.tuning", text, strlen(text)) == 0);
    lf_tuning_read(&s, CARD, tuning);
    remove_file(CARD);
    return lf_scope_close(&s);
}

/* This text is the stored format: every later release must pass with it unchanged. */
static void version_1_is_read(void)
{
    lf_tuning tuning = {0};
    const lf_setting *plain2 = &tuning.of[LF_WORK_PLAIN + 1][2],
                     *runs = &tuning.of[LF_WORK_RUNS][4];

    OK(read_text(HEAD "plain2 4 bulk 512 2\r\nnovel 1 vector 64 1\nruns 16 vector 64 16\nend\n",
                 &tuning));
    CHECK(plain2->load == LF_LOAD_BULK && plain2->threads == 512 && plain2->unroll == 2);
    CHECK(runs->load == LF_LOAD_VECTOR && runs->threads == 64 && runs->unroll == 16);
}

static void a_bad_file_is_set_aside_whole(void)
{
    lf_tuning tuning = {0};

    FAILS(read_text(HEAD "plain1 1 bulk 512 2\n", &tuning), LF_CORRUPT, "cut short");
    FAILS(read_text(HEAD "plain1 1 bulk 512 2\nruns 4 vector 48 1\nend\n", &tuning), LF_CORRUPT,
          "line 4");
    FAILS(read_text("lanefold tuning 1\ncard Other sm_80\nend\n", &tuning), LF_INVALID,
          "another card");
    FAILS(read_text("lanefold tuning 9\n", &tuning), LF_CORRUPT, "set aside");
    CHECK(tuning.of[LF_WORK_PLAIN][0].threads == 0);
}

static void defaults_survive_saving(void)
{
    static const int capabilities[] = {80, 90, 100, 120};

    for (size_t i = 0; i < LF_COUNT(capabilities); i++) {
        lf_scope s = lf_scope_open(&err);
        lf_tuning saved, loaded = {0};

        CHECK(lf_tuning_defaults(capabilities[i], &saved) == (capabilities[i] == 90));
        CHECK(lf_tuning_write(&s, CARD, &saved) && lf_tuning_read(&s, CARD, &loaded));
        CHECK(memcmp(&saved, &loaded, sizeof saved) == 0);
        remove_file(CARD);
        lf_scope_close(&s);
    }
}

static void every_way_to_load_gives_the_same_rows(void)
{
    enum { ROWS = 5000 };
    static uint16_t values[ROWS], expected[ROWS];
    const lf_tuning shipped = context->tuning;

    for (size_t i = 0; i < ROWS; i++)
        expected[i] = (values[i] = (uint16_t)random_bits()) + 9;
    for (lf_load load = LF_LOAD_VECTOR; load < LF_LOAD_COUNT; load++) {
        for (size_t work = 0; work < LF_WORK_PACKED; work++)
            context->tuning.of[work][1] = (lf_setting){load, 64, 4};
        for (size_t misalign = 0; misalign <= 14; misalign += 14) {
            lf_array *array =
                MAKE(lf_array_wrap, LF_U16, on_device(values, sizeof values, misalign), ROWS);

            EXPECT(MAKE(lf_array_for, array, 9), LF_U16, expected, NULL, ROWS);
        }
    }
    context->tuning = shipped;
}

static bool stop_after_one(void *user, const lf_tune_report *report)
{
    CHECK(report->tried > 1 && report->seconds_after <= report->seconds_before);
    ++*(int *)user;
    return false;
}

static void a_search_reports_and_later_contexts_use_the_file(void)
{
    const lf_context_options options = {.size = sizeof options, .device = "cuda"};
    lf_scope s = lf_scope_open(&err);
    lf_context *later;
    lf_tuning tuning;
    int reports = 0;

    lf_tune(&s, context, &(lf_tune_options){600, 1 << 14, stop_after_one, &reports}, &tuning);
    if (!context->gpu) {
        FAILS(lf_scope_close(&s), LF_DEVICE, "tuning is for a GPU");
        return;
    }
    FAILS(lf_scope_close(&s), LF_CANCELLED, "cancelled");
    CHECK(reports == 1);

    s = lf_scope_open(&err);
    tuning.of[LF_WORK_RUNS][0].threads = 32;
    CHECK(lf_tuning_write(&s, context->gpu->name, &tuning));
    OK(lf_context_create(&options, &later, &err));
    CHECK(later->tuning.of[LF_WORK_RUNS][0].threads == 32 && strstr(later->description, "; tuned"));
    remove_file(context->gpu->name);
    lf_context_release(later);
    lf_scope_close(&s);
}

static void remove_folder(void)
{
    rmdir(folder);
}

int main(int argc, char **argv)
{
    CHECK(mkdtemp(folder) && setenv("LANEFOLD_TUNING", folder, 1) == 0 &&
          atexit(remove_folder) == 0);
    RUN(version_1_is_read);
    RUN(a_bad_file_is_set_aside_whole);
    RUN(defaults_survive_saving);
    RUN(every_way_to_load_gives_the_same_rows);
    RUN(a_search_reports_and_later_contexts_use_the_file);
    return 0;
}
