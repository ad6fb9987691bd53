// The patch of C that a workgroup makes, and the lines of A and B that it stages for that.

#include "gemm_launch.glsl"
#include "gemm_read.glsl"
#include "gemm_finish.glsl"

const uint THREADS = SUBGROUP_SIZE * SUBGROUPS_M * SUBGROUPS_N;
const uint PATCH_M = SUBGROUPS_M * TILES_M * TILE_M;
const uint PATCH_N = SUBGROUPS_N * TILES_N * TILE_N;
const uint PITCH = STEP_WORDS + PADDING_WORDS;

// A's lines, then B's.
shared uint staged[(PATCH_M + PATCH_N) * PITCH];

struct Patch {
    uint batch;
    uint row;
    uint column;
};

// The grid has two dimensions only because one is limited. Its last workgroups may have no batch.
Patch own_patch() {
    uint number = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    uint down = (a.lines + PATCH_M - 1) / PATCH_M, along = (b.lines + PATCH_N - 1) / PATCH_N;
    return Patch(number / along / down, number / along % down * PATCH_M, number % along * PATCH_N);
}

// Where in the patch a subgroup's first tile lies.
uvec2 corner_of(uint subgroup) {
    return uvec2(subgroup / SUBGROUPS_N * TILES_M * TILE_M, subgroup % SUBGROUPS_N * TILES_N * TILE_N);
}

void stage_lines(bool is_b, Input from, uint batch, uint first, uint count, uint k) {
    [[dont_unroll]] for (uint at = gl_LocalInvocationIndex; at < count * STEP_WORDS; at += THREADS) {
        uint line = at / STEP_WORDS, word = at % STEP_WORDS;
        staged[((is_b ? PATCH_M : 0) + line) * PITCH + word] =
            staged_word(is_b, from, batch, first + line, k + word * PER_WORD);
    }
}

// Replaces what is staged with the step that starts at depth `k`.
void stage(Patch own, uint k) {
    barrier();
    stage_lines(false, a, own.batch, own.row, PATCH_M, k);
    stage_lines(true, b, own.batch, own.column, PATCH_N, k);
    barrier();
}
