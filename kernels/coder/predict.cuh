// The stages' logits, which a lane's tile works out together for the eight nodes on its byte's
// path. Mirrors `logit` and `gather` in src/stage/embed.rs, and `logit` in src/stage/lstm/head.rs.
//
// A tile whose lane has ended joins every exchange, and changes no memory.
#pragma once

#include "../common/stage.cuh"
#include "history.cuh"
#include "thread_tile.cuh"

// Thread n of the tile holds elements n and n + TILE_THREADS of each vector.
template <u32 TILE_THREADS>
class Embedder {
    using tile = ThreadTile<TILE_THREADS>;
    using Contexts = embed::Contexts;
    static constexpr u32 SHARE = embed::WIDTH / TILE_THREADS;
    static_assert(embed::WIDTH % TILE_THREADS == 0);

    i32 sum[SHARE] = {};
    // The vector of the latest node.
    i32 node[SHARE] = {};
    i32 sum_gradient[SHARE] = {};

public:
    INLINE void gather(const StagedBlock& block, const History& history, StageGradient& gradient,
                       bool is_live) {
        const i32* column = at<const i32>(block.embed_table) + tile::thread();
#pragma unroll
        for (u32 first = 0; first < Contexts::CONTEXTS; first += TILE_THREADS) {
            u32 number = first + tile::thread();
            Hash hash = history.hash<Contexts>(Contexts::input(number), number, 0);
            u32 slot = hash.slot(32 - block.embed_bits);
            if (is_live && number < Contexts::CONTEXTS) gradient.slots[number] = slot;
#pragma unroll
            for (u32 holder = 0; holder < TILE_THREADS && first + holder < Contexts::CONTEXTS;
                 holder++) {
                const i32* entry = element<embed::WIDTH>(column, tile::shuffle(slot, holder));
#pragma unroll
                for (u32 part = 0; part < SHARE; part++) {
                    sum[part] += entry[part * TILE_THREADS] >> embed::ENTRY_SHIFT;
                }
            }
        }
#pragma unroll
        for (u32 part = 0; part < SHARE; part++) sum[part] = within(sum[part], embed::SUM_LIMIT);
    }

    INLINE i32 logit(const StagedBlock& block, u32 row) {
        const i32* column = at<const i32>(block.embed_nodes) + tile::thread();
        const i32* vector = element<embed::WIDTH>(column, row);
        i32 dot = 0;
#pragma unroll
        for (u32 part = 0; part < SHARE; part++) {
            node[part] =
                within(vector[part * TILE_THREADS] >> embed::NODE_SHIFT, embed::NODE_LIMIT);
            dot += node[part] * sum[part];
        }
        return within(tile::sum(dot) >> embed::DOT_SHIFT, LOGIT_LIMIT);
    }

    // Takes the error of the latest logit.
    INLINE void backpropagate(i32 error) {
#pragma unroll
        for (u32 part = 0; part < SHARE; part++) sum_gradient[part] += node[part] * error;
    }

    INLINE void write(StageGradient& gradient) const {
#pragma unroll
        for (u32 part = 0; part < SHARE; part++) {
            u32 index = part * TILE_THREADS + tile::thread();
            gradient.sum[index] = sum[part];
            gradient.change[index] = rounded(sum_gradient[part], embed::ENTRY_RATE_SHIFT);
        }
    }
};

// Each thread takes eight features at a time. The sums wrap, so their order does not matter.
template <u32 TILE_THREADS>
INLINE i32 head_logit(const Step& step, const StagedBlock& block, u32 lane, u32 row, bool is_live) {
    const uint4* weights = at<const uint4>(block.head) + row * (step.features_len / 8);
    const uint2* features = reinterpret_cast<const uint2*>(features_of(step, block, lane));
    u32 end = is_live ? step.features_len / 8 : 0;
    i32 sum = 0;
#pragma unroll 1
    for (u32 index = ThreadTile<TILE_THREADS>::thread(); index < end; index += TILE_THREADS) {
        uint4 pairs = weights[index];
        uint2 bytes = features[index];
        sum = __dp2a_lo(i32(pairs.x), i32(bytes.x), sum);
        sum = __dp2a_hi(i32(pairs.y), i32(bytes.x), sum);
        sum = __dp2a_lo(i32(pairs.z), i32(bytes.y), sum);
        sum = __dp2a_hi(i32(pairs.w), i32(bytes.y), sum);
    }
    i32 bias = at<const i16>(step.head_biases)[row];
    return within((ThreadTile<TILE_THREADS>::sum(sum) >> lstm::OUTPUT_SHIFT) + bias, LOGIT_LIMIT);
}
