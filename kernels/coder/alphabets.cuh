// How a byte is spelled in steps. Mirrors crates/mixing/src/model/alphabet.rs.
#pragma once

#include "../common/model.cuh"

// A step below this is a byte's first, and is the byte before.
constexpr u32 LATER_STEPS = 256;

struct Alphabets {
    u16 next[STEP_COUNT][16];
    u8 symbols[STEP_COUNT][256];
};

INLINE u32 flips_of(u32 later_step, const Lookups& lookups) {
    return lookups.flips[later_step - LATER_STEPS];
}

// Reads a block's alphabets, or without `HAS_ALPHABETS` works the plain ones out.
template <bool HAS_ALPHABETS>
struct Spelling {
    const BlockState& block;

    INLINE u32 symbol(u32 step, bool is_later, u32 byte) const {
        if constexpr (HAS_ALPHABETS) {
            return *element(at<const Alphabets>(block.alphabets)->symbols[0], step * 256 + byte);
        } else {
            return is_later ? byte & 15 : byte >> 4;
        }
    }

    INLINE u32 next(u32 step, bool is_later, u32 symbol) const {
        if constexpr (HAS_ALPHABETS) {
            return *element(at<const Alphabets>(block.alphabets)->next[0], step * 16 + symbol);
        } else {
            return is_later ? (step - LATER_STEPS) << 4 | symbol : LATER_STEPS + symbol;
        }
    }
};
