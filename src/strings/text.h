/* The stored bytes of strings, and the sinks that write them out.
 *
 * Decoding goes sizes, offsets, bytes. Once the offsets are there, each chunk knows where its rows
 * go, so all chunks of one shape share a launch and write straight into the column. */
#pragma once

#include "array/variable.h"
#include "plan/launch.h"
#include "plan/sweep.h"
#include "strings/args.h"

/* The codec of a chunk that is LF_FORM_OFFSETS, LF_FORM_SPANS or LF_FORM_TOKENS. */
enum lf_codec lf_codec_of(const lf_array *chunk);

/* Completes `spec`, which has an `op` and any inputs, with the chunk's text as its tables and the
 * codec as its variant. */
lf_node *lf_node_over_text(lf_scope *s, lf_node_spec spec, const lf_array *chunk);
lf_text lf_bind_text(const lf_node_spec *node, const void *const *tables);
void lf_spell_text(lf_scope *s, lf_bytes *source, const lf_instr *instr);

/* Adds `rows` rows over the text of `chunk`, which go to the column from `row` on. `trees` are what
 * the sink wants to know of each row. */
void lf_add_text(lf_scope *s, lf_pass *pass, const lf_array *chunk, lf_node *const *trees,
                 size_t count, uint64_t row);

/* Appends the step or the launches of such a pass. */
void lf_plan_fill(lf_scope *s, lf_pass *pass, const lf_fill *fill, const char *header,
                  const char *name, lf_part_fn *on_cpu);

/* For the CPU halves. The trees are the roots from 1 on. */
const lf_text *lf_part_text(const lf_part *part);

/* copy.c: the one tree is where each row starts among plain bytes, as u64. */
void lf_plan_copy(lf_scope *s, lf_pass *pass, const lf_fill *fill);

/* expand.c: the two trees are each row's first code and the end of its codes, as u32. */
void lf_plan_expand(lf_scope *s, lf_pass *pass, enum lf_codec codec, const lf_fill *fill);

/* join.c: picks from a small pool. `longest` is the size of the longest row of the column. */
bool lf_can_join(const lf_array *chunk, uint64_t longest);
void lf_add_joined(lf_scope *s, lf_pass *pass, lf_array *chunk, uint64_t longest, uint64_t row);
void lf_plan_join(lf_scope *s, lf_pass *pass, lf_fill fill);

/* Up to 16 bytes of each row, from byte `from` on, as the narrowest integer that holds `size`. */
lf_node *lf_picked_bytes(lf_scope *s, const lf_array *chunk, uint64_t from, uint64_t size);
