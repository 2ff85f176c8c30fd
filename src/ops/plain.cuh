#pragma once

#include "cuda/device/tile.cuh"

template <class T> struct Plain {
    Vector<T> vectors[UNROLL];

    LF_FN Plain(const Warp &w, const lf_plain_args &args)
    {
        const T *const in = (const T *)args.data + w.first;

        if (VECTOR > 1 && w.is_full()) {
            LF_UNROLL
            for (u32 u = 0; u < UNROLL; u++)
                vectors[u] = load_now((const Vector<T> *)(in + w.row(u * VECTOR)));
            return;
        }
        const auto tile =
            make_tile([&](u32 i) { return w.is_live(i) ? load_now(in + w.row(i)) : T{}; });
        LF_UNROLL
        for (u32 u = 0; u < UNROLL; u++)
            vectors[u] = Vector<T>::of(tile, u);
    }

    LF_FN Tile<T> operator()(const Warp &) const
    {
        Tile<T> tile;
        LF_UNROLL
        for (u32 u = 0; u < UNROLL; u++)
            vectors[u].spread(tile, u);
        return tile;
    }
};

/* Loads bytes, so a bitmap may start at any bit of any address. */
template <class> struct Bitmap {
    static constexpr u32 BYTES = (VECTOR + 14) / 8;
    u8 bytes[UNROLL][BYTES];
    u32 phase;

    LF_FN Bitmap(const Warp &w, const lf_bits_args &args) : phase(args.offset % 8)
    {
        const u8 *const in = args.data + (args.offset + w.first) / 8;
        const u32 last = (phase + w.rows - 1) / 8;

        LF_UNROLL
        for (u32 u = 0; u < UNROLL; u++) {
            LF_UNROLL
            for (u32 b = 0; b < BYTES; b++)
                bytes[u][b] = load(in + least((phase + w.row(u * VECTOR)) / 8 + b, last));
        }
    }

    LF_FN Tile<bool> operator()(const Warp &w) const
    {
        return make_tile([&](u32 i) -> bool {
            u32 word = 0;
            LF_UNROLL
            for (u32 b = 0; b < BYTES; b++)
                word |= u32(bytes[i / VECTOR][b]) << 8 * b;
            return word >> (phase + w.row(0)) % 8 >> i % VECTOR & 1;
        });
    }
};
