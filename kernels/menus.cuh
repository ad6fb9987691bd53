// How a byte is spelled in steps. Mirrors src/model/menu.rs.
#pragma once

#include "model.cuh"

// A step below this is a byte's first, and is the byte before.
constexpr u32 LATER_STEPS = 256;

struct Menus {
    u16 next[STEP_COUNT][16];
    u8 symbols[STEP_COUNT][256];
};

INLINE u32 flips_of(u32 later_step, const Lookups& lookups) {
    return lookups.flips[later_step - LATER_STEPS];
}

// Reads a block's menus, or without `HAS_MENUS` works the plain ones out.
template <bool HAS_MENUS>
struct Spelling {
    const Block& block;

    INLINE u32 symbol(u32 step, bool is_later, u32 byte) const {
        if constexpr (HAS_MENUS) {
            return *element(at<const Menus>(block.menus)->symbols[0], step * 256 + byte);
        } else {
            return is_later ? byte & 15 : byte >> 4;
        }
    }

    INLINE u32 next(u32 step, bool is_later, u32 symbol) const {
        if constexpr (HAS_MENUS) {
            return *element(at<const Menus>(block.menus)->next[0], step * 16 + symbol);
        } else {
            return is_later ? (step - LATER_STEPS) << 4 | symbol : LATER_STEPS + symbol;
        }
    }
};
