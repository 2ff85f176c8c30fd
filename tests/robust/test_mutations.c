/* Damaged files give an error or some values, and leave the context sound. $LANEFOLD_MUTATIONS sets
 * how many there are of each file. */
#include "check.h"
#include "damage.h"

#define FOOTER_BYTES 4096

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

/* Most bytes of a file are values, where any damage is valid. So it goes for the rest more. */
static void mutate(uint8_t *data, size_t size)
{
    static const uint8_t telling[] = {0, 1, 2, 7, 8, 0x3f, 0x40, 0x7f, 0x80, 0xff};
    const unsigned aim = random_bits() % 4;
    lf_range range = aim < 2 ? find_array_metadata(data, size, random_bits())
                             : (lf_range){aim == 2 ? size - FOOTER_BYTES : 0, size};

    for (unsigned left = 1 + random_bits() % (aim == 3 ? 200 : 3); left; left--) {
        uint8_t *byte = data + range.first + random_bits() % (range.end - range.first);

        if (random_bits() % 2)
            *byte = telling[random_bits() % sizeof telling];
        else
            *byte ^= (uint8_t)(1 << random_bits() % 8);
    }
}

static void survive_damage_to(const char *path)
{
    const char *given = getenv("LANEFOLD_MUTATIONS");
    const unsigned long usual = lf_context_device(context) ? 6 : 500; /* a GPU compiles anew */
    const unsigned long count = given ? strtoul(given, NULL, 10) : usual;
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

int main(int argc, char **argv)
{
    RUN(our_own_file);
    RUN(a_stock_file);
    return 0;
}
