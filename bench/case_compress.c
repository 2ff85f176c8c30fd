/* Compression of resident columns, statistics and planning included, and writing a file. */
#include "bench.h"

#include "array/array.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void compress_once(lf_scope *s, void *column, lf_stream stream)
{
    lf_array *compressed;

    OK(lf_compress(context, column, NULL, stream, &compressed, &err));
    lf_array_release(compressed);
}

/* `formula` makes the values from x, which is random. */
static void time_compress(const char *formula, size_t rows)
{
    const lf_memory noise = {bench_random_column(LF_U32, rows), 4 * rows, context->device};
    lf_array *x = MAKE(lf_array_wrap, LF_U32, noise, rows);
    lf_array *table = MAKE(lf_array_struct, (const char *[]){"x"}, &x, 1);
    lf_array *column = MAKE(lf_decode, context, MAKE(lf_array_eval, formula, table), NULL);
    lf_array *compressed = MAKE(lf_compress, context, column, NULL, NULL);
    const uint64_t bytes = lf_ptype_bytes(column->type->ptype, rows);
    uint64_t size;
    double seconds;

    bench_check(PREPARE(lf_prepare_decode, context, compressed, NULL), 0,
                bench_download(lf_node_address(column->values), bytes), bytes);
    OK(lf_array_bytes(compressed, &size, &err));
    seconds = bench_time("lanefold", LF_TIME_WALL, compress_once, column, 2 * bytes + size);
    bench_note("GB/s of input", (double)bytes / seconds * 1e-9);
    bench_note("bits a row", 8 * (double)size / (double)rows);
}

typedef struct writing {
    lf_array *table;
    char path[32];
} writing;

static void write_once(lf_scope *s, void *arg, lf_stream stream)
{
    const writing *w = arg;

    OK(lf_write(context, w->table, w->path, NULL, stream, &err));
}

static void time_write(void)
{
    writing w = {.path = "/tmp/lanefold-bench-XXXXXX"};
    struct stat written;
    uint64_t bytes;
    lf_file *file;

    OK(lf_file_open(bench_file(), &file, &err));
    w.table = MAKE(lf_decode, context, MAKE(lf_file_load, context, bench_own(file), NULL), NULL);
    OK(lf_array_bytes(w.table, &bytes, &err));
    close(mkstemp(w.path));
    bench_time("lanefold", LF_TIME_WALL, write_once, &w, bytes);
    if (stat(w.path, &written) == 0)
        bench_note("size, times the stock file's",
                   (double)written.st_size / (double)lf_file_bytes(file));
    unlink(w.path);
}

BENCH_SUITE(compress)
{
    if (bench_case(QUICK, "compress type=u32 values=11-bit"))
        time_compress("(x & 2047) + 5000", bench_rows());
    if (bench_case(QUICK, "compress type=f64 values=prices"))
        time_compress("f64(x % 1000000) / 100", bench_rows());
    if (bench_file() && bench_case(FULL, "write columns=all"))
        time_write();
}
