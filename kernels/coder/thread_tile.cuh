// The tile of threads that codes one lane: a half or a quarter of a warp, as in cooperative groups.
// In this folder a tile is always of threads. In lstm/ and gemm/ it is a part of a matrix.
#pragma once

#include "../common/device.cuh"

// All the tiles of a warp reach every exchange together, even when one has nothing to code. Masks
// that differ within a warp would make them take turns.
template <u32 SIZE>
struct ThreadTile {
    static constexpr u32 MASK = (1 << SIZE) - 1;
    // In a ballot, the first thread of each tile.
    static constexpr u32 LEADERS = WHOLE_WARP / MASK;

    static INLINE u32 thread() { return threadIdx.x % SIZE; }

    static INLINE u32 shuffle(u32 value, u32 from) {
        return __shfl_sync(WHOLE_WARP, value, from, SIZE);
    }

    // This tile's bits of a ballot.
    static INLINE u32 own_votes(u32 ballot) { return ballot >> (threadIdx.x & WARP - SIZE) & MASK; }

    static INLINE i32 sum(i32 value) {
#pragma unroll
        for (u32 distance = SIZE / 2; distance > 0; distance /= 2) {
            value += __shfl_xor_sync(WHOLE_WARP, value, distance);
        }
        return value;
    }
};
