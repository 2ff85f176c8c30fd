/* Fixed-width values as text. */
#include "cli.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DAY_SECONDS 86400

/* `size` is that of one value. */
static int64_t integer_at(const void *values, int64_t index, size_t size, bool is_signed)
{
    const unsigned unused = 64 - 8 * (unsigned)size;
    uint64_t bits = 0;

    memcpy(&bits, (const char *)values + (size_t)index * size, size);
    return is_signed ? (int64_t)(bits << unused) >> unused : (int64_t)bits;
}

/* Appends at least `least` digits. Far quicker than sprintf, which would dominate `cat`. */
static char *put_digits(char *to, uint64_t number, int least)
{
    char digits[20];
    int count = 0;

    for (; number || count < least; number /= 10)
        digits[count++] = (char)('0' + number % 10);
    while (count)
        *to++ = digits[--count];
    *to = '\0';
    return to;
}

static char *put_signed(char *to, int64_t number, int least)
{
    if (number < 0)
        *to++ = '-';
    return put_digits(to, number < 0 ? 0 - (uint64_t)number : (uint64_t)number, least);
}

static double from_half(unsigned bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);

    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

/* Reads `text` back as a float of `size` bytes. */
static double reread(const char *text, size_t size)
{
    const double value = size == 4 ? strtof(text, NULL) : strtod(text, NULL);
    double unit;

    if (size != 2 || value == 0)
        return value;
    unit = fmax(ldexp(1, ilogb(value) - 10), 0x1p-24);
    return nearbyint(value / unit) * unit;
}

/* The fewest digits that read back as the same value. %g drops trailing zeros, so for normal
 * numbers the search can start at the most digits that any decimal keeps. */
static bool format_float(char *text, double value, size_t size)
{
    int digits = size == 8 && fabs(value) >= 0x1p-1022 ? 15 : 1;

    if (size == 4 && fabs(value) >= 0x1p-126)
        digits = 6;
    if (!isfinite(value)) {
        snprintf(text, CLI_SCALAR_SIZE, "%s", isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return false;
    }
    do
        snprintf(text, CLI_SCALAR_SIZE, "%.*g", digits, value);
    while (digits++ < 17 && reread(text, size) != value);
    if (size < 8 && strchr(text, '+')) /* 1000000, not 1e+06 */
        snprintf(text, CLI_SCALAR_SIZE, "%.15g", strtod(text, NULL));
    return true;
}

/* Divides the little-endian `limbs` by 10, and returns the remainder. */
static char take_digit(uint32_t *limbs, size_t count)
{
    uint64_t rest = 0;

    while (count--) {
        rest = rest << 32 | limbs[count];
        limbs[count] = (uint32_t)(rest / 10);
        rest %= 10;
    }
    return (char)('0' + rest);
}

/* Copies the size of a two's complement number to `limbs`, and returns whether it is negative. */
static bool take_sign(uint32_t *limbs, const uint32_t *number, size_t count)
{
    const bool negative = number[count - 1] >> 31;
    uint64_t carry = negative;

    for (size_t i = 0; i < count; i++, carry >>= 32) {
        carry += negative ? ~number[i] : number[i];
        limbs[i] = (uint32_t)carry;
    }
    return negative;
}

/* `format` is "d:precision,scale", with ",256" after it for the wider kind. */
static void format_decimal(char *text, const char *format, const void *values, int64_t index)
{
    char digits[CLI_SCALAR_SIZE], *const end = digits + sizeof digits - 1, *at = end, *rest;
    const long scale = strtol(strchr(format, ',') + 1, &rest, 10);
    size_t count = strcmp(rest, ",256") == 0 ? 8 : 4;
    uint32_t limbs[8];
    const bool negative = take_sign(limbs, (const uint32_t *)values + (size_t)index * count, count);

    *end = '\0';
    for (long place = scale < 0 ? 0 : -scale;; place++) { /* the power of ten of the next digit */
        while (count && !limbs[count - 1])
            count--;
        if (!count && place > 0)
            break;
        if (place == 0 && scale > 0)
            *--at = '.';
        *--at = place < -scale ? '0' : take_digit(limbs, count);
    }
    if (negative)
        *--at = '-';
    memcpy(text, at, (size_t)(end - at) + 1);
}

/* Rounds down, so that the remainder is not negative. */
static int64_t split(int64_t number, int64_t unit, int64_t *remainder)
{
    const bool below = number % unit < 0;

    *remainder = number % unit + (below ? unit : 0);
    return number / unit - below;
}

/* gmtime_r cannot reach all the years of a 64-bit timestamp. Years here start in March, which puts
 * the leap day last, and repeat every 400. */
static char *put_date(char *to, int64_t days)
{
    int64_t day;
    const int64_t era = split(days + 719468, 146097, &day);
    const int64_t year = (day - day / 1460 + day / 36524 - day / 146096) / 365;
    const int64_t in_year = day - (365 * year + year / 4 - year / 100);
    const int64_t month = (5 * in_year + 2) / 153;

    to = put_signed(to, 400 * era + year + (month >= 10), 4);
    *to++ = '-';
    to = put_signed(to, (month + 2) % 12 + 1, 2);
    *to++ = '-';
    return put_signed(to, in_year - (153 * month + 2) / 5 + 1, 2);
}

static int fraction_digits(char unit)
{
    static const char units[] = "smun";

    return 3 * (int)(strchr(units, unit) - units);
}

static int64_t ticks_per_second(char unit)
{
    return (int64_t[]){1, 1000, 1000000, 1000000000}[fraction_digits(unit) / 3];
}

static char *put_time(char *to, int64_t ticks, char unit)
{
    int64_t fraction, second, minute;
    const int64_t seconds = split(ticks, ticks_per_second(unit), &fraction);

    to = put_signed(to, split(split(seconds, 60, &second), 60, &minute), 2);
    *to++ = ':';
    to = put_signed(to, minute, 2);
    *to++ = ':';
    to = put_signed(to, second, 2);
    if (unit == 's')
        return to;
    *to++ = '.';
    return put_signed(to, fraction, fraction_digits(unit));
}

/* `format` is 't', a letter for the kind, one for the unit, and for a timestamp ":zone". */
static void format_temporal(char *text, const char *format, const void *values, int64_t index)
{
    const char kind = format[1], unit = format[2];
    const bool narrow = unit == 'D' || (kind == 't' && (unit == 's' || unit == 'm'));
    const int64_t value = integer_at(values, index, narrow ? 4 : 8, true);
    int64_t in_day;

    if (kind == 'D') {
        put_signed(text, value, 1);
    } else if (kind == 't') {
        put_time(text, value, unit);
    } else if (unit == 'D') {
        put_date(text, value);
    } else {
        text = put_date(text, split(value, DAY_SECONDS * ticks_per_second(unit), &in_day));
        if (kind == 'd')
            return;
        *text++ = ' ';
        text = put_time(text, in_day, unit);
        if (format[4]) /* with a zone, it is an instant in UTC */
            memcpy(text, "Z", 2);
    }
}

bool cli_format_scalar(char text[static CLI_SCALAR_SIZE], const char *format, const void *values,
                       int64_t index)
{
    static const char integers[] = "cCsSiIlL";
    const char *integer = strchr(integers, format[0]);

    if (integer) {
        const bool is_signed = (integer - integers) % 2 == 0;
        const int64_t value =
            integer_at(values, index, (size_t)1 << (integer - integers) / 2, is_signed);

        is_signed ? put_signed(text, value, 1) : put_digits(text, (uint64_t)value, 1);
        return true;
    }
    switch (format[0]) {
    case 'b':
        stpcpy(text, ((const uint8_t *)values)[index / 8] >> index % 8 & 1 ? "true" : "false");
        return true;
    case 'e':
        return format_float(text, from_half(((const uint16_t *)values)[index]), 2);
    case 'f':
        return format_float(text, ((const float *)values)[index], 4);
    case 'g':
        return format_float(text, ((const double *)values)[index], 8);
    case 'd':
        format_decimal(text, format, values, index);
        return true;
    default:
        format_temporal(text, format, values, index);
        return format[1] == 'D';
    }
}
