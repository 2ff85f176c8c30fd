/* The entry point, included after the generated Program and the choice of Sink.
 *
 * blockIdx.y picks a piece and blockIdx.x a part of it. A sink is a class with
 *
 *     struct Args;
 *     template <class Program>
 *     static void run(const typename Program::Piece &, u8 *faults, const Args &);
 *
 * and gets the rows of any tile from Program::eval(warp, piece). */
#pragma once

struct Pieces {
    u8 *faults;
    /* A lone piece travels as a kernel parameter: no table to allocate, and no load to wait for. */
    alignas(16) Choose<LONE_PIECE, Program::Piece, const Program::Piece *> pieces;
};

template <class Piece> LF_FN const Piece &own_piece(const Piece &lone)
{
    return lone;
}

/* A long program's descriptor is read where it lies. A copy would not fit in registers, and the
 * driver sets local memory aside for every thread that the card can run. The longest programs,
 * which take one row at a time, have the fewest registers to spare. */
template <class Piece> LF_FN decltype(auto) own_piece(const Piece *table)
{
    if constexpr (sizeof(Piece) > (ITEMS == 1 ? 1536 : 2048))
        return table[blockIdx.y];
    else
        return load(table + blockIdx.y);
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    lf_kernel(const __grid_constant__ Pieces launch, const __grid_constant__ Sink::Args args)
{
    Sink::run<Program>(own_piece(launch.pieces), launch.faults, args);
}
