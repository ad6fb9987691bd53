// What the stages share between lanes: its first values, and how a step's gradients move it.
// Mirrors src/stage/embed.rs and src/stage/lstm/head.rs.
//
// The coder has read all that a change depends on, so nothing here reads what another thread moves.
#pragma once

#include "../common/stage.cuh"
#include "block.cuh"

INLINE void copy_by_grid(u64 to, u64 from, u32 bytes) {
    u32 first = blockIdx.x * THREADS + threadIdx.x;
#pragma unroll 1
    for (u32 index = first; index < bytes / sizeof(uint4); index += gridDim.x * THREADS) {
        at<uint4>(to)[index] = at<const uint4>(from)[index];
    }
}

INLINE void seed_block_stages(const Step& step) {
    const StagedBlock& block = staged_block_of(step);
    u32 node_bytes = step.first_nodes != 0 ? embed::WIDTH * sizeof(i32) : 0;
    copy_by_grid(block.embed_nodes, step.first_nodes, TREE_NODES * node_bytes);
    copy_by_grid(block.head, step.first_head, TREE_NODES * step.features_len * sizeof(i16));
}

// The lanes whose gradients move the nodes' weights in a step, out of the `lanes` that coded in it.
struct SampledLanes {
    u32 stride;
    u32 first;
    u32 count;

    INLINE SampledLanes(u32 lanes, u32 step)
        : stride((lanes + MAX_SAMPLED_LANES - 1) / MAX_SAMPLED_LANES),
          first(step % stride),
          count((lanes - first + stride - 1) / stride) {}

    INLINE u32 lane(u32 sample) const { return first + sample * stride; }
};

// A thread moves one element of each of a lane's vectors. The additions wrap, so any order will do.
INLINE void update_embeddings(const StagedBlock& block, const SampledLanes& sampled, u32 lane,
                              u32 index) {
    const StageGradient& gradient = at<const StageGradient>(block.gradients)[lane];
    i32 change = gradient.change[index];
    if (change != 0) {
        i32* column = at<i32>(block.embed_table) + index;
#pragma unroll
        for (u32 number = 0; number < embed::Contexts::CONTEXTS; number++) {
            atomicAdd(element<embed::WIDTH>(column, gradient.slots[number]), change);
        }
    }
    if (lane % sampled.stride != sampled.first) return;
    i32* column = at<i32>(block.embed_nodes) + index;
    i32 sum = gradient.sum[index];
    u32 byte = gradient.byte;
#pragma unroll
    for (u32 depth = 0; depth < 8; depth++) {
        i32 moved = rounded(sum * gradient.embed_errors[depth], embed::NODE_RATE_SHIFT);
        atomicAdd(element<embed::WIDTH>(column, row_at(byte, depth)), moved);
    }
}

// Moves a segment of the row that lane `sample` reached at `depth`. These additions saturate, so
// the warp of the first sampled lane to reach a row applies every such lane's gradient, in order.
INLINE void update_head(const Step& step, const StagedBlock& block, const SampledLanes& sampled,
                        u32 sample, u32 depth, u32 segment) {
    static_assert(MAX_SAMPLED_LANES == 2 * WARP && HEAD_SEGMENT == 4 * WARP);
    const StageGradient* gradients = at<const StageGradient>(block.gradients);
    u32 thread = threadIdx.x % WARP, row = row_at(gradients[sampled.lane(sample)].byte, depth);
    auto reaches_row = [&](u32 other) {
        return other < sampled.count && row_at(gradients[sampled.lane(other)].byte, depth) == row;
    };
    u64 reached = __ballot_sync(WHOLE_WARP, reaches_row(thread));
    reached |= u64(__ballot_sync(WHOLE_WARP, reaches_row(WARP + thread))) << WARP;
    u32 first = segment * HEAD_SEGMENT + 4 * thread;
    if ((reached & ((1ull << sample) - 1)) != 0 || first >= step.features_len) return;

    // There have been fewer gradients than twice the block's bytes, so they fit in 32 bits.
    u32 age = lstm::RATE_HALF_LIFE + step.launch.from * sampled.count;
    i32 rate = i32(lstm::LAST_RATE + lstm::EXTRA_RATE * lstm::RATE_HALF_LIFE / age);
    uint2& place = *reinterpret_cast<uint2*>(at<i16>(block.head) + row * step.features_len + first);
    uint2 pairs = place;
    i32 weights[4] = {i16(pairs.x), i32(pairs.x) >> 16, i16(pairs.y), i32(pairs.y) >> 16};
#pragma unroll 1
    for (; reached != 0; reached &= reached - 1) {
        u32 lane = sampled.lane(__popcll(~reached & (reached - 1)));
        i32 size = rounded(gradients[lane].head_errors[depth] * rate, 15);
        u32 features = *reinterpret_cast<const u32*>(features_of(step, block, lane) + first);
#pragma unroll
        for (u32 index = 0; index < 4; index++) {
            i32 feature = i32(features << (24 - 8 * index)) >> 24;
            weights[index] = saturate(weights[index] + ((feature * size + step.dither) >> 15));
        }
    }
    place = {__byte_perm(weights[0], weights[1], 0x5410), __byte_perm(weights[2], weights[3], 0x5410)};
}

// The first `step.embed_columns` thread blocks update the embeddings, the rest the output layer.
INLINE void update_block_stages(const Step& step) {
    const BlockState& block = block_of(step.launch);
    const StagedBlock& staged = staged_block_of(step);
    u32 offset = step.launch.from;
    if (offset + 1 >= block.lane_len) return;
    u32 lanes = block.lanes - (length_of(block, block.lanes - 1) <= offset);
    SampledLanes sampled(lanes, offset);
    if (blockIdx.x < step.embed_columns) {
        u32 thread = blockIdx.x * THREADS + threadIdx.x, lane = thread / embed::WIDTH;
        if (lane < lanes) update_embeddings(staged, sampled, lane, thread % embed::WIDTH);
    } else {
        u32 warp = ((blockIdx.x - step.embed_columns) * THREADS + threadIdx.x) / WARP;
        u32 segments = (step.features_len + HEAD_SEGMENT - 1) / HEAD_SEGMENT;
        u32 sample = warp / 8 / segments;
        if (sample >= sampled.count) return;
        update_head(step, staged, sampled, sample, warp % 8, warp / 8 % segments);
    }
}
