// Finding things in a block's device memory, and what the kernels leave there for each other.
#pragma once

#include "alphabets.cuh"
#include "bucket.cuh"
#include "history.cuh"
#include "matches.cuh"
#include "range_coder.cuh"

// What a lane keeps between launches. It starts as zeros.
struct LaneState {
    History history;
    // The history of a replay that takes several launches.
    History replayed;
    RangeState stream;
    u32 rate_fallen;
    // How many steps of this wave are in its log.
    u32 logged;
    Match matches[MAX_MATCHES];
};
static_assert(sizeof(LaneState) <= LANE_STATE_BYTES, "the host must leave more room");

// A nibble to count in the learned table.
struct alignas(8) Update {
    // The context did not have the slot.
    static constexpr u32 MISSED = 1 << 20;
    // It did, and the bucket may need ageing.
    static constexpr u32 OLD = 1 << 21;

    u32 slot;
    // The check, the nibble and the flags, from the lowest bit up.
    u32 details;

    INLINE u32 check() const { return details & 0xFFFF; }
    INLINE u32 nibble() const { return details >> 16 & 15; }
};

// Row y of a launch's grid works on block y of the batch.
INLINE const BlockState& block_of(const Launch& launch) {
    return at<const BlockState>(launch.blocks)[blockIdx.y];
}

// A lane past the last has no bytes.
INLINE u32 length_of(const BlockState& block, u32 lane) {
    return lane < block.lanes ? min(block.lane_len, block.len - lane * block.lane_len) : 0;
}

INLINE LaneState& state_of(const BlockState& block, u32 lane) {
    return *at<LaneState>(block.lane_states + u64(lane) * LANE_STATE_BYTES);
}

// Each logged step has one update for each learned context.
template <class Row>
INLINE Update* updates_of(const BlockState& block, u32 lane) {
    return at<Update>(block.updates) + u64(lane) * block.longest_chunk * (Row::MOST_STEPS * Row::LEARNED);
}

constexpr u32 NO_SLOT = 0xFFFFFFFF;

// For each byte of a lane's chunk, the slot where a shared match table is to get its place, or
// `NO_SLOT`. Places arrive a wave late, so odd and even waves have separate logs.
INLINE u32* inserts_of(const BlockState& block, u32 number, u32 lane, u32 wave_number) {
    return at<u32>(block.inserts[number]) + u64(2 * lane + wave_number % 2) * block.longest_chunk;
}

// The table that a lane uses for an input.
template <class Entry>
INLINE Entry* table_of(const BlockState& block, u32 number, bool shared, u32 lane) {
    return at<Entry>(block.tables[number]) + (u64(shared ? 0 : lane) << block.table_bits[number]);
}

// What `Hash::slot` takes for an input's table.
INLINE u32 slot_shift(const BlockState& block, u32 number) {
    return 32 - block.table_bits[number];
}

// A row's lookup tables, as the host lays them out.
template <class Row>
struct alignas(32) RowLookups : Lookups {
    u32 evidence[Row::EVIDENCE_TABLES][256];
};

template <class Row>
INLINE const RowLookups<Row>& share_lookups(const Launch& launch) {
    __shared__ RowLookups<Row> lookups;
    copy_to_shared<uint4>(lookups, *at<const RowLookups<Row>>(launch.lookups));
    return lookups;
}
