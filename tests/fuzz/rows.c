/* Random numbers, values and columns. */
#include "fuzz.h"

#include <math.h>

const char *const type_names[] = {"u8",   "u16",  "u32",  "u64",   "i8",  "i16",
                                  "i32",  "i64",  "f16",  "f32",   "f64", "i128",
                                  "i256", "bool", "text", "bytes", "list"};

uint64_t roll(dice *d)
{
    uint64_t x = d->state += 0x9e3779b97f4a7c15u;

    x = (x ^ x >> 32) * 0xd6e8feb86659fd93u;
    x = (x ^ x >> 29) * 0xd6e8feb86659fd93u;
    return x ^ x >> 32;
}

uint64_t below(dice *d, uint64_t bound)
{
    return (uint64_t)((word)roll(d) * bound >> 64);
}

bool one_in(dice *d, uint64_t n)
{
    return below(d, n) == 0;
}

size_t size_of(lf_ptype type)
{
    static const size_t sizes[] = {1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 16, 32, 1, 8, 8, 8};

    return sizes[type];
}

bool is_integer(lf_ptype type)
{
    return type <= LF_I64;
}

bool is_signed(lf_ptype type)
{
    return (type >= LF_I8 && type <= LF_I64) || type == LF_I128;
}

bool is_float(lf_ptype type)
{
    return type == LF_F16 || type == LF_F32 || type == LF_F64;
}

bool is_variable(lf_ptype type)
{
    return type >= TEXT;
}

static unsigned bits_in(lf_ptype type)
{
    return type == LF_BOOL ? 1 : 8 * (unsigned)MIN(size_of(type), 16);
}

word wrap(lf_ptype type, word bits)
{
    return bits & ~(word)0 >> (128 - bits_in(type));
}

uint64_t highest(lf_ptype integer)
{
    return (uint64_t)(wrap(integer, ~(word)0) >> is_signed(integer));
}

signed_word integer_of(lf_ptype type, word bits)
{
    const unsigned spare = is_signed(type) ? 128 - bits_in(type) : 0;

    return (signed_word)(bits << spare) >> spare;
}

double float_of(lf_ptype type, word bits)
{
    const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double twice;
    float single;

    memcpy(&twice, &bits, sizeof twice);
    memcpy(&single, &bits, sizeof single);
    if (type != LF_F16)
        return type == LF_F32 ? single : twice;
    if (exponent == 31)
        twice = fraction ? NAN : INFINITY;
    else
        twice = ldexp(exponent ? 1024 + fraction : 2 * fraction, exponent - 25);
    return bits >> 15 ? -twice : twice;
}

word bits_of_float(lf_ptype type, double x)
{
    const float single = (float)x;
    word bits = 0;

    memcpy(&bits, type == LF_F32 ? (const void *)&single : &x, size_of(type));
    return bits;
}

/* An i256 is only ever moved, so its high half can follow from its low one. */
void store_value(lf_ptype type, word bits, void *to)
{
    const word halves[] = {bits, bits * 0x9e3779b97f4a7c15u};

    memcpy(to, halves, size_of(type));
}

/* Most lie at or beside a multiple of a word, a warp's tile or a block's. */
size_t random_length(trial *t)
{
    dice *d = &t->data;
    const uint64_t most = t->ticket.most_rows;
    uint64_t length;

    if (one_in(d, 8))
        length = below(d, 4);
    else if (one_in(d, 48))
        length = most - below(d, most / 2);
    else if (one_in(d, 3))
        length = below(d, 5000);
    else {
        length = (uint64_t)32 << below(d, 8);
        length *= 1 + below(d, 3);
        length += below(d, 3) - 1;
    }
    return length <= most ? length : most - below(d, most / 2 + 1);
}

static word random_word(dice *d)
{
    const word high = roll(d);

    return high << 64 | roll(d);
}

/* Zero, the ends of the signed and unsigned ranges and, for floats, infinities, NaNs and
 * subnormals: all of these are a run of ones, or just beside one. */
static word extreme_value(dice *d, lf_ptype type)
{
    const unsigned bits = bits_in(type);
    const unsigned fraction = type == LF_F16 ? 10 : type == LF_F32 ? 23 : type == LF_F64 ? 52 : 0;
    const word sign = (word)1 << (bits - 1), bases[] = {0, sign, sign - ((word)1 << fraction)};
    word value = PICK(d, bases);

    value += (word)below(d, 3) - 1;
    return wrap(type, one_in(d, 4) ? value ^ sign : value);
}

static word small_value(dice *d, lf_ptype type, unsigned bits, bool centred)
{
    const word size = bits ? random_word(d) >> (128 - bits) : 0;
    const word value = centred && bits ? size - ((word)1 << (bits - 1)) : size;

    if (type == LF_F32 || type == LF_F64)
        return bits_of_float(type, (double)(signed_word)value / 100);
    return wrap(type, value);
}

word random_value(dice *d, lf_ptype type)
{
    const unsigned bits = (unsigned)below(d, bits_in(type) + 1);

    if (one_in(d, 4))
        return extreme_value(d, type);
    return one_in(d, 3) ? wrap(type, random_word(d)) : small_value(d, type, bits, is_signed(type));
}

rows new_rows(trial *t, lf_ptype type, size_t count)
{
    return (rows){type, count, allocate(t, count, sizeof(word)), allocate(t, count, sizeof(bool))};
}

rows random_rows(trial *t, lf_ptype type, size_t count)
{
    static const uint64_t mean_runs[] = {1, 1, 1, 1, 2, 3, 8, 40, 300, 3000, UINT64_MAX};
    enum { SMALL, CENTRED, FRAMED, ASCENDING, FEW, SPARSE, EXTREME, WILD, STYLE_COUNT };
    dice *d = &t->data;
    const uint64_t style = below(d, STYLE_COUNT), mean_run = PICK(d, mean_runs);
    const unsigned bits =
        1 + (unsigned)below(d, one_in(d, 2) ? bits_in(type) : MIN(bits_in(type), 12));
    const rows r = new_rows(t, type, count);
    word few[8];

    for (size_t i = 0; i < COUNT(few); i++)
        few[i] = random_value(d, type);
    for (size_t i = 0; i < count; i++) {
        if (i && !one_in(d, mean_run))
            r.bits[i] = r.bits[i - 1];
        else if (style == SMALL || style == CENTRED)
            r.bits[i] = small_value(d, type, bits, style == CENTRED);
        else if (style == FRAMED)
            r.bits[i] = wrap(type, few[0] + small_value(d, LF_U64, bits, false));
        else if (style == ASCENDING)
            r.bits[i] = wrap(type, i ? r.bits[i - 1] + 1 + bits % 3 : few[0]);
        else if (style == FEW)
            r.bits[i] = PICK(d, few);
        else if (style == SPARSE && !one_in(d, 50))
            r.bits[i] = few[0];
        else
            r.bits[i] = style == EXTREME ? extreme_value(d, type) : random_value(d, type);
    }
    return r;
}

void copy_row(rows *to, size_t at, const rows *from, size_t row)
{
    to->bits[at] = from->bits[row];
    to->null[at] = from->null[row];
}

bool is_true(const rows *booleans, size_t row)
{
    return booleans->bits[row] && !booleans->null[row];
}
