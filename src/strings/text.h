/* The stored bytes of strings, and the sinks that write them out.
 *
 * Decoding goes sizes, offsets, bytes. Once the offsets are there, each chunk knows where its rows
 * go, so all chunks of one shape share a launch and write straight into the column. */
#pragma once

#include "array/variable.h"
#include "plan/cpu_executor.h"
#include "plan/launch.h"
#include "strings/args.h"
#include "strings/stored.h"

/* The codec of a chunk that is LF_FORM_OFFSETS, LF_FORM_SPANS or LF_FORM_TOKENS. */
enum lf_text_codec lf_text_codec_of(const lf_array *chunk);

/* Completes `spec`, which has an `op` and any inputs, with the chunk's text as its tables and the
 * codec as its variant. */
lf_node *lf_node_over_text(lf_scope *s, lf_node_spec spec, const lf_array *chunk);

/* Like lf_node_over_text, with two u64 inputs before any of the node's own: the first unit of each
 * row, and the end of its units. A null row has no units. */
lf_node *lf_node_over_rows(lf_scope *s, lf_node_spec spec, const lf_array *chunk);

lf_text lf_bind_text(const lf_node_spec *node, const void *const *tables);
void lf_spell_text(lf_scope *s, lf_bytes *source, const lf_instr *instr);

/* The `bind` of an operation whose arguments are just an lf_text. */
void lf_bind_text_alone(const lf_node_spec *node, uint64_t row, const void *const *tables,
                        void *args);

/* Defines `name`, the `cpu` of such an operation. Its tiles return `call`, for a constant `codec`.
 */
#define LF_TEXT_TILE(name, constant, call)                                                         \
    static const void *name(LF_TILE_PARAMS)                                                        \
    {                                                                                              \
        const u32 codec = constant;                                                                \
                                                                                                   \
        return call;                                                                               \
    }
#define LF_TEXT_TILES(name, call)                                                                  \
    LF_TEXT_TILE(name##_plain, LF_TEXT_PLAIN, call)                                                \
    LF_TEXT_TILE(name##_fsst, LF_TEXT_FSST, call)                                                  \
    LF_TEXT_TILE(name##_onpair, LF_TEXT_ONPAIR, call)                                              \
    static lf_tile_fn *name(const lf_instr *instr, lf_isa isa)                                     \
    {                                                                                              \
        if (instr->variant == LF_TEXT_PLAIN)                                                       \
            return name##_plain;                                                                   \
        return instr->variant == LF_TEXT_FSST ? name##_fsst : name##_onpair;                       \
    }

/* Calls `function` with the codec as its last argument, and as a constant. */
#define LF_BY_CODEC(codec, function, ...)                                                          \
    ((codec) == LF_TEXT_PLAIN  ? function(__VA_ARGS__, LF_TEXT_PLAIN)                              \
     : (codec) == LF_TEXT_FSST ? function(__VA_ARGS__, LF_TEXT_FSST)                               \
                               : function(__VA_ARGS__, LF_TEXT_ONPAIR))

/* In a tile of text, stores `value` as a T for each row `i`, of which there is a `reader`. */
#define LF_READ_ROWS(T, text, value)                                                               \
    for (size_t i = 0; i < tile->rows; i++) {                                                      \
        lf_text_reader reader =                                                                    \
            lf_reader_of(text, ((const u64 *)in[0])[i], ((const u64 *)in[1])[i]);                  \
                                                                                                   \
        ((T *)out)[i] = (value);                                                                   \
        if (reader.faults)                                                                         \
            lf_tile_raise(tile, lf_reader_fault(&reader));                                         \
    }

/* Adds rows over the text of `chunk`, which go to the column from `row` on. `trees` are what
 * the sink wants to know of each row. */
void lf_add_text(lf_scope *s, lf_pass *pass, const lf_array *chunk, lf_node *const *trees,
                 size_t count, uint64_t row);

/* Describes a column of at least one row, whose `offsets` and `bytes` are allocated. */
lf_fill lf_fill_of(const lf_node *offsets, const lf_buffer *bytes);

/* Appends the step or the launches of such a pass. */
void lf_plan_fill(lf_scope *s, lf_pass *pass, const lf_fill *fill, const char *header,
                  const char *name, lf_part_fn *on_cpu);

/* Gives the CPU's half of such a sink the text of its part. The trees are the roots from 1 on. */
const lf_text *lf_part_text(const lf_part *part);

/* hash_cpu.c and substring_cpu.c hold the `cpu` of these operations. */
lf_tile_fn *lf_hash_text_on_cpu(const lf_instr *instr, lf_isa isa);
lf_tile_fn *lf_cut_on_cpu(const lf_instr *instr, lf_isa isa);
lf_tile_fn *lf_excerpt_on_cpu(const lf_instr *instr, lf_isa isa);

/* copy.c: the one tree is where each row starts among plain bytes, as u64. */
void lf_plan_copy(lf_scope *s, lf_pass *pass, const lf_fill *fill);

/* expand.c: the two trees are each row's first code and the end of its codes, as u32. On a GPU the
 * codec must be FSST. */
void lf_plan_expand(lf_scope *s, lf_pass *pass, const lf_fill *fill);

/* onpair.c, for a GPU: a chunk becomes jobs, which write the column from `row` on. Any number of
 * lists of jobs then share two launches. */
void lf_add_onpair_jobs(lf_scope *s, lf_plan *plan, lf_bytes *jobs, const lf_array *chunk,
                        uint64_t row, const lf_fill *fill);
void lf_plan_onpair_jobs(lf_scope *s, lf_plan *plan, const lf_bytes *lists, size_t count,
                         const lf_fill *fill);

/* stored.c */

enum { LF_PART_OFFSETS, LF_PART_CODES, LF_PART_BOUNDS, LF_PART_BYTES, LF_STORED_PARTS };

void lf_list_stored_parts(const lf_array *chunk, lf_node *parts[LF_STORED_PARTS]);

/* A part that cannot be read where it lies gets no address. */
lf_stored_text lf_stored_text_of(lf_node *const *parts, uint64_t token_count);

/* Has those parts decoded into scratch, and on the CPU the packed ones too. */
void lf_plan_stored_text(lf_scope *s, lf_plan *plan, lf_node *const *parts, lf_stored_text *text);

/* dictionary.c: for a chunk that has codes into a small dictionary. `longest` is the size of the
 * longest row of the column. */
bool lf_can_expand_dictionary(const lf_array *chunk, uint64_t longest);
void lf_add_dictionary(lf_scope *s, lf_pass *pass, lf_array *chunk, uint64_t longest, uint64_t row);
void lf_plan_dictionary_expansion(lf_scope *s, lf_pass *pass, lf_fill fill);

/* Up to 16 bytes of each row, from byte `from` on, as the narrowest integer that holds `size`. */
lf_node *lf_dictionary_bytes(lf_scope *s, const lf_array *chunk, uint64_t from, uint64_t size);
