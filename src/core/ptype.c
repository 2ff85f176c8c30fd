#include "core/ptype.h"

#include <string.h>

static const struct {
    const char *name;
    size_t size;
    lf_ptype bits;
} ptypes[LF_PTYPE_COUNT] = {
    [LF_U8] = {"u8", 1, LF_U8},        [LF_U16] = {"u16", 2, LF_U16},
    [LF_U32] = {"u32", 4, LF_U32},     [LF_U64] = {"u64", 8, LF_U64},
    [LF_I8] = {"i8", 1, LF_U8},        [LF_I16] = {"i16", 2, LF_U16},
    [LF_I32] = {"i32", 4, LF_U32},     [LF_I64] = {"i64", 8, LF_U64},
    [LF_F16] = {"f16", 2, LF_U16},     [LF_F32] = {"f32", 4, LF_U32},
    [LF_F64] = {"f64", 8, LF_U64},     [LF_I128] = {"i128", 16, LF_I128},
    [LF_I256] = {"i256", 32, LF_I256}, [LF_BOOL] = {"bool", 1, LF_BOOL},
};

size_t lf_ptype_size(lf_ptype type)
{
    return ptypes[type].size;
}

const char *lf_ptype_name(lf_ptype type)
{
    return ptypes[type].name;
}

uint64_t lf_ptype_bytes(lf_ptype type, uint64_t rows)
{
    return type == LF_BOOL ? (rows + 7) / 8 : rows * ptypes[type].size;
}

size_t lf_ptype_alignment(lf_ptype type, lf_device device)
{
    const size_t most = device == LF_HOST ? 8 : 16;

    return ptypes[type].size < most ? ptypes[type].size : most;
}

lf_ptype lf_ptype_bits(lf_ptype type)
{
    return ptypes[type].bits;
}

lf_scalar lf_scalar_load(lf_ptype type, const void *value)
{
    lf_scalar scalar = {{0}};

    memcpy(&scalar, value, ptypes[type].size);
    if (type == LF_BOOL)
        scalar.words[0] = scalar.words[0] != 0;
    return scalar;
}

i128 lf_scalar_integer(lf_ptype type, const lf_scalar *scalar)
{
    const size_t spare = 128 - 8 * ptypes[type].size;
    const u128 bits = ((u128)scalar->words[1] << 64 | scalar->words[0]) << spare;

    return lf_is_signed(type) ? (i128)bits >> spare : (i128)(bits >> spare);
}

lf_scalar lf_scalar_of(lf_ptype type, int64_t value)
{
    const int64_t sign = value < 0 ? -1 : 0, extended[4] = {value, sign, sign, sign};

    switch (type) {
    case LF_F32:
        return lf_scalar_load(type, &(float){(float)value});
    case LF_F64:
        return lf_scalar_load(type, &(double){(double)value});
    case LF_BOOL:
        return (lf_scalar){{value != 0}};
    default:
        return lf_scalar_load(type, extended);
    }
}
