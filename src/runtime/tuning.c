/* The tuning file, version 1. Every later release reads it. Lines of text:
 *
 *     lanefold tuning 1
 *     card NVIDIA H100 80GB HBM3 sm_90
 *     <work> <element bytes> <load> <threads> <unroll>      any number; unknown work is skipped
 *     end
 */
#include "runtime/tuning.h"

#include "core/folders.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VERSION_LINE "lanefold tuning 1"

const char *const lf_load_names[LF_LOAD_COUNT] = {"vector", "scalar", "bulk"};
const char *const lf_work_names[LF_WORK_COUNT] = {
    "plain1",     "plain2",     "plain3", "small1",  "small2", "small3", "unaligned1",
    "unaligned2", "unaligned3", "packed", "patched", "lookup", "runs"};

static const char *folder_of(lf_scope *s)
{
    return lf_user_folder(s, "LANEFOLD_TUNING", "XDG_CONFIG_HOME", ".config");
}

static const char *name_of(lf_scope *s, const char *card)
{
    lf_bytes *name = lf_bytes_new(s);

    for (const char *c = card; *c; c++)
        lf_bytes_print(s, name, "%c", isalnum((unsigned char)*c) ? *c : '-');
    lf_bytes_print(s, name, ".tuning");
    return lf_ok(s) ? name->data : "";
}

const char *lf_tuning_path(lf_scope *s, const char *card)
{
    const char *folder = folder_of(s);
    lf_bytes *path = lf_bytes_new(s);

    if (*folder)
        lf_bytes_print(s, path, "%s/%s", folder, name_of(s, card));
    return lf_ok(s) && path->data ? path->data : "";
}

static size_t find_name(const char *name, const char *const *names, size_t count)
{
    size_t i = 0;

    while (i < count && strcmp(name, names[i]) != 0)
        i++;
    return i;
}

/* 0 unless `text` is a power of two within the bounds. */
static unsigned power_of_two(const char *text, unsigned least, unsigned most)
{
    char *end;
    const unsigned long n = strtoul(text, &end, 10);

    return !*end && n >= least && n <= most && (n & (n - 1)) == 0 ? (unsigned)n : 0;
}

static bool parse_setting(const char *line, lf_tuning *tuning)
{
    char words[6][32];
    lf_setting setting;
    unsigned bytes;
    size_t work;

    if (sscanf(line, "%31s %31s %31s %31s %31s %31s", words[0], words[1], words[2], words[3],
               words[4], words[5]) != 5)
        return false;
    work = find_name(words[0], lf_work_names, LF_WORK_COUNT);
    bytes = power_of_two(words[1], 1, 16);
    setting = (lf_setting){(lf_load)find_name(words[2], lf_load_names, LF_LOAD_COUNT),
                           power_of_two(words[3], 32, 1024), power_of_two(words[4], 1, 32)};
    if (!bytes || setting.load == LF_LOAD_COUNT || !setting.threads || !setting.unroll)
        return false;
    if (work < LF_WORK_COUNT)
        tuning->of[work][__builtin_ctz(bytes)] = setting;
    return true;
}

static void parse(lf_scope *s, FILE *file, const char *card, lf_tuning *tuning)
{
    char line[256];

    for (size_t number = 1; lf_ok(s) && number < 4096 && fgets(line, sizeof line, file); number++) {
        line[strcspn(line, "\r\n")] = '\0';
        if (number == 1 && strcmp(line, VERSION_LINE) != 0)
            lf_scope_fail(s, LF_CORRUPT, "it is damaged, or from a later release");
        else if (number == 2 && (strncmp(line, "card ", 5) != 0 || strcmp(line + 5, card) != 0))
            lf_scope_fail(s, LF_INVALID, "it is for another card");
        else if (number > 2 && strcmp(line, "end") == 0)
            return;
        else if (number > 2 && *line && !parse_setting(line, tuning))
            lf_scope_fail(s, LF_CORRUPT, "line %zu is damaged", number);
    }
    lf_scope_fail(s, LF_CORRUPT, "it is cut short");
}

bool lf_tuning_read(lf_scope *s, const char *card, lf_tuning *tuning)
{
    const char *path = lf_tuning_path(s, card);
    FILE *file = fopen(path, "re");
    lf_tuning stored = *tuning;

    if (file) {
        parse(s, file, card, &stored);
        fclose(file);
    } else if (errno != ENOENT && errno != ENOTDIR) {
        lf_scope_fail(s, LF_IO, "%s", strerror(errno));
    }
    lf_scope_locate(s, "%s is set aside", path);
    if (lf_ok(s))
        *tuning = stored;
    return file && lf_ok(s);
}

bool lf_tuning_write(lf_scope *s, const char *card, const lf_tuning *tuning)
{
    const char *folder = folder_of(s), *name = name_of(s, card);
    lf_bytes *text = lf_bytes_new(s);
    int error;

    lf_bytes_print(s, text, VERSION_LINE "\ncard %s\n", card);
    for (size_t work = 0; work < LF_WORK_COUNT; work++) {
        for (size_t width = 0; width < LF_TUNED_WIDTHS; width++) {
            const lf_setting *setting = &tuning->of[work][width];

            lf_bytes_print(s, text, "%s %u %s %u %u\n", lf_work_names[work], 1u << width,
                           lf_load_names[setting->load], setting->threads, setting->unroll);
        }
    }
    lf_bytes_print(s, text, "end\n");
    if (!lf_require(s, *folder, LF_IO, "no folder for the tuning file: set LANEFOLD_TUNING"))
        return false;
    error = lf_replace_file(folder, name, text->data, text->size);
    return lf_require(s, !error, LF_IO, "cannot write %s/%s: %s", folder, name, strerror(error));
}
