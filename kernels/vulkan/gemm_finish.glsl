// The epilogue, for one element of C. Mirrors src/gemm/cpu/finish.rs.

#if INTEGERS
#include "int64.glsl"

void finish_at(uint index, uint column, int sum) {
    if (IS_PLAIN) {
        c_words[index] = sum;
        return;
    }
    // Other threads own the other bytes of an int8 C's word, so this one is swapped atomically.
    uint place = index % 4 * 8;
    int old = 0;
    if (c.is_narrow != 0) {
        old = bitfieldExtract(int(atomicAnd(c_words[index / 4], ~(0xFFu << place))), int(place), 8);
    } else if (c.beta != 0) {
        old = int(c_words[index]);
    }
    int total = int(c.alpha) * sum + int(c.beta) * old;
    if (c.has_bias != 0) {
        total += int(bias_words[c.bias_start + column]);
    }
    ivec2 scaled = scale_widely(c.activation == RELU ? max(total, 0) : total, c.multiplier, c.shift);
    int result = scaled.y == scaled.x >> 31 ? scaled.x : scaled.y >> 31 ^ 0x7FFFFFFF;
    if (c.is_narrow != 0) {
        atomicOr(c_words[index / 4], (uint(clamp(result, -128, 127)) & 0xFF) << place);
    } else {
        c_words[index] = result;
    }
}
#else
// Vulkan says nothing of a division by more than 2^126.
float times_logistic(float x, float argument) {
    return x / (1.0 + exp(min(-argument, 80.0)));
}

void finish_at(uint index, uint column, float sum) {
    // Twice the root of 2 / pi, since (1 + tanh(y)) / 2 is the logistic function of 2y.
    const float GELU_SLOPE = 1.59576912, GELU_CUBIC = 0.044715;
    float x = sum;
    if (!IS_PLAIN) {
        x *= uintBitsToFloat(c.alpha);
        if (uintBitsToFloat(c.beta) != 0.0) {
            x += uintBitsToFloat(c.beta) * uintBitsToFloat(c_words[index]);
        }
        if (c.has_bias != 0) {
            x += uintBitsToFloat(bias_words[c.bias_start + column]);
        }
        if (c.activation == RELU) {
            x = x < 0.0 ? 0.0 : x;
        } else if (c.activation != IDENTITY) {
            x = times_logistic(x, c.activation == GELU ? GELU_SLOPE * (x + GELU_CUBIC * x * x * x) : x);
        }
    }
    c_words[index] = floatBitsToUint(x);
}
#endif

void finish(uint batch, uint row, uint column, Sum sum) {
    if (row < a.lines && column < b.lines) {
        finish_at(c.start + batch * c.batch_stride + row * c.stride + column, column, sum);
    }
}
