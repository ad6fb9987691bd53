// Brings a stage of A or B from global memory, through registers, to shared memory. Whichever way
// the matrix is stored, it arrives as lines along the depth, with zeros beyond its edges.
#pragma once

#include "launch.cuh"

constexpr u32 QUADS = STAGE_BYTES / sizeof(uint4);

// TILE lines of QUADS quads, each of four words.
struct Stage {
    uint4 quads[TILE * QUADS];

    // The exclusive or spreads lines that are 8 apart over the banks, and keeps pairs of lines whole.
    INLINE uint4& quad(u32 line, u32 index) { return quads[(line * QUADS + index) ^ (line / 8)]; }

    INLINE u32& word(u32 line, u32 index) { return (&quad(line, index / 4).x)[index % 4]; }
};

// One thread's share of a stage: four runs of 8 adjacent bytes. `Bits` is as wide as an element.
//
// Stored by line, the runs are two words of each of four lines. Stored by depth, they hold one word
// of each of 8 lines, once they are transposed.
template <class Bits>
class Fetcher {
    static constexpr u32 SIZE = sizeof(Bits);
    static constexpr u32 RUNS = 4;
    static constexpr u32 PER_RUN = sizeof(uint2) / SIZE;
    static constexpr u32 PER_WORD = sizeof(u32) / SIZE;
    // Threads side by side in a stored row.
    static constexpr u32 ACROSS = 8;
    static constexpr u32 DOWN = THREADS / ACROSS;
    static_assert(RUNS * DOWN == TILE && ACROSS * sizeof(uint2) == STAGE_BYTES);
    static_assert(ACROSS * 8 == TILE && DOWN * sizeof(u32) == STAGE_BYTES);

    const Bits* matrix;
    u32 stride;
    bool is_by_line, is_aligned;
    // In stored rows and places within them: where the first run starts, and the matrix ends.
    u32 row, place, rows, places;
    uint2 runs[RUNS];

    static INLINE u32 across() { return threadIdx.x % ACROSS; }
    static INLINE u32 down() { return threadIdx.x / ACROSS; }

    INLINE u32 row_of(u32 run) const { return row + (is_by_line ? run * DOWN : run / SIZE); }
    INLINE u32 place_of(u32 run) const { return place + (is_by_line ? 0 : run % SIZE * PER_RUN); }

    INLINE const Bits* start_of(u32 run) const {
        return element(matrix, row_of(run) * stride + place_of(run));
    }

    // How many elements the matrix has from there on, in that row.
    INLINE i32 count_of(u32 run) const { return row_of(run) < rows ? places - place_of(run) : 0; }

    INLINE bool is_whole(u32 run) const { return is_aligned && count_of(run) >= i32(PER_RUN); }

    INLINE uint2 load_whole(u32 run) const { return *reinterpret_cast<const uint2*>(start_of(run)); }

    INLINE uint2 load_piecemeal(u32 run) const {
        const Bits* start = start_of(run);
        i32 count = count_of(run);
        u32 words[2] = {};
        if (count > 0) {
#pragma unroll
            for (i32 index = 0; index < PER_RUN; index++) {
                u32 bits = index < count ? start[index] : 0;
                words[index / PER_WORD] |= bits << (index % PER_WORD * 8 * SIZE);
            }
        }
        return {words[0], words[1]};
    }

    // Word `index` of the 8 elements that were loaded at one depth.
    INLINE u32 word_at(u32 depth, u32 index) const {
        const uint2& run = runs[depth * SIZE + index / 2];
        return index % 2 == 0 ? run.x : run.y;
    }

    INLINE u32 transposed_word(u32 line) const {
        u32 index = line / PER_WORD, part = line % PER_WORD;
        if constexpr (SIZE == 4) {
            return word_at(0, index);
        } else if constexpr (SIZE == 2) {
            return __byte_perm(word_at(0, index), word_at(1, index), part == 0 ? 0x5410 : 0x7632);
        } else {
            u32 pairs = part < 2 ? 0x5140 : 0x7362;
            u32 low = __byte_perm(word_at(0, index), word_at(1, index), pairs);
            u32 high = __byte_perm(word_at(2, index), word_at(3, index), pairs);
            return __byte_perm(low, high, part % 2 == 0 ? 0x5410 : 0x7632);
        }
    }

  public:
    static constexpr u32 DEPTH = STAGE_BYTES / SIZE;

    INLINE Fetcher(const Input& input, u32 batch, u32 first_line, u32 start, u32 end)
        : matrix(element(at<const Bits>(input.address), batch * input.batch_stride)),
          stride(input.stride),
          is_by_line(input.is_by_line),
          is_aligned((u32(input.address) + batch * input.batch_stride * SIZE | stride * SIZE) % 8 == 0),
          row(is_by_line ? first_line + down() : start + down() * PER_WORD),
          place(is_by_line ? start + across() * PER_RUN : first_line + across() * 8),
          rows(is_by_line ? input.lines : end),
          places(is_by_line ? end : input.lines) {}

    // Starts the loads of the next stage. Nothing waits for them before `put`.
    INLINE void fetch() {
        // No run lies further down or across than the last, so away from edges one test does for all.
        if (is_whole(RUNS - 1)) {
#pragma unroll
            for (u32 run = 0; run < RUNS; run++) {
                runs[run] = load_whole(run);
            }
        } else {
#pragma unroll
            for (u32 run = 0; run < RUNS; run++) {
                runs[run] = is_whole(run) ? load_whole(run) : load_piecemeal(run);
            }
        }
        row += is_by_line ? 0 : DEPTH;
        place += is_by_line ? DEPTH : 0;
    }

    INLINE void put(Stage& stage) const {
        if (is_by_line) {
#pragma unroll
            for (u32 run = 0; run < RUNS; run++) {
                reinterpret_cast<uint2&>(stage.word(down() + run * DOWN, across() * 2)) = runs[run];
            }
        } else {
#pragma unroll
            for (u32 line = 0; line < 8; line++) {
                stage.word(across() * 8 + line, down()) = transposed_word(line);
            }
        }
    }
};
