/* Making a failing trial small. Each attempt is a process of its own, so that a crash or a broken
 * CUDA context shrinks like any other failure. */
#include "fuzz.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_NODES 32
#define OTHER_DATA 6 /* fewer rows are other rows, so several cases are tried */

void format_ticket(ticket it, char text[TICKET_BYTES])
{
    snprintf(text, TICKET_BYTES, "%" PRIu64 ".%" PRIu64 ".%" PRIu64 ".%" PRIu64 ".%" PRIu64,
             it.shape, it.data, it.most_rows, it.pruned, it.focus);
}

bool parse_ticket(const char *text, ticket *it)
{
    uint64_t *const fields[] = {&it->shape, &it->data, &it->most_rows, &it->pruned, &it->focus};
    char *end;

    for (size_t i = 0; i < COUNT(fields); i++, text = end + 1) {
        *fields[i] = strtoull(text, &end, 10);
        if (end == text || *end != (i + 1 < COUNT(fields) ? '.' : '\0'))
            return false;
    }
    return true;
}

static bool fails(char *device, ticket it, bool quietly)
{
    char text[TICKET_BYTES],
        *command[] = {"fuzz_trees", "--device", device, "--replay", text, NULL};
    posix_spawn_file_actions_t actions;
    int status = 0;
    pid_t child;

    format_ticket(it, text);
    posix_spawn_file_actions_init(&actions);
    for (int file = STDOUT_FILENO; quietly && file <= STDERR_FILENO; file++)
        posix_spawn_file_actions_addopen(&actions, file, "/dev/null", O_WRONLY, 0);
    if (posix_spawn(&child, "/proc/self/exe", &actions, NULL, command, environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    return status != 0;
}

static bool adopt(char *device, ticket *best, ticket other)
{
    const bool still_fails = fails(device, other, true);

    if (still_fails)
        *best = other;
    return still_fails;
}

static void shrink_rows(char *device, ticket *best)
{
    for (uint64_t most = 2; most < best->most_rows; most = most * 4 + 1)
        for (uint64_t data = best->data; data < best->data + OTHER_DATA; data++)
            if (adopt(device, best, (ticket){best->shape, data, most, best->pruned, best->focus}))
                return;
}

/* Nodes are numbered from the top down, so the last that fails alone has no part that does. */
static void shrink_tree(char *device, ticket *best)
{
    ticket other = *best;

    for (other.focus = MOST_NODES; other.focus; other.focus--)
        if (adopt(device, best, other))
            break;
    for (uint64_t id = best->focus; id < MOST_NODES; id++) {
        other = *best;
        other.pruned |= UINT64_C(1) << id;
        adopt(device, best, other);
    }
}

void shrink(char *device, char **tickets, int count)
{
    char text[TICKET_BYTES];
    ticket best;
    int i = 0;

    while (i < count && !(parse_ticket(tickets[i], &best) && fails(device, best, true)))
        i++;
    if (i == count) {
        fprintf(stderr, "No case fails when run alone. The likeliest is --replay %s\n", tickets[0]);
        return;
    }
    fprintf(stderr, "\nShrinking --replay %s\n", tickets[i]);
    if (fails("cpu", best, true))
        device = "cpu";
    shrink_tree(device, &best);
    shrink_rows(device, &best);
    fails(device, best, false);
    format_ticket(best, text);
    fprintf(stderr, "To see it again: fuzz_trees --device %s --replay %s\n", device, text);
}
