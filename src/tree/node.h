/* The tree that every column is lowered to.
 *
 * A node is an immutable column of fixed-width values with no nulls: validity is a boolean tree
 * of its own. Its children are of two kinds. *Inputs* have the node's length and are evaluated row
 * for row, in the same kernel. *Tables* are read at random, so they are decoded beforehand. */
#pragma once

#include "core/buffer.h"
#include "core/memo.h"
#include "core/ptype.h"

#define LF_MAX_INPUTS 16
#define LF_MAX_TABLES 4

typedef struct lf_op lf_op;
typedef struct lf_node lf_node;

/* What a node is made from. `op` gives the fields from `buffer` on their meaning. */
typedef struct lf_node_spec {
    const lf_op *op;
    lf_ptype type;
    uint64_t length;
    size_t input_count, table_count;
    lf_node *const *children; /* inputs, then tables */
    lf_buffer *buffer;
    lf_scalar value;
    uint64_t offset, param;
    unsigned variant;         /* unlike `param`, selects code, so it is part of the shape */
    const void *source;       /* an object that holds code of the caller's; part of the shape too */
    const lf_buffer *message; /* what a check reports. It stays on the host. */

    /* If set, each run reads the operation's arguments from here, and `value` means nothing. See
     * rewrite/template.h. */
    const void *arguments;

    /* Its rows depend on what only this call has, such as the tables of a join. So do the tables
     * that those rows are looked up in. lf_node_new sets this above all such nodes. */
    bool is_transient;
} lf_node_spec;

struct lf_node {
    lf_object object;
    lf_node_spec is;
    unsigned depth;
    unsigned stage;   /* the rounds of decoding tables that must come before it */
    bool on_host;     /* some buffer below is on the host */
    lf_device device; /* the GPU that holds the others, or LF_HOST if there are none */
    uint64_t *starts; /* of a concatenation: each input's first row, then the length */
    lf_memo memo;
};

/* Retains all that `spec` refers to. */
lf_node *lf_node_new(lf_scope *s, const lf_node_spec *spec);

/* Rows [offset, offset + length). */
lf_node *lf_node_slice(lf_scope *s, lf_node *node, uint64_t offset, uint64_t length);

/* Reads the same bits as another type of the same width. */
lf_node *lf_node_bitcast(lf_scope *s, lf_node *node, lf_ptype type);

/* One or more nodes of one type, end to end. */
lf_node *lf_node_concat(lf_scope *s, lf_node *const *nodes, size_t count);

/* Slices, bitcasts and concatenations run no code: the planner resolves them into offsets. */
extern const lf_op lf_op_view, lf_op_concat;

/* The input of a concatenation that holds `row`. */
size_t lf_concat_find(const lf_node *concat, uint64_t row);

/* Steps down through slices and chunks to the node that computes `*row`, and makes `*row` a row of
 * that. Lowers `*rows` to those that are left in the chunk. */
const lf_node *lf_node_resolve(const lf_node *node, uint64_t *row, uint64_t *rows);

/* The node under any slice or bitcast, and the row at which `node` starts in it. */
const lf_node *lf_node_unwrap(const lf_node *node, uint64_t *offset);

/* The address of row 0, if the node is just stored values (and not bits); else NULL. */
const void *lf_node_address(const lf_node *node);
