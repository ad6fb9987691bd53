//! Each opcode, at the edges of its range.

use crate::check;

/// Each case writes the register `to`, whose type has `bits` bits.
pub fn check_cases(to: &str, bits: u32, cases: &[(&str, i64)]) {
    for &(statement, expected) in cases {
        let test = format!("setp.eq.b{bits} %p, {to}, {expected}; selp.u32 %x, 1, 0, %p;");
        check(&format!("{}; {test}", statement.replace('_', to)), |_| 1);
    }
}

#[test]
fn operations_on_16_bits_wrap_and_extend() {
    check_cases(
        "%h0",
        16,
        &[
            ("add.u16 _, 65535, 2", 1),
            ("neg.s16 _, 1", -1),
            ("not.b16 _, 255", 0xFF00),
            ("abs.s16 _, -7", 7),
            ("mul.lo.s16 _, -300, 300", -90000),
            ("mul.hi.s16 _, -300, 300", -2),
            ("min.s16 _, -1, 1", -1),
            ("max.u16 _, -1, 1", -1),
            ("shr.s16 _, -32768, 20", -1),
            ("shr.u16 _, -32768, 15", 1),
            ("shl.b16 _, 3, 15", 0x8000),
            ("div.s16 _, -7, 2", -3),
            ("cvt.s16.s8 _, 128", -128),
            ("cvt.u16.u64 _, 0x123456789", 0x6789),
            ("cvt.sat.s16.s32 _, -40000", -32768),
            ("cvt.sat.u8.s32 _, 300", 255),
            ("mov.b64 {%h1, %h2, %h3, _}, 0x0004000300020001", 4),
        ],
    );
}

#[test]
fn arithmetic_on_32_bits_is_exact() {
    check_cases(
        "%r0",
        32,
        &[
            ("sub.s32 _, 1, 3", -2),
            ("add.sat.s32 _, 0x7fffffff, 5", 0x7FFF_FFFF),
            ("mad.lo.s32 _, -3, 5, 1", -14),
            ("mul.hi.u32 _, -1, -1", -2),
            ("mul.hi.s32 _, -1, 1", -1),
            ("mad.hi.u32 _, 0x80000000, 6, 1", 4),
            ("mul.wide.s16 _, -300, 300", -90000),
            ("mul24.lo.s32 _, 0xffffff, 5", -5),
            ("div.u32 _, -1, 2", 0x7FFF_FFFF),
            ("div.u32 _, 1, 0", -1),
            ("rem.s32 _, -7, 3", -1),
            ("max.s32 _, -1, 1", 1),
            ("sad.s32 _, -2, 3, 10", 15),
            ("dp4a.s32.u32 _, 0xff020304, 0xff010101, 100", -146),
            ("dp4a.u32.s32 _, 0xff020304, 0x80010101, 0", 9 - 255 * 128),
            ("dp4a.s32.s32 _, 0x80808080, 0x80808080, 0x7fffffff", 0x8000_FFFF),
            ("dp2a.lo.s32.s32 _, 0xffff0002, 0x7f7f03fe, 0", -7),
            ("dp2a.hi.u32.u32 _, 0xffff0002, 0x0103ffff, 0", 65541),
            ("add.cc.u32 %r1, -1, 1; addc.u32 _, 5, 0", 6),
            ("sub.cc.u32 %r1, 0, 1; subc.u32 _, 5, 0", 4),
            ("cvt.s32.s16 _, 0x8000", -32768),
            ("cvt.u16.s8 _, 255", 65535),
            ("cvt.pack.sat.s16.s32 _, 40000, -40000", 0x7FFF_8000),
            ("mov.b32 _, {1, 2}", 0x20001),
        ],
    );
}

#[test]
fn bit_operations_handle_counts_past_the_end() {
    check_cases(
        "%r0",
        32,
        &[
            ("shl.b32 _, 1, 32", 0),
            ("shr.u32 _, -1, 33", 0),
            ("shr.s32 _, -8, 99", -1),
            ("shf.l.wrap.b32 _, 0xf0000000, 1, 36", 0x1F),
            ("shf.l.wrap.b32 _, 7, 9, 0", 9),
            ("shf.r.clamp.b32 _, 7, 9, 40", 9),
            ("shf.r.wrap.b32 _, 0x10, 3, 4", 0x3000_0001),
            ("bfe.u32 _, 0xabcd, 4, 8", 0xBC),
            ("bfe.u32 _, -1, 28, 40", 15),
            ("bfe.s32 _, 0xabcd, 4, 8", -0x44),
            ("bfe.s32 _, -1, 40, 1", -1),
            ("bfe.s32 _, -1, 4, 0", 0),
            ("bfi.b32 _, 0xff5, 0xabcd, 4, 4", 0xAB5D),
            ("prmt.b32 _, 0x83020100, 0x07060504, 0xb471", 0xFF04_0701),
            ("lop3.b32 _, 0xf0, 0xcc, 0xaa, 0x6a", 0x6A),
            ("popc.b32 _, -1", 32),
            ("popc.b64 _, -2", 63),
            ("clz.b32 _, 0", 32),
            ("clz.b64 _, 1", 63),
            ("brev.b32 _, 6", 0x6000_0000),
            ("bfind.u32 _, 0", -1),
            ("bfind.s32 _, -5", 2),
            ("bfind.shiftamt.u32 _, 1", 31),
        ],
    );
}

#[test]
fn operations_on_64_bits_carry_between_halves() {
    check_cases(
        "%d0",
        64,
        &[
            ("add.s64 _, 0xffffffff, 1", 1 << 32),
            ("sub.s64 _, 0x100000000, 1", 0xFFFF_FFFF),
            ("neg.s64 _, 1", -1),
            ("not.b64 _, 1", -2),
            ("mul.lo.s64 _, 0x100000001, -1", -0x1_0000_0001),
            ("mul.hi.u64 _, -1, -1", -2),
            ("mul.wide.s32 _, -2, 0x7fffffff", -0xFFFF_FFFE),
            ("mad.wide.u32 _, -1, 2, 0x100000002", 3 << 32),
            ("div.s64 _, -0x300000000, 2", -0x1_8000_0000),
            ("min.s64 _, -1, 1", -1),
            ("shl.b64 _, 3, 31", 3 << 31),
            ("shr.u64 _, -1, 64", 0),
            ("shr.s64 _, -0x100000000, 33", -1),
            ("bfi.b64 _, 5, 7, 32, 32", 5 << 32 | 7),
            ("cvt.s64.s16 _, -2", -2),
            ("cvt.u64.u32 _, -1", 0xFFFF_FFFF),
            ("mov.b64 _, {1, 2}", 2 << 32 | 1),
            ("mov.b64 _, {1, 2, 3, 4}", 0x0004_0003_0002_0001),
            ("selp.b64 _, -1, 0, 1", -1),
        ],
    );
}

#[test]
fn comparisons_respect_sign_and_combine() {
    for (statement, holds) in [
        ("setp.lt.s16 %p, -1, 0", true),
        ("setp.lt.u16 %p, -1, 0", false),
        ("setp.ge.s32 %p, 0, -1", true),
        ("setp.hs.u32 %p, 0, -1", false),
        ("setp.gt.s64 %p, 0, -1", true),
        ("setp.le.u64 %p, 0x100000000, 1", false),
        ("setp.ne.b64 %p, 0x100000000, 0", true),
        ("mov.pred %q, 0; setp.eq.and.u32 %p, 1, 1, !%q", true),
        ("mov.pred %q, 1; setp.eq.and.u32 %q|%p, 1, 2, %q", true),
        ("mov.pred %q, -1; not.pred %p, %q", false),
        ("set.lt.u32.s32 %r0, -1, 0; setp.eq.s32 %p, %r0, -1", true),
    ] {
        check(&format!("{statement}; @%p mov.u32 %x, 1;"), |_| holds.into());
    }
}

#[test]
fn braces_scope_registers() {
    check("mov.u32 %x, 1; { .reg .b32 %x; mov.u32 %x, 2; } /* ; */", |_| 1);
}
