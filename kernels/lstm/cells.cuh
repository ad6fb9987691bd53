// A warp steps some of an LSTM's cells: `TILE_UNITS` units of one layer, in `TILE_LANES` lanes.
// Mirrors src/stage/lstm/cell.rs and src/stage/lstm/recurrence.rs.
//
// Lanes are the rows of each product and units its columns, with a product for each gate. So a
// thread ends with all four gates of two neighbouring units, in one lane out of every eight.
#pragma once

#include "../common/mma.cuh"
#include "../common/stage.cuh"

using namespace lstm;

struct alignas(16) Sigmoid {
    u16 entries[2 * SUM_LIMIT];

    INLINE i32 operator()(i32 sum) const {
        return entries[max(-SUM_LIMIT, min(SUM_LIMIT - 1, sum)) + SUM_LIMIT];
    }

    // tanh of half of `sum`, out of 32768.
    INLINE i32 half_tanh(i32 sum) const { return 2 * (*this)(sum) - 32768; }
};

INLINE i32 rescale(i32 product, i32 multiplier) {
    long long exact = static_cast<long long>(product) * multiplier;
    return i32((exact + (1 << (MULTIPLIER_BITS - 1))) >> MULTIPLIER_BITS);
}

// Moves a cell by the sums of its gates, and gives its output.
INLINE i32 step_cell(i32& cell, const i32 (&sums)[GATES], const Sigmoid& sigmoid) {
    i32 added = rounded(sigmoid(sums[0]) * sigmoid.half_tanh(2 * sums[2]), 19);
    cell = within(rounded(sigmoid(sums[1]) * cell, 15) + added, CELL_LIMIT);
    i32 shown = rounded(sigmoid(sums[3]) * sigmoid.half_tanh(rounded(cell, 2)), 15);
    return rounded(shown * UNIT, 15);
}

// The units of a tile.
struct Units {
    u32 layer;
    u32 first;

    // Tiles are numbered through all the layers.
    static INLINE Units of_tile(const LstmLaunch& launch, u32 tile) {
        return {tile * TILE_UNITS / launch.hidden, tile * TILE_UNITS % launch.hidden};
    }

    // How many vectors their weights take. The first layer reads only itself.
    INLINE u32 weights_len(const LstmLaunch& launch) const {
        return (layer == 0 ? 1 : 2) * launch.hidden * (TILE_UNITS * GATES / sizeof(uint4));
    }

    // For each 16 depths: a vector for each thread of the warp, with its word of each gate.
    INLINE const uint4* weights(const LstmLaunch& launch) const {
        u32 matrices = layer == 0 ? 0 : 2 * layer - 1;
        u32 earlier = matrices * launch.hidden * launch.hidden * GATES / sizeof(uint4);
        return at<const uint4>(launch.weights) + earlier + first / TILE_UNITS * weights_len(launch);
    }
};

// Feeds the lanes from `first_lane` their bytes at `offset`. A lane that has ended is left alone.
// The layer below must have taken this step, and all of this layer the one before.
INLINE void step_tile(const LstmLaunch& launch, const Sigmoid& sigmoid, const uint4* weights,
                      Units units, u32 first_lane, u32 offset) {
    constexpr u32 PARTS = TILE_LANES / 8;
    static_assert(TILE_UNITS == 8 && GATES == 4 && UNIT_GROUP % 32 == 0);
    const u32 hidden = launch.hidden, all_units = launch.layers * hidden;
    const u32 lane = first_lane + fragment_line();
    const LaneText* texts = at<const LaneText>(launch.texts) + lane;
    bool is_live[PARTS], is_wanted[PARTS], has_work = false;
#pragma unroll
    for (u32 part = 0; part < PARTS; part++) {
        is_live[part] = lane + 8 * part < launch.lanes && offset < texts[8 * part].len;
        is_wanted[part] = __any_sync(WHOLE_WARP, is_live[part]);
        has_work |= is_wanted[part];
    }
    if (!has_work) return;

    const u64 start = u64(lane) * all_units + units.layer * hidden;
    auto outputs_before = [&](u32 offset) {
        return at<u8>(launch.outputs) + u64(offset % launch.slots) * launch.lanes * all_units + start;
    };
    u8* const fresh = outputs_before(offset + 1);
    i32 products[PARTS][GATES][2] = {};
    weights += threadIdx.x % WARP;
#pragma unroll 1
    for (u32 is_own = units.layer == 0; is_own < 2; is_own++) {
        const u8* read = (is_own ? outputs_before(offset) : fresh - hidden) + 8 * fragment_word();
#pragma unroll 1
        for (u32 depth = 0; depth < hidden; depth += 32, weights += 2 * WARP) {
            uint4 halves[2] = {weights[0], weights[WARP]};
#pragma unroll
            for (u32 part = 0; part < PARTS; part++) {
                if (!is_wanted[part]) continue;
                uint2 words = {0, 0};
                const u8* place = read + 8 * part * all_units + depth;
                if (is_live[part]) words = *reinterpret_cast<const uint2*>(place);
#pragma unroll
                for (u32 half = 0; half < 2; half++) {
                    u32 word = half == 0 ? words.x : words.y;
                    mma_s8_s8(products[part][0], word, halves[half].x);
                    mma_s8_s8(products[part][1], word, halves[half].y);
                    mma_s8_s8(products[part][2], word, halves[half].z);
                    mma_s8_s8(products[part][3], word, halves[half].w);
                }
            }
        }
    }

    // The host keeps a unit's four multipliers together, and its four offsets too.
    const u32 unit = units.first + 2 * fragment_word();
    const int4* multipliers = at<const int4>(launch.multipliers) + units.layer * hidden + unit;
    const int4 scales[2] = {multipliers[0], multipliers[1]};
#pragma unroll
    for (u32 part = 0; part < PARTS; part++) {
        if (!is_live[part]) continue;
        u32 set = units.layer == 0 ? at<const u8>(texts[8 * part].address)[offset] : 255 + units.layer;
        uint4 offsets = at<const uint4>(launch.offsets)[(set * hidden + unit) / 2];
        u32 place = 8 * part * all_units + unit;
        int2& kept = *reinterpret_cast<int2*>(at<i32>(launch.cells) + start + place);
        int2 cells = kept;
        auto step = [&](u32 column, i32& cell, u32 early, u32 late) {
            i32 sums[GATES] = {
                add_half(rescale(products[part][0][column], scales[column].x), early, false),
                add_half(rescale(products[part][1][column], scales[column].y), early, true),
                add_half(rescale(products[part][2][column], scales[column].z), late, false),
                add_half(rescale(products[part][3][column], scales[column].w), late, true),
            };
            return step_cell(cell, sums, sigmoid);
        };
        i32 left = step(0, cells.x, offsets.x, offsets.y);
        i32 right = step(1, cells.y, offsets.z, offsets.w);
        kept = cells;
        *reinterpret_cast<u16*>(fresh + place) = u16(__byte_perm(left, right, 0x40));
    }
}
