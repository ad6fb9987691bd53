// The words in which model.cuh describes a row of the table of models.
#pragma once

#include "device.cuh"

// A row may have none of something, and then an unsigned number is compared with zero.
#pragma nv_diag_suppress 186

// What an input is made from. `Bytes` stands for both the orders and the sparse contexts.
enum class Source { Bytes, Folded, Shape, Word, Stem, WordPair, Field, Predicted, Match, Bias };

struct Input {
    Source source;
    // What it keeps of the last 8 bytes, or of the shapes, and of the 8 bytes before those.
    u64 mask;
    u64 older_mask;
    // Which table of `Lookups::evidence` its buckets are read through.
    u32 evidence;
    // How many bytes a match model hashes.
    u32 hashed;
    u32 salt;
    // Whether its table is the block's or the prior's, rather than the lane's.
    bool shared;
    // Whether the prior has this context too, or has this match model's table and text.
    bool held;
};

enum class Selector { Confidence, Hits, Match, PreviousByte };

struct WeightSet {
    Selector selector;
    // How many choices the earlier sets of its kind, own or shared, have.
    u32 first_choice;
};

// One bit for each input that has this source.
template <class Row>
INLINE constexpr u32 inputs_from(Source source) {
    u32 inputs = 0;
    for (u32 number = 0; number < Row::INPUTS; number++) {
        inputs |= u32(Row::input(number).source == source) << number;
    }
    return inputs;
}

// Folds to false when the row has no such input, which drops the code that it guards.
template <class Row, Source SOURCE>
INLINE bool is_from(u32 number) {
    constexpr u32 INPUTS = inputs_from<Row>(SOURCE);
    return (INPUTS >> number & 1) != 0;
}

template <class Row>
INLINE constexpr u32 held_inputs() {
    u32 inputs = 0;
    for (u32 number = 0; number < Row::INPUTS; number++) {
        inputs |= u32(Row::input(number).held) << number;
    }
    return inputs;
}
