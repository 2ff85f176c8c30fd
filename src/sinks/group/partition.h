/* A GPU updates a table at random several times as fast if it fits the L2 cache. So the rows for a
 * larger table are first copied in the order of the *part* of it that they touch. Whatever then
 * reads them has only a part or two in use at any moment. Within a part the rows are in no order,
 * and nothing in grouping depends on one. */
#pragma once

#include "sinks/group/executor.h"
#include "sinks/group/partition_args.h"

typedef struct lf_parts {
    lf_node *numbers; /* u32: the part of each row, or LF_PARTS for one that is left out */
    uint64_t counts[LF_PARTS], rows; /* of each part, and of all */
} lf_parts;

/* Whether a table of `bytes` is large enough to gain by this. That is never so on the CPU. */
bool lf_outgrows_cache(const lf_executor *e, uint64_t bytes);

/* Replaces `trees` of integers by stored ones, with the rows in the order of their parts. Returns
 * false, and changes nothing, if those would take much of the memory.
 *
 * With `drops_repeats` there is one tree of u64, and rows that equal the one before may be left
 * out. */
bool lf_partition_rows(lf_scope *s, const lf_executor *e, const lf_parts *parts, lf_node **trees,
                       size_t count, bool drops_repeats);
