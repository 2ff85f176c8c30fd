/* Every encoding that Lanefold reads. X(name) stands for lf_encoding_<name>. */
#pragma once

#define LF_ENCODINGS(X)                                                                            \
    X(alp)                                                                                         \
    X(alp_rd)                                                                                      \
    X(bitpacked)                                                                                   \
    X(boolean)                                                                                     \
    X(bytebool)                                                                                    \
    X(chunked)                                                                                     \
    X(constant)                                                                                    \
    X(datetime_parts)                                                                              \
    X(decimal)                                                                                     \
    X(decimal_byte_parts)                                                                          \
    X(delta)                                                                                       \
    X(dict)                                                                                        \
    X(extension)                                                                                   \
    X(frame_of_reference)                                                                          \
    X(masked)                                                                                      \
    X(null)                                                                                        \
    X(primitive)                                                                                   \
    X(rle)                                                                                         \
    X(run_end)                                                                                     \
    X(sequence)                                                                                    \
    X(sparse)                                                                                      \
    X(structure)                                                                                   \
    X(zigzag)
