// Products for any device: each thread sums one element of each of its subgroup's tiles.
//
// A subgroup here is only a run of threads, so the device's own may have any size.

#include "gemm_patch.glsl"

Sum add_product(Sum sum, uint left, uint right) {
#if INTEGERS
    return sum + dotPacked4x8EXT(int(left), int(right));
#else
    return fma(uintBitsToFloat(left), uintBitsToFloat(right), sum);
#endif
}

void main() {
    Patch own = own_patch();
    if (own.batch >= batches) {
        return;
    }
    uint member = gl_LocalInvocationIndex % SUBGROUP_SIZE;
    uvec2 first = corner_of(gl_LocalInvocationIndex / SUBGROUP_SIZE) + uvec2(member / TILE_N, member % TILE_N);
    Sum sums[TILES_M * TILES_N];
    [[unroll]] for (uint tile = 0; tile < TILES_M * TILES_N; tile++) {
        sums[tile] = Sum(0);
    }
    for (uint k = 0; k < depth; k += STEP_WORDS * PER_WORD) {
        stage(own, k);
        [[dont_unroll]] for (uint word = 0; word < STEP_WORDS; word++) {
            uint rights[TILES_N];
            [[unroll]] for (uint n = 0; n < TILES_N; n++) {
                rights[n] = staged[(PATCH_M + first.y + n * TILE_N) * PITCH + word];
            }
            [[unroll]] for (uint m = 0; m < TILES_M; m++) {
                uint left = staged[(first.x + m * TILE_M) * PITCH + word];
                [[unroll]] for (uint n = 0; n < TILES_N; n++) {
                    sums[m * TILES_N + n] = add_product(sums[m * TILES_N + n], left, rights[n]);
                }
            }
        }
    }
    // One copy of the epilogue serves all. The sums stay in registers, as no index of theirs varies.
    [[dont_unroll]] for (uint tile = 0; tile < TILES_M * TILES_N; tile++) {
        Sum sum = sums[0];
        [[unroll]] for (uint other = 1; other < TILES_M * TILES_N; other++) {
            sum = other == tile ? sums[other] : sum;
        }
        uvec2 at = first + uvec2(tile / TILES_N * TILE_M, tile % TILES_N * TILE_N);
        finish(own.batch, own.row + at.x, own.column + at.y, sum);
    }
}
