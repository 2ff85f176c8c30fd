/* Strings at the edges of what their offsets can say. */
#include "check.h"

#include "array/variable.h"
#include "strings/strings.h"

static lf_array *binary(lf_array *offsets, lf_array *bytes)
{
    lf_scope s = lf_scope_open(&err);
    const lf_type *type = lf_type_new(&s, &(lf_type){.kind = LF_KIND_BINARY});

    OK(lf_scope_return(&s, lf_make_spans(&s, type, offsets->values, NULL, bytes, NULL), &made));
    return own(made);
}

/* The one offset of no rows is never read, so damage to it goes unnoticed. */
static void only_offsets_that_a_row_reads_are_checked(void)
{
    lf_array *offsets =
        MAKE(lf_array_dict, plain(LF_U8, (uint8_t[]){9, 0}, 2), plain(LF_I32, (int32_t[]){0}, 1));
    lf_array *bytes = plain(LF_U8, "abc", 3);
    const lf_array *decoded =
        MAKE(lf_decode, context, binary(MAKE(lf_array_slice, offsets, 0, 1), bytes), NULL);

    CHECK(decoded->length == 0);
    EXPECT(decoded->children[0], LF_U8, NULL, NULL, 0);
    CHECK(*(int32_t *)to_host(lf_node_address(decoded->offsets), 4) == 0);
    FAILS(lf_decode(context, binary(offsets, bytes), NULL, &made, &err), LF_CORRUPT, "code");
}

/* The bytes are never read, so they need not be stored. */
static void a_row_of_4_gib_is_past_a_limit(void)
{
    enum { ROWS = 1024 };
    const uint64_t size = UINT64_C(5) << 30;
    lf_array *offsets = MAKE(lf_array_sequence, LF_I64, 0, (int64_t)size, ROWS + 1);
    lf_array *bytes = MAKE(lf_array_constant, LF_U8, "x", ROWS * size);
    lf_scope s = lf_scope_open(&err);
    const lf_field item = {"item", bytes->type};
    const lf_type *type =
        lf_type_new(&s, &(lf_type){.kind = LF_KIND_LIST, .field_count = 1, .fields = &item});
    lf_array *lists = lf_make_spans(&s, type, offsets->values, NULL, bytes, NULL);

    FAILS(lf_decode(context, binary(offsets, bytes), NULL, &made, &err), LF_LIMIT, "4 GiB");
    FAILS(lf_decode(context, lists, NULL, &made, &err), LF_LIMIT, "2^32 elements");
    FAILS(lf_take(context, lists, plain(LF_U8, (uint8_t[]){7}, 1), NULL, &made, &err), LF_LIMIT,
          "2^32 elements");
    bytes = MAKE(lf_array_slice, bytes, 0, ROWS * size - 1);
    FAILS(lf_decode(context, binary(offsets, bytes), NULL, &made, &err), LF_CORRUPT, "offsets");
    OK(lf_scope_close(&s));
}

static void expect_text(const lf_array *strings, const char *text)
{
    EXPECT(strings->children[0], LF_U8, text, NULL, strlen(text));
}

/* Row 1 of each chunk runs backward, and no take that leaves it out may notice. */
static void a_take_reads_only_its_rows(void)
{
    enum { CHUNKS = 600 };
    lf_array *chunk = binary(plain(LF_I32, (int32_t[]){2, 5, 0, 2}, 4), plain(LF_U8, "abcde", 5));
    lf_array **chunks = host_bytes(CHUNKS * sizeof(void *)), *column;
    lf_array *sound = plain(LF_U16, (uint16_t[]){599, 0, 300}, 3);

    for (size_t i = 0; i < CHUNKS; i++)
        chunks[i] = chunk;
    column = MAKE(lf_array_chunked, chunks, CHUNKS);
    for (size_t takes = 0; takes < CHUNKS; takes++) {
        expect_text(MAKE(lf_take, context, column, sound, NULL), "abcdecde");
        CHECK(takes > 20 || !column->compiled);
    }
    CHECK(column->compiled);
    expect_text(MAKE(lf_take, context, column, sound, NULL), "abcdecde");
    FAILS(lf_take(context, column, plain(LF_U8, (uint8_t[]){4}, 1), NULL, &made, &err), LF_CORRUPT,
          "offsets");
}

/* One row of `count` codes, said to have `size` bytes, and then many empty ones. The tokens are
 * "ab" and a second of `second_size` bytes from "cde". */
static lf_status take_tokens(bool is_fsst, const uint8_t *codes, uint32_t count, uint32_t size,
                             uint8_t second_size)
{
    enum { ROWS = 1024 };
    uint32_t *offsets = host_bytes((ROWS + 1) * sizeof *offsets),
             *sizes = host_bytes(ROWS * sizeof *sizes);
    lf_node *parts[LF_TOKEN_PARTS] = {[LF_CODES] = plain(LF_U8, codes, count)->values};
    lf_scope s = lf_scope_open(&err);
    lf_array *column;
    lf_status status;

    sizes[0] = size;
    for (size_t i = 1; i <= ROWS; i++)
        offsets[i] = count;
    parts[LF_TOKEN_SIZES] = plain(LF_U8, (uint8_t[]){2, second_size}, 2)->values;
    if (is_fsst) {
        parts[LF_TOKENS] = parts[LF_STORED_TOKENS] =
            plain(LF_U64, (char[2][8]){"ab", "cde"}, 2)->values;
        parts[LF_STORED_BOUNDS] = parts[LF_TOKEN_SIZES];
    } else {
        lf_node *bounds = plain(LF_U32, (uint32_t[]){0, 2, 2 + second_size}, 3)->values;

        parts[LF_CODES] = lf_node_cast(&s, parts[LF_CODES], LF_U16);
        parts[LF_STORED_BOUNDS] = bounds;
        parts[LF_STORED_TOKENS] = plain(LF_U8, "abcde", 5)->values;
        parts[LF_TOKENS] = lf_node_padded(&s, lf_node_slice(&s, bounds, 0, 2),
                                          lf_node_slice(&s, bounds, 1, 2), parts[LF_STORED_TOKENS]);
    }
    column = lf_make_tokens(&s, lf_type_new(&s, &(lf_type){.kind = LF_KIND_BINARY}),
                            plain(LF_U32, offsets, ROWS + 1)->values,
                            plain(LF_U32, sizes, ROWS)->values, parts, NULL);
    status = lf_take(context, column, plain(LF_U8, (uint8_t[]){0}, 1), NULL, &made, &err);
    if (made)
        own(made);
    OK(lf_scope_close(&s));
    return status;
}

static void a_take_finds_damaged_tokens(void)
{
    for (int is_fsst = 0; is_fsst < 2; is_fsst++) {
        OK(take_tokens(is_fsst, (uint8_t[]){1, 0}, 2, 5, 3));
        expect_text(made, "cdeab");
        FAILS(take_tokens(is_fsst, (uint8_t[]){1, 2}, 2, 5, 3), LF_CORRUPT, "code");
        FAILS(take_tokens(is_fsst, (uint8_t[]){1, 0}, 2, 11, 9), LF_CORRUPT, "offsets");
        for (uint32_t size = 4; size < 100; size += 2)
            FAILS(take_tokens(is_fsst, (uint8_t[]){1, 0}, 2, size, 3), LF_CORRUPT, "offsets");
    }
}

/* A warp reads 32 codes at a time, so an escape and its byte may fall into different turns. */
static void escapes_at_every_place(void)
{
    for (uint32_t at = 0; at < 66; at++) {
        uint8_t codes[70] = {0};
        char text[150] = "";

        for (size_t i = 0; i < at; i++)
            memcpy(text + 2 * i, "ab", sizeof "ab");
        memcpy(text + strlen(text), "\xff!", sizeof "\xff!");
        memcpy(codes + at, (uint8_t[]){255, 255, 255, '!'}, 4);
        OK(take_tokens(true, codes, at + 4, 2 * at + 2, 3));
        expect_text(made, text);
        FAILS(take_tokens(true, codes, at + 3, 2 * at + 1, 3), LF_CORRUPT, "code");
    }
}

/* A lane decodes a few adjacent codes, so runs of escaped 255s start and end at all places in it.
 */
static void decoding_follows_runs_of_escapes(void)
{
    enum { MOST = 4000 };
    uint8_t *codes = host_bytes(MOST + 512), *text = host_bytes(2 * MOST + 512);
    uint32_t count = 0, size = 0;
    lf_node *parts[LF_TOKEN_PARTS];
    lf_scope s = lf_scope_open(&err);
    const lf_array *decoded;

    while (count < MOST) {
        for (size_t run = random_bits() % (count % 16 ? 6 : 200); run--; count += 2)
            codes[count] = codes[count + 1] = text[size++] = 255;
        if (random_bits() % 2) {
            codes[count++] = 255;
            codes[count++] = text[size++] = 0;
        } else {
            codes[count++] = 0;
            text[size++] = 'a';
            text[size++] = 'b';
        }
    }
    parts[LF_CODES] = plain(LF_U8, codes, count)->values;
    parts[LF_TOKENS] = parts[LF_STORED_TOKENS] = plain(LF_U64, (char[8]){"ab"}, 1)->values;
    parts[LF_TOKEN_SIZES] = parts[LF_STORED_BOUNDS] = plain(LF_U8, (uint8_t[]){2}, 1)->values;
    decoded = MAKE(lf_decode, context,
                   lf_make_tokens(&s, lf_type_new(&s, &(lf_type){.kind = LF_KIND_BINARY}),
                                  plain(LF_U32, (uint32_t[]){0, count}, 2)->values,
                                  plain(LF_U32, &size, 1)->values, parts, NULL),
                   NULL);
    EXPECT(decoded->children[0], LF_U8, text, NULL, size);
    OK(lf_scope_close(&s));
}

/* Value i has i % (longest + 1) random bytes. Without nulls, the codes are in two chunks. */
static void check_dictionary(size_t rows, size_t values, size_t longest, bool has_nulls,
                             bool is_large)
{
    int32_t *starts = host_bytes((values + 1) * sizeof *starts),
            *small = host_bytes((rows + 1) * sizeof *small);
    int64_t *large = host_bytes((rows + 1) * sizeof *large);
    uint8_t *bytes = host_bytes(values * longest), *text = host_bytes(rows * longest),
            *codes = host_bytes(rows), *valid = host_bytes(rows);
    const size_t split = has_nulls ? rows : 8192 + 3;
    lf_array *column;

    for (size_t i = 0; i < values; i++)
        starts[i + 1] = starts[i] + (int32_t)(i % (longest + 1));
    for (size_t i = 0; i < values * longest; i++)
        bytes[i] = (uint8_t)random_bits();
    for (size_t i = 0; i < rows; i++) {
        const size_t code = codes[i] = (uint8_t)(random_bits() % values);
        const size_t size = (valid[i] = !has_nulls || i % 5) ? code % (longest + 1) : 0;

        memcpy(text + small[i], bytes + starts[code], size);
        large[i + 1] = small[i + 1] = small[i] + (int32_t)size;
    }
    column = MAKE(
        lf_array_chunked,
        (lf_array *[]){plain(LF_U8, codes, split), plain(LF_U8, codes + split, rows - split)}, 2);
    if (has_nulls)
        column = MAKE(lf_array_masked, column, booleans(valid, rows));
    column = MAKE(lf_array_dict, column,
                  binary(plain(LF_I32, starts, values + 1), plain(LF_U8, bytes, values * longest)));
    if (is_large)
        column = MAKE(lf_array_arranged, column, LF_LARGE_OFFSETS);
    column = MAKE(lf_decode, context, column, NULL);
    EXPECT(column->children[0], LF_U8, text, NULL, (size_t)small[rows]);
    CHECK(!memcmp(to_host(lf_node_address(column->offsets), (rows + 1) << (2 + is_large)),
                  is_large ? (void *)large : small, (rows + 1) << (2 + is_large)));
}

/* A GPU takes up to 254 values of up to 32 bytes in one pass, whose blocks have 8,192 rows. */
static void dictionaries_of_short_values(void)
{
    check_dictionary(300000, 7, 3, false, false);
    check_dictionary(20000, 254, 32, false, true);
    check_dictionary(20000, 40, 17, true, false);
    check_dictionary(20000, 255, 7, true, false);
    check_dictionary(20000, 40, 33, false, false);
}

int main(int argc, char **argv)
{
    RUN(only_offsets_that_a_row_reads_are_checked);
    RUN(a_row_of_4_gib_is_past_a_limit);
    RUN(a_take_reads_only_its_rows);
    RUN(a_take_finds_damaged_tokens);
    RUN(escapes_at_every_place);
    RUN(decoding_follows_runs_of_escapes);
    RUN(dictionaries_of_short_values);
    return 0;
}
