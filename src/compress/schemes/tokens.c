/* FSST and OnPair both store a string as codes for tokens that are learnt from a sample. FSST has
 * a small table and codes of a byte, which suit few rows and nearly random ones such as hashes.
 * OnPair has many longer tokens, which suit text. */
#include "compress/schemes/fsst.h"
#include "compress/schemes/onpair.h"
#include "compress/schemes/sample.h"
#include "compress/schemes/strings.h"
#include "tree/op.h"

#include <string.h>

/* With fewer bytes than these, the tokens would take about as much as they save. */
#define LEAST_FSST_BYTES 2048
#define LEAST_ONPAIR_BYTES 131072

/* This does not divide the samples that train the tokens, so it seldom has the same rows. */
#define TRIAL_BYTES 10000

static lf_buffer *sizes_of(lf_scope *s, const lf_strings_job *job)
{
    lf_buffer *sizes = lf_strings_buffer(s, job, job->rows.count * sizeof(u32));

    for (size_t row = 0; sizes && row < job->rows.count; row++)
        ((u32 *)sizes->data)[row] = (u32)lf_string_at(&job->rows, row).size;
    return sizes;
}

static lf_encoded *apply_fsst(lf_scope *s, const lf_strings_job *job, const lf_fsst *fsst)
{
    enum { SIZE_TYPE = 1, OFFSET_TYPE = 2 };
    const size_t count = job->rows.count;
    lf_buffer *scratch = lf_strings_buffer(s, job, 2 * job->bytes), *codes;
    lf_buffer *offsets = lf_strings_buffer(s, job, (count + 1) * sizeof(u32));
    lf_encoded *node = lf_encoded_new(s, "vortex.fsst", 2);

    if (!node)
        return NULL;
    codes = lf_strings_buffer(
        s, job, lf_fsst_encode(fsst, &job->rows, (u8 *)scratch->data, (u32 *)offsets->data));
    if (!codes)
        return NULL;
    memcpy(codes->data, scratch->data, codes->size);
    lf_fsst_tables(s, fsst, node->buffers);
    node->buffers[2] = codes;
    node->buffer_count = 3;
    node->element_bits = lf_width_index(LF_U64);
    lf_strings_child(s, job, node, SIZE_TYPE, LF_U32, sizes_of(s, job), count);
    lf_strings_child(s, job, node, OFFSET_TYPE, LF_U32, offsets, count + 1);
    return node;
}

static lf_encoded *apply_onpair(lf_scope *s, const lf_strings_job *job, const lf_onpair *onpair)
{
    enum { SIZE_TYPE = 1, TOKENS = 3, CODES, TOKEN_OFFSET_TYPE, CODE_TYPE, OFFSET_TYPE };
    const size_t count = job->rows.count;
    const lf_onpair_table table = lf_onpair_table_of(s, onpair);
    lf_buffer *codes = lf_strings_buffer(s, job, job->bytes * sizeof(u16));
    lf_buffer *offsets = lf_strings_buffer(s, job, (count + 1) * sizeof(u32));
    lf_encoded *node = lf_encoded_new(s, "vortex.onpair", 4);
    uint32_t code_count;

    if (!node)
        return NULL;
    code_count = lf_onpair_encode(onpair, &job->rows, (u16 *)codes->data, (u32 *)offsets->data);
    node->buffers[node->buffer_count++] = table.bytes;
    lf_message_number(&node->metadata, TOKENS, table.count);
    lf_message_number(&node->metadata, CODES, code_count);
    lf_strings_child(s, job, node, TOKEN_OFFSET_TYPE, LF_U32, table.offsets, table.count + 1);
    lf_strings_child(s, job, node, CODE_TYPE, LF_U16, codes, code_count);
    lf_strings_child(s, job, node, OFFSET_TYPE, LF_U32, offsets, count + 1);
    lf_strings_child(s, job, node, SIZE_TYPE, LF_U32, sizes_of(s, job), count);
    return node;
}

lf_encoded *lf_encode_fsst(lf_scope *s, const lf_strings_job *job)
{
    return job->bytes ? apply_fsst(s, job, lf_fsst_train(s, &job->rows, job->bytes)) : NULL;
}

lf_encoded *lf_encode_onpair(lf_scope *s, const lf_strings_job *job)
{
    return job->bytes ? apply_onpair(s, job, lf_onpair_train(s, &job->rows, job->bytes)) : NULL;
}

/* A sample of the rows, and scratch memory to encode it into. */
typedef struct trial {
    lf_host_rows sample;
    uint64_t all_bytes;
    u16 *codes;
    u32 *offsets;
} trial;

static uint64_t scale_up(const trial *t, uint64_t count)
{
    return count * t->all_bytes / lf_sample_size(&t->sample);
}

/* These two estimate the bytes of the codes and the tokens for all the rows. */

static uint64_t fsst_bytes(lf_scope *s, const trial *t, const lf_fsst *fsst)
{
    lf_buffer *tables[2];

    lf_fsst_tables(s, fsst, tables);
    if (!lf_ok(s))
        return 0;
    return scale_up(t, lf_fsst_encode(fsst, &t->sample, (u8 *)t->codes, t->offsets)) +
           tables[0]->size + tables[1]->size;
}

static uint64_t onpair_bytes(lf_scope *s, const trial *t, const lf_onpair *onpair)
{
    const lf_onpair_table table = lf_onpair_table_of(s, onpair);
    uint64_t codes;

    if (!lf_ok(s))
        return 0;
    codes = scale_up(t, lf_onpair_encode(onpair, &t->sample, t->codes, t->offsets));
    return (codes * bit_width(table.count - 1) + table.count * bit_width(table.bytes->size)) / 8 +
           table.bytes->size;
}

lf_encoded *lf_encode_best_tokens(lf_scope *s, const lf_strings_job *job)
{
    /* Tokens also take a table of sizes, and are slower to decode than plain bytes. */
    const uint64_t overhead = job->rows.count / 2 + job->bytes / 16;
    trial t = {.all_bytes = job->bytes};
    const lf_onpair *onpair = NULL;
    const lf_fsst *fsst;
    uint64_t as_fsst, as_onpair = UINT64_MAX;

    if (job->bytes < LEAST_FSST_BYTES || job->bytes <= overhead)
        return NULL;
    t.sample = lf_sample_strings(s, &job->rows, job->bytes, TRIAL_BYTES);
    t.codes = lf_scope_alloc(s, lf_sample_size(&t.sample), sizeof *t.codes);
    t.offsets = lf_scope_alloc(s, t.sample.count + 1, sizeof *t.offsets);
    fsst = lf_fsst_train(s, &job->rows, job->bytes);
    as_fsst = fsst_bytes(s, &t, fsst);

    /* What FSST cannot shrink, such as images, is not worth the longer training of OnPair. */
    if (as_fsst < job->bytes && job->bytes >= LEAST_ONPAIR_BYTES) {
        onpair = lf_onpair_train(s, &job->rows, job->bytes);
        as_onpair = onpair_bytes(s, &t, onpair);

        /* The CPU unpacks these codes into scratch memory to read them, so they must save more. */
        as_onpair += as_onpair / 8;
    }
    if (!lf_ok(s) || LF_MIN(as_fsst, as_onpair) > job->bytes - overhead)
        return NULL;
    return as_onpair < as_fsst ? apply_onpair(s, job, onpair) : apply_fsst(s, job, fsst);
}
