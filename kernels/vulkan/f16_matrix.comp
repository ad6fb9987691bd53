#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#pragma use_vulkan_memory_model

#define INTEGERS 0
#define PER_WORD 2
#define Element float16_t
#include "gemm_matrix.glsl"
