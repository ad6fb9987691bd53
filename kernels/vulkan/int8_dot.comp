#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_integer_dot_product : require

#define INTEGERS 1
#define PER_WORD 4
#include "gemm_dot.glsl"
