/* Accumulating by keys, whose cells may be too many for a GPU's cache. See partition.h. */
#pragma once

#include "sinks/group/accumulate.h"
#include "sinks/group/keys.h"

/* As lf_accumulate over the slots of `codes`, but partitions the rows first where that pays.
 * `wanted` is what those were made with. */
void lf_accumulate_by_keys(lf_scope *s, lf_executor *e, const lf_key_codes *codes,
                           const lf_node *wanted, lf_cell_term *const *terms, size_t count);
