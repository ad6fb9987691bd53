//! What hardware may let pass is an error here, and names its kernel and line.

use trex_standin::{Config, Driver, Shape, Status};

use crate::Case;

/// The fault must be on the last line of `body`.
#[track_caller]
pub fn assert_fault(case: &Case, body: &str, status: Status, words: &str) {
    let fault = case.try_run(body).err().expect(body);
    let text = case.text(body);
    let line = text[..text.find(body).unwrap() + body.len()].lines().count();
    for part in ["kernel test", &format!("PTX line {line}"), words] {
        assert!(fault.message.contains(part), "{part}: {}", fault.message);
    }
    assert_eq!(fault.status, status);
}

#[test]
fn unknown_opcodes_modifiers_and_names_are_refused() {
    for (body, words) in [
        ("frobnicate.b32 %x, %t;", "unknown opcode"),
        ("add.f64 %d0, %d1, %d1;", "unknown opcode"),
        ("add.rz.f32 %x, %t, %t;", "unknown opcode"),
        ("red.global.add.f32 [%data], %t;", "unknown opcode"),
        ("fma.rn.f32 %x, %t, %t;", "wrong operands"),
        ("prmt.b32.f4e %x, %t, %t, %t;", "unknown opcode"),
        ("ld.global.sideways.u32 %x, [%data];", "unknown opcode"),
        ("add.u32 %x, %t;", "wrong operands"),
        ("bar.sync 1, 32;", "wrong operands"),
        ("mov.u32 %x, %clock;", "unknown name"),
        ("bra nowhere;", "unknown label"),
    ] {
        assert_fault(&Case::new(1, 32), body, Status::InvalidPtx, words);
    }
}

#[test]
fn stray_accesses_fault() {
    let mut case = Case::new(1, 32);
    case.declarations = ".const .b32 fixed = 1;";
    for (body, words) in [
        ("ld.global.u8 %x, [%data+4096];", "out of bounds"),
        ("st.global.u32 [%data+-4], 1;", "out of bounds"),
        ("red.global.add.u32 [0], 1;", "out of bounds"),
        (".shared .b32 row[31]; mad.lo.u32 %r0, %t, 4, row;\nst.shared.u32 [%r0], 1;", "lane 31"),
        (".local .b32 own;\nst.local.u32 [own+4], 1;", "out of bounds"),
        ("ld.param.u32 %x, [results+8];", "out of bounds"),
        ("st.u32 [fixed], 2;", "wrong state space"),
        ("ld.const.u32 %x, [%data];", "wrong state space"),
    ] {
        assert_fault(&case, body, Status::IllegalAddress, words);
    }
    for body in ["ld.global.u16 %x, [%data+1];", "st.global.v2.u32 [%data+4], {1, 2};"] {
        assert_fault(&case, body, Status::MisalignedAddress, "misaligned");
    }
}

#[test]
fn reads_of_unwritten_bytes_fault() {
    let case = Case { zero_data: false, ..Case::new(1, 32) };
    for body in [
        "st.global.u16 [%data], 1;\nld.global.u32 %x, [%data];",
        "red.global.add.u32 [%data], 1;",
        ".shared .b32 word;\nld.shared.u32 %x, [word];",
        ".local .b32 own; setp.ne.u32 %p, %t, 9; @%p st.local.u32 [own], 1;\nld.local.u32 %x, [own];",
    ] {
        assert_fault(&case, body, Status::LaunchFailed, "uninitialised");
    }
}

#[test]
fn threads_may_not_miss_a_barrier_or_a_collective() {
    let case = Case::new(1, 64);
    for (rest, words) in [
        ("@%p ret;\nbar.sync 0;", "1 of 64 threads miss"),
        ("@!%p bar.sync 0;\n@%p bar.sync 0;", "63 of 64 threads miss"),
        ("@%p ret;\nbar.warp.sync -1;", "miss"),
        ("@!%p shfl.sync.idx.b32 %x, %t, 3, 31, -1;", "miss"),
        ("selp.b32 %r0, 1, -1, %p;\nvote.sync.ballot.b32 %x, %p, %r0;", "miss"),
        ("vote.sync.ballot.b32 %x, %p, 65535;", "not in its own member mask"),
        ("@%p shfl.sync.idx.b32 %x, %t, 3, 31, 1;", "from lane 3, outside"),
        ("@%p trap;", "lane 0 traps"),
    ] {
        let body = format!("setp.eq.u32 %p, %t, 0; {rest}");
        assert_fault(&case, &body, Status::LaunchFailed, words);
    }
}

#[test]
fn a_runaway_kernel_is_stopped() {
    let mut case = Case::new(2, 64);
    case.config.step_limit = 10_000;
    assert_fault(&case, "forever: bra forever;", Status::LaunchTimeout, "runaway");
}

#[test]
fn launches_outside_the_limits_are_refused() {
    let fitting = Case::new(1, 32).shape;
    for shape in [
        Shape { grid: [0, 1, 1], ..fitting },
        Shape { grid: [1, 65536, 1], ..fitting },
        Shape { block: [64, 17, 1], ..fitting },
        Shape { shared_bytes: 48 << 10, ..fitting },
    ] {
        let fault = Case { shape, ..Case::new(1, 1) }.try_run(".shared .b32 word;").err().unwrap();
        assert!(fault.message.contains("outside the limits"), "{}", fault.message);
    }
}

#[test]
fn the_host_is_held_to_the_same_rules() {
    let mut driver = Driver::new(Config::default());
    let buffer = driver.allocate(100).unwrap();
    driver.upload(buffer + 30, &[7; 40]).unwrap();
    assert_eq!(driver.download(buffer + 30, 40).unwrap(), [7; 40]);
    assert!(driver.download(buffer + 30, 41).is_err());
    assert!(driver.fill(buffer + 1, 0, 100).is_err());
    assert!(driver.free(buffer + 1).is_err());
    driver.free(buffer).unwrap();
    assert!(driver.upload(buffer, &[1]).is_err());
    assert!(driver.free(buffer).is_err());

    let case = Case::new(1, 1);
    let module = driver.load_module(&case.text("")).unwrap();
    let kernel = driver.find_function(module, "test").unwrap();
    assert!(driver.launch(kernel, case.shape, &[0; 12]).is_err());
}
