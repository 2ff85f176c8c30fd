/* Damaged files give an error or some values, and leave the context sound. $LANEFOLD_MUTATIONS sets
 * how many there are of each file. */
#include "check.h"
#include "damage.h"
#include "samples.h"

#define FOOTER_BYTES 4096
#define PARQUET_COLUMNS 20
#define ZSTD_COLUMN 3
#define PARQUET_FILE "tests/python/fixtures/pages.parquet"

static uint8_t *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    uint8_t *data;

    CHECK(file && fseek(file, 0, SEEK_END) == 0);
    data = host_bytes(*size = (size_t)ftell(file));
    CHECK(fseek(file, 0, SEEK_SET) == 0 && fread(data, 1, *size, file) == *size);
    fclose(file);
    return data;
}

static uint64_t digest_of_file(lf_context *on, const uint8_t *data, size_t size)
{
    lf_array *table;
    lf_file *file;

    OK(lf_file_open_memory((lf_memory){data, size}, &file, &err));
    table = MAKE(lf_file_load, on, file, NULL);
    lf_file_release(file);
    return digest_of(on, MAKE(lf_decode, on, table, NULL));
}

static void change_bytes(uint8_t *data, lf_range range, unsigned count)
{
    static const uint8_t telling[] = {0, 1, 2, 7, 8, 0x3f, 0x40, 0x7f, 0x80, 0xff};

    for (; count; count--) {
        uint8_t *byte = data + range.first + random_bits() % (range.end - range.first);

        if (random_bits() % 2)
            *byte = telling[random_bits() % sizeof telling];
        else
            *byte ^= (uint8_t)(1 << random_bits() % 8);
    }
}

/* Most bytes of a file are values, where any damage is valid. So it goes for the rest more. */
static void mutate(uint8_t *data, size_t size)
{
    const unsigned aim = random_bits() % 4;
    const lf_range range = aim < 2 ? find_array_metadata(data, size, random_bits())
                                   : (lf_range){aim == 2 ? size - FOOTER_BYTES : 0, size};

    change_bytes(data, range, 1 + random_bits() % (aim == 3 ? 200 : 3));
}

static void survive_damage_to(const char *path)
{
    /* A GPU compiles anew. */
    const unsigned long count = count_mutations(lf_context_device(context) ? 6 : 500);
    lf_context *wary = open_wary_context(lf_context_device(context) ? "cuda" : "cpu");
    size_t size, refused = 0;
    const uint8_t *good = read_file(path, &size);
    const uint64_t expected = digest_of_file(wary, good, size);
    const size_t columns = exercise_file(wary, good, size);

    for (unsigned long i = 0; i < count; i++) {
        uint8_t *bad = malloc(size);

        CHECK(bad);
        mutate(memcpy(bad, good, size), size);
        refused += exercise_file(wary, bad, size) < columns;
        free(bad);
    }
    printf("%zu of %lu damaged files were refused\n", refused, count);
    CHECK(refused >= count / 8);
    CHECK(digest_of_file(wary, good, size) == expected);
    lf_context_release(wary);
}

static void our_own_file(void)
{
    survive_damage_to("tests/python/fixtures/written-0.1.vortex");
}

static void a_stock_file(void)
{
    survive_damage_to("tests/python/fixtures/stock.vortex");
}

/* Decodes the pages of a column `on` a device, and their trees on the `host`, so that no kernel has
 * to be compiled for those. False if the file is refused. */
static bool digest_pages(lf_context *on, lf_context *host, lf_file *file, size_t column,
                         uint64_t *digest)
{
    const char *name = lf_file_column_name(file, column);
    lf_array *table;
    const lf_status status =
        lf_file_load(on, file, &(lf_scan_options){sizeof(lf_scan_options), &name, 1}, &table, &err);

    if (status != LF_OK) {
        CHECK(status == LF_CORRUPT || status == LF_UNSUPPORTED || status == LF_LIMIT);
        CHECK(strstr(err.message, name));
        return false;
    }
    *digest = digest_of(host, MAKE(lf_decode, host, MAKE(lf_download, on, table, NULL), NULL));
    lf_array_release(table);
    return true;
}

/* Where both back ends take a damaged chunk, they must make the same of it. */
static void damage_pages_of(lf_range columns, unsigned long count, unsigned long least_taken)
{
    lf_context *wary = open_wary_context(lf_context_device(context) ? "cuda" : "cpu");
    lf_context *host = open_wary_context("cpu");
    size_t size, refused = 0;
    const uint8_t *good = read_file(PARQUET_FILE, &size);
    uint8_t *bad = host_bytes(size);

    for (unsigned long i = 0; i < count; i++) {
        const size_t column =
            columns.first + i % (columns.end - columns.first); /* Each has one leaf. */
        lf_range chunk = find_array_metadata(good, size, column);
        uint64_t ours, theirs;
        lf_file *file;

        if (random_bits() % 2) /* The headers of pages and of their streams lie here. */
            chunk.end = chunk.first + (chunk.end - chunk.first) / 16 + 1;
        change_bytes(memcpy(bad, good, size), chunk, 1 + random_bits() % 3);
        OK(lf_file_open_memory((lf_memory){bad, size}, &file, &err));
        CHECK(lf_file_column_count(file) == PARQUET_COLUMNS);
        if (!digest_pages(wary, host, file, column, &ours))
            refused++;
        else if (digest_pages(host, host, file, column, &theirs))
            CHECK(ours == theirs);
        lf_file_release(file);
    }
    printf("%zu of %lu damaged chunks were refused\n", refused, count);
    CHECK(refused >= count / 8 && refused <= count - least_taken);
    lf_context_release(host);
    lf_context_release(wary);
}

static void damaged_pages(void)
{
    const unsigned long count = count_mutations(lf_context_device(context) ? 150 : 2000);

    damage_pages_of((lf_range){0, PARQUET_COLUMNS}, count, count / 8);
}

/* Little damage leaves a frame valid. */
static void damaged_pages_of_zstd(void)
{
    const unsigned long count = count_mutations(60);

    damage_pages_of((lf_range){ZSTD_COLUMN, ZSTD_COLUMN + 1}, count, count / 32);
}

/* On a GPU this would compile kernels for every column, and damaged_pages covers its decoders. */
static void a_parquet_file(void)
{
    if (!lf_context_device(context))
        survive_damage_to(PARQUET_FILE);
}

int main(int argc, char **argv)
{
    RUN(our_own_file);
    RUN(a_stock_file);
    RUN(damaged_pages);
    RUN(damaged_pages_of_zstd);
    RUN(a_parquet_file);
    return 0;
}
