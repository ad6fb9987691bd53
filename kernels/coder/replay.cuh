// Refills a lane's emptied table from the bytes before a wave, for plans with a limited overlap.
//
// Here a context sees what the one before it wrote, so one thread does a lane, in order.
#pragma once

#include "block.cuh"

INLINE void adapt(Bucket* place, u32 check, u32 nibble, ByteTable<u32> evidence) {
    Bucket bucket = Bucket::load(place);
    bool is_found = bucket.check() == check;
    if (!is_found) Bucket::store_empty(place, check);
#pragma unroll
    for (u32 depth = 0; depth < 4; depth++) {
        bool side = side_at(nibble, depth);
        Node node = bucket.reached(depth, evidence, !is_found);
        Bucket::node(place, node_at(nibble, depth)) = u16(node.adapted(side));
        bucket.descend(depth, side);
    }
}

// Does the offsets from `launch.from` to `launch.to`, of a replay that began at `launch.earlier`.
template <class Row>
INLINE void replay_lanes(const Launch& launch) {
    const BlockState& block = block_of(launch);
    const RowLookups<Row>& lookups = share_lookups<Row>(launch);
    u32 lane = blockIdx.x * THREADS + threadIdx.x;
    if (length_of(block, lane) <= launch.wave_start) return;

    Spelling<Row::MOST_STEPS == 3> alphabets{block};
    History& saved = state_of(block, lane).replayed;
    History history = launch.from == launch.earlier ? History{} : saved;
    const u8* text = at<const u8>(block.text) + lane * block.lane_len;
    for (u32 offset = launch.from; offset < launch.to; offset++) {
        u32 byte = text[offset];
#pragma unroll 1
        for (u32 number = 0; number != Row::ADAPTIVE; number++) {
            Input input = Row::input(number);
            Bucket* table = table_of<Bucket>(block, number, false, lane);
            ByteTable<u32> evidence(lookups.evidence[input.evidence]);
            u32 shift = slot_shift(block, number);
            Hash first = history.hash<Row>(input, number, 0);
            u32 step = u32(history.bytes) & 255;
            do {
                bool is_later = step >= LATER_STEPS;
                Hash hash = first.flipped(is_later ? flips_of(step, lookups) : 0, shift);
                u32 symbol = alphabets.symbol(step, is_later, byte);
                adapt(table + hash.slot(shift), hash.check(), symbol, evidence);
                step = alphabets.next(step, is_later, symbol);
            } while (step >= LATER_STEPS);
        }
        history.push(byte, lookups);
    }
    saved = history.used_by<Row>();
}
