// What the stages have in common. Mirrors src/stage/arithmetic.rs.
#pragma once

#include "model.cuh"

// Drops fractional bits, to nearest with ties upwards.
INLINE i32 rounded(i32 value, u32 bits) {
    return (value + (1 << (bits - 1))) >> bits;
}

INLINE i32 within(i32 value, i32 limit) {
    return max(-limit, min(limit, value));
}

// The row of a byte's tree that predicts its bit at `depth`.
INLINE u32 row_at(u32 byte, u32 depth) {
    return ((256 | byte) >> (8 - depth)) - 1;
}

// Row y of a launch's grid works on block y of the batch.
INLINE const StagedBlock& staged_block_of(const Step& step) {
    return at<const StagedBlock>(step.blocks)[blockIdx.y];
}

// What the output layer reads of a lane before this step's byte.
INLINE const u8* features_of(const Step& step, const StagedBlock& block, u32 lane) {
    return at<const u8>(step.features) + u64(block.first_lane + lane) * step.units;
}
