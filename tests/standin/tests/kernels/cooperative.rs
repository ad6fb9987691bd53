//! Launches whose blocks wait for each other.

use std::collections::BTreeSet;

use trex_standin::{Config, Driver, Status};

use crate::Case;

/// Waits until every block has been here `%r7` times.
fn grid_barrier(label: &str, load: &str) -> String {
    format!(
        "bar.sync 0; setp.ne.u32 %p, %tid.x, 0; @%p bra {label}_over;
        membar.gl; red.global.add.u32 [%data], 1; mul.lo.u32 %r5, %r7, %nctaid.x;
        {label}: {load}.global.u32 %r6, [%data]; setp.lt.u32 %p, %r6, %r5; @%p bra {label};
        {label}_over: bar.sync 0; add.u32 %r7, %r7, 1;"
    )
}

/// Three times over, each block passes a number from its shared memory to the block before it.
fn relay(load: &str) -> String {
    let (written, read) = (grid_barrier("written", load), grid_barrier("read", load));
    format!(
        ".shared .b32 kept; st.shared.u32 [kept], %ctaid.x; mov.u32 %r7, 1;
        mad.wide.u32 %d1, %ctaid.x, 4, %data; add.u32 %r0, %ctaid.x, 1;
        rem.u32 %r0, %r0, %nctaid.x; mad.wide.u32 %d2, %r0, 4, %data;
        again: ld.shared.u32 %x, [kept]; st.global.u32 [%d1+4], %x; {written}
        ld.global.u32 %x, [%d2+4]; st.shared.u32 [kept], %x; {read}
        setp.lt.u32 %p, %r7, 7; @%p bra again;"
    )
}

fn cooperative(blocks: u32, threads: u32) -> Case {
    Case { is_cooperative: true, ..Case::new(blocks, threads) }
}

#[test]
fn a_barrier_across_the_grid_orders_its_blocks() {
    for load in ["ld.volatile", "ld.acquire.gpu"] {
        for (seed, blocks) in (0..).zip([1, 2, 5, 5, 64, 64]) {
            let outcome = cooperative(blocks, 64).seeded(seed, seed % 2 == 1).run(&relay(load));
            assert!(
                outcome.results.into_iter().eq((0..blocks * 64).map(|t| (t / 64 + 3) % blocks))
            );
        }
    }
}

#[test]
fn the_seed_decides_the_order_of_resident_blocks() {
    let barrier = grid_barrier("spin", "ld.volatile");
    let body = format!("mov.u32 %r7, 1; {barrier} atom.global.add.u32 %x, [%data+4], 1;");
    let run = |seed| cooperative(9, 1).seeded(seed, false).run(&body).results;
    assert_eq!(run(7), run(7));
    assert_eq!((0..8).map(run).collect::<BTreeSet<_>>().len(), 8);
}

#[test]
fn the_same_barrier_runs_away_in_an_ordinary_launch() {
    for blocks in [2, 4, 5, 64] {
        let mut case = Case::new(blocks, 64);
        case.config.step_limit = 10_000;
        let fault = case.try_run(&relay("ld.volatile")).err().unwrap();
        assert_eq!(fault.status, Status::LaunchTimeout, "{}", fault.message);
    }
}

#[test]
fn a_grid_that_cannot_be_resident_is_refused() {
    for (threads, shared_bytes, each) in
        [(1, 4, 16), (65, 4, 10), (1024, 4, 1), (32, 21_761, 2), (32, 48 << 10, 1)]
    {
        let body = format!(".shared .b8 kept[{shared_bytes}];");
        let mut driver = Driver::new(Config::default());
        let module = driver.load_module(&Case::new(1, 1).text(&body)).unwrap();
        let kernel = driver.find_function(module, "test").unwrap();
        assert_eq!(driver.occupancy(kernel, threads, 0).unwrap(), each);
        assert_eq!(driver.occupancy(kernel, 1025, 0).unwrap(), 0);

        let status = |blocks| {
            let mut case = cooperative(blocks, threads);
            case.config.multiprocessors = 3;
            case.try_run(&body).err().map(|fault| fault.status)
        };
        assert_eq!(status(3 * each), None);
        assert_eq!(status(3 * each + 1), Some(Status::CooperativeLaunchTooLarge));
    }
}

#[test]
fn a_device_may_lack_cooperative_launches() {
    let mut case = cooperative(1, 1);
    case.config.cooperative = false;
    assert_eq!(case.try_run("").err().unwrap().status, Status::NotSupported);
}
