// What the stages share between lanes: its first values, and how a step's lessons move it. Mirrors
// `advance` in src/stage/embed.rs, and `lesson` and `learn` in src/stage/lstm/head.rs.
//
// The coder has read all that a change depends on, so nothing here reads what another thread moves.
#pragma once

#include "block.cuh"
#include "stage.cuh"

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

// The lanes that teach in a step, out of the `lanes` that coded a byte in it.
struct Teachers {
    u32 stride;
    u32 first;
    u32 count;

    INLINE Teachers(u32 lanes, u32 step)
        : stride((lanes + STAGE_TEACHERS - 1) / STAGE_TEACHERS),
          first(step % stride),
          count((lanes - first + stride - 1) / stride) {}

    INLINE u32 lane(u32 teacher) const { return first + teacher * stride; }
};

// A thread moves one element of each of a lane's vectors. The additions wrap, so any order will do.
INLINE void teach_embeddings(const StagedBlock& block, const Teachers& teachers, u32 lane, u32 index) {
    const Lesson& lesson = at<const Lesson>(block.lessons)[lane];
    i32 change = lesson.change[index];
    if (change != 0) {
        i32* column = at<i32>(block.embed_table) + index;
#pragma unroll
        for (u32 number = 0; number < embed::Contexts::CONTEXTS; number++) {
            atomicAdd(element<embed::WIDTH>(column, lesson.slots[number]), change);
        }
    }
    if (lane % teachers.stride != teachers.first) return;
    i32* column = at<i32>(block.embed_nodes) + index;
    i32 sum = lesson.sum[index];
    u32 byte = lesson.byte;
#pragma unroll
    for (u32 depth = 0; depth < 8; depth++) {
        i32 moved = rounded(sum * lesson.embed_errors[depth], embed::NODE_RATE_SHIFT);
        atomicAdd(element<embed::WIDTH>(column, row_at(byte, depth)), moved);
    }
}

// Moves a piece of the row that `teacher` reached at `depth`. These additions saturate, so the warp
// of the first teacher to reach a row gives it every teacher's lesson, in order.
INLINE void teach_head(const Step& step, const StagedBlock& block, const Teachers& teachers,
                       u32 teacher, u32 depth, u32 piece) {
    static_assert(STAGE_TEACHERS == 2 * WARP && HEAD_PIECE == 4 * WARP);
    const Lesson* lessons = at<const Lesson>(block.lessons);
    u32 thread = threadIdx.x % WARP, row = row_at(lessons[teachers.lane(teacher)].byte, depth);
    auto reaches_row = [&](u32 other) {
        return other < teachers.count && row_at(lessons[teachers.lane(other)].byte, depth) == row;
    };
    u64 reached = __ballot_sync(WHOLE_WARP, reaches_row(thread));
    reached |= u64(__ballot_sync(WHOLE_WARP, reaches_row(WARP + thread))) << WARP;
    u32 first = piece * HEAD_PIECE + 4 * thread;
    if ((reached & ((1ull << teacher) - 1)) != 0 || first >= step.features_len) return;

    // There have been fewer lessons than twice the block's bytes, so they fit in 32 bits.
    u32 age = lstm::RATE_HALF_LIFE + step.launch.from * teachers.count;
    i32 rate = i32(lstm::LAST_RATE + lstm::EXTRA_RATE * lstm::RATE_HALF_LIFE / age);
    uint2& place = *reinterpret_cast<uint2*>(at<i16>(block.head) + row * step.features_len + first);
    uint2 pairs = place;
    i32 weights[4] = {i16(pairs.x), i32(pairs.x) >> 16, i16(pairs.y), i32(pairs.y) >> 16};
#pragma unroll 1
    for (; reached != 0; reached &= reached - 1) {
        u32 lane = teachers.lane(__popcll(~reached & (reached - 1)));
        i32 size = rounded(lessons[lane].head_errors[depth] * rate, 15);
        u32 features = *reinterpret_cast<const u32*>(features_of(step, block, lane) + first);
#pragma unroll
        for (u32 index = 0; index < 4; index++) {
            i32 feature = i32(features << (24 - 8 * index)) >> 24;
            weights[index] = saturate(weights[index] + ((feature * size + step.dither) >> 15));
        }
    }
    place = {__byte_perm(weights[0], weights[1], 0x5410), __byte_perm(weights[2], weights[3], 0x5410)};
}

// The first `step.embed_columns` thread blocks teach the embeddings, and the rest the output layer.
INLINE void teach_block_stages(const Step& step) {
    const Block& block = block_of(step.launch);
    const StagedBlock& staged = staged_block_of(step);
    u32 offset = step.launch.from;
    if (offset + 1 >= block.lane_len) return;
    u32 lanes = block.lanes - (length_of(block, block.lanes - 1) <= offset);
    Teachers teachers(lanes, offset);
    if (blockIdx.x < step.embed_columns) {
        u32 thread = blockIdx.x * THREADS + threadIdx.x, lane = thread / embed::WIDTH;
        if (lane < lanes) teach_embeddings(staged, teachers, lane, thread % embed::WIDTH);
    } else {
        u32 warp = ((blockIdx.x - step.embed_columns) * THREADS + threadIdx.x) / WARP;
        u32 pieces = (step.features_len + HEAD_PIECE - 1) / HEAD_PIECE, teacher = warp / 8 / pieces;
        if (teacher >= teachers.count) return;
        teach_head(step, staged, teachers, teacher, warp % 8, warp / 8 % pieces);
    }
}
