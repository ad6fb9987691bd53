// Written by src/gpu/cuda/header.rs. To renew it, run kernels/build.sh.
#pragma once

#include "row.cuh"

constexpr u64 HASH_MULTIPLIER = 0x9E3779B97F4A7C15;
constexpr u64 INPUT_SALT = 0xD1B54A32D192ED03;
constexpr u32 TOTAL = 0x10000;
constexpr u32 CHECK_SHIFT = 0x18;
constexpr u32 WORD_MULTIPLIER = 0x2F0B4C47;
constexpr u32 STEM_LEN = 0x3;
constexpr u32 VERIFY_LEN = 0x20;
constexpr u32 MISS_LIMIT = 0x8;
constexpr u32 LOYALTY = 0x4;
constexpr u32 LONG_MATCH = 0x100;
constexpr u32 MAX_MATCHES = 0x4;
constexpr u32 MAX_INPUTS = 0x10;
constexpr u32 COUNT_CAP = 0xFE;
constexpr u32 COUNT_LIMIT = 0x7F;
constexpr u32 OLD_COUNT_BITS = 0x80;
constexpr u32 SILENT_BUCKET = 0x10;
constexpr u32 BIAS_BUCKET = 0x11;
constexpr u32 RATE_DECAY_BITS = 0xE;
constexpr u32 SHARED_DAMPING = 0x32;
constexpr u32 GRADIENT_SHIFT = 0x3;
constexpr u32 WEIGHTS_PER_CHOICE = 0x100;
constexpr i32 SHARED_STEP = 0x384;
constexpr i32 GRADIENT_CAP = 0x1FFF;
constexpr u32 THREADS = 0x80;
constexpr u32 RESIDENT_THREAD_BLOCKS = 0x4;
constexpr u32 LANE_STATE_BYTES = 0xD0;
constexpr u32 GATHER_WORDS = 0x8000;
constexpr u32 STEP_COUNT = 0x111;
// The grade of each confidence of a match, in two bits.
constexpr u32 GRADES = 0xFFFA9554;

struct Launch {
    u64 blocks;
    u64 lookups;
    u64 fixed_buckets;
    u32 wave_number;
    u32 wave_start;
    u32 wave_end;
    u32 earlier;
    u32 from;
    u32 to;
};

struct BlockState {
    u64 text;
    u64 spans;
    u64 lane_states;
    u64 alphabets;
    u64 first_weights;
    u64 held_buckets;
    u64 held_text;
    u64 own_weights;
    u64 shared_weights;
    u64 gradients;
    u64 energies;
    u64 updates;
    u64 inserts[16];
    u64 tables[16];
    u32 table_bits[16];
    u32 len;
    u32 lanes;
    u32 lane_len;
    u32 lane_bits;
    u32 longest_chunk;
    u32 gradient_stride;
    u32 held_bits;
    u32 held_text_len;
    u32 seeds;
    u32 padding;
};

struct Span {
    u64 address;
    u64 len;
};

struct Gather {
    u64 spans;
    u64 destinations;
};

struct Step {
    Launch launch;
    u64 blocks;
    u64 first_nodes;
    u64 first_head;
    u64 head_biases;
    u64 features;
    u32 units;
    u32 features_len;
    i32 dither;
    u32 embed_columns;
};

struct StagedBlock {
    u64 blend_weights;
    u64 gradients;
    u64 embed_table;
    u64 embed_nodes;
    u64 head;
    u32 embed_bits;
    u32 first_lane;
};

struct StageGradient {
    i32 sum[16];
    i32 change[16];
    i32 embed_errors[8];
    i32 head_errors[8];
    u32 slots[10];
    u32 byte;
};

struct LstmLaunch {
    u64 weights;
    u64 multipliers;
    u64 offsets;
    u64 sigmoid;
    u64 texts;
    u64 outputs;
    u64 cells;
    u64 arrivals;
    u32 slots;
    u32 lanes;
    u32 hidden;
    u32 layers;
    u32 from;
    u32 to;
    u32 diagonal;
    u32 padding;
};

struct LaneText {
    u64 address;
    u32 len;
    u32 padding;
};

struct Lookups {
    u32 segments[512];
    u8 confidences[256];
    u8 strengths[512];
    u8 shapes[256];
    u8 small_letters[256];
    u8 count_logs[256];
    u8 flips[32];
    u8 match_confidences[2080];
};

struct Row6 {
    static constexpr u32 ADAPTIVE = 1;
    static constexpr u32 LEARNED = 4;
    static constexpr u32 CONTEXTS = 5;
    static constexpr u32 MATCHES = 2;
    static constexpr u32 INPUTS = 8;
    static constexpr u32 MOST_STEPS = 3;
    static constexpr u32 TILE_THREADS = 8;
    static constexpr u32 EVIDENCE_TABLES = 3;
    static constexpr u32 SHARED_SETS = 3;
    static constexpr u32 SHARED_CHOICES = 353;
    static constexpr u32 OWN_SETS = 1;
    static constexpr u32 OWN_CHOICES = 8;
    static constexpr u32 FIRST_RATE = 2000;
    static constexpr u32 LAST_RATE = 1500;
    static constexpr u32 SKIP_SHARE = 64500;
    static constexpr u32 COUNT_SHARE = 61500;

    static INLINE constexpr Input input(u32 number) {
        if (number == 0) return {Source::Bytes, 0xFF, 0, 0, 0, 0, false, false};
        if (number == 1) return {Source::Predicted, 0xFFFF, 0, 1, 0, 1, true, false};
        if (number == 2) return {Source::Bytes, 0xFFFFFFFF, 0, 1, 0, 2, true, false};
        if (number == 3) return {Source::Word, 0x0, 0, 1, 0, 3, true, false};
        if (number == 4) return {Source::Field, 0x0, 0, 1, 0, 4, true, false};
        if (number == 5) return {Source::Match, 0xFFFFFFFFFFFFFFFF, 0xFFFFFFFF, 2, 12, 0, true, false};
        if (number == 6) return {Source::Match, 0xFFFFFFFF, 0x0, 2, 4, 0, false, false};
        return {Source::Bias, 0, 0, 2, 0, 0, true, false};
    }

    static INLINE constexpr WeightSet weight_set(u32 number) {
        if (number == 0) return {Selector::Confidence, 0};
        if (number == 1) return {Selector::Hits, 32};
        if (number == 2) return {Selector::PreviousByte, 80};
        return {Selector::Match, 0};
    }
};

struct Row7 {
    static constexpr u32 ADAPTIVE = 2;
    static constexpr u32 LEARNED = 7;
    static constexpr u32 CONTEXTS = 9;
    static constexpr u32 MATCHES = 3;
    static constexpr u32 INPUTS = 13;
    static constexpr u32 MOST_STEPS = 3;
    static constexpr u32 TILE_THREADS = 16;
    static constexpr u32 EVIDENCE_TABLES = 3;
    static constexpr u32 SHARED_SETS = 3;
    static constexpr u32 SHARED_CHOICES = 385;
    static constexpr u32 OWN_SETS = 1;
    static constexpr u32 OWN_CHOICES = 8;
    static constexpr u32 FIRST_RATE = 2000;
    static constexpr u32 LAST_RATE = 1500;
    static constexpr u32 SKIP_SHARE = 65200;
    static constexpr u32 COUNT_SHARE = 64500;

    static INLINE constexpr Input input(u32 number) {
        if (number == 0) return {Source::Bytes, 0xFF, 0, 0, 0, 0, false, false};
        if (number == 1) return {Source::Bytes, 0xFFFFFF, 0, 0, 0, 1, false, false};
        if (number == 2) return {Source::Predicted, 0xFFFF, 0, 1, 0, 2, true, false};
        if (number == 3) return {Source::Bytes, 0xFF, 0, 1, 0, 3, true, false};
        if (number == 4) return {Source::Bytes, 0xFFFF, 0, 1, 0, 4, true, false};
        if (number == 5) return {Source::Bytes, 0xFFFFFFFF, 0, 1, 0, 5, true, false};
        if (number == 6) return {Source::Bytes, 0xFFFFFFFFFFFF, 0, 1, 0, 6, true, false};
        if (number == 7) return {Source::Word, 0x0, 0, 1, 0, 7, true, false};
        if (number == 8) return {Source::Field, 0x0, 0, 1, 0, 8, true, false};
        if (number == 9) return {Source::Match, 0xFFFFFFFFFFFFFFFF, 0xFFFFFFFFFFFFFFFF, 2, 16, 0, true, false};
        if (number == 10) return {Source::Match, 0xFFFFFFFFFFFF, 0x0, 2, 6, 0, true, false};
        if (number == 11) return {Source::Match, 0xFFFFFFFF, 0x0, 2, 4, 0, false, false};
        return {Source::Bias, 0, 0, 2, 0, 0, true, false};
    }

    static INLINE constexpr WeightSet weight_set(u32 number) {
        if (number == 0) return {Selector::Confidence, 0};
        if (number == 1) return {Selector::Hits, 32};
        if (number == 2) return {Selector::PreviousByte, 112};
        return {Selector::Match, 0};
    }
};

struct Row10 {
    static constexpr u32 ADAPTIVE = 5;
    static constexpr u32 LEARNED = 6;
    static constexpr u32 CONTEXTS = 11;
    static constexpr u32 MATCHES = 4;
    static constexpr u32 INPUTS = 16;
    static constexpr u32 MOST_STEPS = 2;
    static constexpr u32 TILE_THREADS = 16;
    static constexpr u32 EVIDENCE_TABLES = 4;
    static constexpr u32 SHARED_SETS = 0;
    static constexpr u32 SHARED_CHOICES = 0;
    static constexpr u32 OWN_SETS = 2;
    static constexpr u32 OWN_CHOICES = 128;
    static constexpr u32 FIRST_RATE = 5000;
    static constexpr u32 LAST_RATE = 2500;
    static constexpr u32 SKIP_SHARE = 65200;
    static constexpr u32 COUNT_SHARE = 64500;

    static INLINE constexpr Input input(u32 number) {
        if (number == 0) return {Source::Bytes, 0x0, 0, 0, 0, 9, false, false};
        if (number == 1) return {Source::Bytes, 0xFFFF, 0, 0, 0, 0, false, true};
        if (number == 2) return {Source::Bytes, 0xFFFFFFFF, 0, 1, 0, 2, false, true};
        if (number == 3) return {Source::Word, 0x0, 0, 1, 0, 6, false, true};
        if (number == 4) return {Source::Field, 0x0, 0, 1, 0, 8, false, true};
        if (number == 5) return {Source::Bytes, 0xFFFF, 0, 2, 0, 0, true, true};
        if (number == 6) return {Source::Bytes, 0xFFFFFF, 0, 2, 0, 1, true, true};
        if (number == 7) return {Source::Bytes, 0xFFFFFFFF, 0, 2, 0, 2, true, true};
        if (number == 8) return {Source::Bytes, 0xFFFFFFFFFFFF, 0, 2, 0, 3, true, true};
        if (number == 9) return {Source::Word, 0x0, 0, 2, 0, 6, true, true};
        if (number == 10) return {Source::Field, 0x0, 0, 2, 0, 8, true, true};
        if (number == 11) return {Source::Match, 0xFFFFFFFF, 0x0, 3, 4, 0, false, false};
        if (number == 12) return {Source::Match, 0xFFFFFFFFFFFFFFFF, 0xFFFFFFFF, 3, 12, 0, true, true};
        if (number == 13) return {Source::Match, 0xFFFFFFFFFFFF, 0x0, 3, 6, 0, true, true};
        if (number == 14) return {Source::Match, 0xFFFFFFFFFFFFFFFF, 0xFFFFFFFF, 3, 12, 0, true, false};
        return {Source::Bias, 0, 0, 3, 0, 0, true, false};
    }

    static INLINE constexpr WeightSet weight_set(u32 number) {
        if (number == 0) return {Selector::Confidence, 0};
        return {Selector::Hits, 32};
    }
};

#define FOR_EACH_ROW(MACRO) MACRO(6) MACRO(7) MACRO(10)

constexpr Selector BLEND_SELECTOR = Selector::Match;
constexpr i32 LOGIT_LIMIT = 0x1FFF;
constexpr i32 FIRST_MIXER_WEIGHT = 0x32C8;
constexpr i32 FIRST_STAGE_WEIGHT = 0xFA0;
constexpr u32 BLEND_CHOICES = 0x8;
constexpr u32 BLEND_INPUTS = 0x4;
constexpr u32 MAX_SAMPLED_LANES = 0x40;
constexpr u32 TREE_NODES = 0xFF;
constexpr u32 HEAD_SEGMENT = 0x80;
constexpr u32 RESIDENT_STAGED_THREAD_BLOCKS = 0x3;

namespace embed {
constexpr u32 WIDTH = 0x10;
constexpr u32 ENTRY_SHIFT = 0x8;
constexpr u32 NODE_SHIFT = 0xC;
constexpr u32 DOT_SHIFT = 0xC;
constexpr u32 ENTRY_RATE_SHIFT = 0xB;
constexpr u32 NODE_RATE_SHIFT = 0xD;
constexpr i32 SUM_LIMIT = 0x7FFF;
constexpr i32 NODE_LIMIT = 0xFFF;

struct Contexts {
    static constexpr u32 CONTEXTS = 10, INPUTS = 10;

    static INLINE constexpr Input input(u32 number) {
        if (number == 0) return {Source::Bytes, 0xFF, 0, 0, 0, 0, true, false};
        if (number == 1) return {Source::Bytes, 0xFFFF, 0, 0, 0, 1, true, false};
        if (number == 2) return {Source::Bytes, 0xFFFFFF, 0, 0, 0, 2, true, false};
        if (number == 3) return {Source::Bytes, 0xFFFFFFFF, 0, 0, 0, 3, true, false};
        if (number == 4) return {Source::Bytes, 0xFFFFFFFFFFFF, 0, 0, 0, 4, true, false};
        if (number == 5) return {Source::Word, 0x0, 0, 0, 0, 5, true, false};
        if (number == 6) return {Source::WordPair, 0x0, 0, 0, 0, 6, true, false};
        if (number == 7) return {Source::Field, 0x0, 0, 0, 0, 7, true, false};
        if (number == 8) return {Source::Bytes, 0xFFFF00, 0, 0, 0, 8, true, false};
        return {Source::Shape, 0xFFFF, 0, 0, 0, 9, true, false};
    }
};
}

namespace lstm {
constexpr u32 GATES = 0x4;
constexpr u32 UNIT_GROUP = 0x20;
constexpr u32 TILE_UNITS = 0x8;
constexpr u32 TILE_LANES = 0x20;
constexpr u32 RESIDENT_DEPTH = 0x300;
constexpr u32 MULTIPLIER_BITS = 0x10;
constexpr u32 OUTPUT_SHIFT = 0xA;
constexpr u32 OWN_ERROR_BITS = 0x3;
constexpr u32 LAST_RATE = 0xBB8;
constexpr u32 EXTRA_RATE = 0x5DC0;
constexpr u32 RATE_HALF_LIFE = 0x4E20;
constexpr i32 SUM_LIMIT = 0x800;
constexpr i32 CELL_LIMIT = 0xFFFF;
constexpr i32 UNIT = 0x7F;
}
