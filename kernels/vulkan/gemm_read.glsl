// Reads the inputs, in the form in which they are staged.

uint word_of(bool is_b, uint index) {
    return is_b ? b_words[index] : a_words[index];
}

// Element `index` of a buffer whose elements have this many bits.
uint bits_of(bool is_b, uint index, uint bits) {
    uint per_word = 32 / bits;
    return bitfieldExtract(word_of(is_b, index / per_word), int(index % per_word * bits), int(bits));
}

#if !INTEGERS
// unpackHalf2x16 may flush subnormals to zero, and Q4_K's scales are often that small.
float widen_half(uint bits) {
    float subnormal = float(bits & 0x3FF) / 16777216.0;
    return (bits & 0x7C00) != 0 ? unpackHalf2x16(bits).x : (bits & 0x8000) != 0 ? -subnormal : subnormal;
}

// Mirrors src/gemm/vulkan/q4k.rs, which describes the layout.
float q4k_weight(uint index) {
    const uint BLOCK_WORDS = 36;
    uint block = index / 256 * BLOCK_WORDS, group = index / 32 % 8;
    uint factors = b_words[block], place = group % 4 * 8;
    uint scale = b_words[block + 1] >> place & 0xFF, least = b_words[block + 2] >> place & 0xFF;
    uint late = b_words[block + 3] >> place & 0xFF;
    scale = group < 4 ? scale & 63 : scale >> 6 << 4 | late & 15;
    least = group < 4 ? least & 63 : least >> 6 << 4 | late >> 4;
    uint pairs = b_words[block + 4 + group / 2 * 8 + index % 32 / 4];
    uint level = pairs >> (index % 4 * 8 + group % 2 * 4) & 15;
    return widen_half(factors & 0xFFFF) * float(scale) * float(level) - widen_half(factors >> 16) * float(least);
}
#endif

uint staged_element(bool is_b, uint index) {
#if INTEGERS
    return bits_of(is_b, index, 8);
#elif PER_WORD == 2
    return is_b && FORMAT == Q4_K ? packHalf2x16(vec2(q4k_weight(index), 0)) : bits_of(is_b, index, 16);
#else
    if (FORMAT == F32) {
        return word_of(is_b, index);
    }
    if (FORMAT == BF16) {
        return bits_of(is_b, index, 16) << 16;
    }
    return floatBitsToUint(is_b && FORMAT == Q4_K ? q4k_weight(index) : widen_half(bits_of(is_b, index, 16)));
#endif
}

// The word of a line that starts at depth `k`. A line past the last repeats it, and its sums are
// dropped. Past its end, a line is zeros.
uint staged_word(bool is_b, Input from, uint batch, uint line, uint k) {
    uint start = from.start + batch * from.batch_stride + min(line, from.lines - 1) * from.line_stride;
    if (IS_ALIGNED && PER_WORD > 1 && !(is_b && FORMAT == Q4_K)) {
        return k < depth ? word_of(is_b, (start + k) / PER_WORD) : 0;
    }
    uint word = 0;
    [[unroll]] for (uint at = 0; at < PER_WORD; at++) {
        if (k + at < depth) {
            word |= staged_element(is_b, start + (k + at) * from.depth_stride) << (at * 32 / PER_WORD);
        }
    }
    return word;
}
