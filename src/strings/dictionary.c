/* The sink that expands short values of a dictionary, on a GPU. Its device half is dictionary.cuh.
 *
 * Each value is padded to a whole number of words beforehand. A row is then a gather like that of a
 * number, and reaches the output as words, where the copying sink would move it byte by byte. */
#include "cuda/gpu.h"
#include "strings/strings.h"
#include "strings/text.h"

#define PART_BYTES 16 /* lf_node_padded gives at most this many. */

/* A thread takes this many at once, so that those of a warp fit the spool. */
#define VECTOR_BYTES 80

#define ROWS_PER_VALUE 16 /* With fewer rows to a value, padding does not pay. */
#define ITEMS 8
#define MOST_TILES 8 /* of a warp */

bool lf_can_expand_dictionary(const lf_array *chunk, uint64_t longest)
{
    const lf_array *dictionary = chunk->codes ? chunk->children[0] : NULL;

    return dictionary && longest && longest <= 2 * PART_BYTES &&
           dictionary->length <= chunk->length / ROWS_PER_VALUE &&
           dictionary->children[0]->length <= UINT32_MAX;
}

lf_node *lf_dictionary_bytes(lf_scope *s, const lf_array *chunk, uint64_t from, uint64_t size)
{
    const lf_ptype type = size <= 1   ? LF_U8
                          : size <= 2 ? LF_U16
                          : size <= 4 ? LF_U32
                          : size <= 8 ? LF_U64
                                      : LF_I128;
    const lf_array *dictionary = chunk->children[0];
    const lf_spans values = lf_spans_of(s, dictionary);
    lf_node *zero = lf_node_literal(s, values.sizes, 0);
    lf_node *starts = lf_node_select(s, lf_node_binary(s, LF_EQ, values.sizes, zero), zero,
                                     lf_node_cast(s, values.starts, LF_U32));
    lf_node *bounds[2], *padded;

    for (size_t i = 0; i < 2; i++) {
        lf_node *most = lf_node_literal(s, zero, (int64_t)(from + i * size));

        bounds[i] =
            lf_node_binary(s, LF_ADD, starts, lf_node_binary(s, LF_LEAST, values.sizes, most));
    }
    padded = lf_node_padded(s, bounds[0], bounds[1], dictionary->children[0]->values);
    return lf_node_gather(s, chunk->codes, lf_node_cast(s, padded, type));
}

void lf_add_dictionary(lf_scope *s, lf_pass *pass, lf_array *chunk, uint64_t longest, uint64_t row)
{
    const uint64_t width = lf_round_up(longest, 4);
    lf_node *trees[3] = {lf_string_sizes(s, chunk)};
    size_t count = 1;

    for (uint64_t from = 0; from < width; from += PART_BYTES)
        trees[count++] = lf_dictionary_bytes(s, chunk, from, LF_MIN(width - from, PART_BYTES));
    if (lf_ok(s))
        lf_pass_add(s, pass, trees, count, (lf_span){.chunk_row = row});
}

static uint64_t adjust(const lf_sink *sink, const lf_program *program, lf_policy *policy)
{
    size_t width = 0;

    for (size_t i = 1; i < program->root_count; i++)
        width += lf_ptype_size(program->code[program->roots[i]].type);
    while (policy->vector > ITEMS || policy->vector * width > VECTOR_BYTES)
        policy->vector /= 2;
    policy->unroll = ITEMS / policy->vector;
    *policy = lf_policy_fit(program, *policy);
    return policy->threads / 32 * ((const lf_fill *)sink->args)->batch;
}

/* A warp takes several tiles, if that leaves enough warps to fill the GPU and all pieces. */
static uint64_t warp_rows(const lf_pass *pass)
{
    const uint64_t warps =
        LF_MAX(64 * (uint64_t)pass->plan->context->gpu->multiprocessors, 4 * pass->piece_count);
    const uint64_t tile_rows = UINT64_C(32) * ITEMS;

    return tile_rows * LF_MIN(LF_MAX(pass->rows / warps / tile_rows, 1), MOST_TILES);
}

void lf_plan_dictionary_expansion(lf_scope *s, lf_pass *pass, lf_fill fill)
{
    if (!lf_ok(s) || !pass->rows)
        return;
    fill.batch = warp_rows(pass);
    lf_plan_launch(s, pass,
                   &(lf_sink){"strings/dictionary.cuh", "ExpandDictionary", &fill, sizeof fill,
                              .adjust = adjust});
}
