// The epilogue, for one element of C. Mirrors src/gemm/cpu/finish.rs.
#pragma once

#include "launch.cuh"

INLINE float times_logistic(float x, float argument) {
    constexpr float LOG2_E = 1.44269504f;
    return x / (1.0f + exp2f(-LOG2_E * argument));
}

// The named roundings keep the compiler from fusing, so that both paths to here give the same bits.
INLINE void finish(const Output& c, u32 index, u32 column, float sum) {
    // Twice the root of 2 / pi, since (1 + tanh(y)) / 2 is the logistic function of 2y.
    constexpr float GELU_SLOPE = 1.59576912f;
    constexpr float GELU_CUBIC = 0.044715f;

    float* out = element(at<float>(c.address), index);
    float x = __fmul_rn(__uint_as_float(c.alpha), sum), beta = __uint_as_float(c.beta);
    if (beta != 0.0f) {
        x = __fadd_rn(x, __fmul_rn(beta, *out));
    }
    if (c.bias != 0) {
        x = __fadd_rn(x, at<const float>(c.bias)[column]);
    }
    if (c.activation == RELU) {
        x = x < 0.0f ? 0.0f : x;
    } else if (c.activation != IDENTITY) {
        x = times_logistic(x, c.activation == GELU ? GELU_SLOPE * fmaf(GELU_CUBIC * x * x, x, x) : x);
    }
    *out = x;
}

// Without requantising, the multiplier is 1 and the shift 0.
INLINE void finish(const Output& c, u32 index, u32 column, i32 sum) {
    using i8 = signed char;
    using i64 = long long;

    i8* narrow = element(at<i8>(c.address), index);
    i32* wide = element(at<i32>(c.address), index);
    // Unsigned, so that it wraps.
    u32 total = c.alpha * sum;
    if (c.beta != 0) {
        total += c.beta * (c.is_narrow ? *narrow : *wide);
    }
    if (c.bias != 0) {
        total += at<const u32>(c.bias)[column];
    }
    i32 active = c.activation == RELU ? max(i32(total), 0) : i32(total);
    i64 scaled = (i64(active) * c.multiplier + (i64(1) << c.shift >> 1)) >> c.shift;
    i32 result;
    asm("cvt.sat.s32.s64 %0, %1;" : "=r"(result) : "l"(scaled));
    if (c.is_narrow) {
        *narrow = min(max(result, -128), 127);
    } else {
        *wide = result;
    }
}
