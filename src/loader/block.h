/* Making a block of records; see record.h. */
#pragma once

#include "loader/record.h"
#include "plan/plan.h"

typedef struct lf_record_block {
    lf_object object;
    lf_buffer *words; /* on the device */
    uint64_t rows, elements;
    uint64_t first_bit, stride; /* of the records */
} lf_record_block;

/* The values of the fields, as integers of 4 or 8 bytes. */
typedef struct lf_field_trees {
    lf_node **trees;
    size_t count;
    size_t in_record; /* The first so many have one length. The others are elements of lists. */
} lf_field_trees;

/* Evaluates and packs the trees on `stream`, and waits. `layout` gets a copy of the fields. */
lf_record_block *lf_pack_records(lf_scope *s, lf_context *context, lf_field_trees fields,
                                 lf_record_field *layout, lf_stream stream);
