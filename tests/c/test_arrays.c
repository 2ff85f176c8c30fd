/* Plain, computed, chunked and masked arrays, and the caller's own outputs. */
#include "check.h"

static void plain_values_of_every_type(void)
{
    static const size_t lengths[] = {0, 1, 1023, 1024, 1025, 70001};

    for (lf_ptype type = LF_U8; type < LF_BOOL; type++) {
        for (size_t k = 0; k < sizeof lengths / sizeof *lengths; k++) {
            const size_t bytes = lengths[k] * width_of(type);
            uint8_t *values = host_bytes(bytes);

            for (size_t i = 0; i < bytes; i++)
                values[i] = (uint8_t)random_bits();
            EXPECT(plain(type, values, lengths[k]), type, values, NULL, lengths[k]);
        }
    }
}

static void slices_shift_values_and_validity(void)
{
    uint8_t valid[200];
    int16_t values[200];
    lf_array *array;

    for (size_t i = 0; i < 200; i++) {
        valid[i] = random_bits() & 1;
        values[i] = (int16_t)random_bits();
    }
    array = MAKE(lf_array_masked, plain(LF_I16, values, 200), booleans(valid, 200));
    EXPECT(MAKE(lf_array_slice, array, 3, 190), LF_I16, values + 3, valid + 3, 190);
    EXPECT(MAKE(lf_array_slice, array, 67, 133), LF_I16, values + 67, valid + 67, 133);
    FAILS(lf_array_slice(array, 67, 134, &made, &err), LF_INVALID, "outside 200 rows");
    CHECK(made == NULL);
}

static void chunks_join_at_any_row(void)
{
    enum { ROWS = 7105 };
    static const size_t starts[] = {0, 0, 1, 2001, 2004, 7004, ROWS};
    static uint8_t valid[ROWS];
    static uint32_t values[ROWS];
    const uint32_t seven = 7;
    lf_array *chunks[6];

    for (size_t i = 0; i < ROWS; i++) {
        valid[i] = i < 1 || (i >= 2001 && (i < 7004 || i % 3));
        values[i] = i < 2004 ? seven : (uint32_t)(5 - 3 * (i - 2004));
    }
    chunks[0] = plain(LF_U32, values, 0);
    chunks[1] = plain(LF_U32, values, 1);
    chunks[2] = MAKE(lf_array_constant, LF_U32, NULL, 2000);
    chunks[3] = MAKE(lf_array_constant, LF_U32, &seven, 3);
    chunks[4] = MAKE(lf_array_sequence, LF_U32, 5, -3, starts[5] - starts[4]);
    chunks[5] =
        MAKE(lf_array_masked, plain(LF_U32, values + 7004, 101), booleans(valid + 7004, 101));
    EXPECT(MAKE(lf_array_chunked, chunks, 6), LF_U32, values, valid, ROWS);
    EXPECT(MAKE(lf_array_slice, MAKE(lf_array_chunked, chunks, 6), 2002, 5050), LF_U32,
           values + 2002, valid + 2002, 5050);
    chunks[1] = plain(LF_I32, values, 1);
    FAILS(lf_array_chunked(chunks, 6, &made, &err), LF_INVALID, "chunks of u32, not i32");
}

static void decimals_extend_the_sign(void)
{
    const int8_t narrow[] = {-128, -1, 0, 127};
    const int64_t wide[] = {-128, -1, -1, -1, 0, 0, 127, 0};
    const int64_t wider[] = {-128, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 127, 0, 0, 0};
    lf_array *integers = plain(LF_I8, narrow, 4);

    EXPECT(MAKE(lf_array_annotated, integers, "d:15,2"), LF_I128, wide, NULL, 4);
    EXPECT(MAKE(lf_array_annotated, integers, "d:50,2,256"), LF_I256, wider, NULL, 4);
    FAILS(lf_array_annotated(integers, "d:99,2", &made, &err), LF_INVALID, "precision 99");
    FAILS(lf_array_annotated(plain(LF_I64, wide, 4), "tdD", &made, &err), LF_INVALID, "as date");
}

int main(int argc, char **argv)
{
    RUN(plain_values_of_every_type);
    RUN(slices_shift_values_and_validity);
    RUN(chunks_join_at_any_row);
    RUN(decimals_extend_the_sign);
    return 0;
}
