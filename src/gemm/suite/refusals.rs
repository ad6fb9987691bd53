//! Calls that every back end must refuse, each one fault away from a valid call.

use fastrand::Rng;

use super::case::{Case, Types};
use super::data::Data;
use crate::gemm::element::Format;
use crate::gemm::epilogue::{Activation, Requantize};
use crate::gemm::problem::Problem;

type Fault = (&'static str, fn(&mut Case, &mut Data));

/// Two batches of 3 × 4 by 4 × 5.
const SHAPE: [usize; 3] = [3, 4, 5];

const FOR_ALL: &[Fault] = &[
    ("refusing unequal Ks", |case, _| case.b.rows -= 1),
    ("refusing unequal Ms", |case, _| case.c.rows -= 1),
    ("refusing unequal Ns", |case, _| case.c.cols -= 1),
    ("refusing a short A", |_, data| _ = data.a.values.pop()),
    ("refusing a short B", |_, data| _ = data.b.values.pop()),
    ("refusing a short C", |_, data| data.c.values.truncate(data.c.start + 2 * 3 * 5 - 1)),
    ("refusing a short stride in A", |case, _| case.a.stride -= 1),
    ("refusing rows of C that overlap", |case, _| case.c.stride -= 1),
    ("refusing batches of C that overlap", |case, _| case.c.batch_stride -= 1),
    ("refusing a broadcast C", |case, _| case.c.batch_stride = 0),
    ("refusing batches of C that overlap side by side", |case, _| {
        case.c = case.c.stride(9).batched(2, 5);
    }),
    ("refusing a transposed C", |case, _| (case.c.transposed, case.c.stride) = (true, 3)),
    ("refusing unequal batches", |case, _| case.a = case.a.batched(3, 0)),
    ("refusing a span that overflows", |case, _| case.a.stride = usize::MAX / 2 + 1),
    ("refusing a short bias", |_, data| data.bias = Some(vec![0.0; 4])),
];

const FOR_FLOATS: &[Fault] = &[("refusing to requantise floats", |case, _| {
    case.requantize = Some(Requantize { multiplier: 1, shift: 0 });
})];

const FOR_INTEGERS: &[Fault] = &[
    ("refusing GELU on integers", |case, _| case.activation = Activation::Gelu),
    ("refusing SiLU on integers", |case, _| case.activation = Activation::Silu),
    ("refusing a long shift", |case, _| {
        case.requantize = Some(Requantize { multiplier: 1, shift: Requantize::MAX_SHIFT + 1 });
    }),
    ("refusing a sum that could overflow", |case, data| {
        *case =
            Case::plain(&mut Rng::with_seed(0), case.types, [1, Problem::MAX_INTEGER_DEPTH + 1, 1]);
        *data = Data::new(case);
    }),
];

pub(super) fn all(rng: &mut Rng, types: Types) -> Vec<(&'static str, Case, Data)> {
    let special = if types.input == Format::I8 { FOR_INTEGERS } else { FOR_FLOATS };
    let spoil = |&(name, fault): &Fault| {
        let mut case = Case::plain(rng, types, SHAPE);
        case.a = case.a.batched(2, 3 * 4);
        case.c = case.c.batched(2, 3 * 5);
        case.beta = 1.0;
        let mut data = Data::new(&case);
        fault(&mut case, &mut data);
        (name, case, data)
    };
    FOR_ALL.iter().chain(special).map(spoil).collect()
}
