/* An open table: one or more volumes end to end, and what a caller asks of it. */
#pragma once

#include "format/volume.h"

struct lf_file {
    lf_object object;
    const lf_type *type; /* nullable wherever a volume's is */
    uint64_t rows, bytes;
    const lf_field **by_name; /* the columns, sorted with letter case ignored */
    const char **refusals;    /* for each column, NULL or why it cannot be read */
    lf_range *spans;          /* the rows of each volume */
    size_t volume_count;
    const lf_volume *volumes[];
};

/* Some of the columns of a file, in some order. */
typedef struct lf_projection {
    size_t count;
    const size_t *columns;
} lf_projection;

/* Fails, as LF_NOT_FOUND or for an ambiguous name LF_INVALID, with SIZE_MAX. */
size_t lf_file_find(lf_scope *s, const lf_file *file, const char *name);

/* The struct of those fields of `table`. */
const lf_type *lf_project_type(lf_scope *s, const lf_type *table, lf_projection projection);

/* The type of the chosen columns. LF_UNSUPPORTED if one of them cannot be read. */
const lf_type *lf_file_type(lf_scope *s, const lf_file *file, lf_projection projection);
