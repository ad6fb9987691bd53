// Matrix products on tensor cores: `sums += A * B`, for matrices spread over a warp's registers.
//
// All 32 threads of the warp must reach a call together. Every shape is made of tiles of 8 rows,
// 8 columns and 16 bytes of depth. Of one tile, the thread with `g = fragment_line()` and
// `t = fragment_word()` holds:
//
//   A     word t of row g: depths 4t to 4t + 3 of bytes, or 2t and 2t + 1 of halves, lowest first
//   B     word t of column g, in the same way
//   sums  row g, at columns 2t and 2t + 1
//
// The order of depths is free so long as A and B agree on it. So a thread may load 16 adjacent
// bytes of its row and of its column, and spend one word of each on each of four products.
#pragma once

#include "device.cuh"

// For thread blocks of one dimension.
INLINE u32 fragment_line() { return threadIdx.x % WARP / 4; }
INLINE u32 fragment_word() { return threadIdx.x % 4; }

// The shapes of one tile, m8n8k16, for signed or unsigned bytes in A and in B. Sums wrap.
#define MMA_OF_BYTES(NAME, TYPES)                                                               \
    INLINE void NAME(i32 (&sums)[2], u32 a, u32 b) {                                            \
        asm volatile("mma.sync.aligned.m8n8k16.row.col.s32." TYPES ".s32 "                      \
                     "{%0, %1}, {%2}, {%3}, {%0, %1};"                                          \
                     : "+r"(sums[0]), "+r"(sums[1])                                             \
                     : "r"(a), "r"(b));                                                         \
    }

MMA_OF_BYTES(mma_s8_s8, "s8.s8")
MMA_OF_BYTES(mma_s8_u8, "s8.u8")
MMA_OF_BYTES(mma_u8_s8, "u8.s8")
MMA_OF_BYTES(mma_u8_u8, "u8.u8")

// The shapes of two tiles, m16n8k8: `upper` is rows 0 to 7 and `lower` rows 8 to 15. The rounding
// of the sums differs between devices.
#define MMA_OF_HALVES(NAME, TYPES)                                                              \
    INLINE void NAME(float (&upper)[2], float (&lower)[2], u32 a_upper, u32 a_lower, u32 b) {   \
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32." TYPES ".f32 "                      \
                     "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"                      \
                     : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])           \
                     : "r"(a_upper), "r"(a_lower), "r"(b));                                     \
    }

MMA_OF_HALVES(mma_f16, "f16.f16")

#if __CUDA_ARCH__ >= 800
MMA_OF_HALVES(mma_bf16, "bf16.bf16")

// Four tiles of signed bytes, m16n8k32. The factors' index is the half of the depth.
INLINE void mma_s8_s8(i32 (&upper)[2], i32 (&lower)[2], const u32 (&a_upper)[2],
                      const u32 (&a_lower)[2], const u32 (&b)[2]) {
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+r"(upper[0]), "+r"(upper[1]), "+r"(lower[0]), "+r"(lower[1])
                 : "r"(a_upper[0]), "r"(a_lower[0]), "r"(a_upper[1]), "r"(a_lower[1]), "r"(b[0]),
                   "r"(b[1]));
}
#endif
