// The arithmetic coder, on streams of 32-bit words. Mirrors crates/mixing/src/range_coder.rs.
//
// All the threads of a tile keep the same state, so none waits to be told of a result.
#pragma once

#include "../common/model.cuh"

struct RangeState {
    // The encoder's start of the range, or the decoder's value less that start.
    u64 low;
    u64 range;
    // How many words have been written or read.
    u32 position;
};

// Its span has room for the worst case, which the host works out.
struct Encoder : RangeState {
    static constexpr bool DECODES = false;
    u32* words;
    // Only one thread of the tile touches the words.
    bool writes;

    INLINE Encoder(const Span& span, const RangeState& saved, bool is_new, bool is_leader)
        : RangeState(saved), words(at<u32>(span.address)), writes(is_leader) {
        if (is_new) range = ~0ull;
    }

    INLINE void add(u64 amount) {
        low += amount;
        if (low < amount && writes) {
            for (u32 index = position; index > 0 && ++words[index - 1] == 0; index--) {}
        }
    }

    INLINE void write_word() {
        if (writes) words[position] = u32(low >> 32);
        position++;
    }

    INLINE void narrow(u32 start, u32 width) {
        u64 unit = range >> 16;
        add(unit * start);
        range = unit * width;
        if (range >> 32 == 0) {
            write_word();
            low <<= 32;
            range <<= 32;
        }
    }

    // The host drops the trailing zero bytes.
    INLINE void finish(Span& span) {
        add((0 - low) & (~0ull >> 1 >> __clzll(range)));
        write_word();
        if (writes) span.len = position;
    }
};

// It reads zeros past its span, so no payload can lead it out of bounds.
struct Decoder : RangeState {
    static constexpr bool DECODES = true;
    const u32* words;
    u32 len;

    INLINE Decoder(const Span& span, const RangeState& saved, bool is_new, bool)
        : RangeState(saved), words(at<const u32>(span.address)), len(u32(span.len)) {
        if (is_new) {
            range = ~0ull;
            read_word();
            read_word();
        }
    }

    INLINE void read_word() {
        low <<= 32;
        if (position < len) low |= words[position++];
    }

    INLINE bool is_below(u32 share) const { return low < (range >> 16) * share; }

    INLINE void narrow(u32 start, u32 width) {
        u64 unit = range >> 16;
        low -= unit * start;
        range = unit * width;
        if (range >> 32 == 0) {
            read_word();
            range <<= 32;
        }
    }
};
