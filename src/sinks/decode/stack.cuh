/* The sink that writes trees side by side, as columns of a row-major matrix whose rows are
 * span.row_stride values apart. A warp turns its tile in shared memory, so that it writes whole
 * rows. */
#pragma once

#include "cuda/device/tile.cuh"

template <u32 COLUMN, u32 COLUMNS, class Rows, class Stage>
LF_FN void stage_columns(const Warp &w, const Rows &rows, Stage &stage)
{
    LF_UNROLL
    for (u32 i = 0; i < ITEMS; i++)
        stage[w.row(i)][COLUMN] = rows.template get<COLUMN>()[i];
    if constexpr (COLUMN + 1 < COLUMNS)
        stage_columns<COLUMN + 1, COLUMNS>(w, rows, stage);
}

template <class T> struct Stack {
    struct Args {
        u64 unused;
    };

    template <class Program>
    LF_FN static void run(const typename Program::Piece &piece, u8 *faults, const Args &)
    {
        constexpr u32 COLUMNS = Program::ROOTS;
        __shared__ T stages[WARPS][TILE_ROWS][COLUMNS | 1]; /* odd, to spread over the banks */
        const lf_span &span = piece.span;
        const u64 first = first_row_of_warp(span);

        if (first >= span.rows)
            return;
        const Warp w(span, first, faults);
        T *const out = (T *)span.target + (span.start + first) * span.row_stride;
        auto &stage = stages[threadIdx.x / 32];

        stage_columns<0, COLUMNS>(w, Program::eval(w, piece), stage);
        warp_sync();
        LF_UNROLL
        for (u32 i = 0; i < ITEMS * COLUMNS; i++) {
            const u32 row = (i * 32 + w.lane) / COLUMNS, column = (i * 32 + w.lane) % COLUMNS;

            if (row < w.rows)
                store(out + row * span.row_stride + column, stage[row][column]);
        }
    }
};
