// The kernels of the wide plan: six for each row of model.cuh, named by its id, and `gather`.

#include "absorb.cuh"
#include "lane.cuh"
#include "replay.cuh"
#include "seed.cuh"

#define KERNEL extern "C" __global__ void
#define CODER KERNEL __launch_bounds__(THREADS, RESIDENT_THREAD_BLOCKS)

#define KERNELS_OF_ROW(ID)                                                     \
    CODER encode_##ID(Launch launch) { code_lanes<Row##ID, Encoder>(launch); } \
    CODER decode_##ID(Launch launch) { code_lanes<Row##ID, Decoder>(launch); } \
    KERNEL seed_##ID(Launch launch) { seed_weights<Row##ID>(launch); }         \
    KERNEL replay_##ID(Launch launch) { replay_lanes<Row##ID>(launch); }       \
    KERNEL repair_##ID(Launch launch) { repair_pass<Row##ID>(launch); }        \
    KERNEL add_##ID(Launch launch) { add_pass<Row##ID>(launch); }

FOR_EACH_ROW(KERNELS_OF_ROW)

// Copies segment y of stream x to its place among the others, so that no slack is downloaded.
KERNEL gather(Gather launch) {
    Span span = at<const Span>(launch.spans)[blockIdx.x];
    u32* destination = at<u32>(at<const u64>(launch.destinations)[blockIdx.x]);
    u32 start = blockIdx.y * GATHER_WORDS, end = min(start + GATHER_WORDS, u32(span.len));
    for (u32 index = start + threadIdx.x; index < end; index += THREADS) {
        destination[index] = at<const u32>(span.address)[index];
    }
}
