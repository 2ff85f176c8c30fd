/* The chooser, and what the schemes share. */
#include "compress/scheme.h"

#include <string.h>
#include <strings.h>

static const lf_scheme fsst = {"fsst"};

const lf_scheme *const lf_schemes[LF_SCHEME_COUNT] = {
    [LF_SCHEME_PLAIN] = &lf_scheme_plain,
    [LF_SCHEME_CONSTANT] = &lf_scheme_constant,
    [LF_SCHEME_SEQUENCE] = &lf_scheme_sequence,
    [LF_SCHEME_BITPACKED] = &lf_scheme_bitpacked,
    [LF_SCHEME_FOR] = &lf_scheme_for,
    [LF_SCHEME_ZIGZAG] = &lf_scheme_zigzag,
    [LF_SCHEME_ALP] = &lf_scheme_alp,
    [LF_SCHEME_ALPRD] = &lf_scheme_alprd,
    [LF_SCHEME_SPARSE] = &lf_scheme_sparse,
    [LF_SCHEME_RUNEND] = &lf_scheme_runend,
    [LF_SCHEME_DICT] = &lf_scheme_dict,
    [LF_SCHEME_DATETIMEPARTS] = &lf_scheme_datetimeparts,
    [LF_SCHEME_FSST] = &fsst,
    [LF_SCHEME_DECIMAL] = &lf_scheme_decimal,
    [LF_SCHEME_MASKED] = &lf_scheme_masked,
    [LF_SCHEME_SCATTERED] = &lf_scheme_scattered,
};

static uint64_t cost_of(lf_job *job, lf_scheme_id scheme)
{
    return lf_schemes[scheme]->cost ? lf_schemes[scheme]->cost(job) : LF_UNFIT;
}

static lf_scheme_id cheapest(lf_job *job, unsigned schemes, lf_scheme_id otherwise)
{
    uint64_t least = cost_of(job, otherwise);
    lf_scheme_id best = otherwise;

    for (lf_scheme_id scheme = 0; least && scheme <= LF_SCHEME_DATETIMEPARTS; scheme++) {
        const uint64_t cost = schemes >> scheme & 1 ? cost_of(job, scheme) : LF_UNFIT;

        if (cost < least) {
            least = cost;
            best = scheme;
        }
    }
    return best;
}

/* The schemes that cannot hold the rows are dropped from the cascade for good. */
static lf_scheme_id next_named(lf_job *job)
{
    while (cost_of(job, *job->menu.cascade) == LF_UNFIT)
        job->menu.cascade++;
    return *job->menu.cascade;
}

lf_scheme_id lf_choose(lf_job *job)
{
    const bool is_named = job->menu.cascade != NULL;

    if (lf_job_size(job) > 8) {
        if ((!is_named || *job->menu.cascade != LF_SCHEME_PLAIN) &&
            cost_of(job, LF_SCHEME_DECIMAL) != LF_UNFIT)
            return LF_SCHEME_DECIMAL;
        return job->validity ? LF_SCHEME_MASKED : LF_SCHEME_PLAIN;
    }
    if (!job->measured)
        return LF_SCHEME_PLAIN;
    if (job->validity && !is_named && job->profile.whole.valid == 0)
        return LF_SCHEME_CONSTANT;
    if (job->validity)
        return !is_named && cost_of(job, LF_SCHEME_SCATTERED) < cost_of(job, LF_SCHEME_MASKED)
                   ? LF_SCHEME_SCATTERED
                   : LF_SCHEME_MASKED;
    return is_named ? next_named(job) : cheapest(job, job->menu.schemes, LF_SCHEME_PLAIN);
}

lf_menu lf_menu_below(lf_menu menu, lf_scheme_id scheme)
{
    return (lf_menu){menu.schemes & ~(1u << scheme), menu.cascade ? menu.cascade + 1 : NULL};
}

#define MOST_NAMED 16
#define SEPARATORS " \t\r\n,()"

/* Users also write run-end, ALP_RD and the like. */
static bool spells(const char *word, size_t length, const char *name)
{
    for (size_t i = 0; i < length; i++)
        if (word[i] != '-' && word[i] != '_' && strncasecmp(word + i, name++, 1) != 0)
            return false;
    return *name == '\0';
}

lf_menu lf_menu_parse(lf_scope *s, const char *text)
{
    uint8_t *cascade = lf_scope_alloc(s, MOST_NAMED + 1, 1);
    size_t count = 0, length;

    for (; cascade && text && *(text += strspn(text, SEPARATORS)); text += length) {
        lf_scheme_id scheme = 0;

        length = strcspn(text, SEPARATORS);
        if (!count && spells(text, length, "auto") &&
            !text[length + strspn(text + length, SEPARATORS)])
            break;
        while (scheme <= LF_SCHEME_FSST && !spells(text, length, lf_schemes[scheme]->name))
            scheme++;
        if (!lf_require(s, scheme <= LF_SCHEME_FSST, LF_INVALID,
                        "unknown scheme '%.*s' in the cascade: use auto alone, or any of plain, "
                        "constant, sequence, for, bitpacked, zigzag, runend, dict, sparse, alp, "
                        "alprd, datetimeparts and fsst",
                        (int)LF_MIN(length, 80), text) ||
            !lf_require(s, count < MOST_NAMED, LF_LIMIT,
                        "the cascade has more schemes than the limit of %d", MOST_NAMED))
            break;
        cascade[count++] = (uint8_t)scheme;
    }
    return (lf_menu){LF_ANY_SCHEME, count ? cascade : NULL};
}

uint64_t lf_job_estimate(const lf_job *job, uint64_t samples)
{
    if (job->profile.samples == job->rows)
        return samples;
    return LF_MIN((2 * samples + 1) * job->rows / job->profile.samples / 2, job->rows);
}

unsigned lf_job_width(lf_job *job)
{
    const lf_zone *whole = &job->profile.whole;

    if (!lf_is_float(job->type))
        return LF_MAX(bit_width(whole->max - whole->min), 1);
    return lf_alp_width(job) ? lf_alp_width(job) : 8 * lf_job_size(job);
}

uint64_t lf_table_bits(uint64_t count, unsigned width, size_t size)
{
    return LF_NODE_BITS + LF_MIN(lf_round_up(count, 1024) * width, count * size * 8);
}

uint64_t lf_job_listed_bits(lf_job *job, uint64_t count)
{
    return lf_table_bits(count, bit_width(job->rows), sizeof(u32)) +
           lf_table_bits(count, lf_job_width(job), lf_job_size(job));
}

uint64_t lf_job_min(const lf_job *job)
{
    return lf_bits_of_key(job->profile.whole.min, lf_job_size(job), lf_order_of(job->type));
}

lf_node *lf_job_bits(lf_scope *s, const lf_job *job)
{
    return lf_node_bitcast(s, job->values, lf_unsigned_of(lf_job_size(job)));
}

lf_node *lf_job_marked(lf_scope *s, const lf_job *job, uint64_t count)
{
    lf_node *values = lf_node_gather(s, lf_node_slice(s, job->positions, 0, count), job->values);

    return job->type == LF_BOOL ? lf_node_cast(s, values, LF_BOOL) : values;
}

lf_node *lf_bits_like(lf_scope *s, const lf_node *like, uint64_t bits)
{
    if (!lf_ok(s))
        return NULL;
    return lf_node_constant(s, like->is.type, lf_scalar_load(like->is.type, &(lf_scalar){{bits}}),
                            like->is.length);
}

lf_node *lf_with_bits(lf_scope *s, lf_operator code, lf_node *a, uint64_t bits)
{
    return lf_node_binary(s, code, a, lf_bits_like(s, a, bits));
}

lf_job *lf_job_child(lf_scope *s, lf_batch *batch, lf_job *job, lf_node *values, lf_menu menu)
{
    lf_job *child = lf_job_new(s, batch, values, menu);

    if (child) {
        child->forbids_patches = job->forbids_patches;
        lf_draft_adopt(s, job->outlet, &child->draft);
    }
    return child;
}

void lf_job_table(lf_scope *s, lf_batch *batch, lf_job *job, lf_node *values)
{
    lf_job *child = lf_job_child(s, batch, job, values, lf_table_menu);

    if (child)
        child->forbids_patches = true;
}

void lf_job_patches(lf_scope *s, lf_batch *batch, lf_job *job, unsigned field, lf_node *values)
{
    enum { COUNT = 1, INDEX_TYPE = 3 };
    const uint32_t count = job->found[job->scheme];
    lf_message patches = {0};

    lf_message_number(&patches, COUNT, count);
    lf_message_number(&patches, INDEX_TYPE, LF_U32);
    lf_message_bytes(&job->outlet->metadata, field, lf_message_blob(&patches));
    lf_job_table(s, batch, job, lf_node_slice(s, job->positions, 0, count));
    lf_job_table(s, batch, job, values);
}
