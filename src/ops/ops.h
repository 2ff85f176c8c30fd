/* The operations that encodings and expressions are made of. Each lives in a C file (constructor,
 * arguments, CPU tile) and a CUDA header of the same name.
 *
 * Constructors check types and lengths, and fail with LF_INVALID. Whatever the data holds,
 * evaluation stays in bounds; bad data raises an lf_fault. */
#pragma once

#include "ops/operators.h"
#include "tree/args.h"
#include "tree/node.h"

/* Leaves */

/* The operation that reads stored rows of `type`. */
const lf_op *lf_op_reading(lf_ptype type);

/* Reads stored values, or bits if `type` is LF_BOOL. */
lf_node *lf_node_plain(lf_scope *s, lf_ptype type, lf_buffer *buffer, uint64_t length);

lf_node *lf_node_constant(lf_scope *s, lf_ptype type, lf_scalar value, uint64_t length);

/* A constant with the type and length of `like`. */
lf_node *lf_node_literal(lf_scope *s, const lf_node *like, int64_t value);

/* The value of all rows, or NULL if `node` is not a constant. */
const lf_scalar *lf_node_as_constant(const lf_node *node);

/* base + i * step, wrapping. */
lf_node *lf_node_sequence(lf_scope *s, lf_ptype type, uint64_t base, uint64_t step,
                          uint64_t length);

/* See lf_array_permutation. */
lf_node *lf_node_permutation(lf_scope *s, uint64_t length, uint64_t seed);

/* Unpacks FastLanes blocks. lf_node_binary folds an added constant into them. */
lf_node *lf_node_bitpacked(lf_scope *s, lf_ptype type, lf_buffer *packed, unsigned width,
                           uint64_t length);

/* The highest `variant` that an instruction may take for a piece with these arguments: 0, or if
 * the piece starts on a block, how many fields fit a word. See bitpacked.cuh. */
unsigned lf_bitpacked_fields(lf_ptype type, const lf_bitpacked_args *args);

/* Row for row */

/* Operands have one type. See ops/operators.h. */
lf_node *lf_node_unary(lf_scope *s, lf_operator code, lf_node *a);
lf_node *lf_node_binary(lf_scope *s, lf_operator code, lf_node *a, lf_node *b);

/* Integers wrap or extend. Floats round to nearest, and go to integers toward zero, saturating,
 * with NaN as 0. A boolean is 0 or 1, and all but 0 is true. */
lf_node *lf_node_cast(lf_scope *s, lf_node *node, lf_ptype type);

/* The lf_body `code` of ops/scalar.h. Operands are cast to its type, and `b` may be NULL. */
lf_node *lf_node_scalar(lf_scope *s, unsigned code, lf_node *a, lf_node *b);

/* Whether the result of that body never falls as its first operand rises. */
bool lf_body_rises(unsigned code);

lf_node *lf_node_select(lf_scope *s, lf_node *condition, lf_node *then, lf_node *otherwise);

/* `value`, raising `fault` in any evaluated row where the boolean `bad` holds. */
lf_node *lf_node_check(lf_scope *s, lf_node *value, lf_node *bad, unsigned fault);

/* Like lf_node_check, for an arithmetic fault that is reported with the text of `message`. */
lf_node *lf_node_check_saying(lf_scope *s, lf_node *value, lf_node *bad, unsigned fault,
                              const lf_buffer *message);

/* Whether an integer is at least `low` and at most `high`. Both lie in the range of its type. */
lf_node *lf_node_within(lf_scope *s, lf_node *node, i128 low, i128 high);

/* a & b as one test, if both test the same node with lf_node_within; else NULL. */
lf_node *lf_node_within_both(lf_scope *s, const lf_node *a, const lf_node *b);

/* The caller's function of `length` rows of up to LF_MAX_INPUTS inputs. */
typedef struct lf_callee lf_callee;
lf_node *lf_node_call(lf_scope *s, const lf_callee *callee, lf_node *const *inputs, size_t count,
                      uint64_t length);

/* Through tables */

/* Whether a row has the bits of one of `count` values, which are sorted in place. */
lf_node *lf_node_among(lf_scope *s, lf_node *node, u128 *values, size_t count);

/* values[codes[i]], for integer codes. One out of range raises LF_FAULT_CODE. */
lf_node *lf_node_gather(lf_scope *s, lf_node *codes, lf_node *values);

/* Like lf_node_gather, for u32 codes and for stored values that one call has made, such as the mean
 * of each group. A plan that is kept for later calls runs over the values of each of those. */
lf_node *lf_node_gather_transient(lf_scope *s, lf_node *codes, const lf_node *values);
extern const lf_op lf_op_gather_transient;

/* Whether `node` is runs that a GPU stores faster if their values stay bit-packed. `out` is then
 * what to evaluate in its place. */
bool lf_gather_packed(const lf_node_spec *node, lf_node_spec *out);

/* The u32 slot of each u64 hash in a table of `slots` slots, or `slots` if it is not there. See
 * ops/probe.h. */
lf_node *lf_node_probe(lf_scope *s, lf_node *hashes, lf_buffer *entries, uint32_t slots);

/* `base`, with row indices[k] - offset replaced by values[k]. */
lf_node *lf_node_patch(lf_scope *s, lf_node *base, lf_node *indices, uint64_t offset,
                       lf_node *values);

/* The run that each row is in: how many of `ends` are at most i + offset. It is u32, or u64 for
 * 2^32 runs or more. A run-end array is a gather with these codes. */
lf_node *lf_node_rank(lf_scope *s, lf_node *ends, uint64_t offset, uint64_t length);

/* How many of the ascending, unsigned `keys` are below each u64 needle, as u64. */
lf_node *lf_node_search(lf_scope *s, lf_node *needles, lf_node *keys);

/* i + shifts[k], for the first k with ends[k] > i, or else the last. Both are u64, and unlike the
 * ends of runs these may repeat. It numbers the elements of lists. */
lf_node *lf_node_spread(lf_scope *s, lf_node *ends, lf_node *shifts, uint64_t length);

/* Rewrites and the compiler of takes recognise nodes by these. */
extern const lf_op lf_op_plain, lf_op_bits, lf_op_constant, lf_op_sequence, lf_op_bitpacked,
    lf_op_map, lf_op_cast, lf_op_select, lf_op_check, lf_op_gather, lf_op_patch, lf_op_rank,
    lf_op_search, lf_op_spread, lf_op_within, lf_op_among, lf_op_call, lf_op_scalar;
