#pragma once

#include "codecs/jobs.h"

/* Appends the kernels that decompress the listed jobs, after it has waited for their counts. */
void lf_zstd_plan(lf_scope *s, lf_plan *plan, lf_codec_jobs *outputs);
