/* DLPack in and out. tests/python/test_dlpack.py checks the structs' layout against NumPy's. */
#include "check.h"
#include "interop/dlpack.h"

static int deletions;

static void count_deletion(struct DLManagedTensorVersioned *tensor)
{
    deletions++;
}

static struct DLManagedTensorVersioned *tensor_of(const void *data, size_t bytes, uint8_t code,
                                                  uint8_t bits, int64_t *shape, int32_t ndim)
{
    struct DLManagedTensorVersioned *made_up = host_bytes(sizeof *made_up);
    const lf_memory memory = on_device(data, bytes, 0);

    *made_up = (struct DLManagedTensorVersioned){
        .major = 1,
        .deleter = count_deletion,
        .tensor = {(void *)memory.data, memory.device == LF_HOST ? LF_DL_CPU : LF_DL_CUDA,
                   memory.device == LF_HOST ? 0 : memory.device - 1, ndim, code, bits, 1, shape},
    };
    return made_up;
}

static void a_tensor_lives_as_long_as_its_last_user(void)
{
    const int16_t values[] = {1, 2, 3, 4, 5, 6, 7};
    struct DLManagedTensorVersioned *given, *exported;
    lf_array *array;

    given = tensor_of(values, sizeof values, LF_DL_INT, 16, (int64_t[]){2, 3}, 2);
    given->tensor.byte_offset = 2;
    given->flags = LF_DL_READ_ONLY;
    deletions = 0;
    OK(lf_import_dlpack(given, &array, &err));
    EXPECT(array, LF_I16, values + 1, NULL, 6);
    OK(lf_export_dlpack(context, array, &exported, &err));
    lf_array_release(array);
    CHECK(deletions == 0 && exported->flags == LF_DL_READ_ONLY);
    CHECK(exported->tensor.data == (char *)given->tensor.data + 2);
    CHECK(exported->tensor.device_type == given->tensor.device_type);
    exported->deleter(exported);
    CHECK(deletions == 1);
}

static void strides_and_bfloat16(void)
{
    const uint16_t halves[] = {0x3f80, 0, 0xc020, 0, 0x7f80};
    struct DLManagedTensorVersioned *given =
        tensor_of(halves, sizeof halves, LF_DL_BFLOAT, 16, (int64_t[]){3}, 1);

    given->tensor.strides = (int64_t[]){-2};
    given->tensor.byte_offset = 8;
    EXPECT(MAKE(lf_import_dlpack, given), LF_F32, ((float[]){__builtin_inff(), -2.5f, 1}), NULL, 3);
}

static void a_refused_tensor_is_deleted(void)
{
    const uint8_t bytes[4] = {0};
    struct DLManagedTensorVersioned *given =
        tensor_of(bytes, 4, LF_DL_UINT, 8, (int64_t[]){2, 2}, 2);

    deletions = 0;
    given->tensor.strides = (int64_t[]){1, 2};
    FAILS(lf_import_dlpack(given, &made, &err), LF_UNSUPPORTED, "make it contiguous");
    given->tensor.strides = NULL;
    given->tensor.device_type = 10;
    FAILS(lf_import_dlpack(given, &made, &err), LF_UNSUPPORTED, "neither the host nor CUDA");
    given->tensor.shape[0] = INT64_MAX;
    FAILS(lf_import_dlpack(given, &made, &err), LF_LIMIT, "2^48");
    given->tensor.lanes = 4;
    FAILS(lf_import_dlpack(given, &made, &err), LF_UNSUPPORTED, "4 lanes");
    given->major = 2;
    FAILS(lf_import_dlpack(given, &made, &err), LF_UNSUPPORTED, "DLPack 2");
    CHECK(deletions == 5);
}

static void booleans_become_bytes_and_nulls_are_refused(void)
{
    const uint8_t rows[] = {1, 0, 1}, all[] = {1, 1, 1};
    lf_array *bits = booleans(rows, 3);
    struct DLManagedTensor *legacy;

    OK(lf_export_dlpack_legacy(context, MAKE(lf_array_masked, bits, booleans(all, 3)), &legacy,
                               &err));
    CHECK(legacy->tensor.code == LF_DL_BOOL && !memcmp(to_host(legacy->tensor.data, 3), rows, 3));
    EXPECT(MAKE(lf_import_dlpack_legacy, legacy), LF_BOOL, rows, NULL, 3);
    FAILS(lf_export_dlpack_legacy(context, MAKE(lf_array_masked, bits, bits), &legacy, &err),
          LF_INVALID, "has nulls");
    CHECK(legacy == NULL);
    FAILS(lf_export_dlpack_legacy(context, MAKE(lf_array_annotated, plain(LF_U8, rows, 3), "d:5,2"),
                                  &legacy, &err),
          LF_UNSUPPORTED, "decimal(5,2)");
}

int main(int argc, char **argv)
{
    RUN(a_tensor_lives_as_long_as_its_last_user);
    RUN(strides_and_bfloat16);
    RUN(a_refused_tensor_is_deleted);
    RUN(booleans_become_bytes_and_nulls_are_refused);
    return 0;
}
