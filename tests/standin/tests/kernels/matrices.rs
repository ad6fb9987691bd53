//! `mma`, against plain products.
//!
//! The interpreter follows the formulas of the PTX manual. A mistake that kernels shared with it
//! would show only on hardware, so the fragments here are placed by a second source: the strides
//! that CUTLASS gives for each shape in `cute/atom/mma_traits_sm80.hpp`.

use trex_standin::Status;

use crate::Case;
use crate::strictness::assert_fault;

/// Sizes and strides that take the digits of `lane + 32 * value` to `row + rows * column`. The
/// rows of B are its columns.
type Layout = &'static [(usize, usize)];

const PAIRS_8X8: Layout = &[(4, 16), (8, 1), (2, 8)];
const QUADS_8X16: Layout = &[(4, 32), (8, 1), (4, 8)];
const PAIRS_16X8: Layout = &[(4, 32), (8, 1), (2, 16), (2, 8)];
const PAIRS_16X16: Layout = &[(4, 32), (8, 1), (2, 16), (2, 8), (2, 128)];
const PAIRS_8X16: Layout = &[(4, 16), (8, 1), (2, 8), (2, 64)];
const QUADS_16X32: Layout = &[(4, 64), (8, 1), (4, 16), (2, 8), (2, 256)];
const QUADS_8X32: Layout = &[(4, 32), (8, 1), (4, 8), (2, 128)];

struct Form {
    rows: usize,
    depth: usize,
    /// Of A, B and the sums.
    layouts: [Layout; 3],
}

const M8K16: Form = Form { rows: 8, depth: 16, layouts: [QUADS_8X16, QUADS_8X16, PAIRS_8X8] };
const M16K32: Form = Form { rows: 16, depth: 32, layouts: [QUADS_16X32, QUADS_8X32, PAIRS_16X8] };
const M16K8: Form = Form { rows: 16, depth: 8, layouts: [PAIRS_16X8, PAIRS_8X8, PAIRS_16X8] };
const M16K16: Form = Form { rows: 16, depth: 16, layouts: [PAIRS_16X16, PAIRS_8X16, PAIRS_16X8] };

const BYTES: &str = "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32";
const HALVES: &str = "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32";

/// A random number of a type. Floats are small and whole, so that sums are exact.
fn draw(ty: &str, random: &mut fastrand::Rng) -> i64 {
    match ty {
        "s8" => random.i8(..).into(),
        "u8" => random.u8(..).into(),
        "s32" => random.i32(..).into(),
        _ => random.i64(-200..=200),
    }
}

fn encode(ty: &str, value: i64) -> u32 {
    let float = (value as f32).to_bits();
    match ty {
        "s8" | "u8" => u32::from(value as u8),
        "f32" => float,
        "bf16" => float >> 16,
        "f16" if value != 0 => (float >> 31 << 15) + (float >> 13 & 0x3FFFF) - (112 << 10),
        _ => value as u32,
    }
}

/// The registers that hold a matrix, each with a word for every lane.
fn spread(ty: &str, layout: Layout, matrix: &[i64]) -> Vec<u32> {
    let bits: usize = ty.trim_start_matches(char::is_alphabetic).parse().unwrap();
    let mut words = vec![0; matrix.len() * bits / 32];
    for index in 0..matrix.len() {
        let (place, _) = layout.iter().fold((0, index), |(place, digits), (size, stride)| {
            (place + digits % size * stride, digits / size)
        });
        let (lane, bit) = (index % 32, index / 32 * bits);
        words[bit / 32 * 32 + lane] |= encode(ty, matrix[place]) << (bit % 32);
    }
    words
}

fn check_product(form: &Form, target: u32, types: [&str; 3]) {
    let Form { rows, depth, layouts } = *form;
    let mut random = fastrand::Rng::with_seed(1);
    let sizes = [rows * depth, 8 * depth, rows * 8];
    let matrices = [0, 1, 2].map(|which| {
        (0..sizes[which]).map(|_| draw(types[which], &mut random)).collect::<Vec<_>>()
    });
    let [a, b, c] = &matrices;
    let sum =
        |i: usize| (0..depth).map(|k| a[i % rows + rows * k] * b[i / rows + 8 * k]).sum::<i64>();
    let d: Vec<i64> = (0..rows * 8).map(|i| c[i] + sum(i)).collect();
    let expected = spread(types[2], layouts[2], &d);

    let fragments = [0, 1, 2].map(|which| spread(types[which], layouts[which], &matrices[which]));
    let [a, b, c] = fragments.each_ref().map(|words| words.len() / 32);
    let list = |start, count| (start..start + count).map(|n| format!("%m{n}")).collect::<Vec<_>>();
    // The result overwrites the factors.
    let operands = [list(0, c), list(0, a), list(a, b), list(a + b, c)];
    let operands = operands.map(|names| format!("{{{}}}", names.join(", "))).join(", ");
    let load = |n| format!("ld.global.b32 %m{n}, [%d1+{}];", 128 * n);
    let loads: String = (0..a + b + c).map(load).collect();
    let [a_type, b_type, sum_type] = types;
    let body = format!(
        ".reg .b32 %m<10>; mad.wide.u32 %d1, %lane, 4, %data; {loads}
        mma.sync.aligned.m{rows}n8k{depth}.row.col.{sum_type}.{a_type}.{b_type}.{sum_type} {operands};"
    );
    let case = |target| Case { target, input: fragments.concat(), ..Case::new(1, 32) };
    for (register, expected) in expected.chunks(32).enumerate() {
        let body = format!("{body} mov.b32 %x, %m{register};");
        for scatter in [false, true] {
            assert_eq!(case(target).seeded(3, scatter).run(&body).results, expected, "{body}");
        }
    }
    let older = if target == 80 { 75 } else { 70 };
    assert_fault(&case(older), &body, Status::InvalidPtx, &format!("needs `.target sm_{target}`"));
}

#[test]
fn bytes_of_either_sign_are_multiplied_exactly() {
    for [a, b] in [["s8", "s8"], ["s8", "u8"], ["u8", "s8"], ["u8", "u8"]] {
        check_product(&M8K16, 75, [a, b, "s32"]);
        check_product(&M16K32, 80, [a, b, "s32"]);
    }
}

#[test]
fn halves_are_multiplied_into_floats() {
    check_product(&M16K8, 75, ["f16", "f16", "f32"]);
    check_product(&M16K8, 80, ["bf16", "bf16", "f32"]);
    check_product(&M16K16, 80, ["f16", "f16", "f32"]);
    check_product(&M16K16, 80, ["bf16", "bf16", "f32"]);
}

#[test]
fn the_largest_products_are_exact_and_sums_wrap() {
    let operands = |a: u32, b: u32| format!("{{%x, %r0}}, {{{a}}}, {{{b}}}, {{0x7fffffff, 0}};");
    let unsigned = BYTES.replace("s8", "u8");
    crate::check(&format!("{unsigned} {}", operands(!0, !0)), |_| 0x7FFF_FFFF + 16 * 255 * 255);
    let least = operands(0x8080_8080, 0x7F7F_7F7F);
    crate::check(&format!("{BYTES} {least}"), |_| 0x7FFF_FFFF - 16 * 128 * 127);
}

#[test]
fn float_sums_are_cut_towards_zero() {
    // 2^24 + 4 × 0.4375 is nearer to the next float up.
    let operands = "{%x, %r0, %r1, %r2}, {0x3700, 0}, {0x3C00}, {0f4B800000, 0, 0, 0};";
    crate::check(&format!("{HALVES} {operands}"), |_| 0x4B80_0000);
}

#[test]
fn a_product_needs_the_whole_warp() {
    let product = format!("{BYTES} {{%x, %r0}}, {{%t}}, {{%t}}, {{0, 0}};");
    for (threads, before) in [(32, "@%p ret;\n"), (32, "@!%p "), (31, "")] {
        let body = format!("setp.eq.u32 %p, %t, 5; {before}{product}");
        for scatter in [false, true] {
            let case = Case::new(1, threads).seeded(0, scatter);
            assert_fault(&case, &body, Status::LaunchFailed, "miss this instruction");
        }
    }
    let skipped =
        format!("setp.lt.u32 %p, %t, 32; @%p {BYTES} {{%x, %r0}}, {{1}}, {{1}}, {{3, 0}};");
    crate::check(&skipped, |t| if t < 32 { 7 } else { 0 });
}

#[test]
fn other_forms_are_refused() {
    let operands = "{%x, %r0}, {%t}, {%t}, {0, 0};";
    for body in [
        format!("{} {operands}", BYTES.replace("row.col", "col.row")),
        format!("{} {operands}", BYTES.replace("col", "col.satfinite")),
        format!("{} {operands}", BYTES.replace("k16", "k32")),
        format!("{HALVES} {operands}"),
        format!("{BYTES} {{%x, %r0}}, {{%h0}}, {{%t}}, {{0, 0}};"),
        format!("{BYTES} {{%x, %r0}}, %t, %t, {{0, 0}};"),
    ] {
        assert_fault(&Case::new(1, 32), &body, Status::InvalidPtx, "unknown opcode");
    }
}
