// A bucket in one thread's registers, and the walk down its tree.
// Mirrors crates/mixing/src/model/node.rs.
#pragma once

#include "../common/model.cuh"

// The node at `depth` on the way to `nibble`.
INLINE u32 node_at(u32 nibble, u32 depth) {
    u32 half = 8 >> depth;
    return nibble & ~(2 * half - 1) | half;
}

INLINE bool side_at(u32 nibble, u32 depth) {
    return (nibble & 8 >> depth) != 0;
}

// A node's two bytes, each looked up in an evidence table. An entry is the byte's evidence in its
// high half, then what the byte becomes when its side is taken, then when the other side is.
struct Node {
    u32 zero;
    u32 one;

    // The evidence for a one, less that for a zero.
    INLINE i32 input() const { return __dp2a_lo(i32(zero), 0xFF00, i32(one) >> 16); }

    INLINE u32 adapted(bool side) const { return __byte_perm(zero, one, side ? 0x50 : 0x41); }
};

struct alignas(32) Bucket {
    // Word n has nodes 2n and 2n + 1. The check stands in for node 0.
    u32 words[8];

    static INLINE Bucket load(const Bucket* place) {
        const uint4* halves = reinterpret_cast<const uint4*>(place);
        uint4 low = halves[0], high = halves[1];
        return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
    }

    INLINE void store(Bucket* place) const {
        uint4* halves = reinterpret_cast<uint4*>(place);
        halves[0] = {words[0], words[1], words[2], words[3]};
        halves[1] = {words[4], words[5], words[6], words[7]};
    }

    static INLINE void store_empty(Bucket* place, u32 check) { Bucket{{check}}.store(place); }

    // A bucket of counts as a lane's table would hold it.
    INLINE Bucket to_logs(const Lookups& lookups) const {
        ByteTable<u8> table(lookups.count_logs);
        Bucket logs = {{check()}};
#pragma unroll
        for (u32 byte = 2; byte < 32; byte++) {
            u32 log = table.look_up(words[byte / 4], table.byte(byte % 4));
            logs.words[byte / 4] |= log << byte % 4 * 8;
        }
        return logs;
    }

    static INLINE u16& node(Bucket* place, u32 number) {
        return *element(reinterpret_cast<u16*>(place), number);
    }

    INLINE u32 check() const { return words[0] & 0xFFFF; }

    INLINE u32 root_bits() const { return (words[4] | words[4] >> 8) & 255; }

    INLINE u32 bytes_set() const {
        u32 total = 0;
#pragma unroll
        for (u32 index = 0; index < 8; index++) {
            u32 word = words[index], carries = (word & 0x7F7F7F7F) + 0x7F7F7F7F, tops;
            // (carries | word) & 0x80808080: the top bit of each byte that is not zero.
            asm("lop3.b32 %0, %1, %2, 0x80808080, 0xA8;" : "=r"(tops) : "r"(carries), "r"(word));
            total = __dp4a(tops, index == 0 ? 0x01010000u : 0x01010101u, total);
        }
        return total >> 7;
    }

    // True of every learned bucket that ageing would change, and perhaps of others.
    INLINE bool may_be_old() const {
        u32 bits = words[0] >> 16;
#pragma unroll
        for (u32 index = 1; index < 8; index++) bits |= words[index];
        return (bits & OLD_COUNT_BITS * 0x01010101) != 0;
    }

    // The node that `descend` has reached.
    INLINE Node reached(u32 depth, ByteTable<u32> evidence, bool as_empty) const {
        u32 word = words[4 >> depth], first = depth < 3 ? 0 : 2;
        return {evidence.look_up(word, as_empty ? 0 : evidence.byte(first)),
                evidence.look_up(word, as_empty ? 0 : evidence.byte(first + 1))};
    }

    // Moves one side's subtree to the front, because registers cannot be indexed.
    INLINE void descend(u32 depth, bool side) {
        u32 kept = 4 >> depth;
#pragma unroll
        for (u32 index = 0; index < kept; index++) {
            words[index] = side ? words[index + kept] : words[index];
        }
    }
};
