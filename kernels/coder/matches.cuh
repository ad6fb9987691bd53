// Match models, each held by the thread of its input. Mirrors crates/mixing/src/model/matches.rs.
//
// Positions count from the start of the block, or of the prior's text.
#pragma once

#include "../common/model.cuh"
#include "thread_tile.cuh"

// The text that a lane may read in this wave.
struct Window {
    const BlockState& block;
    u32 own_start;
    u32 wave_start;
    // Whether this thread's matches point into the prior's text.
    bool is_held;

    INLINE u8& byte(u32 position, bool in_prior = false) const {
        return *element(at<u8>(in_prior ? block.held_text : block.text), position);
    }

    // A source in the lane itself always lies behind the byte being coded.
    INLINE bool covers(u32 lane_start, u32 position) const {
        if (is_held) return position < block.held_text_len;
        return lane_start == own_start || position < min(lane_start + wave_start, block.len);
    }
};

struct alignas(16) Match {
    u32 lane_start;
    // The byte that the next one should repeat, or 0 if there is no match.
    u32 source;
    u32 len;
    u32 misses;

    // 256 plus the byte that it predicts, or 0. A match that has left the window is dropped.
    INLINE u32 predict(const Window& window, bool is_live) {
        if (is_live && source != 0 && window.covers(lane_start, source)) {
            return 256 | window.byte(source, window.is_held);
        }
        *this = {};
        return 0;
    }

    INLINE u32 confidence(const Lookups& lookups) const {
        return lookups.match_confidences[min(len, LONG_MATCH) * MISS_LIMIT + __popc(misses)];
    }

    INLINE void advance(u32 prediction, u32 byte) {
        bool right = prediction == (256 | byte);
        source++;
        len = right ? len + 1 : 0;
        misses = (misses << 1 | !right) & 0xFFFF;
        if (prediction == 0 || __popc(misses) >= MISS_LIMIT) *this = {};
    }

    INLINE void offer(const Match& candidate, u32 hashed) {
        if (candidate.len > max(hashed, len + (source != 0 ? LOYALTY : 0))) *this = candidate;
    }
};

// The match that a table's entry would give after this byte, with the most that it could agree for
// as its length. `done` counts this byte.
INLINE Match candidate_at(u32 entry, const Window& window, u32 done) {
    u32 lane_bits = window.is_held ? 0 : window.block.lane_bits, lane_len = window.block.lane_len;
    u32 offset = entry >> lane_bits, lane_start = (entry - (offset << lane_bits)) * lane_len;
    u32 source = lane_start + offset + 1;
    bool is_usable = offset != 0 && window.covers(lane_start, source);
    return {lane_start, source, is_usable ? min(VERIFY_LEN, min(offset + 1, done)) : 0, 0};
}

// How far back this thread's candidate agrees with the lane. The whole tile compares each
// candidate, a byte to a thread.
template <class Row>
INLINE u32 agreement(const Match& candidate, const Window& window, u32 done) {
    using tile = ThreadTile<Row::TILE_THREADS>;
    u32 thread = tile::thread(), agreed = 0;
#pragma unroll 1
    for (u32 compared = 0; compared < VERIFY_LEN; compared += Row::TILE_THREADS) {
        u32 reach = agreed == compared ? candidate.len : 0;
        u32 undecided = __ballot_sync(WHOLE_WARP, reach > compared);
        if (undecided == 0) break;
        u32 back = compared + thread + 1, own_ballot = 0;
#pragma unroll
        for (u32 holder = Row::CONTEXTS; holder < Row::CONTEXTS + Row::MATCHES; holder++) {
            if ((undecided & tile::LEADERS << holder) == 0) continue;
            u32 source = tile::shuffle(candidate.source, holder);
            bool agrees = back <= tile::shuffle(reach, holder) &&
                          window.byte(source - back, Row::input(holder).held) ==
                              window.byte(window.own_start + done - back);
            u32 ballot = __ballot_sync(WHOLE_WARP, agrees);
            own_ballot = thread == holder ? ballot : own_ballot;
        }
        u32 votes = tile::own_votes(own_ballot);
        agreed += __popc(votes & ~(votes + 1));
    }
    return agreed;
}
