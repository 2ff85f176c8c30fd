/* A decoder of Pco's wrapped format, versions 3 and 4, for the CPU.
 *
 * A header is followed by chunks. Each has metadata and some pages, which decode independently. A
 * number is joined from one or two unsigned *latents*, in the way that the chunk's *mode* says.
 * Latents may be delta encoded. Each is stored as a *bin*, coded with tANS, and an offset in it:
 *
 *     bits  ->  bins and offsets  ->  deltas  ->  latents  ->  numbers
 *                   page.c               delta.c      modes.c
 *
 * Any bytes are safe as input. Damage that shows is LF_CORRUPT, and the output then holds garbage.
 */
#pragma once

#include "core/ptype.h"
#include "core/simd.h"
#include "serial/blob.h"

typedef struct lf_pco lf_pco;

/* A decoder that lasts until the scope closes. `type` is a float, or an integer up to 64 bits. */
lf_pco *lf_pco_open(lf_scope *s, lf_isa isa, lf_ptype type, lf_blob header);

/* Later pages belong to this chunk. */
bool lf_pco_begin_chunk(lf_scope *s, lf_pco *pco, lf_blob metadata);

/* The format leaves it to its wrapper to know `count`. `to` is aligned for the type. */
bool lf_pco_decode_page(lf_scope *s, lf_pco *pco, lf_blob page, size_t count, void *to);
