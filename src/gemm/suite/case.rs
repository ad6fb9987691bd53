//! Chooses the shape, the layouts and the epilogue of a case.

use std::fmt;

use fastrand::Rng;

use crate::gemm::element::Format;
use crate::gemm::epilogue::{Activation, Requantize};
use crate::gemm::layout::Layout;

/// The types of A and B, and of C.
#[derive(Clone, Copy)]
pub(super) struct Types {
    pub input: Format,
    pub output: Format,
}

pub(super) const TYPES: [Types; 5] = [
    Types { input: Format::F32, output: Format::F32 },
    Types { input: Format::I8, output: Format::I32 },
    Types { input: Format::Bf16, output: Format::F32 },
    Types { input: Format::I8, output: Format::I8 },
    Types { input: Format::F16, output: Format::F32 },
];

/// The sizes of tiles, vectors and blocks on any back end. Dimensions fall on and beside multiples.
const EDGES: [usize; 10] = [2, 4, 6, 8, 16, 32, 48, 64, 128, 384];

/// What the matrices are filled with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fill {
    Uniform,
    /// Small whole numbers, whose sums are exact in floats too.
    Whole,
    /// For int8, only the ends of the range, where pairs of products saturate.
    Extreme,
}

#[derive(Clone)]
pub(super) struct Case {
    pub types: Types,
    pub a: Layout,
    pub b: Layout,
    pub c: Layout,
    pub alpha: f64,
    pub beta: f64,
    pub has_bias: bool,
    pub activation: Activation,
    pub requantize: Option<Requantize>,
    pub fill: Fill,
    /// Whether an int8 B keeps to [`crate::gemm::MAX_PAIR_SUM`], as quantised weights do.
    pub bounded: bool,
    pub data_seed: u64,
    pub variant: u64,
}

impl Case {
    /// One M × K × N product with no gaps, that is stored.
    pub fn plain(rng: &mut Rng, types: Types, [m, k, n]: [usize; 3]) -> Case {
        Case {
            types,
            a: Layout::new(m, k),
            b: Layout::new(k, n),
            c: Layout::new(m, n),
            alpha: 1.0,
            beta: 0.0,
            has_bias: false,
            activation: Activation::Identity,
            requantize: None,
            fill: Fill::Uniform,
            bounded: rng.bool(),
            data_seed: rng.u64(..),
            variant: rng.u64(..),
        }
    }

    /// One product of uniform values in this shape, which is scaled down to fit `work`.
    pub fn dense(rng: &mut Rng, types: Types, mut shape: [usize; 3], work: usize) -> Case {
        while shape.iter().product::<usize>() > work.max(1) {
            shape = shape.map(|len| len.div_ceil(2));
        }
        let mut case = Case::laid_out(rng, types, shape, 1);
        case.beta = rng.u8(0..2).into();
        if types.output == Format::I8 {
            case.requantize = Some(case.fitting_scale(rng));
        }
        case
    }

    /// Any valid product of at most `work` multiply-adds.
    pub fn random(rng: &mut Rng, types: Types, work: usize) -> Case {
        let batches = if rng.u8(0..3) == 0 { rng.usize(2..6) } else { 1 };
        let mut shape = [(); 3].map(|()| dimension(rng));
        if rng.u8(0..8) == 0 {
            shape = [shape[0] % 20, rng.usize(1000..20_000), shape[2] % 20];
        }
        let mut case = Case::laid_out(rng, types, shrink(shape, work / batches), batches);
        case.fill = pick(rng, &[Fill::Uniform, Fill::Uniform, Fill::Whole, Fill::Extreme]);
        case.beta = rng.u8(0..2).into();
        if rng.bool() {
            case.choose_epilogue(rng);
        }
        if types.input == Format::I8
            && rng.u8(0..8) < if types.output == Format::I8 { 7 } else { 1 }
        {
            let any =
                Requantize { multiplier: rng.i32(..), shift: rng.u32(0..=Requantize::MAX_SHIFT) };
            let fitting = case.fitting_scale(rng);
            let halving = Requantize { multiplier: 1, shift: 1 };
            case.requantize = Some(pick(rng, &[fitting, fitting, fitting, any, halving]));
        }
        case
    }

    fn laid_out(rng: &mut Rng, types: Types, [m, k, n]: [usize; 3], batches: usize) -> Case {
        let (a, b) = (input_layout(rng, m, k, batches), input_layout(rng, k, n, batches));
        Case { a, b, c: apart(rng, m, n, batches), ..Case::plain(rng, types, [m, k, n]) }
    }

    fn choose_epilogue(&mut self, rng: &mut Rng) {
        use Activation::{Gelu, Identity, Relu, Silu};
        self.has_bias = rng.bool();
        if self.types.input == Format::I8 {
            self.alpha = pick(rng, &[1.0, 1.0, 1.0, -3.0, 0.0, 1_000_003.0]);
            self.beta = pick(rng, &[0.0, 0.0, 1.0, -2.0, 700.0]);
            self.activation = pick(rng, &[Identity, Relu]);
        } else {
            self.alpha = pick(rng, &[1.0, 1.0, 0.375, -1.5, 0.0, 40.0]);
            self.beta = pick(rng, &[0.0, 0.0, 1.0, -0.75, 2.0]);
            self.activation = pick(rng, &[Identity, Relu, Gelu, Silu]);
        }
    }

    /// Brings most sums within int8, so that saturation does not hide them.
    fn fitting_scale(&self, rng: &mut Rng) -> Requantize {
        let product = match self.fill {
            Fill::Uniform => 5461,
            Fill::Whole => 7,
            Fill::Extreme => 16384,
        };
        let typical = product * (self.a.cols.isqrt() + 1);
        Requantize { multiplier: rng.i32(1 << 29..1 << 30), shift: 25 + typical.ilog2() }
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn dimension(rng: &mut Rng) -> usize {
    match rng.u8(0..40) {
        0 => 0,
        1..5 => 1,
        5..12 => rng.usize(2..100),
        _ => pick(rng, &EDGES) * rng.usize(1..3) + rng.usize(0..3) - 1,
    }
}

/// Halves the largest dimension until the product fits, counting an empty one as 1.
fn shrink(mut shape: [usize; 3], work: usize) -> [usize; 3] {
    while shape.iter().map(|&len| len.max(1)).product::<usize>() > work.max(1) {
        if let Some(largest) = shape.iter_mut().max() {
            *largest = largest.div_ceil(2);
        }
    }
    shape
}

fn gap(rng: &mut Rng) -> usize {
    pick(rng, &[0, 0, 0, 1, 3, 16])
}

/// Matrices that do not overlap: one after another, or side by side.
fn apart(rng: &mut Rng, rows: usize, cols: usize, batches: usize) -> Layout {
    let (matrix, width) = (Layout::new(rows, cols), cols + gap(rng));
    if rng.u8(0..4) == 0 {
        matrix.stride(batches * width + gap(rng)).batched(batches, width)
    } else {
        matrix.stride(width).batched(batches, rows * width + gap(rng))
    }
}

fn input_layout(rng: &mut Rng, rows: usize, cols: usize, batches: usize) -> Layout {
    let layout = if rng.bool() {
        apart(rng, rows, cols, batches)
    } else {
        apart(rng, cols, rows, batches).t()
    };
    match rng.u8(0..6) {
        0 => layout.batched(1, layout.batch_stride),
        1 => layout.batched(batches, 0),
        // Inputs may overlap, as the windows of a sequence do.
        2 => layout.batched(batches, layout.stride),
        _ => layout,
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Case { types, a, b, c, alpha, beta, activation, fill, variant, .. } = self;
        let [left, right] = [a, b].map(|input| if input.transposed { 'T' } else { 'N' });
        write!(f, "{:?} to {:?} {left}{right} ", types.input, types.output)?;
        write!(f, "{}x{}x{}", c.rows, a.cols, c.cols)?;
        if c.batches != 1 {
            let strides = [a, b, c].map(|layout| layout.batch_stride);
            write!(f, ", {} batches {strides:?} apart", c.batches)?;
        }
        write!(f, ", strides {:?}, alpha {alpha}, beta {beta}", [a.stride, b.stride, c.stride])?;
        write!(f, "{}, {activation:?}", if self.has_bias { ", bias" } else { "" })?;
        if let Some(Requantize { multiplier, shift }) = self.requantize {
            write!(f, ", times {multiplier} >> {shift}")?;
        }
        write!(f, ", {fill:?} values, variant {variant:#x}")
    }
}
