/* The compressor's steps on the CPU. A batch is one chunk, which stays in cache, so each tree is
 * stored first and the steps are plain loops over memory. */
#include "compress/backend.h"
#include "compress/profiler.h"
#include "core/bitmap.h"
#include "ops/search.h"
#include "plan/cpu_executor.h"

#include <string.h>

static const void *rows_of(const lf_node *stored)
{
    return stored->is.buffer->data;
}

/* `valid` has a byte for each row, or is NULL. */
#define BOUND_ZONE(T)                                                                              \
    LF_INLINE lf_zone bound_##T(const T *values, const u8 *valid, size_t rows, u32 order)          \
    {                                                                                              \
        const T sign = (T)lf_sign_bit(sizeof(T)), flip = order == LF_ORDER_UNSIGNED ? 0 : sign;    \
        const T negate = order == LF_ORDER_FLOAT ? (T)~sign : 0;                                   \
        const T infinity = negate ? (T)lf_infinity_bits(sizeof(T)) : (T)-1;                        \
        T min = (T)-1, max = 0;                                                                    \
        u32 present = 0, numbers = 0;                                                              \
                                                                                                   \
        for (size_t i = 0; i < rows; i++) {                                                        \
            const T key = values[i] ^ flip ^ (values[i] & sign ? negate : 0);                      \
            const bool is_valid = !valid || valid[i];                                              \
            const bool counts = is_valid & ((T)(values[i] & ~sign) <= infinity);                   \
            const T keep = (T)(0 - (T)counts);                                                     \
                                                                                                   \
            min = LF_MIN(min, (T)(key | ~keep));                                                   \
            max = LF_MAX(max, (T)(key & keep));                                                    \
            present += is_valid;                                                                   \
            numbers += counts;                                                                     \
        }                                                                                          \
        return (lf_zone){numbers ? min : UINT64_MAX, max, present, present - numbers};             \
    }                                                                                              \
    LF_FOR_EACH_ISA(lf_zone, bounds_##T, (const void *v, const u8 *valid, size_t rows, u32 order), \
                    return valid                     ? bound_##T(v, valid, rows, order)            \
                           : order == LF_ORDER_FLOAT ? bound_##T(v, NULL, rows, LF_ORDER_FLOAT)    \
                           : order                   ? bound_##T(v, NULL, rows, LF_ORDER_SIGNED)   \
                                                     : bound_##T(v, NULL, rows, 0))
LF_EACH_WORD(BOUND_ZONE)

static void measure_job(const lf_batch *batch, lf_job *job, const u8 *valid)
{
    static lf_zone (*const *const bounds[])(const void *, const u8 *, size_t, u32) =
        LF_BY_WORD(bounds);
    const u32 size = lf_job_size(job), shift = lf_sample_shift(job->rows);
    const char *values = rows_of(job->values);
    lf_measurements measurements;
    lf_profiler profiler;

    for (size_t row = 0; row < job->rows; row += LF_ZONE_ROWS)
        measurements.zones[row / LF_ZONE_ROWS] =
            bounds[lf_width_index(job->type)][batch->context->isa](
                values + row * size, valid ? valid + row : NULL,
                LF_MIN(job->rows - row, LF_ZONE_ROWS), lf_order_of(job->type));
    for (u32 i = 0; i < job->rows >> shift; i++) {
        const u32 row = lf_sample_row(i, shift);

        measurements.sample[i] = lf_key_at(values, size, row);
        measurements.changed[i] =
            measurements.sample[i] != lf_key_at(values, size, lf_sample_neighbour(row, job->rows));
    }
    lf_profiler_run(&profiler, &measurements, job->rows, size, lf_order_of(job->type));
    lf_job_learn(job, &profiler.profile, &measurements);
}

static void measure(lf_scope *s, lf_batch *batch, lf_job *const *jobs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        lf_node *valid = jobs[i]->validity;

        valid = valid ? lf_batch_store(s, batch, lf_node_cast(s, valid, LF_U8)) : NULL;
        if (lf_batch_wait(s, batch))
            measure_job(batch, jobs[i], valid ? rows_of(valid) : NULL);
    }
}

static void count_exceptions(lf_scope *s, lf_batch *batch, lf_job *const *jobs, size_t count)
{
    for (size_t i = 0; lf_batch_wait(s, batch) && i < count; i++)
        jobs[i]->found[jobs[i]->scheme] = (u32)lf_count_ones(
            batch->context->isa, rows_of(jobs[i]->exceptions), jobs[i]->exceptions->is.length);
}

static void locate(lf_scope *s, lf_batch *batch, lf_job *const *jobs, size_t count)
{
    for (size_t i = 0; lf_batch_wait(s, batch) && i < count; i++) {
        const u32 rows = (u32)jobs[i]->exceptions->is.length;
        const u64 *words = rows_of(jobs[i]->exceptions);
        u32 *to = (u32 *)rows_of(jobs[i]->positions);

        for (u32 row = 0; row < rows; row += 64)
            for (u64 word = words[row / 64]; word; word &= word - 1)
                *to++ = row + (u32)__builtin_ctzll(word);
        *to = rows;
    }
}

typedef struct dictionary {
    u32 bits, count;
    u32 *slots; /* 1 + a code */
    u64 *entries;
} dictionary;

LF_INLINE u32 *slot_of(const dictionary *d, u64 value)
{
    u32 slot = lf_home_slot(value, d->bits);

    while (d->slots[slot] && d->entries[d->slots[slot] - 1] != value)
        slot = (slot + 1) & ((1u << d->bits) - 1);
    return &d->slots[slot];
}

/* Numbers the values in order of appearance, and returns false if there are too many. */
static bool number_values(dictionary *d, const lf_job *job, u16 *codes)
{
    const void *values = rows_of(job->values);
    const size_t size = lf_job_size(job);

    for (size_t row = 0; row < job->rows; row++) {
        const u64 value = lf_key_at(values, size, row);
        u32 *slot = slot_of(d, value);

        if (!*slot) {
            if (d->count == job->most_codes)
                return false;
            d->entries[d->count] = value;
            *slot = ++d->count;
        }
        codes[row] = (u16)(*slot - 1);
    }
    return true;
}

static void find_distinct(lf_scope *s, lf_batch *batch, lf_job *job)
{
    dictionary d = {.bits = lf_table_slot_bits(job)};
    lf_buffer *codes = lf_batch_scratch(s, batch, job->rows * sizeof(u16));
    u64 *sorted = lf_scope_alloc(s, job->most_codes, 2 * sizeof(u64));
    u16 *ranks = lf_scope_alloc(s, job->most_codes, sizeof *ranks), *code;

    d.slots = lf_scope_alloc(s, (size_t)1 << d.bits, sizeof *d.slots);
    if (!lf_ok(s))
        return;
    d.entries = sorted + job->most_codes;
    job->found[LF_SCHEME_DICT] = job->most_codes + 1;
    if (!number_values(&d, job, code = (u16 *)codes->data))
        return;
    lf_sort_entries(memcpy(sorted, d.entries, d.count * sizeof *sorted), d.count);
    for (u32 rank = 0; rank < d.count; rank++)
        ranks[*slot_of(&d, sorted[rank]) - 1] = (u16)rank;
    for (size_t row = 0; row < job->rows; row++)
        code[row] = ranks[code[row]];
    job->found[LF_SCHEME_DICT] = d.count;
    job->codes = lf_node_plain(s, LF_U16, codes, job->rows);
    job->entries =
        lf_node_plain(s, LF_U64, lf_buffer_copy(s, sorted, d.count * sizeof *sorted), d.count);
}

static void distinct(lf_scope *s, lf_batch *batch, lf_job *const *jobs, size_t count)
{
    for (size_t i = 0; lf_batch_wait(s, batch) && i < count; i++)
        find_distinct(s, batch, jobs[i]);
}

/* The layout is drawn in ops/bitpacked.c. Each field of all lanes is one vector operation. */
#define PACK_BLOCK(T)                                                                              \
    LF_INLINE void pack_##T(const T *rows, unsigned width, T *out)                                 \
    {                                                                                              \
        enum { BITS = 8 * sizeof(T), LANES = 1024 / BITS };                                        \
        const T mask = (T)((T)-1 >> (BITS - width));                                               \
        T word[LANES] = {0};                                                                       \
                                                                                                   \
        for (unsigned field = 0; field < BITS; field++) {                                          \
            const T *in = rows + lf_field_row(field);                                              \
            const unsigned shift = field * width % BITS;                                           \
                                                                                                   \
            LF_SIMD                                                                                \
            for (size_t l = 0; l < LANES; l++)                                                     \
                word[l] |= (T)((in[l] & mask) << shift);                                           \
            if (shift + width < BITS)                                                              \
                continue;                                                                          \
            LF_SIMD                                                                                \
            for (size_t l = 0; l < LANES; l++) {                                                   \
                out[l] = word[l];                                                                  \
                word[l] = (T)((in[l] & mask) >> (BITS - shift));                                   \
            }                                                                                      \
            out += LANES;                                                                          \
        }                                                                                          \
    }                                                                                              \
    LF_FOR_EACH_ISA(void, packs_##T, (const void *rows, unsigned width, void *out),                \
                    pack_##T(rows, width, out))
LF_EACH_WORD(PACK_BLOCK)

static void pack_part(lf_scope *s, const lf_part *part, void *state)
{
    static void (*const *const packs[])(const void *, unsigned, void *) = LF_BY_WORD(packs);
    const lf_ptype type = part->program->code[part->program->roots[0]].type;
    const size_t width = part->span->bit_width;

    for (uint64_t row = part->first; row < part->first + part->rows; row += LF_TILE_ROWS) {
        const size_t rows = lf_part_eval(part, row, NULL);
        const void *values = lf_part_root(part, 0);
        u64 padded[LF_TILE_ROWS];

        if (rows < LF_TILE_ROWS)
            values = memcpy(memset(padded, 0, sizeof padded), values, rows * lf_ptype_size(type));
        packs[lf_width_index(type)][part->context->isa](
            values, (unsigned)width, (char *)part->span->target + row / 8 * width);
    }
}

static void pack(lf_scope *s, lf_batch *batch, lf_job *const *jobs, size_t count)
{
    lf_plan_on_cpu(s, lf_packing_pass(s, batch, jobs, count), pack_part, NULL);
}

const lf_backend lf_cpu_backend = {lf_batch_store, measure,  count_exceptions,
                                   locate,         distinct, pack};
