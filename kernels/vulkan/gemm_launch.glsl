// What a product is told. Mirrors src/gemm/vulkan/abi.rs.
//
// The including source defines INTEGERS as 0 or 1, and PER_WORD: how many elements of a line one
// word of shared memory holds.

#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_memory_scope_semantics : require

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint SUBGROUP_SIZE = 32;
// A workgroup is a grid of subgroups. Each has a grid of tiles, which it sums in registers.
layout(constant_id = 2) const uint SUBGROUPS_M = 1;
layout(constant_id = 3) const uint SUBGROUPS_N = 1;
layout(constant_id = 4) const uint TILES_M = 1;
layout(constant_id = 5) const uint TILES_N = 1;
// A tile is one cooperative matrix, or else has one element for each thread.
layout(constant_id = 6) const uint TILE_M = 16;
layout(constant_id = 7) const uint TILE_N = 16;
layout(constant_id = 8) const uint TILE_K = 16;
// The words of each line that are staged at a time, and the unused ones after them.
layout(constant_id = 9) const uint STEP_WORDS = 16;
layout(constant_id = 10) const uint PADDING_WORDS = 0;
layout(constant_id = 11) const uint FORMAT = 0;
// Whether every line of both inputs is a run of whole words.
layout(constant_id = 12) const bool IS_ALIGNED = false;
// Whether sums are stored as they are.
layout(constant_id = 13) const bool IS_PLAIN = false;

// With Q4_K, A is F16.
const uint F32 = 0, BF16 = 1, F16 = 2, Q4_K = 3, I8 = 4;
const uint IDENTITY = 0, RELU = 1, GELU = 2, SILU = 3;

// The lines of A are its rows, and those of B its columns. Distances count elements.
struct Input {
    uint start;
    uint lines;
    uint line_stride;
    uint depth_stride;
    uint batch_stride;
};

struct Output {
    uint start;
    uint stride;
    uint batch_stride;
    uint has_bias;
    uint bias_start;
    // The bits of a sum's type.
    uint alpha;
    uint beta;
    uint activation;
    int multiplier;
    uint shift;
    // Whether C is int8.
    uint is_narrow;
};

layout(push_constant) uniform Product {
    Input a;
    Input b;
    Output c;
    uint depth;
    uint batches;
};

layout(binding = 0) readonly buffer A { uint a_words[]; };
layout(binding = 1) readonly buffer B { uint b_words[]; };
layout(binding = 2) buffer C { uint c_words[]; };
layout(binding = 3) readonly buffer Bias { uint bias_words[]; };

#if INTEGERS
#define Sum int
#else
#define Sum float
#endif
