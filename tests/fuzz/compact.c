/* zstd and Pco, the leaves of Vortex's compact mode. They are lowered as they would be from a file.
 *
 * The encoders are as simple as the formats allow, since the aim is the arrays that result, among
 * other encodings and in every sink. Each piece of node->a valid rows is a zstd frame of raw
 * blocks, or a Pco chunk of one page and one bin. */
#include "generate.h"

#include "runtime/context.h"
#include "vortex/encodings/encoding.h"

#define MOST_BLOCK_BYTES ((size_t)128 << 10)

/* node->b says whether there is a validity. */
static void make_pieces(trial *t, tree *node, terms need)
{
    const rows r = node->rows, valid = random_rows(t, LF_BOOL, r.count);

    node->a = 1 + r.count / 8 + below(&t->data, r.count + 1);
    node->b = one_in(&t->shape, 2) && need.nullable;
    for (size_t i = 0; node->b && i < r.count; i++)
        r.null[i] = !valid.bits[i];
}

void make_zstd(trial *t, tree *node, terms need)
{
    make_pieces(t, node, need);
}

void make_pco(trial *t, tree *node, terms need)
{
    make_pieces(t, node, need);
}

/* An array while it is encoded. Its buffers are those of `heads`, and then those of `bodies`. */
typedef struct encoder {
    lf_scope *s;
    lf_ptype type;
    lf_bytes *metadata, *heads, *bodies;

    lf_bytes *out; /* the buffer that is being written */
    uint64_t bits; /* of that buffer, if it is written by bits */
} encoder;

/* Only zeros follow the last bit, so fields can be or-ed in. */
static void put_bits(encoder *e, uint64_t value, unsigned count)
{
    const word field = ((word)value & (((word)1 << count) - 1)) << e->bits % 8;
    const size_t first = e->bits / 8;

    e->bits += count;
    lf_bytes_add(e->s, e->out, NULL, (e->bits + 7) / 8 - e->out->size);
    for (size_t i = first; lf_ok(e->s) && i < e->out->size; i++)
        LF_ITEMS(*e->out, uint8_t)[i] |= (uint8_t)(field >> 8 * (i - first));
}

static void end_buffer(encoder *e, lf_bytes *list)
{
    lf_bytes_add(e->s, list, &(lf_buffer *){lf_buffer_copy(e->s, e->out->data, e->out->size)},
                 sizeof(void *));
    e->out->size = e->bits = 0;
}

/* Adds field 2 to the metadata: a message of `prefix`, and then `number` as a varint of 5 bytes. */
static void describe_piece(encoder *e, const char *prefix, uint64_t number)
{
    lf_bytes_print(e->s, e->metadata, "\x12%c%s", (int)strlen(prefix) + 5, prefix);
    for (unsigned i = 0; i < 5; i++)
        lf_bytes_add(e->s, e->metadata, &(uint8_t){(number >> 7 * i & 127) | (i < 4) << 7}, 1);
}

static void add_frame(encoder *e, const word *values, size_t count)
{
    lf_bytes *content = lf_bytes_new(e->s);
    char text[MOST_BYTES];

    for (size_t i = 0; i < count; i++) {
        const uint32_t size = is_variable(e->type) ? (uint32_t)spell(e->type, values[i], text) : 0;

        if (is_variable(e->type))
            lf_bytes_add(e->s, content, &size, sizeof size);
        else
            lf_bytes_add(e->s, content, &values[i], size_of(e->type));
        lf_bytes_add(e->s, content, text, size);
    }
    put_bits(e, 0xfd2fb528, 32);
    put_bits(e, 0xa0, 8); /* one segment, whose size follows in four bytes */
    put_bits(e, content->size, 32);
    for (size_t at = 0; at < content->size; at += MOST_BLOCK_BYTES) {
        const size_t size = MIN(content->size - at, MOST_BLOCK_BYTES);
        const uint32_t header = (uint32_t)size << 3 | (at + size == content->size);

        lf_bytes_add(e->s, e->out, &header, 3);
        lf_bytes_add(e->s, e->out, content->data + at, size);
    }
    end_buffer(e, e->bodies);
    describe_piece(e, "\x08", content->size);
}

/* An unsigned number that sorts as the value does. */
static uint64_t latent_of(lf_ptype type, word value)
{
    const word top = (word)1 << (8 * size_of(type) - 1);

    if (type <= LF_U64)
        return (uint64_t)value;
    return (uint64_t)(type >= LF_F16 && value & top ? value ^ (2 * top - 1) : value ^ top);
}

static void add_chunk(encoder *e, const word *values, size_t count)
{
    const unsigned bits = 8 * (unsigned)size_of(e->type);
    uint64_t least = UINT64_MAX;
    unsigned offset_bits = 0;

    for (size_t i = 0; i < count; i++)
        least = MIN(least, latent_of(e->type, values[i]));
    for (size_t i = 0; i < count; i++)
        while ((word)(latent_of(e->type, values[i]) - least) >> offset_bits)
            offset_bits++;
    put_bits(e, 0, 12); /* the classic mode, no delta encoding, and a table of one state */
    put_bits(e, 1, 15); /* bins */
    put_bits(e, least, bits);
    put_bits(e, offset_bits, 1 + (unsigned)__builtin_ctz(bits));
    end_buffer(e, e->heads);
    for (size_t i = 0; i < count; i++)
        put_bits(e, latent_of(e->type, values[i]) - least, offset_bits);
    end_buffer(e, e->bodies);
    describe_piece(e, "\x0a\x06\x08", count);
}

static lf_wire *encode_validity(encoder *e, const rows *r)
{
    lf_bytes *bitmap = lf_bytes_new(e->s);

    for (size_t i = 0; i < r->count; i++)
        put_bits(e, !r->null[i], 1);
    put_bits(e, UINT8_MAX, -r->count % 8);
    end_buffer(e, bitmap);
    return lf_wire_new(e->s,
                       &(lf_wire_spec){"vortex.bool", {0}, 1, LF_ITEMS(*bitmap, lf_buffer *)});
}

static lf_wire *encode(trial *t, lf_scope *s, const tree *node)
{
    const rows *r = &node->rows;
    const bool is_pco = node->encoding == AS_pco;
    encoder e = {s, r->type, lf_bytes_new(s), lf_bytes_new(s), lf_bytes_new(s), lf_bytes_new(s)};
    word *valid = allocate(t, r->count, sizeof *valid);
    lf_wire *validity = encode_validity(&e, r);
    size_t count = 0;

    for (size_t i = 0; i < r->count; i++)
        if (!r->null[i])
            valid[count++] = r->bits[i];
    if (is_pco)
        lf_bytes_print(s, e.metadata, "\x0a\x02\x04\x01"); /* version 4.1 */
    for (size_t first = 0; first < count; first += node->a)
        (is_pco ? add_chunk : add_frame)(&e, valid + first, MIN(node->a, count - first));
    lf_bytes_add(s, e.heads, e.bodies->data, e.bodies->size);
    return lf_wire_new(s, &(lf_wire_spec){is_pco ? "vortex.pco" : "vortex.zstd",
                                          {LF_ITEMS(*e.metadata, uint8_t), e.metadata->size},
                                          LF_ITEM_COUNT(*e.heads, void *),
                                          LF_ITEMS(*e.heads, lf_buffer *),
                                          node->b,
                                          &validity});
}

lf_status lower_compact(trial *t, const tree *node, lf_array **out)
{
    const lf_ptype type = node->rows.type;
    const lf_type text = {.kind = type == TEXT ? LF_KIND_UTF8 : LF_KIND_BINARY,
                          .nullable = node->b};
    lf_scope s = lf_scope_open(&t->err);
    const lf_type *logical =
        is_variable(type) ? lf_type_new(&s, &text) : lf_type_number(&s, type, node->b);

    return lf_scope_return(
        &s, lf_wire_lower(&s, t->on->context, encode(t, &s, node), logical, node->rows.count), out);
}
