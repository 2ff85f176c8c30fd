/* Sort and top-k, with more rows than the host would take over from a GPU. */
#include "check.h"

enum { ROWS = 10 * 8192 - 77, CHUNK = 8192 };

static int by_key(const void *left, const void *right, void *keys)
{
    const uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
    const uint64_t a = ((const uint64_t *)keys)[i], b = ((const uint64_t *)keys)[j];

    return a != b ? (a > b) - (a < b) : (i > j) - (i < j);
}

/* `ranks` order as the keys do. */
static void check_order(const lf_sort_key *keys, size_t count, uint64_t *ranks, uint64_t k)
{
    uint32_t *wanted = host_bytes(ROWS * sizeof *wanted);

    for (uint32_t row = 0; row < ROWS; row++)
        wanted[row] = row;
    qsort_r(wanted, ROWS, sizeof *wanted, by_key, ranks);
    EXPECT(MAKE(lf_top_k, context, keys, count, k, NULL), LF_U32, wanted, NULL, k);
}

static uint64_t *new_ranks(void)
{
    return host_bytes(ROWS * sizeof(uint64_t));
}

static void digits_that_vary_and_digits_that_do_not(void)
{
    static const uint32_t masks[] = {UINT32_MAX, 0xff00ff00, 0};
    uint32_t *values = host_bytes(ROWS * sizeof *values);
    uint64_t *ranks = new_ranks();

    for (size_t i = 0; i < sizeof masks / sizeof *masks; i++) {
        for (size_t row = 0; row < ROWS; row++)
            ranks[row] = values[row] = (uint32_t)random_bits() | ~masks[i];
        check_order(&(lf_sort_key){plain(LF_U32, values, ROWS)}, 1, ranks, ROWS);
    }
}

/* The second top-k runs the plans that the first has left with the column. */
static void packed_chunks(void)
{
    enum { CHUNKS = ROWS / CHUNK + 1, BITS = 11, BYTES = CHUNK / 8 * BITS };
    uint8_t *bytes = host_bytes(BYTES);
    uint64_t *ranks = new_ranks();
    struct ArrowDeviceArray decoded;
    lf_array *chunks[CHUNKS];
    const uint32_t *values;
    lf_sort_key key = {.descending = true};

    for (size_t i = 0; i < CHUNKS; i++) {
        for (size_t byte = 0; byte < BYTES; byte++)
            bytes[byte] = (uint8_t)random_bits();
        chunks[i] = MAKE(lf_array_bitpacked, LF_U32, on_device(bytes, BYTES, 0), BITS,
                         i + 1 < CHUNKS ? CHUNK : ROWS % CHUNK);
    }
    key.values = MAKE(lf_array_chunked, chunks, CHUNKS);
    OK(lf_export_arrow(MAKE(lf_decode, context, key.values, NULL), NULL, &decoded, &err));
    values = to_host(decoded.array.buffers[1], ROWS * sizeof *values);
    decoded.array.release(&decoded.array);
    for (size_t row = 0; row < ROWS; row++)
        ranks[row] = ~values[row];
    check_order(&key, 1, ranks, ROWS);
    check_order(&key, 1, ranks, 19);
    check_order(&key, 1, ranks, 3);
}

static void keys_of_more_than_32_bits(void)
{
    uint32_t *values[] = {host_bytes(ROWS * sizeof(uint32_t)), host_bytes(ROWS * sizeof(uint32_t))};
    uint64_t *ranks = new_ranks();
    lf_sort_key keys[2];

    for (size_t row = 0; row < ROWS; row++) {
        values[0][row] = (uint32_t)(random_bits() % 50);
        values[1][row] = (uint32_t)random_bits();
        ranks[row] = (uint64_t)values[0][row] << 32 | values[1][row];
    }
    for (size_t i = 0; i < 2; i++)
        keys[i] = (lf_sort_key){plain(LF_U32, values[i], ROWS)};
    check_order(keys, 2, ranks, ROWS);
}

static void note_release(void *is_released)
{
    *(bool *)is_released = true;
}

/* A column with the row numbers, in enough chunks for a plan over it to be kept. */
static lf_array *chunked_row_numbers(void)
{
    lf_array *chunks[ROWS / CHUNK + 1];

    for (size_t i = 0; i <= ROWS / CHUNK; i++)
        chunks[i] = MAKE(lf_array_sequence, LF_U32, (int64_t)(i * CHUNK), 1,
                         i < ROWS / CHUNK ? CHUNK : ROWS % CHUNK);
    return MAKE(lf_array_chunked, chunks, ROWS / CHUNK + 1);
}

static void a_first_key_does_not_hold_on_to_the_second(void)
{
    lf_memory memory = on_device(host_bytes(ROWS), ROWS, 0);
    lf_sort_key keys[2] = {{chunked_row_numbers()}};
    bool is_released = false;

    memory.release = note_release;
    memory.owner = &is_released;
    OK(lf_array_wrap(LF_U8, memory, ROWS, &keys[1].values, &err));
    EXPECT(MAKE(lf_top_k, context, keys, 2, 3, NULL), LF_U32, ((uint32_t[]){0, 1, 2}), NULL, 3);
    lf_array_release(keys[1].values);
    CHECK(is_released);
}

static void mistakes_and_the_limit(void)
{
    const lf_sort_key many = {MAKE(lf_array_constant, LF_U8, &(uint8_t){1}, 4000000001)};

    FAILS(lf_argsort(context, &many, 1, NULL, &made, &err), LF_LIMIT, "limit of 4000000000");
    FAILS(lf_argsort(context, &many, 0, NULL, &made, &err), LF_INVALID, "at least one key");
    FAILS(lf_argsort(context, &(lf_sort_key){NULL}, 1, NULL, &made, &err), LF_INVALID, "is NULL");
    FAILS(lf_top_k(context, NULL, 1, 1, NULL, &made, &err), LF_INVALID, "keys is NULL");
    CHECK(!made);
}

int main(int argc, char **argv)
{
    RUN(digits_that_vary_and_digits_that_do_not);
    RUN(packed_chunks);
    RUN(keys_of_more_than_32_bits);
    RUN(a_first_key_does_not_hold_on_to_the_second);
    RUN(mistakes_and_the_limit);
    return 0;
}
