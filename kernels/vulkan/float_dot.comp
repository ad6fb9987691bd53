#version 460
#extension GL_GOOGLE_include_directive : require

// Every format is staged as f32.
#define INTEGERS 0
#define PER_WORD 1
#include "gemm_dot.glsl"
