/* A caller's scan options, checked against the file. */
#pragma once

#include "expr/expr.h"
#include "scan/recipe.h"

typedef struct lf_request {
    lf_scan_options options;
    lf_projection projection; /* the columns of the result */
    lf_projection needed;     /* those, and then the others that filtering reads */
    lf_range rows;            /* within the file */
    const lf_expr *predicate; /* or NULL */
    const bool *tested;       /* for each column of the file: does the predicate read it? */
} lf_request;

/* What the result points to belongs to the scope. */
lf_request lf_request_read(lf_scope *s, const lf_file *file, const lf_scan_options *options);

static inline bool lf_request_filters(const lf_request *request)
{
    return request->predicate && !request->options.prune_only;
}

/* The type of every batch of a scan. */
const lf_type *lf_request_batch_type(lf_scope *s, const lf_file *file, const lf_request *request);

/* From a table of the needed columns to the decoded result. */
lf_array *lf_request_decode(lf_scope *s, lf_context *context, const lf_request *request,
                            lf_array *table);

/* prune.c */

/* The rows of the request that the file's zone maps do not rule out. */
lf_selection lf_request_rows(lf_scope *s, lf_context *context, const lf_file *file,
                             const lf_request *request);
