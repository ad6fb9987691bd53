// What the host tells a matrix product. Mirrors src/gemm/cuda/abi.rs.
#pragma once

#include "../common/device.cuh"

// A thread block makes a square of C with this side, taking in this much depth at a time.
constexpr u32 TILE = 64;
constexpr u32 STAGE_BYTES = 64;
constexpr u32 THREADS = 128;

// A or B, as lines along the depth: A's rows, or B's columns. Distances count elements.
struct Input {
    u64 address;
    u32 lines;
    u32 stride;
    u32 batch_stride;
    // Whether a stored row is a line, rather than one depth of every line.
    u32 is_by_line;
};

enum Activation : u32 { IDENTITY, RELU, GELU, SILU };

// C, and the epilogue on the way there.
struct Output {
    u64 address;
    // 0 if there is none.
    u64 bias;
    u32 stride;
    u32 batch_stride;
    // The bits of two sums.
    u32 alpha;
    u32 beta;
    Activation activation;
    i32 multiplier;
    u32 shift;
    // Whether C holds bytes, rather than sums.
    u32 is_narrow;
};

// Thread blocks along x take the tiles of each batch, and those along y the parts of the depth.
struct Product {
    Input a;
    Input b;
    Output c;
    u32 depth;
    // A multiple of a stage's depth.
    u32 part_depth;
    // From one part's C to the next one's.
    u32 part_stride;
    u32 unused;
};

// Adds up the parts of a product, each `count` sums with no gaps.
struct Reduction {
    u64 partial_sums;
    Output c;
    u32 rows;
    u32 columns;
    u32 count;
    u32 parts;
};
