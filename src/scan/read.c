/* A scan whose batches are all kept, as for lf_file_read and lf_file_load. */
#include "scan/scan.h"

lf_array *lf_scan_all(lf_scope *s, lf_context *context, lf_file *file,
                      const lf_scan_options *options, lf_scan_kind kind)
{
    lf_scan *scan = lf_scan_new(s, context, file, options, kind, NULL);
    lf_bytes *tables = lf_bytes_new(s);
    lf_array *table = lf_scan_take(s, scan);
    atomic_uint_least64_t bytes = 0;

    if (!table || scan->next_row == UINT64_MAX)
        return table;
    /* Only filtering takes several batches, and it decodes them. */
    for (; table; table = lf_scan_take(s, scan)) {
        lf_charge(s, context, table, &bytes);
        lf_bytes_add(s, tables, &table, sizeof(void *));
    }
    return lf_join_decoded(s, scan->allocating, LF_ITEMS(*tables, lf_array *),
                           LF_ITEM_COUNT(*tables, void *));
}

lf_status lf_file_read(lf_context *context, lf_file *file, const lf_scan_options *options,
                       lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    return lf_scope_return(&s, lf_scan_all(&s, context, file, options, LF_SCAN_READ), out);
}

lf_status lf_file_load(lf_context *context, lf_file *file, const lf_scan_options *options,
                       lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    return lf_scope_return(&s, lf_scan_all(&s, context, file, options, LF_SCAN_LOAD), out);
}
