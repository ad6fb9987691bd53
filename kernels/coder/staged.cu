// The kernels of wide blocks that have stages: two coders for each row of model.cuh, named by its
// id, and two that serve all rows. The LSTM's recurrence is in lstm/.

#include "blend.cuh"
#include "lane.cuh"
#include "update_stages.cuh"

// Codes the byte at `step.launch.from` of every lane.
template <class Row, class Stream>
INLINE void code_step(const Step& step) {
    const Launch& launch = step.launch;
    __shared__ BlockState block;
    __shared__ StagedBlock staged;
    copy_to_shared<u64>(block, block_of(launch));
    copy_to_shared<u64>(staged, staged_block_of(step));
    const RowLookups<Row>& lookups = share_lookups<Row>(launch);

    u32 lane = (blockIdx.x * blockDim.x + threadIdx.x) / Row::TILE_THREADS;
    // No lane of a warp is longer than its first.
    if (launch.from >= length_of(block, lane - lane % (WARP / Row::TILE_THREADS))) return;
    u32 len = length_of(block, lane);
    bool is_live = launch.from < len;

    using Stages = Blend<Row::TILE_THREADS>;
    Stages blend(step, staged, lookups, lane, state_of(block, lane).history, is_live);
    LaneCoder<Row, Stream, Stages> coder(launch, lookups, block, lane, &blend);
    coder.code_byte(launch.from, is_live);
    if (!is_live) return;
    blend.finish();
    coder.save(len == launch.to);
}

#define KERNEL extern "C" __global__ void
#define CODER KERNEL __launch_bounds__(THREADS, RESIDENT_STAGED_THREAD_BLOCKS)

#define KERNELS_OF_ROW(ID)                                                     \
    CODER encode_staged_##ID(Step step) { code_step<Row##ID, Encoder>(step); } \
    CODER decode_staged_##ID(Step step) { code_step<Row##ID, Decoder>(step); }

FOR_EACH_ROW(KERNELS_OF_ROW)

KERNEL seed_stages(Step step) { seed_block_stages(step); }
KERNEL update_stages(Step step) { update_block_stages(step); }
