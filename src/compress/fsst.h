/* FSST: up to 255 symbols of 1 to 8 bytes, learnt from a sample, stand for one-byte codes. */
#pragma once

#include "compress/column.h"

#define LF_FSST_SYMBOLS 255

typedef struct lf_fsst lf_fsst;

/* `bytes` is the size of all the texts. */
lf_fsst *lf_fsst_train(lf_scope *s, const lf_texts *texts, uint64_t bytes);

/* The symbols, 8 bytes each, and their sizes: the first two buffers of the encoding. */
void lf_fsst_tables(lf_scope *s, const lf_fsst *fsst, lf_buffer *tables[2]);

/* Writes the codes of all rows, which take at most twice their bytes, and the count + 1 offsets of
 * those. Returns the last. */
uint32_t lf_fsst_encode(const lf_fsst *fsst, const lf_texts *texts, uint8_t *codes,
                        uint32_t *offsets);
