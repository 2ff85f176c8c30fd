/* Reading all that a request needs at once. */
#pragma once

#include "scan/fetch.h"
#include "scan/request.h"

/* For a read of all the rows of `request`, on this thread. */
static inline lf_progress lf_progress_of(const lf_request *request)
{
    const uint64_t rows = request->rows.end - request->rows.first;

    return (lf_progress){&request->options, {0, rows}, rows, pthread_self()};
}

/* Those `rows` of the needed columns, on the context's device and still compressed. */
lf_array *lf_request_load(lf_scope *s, lf_context *context, const lf_file *file,
                          const lf_request *request, lf_selection rows,
                          const lf_progress *progress);
