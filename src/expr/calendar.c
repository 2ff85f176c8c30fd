/* Dates, times and intervals, as people write them. */
#include "expr/literal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define NANOS_PER_MINUTE (60 * LF_NANOS_PER_SECOND)
#define NANOS_PER_HOUR (60 * NANOS_PER_MINUTE)
#define MOST_MONTHS (12 * 100000)
#define MOST_NANOS ((i128)MOST_MONTHS * 31 * LF_NANOS_PER_DAY)

static const char *const expected_date = "write it as year-month-day, such as '1994-01-31'";

int64_t lf_unit_nanos(lf_unit unit)
{
    static const int64_t nanos[] = {1, 1000, 1000000, LF_NANOS_PER_SECOND, LF_NANOS_PER_DAY};

    return nanos[unit];
}

static void skip(const char **at, const char *characters)
{
    *at += strspn(*at, characters);
}

static bool take(const char **at, const char *word)
{
    const bool found = strncasecmp(*at, word, strlen(word)) == 0;

    *at += found ? strlen(word) : 0;
    return found;
}

static size_t letters_at(const char *at)
{
    size_t count = 0;

    while (isalpha((unsigned char)at[count]))
        count++;
    return count;
}

/* Reads up to `most` digits, and returns how many there were. */
static int take_digits(const char **at, int most, int64_t *value)
{
    int count = 0;

    for (*value = 0; count < most && isdigit((unsigned char)**at); count++)
        *value = *value * 10 + (*(*at)++ - '0');
    return count;
}

/* One of the three parts of a date, as it was written. */
typedef struct part {
    int64_t value;
    int digits; /* 0 for the name of a month */
} part;

static bool take_part(const char **at, part *p)
{
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    const size_t letters = letters_at(*at);

    if ((p->digits = take_digits(at, 8, &p->value)))
        return true;
    while (p->value < 12 && letters >= 3) {
        if (strncasecmp(*at, months[p->value++], letters) == 0) {
            *at += letters;
            return true;
        }
    }
    return false;
}

static const char *set_date(int64_t year, part month, part day, lf_literal *out)
{
    struct tm date = {
        .tm_year = (int)year - 1900, .tm_mon = (int)month.value - 1, .tm_mday = (int)day.value};

    if (month.digits > 2 || day.digits > 2 || day.digits == 0)
        return expected_date;
    out->digits = (i128)timegm(&date) * LF_NANOS_PER_SECOND;
    if (date.tm_mon + 1 != month.value || date.tm_mday != day.value)
        return "the calendar has no such day";
    return NULL;
}

static const char *take_date(const char **at, lf_literal *out)
{
    part p[3];

    for (size_t i = 0; i < 3; i++) {
        if (i)
            skip(at, "-/., ");
        if (!take_part(at, &p[i]))
            return expected_date;
        if (p[0].digits == 8)
            return set_date(p[0].value / 10000, (part){p[0].value / 100 % 100, 2},
                            (part){p[0].value % 100, 2}, out);
    }
    if (p[0].digits == 4)
        return set_date(p[0].value, p[1], p[2], out);
    if (p[2].digits != 4)
        return expected_date;
    if (p[1].digits == 0 || p[0].value > 12)
        return set_date(p[2].value, p[1], p[0], out);
    if (p[0].digits == 0 || p[1].value > 12 || p[0].value == p[1].value)
        return set_date(p[2].value, p[0], p[1], out);
    return "it is ambiguous, as the day or the month may come first; write year-month-day";
}

static bool take_time(const char **at, i128 *nanos)
{
    int64_t hour, minute, second = 0, fraction = 0;
    int places = 0;
    bool is_pm;

    if (!take_digits(at, 2, &hour) || !take(at, ":") || take_digits(at, 2, &minute) != 2)
        return false;
    if (take(at, ":")) {
        if (take_digits(at, 2, &second) != 2)
            return false;
        if (take(at, ".") || take(at, ","))
            places = take_digits(at, 9, &fraction);
    }
    skip(at, " ");
    if ((is_pm = take(at, "pm")) || take(at, "am"))
        hour = hour > 12 ? 24 : hour % 12 + 12 * (int64_t)is_pm;
    *nanos += hour * NANOS_PER_HOUR + minute * NANOS_PER_MINUTE + second * LF_NANOS_PER_SECOND +
              fraction * lf_power_of_ten(9 - places);
    return hour < 24 && minute < 60 && second < 60;
}

static bool take_offset(const char **at, lf_literal *out)
{
    int64_t hours, minutes;
    int sign;

    skip(at, " ");
    out->has_offset = take(at, "z") || take(at, "utc") || take(at, "gmt");
    sign = take(at, "+") ? 1 : take(at, "-") ? -1 : 0;
    if (!sign)
        return true;
    if (!take_digits(at, 2, &hours))
        return false;
    take(at, ":");
    take_digits(at, 2, &minutes);
    out->offset_minutes = sign * (int)(60 * hours + minutes);
    out->digits -= (i128)out->offset_minutes * NANOS_PER_MINUTE;
    out->has_offset = true;
    return hours < 24 && minutes < 60;
}

const char *lf_parse_moment(const char *text, lf_literal *out)
{
    const char *problem;

    skip(&text, " \t");
    *out = (lf_literal){LF_LITERAL_TIME};
    if (text[strspn(text, "0123456789")] != ':') {
        if ((problem = take_date(&text, out)))
            return problem;
        skip(&text, " \t,Tt");
        out->kind = *text ? LF_LITERAL_TIMESTAMP : LF_LITERAL_DATE;
    }
    if (out->kind == LF_LITERAL_DATE)
        return NULL;
    if (take_time(&text, &out->digits) &&
        (out->kind == LF_LITERAL_TIME || take_offset(&text, out)) && !text[strspn(text, " \t")])
        return NULL;
    return "write the time of day as hours:minutes:seconds, such as 23:59:30.5";
}

static bool take_unit(const char **at, int64_t count, lf_literal *sum)
{
    static const struct {
        const char *plural;
        int months;
        int64_t nanos;
    } units[] = {
        {"years", 12},
        {"months", 1},
        {"weeks", 0, 7 * LF_NANOS_PER_DAY},
        {"days", 0, LF_NANOS_PER_DAY},
        {"hours", 0, NANOS_PER_HOUR},
        {"minutes", 0, NANOS_PER_MINUTE},
        {"seconds", 0, LF_NANOS_PER_SECOND},
        {"milliseconds", 0, 1000000},
        {"microseconds", 0, 1000},
        {"nanoseconds", 0, 1},
    };
    const size_t letters = letters_at(*at);

    if (letters == 3 && strncasecmp(*at, "mil", letters) == 0) /* To DuckDB it is a millennium. */
        return false;
    for (size_t i = 0; letters >= 3 && i < LF_COUNT(units); i++) {
        if (strncasecmp(*at, units[i].plural, letters) == 0) {
            const lf_literal term = {.digits = (i128)count * units[i].nanos,
                                     .months = (int)(count % MOST_MONTHS) * units[i].months,
                                     .has_days = units[i].nanos >= LF_NANOS_PER_DAY};

            *at += letters;
            return (!units[i].months || labs(count) < MOST_MONTHS) &&
                   lf_add_interval(sum, &term, 1);
        }
    }
    return false;
}

const char *lf_parse_interval(const char *text, lf_literal *out)
{
    *out = (lf_literal){LF_LITERAL_INTERVAL};
    skip(&text, " ");
    do {
        const int sign = take(&text, "-") ? -1 : 1;
        int64_t count;
        const int digits = take_digits(&text, 18, &count);

        skip(&text, " ");
        if (!digits || !take_unit(&text, sign * count, out))
            return "write whole numbers and units, such as '1 day 6 hours', within 100,000 years";
        skip(&text, " ,");
    } while (*text);
    return NULL;
}

/* The 31st of a shorter month becomes its last day, as in SQL. */
static i128 add_months(i128 nanos, int months)
{
    const time_t before = (time_t)lf_bracket_of_ratio(nanos, LF_NANOS_PER_SECOND).floor;
    struct tm date;
    time_t after;
    int day;

    gmtime_r(&before, &date);
    day = date.tm_mday;
    date.tm_mon += months;
    after = timegm(&date);
    if (date.tm_mday != day)
        after -= (time_t)date.tm_mday * 86400;
    return nanos + (i128)(after - before) * LF_NANOS_PER_SECOND;
}

bool lf_add_interval(lf_literal *x, const lf_literal *interval, int sign)
{
    const int64_t offset = x->offset_minutes * NANOS_PER_MINUTE;
    lf_literal sum = *x;

    if (x->kind == LF_LITERAL_INTERVAL) {
        sum.months += sign * interval->months;
        sum.has_days |= interval->has_days;
    } else if (x->kind == LF_LITERAL_DATE || x->kind == LF_LITERAL_TIMESTAMP) {
        sum.digits = add_months(x->digits + offset, sign * interval->months) - offset;
    } else {
        return false;
    }
    sum.digits += sign * interval->digits;
    if (sum.kind == LF_LITERAL_DATE && sum.digits % LF_NANOS_PER_DAY)
        sum.kind = LF_LITERAL_TIMESTAMP;
    if (abs(sum.months) > MOST_MONTHS || sum.digits > MOST_NANOS || sum.digits < -MOST_NANOS)
        return false;
    *x = sum;
    return true;
}
