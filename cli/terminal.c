/* Messages, progress, signals, and text that is safe to show. */
#include "cli.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#define QUIET_SECONDS 0.5
#define REDRAW_SECONDS 0.1

static volatile sig_atomic_t interrupted;
static bool progress_shown;
static double next_redraw;

int cli_report(int code, const char *format, ...)
{
    char message[4096];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    cli_clear_progress();
    fflush(stdout);
    fputs("lanefold: ", stderr);

    /* Only the indented lines that show a place in an expression are lines of their own. */
    for (const char *line = message, *end; line; line = end ? end + 1 : NULL) {
        end = strstr(line, "\n    ");
        cli_put_escaped(stderr, line, end ? (size_t)(end - line) : strlen(line));
        fputc('\n', stderr);
    }
    return code;
}

int cli_fail(const lf_error *err)
{
    return err->status == LF_CANCELLED ? CLI_FAILED : cli_report(CLI_FAILED, "%s", err->message);
}

void *cli_allocate(void *old, size_t bytes)
{
    void *data = realloc(old, bytes ? bytes : 1);

    if (!data)
        exit(cli_report(CLI_FAILED, "out of memory"));
    return data;
}

/* The size of the UTF-8 character at `text`, or 0 if there is none. */
static size_t next_character(const char *text, size_t size, wchar_t *character)
{
    static bool ready;
    size_t used;

    *character = (unsigned char)*text;
    if (*character < 0x80)
        return 1;
    if (!ready)
        setlocale(LC_CTYPE, "C.UTF-8");
    ready = true;
    used = mbrtowc(character, text, size, &(mbstate_t){0});
    return used <= 4 && *character <= 0x10ffff ? used : 0;
}

/* The controls of ASCII and Latin-1, and those that reorder text. */
static bool is_control(wchar_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

static void put_text(FILE *to, const char *text, size_t size, bool json)
{
    for (size_t at = 0, used; at < size; at += used ? used : 1) {
        wchar_t c;

        used = next_character(text + at, size - at, &c);
        if (!used && json)
            fputs("\\ufffd", to);
        else if (!used)
            fprintf(to, "\\x%02x", (unsigned char)text[at]);
        else if (c == '\n' || c == '\t')
            fputs(c == '\n' ? "\\n" : "\\t", to);
        else if (is_control(c))
            fprintf(to, json || c > 0x7f ? "\\u%04x" : "\\x%02x", (unsigned)c);
        else if (json && (c == '"' || c == '\\'))
            fprintf(to, "\\%c", (char)c);
        else
            fwrite_unlocked(text + at, 1, used, to);
    }
}

void cli_put_escaped(FILE *to, const char *text, size_t size)
{
    put_text(to, text, size, false);
}

void cli_put_name(const char *name)
{
    cli_put_escaped(stdout, name, strlen(name));
}

void cli_put_json(FILE *to, const char *text, size_t size)
{
    fputc('"', to);
    put_text(to, text, size, true);
    fputc('"', to);
}

const char *cli_bytes(uint64_t bytes, char text[static 16])
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double scaled = (double)bytes;
    size_t unit = 0;

    for (; scaled >= 999.95; unit++)
        scaled /= 1000;
    snprintf(text, 16, "%.*f %s", unit > 0, scaled, units[unit]);
    return text;
}

static double seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool on_progress(void *user, uint64_t done, uint64_t total)
{
    (void)user;
    if (total && seconds() >= next_redraw && isatty(STDERR_FILENO)) {
        fprintf(stderr, "\r\033[K%3.0f%%  %" PRIu64 " of %" PRIu64 " rows",
                100 * (double)done / (double)total, done, total);
        progress_shown = true;
        next_redraw = seconds() + REDRAW_SECONDS;
    }
    return !interrupted;
}

static void on_interrupt(int number)
{
    (void)number;
    interrupted = 1;
}

void cli_watch(lf_scan_options *options)
{
    /* A second Ctrl-C ends the program at once. */
    const struct sigaction action = {.sa_handler = on_interrupt,
                                     .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    struct sigaction before;

    options->progress = on_progress;
    next_redraw = seconds() + QUIET_SECONDS;
    if (!interrupted && sigaction(SIGINT, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(SIGINT, &action, NULL);
}

bool cli_interrupted(void)
{
    return interrupted;
}

void cli_clear_progress(void)
{
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
}

int cli_finish(int code)
{
    cli_clear_progress();
    if (ferror(stdout)) /* a failed write may have emptied the buffer: fail again, for errno */
        fputc('\n', stdout);
    /* A reader that has seen enough, such as `head`, is no failure. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        code = cli_report(CLI_FAILED, "cannot write the output: %s", strerror(errno));
    if (interrupted)
        raise(SIGINT); /* so that a calling shell script stops too */
    return code;
}
