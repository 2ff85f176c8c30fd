/* What the C tests share. A test program is a list of RUN(...) in main; it runs on the device that
 * $LANEFOLD_TEST_DEVICE names, and exits with 77 (skipped) if that is a GPU and there is none. */
#pragma once

#include <lanefold.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern lf_context *context;
extern lf_error err;

__attribute__((noreturn, format(printf, 3, 4))) void fail_at(const char *file, int line,
                                                             const char *format, ...);

#define CHECK(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, "%s", #condition))
#define OK(call) ((call) == LF_OK ? (void)0 : fail_at(__FILE__, __LINE__, "%s", err.message))

/* The call must fail with `status` and a message that holds `words`. */
#define FAILS(call, status, words) check_failure(__FILE__, __LINE__, call, status, words)
void check_failure(const char *file, int line, lf_status got, lf_status wanted, const char *words);

/* Runs a test, unless the program was given an argument that its name does not hold. Then frees
 * all that the functions below made for it. */
#define RUN(test) run_test(#test, test, argc, argv)
void run_test(const char *name, void (*test)(void), int argc, char **argv);

/* The array that `function` returns through its last two parameters. */
#define MAKE(function, ...) (OK(function(__VA_ARGS__, &made, &err)), own(made))
extern lf_array *made;
lf_array *own(lf_array *array);

/* Zeroed. */
void *host_bytes(size_t bytes);

/* A copy of `data` on the test's device, `misalign` bytes past a 64-byte boundary. */
lf_memory on_device(const void *data, size_t bytes, size_t misalign);

/* A host copy of memory on the test's device. */
void *to_host(const void *data, size_t bytes);

/* A plain array on the test's device. */
lf_array *plain(lf_ptype type, const void *values, size_t length);

/* A boolean array from one byte a row. */
lf_array *booleans(const uint8_t *rows, size_t length);

uint64_t random_bits(void);
size_t width_of(lf_ptype type);

/* Decodes `array` and compares it bit for bit. `valid` is a byte a row, or NULL for all; booleans
 * are expected as a byte a row too. */
#define EXPECT(array, type, values, valid, length)                                                 \
    expect_at(__FILE__, __LINE__, array, type, values, valid, length)
void expect_at(const char *file, int line, lf_array *array, lf_ptype type, const void *values,
               const uint8_t *valid, size_t length);
