// The matrix products that any device can run, and the reductions for those that are split.

#include "tile.cuh"

KERNEL multiply_i8(Product product) { multiply_tile<ByMma<ByteStep>>(product); }
KERNEL multiply_f16(Product product) { multiply_tile<ByMma<HalfStep<mma_f16>>>(product); }
KERNEL multiply_bf16(Product product) { multiply_tile<ByFma<u16>>(product); }
KERNEL multiply_f32(Product product) { multiply_tile<ByFma<u32>>(product); }

// One thread adds all the parts of a sum, first to last, so the result never depends on timing.
template <class Sum>
INLINE void reduce(const Reduction& reduction) {
    u32 index = blockIdx.x * THREADS + threadIdx.x;
    if (index >= reduction.count) {
        return;
    }
    const Sum* parts = at<const Sum>(reduction.partial_sums);
    Sum sum = parts[index];
    for (u32 part = 1; part < reduction.parts; part++) {
        sum += parts[part * reduction.count + index];
    }
    u32 line = index / reduction.columns, column = index % reduction.columns;
    u32 batch = line / reduction.rows, row = line % reduction.rows;
    const Output& c = reduction.c;
    finish(c, batch * c.batch_stride + row * c.stride + column, column, sum);
}

KERNEL reduce_i32(Reduction reduction) { reduce<i32>(reduction); }
KERNEL reduce_f32(Reduction reduction) { reduce<float>(reduction); }
