// One input's weights, and the mixer's arithmetic. Mirrors crates/mixing/src/model/mixer.rs.
//
// A choice holds eight pairs of weights for each of sixteen inputs. Number the nodes as a heap,
// from 1: pair n then has the two children of node n, and pair 0 has the root in its high half. So
// a pair can be fetched before the bit that picks its half is known, and the threads' pairs are
// neighbours in memory. A choice's gradients and energies go by node, and then by input.
#pragma once

#include "../common/model.cuh"

constexpr u32 PAIRS_PER_CHOICE = WEIGHTS_PER_CHOICE / 2;

INLINE i32 scale(i32 a, i32 b) {
    return (a * b + (1 << 14)) >> 15;
}

// The chance of a one, from a sum whose low 16 bits count.
INLINE u32 squash(i32 sum, const Lookups& lookups) {
    ByteTable<uint2> segments(lookups.segments);
    uint2 segment = segments.look_up(sum, segments.byte(1));
    return (segment.x + segment.y * (sum & 255)) >> 8;
}

// A bit less its chance of being a one, out of 32768.
INLINE i32 error_of(u32 chance, bool side) {
    return (side ? 32767 : 0) - i32(chance >> 1);
}

struct Situation {
    bool is_later;
    u32 step;
    u32 hits;
    u32 match_grade;
    u32 confidence;

    INLINE u32 choose(WeightSet set) const {
        u32 choice = set.selector == Selector::Confidence ? confidence * 2 + is_later
                     : set.selector == Selector::Hits     ? (hits * 4 + match_grade) * 2 + is_later
                     : set.selector == Selector::Match    ? match_grade * 2 + is_later
                                                          : step;
        return set.first_choice + choice;
    }
};

// Where one thread's column of weights starts in each array.
struct WeightColumns {
    u32* shared;
    u32* own;
    i32* gradients;
};

// The weights of one input for one step. The shared sets come first, as they do in the sum.
template <class Row>
struct Weights {
    static constexpr u32 SHARED = Row::SHARED_SETS, SETS = SHARED + Row::OWN_SETS;
    u32 choices[SETS];
    u32* columns[SETS];
    u32 pairs[4][SETS];

    INLINE Weights(const WeightColumns& starts, const Situation& now) {
#pragma unroll
        for (u32 set = 0; set < SETS; set++) {
            choices[set] = now.choose(Row::weight_set(set));
            u32* start = set < SHARED ? starts.shared : starts.own;
            columns[set] = element<PAIRS_PER_CHOICE>(start, choices[set]);
        }
        fetch(0, 0);
    }

    // The first two depths have only one parent each, whose number is the depth.
    INLINE u32* pair_at(u32 set, u32 depth, u32 parent) const {
        if (depth < 2) return columns[set] + depth * MAX_INPUTS;
        return element<MAX_INPUTS>(columns[set], parent);
    }

    INLINE void fetch(u32 depth, u32 parent) {
#pragma unroll
        for (u32 set = 0; set < SETS; set++) pairs[depth][set] = *pair_at(set, depth, parent);
    }

    // The sum of the sets at `depth`, where `side` was taken at the parent.
    INLINE i32 total(u32 depth, bool side) const {
        i32 sum = add_half(0, pairs[depth][0], side);
#pragma unroll
        for (u32 set = 1; set < SETS; set++) sum = saturate(add_half(sum, pairs[depth][set], side));
        return sum;
    }

    INLINE void move_own(u32 depth, u32 parent, bool side, i32 change) {
#pragma unroll
        for (u32 set = SHARED; set < SETS; set++) {
            u32 pair = pairs[depth][set], moved = saturate(add_half(change, pair, side));
            *pair_at(set, depth, parent) = __byte_perm(pair, moved, side ? 0x5410 : 0x3254);
        }
    }

    // Adds a gradient for each depth to the node that was reached there.
    INLINE void add_gradients(i32* sums, const u32 (&nodes)[4], const i32 (&gradients)[4]) const {
#pragma unroll
        for (u32 set = 0; set != SHARED; set++) {
            i32* column = element<WEIGHTS_PER_CHOICE>(sums, choices[set]);
            atomicAdd(column + MAX_INPUTS, gradients[0]);
#pragma unroll
            for (u32 depth = 1; depth < 4; depth++) {
                atomicAdd(element<MAX_INPUTS>(column, nodes[depth]), gradients[depth]);
            }
        }
    }
};

// The own sets' learning rate, held as how far it has fallen, so that it starts at zero.
template <class Row>
INLINE i32 rate_now(u32 fallen) {
    return i32(((u32(Row::FIRST_RATE) << 16) - fallen) >> 16);
}

template <class Row>
INLINE i32 take_rate(u32& fallen) {
    constexpr u32 FALL = u32(Row::FIRST_RATE - Row::LAST_RATE) << 16;
    if constexpr (FALL == 0) {
        return Row::FIRST_RATE;
    } else {
        fallen += (FALL - fallen) >> RATE_DECAY_BITS;
        return rate_now<Row>(fallen);
    }
}

INLINE u32 square_root(u32 value) {
    u32 root = 0;
#pragma unroll
    for (u32 bit = 1 << 15; bit > 0; bit /= 2) {
        u32 larger = root | bit;
        root = larger * larger <= value ? larger : root;
    }
    return root;
}

INLINE void step_shared(i16& weight, u32& energy, i32 sum) {
    i32 gradient = max(-GRADIENT_CAP, min(GRADIENT_CAP, sum / (1 << GRADIENT_SHIFT)));
    if (gradient == 0) return;
    energy += u32(gradient * gradient) - energy / 32;
    i32 size = i32(square_root(energy + SHARED_DAMPING * SHARED_DAMPING));
    weight = i16(saturate(weight + i16(SHARED_STEP * gradient / size)));
}
