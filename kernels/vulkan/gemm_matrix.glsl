// Products on cooperative matrices. The including source defines Element.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_shader_subgroup_basic : require

#include "gemm_patch.glsl"

#define Left coopmat<Element, gl_ScopeSubgroup, TILE_M, TILE_K, gl_MatrixUseA>
#define Right coopmat<Element, gl_ScopeSubgroup, TILE_K, TILE_N, gl_MatrixUseB>
#define Sums coopmat<Sum, gl_ScopeSubgroup, TILE_M, TILE_N, gl_MatrixUseAccumulator>

// Which thread holds which element of a matrix is not known, so each tile leaves through here.
shared Sum leaving[SUBGROUPS_M * SUBGROUPS_N * TILE_M * TILE_N];

void subgroup_barrier() {
    controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared,
                   gl_SemanticsAcquireRelease | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible);
}

void main() {
    Patch own = own_patch();
    if (own.batch >= batches) {
        return;
    }
    uvec2 corner = corner_of(gl_SubgroupID);
    Sums sums[TILES_M * TILES_N];
    [[unroll]] for (uint tile = 0; tile < TILES_M * TILES_N; tile++) {
        sums[tile] = Sums(Sum(0));
    }
    for (uint k = 0; k < depth; k += STEP_WORDS * PER_WORD) {
        stage(own, k);
        [[dont_unroll]] for (uint word = 0; word < STEP_WORDS; word += TILE_K / PER_WORD) {
            Right rights[TILES_N];
            [[unroll]] for (uint n = 0; n < TILES_N; n++) {
                uint line = PATCH_M + corner.y + n * TILE_N;
                coopMatLoad(rights[n], staged, line * PITCH + word, PITCH, gl_CooperativeMatrixLayoutColumnMajor);
            }
            [[unroll]] for (uint m = 0; m < TILES_M; m++) {
                Left left;
                uint line = corner.x + m * TILE_M;
                coopMatLoad(left, staged, line * PITCH + word, PITCH, gl_CooperativeMatrixLayoutRowMajor);
                [[unroll]] for (uint n = 0; n < TILES_N; n++) {
                    sums[m * TILES_N + n] = coopMatMulAdd(left, rights[n], sums[m * TILES_N + n]);
                }
            }
        }
    }
    // One copy of the epilogue serves all. The sums stay in registers, as no index of theirs varies.
    uint room = gl_SubgroupID * TILE_M * TILE_N;
    [[dont_unroll]] for (uint tile = 0; tile < TILES_M * TILES_N; tile++) {
        [[unroll]] for (uint other = 0; other < TILES_M * TILES_N; other++) {
            if (other == tile) {
                coopMatStore(sums[other], leaving, room, TILE_N, gl_CooperativeMatrixLayoutRowMajor);
            }
        }
        subgroup_barrier();
        uvec2 first = uvec2(own.row, own.column) + corner + uvec2(tile / TILES_N * TILE_M, tile % TILES_N * TILE_N);
        [[dont_unroll]] for (uint at = gl_SubgroupInvocationID; at < TILE_M * TILE_N; at += SUBGROUP_SIZE) {
            finish(own.batch, first.x + at / TILE_N, first.y + at % TILE_N, leaving[room + at]);
        }
        subgroup_barrier();
    }
}
