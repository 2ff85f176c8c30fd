/* The rows of a batch for which its condition holds. */
#pragma once

#include "runtime/context.h"
#include "scan/fetch.h"

typedef struct lf_mask {
    lf_selection rows;      /* those that were tested */
    lf_node *bits;          /* one for each of them, stored on the device */
    lf_selection survivors; /* stretches of them, outside which no bit is set */
} lf_mask;

/* Tests `table`, which holds `rows`. Unless it `finds_survivors`, all rows count as such. */
lf_mask lf_mask_new(lf_scope *s, lf_context *context, const lf_expr *predicate, lf_array *table,
                    lf_selection rows, bool finds_survivors, lf_stream stream);

/* Masks of ascending rows as one, which the scope holds. */
lf_mask lf_mask_join(lf_scope *s, const lf_mask *masks, size_t count);

/* `bounds`, cut down to the survivors if they all lie in a small part of the tested rows. A format
 * may then read only a slice of its units, as Parquet does of a row group. */
lf_range lf_mask_trim(const lf_mask *mask, lf_range bounds);

/* `rows`, less those of any of `units` in which no row survives. Leaving out other rows would save
 * no reading, and cost planning. */
lf_selection lf_mask_narrow(lf_scope *s, const lf_mask *mask, lf_selection rows,
                            const lf_unit_list *units);

/* The bits of some of the tested rows. */
lf_node *lf_mask_of(lf_scope *s, const lf_mask *mask, lf_selection rows);
