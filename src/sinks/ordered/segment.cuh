/* What the two steps that fold runs share: run_folder.cuh and join_segments.cuh. */
#pragma once

#include "sinks/ordered/chain.cuh"

template <class Fold> struct Segment {
    u64 first_run, next_run; /* They are equal if no run ends in it. */
    typename Fold::Sum head; /* the fold of its rows in the first run, if that run ends in it */
    typename Fold::Sum tail; /* the fold of its rows after the last end */
};

template <class Fold>
LF_FN void write_run(const lf_run_fold_args &args, u8 *faults, u64 run, typename Fold::Sum sum)
{
    if (run >= args.capacity)
        return;
    store((typename Fold::Value *)args.target + run, Fold::lower(sum));
    if (!Fold::fits(sum))
        faults[LF_FAULT_OVERFLOW] = 1;
}
