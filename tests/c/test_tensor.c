/* Permutations, and columns stacked into a matrix. */
#include "check.h"

static const void *host_values(lf_array *array, struct ArrowDeviceArray *exported)
{
    const struct ArrowArray *leaf = &exported->array;

    OK(lf_export_arrow(MAKE(lf_download, context, array, NULL), NULL, exported, &err));
    return (leaf->n_children ? leaf->children[0] : leaf)->buffers[1];
}

static int64_t *order_of(lf_context *where, lf_array *permutation)
{
    const size_t bytes = lf_array_length(permutation) * sizeof(int64_t);
    struct ArrowDeviceArray exported;
    int64_t *order = host_bytes(bytes);

    memcpy(order, host_values(MAKE(lf_decode, where, permutation, NULL), &exported), bytes);
    exported.array.release(&exported.array);
    return order;
}

static void a_permutation_holds_each_row_once_on_every_device(void)
{
    static const size_t lengths[] = {1, 2, 255, 256, 257, 5000};
    lf_context *cpu;

    OK(lf_context_create(&(lf_context_options){sizeof(lf_context_options), "cpu"}, &cpu, &err));
    for (size_t k = 0; k < sizeof lengths / sizeof *lengths; k++) {
        const size_t length = lengths[k], third = length / 3;
        lf_array *permutation = MAKE(lf_array_permutation, length, k);
        const int64_t *order = order_of(cpu, permutation);
        uint8_t *seen = host_bytes(length);

        for (size_t i = 0; i < length; i++)
            CHECK((uint64_t)order[i] < length && !seen[order[i]]++);
        EXPECT(permutation, LF_I64, order, NULL, length);
        EXPECT(MAKE(lf_array_slice, permutation, third, third), LF_I64, order + third, NULL, third);
    }
    lf_context_release(cpu);
}

/* The 24 orders of four rows over many seeds. With 23 degrees of freedom, a fair shuffle passes a
 * chi-square of 60 once in 25,000 tries. */
static void all_orders_are_about_as_likely(void)
{
    enum { SEEDS = 4800, EXPECTED = SEEDS / 24 };
    lf_array **orders = host_bytes(SEEDS * sizeof(void *));
    int counts[256] = {0};
    const int64_t *rows;
    double chi_square = 0;

    for (size_t seed = 0; seed < SEEDS; seed++)
        orders[seed] = MAKE(lf_array_permutation, 4, seed);
    rows = order_of(context, MAKE(lf_array_chunked, orders, SEEDS));
    for (size_t seed = 0; seed < SEEDS; seed++, rows += 4)
        counts[rows[0] | rows[1] << 2 | rows[2] << 4 | rows[3] << 6]++;
    for (size_t i = 0; i < 256; i++)
        chi_square += counts[i] * counts[i] / (double)EXPECTED;
    CHECK(chi_square - SEEDS < 60);
}

static lf_array *table_of(lf_array *const *columns, size_t count)
{
    const char **names = host_bytes(count * sizeof(void *));

    for (size_t i = 0; i < count; i++)
        snprintf((char *)(names[i] = host_bytes(24)), 24, "c%zu", i);
    return MAKE(lf_array_struct, names, columns, count);
}

static void check_stack(lf_ptype type, size_t count, size_t rows)
{
    const size_t size = width_of(type), cut = rows / 3;
    uint8_t *values = host_bytes(rows * size), *expected = host_bytes(rows * count * size);
    lf_array **columns = host_bytes(count * sizeof(void *)), *matrix;
    struct ArrowDeviceArray exported;

    for (size_t c = 0; c < count; c++) {
        for (size_t i = 0; i < rows * size; i++)
            values[i] = expected[(i / size * count + c) * size + i % size] = (uint8_t)random_bits();
        columns[c] = plain(type, values, rows);
    }
    columns[0] = MAKE(lf_array_chunked,
                      ((lf_array *[]){MAKE(lf_array_slice, columns[0], 0, cut),
                                      MAKE(lf_array_slice, columns[0], cut, rows - cut)}),
                      2);
    matrix = MAKE(lf_stack, context, table_of(columns, count), NULL);
    CHECK(lf_array_length(matrix) == rows);
    CHECK(memcmp(host_values(matrix, &exported), expected, rows * count * size) == 0);
    exported.array.release(&exported.array);
}

static void stacked_columns_lie_side_by_side(void)
{
    check_stack(LF_F32, 3, 2500);
    check_stack(LF_F32, 3, 0);
    check_stack(LF_U8, 17, 1025);
    check_stack(LF_F16, 2, 7);
    check_stack(LF_I64, 9, 300);
}

static void nulls_and_mixed_types_are_refused_by_name(void)
{
    lf_array *numbers = plain(LF_I32, (int32_t[]){1, 2, 3}, 3), *matrix;
    lf_array *whole = MAKE(lf_array_masked, numbers, booleans((uint8_t[]){1, 1, 1}, 3));
    lf_array *gappy = MAKE(lf_array_masked, numbers, booleans((uint8_t[]){1, 0, 1}, 3));
    lf_array *floats = plain(LF_F32, (float[]){1, 2, 3}, 3);

    CHECK(lf_array_length(MAKE(lf_stack, context, table_of(&whole, 1), NULL)) == 3);
    FAILS(lf_stack(context, table_of((lf_array *[]){whole, gappy}, 2), NULL, &matrix, &err),
          LF_INVALID, "column 'c1': a tensor cannot hold nulls");
    FAILS(lf_stack(context, table_of((lf_array *[]){numbers, floats}, 2), NULL, &matrix, &err),
          LF_INVALID, "column 'c1' is f32, but 'c0' is i32");
    FAILS(lf_stack(context, numbers, NULL, &matrix, &err), LF_INVALID, "only a table");
}

int main(int argc, char **argv)
{
    RUN(a_permutation_holds_each_row_once_on_every_device);
    RUN(all_orders_are_about_as_likely);
    RUN(stacked_columns_lie_side_by_side);
    RUN(nulls_and_mixed_types_are_refused_by_name);
    return 0;
}
