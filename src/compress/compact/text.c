/* Strings as FSST. For a GPU, only the sample that trains the symbols goes to the host. */
#include "compress/compact/compact.h"
#include "compress/schemes/fsst.h"
#include "plan/launch.h"
#include "runtime/transfer.h"
#include "sinks/decode/decode.h"
#include "sinks/decode/offsets.h"
#include "strings/strings.h"

#define BLOCK_ROWS 1024 /* of bit-packed integers */

/* A chunk's offsets, which are one more than its rows, fit one chunk of integers. Its bytes bound
 * the scratch of a thread, which is about four times as much. */
#define MOST_ROWS (LF_MOST_CHUNK_ROWS - BLOCK_ROWS)
#define MOST_BYTES (UINT64_C(64) << 20)

/* Training takes longer than a GPU takes to encode a chunk, so a few share their symbols. */
#define MOST_TRAINED_ROWS (UINT64_C(8) * MOST_ROWS)

/* A chunk stays plain if it is too small to repay the training, or if one of its rows would keep a
 * GPU's thread busy for many milliseconds. */
#define LEAST_FSST_BYTES 16384
#define LONGEST_FSST_ROW (UINT64_C(256) << 10)

#define ENCODER_THREADS 256

static lf_array *decode(lf_scope *s, lf_compactor c, lf_array *strings)
{
    return lf_decode_now(s, c.context, lf_make_arranged(s, strings, LF_LARGE_OFFSETS), c.stream);
}

static uint64_t bytes_of(const lf_array *decoded)
{
    return decoded->children[0]->length;
}

/* A null row is encoded as the bytes that it has. */
static lf_host_rows texts_of(const lf_array *decoded)
{
    lf_host_rows texts = lf_host_rows_of(decoded);

    texts.valid = NULL;
    return texts;
}

static const lf_fsst *train(lf_scope *s, lf_compactor c, lf_array *strings, uint64_t bytes)
{
    const uint64_t step = LF_MIN(lf_div_up(bytes, LF_FSST_SAMPLE_BYTES), strings->length);
    lf_array *rows =
        lf_make_numbers(s, lf_node_sequence(s, LF_U32, 0, step, strings->length / step), NULL);
    const lf_array *sample =
        lf_move_array(s, c.context, decode(s, c, lf_make_gather(s, rows, strings)), LF_HOST);
    lf_host_rows texts;

    if (!sample)
        return NULL;
    texts = texts_of(sample);
    return lf_fsst_train(s, &texts, bytes_of(sample));
}

static lf_buffer *allocate(lf_scope *s, lf_compactor c, uint64_t bytes)
{
    return lf_allocate(s, c.context, c.context->device, bytes);
}

/* These two give each row's codes as a binary value, in memory that has space to spare. */

static lf_array *encode_on_cpu(lf_scope *s, lf_compactor c, const lf_array *decoded,
                               const lf_type *binary)
{
    const lf_host_rows texts = texts_of(decoded);
    lf_buffer *codes = allocate(s, c, 2 * bytes_of(decoded));
    lf_buffer *offsets = allocate(s, c, (texts.count + 1) * sizeof(u32));

    if (!lf_ok(s))
        return NULL;
    lf_fsst_encode(c.fsst, &texts, (u8 *)codes->data, (u32 *)offsets->data);
    return lf_make_spans(s, binary, lf_node_plain(s, LF_U32, offsets, texts.count + 1), NULL,
                         lf_make_bytes(s, codes), NULL);
}

static lf_array *encode_on_gpu(lf_scope *s, lf_compactor c, const lf_array *decoded,
                               const lf_type *binary)
{
    const uint64_t rows = decoded->length;
    lf_buffer *codes = allocate(s, c, 2 * bytes_of(decoded) + rows * sizeof(u64));
    lf_buffer *starts = allocate(s, c, rows * sizeof(u32)),
              *sizes = allocate(s, c, rows * sizeof(u32));
    lf_plan *plan = lf_plan_once(s, c.context, c.stream);
    const lf_fsst_index *index = lf_plan_place(s, plan, lf_fsst_index_of(c.fsst), sizeof *index);

    if (!lf_ok(s))
        return NULL;
    lf_plan_launch_source(s, plan, "#include \"compress/schemes/fsst.cuh\"\n",
                          (unsigned)lf_div_up(rows, ENCODER_THREADS), ENCODER_THREADS,
                          &(lf_fsst_args){index, lf_node_address(decoded->offsets),
                                          lf_node_address(decoded->children[0]->values), rows,
                                          (u64 *)codes->data, (u32 *)starts->data,
                                          (u32 *)sizes->data},
                          sizeof(lf_fsst_args));
    lf_plan_execute(s, lf_plan_seal(s, plan), c.stream);
    return lf_make_spans(s, binary, lf_node_plain(s, LF_U32, starts, rows),
                         lf_node_plain(s, LF_U32, sizes, rows), lf_make_bytes(s, codes), NULL);
}

/* Less than a block, as in most dictionaries, is not worth unpacking. */
static lf_node *packed(lf_scope *s, lf_compactor c, lf_node *numbers)
{
    const bool is_short = lf_ok(s) && numbers->is.length < BLOCK_ROWS;

    return lf_compact_tree(s, c, lf_node_cast(s, numbers, LF_U32), is_short ? "plain" : LF_PACKED);
}

/* Gives NULL if FSST does not pay for its table of sizes and its slower decoding. */
static lf_array *as_fsst(lf_scope *s, lf_compactor c, lf_array *decoded, lf_node *validity)
{
    const uint64_t rows = decoded->length;
    const lf_type *binary = lf_type_new(s, &(lf_type){.kind = LF_KIND_BINARY});
    lf_node *parts[LF_TOKEN_PARTS], *sizes;
    lf_buffer *tables[2];
    lf_array *codes;

    if (!lf_ok(s))
        return NULL;
    codes = decode(s, c, (c.context->gpu ? encode_on_gpu : encode_on_cpu)(s, c, decoded, binary));
    lf_fsst_tables(s, c.fsst, tables);
    if (!lf_ok(s) || bytes_of(codes) + rows > bytes_of(decoded) - bytes_of(decoded) / 8)
        return NULL;
    parts[LF_CODES] = codes->children[0]->values;
    parts[LF_TOKENS] = parts[LF_STORED_TOKENS] =
        lf_node_plain(s, LF_U64, tables[0], tables[1]->size);
    parts[LF_TOKEN_SIZES] = parts[LF_STORED_BOUNDS] =
        lf_node_plain(s, LF_U8, tables[1], tables[1]->size);
    sizes = lf_node_binary(s, LF_SUB, lf_node_slice(s, decoded->offsets, 1, rows),
                           lf_node_slice(s, decoded->offsets, 0, rows));
    return lf_move_array(s, c.context,
                         lf_make_tokens(s, decoded->type, packed(s, c, codes->offsets),
                                        packed(s, c, sizes), parts, validity),
                         c.context->device);
}

static lf_array *compact_chunk(lf_scope *s, lf_compactor c, lf_array *strings, bool suits_fsst)
{
    lf_array *decoded = decode(s, c, strings), *encoded = NULL;
    lf_node *validity = decoded ? lf_compact_tree(s, c, decoded->validity, NULL) : NULL;

    if (lf_ok(s) && suits_fsst)
        encoded = as_fsst(s, c, decoded, validity);
    if (encoded || !lf_ok(s))
        return encoded;
    return lf_make_spans(s, decoded->type, packed(s, c, decoded->offsets), NULL,
                         decoded->children[0], validity);
}

/* Compacts the strings in at most `parts` equal slices, of whole blocks of rows if they are long.
 */
static lf_array *compact_slices(lf_scope *s, lf_compactor c, lf_array *strings, uint64_t parts)
{
    const uint64_t share = lf_div_up(strings->length, parts);
    const uint64_t rows = share > BLOCK_ROWS ? lf_round_up(share, BLOCK_ROWS) : share;
    const size_t count = lf_div_up(strings->length, rows);
    lf_array **slices = lf_scope_alloc(s, count, sizeof(void *));

    for (size_t i = 0; lf_ok(s) && i < count; i++)
        slices[i] = lf_make_slice(s, strings, i * rows, LF_MIN(rows, strings->length - i * rows));
    lf_compact_each(s, c, slices, count);
    return lf_make_concat(s, slices, count);
}

lf_array *lf_compact_text(lf_scope *s, lf_compactor c, lf_array *strings)
{
    lf_extremes sizes;
    uint64_t chunks;
    bool suits_fsst;

    if (!lf_ok(s) || strings->length > MOST_TRAINED_ROWS)
        return lf_ok(s)
                   ? compact_slices(s, c, strings, lf_div_up(strings->length, MOST_TRAINED_ROWS))
                   : NULL;
    sizes = lf_measure_sizes(s, lf_plan_once(s, c.context, c.stream), NULL,
                             lf_string_sizes(s, strings));
    suits_fsst = sizes.total >= LEAST_FSST_BYTES && sizes.longest <= LONGEST_FSST_ROW;
    if (suits_fsst && !c.fsst)
        c.fsst = train(s, c, strings, sizes.total);
    chunks = LF_MAX(lf_div_up(strings->length, MOST_ROWS), lf_div_up(sizes.total, MOST_BYTES));
    if (chunks > 1 && strings->length > 1)
        return compact_slices(s, c, strings, chunks);
    return compact_chunk(s, c, strings, suits_fsst);
}
