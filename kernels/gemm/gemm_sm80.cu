// The matrix products for which compute capability 8.0 has better instructions than gemm.cu uses.

#include "tile.cuh"

KERNEL multiply_i8_sm80(Product product) { multiply_tile<ByMma<ByteStep>>(product); }
KERNEL multiply_bf16_sm80(Product product) { multiply_tile<ByMma<HalfStep<mma_bf16>>>(product); }
