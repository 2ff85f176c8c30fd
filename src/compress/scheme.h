/* Schemes, and the chooser that weighs them. */
#pragma once

#include "compress/draft.h"

/* The cost of a scheme that cannot hold the rows. */
#define LF_UNFIT UINT64_MAX

/* What one more node costs a chunk, in bits. */
#define LF_NODE_BITS 512

typedef struct lf_scheme {
    const char *name;

    /* The bits that the rows would take, children included, raised for what is slow to decode.
     * After a trial it is based on what that found. */
    uint64_t (*cost)(lf_job *job);

    /* Optional. Sets `marks` or `most_codes`, if the sample cannot vouch for the choice. */
    void (*propose)(lf_scope *s, lf_job *job);

    /* Fills the job's outlet, and opens jobs for its children. */
    void (*apply)(lf_scope *s, lf_batch *batch, lf_job *job);
} lf_scheme;

extern const lf_scheme lf_scheme_plain, lf_scheme_constant, lf_scheme_sparse, lf_scheme_runend,
    lf_scheme_dict, lf_scheme_masked, lf_scheme_scattered;
extern const lf_scheme lf_scheme_sequence, lf_scheme_bitpacked, lf_scheme_for, lf_scheme_zigzag,
    lf_scheme_datetimeparts, lf_scheme_decimal;
extern const lf_scheme lf_scheme_alp, lf_scheme_alprd;

/* choose.c */

extern const lf_scheme *const lf_schemes[LF_SCHEME_COUNT];

lf_scheme_id lf_choose(lf_job *job);

/* The menu for the text of lf_compress_options.cascade. */
lf_menu lf_menu_parse(lf_scope *s, const char *text);

/* For the main child of a node that `scheme` made. */
lf_menu lf_menu_below(lf_menu menu, lf_scheme_id scheme);

/* For offsets, indices and the like, which are read as tables and so kept to simple shapes. */
static const lf_menu lf_table_menu = {LF_SCHEME(CONSTANT) | LF_SCHEME(SEQUENCE) |
                                      LF_SCHEME(BITPACKED) | LF_SCHEME(FOR) | LF_SCHEME(ALP)};

/* For the schemes */

static inline bool lf_was_tried(const lf_job *job, lf_scheme_id scheme)
{
    return job->tried >> scheme & 1;
}

/* The rows that `samples` of the sample stand for; a few, even if it has none. */
uint64_t lf_job_estimate(const lf_job *job, uint64_t samples);

/* The bits of one value after FoR or ALP. */
unsigned lf_job_width(lf_job *job);

/* The bits of `count` values of `size` bytes and `width` significant bits, packed or not. */
uint64_t lf_table_bits(uint64_t count, unsigned width, size_t size);

/* The bits of `count` values like the job's, each with a row number. */
uint64_t lf_job_listed_bits(lf_job *job, uint64_t count);

uint64_t lf_job_min(const lf_job *job);

/* The job's values as unsigned integers. */
lf_node *lf_job_bits(lf_scope *s, const lf_job *job);

/* Those at the first `count` of job->positions. */
lf_node *lf_job_marked(lf_scope *s, const lf_job *job, uint64_t count);

/* A constant like `like`, of these bits. */
lf_node *lf_bits_like(lf_scope *s, const lf_node *like, uint64_t bits);

/* `a` against a constant of these bits. */
lf_node *lf_with_bits(lf_scope *s, lf_operator code, lf_node *a, uint64_t bits);

/* Opens a job for the next child of `job`. */
lf_job *lf_job_child(lf_scope *s, lf_batch *batch, lf_job *job, lf_node *values, lf_menu menu);

/* The same for a table: it has lf_table_menu, and no patches. */
void lf_job_table(lf_scope *s, lf_batch *batch, lf_job *job, lf_node *values);

/* Adds the marked rows as the Patches in `field` of the metadata, with these `values`. */
void lf_job_patches(lf_scope *s, lf_batch *batch, lf_job *job, unsigned field, lf_node *values);

/* floats.c: the bits of one value after ALP, or 0 if the job's type has none. */
unsigned lf_alp_width(lf_job *job);

/* general.c */

/* For a dictionary whose children are u16 codes, then this many entries. */
void lf_describe_dict(lf_draft *draft, uint32_t entries);

/* For the validity of rows that have `menu`. */
lf_menu lf_validity_menu(lf_menu menu);
