// What a lane remembers of its past, and how that picks a bucket.
// Mirrors crates/mixing/src/model/context.rs.
#pragma once

#include "../common/model.cuh"

// A hash in halves, since a slot comes from the high one alone.
struct Hash {
    u32 high;
    u32 low;

    // The place in a table of 2^(32 - shift) entries.
    INLINE u32 slot(u32 shift) const { return high >> shift; }

    INLINE u32 check() const { return __funnelshift_r(low, high, CHECK_SHIFT) & 0xFFFF; }

    INLINE Hash flipped(u32 flips, u32 shift) const {
        static_assert(CHECK_SHIFT <= 24, "the check's flips must stay in the low half");
        return {high ^ flips << shift, low ^ flips << CHECK_SHIFT};
    }
};

struct History {
    u64 bytes;
    u64 older;
    u32 folded;
    u32 shapes;
    u32 word;
    u32 last_word;
    u32 stem;
    u32 last_stem;
    u32 punctuation;

    static INLINE u32 extend(u32 hash, u32 byte) { return (hash + byte + 1) * WORD_MULTIPLIER; }

    INLINE void push(u32 byte, const Lookups& lookups) {
        u32 shape = lookups.shapes[byte], small = lookups.small_letters[byte];
        bool in_word = shape != 0, word_ended = !in_word && word != 0;
        bool stem_is_full = stem >> (8 * (STEM_LEN - 1)) != 0;
        older = older << 8 | bytes >> 56;
        bytes = bytes << 8 | byte;
        folded = folded << 8 | small;
        shapes = shapes << 2 | shape;
        last_word = word_ended ? word : last_word;
        last_stem = word_ended ? stem : last_stem;
        word = in_word ? extend(word, small) : 0;
        stem = !in_word ? 0 : stem_is_full ? stem : stem << 8 | small;
        punctuation = byte == '\n' ? 0 : in_word ? punctuation : extend(punctuation, byte);
    }

    // Only the parts that a row reads. Saving no others lets the compiler drop their upkeep.
    template <class Row>
    INLINE History used_by() const {
        constexpr bool FOLDED = inputs_from<Row>(Source::Folded) != 0;
        constexpr bool SHAPE = inputs_from<Row>(Source::Shape) != 0;
        constexpr bool STEM = inputs_from<Row>(Source::Stem) != 0;
        constexpr bool PAIR = inputs_from<Row>(Source::WordPair) != 0;
        constexpr bool FIELD = inputs_from<Row>(Source::Field) != 0;
        History used = *this;
        if (!FOLDED) used.folded = 0;
        if (!SHAPE) used.shapes = 0;
        if (!STEM) used.stem = used.last_stem = 0;
        if (!PAIR) used.last_word = 0;
        if (!FIELD) used.punctuation = 0;
        return used;
    }

    // The hash of a context or a match model. It selects rather than branches, so that all the
    // threads hash at once. `predicted` is 256 plus the first match's byte, or 0.
    template <class Row>
    INLINE Hash hash(const Input& input, u32 number, u32 predicted) const {
        u32 last = u32(bytes) & 255, this_word = word + last;
        auto with_word = [&](u32 other) { return u64(this_word) << 32 | other; };
        u64 key = (bytes & input.mask) ^ (older & input.older_mask) * INPUT_SALT;
        if (is_from<Row, Source::Predicted>(number)) key = key << 9 | predicted;
        if (is_from<Row, Source::Folded>(number)) key = folded;
        if (is_from<Row, Source::Shape>(number)) key = (shapes & u32(input.mask)) << 8 | last;
        if (is_from<Row, Source::Word>(number)) key = this_word;
        if (is_from<Row, Source::Stem>(number)) key = with_word(last_stem);
        if (is_from<Row, Source::WordPair>(number)) key = with_word(last_word);
        if (is_from<Row, Source::Field>(number)) key = with_word(punctuation);
        // With no prior a context's salt is its number, and saying so saves a register.
        u64 salt = held_inputs<Row>() != 0 ? INPUT_SALT * input.salt
                   : number < Row::CONTEXTS ? INPUT_SALT * number
                                            : 0;
        u64 product = (key + salt) * HASH_MULTIPLIER;
        return {u32(product >> 32), u32(product)};
    }
};
