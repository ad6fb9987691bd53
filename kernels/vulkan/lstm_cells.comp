// Steps one layer's cells from its gates' products. Mirrors src/stage/lstm/cell.rs, from which
// src/gpu/vulkan/network.rs takes the constants and the table of sigmoids.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require

#include "int64.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint MULTIPLIER_BITS = 0;
layout(constant_id = 2) const int SUM_LIMIT = 1;
layout(constant_id = 3) const int CELL_LIMIT = 1;
layout(constant_id = 4) const int UNIT = 1;
// Four bits for each gate, the first lowest.
layout(constant_id = 5) const uint GAINS = 0;

layout(push_constant) uniform Step {
    uint lanes;
    uint hidden;
    // The units of all layers, and the first of this one.
    uint units;
    uint first_unit;
    // Places in the table. Each byte's set of offsets is `set_stride` after the one before.
    uint multipliers;
    uint offsets;
    uint set_stride;
};

layout(binding = 0) readonly buffer Products { int products[]; };
// It starts with the sigmoid of each sum from -SUM_LIMIT up.
layout(binding = 1) readonly buffer Table { int table[]; };
layout(binding = 2) readonly buffer Bytes { uint bytes[]; };
layout(binding = 3) buffer Cells { int cells[]; };
layout(binding = 4) writeonly buffer Outputs { uint outputs[]; };

int rounded(int value, uint bits) {
    return (value + (1 << (bits - 1))) >> bits;
}

int sigmoid(int sum) {
    return table[clamp(sum, -SUM_LIMIT, SUM_LIMIT - 1) + SUM_LIMIT];
}

int to_tanh(int sigmoid) {
    return 2 * sigmoid - 32768;
}

// A thread has four units, whose outputs make a word.
void main() {
    uint lane = gl_GlobalInvocationID.x / (hidden / 4), first = gl_GlobalInvocationID.x % (hidden / 4) * 4;
    if (lane >= lanes) {
        return;
    }
    uint set = offsets + (bytes[lane / 4] >> (lane % 4 * 8) & 0xFF) * set_stride;
    uint own = lane * units + first_unit + first, word = 0;
    for (uint unit = 0; unit < 4; unit++) {
        int gates[4];
        [[unroll]] for (uint gate = 0; gate < 4; gate++) {
            uint row = gate * hidden + first + unit;
            int sum = scale_widely(products[lane * 4 * hidden + row], table[multipliers + row], MULTIPLIER_BITS).x;
            gates[gate] = sigmoid((sum + table[set + row]) * int(GAINS >> (4 * gate) & 15));
        }
        int added = rounded(gates[0] * to_tanh(gates[2]), 19);
        int cell = clamp(rounded(gates[1] * cells[own + unit], 15) + added, -CELL_LIMIT, CELL_LIMIT);
        cells[own + unit] = cell;
        int shown = rounded(gates[3] * to_tanh(sigmoid(rounded(cell, 2))), 15);
        word |= (uint(rounded(shown * UNIT, 15)) & 0xFF) << (8 * unit);
    }
    outputs[own / 4] = word;
}
