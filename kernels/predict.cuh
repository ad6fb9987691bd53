// The stages' logits, which a lane's crew works out together for the eight nodes on its byte's
// path. Mirrors `logit` and `gather` in src/stage/embed.rs, and `logit` in src/stage/lstm/head.rs.
//
// A crew whose lane has ended joins every exchange, and changes no memory.
#pragma once

#include "history.cuh"
#include "stage.cuh"

// Thread n of the crew holds elements n and n + CREW of each vector.
template <u32 CREW>
class Embedder {
    using crew = Crew<CREW>;
    using Contexts = embed::Contexts;
    static constexpr u32 SHARE = embed::WIDTH / CREW;
    static_assert(embed::WIDTH % CREW == 0);

    i32 sum[SHARE] = {};
    // The vector of the latest node.
    i32 node[SHARE] = {};
    i32 gradient[SHARE] = {};

public:
    INLINE void gather(const StagedBlock& block, const History& history, Lesson& lesson, bool is_live) {
        const i32* column = at<const i32>(block.embed_table) + crew::thread();
#pragma unroll
        for (u32 first = 0; first < Contexts::CONTEXTS; first += CREW) {
            u32 number = first + crew::thread();
            Hash hash = history.hash<Contexts>(Contexts::input(number), number, 0);
            u32 slot = hash.slot(32 - block.embed_bits);
            if (is_live && number < Contexts::CONTEXTS) lesson.slots[number] = slot;
#pragma unroll
            for (u32 holder = 0; holder < CREW && first + holder < Contexts::CONTEXTS; holder++) {
                const i32* entry = element<embed::WIDTH>(column, crew::read(slot, holder));
#pragma unroll
                for (u32 part = 0; part < SHARE; part++) {
                    sum[part] += entry[part * CREW] >> embed::ENTRY_SHIFT;
                }
            }
        }
#pragma unroll
        for (u32 part = 0; part < SHARE; part++) sum[part] = within(sum[part], embed::SUM_LIMIT);
    }

    INLINE i32 logit(const StagedBlock& block, u32 row) {
        const i32* column = at<const i32>(block.embed_nodes) + crew::thread();
        const i32* vector = element<embed::WIDTH>(column, row);
        i32 dot = 0;
#pragma unroll
        for (u32 part = 0; part < SHARE; part++) {
            node[part] = within(vector[part * CREW] >> embed::NODE_SHIFT, embed::NODE_LIMIT);
            dot += node[part] * sum[part];
        }
        return within(crew::sum(dot) >> embed::DOT_SHIFT, LOGIT_LIMIT);
    }

    // Takes the error of the latest logit.
    INLINE void note(i32 error) {
#pragma unroll
        for (u32 part = 0; part < SHARE; part++) gradient[part] += node[part] * error;
    }

    INLINE void write(Lesson& lesson) const {
#pragma unroll
        for (u32 part = 0; part < SHARE; part++) {
            u32 index = part * CREW + crew::thread();
            lesson.sum[index] = sum[part];
            lesson.change[index] = rounded(gradient[part], embed::ENTRY_RATE_SHIFT);
        }
    }
};

// Each thread takes eight features at a time. The sums wrap, so their order does not matter.
template <u32 CREW>
INLINE i32 head_logit(const Step& step, const StagedBlock& block, u32 lane, u32 row, bool is_live) {
    const uint4* weights = at<const uint4>(block.head) + row * (step.features_len / 8);
    const uint2* features = reinterpret_cast<const uint2*>(features_of(step, block, lane));
    u32 end = is_live ? step.features_len / 8 : 0;
    i32 sum = 0;
#pragma unroll 1
    for (u32 index = Crew<CREW>::thread(); index < end; index += CREW) {
        uint4 pairs = weights[index];
        uint2 bytes = features[index];
        sum = __dp2a_lo(i32(pairs.x), i32(bytes.x), sum);
        sum = __dp2a_hi(i32(pairs.y), i32(bytes.x), sum);
        sum = __dp2a_lo(i32(pairs.z), i32(bytes.y), sum);
        sum = __dp2a_hi(i32(pairs.w), i32(bytes.y), sum);
    }
    i32 bias = at<const i16>(step.head_biases)[row];
    return within((Crew<CREW>::sum(sum) >> lstm::OUTPUT_SHIFT) + bias, LOGIT_LIMIT);
}
