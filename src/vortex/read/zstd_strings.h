/* Columns of strings in vortex.zstd, decompressed by the GPU. */
#pragma once

#include "scan/format.h"
#include "vortex/wire.h"

/* Whether the root of a segment is zstd of a kind and a size that the kernels take. */
bool lf_zstd_suits_gpu(lf_scope *s, const lf_wire *wire);

/* Vortex's `lower_together`. It leaves all other units to the host, and so too any that it fails
 * at: the host needs less memory, and can say which unit is damaged. */
void lf_lower_zstd_strings(lf_scope *s, lf_context *context, lf_read_unit *const *units,
                           const lf_outline *const *outlines, size_t count);
