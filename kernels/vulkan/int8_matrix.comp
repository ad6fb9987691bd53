#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#pragma use_vulkan_memory_model

#define INTEGERS 1
#define PER_WORD 4
#define Element int8_t
#include "gemm_matrix.glsl"
