// Mixes the stages' logits with the first mixer's sum, for one byte of one lane, and writes down
// the stages' gradient. Mirrors crates/mixing/src/model/blend.rs and `blend` in the reference.
//
// The first threads of the tile each hold one input and its weights. An absent stage's input is
// zero, which adds nothing. A weight is stored as its difference from its first value, in 16 bits,
// so that a lane's weights start as zeros.
#pragma once

#include "mixer.cuh"
#include "predict.cuh"

template <u32 TILE_THREADS>
class Blend {
    using tile = ThreadTile<TILE_THREADS>;
    enum : u32 { MIXER, EMBED, LSTM, INPUTS };
    static_assert(INPUTS <= BLEND_INPUTS);
    static_assert(INPUTS * LOGIT_LIMIT <= 32767, "the sum must not saturate, or its order matters");

    const Step& step;
    const StagedBlock& block;
    const Lookups& lookups;
    const u32 lane;
    const bool is_live;
    const bool has_embed = step.first_nodes != 0;
    const bool has_lstm = step.features_len != 0;
    const u32 number = tile::thread();
    const bool has_weights = is_live && number < INPUTS;
    const i32 first_weight = number == MIXER ? FIRST_MIXER_WEIGHT : FIRST_STAGE_WEIGHT;

    Embedder<TILE_THREADS> embedder;
    // Of the byte's tree.
    u32 row = 0;
    // This thread's weight for node 0 of the nibble's choice.
    i16* column;
    // By depth in the nibble.
    i32 inputs[4];
    i32 weights[4];
    i32 errors[4];
    // The error of this thread's input alone.
    i32 own_errors[4];

    INLINE StageGradient& gradient() const { return at<StageGradient>(block.gradients)[lane]; }

public:
    static constexpr bool IS_USED = true;

    INLINE Blend(const Step& step, const StagedBlock& block, const Lookups& lookups, u32 lane,
                 const History& history, bool is_live)
        : step(step), block(block), lookups(lookups), lane(lane), is_live(is_live) {
        if (has_embed) embedder.gather(block, history, gradient(), is_live);
    }

    INLINE void begin_nibble(const Situation& now) {
        u32 choice = lane * BLEND_CHOICES + now.choose({BLEND_SELECTOR, 0});
        column = element<16 * BLEND_INPUTS>(at<i16>(block.blend_weights) + number, choice);
    }

    // The chance of a one at `node` of the nibble, from a sum whose low 16 bits count.
    INLINE u32 predict(u32 depth, u32 node, i32 sum) {
        i32 of_embed = has_embed ? embedder.logit(block, row) : 0;
        i32 of_lstm = has_lstm ? head_logit<TILE_THREADS>(step, block, lane, row, is_live) : 0;
        inputs[depth] = number == MIXER   ? within(i16(sum), LOGIT_LIMIT / 2) * 2
                        : number == EMBED ? of_embed
                                          : of_lstm;
        weights[depth] = has_weights ? i16(column[node * BLEND_INPUTS] + first_weight) : 0;
        return squash(tile::sum(scale(inputs[depth], weights[depth])), lookups);
    }

    // Takes the bit that `chance` coded.
    INLINE void descend(u32 depth, bool side, u32 chance) {
        errors[depth] = error_of(chance, side);
        own_errors[depth] = error_of(squash(inputs[depth] >> 1, lookups), side);
        if (has_embed) embedder.backpropagate(tile::shuffle(own_errors[depth], EMBED));
        row = 2 * row + 1 + side;
    }

    // A nibble that was all but certain does not update the blend, whose errors then count as zero.
    INLINE void end_nibble(bool is_low, const u32 (&nodes)[4], bool learns, i32 rate) {
        if (!has_weights) return;
#pragma unroll
        for (u32 depth = 0; depth < 4; depth++) {
            i32 own = own_errors[depth], error = learns ? errors[depth] : 0;
            if (learns) {
                i32 moved = saturate(weights[depth] + scale(inputs[depth], scale(error, rate)));
                column[nodes[depth] * BLEND_INPUTS] = i16(moved - first_weight);
            }
            i32 followed = error + ((own - error) >> lstm::OWN_ERROR_BITS);
            if (number == EMBED) gradient().embed_errors[4 * is_low + depth] = own;
            if (number == LSTM) gradient().head_errors[4 * is_low + depth] = followed;
        }
    }

    INLINE void finish() const {
        if (has_embed) embedder.write(gradient());
        if (number == 0) gradient().byte = row - TREE_NODES;
    }
};
