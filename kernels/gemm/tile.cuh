// A thread block's tile of a product.
#pragma once

#include "finish.cuh"
#include "warp.cuh"

// Holds the compiler to 128 registers.
constexpr u32 RESIDENT_THREAD_BLOCKS = 4;

#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_THREAD_BLOCKS)

template <class Sum>
union Workspace {
    // One pair is filled while the other is multiplied.
    struct {
        Stage a, b;
    } stages[2];
    // The sums pass through here, so that a warp writes adjacent elements of C. The padding puts
    // four adjacent rows in different banks.
    Sum sums[TILE][TILE + 8];
};

template <class Method>
INLINE void multiply_tile(const Product& product) {
    using Sum = typename Method::Sum;
    using Source = Fetcher<typename Method::Bits>;
    __shared__ Workspace<Sum> shared;

    u32 tiles_down = (product.a.lines + TILE - 1) / TILE;
    u32 tiles_across = (product.b.lines + TILE - 1) / TILE;
    u32 band = blockIdx.x / tiles_across, batch = band / tiles_down;
    u32 top = (band - batch * tiles_down) * TILE, left = (blockIdx.x - band * tiles_across) * TILE;
    u32 height = min(TILE, product.a.lines - top), width = min(TILE, product.b.lines - left);
    u32 start = blockIdx.y * product.part_depth;
    u32 end = min(start + product.part_depth, product.depth);

    u32 warp = threadIdx.x / WARP;
    u32 first_row = warp / (TILE / WARP_TILE) * WARP_TILE;
    u32 first_column = warp % (TILE / WARP_TILE) * WARP_TILE;
    bool has_work = first_row < height && first_column < width;

    Source a(product.a, batch, top, start, end), b(product.b, batch, left, start, end);
    Sums<Sum> sums = {};
    // Each round multiplies the stage before its own while that one's loads are under way.
    u32 stages = (end - start + Source::DEPTH - 1) / Source::DEPTH;
#pragma unroll 1
    for (u32 round = 0; round <= stages; round++) {
        if (round < stages) {
            a.fetch();
            b.fetch();
        }
        if (round > 0 && has_work) {
            auto& ready = shared.stages[(round - 1) % 2];
            Method::add(sums, ready.a, first_row, ready.b, first_column);
        }
        if (round < stages) {
            a.put(shared.stages[round % 2].a);
            b.put(shared.stages[round % 2].b);
        }
        __syncthreads();
    }

#pragma unroll
    for (u32 strip = 0; strip < STRIPS; strip++) {
        Sum* row = shared.sums[first_row + strip * 8 + fragment_line()] + first_column;
#pragma unroll
        for (u32 own = 0; own < 2 * STRIPS; own++) {
            row[Method::column(own / 2) + own % 2] = sums[strip][own / 2][own % 2];
        }
    }
    __syncthreads();

    const Output& c = product.c;
    u32 column = threadIdx.x % TILE;
    u32 corner = blockIdx.y * product.part_stride + batch * c.batch_stride + top * c.stride + left;
    if (column < width) {
#pragma unroll 1
        for (u32 row = threadIdx.x / TILE; row < height; row += THREADS / TILE) {
            finish(c, corner + row * c.stride + column, left + column, shared.sums[row][column]);
        }
    }
}
