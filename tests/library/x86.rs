//! x86 code is coded with absolute addresses, and comes back as it was.

use trex::{Options, PlanKind, compress, decompress};
use trex_inputs::{machine_code, noise};

fn round_trip(input: &[u8], options: &Options) -> usize {
    let archive = compress(input, &options.clone().verify(true)).unwrap();
    assert!(decompress(&archive).unwrap() == input, "{options:?}");
    archive.len()
}

#[test]
fn calls_cost_about_what_their_targets_do() {
    let code = machine_code(40_000, 16, 1);
    // With another opcode the transform finds nothing.
    let other: Vec<u8> = code.iter().map(|&byte| if byte == 0xE8 { 0xE7 } else { byte }).collect();
    for options in [Options::new(), Options::new().no_prior().plan(PlanKind::Wide)] {
        assert!(round_trip(&code, &options) * 3 < round_trip(&other, &options) * 2);
    }
}

#[test]
fn code_comes_back_wherever_blocks_cut_it_and_with_line_ends_swapped() {
    let code = machine_code(3_000, 4, 2);
    let with_lines = [&code[..], &b"a line\r\n".repeat(40)].concat();
    for block_size in (700..712).chain([5_000]) {
        round_trip(&with_lines, &Options::new().level(1).no_prior().block_size(block_size));
    }
}

#[test]
fn code_that_does_not_shrink_is_stored_as_it_came() {
    // Two calls to each of twenty places are enough for the transform, and too few to pay for coding.
    let mut input = noise(16_000, 3);
    for (call, at) in (0..40).map(|call| (call, call * 360 + call * call % 50)) {
        let distance = (70_000 + call / 2 * 0x3_1517 - at) as u32;
        input[at] = 0xE8;
        input[at + 1..at + 5].copy_from_slice(&distance.to_le_bytes());
    }
    let archive = compress(&input, &Options::new().level(1).no_prior()).unwrap();
    assert!(archive.ends_with(&input));
    assert_eq!(decompress(&archive).unwrap(), input);
}
