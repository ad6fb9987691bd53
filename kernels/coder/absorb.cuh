// Absorbs a wave in two passes: repair, then add. Mirrors crates/mixing/src/reference.rs.
//
// Within a pass every order of the threads gives the same tables. Words that threads share are
// touched only by atomics and volatile accesses, and the end of a launch orders the passes.
#pragma once

#include "block.cuh"
#include "mixer.cuh"

// In node 1 of a bucket that was claimed in this wave. It outranks any counts.
constexpr u32 CLAIMED = 0xFFFF0000;
static_assert(COUNT_CAP < 255, "counts must not look like a claim");
static_assert((COUNT_CAP + 1) / 2 <= COUNT_LIMIT, "ageing twice must be the same as once");

INLINE volatile u32& word_of(Bucket* bucket, u32 index) {
    return bucket->words[index];
}

// The highest check wins the slot, and whoever came first empties it.
INLINE void claim(Bucket* bucket, u32 check) {
    // A new context often turns up in many lanes at once, and only one of them needs the atomic.
    if (word_of(bucket, 0) >= (CLAIMED | check)) return;
    if (atomicMax(bucket->words, CLAIMED | check) >= CLAIMED) return;
#pragma unroll
    for (u32 index = 1; index < 8; index++) word_of(bucket, index) = 0;
}

INLINE u32 aged(u32 node) {
    bool is_old = max(node & 255, node >> 8) > COUNT_LIMIT;
    return is_old ? (node + 0x0101) >> 1 & 0x7F7F : node;
}

// A swap can fail only because the word has been aged or claimed, so none is retried.
INLINE void age(Bucket* bucket) {
    u32 words[8];
#pragma unroll
    for (u32 index = 0; index < 8; index++) words[index] = word_of(bucket, index);
    if (words[0] >= CLAIMED) return;
#pragma unroll
    for (u32 index = 0; index < 8; index++) {
        u32 word = words[index], low = word & 0xFFFF;
        if ((word & OLD_COUNT_BITS * (index == 0 ? 0x01010000 : 0x01010101)) == 0) continue;
        u32 younger = aged(word >> 16) << 16 | (index == 0 ? low : aged(low));
        if (younger != word) atomicCAS(bucket->words + index, word, younger);
    }
}

INLINE void count(Bucket* bucket, Update update) {
    u32 first = word_of(bucket, 0);
    if ((first & 0xFFFF) != update.check()) return;
    if (first >= CLAIMED) atomicCAS(bucket->words, first, update.check());
#pragma unroll
    for (u32 depth = 0; depth < 4; depth++) {
        u32 node = node_at(update.nibble(), depth);
        u32 shift = node % 2 * 16 + side_at(update.nibble(), depth) * 8;
        // A crowded count soon reaches the cap, and then costs no more atomics.
        for (u32 word = word_of(bucket, node / 2); (word >> shift & 255) < COUNT_CAP;) {
            u32 seen = atomicCAS(bucket->words + node / 2, word, word + (1 << shift));
            if (seen == word) break;
            word = seen;
        }
    }
}

// A block's last wave is not absorbed, although a longer block of the batch may go on.
INLINE bool goes_on(const BlockState& block, const Launch& launch) {
    return launch.wave_end < block.lane_len;
}

// Shares out this launch's part of a lane's log.
template <class Row, class Apply>
INLINE void for_each_update(const BlockState& block, const Launch& launch, u32 lane, Apply apply) {
    if (length_of(block, lane) <= launch.wave_start) return;
    Bucket* learned = at<Bucket>(block.tables[Row::ADAPTIVE]);
    const Update* updates = updates_of<Row>(block, lane);
    u32 first = Row::MOST_STEPS * (launch.from - launch.wave_start) * Row::LEARNED;
    u32 most = Row::MOST_STEPS * (launch.to - launch.wave_start);
    u32 end = min(most, state_of(block, lane).logged) * Row::LEARNED;
#pragma unroll 1
    for (u32 index = first + threadIdx.x; index < end; index += THREADS) {
        Update update = updates[index];
        apply(learned + update.slot, update);
    }
}

template <class Row>
INLINE void step_choice(const BlockState& block, u32 choice) {
    // Threads take only the weights of real inputs, so that few of them idle.
#pragma unroll 1
    for (u32 task = threadIdx.x; task < 15 * Row::INPUTS; task += THREADS) {
        u32 node = 1 + task / Row::INPUTS, input = task % Row::INPUTS;
        u32 first = choice * WEIGHTS_PER_CHOICE, index = first + node * MAX_INPUTS + input;
        i32& gradient = at<i32>(block.gradients)[index];
        i32 sum = gradient;
        if (sum == 0) continue;
        gradient = 0;
        u32 pair = node / 2 * MAX_INPUTS + input;
        i16& weight = at<i16>(block.shared_weights)[first + 2 * pair + node % 2];
        step_shared(weight, at<u32>(block.energies)[index], sum);
    }
}

// The first thread blocks each step one choice of the shared weights, and the rest each take a
// lane. A second step in one wave finds no gradients, and does nothing.
template <class Row>
INLINE void repair_pass(const Launch& launch) {
    const BlockState& block = block_of(launch);
    if (!goes_on(block, launch)) return;
    i32 lane = i32(blockIdx.x) - i32(Row::SHARED_CHOICES);
    if (lane < 0) return step_choice<Row>(block, blockIdx.x);
    for_each_update<Row>(block, launch, lane, [](Bucket* bucket, Update update) {
        if (update.details & Update::MISSED) claim(bucket, update.check());
        if (update.details & Update::OLD) age(bucket);
    });
}

// Gives the shared match tables this launch's part of the wave before, which began at
// `launch.earlier` and was no longer than this one.
template <class Row>
INLINE void insert_places(const BlockState& block, const Launch& launch, u32 lane) {
    u32 lag = launch.wave_start - launch.earlier;
    u32 end = min(min(launch.to - lag, launch.wave_start), length_of(block, lane));
#pragma unroll 1
    for (u32 offset = launch.from - lag + threadIdx.x; offset < end; offset += THREADS) {
#pragma unroll
        for (u32 number = Row::CONTEXTS; number < Row::CONTEXTS + Row::MATCHES; number++) {
            if (!Row::input(number).shared || Row::input(number).held) continue;
            const u32* slots = inserts_of(block, number, lane, launch.wave_number - 1);
            u32 slot = slots[offset - launch.earlier], place = offset << block.lane_bits | lane;
            if (slot != NO_SLOT) atomicMax(at<u32>(block.tables[number]) + slot, place);
        }
    }
}

// Each thread block takes a lane.
template <class Row>
INLINE void add_pass(const Launch& launch) {
    const BlockState& block = block_of(launch);
    if (!goes_on(block, launch)) return;
    insert_places<Row>(block, launch, blockIdx.x);
    for_each_update<Row>(block, launch, blockIdx.x, [](Bucket* bucket, Update update) {
        count(bucket, update);
    });
}
