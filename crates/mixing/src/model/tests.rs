//! The rows, plans and scalar rules hold what the coders assume.

mod states;

use super::match_flag::FlagModel;
use super::matches::{Home, VERIFY_LEN};
use super::mixer::{SHARED_STEP, squash, step_shared};
use super::node::{Bucket, COUNT_CAP, COUNT_LIMIT, count_log, step};
use super::*;

#[test]
fn every_row_fits_the_coders() {
    for (row, model) in MODELS.iter().enumerate() {
        assert_eq!(Model::by_id(model.id), Some(model));
        assert!((1..64).contains(&model.id) && MODELS[..row].iter().all(|old| old.id != model.id));
        let for_level = if model.primed { Model::primed_for_level } else { Model::for_level };
        assert_eq!(for_level(model.level, model.kind), model);
        for matcher in model.matches {
            if let Home::Prior(number) = matcher.home {
                assert!(model.primed && *matcher == HELD_MATCHES[number]);
            }
        }
        // A prior's weights are those of the own sets.
        assert!(!model.primed || model.shared_sets.is_empty());
        assert!(model.inputs() <= MAX_INPUTS && (1..=MAX_MATCHES).contains(&model.matches.len()));
        assert!(!model.own_sets.is_empty() && model.rates.0 >= model.rates.1);
        assert!(model.count_share <= model.skip_share);
        assert!(model.matches.iter().all(|model| model.hashed as usize <= VERIFY_LEN / 2));
        match model.kind {
            PlanKind::Wide => assert!(model.flag_share.is_none()),
            PlanKind::Narrow => {
                assert!(model.shared_sets.is_empty());
                assert!((model.adaptive.len()..model.contexts()).all(|input| model.is_held(input)));
                assert!(model.matches.iter().all(|model| model.home != Home::Block));
            }
        }
    }
}

#[test]
fn waves_cover_every_lane_once() {
    for model in &MODELS {
        for (len, lanes, chunk) in [(1, 8, 1), (7, 5, 3), (1000, 3, 128), (100_003, 8, 5_000)] {
            let layout = Layout { lanes: Some(lanes), chunk: Some(chunk), ..Layout::default() };
            let plan = Plan::new(model, layout, len).unwrap();
            assert!((0..plan.lanes).all(|lane| !plan.lane(lane).is_empty()));
            assert!(plan.waves().all(|wave| wave.end - wave.start <= plan.longest_chunk()));
            assert_eq!(plan.waves().map(|wave| plan.wave_len(wave)).sum::<usize>(), len);
        }
    }
}

#[test]
fn a_full_wide_block_needs_at_most_a_gigabyte() {
    for model in MODELS.iter().filter(|model| model.kind == PlanKind::Wide) {
        let plan = Plan::new(model, Layout::default(), model.block_len).unwrap();
        assert!(plan.memory() + 2 * plan.len as u64 <= 1_000_000_000, "{}", plan.memory());
    }
}

#[test]
fn the_last_place_of_the_largest_block_survives_packing() {
    for lanes in [1, 3, 5, 32_769, 65_536] {
        let layout = Layout { lanes: Some(lanes), ..Layout::default() };
        let plan = Plan::new(Model::for_level(5, PlanKind::Wide), layout, MAX_BLOCK_LEN).unwrap();
        let place = matches::Place { lane: plan.lanes as u32 - 1, offset: plan.lane_len as u32 };
        assert_eq!(plan.unpack(plan.pack(place)), place);
    }
}

/// Golden archives are too small to reach the caps, and these sizes are as much the format as they are.
#[test]
fn the_sizes_of_large_blocks_tables_never_change() {
    let sizes = |id, len| {
        let plan = Plan::new(Model::by_id(id).unwrap(), Layout::default(), len).unwrap();
        let matches: Vec<_> =
            plan.model.matches.iter().map(|model| plan.match_bits(model)).collect();
        format!("{} {} {} {matches:?}", plan.lanes, plan.table_bits, plan.learned_bits)
    };
    let expected = [
        (1, ["1 16 5 [16]", "1 16 5 [16]", "1 16 5 [16]"]),
        (2, ["1 20 5 [19]", "1 20 5 [20]", "1 20 5 [20]"]),
        (3, ["1 20 5 [19]", "1 20 5 [20]", "1 20 5 [20]"]),
        (4, ["1 22 5 [19, 19]", "1 22 5 [22, 22]", "1 22 5 [22, 22]"]),
        (5, ["1 23 5 [19, 19]", "1 23 5 [22, 22]", "1 23 5 [22, 22]"]),
        (6, ["10 9 20 [19, 11]", "157 9 21 [20, 11]", "2098 9 24 [23, 11]"]),
        (7, ["10 9 20 [19, 19, 11]", "157 9 22 [20, 20, 11]", "2098 9 24 [22, 23, 11]"]),
        (8, ["1 21 5 [19, 1]", "1 21 5 [22, 1]", "1 21 5 [22, 1]"]),
        (9, ["1 22 5 [19, 1]", "1 22 5 [22, 1]", "1 22 5 [22, 1]"]),
        (10, ["10 16 20 [13, 1, 1, 19]", "157 13 22 [13, 1, 1, 20]", "2098 10 24 [13, 1, 1, 23]"]),
    ];
    for (id, expected) in expected {
        assert_eq!([300_000, 5_000_000, 64 << 20].map(|len| sizes(id, len)), expected, "row {id}");
    }
}

#[test]
fn a_path_is_a_binary_search_for_its_nibble() {
    for nibble in 0..16 {
        let mut range = 0..16;
        for (node, side) in (0..4).map(|depth| step(nibble, depth)) {
            assert_eq!(node, (range.start + range.end) / 2);
            range = if side == 1 { node..range.end } else { range.start..node };
        }
        assert_eq!(range, nibble..nibble + 1);
    }
}

#[test]
fn squash_rises_and_stays_near_the_logistic_curve() {
    for sum in i16::MIN..i16::MAX {
        assert!(squash(sum) <= squash(sum + 1));
        let exact = 65536.0 / (1.0 + (-f64::from(sum) / 256.0).exp2());
        let unlikely = exact.min(65536.0 - exact);
        assert!((f64::from(squash(sum)) - exact).abs() <= 0.07 * unlikely + 3.0, "{sum}");
    }
}

#[test]
fn the_logarithm_of_a_count_never_falls() {
    assert_eq!(count_log(0), 0);
    assert!((0..u8::MAX).all(|count| count_log(count) <= count_log(count + 1)));
}

#[test]
fn ageing_halves_exactly_the_nodes_past_the_limit_and_only_once() {
    for counts in (0..=COUNT_CAP).flat_map(|zero| (0..=COUNT_CAP).map(move |one| [zero, one])) {
        let mut bucket = Bucket([counts; 16]);
        let is_past = counts.iter().any(|&count| count > COUNT_LIMIT);
        let mut expected =
            [if is_past { counts.map(|count| count.div_ceil(2)) } else { counts }; 16];
        expected[0] = counts;
        for _ in 0..2 {
            bucket.age();
            assert_eq!(bucket.0, expected);
        }
    }
}

#[test]
fn a_gate_follows_any_run_and_always_leaves_room_for_both_flags() {
    let (mut flag_model, history) =
        (bytemuck::zeroed_box::<FlagModel>(), context::History::default());
    for (held, ends) in [(true, 65_500..=65_535), (false, 1..=32)] {
        for _ in 0..100_000 {
            let prediction = flag_model.predict(&history, 15, b'x');
            assert!(
                (1..65_536).contains(&prediction.share)
                    && (2..16).contains(&prediction.confidence())
            );
            flag_model.learn(prediction, held);
        }
        assert!(ends.contains(&flag_model.predict(&history, 15, b'x').share));
    }
}

#[test]
fn the_largest_gradients_move_a_shared_weight_by_bounded_steps() {
    for (gradient, end) in [(i32::MAX, i16::MAX), (i32::MIN, i16::MIN)] {
        let (mut weight, mut energy) = (0, 0);
        for _ in 0..10_000 {
            let before = weight;
            step_shared(&mut weight, &mut energy, gradient);
            assert!(i32::from(weight.abs_diff(before)) <= SHARED_STEP);
        }
        assert_eq!(weight, end);
    }
}

#[test]
fn a_context_takes_its_own_bucket_of_a_pair_or_else_the_weaker() {
    let bucket = |check: u16, root: [u8; 2]| {
        let mut bucket = Bucket([[0; 2]; 16]);
        (bucket.0[0], bucket.0[super::node::ROOT]) = (check.to_le_bytes(), root);
        bucket
    };
    let table = [bucket(1, [90, 0]), bucket(2, [0, 40]), bucket(3, [5, 0]), bucket(4, [0, 5])];
    let place = |slot, check| Bucket::place(&table, true, slot, check);
    assert_eq!([place(0, 1), place(0, 2), place(0, 9)], [0, 1, 1]);
    assert_eq!([place(1, 4), place(1, 9)], [3, 2]);
    assert_eq!(Bucket::place(&table, false, 1, 1), 1);
}
