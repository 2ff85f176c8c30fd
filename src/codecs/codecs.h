/* General-purpose compression, undone a block at a time into memory of a known size.
 *
 * Any bytes are safe as input. A block that is damaged, or that does not fill its output exactly,
 * is LF_CORRUPT, and its output then holds garbage. With every codec, no bytes decompress to no
 * bytes. */
#pragma once

#include "codecs/block.h"
#include "plan/plan.h"

typedef enum lf_block_codec {
    /* Our own decoders. */
    LF_CODEC_SNAPPY,
    LF_CODEC_LZ4,        /* a bare block, which is Parquet's LZ4_RAW */
    LF_CODEC_LZ4_HADOOP, /* Parquet's deprecated LZ4: blocks in Hadoop's framing, or a bare one */

    /* On the host, libraries, each loaded when it is first needed. A missing one is LF_UNSUPPORTED.
     */
    LF_CODEC_ZSTD, /* any number of frames */
    LF_CODEC_GZIP, /* any number of members, each with gzip's header or zlib's */
    LF_CODEC_BROTLI,
    LF_CODEC_COUNT
} lf_codec;

/* For messages, such as "Snappy". */
const char *lf_codec_name(lf_codec codec);

/* No block of `from_size` bytes decompresses to more than this. Check a size that a file claims
 * against it before allocating. */
uint64_t lf_codec_bound(lf_codec codec, uint64_t from_size);

/* On the host, and on the calling thread. */
bool lf_decompress(lf_scope *s, lf_codec codec, lf_block block);

/* The same for zstd frames that were compressed with a dictionary, which may be empty. */
bool lf_decompress_zstd(lf_scope *s, lf_block block, const void *dictionary, size_t size);

/* The CRC-32 of gzip and of Parquet's pages, from zlib. */
uint32_t lf_crc32(lf_scope *s, const void *data, uint32_t size);

/* Whether this codec has kernels, so that a reader for a GPU can leave it to lf_plan_decompress. */
bool lf_codec_runs_on_gpu(lf_codec codec);

/* Appends a step that decompresses `count` blocks side by side. The list is on the host and is
 * copied; the blocks' memory is on the plan's device and must outlast the plan. On a GPU, sizes
 * are below 2^31. A damaged block makes the plan's wait give LF_CORRUPT. Later steps run all the
 * same, on garbage.
 *
 * For zstd on a GPU the input must be there already, since its headers give the size of the
 * scratch. Kernels read the aligned 16 bytes around a byte of it. */
void lf_plan_decompress(lf_scope *s, lf_plan *plan, lf_codec codec, const lf_block *blocks,
                        size_t count);
