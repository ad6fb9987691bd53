// How a warp multiplies its square of a stage, with the sums in registers.
//
// A thread has four rows, 8 apart from `fragment_line()`, and four pairs of adjacent columns. Each
// method gives the types, where a thread's pairs lie, and `add`, which takes in one stage.
#pragma once

#include "../common/mma.cuh"
#include "stage.cuh"

constexpr u32 WARP_TILE = 32;
constexpr u32 STRIPS = WARP_TILE / 8;
static_assert((TILE / WARP_TILE) * (TILE / WARP_TILE) * WARP == THREADS);

template <class Sum>
using Sums = Sum[STRIPS][STRIPS][2];

struct Quad {
    u32 words[4];

    Quad() = default;
    INLINE Quad(uint4 quad) : words{quad.x, quad.y, quad.z, quad.w} {}
};

// On tensor cores. `Step::add` takes the quads of two strips of rows and one strip of columns.
template <class Step>
struct ByMma {
    using Bits = typename Step::Bits;
    using Sum = typename Step::Sum;
    static_assert(QUADS == 4, "the four threads of a line take a quad each");

    static INLINE u32 column(u32 pair) { return pair * 8 + fragment_word() * 2; }

    static INLINE void add(Sums<Sum>& sums, Stage& a, u32 first_row, Stage& b, u32 first_column) {
        Quad rows[STRIPS];
#pragma unroll
        for (u32 strip = 0; strip < STRIPS; strip++) {
            rows[strip] = a.quad(first_row + strip * 8 + fragment_line(), fragment_word());
        }
#pragma unroll
        for (u32 pair = 0; pair < STRIPS; pair++) {
            Quad column = b.quad(first_column + pair * 8 + fragment_line(), fragment_word());
#pragma unroll
            for (u32 strip = 0; strip < STRIPS; strip += 2) {
                Step::add(sums[strip][pair], sums[strip + 1][pair], rows[strip].words,
                          rows[strip + 1].words, column.words);
            }
        }
    }
};

struct ByteStep {
    using Bits = u8;
    using Sum = i32;

    static INLINE void add(i32 (&upper)[2], i32 (&lower)[2], const u32* a_upper, const u32* a_lower,
                           const u32* b) {
#if __CUDA_ARCH__ >= 800
#pragma unroll
        for (u32 word = 0; word < 4; word += 2) {
            mma_s8_s8(upper, lower, {a_upper[word], a_upper[word + 1]},
                      {a_lower[word], a_lower[word + 1]}, {b[word], b[word + 1]});
        }
#else
#pragma unroll
        for (u32 word = 0; word < 4; word++) {
            mma_s8_s8(upper, a_upper[word], b[word]);
            mma_s8_s8(lower, a_lower[word], b[word]);
        }
#endif
    }
};

template <void MMA(float (&)[2], float (&)[2], u32, u32, u32)>
struct HalfStep {
    using Bits = u16;
    using Sum = float;

    static INLINE void add(float (&upper)[2], float (&lower)[2], const u32* a_upper,
                           const u32* a_lower, const u32* b) {
#pragma unroll
        for (u32 word = 0; word < 4; word++) {
            MMA(upper, lower, a_upper[word], a_lower[word], b[word]);
        }
    }
};

// By fused multiply-adds, in the order of depth: `f32` for 32 bits, and `bf16` for 16.
template <class ElementBits>
struct ByFma {
    using Bits = ElementBits;
    using Sum = float;

    // Threads that read columns 8 apart use different banks.
    static INLINE u32 column(u32 pair) { return fragment_word() * 8 + pair * 2; }

    static INLINE float value(const Quad& quad, u32 depth) {
        if constexpr (sizeof(Bits) == 4) {
            return __uint_as_float(quad.words[depth]);
        } else {
            u32 word = quad.words[depth / 2];
            return __uint_as_float(depth % 2 == 0 ? word << 16 : word & 0xFFFF0000);
        }
    }

    static INLINE void add(Sums<float>& sums, Stage& a, u32 first_row, Stage& b, u32 first_column) {
#pragma unroll 1
        for (u32 index = 0; index < QUADS; index++) {
            Quad rows[STRIPS];
#pragma unroll
            for (u32 strip = 0; strip < STRIPS; strip++) {
                rows[strip] = a.quad(first_row + strip * 8 + fragment_line(), index);
            }
#pragma unroll
            for (u32 own = 0; own < 2 * STRIPS; own++) {
                Quad factors = b.quad(first_column + column(0) + own, index);
#pragma unroll
                for (u32 depth = 0; depth < sizeof(Quad) / sizeof(Bits); depth++) {
#pragma unroll
                    for (u32 strip = 0; strip < STRIPS; strip++) {
                        float& sum = sums[strip][own / 2][own % 2];
                        sum = fmaf(value(rows[strip], depth), value(factors, depth), sum);
                    }
                }
            }
        }
    }
};
