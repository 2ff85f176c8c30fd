#pragma once

#include "cuda/device/tile.cuh"

template <class T> struct Select {
    LF_FN Tile<T> operator()(const Warp &, const Tile<bool> &condition, const Tile<T> &then,
                             const Tile<T> &otherwise) const
    {
        return make_tile([&](u32 i) -> T { return condition[i] ? T(then[i]) : T(otherwise[i]); });
    }
};

template <class T> struct Check {
    u32 fault;

    LF_FN Check(const Warp &, const lf_check_args &args) : fault(args.fault) {}

    LF_FN Tile<T> operator()(const Warp &w, const Tile<T> &value, const Tile<bool> &bad) const
    {
        bool any = false;
        LF_UNROLL
        for (u32 i = 0; i < ITEMS; i++)
            any |= bad[i] & w.is_live(i);
        if (any)
            w.raise(fault);
        return value;
    }
};
