// Codes lanes, in either direction. Mirrors the lane of crates/mixing/src/reference.rs.
//
// A tile of threads codes a lane, and its thread n is the mixer's input n. Each reads one bucket
// for a step: a context's from its table, a match's or the bias's from a small fixed one. They then
// walk down the tree together, so that only the four nodes on the symbol's path are ever mixed.
//
// Nothing that lanes share is written here but the gradients. Counts go to the lane's log.
#pragma once

#include "block.cuh"
#include "mixer.cuh"

// In the place of blend.cuh's `Blend`, for a block that has no stages.
struct NoStages {
    static constexpr bool IS_USED = false;
};

template <class Row, class Stream, class Stages = NoStages>
class LaneCoder {
    using tile = ThreadTile<Row::TILE_THREADS>;
    static_assert(Row::INPUTS <= Row::TILE_THREADS && Row::MATCHES > 0);
    static constexpr u32 HELD = held_inputs<Row>();

    const RowLookups<Row>& lookups;
    const BlockState& block;
    const u32 lane;
    // A tile past the last lane reads that one's tables, and needs none of its own.
    const u32 owner = min(lane, block.lanes - 1);
    const u32 number = tile::thread();
    const Input input = Row::input(number);
    const bool is_adaptive = number < Row::ADAPTIVE;
    const bool is_context = number < Row::CONTEXTS;
    const bool is_match = is_from<Row, Source::Match>(number);
    const bool is_held = (HELD >> number & 1) != 0;
    // Whether the prior's table stands in where this input's own has no bucket.
    const bool reads_prior = is_held && is_context && is_adaptive == (block.seeds != 0);
    const u32 shift = slot_shift(block, number);
    const ByteTable<u32> evidence{lookups.evidence[input.evidence]};
    const Window window;
    Bucket* const buckets;
    u32* const match_table = table_of<u32>(block, number, input.shared, owner);
    const WeightColumns weight_columns;
    // A match's places by offset, or a learned context's updates. One pointer saves two registers.
    void* const log;
    const bool absorbs = block.gradient_stride != 0;
    const bool logs_places = absorbs && is_match && input.shared && !is_held;
    const bool adds_gradients;
    Stages* const blend;
    static constexpr bool HAS_ALPHABETS = Row::MOST_STEPS == 3 && !Stages::IS_USED;
    const Spelling<HAS_ALPHABETS> alphabets{block};

    History history;
    Match match;
    Stream stream;
    u32 rate_fallen;
    u32 logged;

    // What holds for all the steps of a byte.
    struct ByteState {
        // A tile whose lane has ended goes through the steps, and changes no memory.
        bool is_live;
        // Where adaptive contexts have one slot, only the last of them writes it.
        bool writes_bucket;
        Hash hash;
        u32 prediction;
        u32 match_confidence;
    };

    // This thread's bucket for one step.
    struct Reading {
        Bucket* place;
        u32 slot;
        u32 check;
        bool is_found;
        bool may_be_old;
        // The prior's bucket if that stood in, and else null.
        const Bucket* held;
    };

    // What the walk down the tree leaves for learning.
    struct Path {
        u32 nibble;
        u32 share;
        // By depth: the node, numbered as a heap, and the side of its parent that it is on.
        u32 nodes[4];
        bool sides[4];
        i32 inputs[4];
        i32 errors[4];
        u32 adapted[4];
    };

    INLINE Span& span() const { return at<Span>(block.spans)[lane]; }

    // Codes one nibble, a bit at a time. Shares rise with the nibble, so a decoder can bisect.
    INLINE Path walk(Bucket bucket, bool is_empty, Weights<Row>& weights, u32 known, bool is_live) {
        Path path;
        u32 start = 0, width = TOTAL - 16, node = 1;
        bool side = true;
#pragma unroll
        for (u32 depth = 0; depth < 4; depth++) {
            path.nodes[depth] = node;
            path.sides[depth] = side;
            if (depth < 3) weights.fetch(depth + 1, node);
            Node counts = bucket.reached(depth, evidence, is_empty);
            path.inputs[depth] = counts.input();
            i32 term = scale(path.inputs[depth], weights.total(depth, side));
            i32 sum = tile::sum(term);
            u32 own_chance = squash(sum, lookups), chance = own_chance;
            if constexpr (Stages::IS_USED) chance = blend->predict(depth, node, sum);
            u32 ones = width * chance >> 16, zeros = width - ones;
            // Each nibble on the zero side also has the one share that it is always given.
            u32 split = start + zeros + (8 >> depth);
            if constexpr (Stream::DECODES) {
                side = !stream.is_below(split);
            } else {
                side = side_at(known, depth);
            }
            start = side ? split : start;
            width = side ? ones : zeros;
            node = node * 2 + side;
            if constexpr (Stages::IS_USED) {
                blend->descend(depth, side, chance);
                chance = (own_chance >> 1) + (chance >> 1);
            }
            path.errors[depth] = error_of(chance, side);
            path.adapted[depth] = counts.adapted(side);
            bucket.descend(depth, side);
        }
        path.nibble = node - 16;
        path.share = width + 1;
        if (is_live) stream.narrow(start, path.share);
        return path;
    }

    INLINE void learn(const ByteState& current, const Reading& reading, Weights<Row>& weights,
                      const Path& path) {
        i32 rate = take_rate<Row>(rate_fallen);
#pragma unroll
        for (u32 depth = 0; depth < 4; depth++) {
            i32 change = scale(path.inputs[depth], scale(path.errors[depth], rate));
            u32 parent = depth == 0 ? 0 : path.nodes[depth - 1];
            weights.move_own(depth, parent, path.sides[depth], change);
        }
        if (adds_gradients) {
            i32 gradients[4];
#pragma unroll
            for (u32 depth = 0; depth < 4; depth++) {
                gradients[depth] = scale(path.inputs[depth], path.errors[depth]);
            }
            weights.add_gradients(weight_columns.gradients, path.nodes, gradients);
        }
        if (current.writes_bucket) {
            if (reading.held) {
                Bucket::load(reading.held).to_logs(lookups).store(reading.place);
            } else if (!reading.is_found) {
                Bucket::store_empty(reading.place, reading.check);
            }
#pragma unroll
            for (u32 depth = 0; depth < 4; depth++) {
                Bucket::node(reading.place, node_at(path.nibble, depth)) = u16(path.adapted[depth]);
            }
        }
        if (absorbs && path.share < Row::COUNT_SHARE) {
            u32 flags = !reading.is_found ? Update::MISSED : reading.may_be_old ? Update::OLD : 0;
            Update update = {reading.slot, reading.check | path.nibble << 16 | flags};
            Update* updates = static_cast<Update*>(log);
            if (is_context && !is_adaptive) *element<Row::LEARNED>(updates, logged) = update;
            logged++;
        }
    }

    // Gives the next step. `predicts` is whether the byte of this thread's match is still possible.
    template <bool IS_LATER>
    INLINE u32 take_step(const ByteState& current, u32 step, u32 known, bool is_live,
                         bool& predicts) {
        u32 flips = IS_LATER ? flips_of(step, lookups) : 0;
        Hash hash = current.hash.flipped(flips, shift);
        u32 expected = alphabets.symbol(step, IS_LATER, current.prediction & 255);
        u32 fixed = predicts ? expected : number == Row::INPUTS - 1 ? BIAS_BUCKET : SILENT_BUCKET;
        u32 slot = is_context ? hash.slot(shift) : fixed;
        Bucket* place = element(buckets, slot);
        Bucket bucket = Bucket::load(place);
        u32 check = hash.check();
        Reading reading = {place, slot, check, bucket.check() == check, bucket.may_be_old()};
        if (reads_prior && !reading.is_found) {
            u32 held_shift = 32 - block.held_bits;
            u32 held_slot = current.hash.slot(held_shift) ^ flips;
            const Bucket* held = element(at<const Bucket>(block.held_buckets), held_slot);
            bucket = Bucket::load(held);
            reading.held = bucket.check() == check ? held : nullptr;
            if (is_adaptive && reading.held) bucket = bucket.to_logs(lookups);
        }
        bool is_hit = is_context && (reading.is_found || reading.held);

        u32 strength = lookups.strengths[(is_adaptive ? 0 : 256) + bucket.root_bits()];
        u32 confidence = lookups.confidences[is_hit ? bucket.bytes_set() * 8 + strength : 0];
        u32 match_confidence = predicts ? current.match_confidence : 0;
        Situation now = {
            IS_LATER,
            step,
            u32(__popc(tile::own_votes(__ballot_sync(WHOLE_WARP, is_hit)))),
            GRADES >> 2 * tile::shuffle(match_confidence, Row::CONTEXTS) & 3,
            is_context ? confidence : match_confidence,
        };
        Weights<Row> weights(weight_columns, now);
        if constexpr (Stages::IS_USED) blend->begin_nibble(now);
        u32 symbol = Stream::DECODES ? 0 : alphabets.symbol(step, IS_LATER, known);
        Path path = walk(bucket, is_context && !is_hit, weights, symbol, is_live);
        if constexpr (Stages::IS_USED) {
            i32 rate = rate_now<Row>(rate_fallen);
            blend->end_nibble(IS_LATER, path.nodes, path.share < Row::SKIP_SHARE, rate);
        }

        // One thread may write the bucket that another has just read, or is about to.
        __syncwarp();
        if (is_live && path.share < Row::SKIP_SHARE) learn(current, reading, weights, path);
        __syncwarp();
        predicts &= expected == path.nibble;
        return alphabets.next(step, IS_LATER, path.nibble);
    }

    // Whether no later adaptive context has this one's slot. A later step flips the same bits of
    // every slot, so the answer holds for it too.
    INLINE bool is_last_in_slot(u32 slot) const {
        bool is_last = is_adaptive;
#pragma unroll
        for (u32 later = 1; later < Row::ADAPTIVE; later++) {
            is_last &= tile::shuffle(slot, later) != slot | later <= number;
        }
        return is_last;
    }

    // Finds where the bytes before this one last stood, and records that they stand here. A long
    // match does neither.
    INLINE u32 look_up_match(const ByteState& current, u32 offset) {
        u32 slot = current.hash.slot(shift);
        bool looks = is_match && current.is_live && match.len < VERIFY_LEN;
        u32 entry = looks ? *element(match_table, slot) : 0;
        if (looks && !input.shared) *element(match_table, slot) = offset << block.lane_bits | lane;
        u32* inserts = static_cast<u32*>(log);
        if (current.is_live && logs_places) *element(inserts, offset) = looks ? slot : NO_SLOT;
        return entry;
    }

public:
    INLINE LaneCoder(const Launch& launch, const RowLookups<Row>& lookups, const BlockState& block,
                     u32 lane, Stages* blend = nullptr)
        : lookups(lookups),
          block(block),
          lane(lane),
          window{block, lane * block.lane_len, launch.wave_start, is_held && is_match},
          buckets(is_context ? table_of<Bucket>(block, number, input.shared, owner)
                             : at<Bucket>(launch.fixed_buckets)),
          weight_columns{
              at<u32>(block.shared_weights) + number,
              at<u32>(block.own_weights) + u64(owner) * Row::OWN_CHOICES * PAIRS_PER_CHOICE + number,
              at<i32>(block.gradients) + number},
          log(is_match ? inserts_of(block, number, lane, launch.wave_number) - launch.wave_start
                       : static_cast<void*>(updates_of<Row>(block, lane) + number - Row::ADAPTIVE)),
          adds_gradients(absorbs && number < Row::INPUTS &&
                  (lane + launch.wave_number) % block.gradient_stride == 0),
          blend(blend),
          stream(span(), state_of(block, lane).stream, launch.from == 0, number == 0) {
        const LaneState& state = state_of(block, lane);
        history = state.history;
        match = is_match ? state.matches[number - Row::CONTEXTS] : Match{};
        rate_fallen = state.rate_fallen;
        logged = launch.from == launch.wave_start ? 0 : state.logged;
    }

    INLINE void code_byte(u32 offset, bool is_live) {
        u32 known = !Stream::DECODES && is_live ? window.byte(window.own_start + offset) : 0;
        ByteState current;
        current.is_live = is_live;
        current.prediction = match.predict(window, is_live);
        current.match_confidence = match.confidence(lookups);
        u32 predicted = tile::shuffle(current.prediction, Row::CONTEXTS);
        current.hash = history.hash<Row>(input, number, predicted);
        current.writes_bucket = is_last_in_slot(current.hash.slot(shift));

        // The table's entry arrives during the first step, and the text it names during the next.
        u32 entry = look_up_match(current, offset);
        bool predicts = current.prediction != 0;
        u32 step = take_step<false>(current, u32(history.bytes) & 255, known, is_live, predicts);
        Match candidate = candidate_at(entry, window, offset + 1);
        if (candidate.len != 0) prefetch(&window.byte(candidate.source - 1, window.is_held));
        if constexpr (HAS_ALPHABETS) {
            // A tile that has its byte goes through the steps of the others, as an idle one does.
#pragma unroll
            for (u32 taken = 1; taken < Row::MOST_STEPS; taken++) {
                bool goes_on = is_live && step >= LATER_STEPS;
                if (__ballot_sync(WHOLE_WARP, goes_on) == 0) break;
                u32 next =
                    take_step<true>(current, goes_on ? step : LATER_STEPS, known, goes_on, predicts);
                step = goes_on ? next : step;
            }
        } else {
            step = take_step<true>(current, step, known, is_live, predicts);
        }
        u32 byte = step & 255;

        if constexpr (Stream::DECODES) {
            if (is_live && number == 0) window.byte(window.own_start + offset) = u8(byte);
            __syncwarp();
        }
        history.push(byte, lookups);
        match.advance(current.prediction, byte);
        candidate.len = agreement<Row>(candidate, window, offset + 1);
        match.offer(candidate, input.hashed);
    }

    INLINE void save(bool has_ended) {
        if constexpr (!Stream::DECODES) {
            if (has_ended) stream.finish(span());
        }
        LaneState& state = state_of(block, lane);
        if (is_match) state.matches[number - Row::CONTEXTS] = match;
        if (number == 0) {
            // The embeddings have contexts that the row may lack.
            state.history = Stages::IS_USED ? history : history.used_by<Row>();
            state.stream = stream;
            state.rate_fallen = rate_fallen;
            state.logged = logged;
        }
    }
};

// Codes the offsets from `launch.from` to `launch.to` of every lane.
template <class Row, class Stream>
INLINE void code_lanes(const Launch& launch) {
    // Reading the plan from here, when it is needed, leaves more registers for the coding.
    __shared__ BlockState block;
    copy_to_shared<u64>(block, block_of(launch));
    const RowLookups<Row>& lookups = share_lookups<Row>(launch);

    u32 lane = (blockIdx.x * blockDim.x + threadIdx.x) / Row::TILE_THREADS;
    // No lane of a warp is longer than its first.
    u32 first = lane - lane % (WARP / Row::TILE_THREADS);
    u32 len = length_of(block, lane), end = min(launch.to, length_of(block, first));
    if (launch.from >= end) return;

    LaneCoder<Row, Stream> coder(launch, lookups, block, lane);
#pragma unroll 1
    for (u32 offset = launch.from; offset < end; offset++) coder.code_byte(offset, offset < len);
    if (launch.from < len) coder.save(len <= launch.to);
}
