/* Each encoding, built over the caller's buffers, against scalar loops and known values. */
#include "check.h"

#include <math.h>

/* Packs one bit at a time, from the definition of the layout. */
static lf_array *packed(lf_ptype type, const uint64_t *values, size_t length, unsigned width)
{
    static const size_t order[] = {0, 4, 2, 6, 1, 5, 3, 7};
    const size_t size = width_of(type), bits = 8 * size,
                 bytes = (length + 1023) / 1024 * 128 * width;
    uint8_t *out = host_bytes(bytes);

    for (size_t block = 0; block * 1024 < length; block++) {
        for (size_t slot = 0; slot < 1024; slot++) {
            const size_t field = slot % bits, lane = slot / bits;
            const size_t row = block * 1024 + 16 * order[field / 8] + 128 * (field % 8) + lane;

            for (size_t b = 0, at = field * width; row < length && b < width; b++, at++)
                out[(block * width + at / bits) * 128 + lane * size + at % bits / 8] |=
                    (uint8_t)((values[row] >> b & 1) << at % 8);
        }
    }
    return MAKE(lf_array_bitpacked, type, on_device(out, bytes, 0), width, length);
}

static void *narrowed(lf_ptype type, const uint64_t *values, size_t length, uint64_t reference)
{
    uint8_t *out = host_bytes(length * width_of(type));

    for (size_t i = 0; i < length; i++)
        memcpy(out + i * width_of(type), &(uint64_t){values[i] + reference}, width_of(type));
    return out;
}

static void every_width_of_every_integer(void)
{
    enum { ROWS = 4200 };
    static uint64_t values[ROWS];

    for (lf_ptype type = LF_U8; type <= LF_I64; type++) {
        for (unsigned width = 0; width <= 8 * width_of(type); width++) {
            const uint64_t reference = random_bits(), skip = random_bits() % 1500;
            lf_array *array;

            for (size_t i = 0; i < ROWS; i++)
                values[i] = width ? (i % 7 ? random_bits() : UINT64_MAX) >> (64 - width) : 0;
            array = packed(type, values, ROWS, width);
            EXPECT(array, type, narrowed(type, values, ROWS, 0), NULL, ROWS);
            array = MAKE(lf_array_for, array, (int64_t)reference);
            EXPECT(MAKE(lf_array_slice, array, skip, 2500), type,
                   narrowed(type, values + skip, 2500, reference), NULL, 2500);
        }
    }
}

static void patches_in_a_slice_of_a_slice(void)
{
    static uint64_t values[3000];
    const uint16_t rows[] = {1023, 1024, 2050};
    const uint32_t patches[] = {1u << 31, 77777, 88888};
    lf_array *array, *indices = plain(LF_U16, rows, 3), *replacements = plain(LF_U32, patches, 3);

    for (size_t i = 0; i < 3000; i++)
        values[i] = i % 8;
    array = packed(LF_U32, values, 3000, 3);
    array = MAKE(lf_array_patched, array, indices, 0, replacements);
    for (size_t k = 0; k < 3; k++)
        values[rows[k]] = patches[k];
    array = MAKE(lf_array_slice, array, 1000, 1060);
    EXPECT(array, LF_U32, narrowed(LF_U32, values + 1000, 1060, 0), NULL, 1060);
    EXPECT(MAKE(lf_array_slice, array, 24, 1027), LF_U32, narrowed(LF_U32, values + 1024, 1027, 0),
           NULL, 1027);
}

static void references_wrap_before_widening(void)
{
    const uint8_t deltas[] = {0, 9, 255};
    const int8_t limits[] = {-128, -119, 127};
    const int32_t widened[] = {250, 3, 249};
    const int64_t wide_deltas[] = {0, -1}, wide_limits[] = {INT64_MIN, INT64_MAX};
    lf_array *wrapped = MAKE(lf_array_for, plain(LF_U8, deltas, 3), 250);

    EXPECT(MAKE(lf_array_annotated, wrapped, "i"), LF_I32, widened, NULL, 3);
    EXPECT(MAKE(lf_array_for, plain(LF_I8, deltas, 3), -128), LF_I8, limits, NULL, 3);
    EXPECT(MAKE(lf_array_for, plain(LF_I64, wide_deltas, 2), INT64_MIN), LF_I64, wide_limits, NULL,
           2);
}

static void alp_multiplies_in_order_and_patches_keep_their_bits(void)
{
    const int64_t encoded[] = {3, 0, 0, 0, 0};
    const uint8_t rows[] = {1, 2, 3, 4};
    double expected[] = {0.3, -0.0, 0, INFINITY, 1e300};
    lf_array *array = MAKE(lf_array_alp, plain(LF_I64, encoded, 5), 14, 13);
    lf_array *indices = plain(LF_U8, rows, 4), *patches;

    memcpy(&expected[2], &(uint64_t){0xfff0000000abcdefu}, 8);
    patches = plain(LF_F64, expected + 1, 4);
    EXPECT(MAKE(lf_array_patched, array, indices, 0, patches), LF_F64, expected, NULL, 5);
}

static void nulls_hide_codes_and_come_from_values(void)
{
    const uint8_t codes[] = {0, 255, 1, 2}, valid_codes[] = {1, 0, 1, 1},
                  valid_values[] = {1, 1, 0};
    const uint8_t valid[] = {1, 0, 1, 0};
    const int64_t values[] = {-5, INT64_MAX, 0}, expected[] = {-5, 0, INT64_MAX, 0};
    lf_array *bare = plain(LF_U8, codes, 4),
             *masked = MAKE(lf_array_masked, bare, booleans(valid_codes, 4));
    lf_array *table = plain(LF_I64, values, 3);

    table = MAKE(lf_array_masked, table, booleans(valid_values, 3));
    EXPECT(MAKE(lf_array_dict, masked, table), LF_I64, expected, valid, 4);
    FAILS(lf_decode(context, MAKE(lf_array_dict, bare, table), NULL, &made, &err), LF_CORRUPT,
          "code");
}

static void runs_of_every_length(void)
{
    enum { RUNS = 3000 };
    static uint32_t ends[RUNS];
    static uint16_t values[RUNS], expected[RUNS * 2048];

    for (uint32_t longest = 1; longest <= 2048; longest *= 8) {
        const size_t count = RUNS / (1 + longest / 16);
        lf_array *keys, *table;
        size_t rows = 0;

        for (size_t k = 0; k < count; k++) {
            values[k] = (uint16_t)random_bits();
            for (size_t n = 1 + random_bits() % longest; n; n--)
                expected[rows++] = values[k];
            ends[k] = (uint32_t)rows;
        }
        keys = plain(LF_U32, ends, count);
        table = plain(LF_U16, values, count);
        EXPECT(MAKE(lf_array_run_end, keys, table, 0, rows), LF_U16, expected, NULL, rows);
        EXPECT(MAKE(lf_array_run_end, keys, table, ends[3], rows - ends[3] - 1), LF_U16,
               expected + ends[3], NULL, rows - ends[3] - 1);
        FAILS(
            lf_decode(context, MAKE(lf_array_run_end, keys, table, 0, rows + 1), NULL, &made, &err),
            LF_CORRUPT, "run");
    }
}

/* A GPU looks these up with no decoded copy, up to a width of 32. */
static void short_runs_of_packed_values(void)
{
    enum { RUNS = 2500 };
    static const unsigned widths[] = {1, 13, 31, 32, 33};
    static uint32_t ends[RUNS];
    static uint64_t values[RUNS], expected[RUNS * 5];

    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
        const uint64_t reference = random_bits();
        lf_array *keys, *table;
        size_t rows = 0;

        for (size_t k = 0; k < RUNS; k++) {
            values[k] = random_bits() >> (64 - widths[i]);
            for (size_t n = 1 + random_bits() % 5; n; n--)
                expected[rows++] = values[k] + reference;
            ends[k] = (uint32_t)rows;
        }
        keys = plain(LF_U32, ends, RUNS);
        table = MAKE(lf_array_for, packed(LF_I64, values, RUNS, widths[i]), (int64_t)reference);
        EXPECT(MAKE(lf_array_run_end, keys, table, 0, rows), LF_I64, expected, NULL, rows);
        EXPECT(MAKE(lf_array_run_end, keys, table, 7, rows - 9), LF_I64, expected + 7, NULL,
               rows - 9);
        FAILS(
            lf_decode(context, MAKE(lf_array_run_end, keys, table, 0, rows + 1), NULL, &made, &err),
            LF_CORRUPT, "run");
    }
}

static void keys_out_of_order_are_corrupt(void)
{
    const uint64_t keys[] = {4, 9, 9, 10};
    lf_array *ends = plain(LF_U64, keys, 4), *base = MAKE(lf_array_sequence, LF_U64, 0, 1, 20);

    FAILS(lf_decode(context, MAKE(lf_array_run_end, ends, ends, 0, 10), NULL, &made, &err),
          LF_CORRUPT, "order");
    FAILS(lf_decode(context, MAKE(lf_array_patched, base, ends, 0, ends), NULL, &made, &err),
          LF_CORRUPT, "order");
    EXPECT(ends, LF_U64, keys, NULL, 4);
}

int main(int argc, char **argv)
{
    RUN(every_width_of_every_integer);
    RUN(patches_in_a_slice_of_a_slice);
    RUN(references_wrap_before_widening);
    RUN(alp_multiplies_in_order_and_patches_keep_their_bits);
    RUN(nulls_hide_codes_and_come_from_values);
    RUN(runs_of_every_length);
    RUN(short_runs_of_packed_values);
    RUN(keys_out_of_order_are_corrupt);
    return 0;
}
