//! Races give results that depend on the seed, and on nothing else.

use std::collections::BTreeSet;

use crate::Case;

fn results_over_seeds(blocks: u32, threads: u32, scatter: bool, body: &str) -> BTreeSet<Vec<u32>> {
    let run = |seed| Case::new(blocks, threads).seeded(seed, scatter).run(body).results;
    assert_eq!(run(7), run(7));
    (0..32).map(run).collect()
}

#[test]
fn an_unguarded_increment_loses_updates_between_blocks_and_between_warps() {
    let body = "ld.global.u32 %x, [%data]; add.u32 %x, %x, 1; st.global.u32 [%data], %x;";
    for (blocks, threads) in [(8, 1), (1, 256)] {
        let results = results_over_seeds(blocks, threads, false, body);
        let totals: BTreeSet<_> = results.iter().map(|counts| counts.iter().max()).collect();
        assert!(totals.len() > 1, "{totals:?}");
    }
}

#[test]
fn two_blocks_still_race_through_a_volatile_load_that_is_no_spin() {
    let body = "again: ld.volatile.global.u32 %r0, [%data]; add.u32 %r0, %r0, 1; add.u32 %x, %x, 1;
        st.volatile.global.u32 [%data], %r0; setp.lt.u32 %p, %r0, 999; @%p bra again;";
    assert!(results_over_seeds(2, 1, false, body).len() > 2);
}

#[test]
fn the_threads_of_one_instruction_take_turns_in_any_order() {
    let tickets = results_over_seeds(1, 32, false, "atom.global.add.u32 %x, [%data], 1;");
    assert_eq!(tickets.len(), 32);
    for order in tickets {
        assert!(BTreeSet::from_iter(order).into_iter().eq(0..32));
    }
    let overwrite = "st.global.u32 [%data], %t; ld.global.u32 %x, [%data];";
    assert!(results_over_seeds(1, 32, false, overwrite).len() > 1);
}

#[test]
fn scattering_exposes_a_missing_warp_barrier() {
    let exchange = |barrier| {
        format!(
            "mad.wide.u32 %d1, %t, 4, %data; st.global.u32 [%d1], 1; {barrier}
            xor.b64 %d1, %d1, 4; ld.global.u32 %x, [%d1];"
        )
    };
    assert_eq!(results_over_seeds(1, 32, false, &exchange("")).len(), 1);
    assert!(results_over_seeds(1, 32, true, &exchange("")).len() > 1);
    assert_eq!(results_over_seeds(1, 32, true, &exchange("bar.warp.sync -1;")).len(), 1);
}
