// Three ways to take the LSTM's steps from `launch.from` to `launch.to`, in every lane of a batch.
//
// The outputs after each step go to a slot of their own in a ring, where the coder finds them. So a
// step never overwrites what it reads, and a layer may run behind the one below. `tiled` and
// `resident` use that: on diagonal d, layer n takes step `from + d - n`, so the layers work at once.

#include "cells.cuh"

INLINE const Sigmoid& share_sigmoid(const LstmLaunch& launch) {
    __shared__ Sigmoid sigmoid;
    copy_to_shared<uint4>(sigmoid, *at<const Sigmoid>(launch.sigmoid));
    return sigmoid;
}

INLINE bool has_step(const LstmLaunch& launch, u32 layer, u32 diagonal) {
    return diagonal >= layer && diagonal - layer < launch.to - launch.from;
}

// Waits for every thread block of a cooperative launch, and makes what they wrote visible. Their
// arrivals add up to 2^31, so the top bit flips with the last, and the word never needs a reset.
INLINE void wait_for_grid(u32* arrivals) {
    __syncthreads();
    if (threadIdx.x == 0) {
        bool is_first = blockIdx.x == 0 && blockIdx.y == 0;
        __threadfence();
        u32 before = atomicAdd(arrivals, is_first ? (1u << 31) - (gridDim.x * gridDim.y - 1) : 1);
        while (i32(before ^ *static_cast<volatile u32*>(arrivals)) >= 0) {}
        __threadfence();
    }
    __syncthreads();
}

#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)

constexpr u32 WARPS = THREADS / WARP;

// A thread block has the whole network for a tile's lanes, and reads the weights at every step.
KERNEL lstm_batched(LstmLaunch launch) {
    const Sigmoid& sigmoid = share_sigmoid(launch);
#pragma unroll 1
    for (u32 offset = launch.from; offset < launch.to; offset++) {
#pragma unroll 1
        for (u32 layer = 0; layer < launch.layers; layer++) {
            Units units = {layer, threadIdx.x / WARP * TILE_UNITS};
#pragma unroll 1
            for (; units.first < launch.hidden; units.first += WARPS * TILE_UNITS) {
                const uint4* weights = units.weights(launch);
                step_tile(launch, sigmoid, weights, units, blockIdx.x * TILE_LANES, offset);
            }
            __syncthreads();
        }
    }
}

// A warp has one tile, and a launch is one diagonal.
KERNEL lstm_tiled(LstmLaunch launch) {
    static_assert(UNIT_GROUP % (WARPS * TILE_UNITS) == 0, "a thread block must be in one layer");
    Units units = Units::of_tile(launch, blockIdx.y * WARPS + threadIdx.x / WARP);
    if (!has_step(launch, units.layer, launch.diagonal)) return;
    const Sigmoid& sigmoid = share_sigmoid(launch);
    u32 offset = launch.from + launch.diagonal - units.layer;
    step_tile(launch, sigmoid, units.weights(launch), units, blockIdx.x * TILE_LANES, offset);
}

// A thread block keeps a tile's weights in shared memory for all the diagonals. Its warps, and
// those of its row of the grid, share out the lanes.
KERNEL lstm_resident(LstmLaunch launch) {
    __shared__ uint4 weights[RESIDENT_DEPTH * TILE_UNITS * GATES / sizeof(uint4)];
    Units units = Units::of_tile(launch, blockIdx.y);
#pragma unroll 1
    for (u32 index = threadIdx.x; index < units.weights_len(launch); index += THREADS) {
        weights[index] = units.weights(launch)[index];
    }
    // Its barrier serves the weights too.
    const Sigmoid& sigmoid = share_sigmoid(launch);
#pragma unroll 1
    for (u32 diagonal = 0; diagonal < launch.to - launch.from + launch.layers - 1; diagonal++) {
        if (diagonal != 0) wait_for_grid(at<u32>(launch.arrivals));
        if (!has_step(launch, units.layer, diagonal)) continue;
        u32 lane = (blockIdx.x * WARPS + threadIdx.x / WARP) * TILE_LANES;
#pragma unroll 1
        for (; lane < launch.lanes; lane += gridDim.x * WARPS * TILE_LANES) {
            step_tile(launch, sigmoid, weights, units, lane, launch.from + diagonal - units.layer);
        }
    }
}
