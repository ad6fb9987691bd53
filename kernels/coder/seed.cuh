// Gives weights their first values, from a copy that stays on the device.
#pragma once

#include "block.cuh"

// They go to the block's shared sets if the row has any, and else each thread block takes a lane.
template <class Row>
INLINE void seed_weights(const Launch& launch) {
    constexpr bool SHARES = Row::SHARED_SETS != 0;
    constexpr u32 CHOICES = SHARES ? Row::SHARED_CHOICES : Row::OWN_CHOICES;
    constexpr u32 LEN = CHOICES * WEIGHTS_PER_CHOICE * sizeof(i16) / sizeof(uint4);
    const BlockState& block = block_of(launch);
    if (blockIdx.x >= block.lanes) return;
    uint4* weights = at<uint4>(SHARES ? block.shared_weights : block.own_weights);
#pragma unroll 4
    for (u32 index = threadIdx.x; index < LEN; index += THREADS) {
        weights[u64(blockIdx.x) * LEN + index] = at<const uint4>(block.first_weights)[index];
    }
}
