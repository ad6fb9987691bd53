//! Each opcode on floats, at the edges of its range.

use crate::arithmetic::check_cases;
use crate::check;

const NAN: i64 = 0x7FFF_FFFF;

fn bits(value: f32) -> i64 {
    value.to_bits().into()
}

#[test]
fn arithmetic_rounds_once_to_the_nearest() {
    check_cases(
        "%r0",
        32,
        &[
            ("add.f32 _, 0f4B800000, 0f3F800000", bits(16_777_216.0)),
            ("add.rn.f32 _, 0f4B800000, 0f40400000", bits(16_777_220.0)),
            ("sub.f32 _, 0f3F800000, 0f40400000", bits(-2.0)),
            ("sub.f32 _, 0f7F800000, 0f7F800000", NAN),
            ("mul.f32 _, 0f3F800001, 0f3F800001", 0x3F80_0002),
            ("fma.rn.f32 _, 0f3F800001, 0f3F800001, 0fBF800002", bits(2f32.powi(-46))),
            ("div.rn.f32 _, 0f3F800000, 0f40400000", bits(1.0 / 3.0)),
            ("rcp.rn.f32 _, 0f80000000", bits(f32::NEG_INFINITY)),
            ("rcp.approx.f32 _, 0f40800000", bits(0.25)),
            ("ex2.approx.f32 _, 0fC0400000", bits(0.125)),
            ("abs.f32 _, 0fC0400000", bits(3.0)),
            ("neg.f32 _, 0f00000000", bits(-0.0)),
        ],
    );
}

#[test]
fn subnormals_are_flushed_only_on_request() {
    check_cases(
        "%r0",
        32,
        &[
            ("mul.f32 _, 0f80800000, 0f3F000000", 0x8040_0000),
            ("mul.ftz.f32 _, 0f80800000, 0f3F000000", bits(-0.0)),
            ("mul.ftz.f32 _, 0f00400000, 0f40800000", 0),
            ("ex2.approx.ftz.f32 _, 0fC3000000", 0),
        ],
    );
}

#[test]
fn extremes_pass_over_a_nan_and_order_the_zeros() {
    check_cases(
        "%r0",
        32,
        &[
            ("min.f32 _, 0fC0400000, 0fBF800000", bits(-3.0)),
            ("max.f32 _, 0fC0400000, 0fBF800000", bits(-1.0)),
            ("max.f32 _, 0f7FC00000, 0fBF800000", bits(-1.0)),
            ("min.f32 _, 0f3F800000, 0fFFC00000", bits(1.0)),
            ("min.f32 _, 0f7FC00000, 0fFFC00000", NAN),
            ("min.f32 _, 0f00000000, 0f80000000", bits(-0.0)),
            ("max.f32 _, 0f00000000, 0f80000000", 0),
        ],
    );
}

#[test]
fn conversions_round_and_saturate() {
    check_cases(
        "%r0",
        32,
        &[
            ("cvt.rn.f32.s32 _, -16777219", bits(-16_777_220.0)),
            ("cvt.rn.f32.u32 _, -1", bits(4_294_967_296.0)),
            ("cvt.rni.s32.f32 _, 0f40200000", 2),
            ("cvt.rni.s32.f32 _, 0fC0600000", -4),
            ("cvt.rzi.s32.f32 _, 0fC0600000", -3),
            ("cvt.rni.s32.f32 _, 0f7F800000", i32::MAX.into()),
            ("cvt.rzi.s32.f32 _, 0f7FC00000", 0),
            ("cvt.f32.f16 _, 0xFBFF", bits(-65504.0)),
            ("cvt.f32.f16 _, 0x0400", bits(2f32.powi(-14))),
            ("cvt.f32.f16 _, 0x8003", bits(-3.0 * 2f32.powi(-24))),
            ("cvt.f32.f16 _, 0x7C00", bits(f32::INFINITY)),
            ("cvt.f32.f16 _, 0x7C01", NAN),
        ],
    );
}

#[test]
fn comparisons_tell_four_cases_apart() {
    // Threads compare -1, -0, 1 and a NaN with 0.
    let values = "and.b32 %r0, %t, 3; shl.b32 %r0, %r0, 3; shr.u32 %r0, 0x7F3F80BF, %r0;
        shl.b32 %r0, %r0, 24; setp.ne.u32 %p, %r0, 0x80000000; @%p or.b32 %r0, %r0, 0xC00000;";
    let relations = "lt eq le gt ne ge num nan ltu equ leu gtu neu geu".split(' ');
    for (cases, relation) in (1..).zip(relations) {
        let test = format!("setp.{relation}.f32 %p, %r0, 0f00000000; selp.u32 %x, 1, 0, %p;");
        check(&format!("{values} {test}"), |t| cases >> (t % 4) & 1);
    }
}

#[test]
fn floats_move_as_bits() {
    check(
        ".reg .f32 %f<2>; .shared .align 8 .f32 pair[2]; mov.f32 %f0, 0fFFC00001;
        st.shared.v2.f32 [pair], {%f0, 0f00000001}; bar.sync 0;
        ld.shared.v2.f32 {%f1, %f0}, [pair]; setp.lt.u32 %p, %t, 9; selp.f32 %x, %f0, %f1, %p;",
        |t| if t < 9 { 1 } else { 0xFFC0_0001 },
    );
}
