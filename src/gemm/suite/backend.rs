//! What the suite asks of a back end, and the step from its untyped cases to typed calls.

use half::{bf16, f16};
use trex_base::Result;

use super::case::Case;
use super::data::Data;
use super::number::Number;
use crate::gemm::cpu::{Encode, Finish};
use crate::gemm::element::{Format, Sum};
use crate::gemm::epilogue::Epilogue;
use crate::gemm::layout::Layout;

/// Something that multiplies matrices.
pub trait Backend: Sized + Sync {
    /// The most multiply-adds that one case may ask for. Cases shrink to fit.
    fn max_work(&self) -> usize {
        usize::MAX
    }

    /// Whether it has kernels for inputs of this type. Cases of other types are not counted.
    fn supports(&self, _input: Format) -> bool {
        true
    }

    /// A context of its own, for the thread that asks.
    fn another(&self) -> Result<Self>;

    /// Makes the call through the back end's ordinary, checked entry: some calls must be refused.
    ///
    /// A device copies each whole buffer in, and the whole of C's back even after a refusal, so that
    /// stray writes show.
    fn multiply<T: Input, O: Outcome<Sum = T::Sum>>(&self, call: Call<T, O>) -> Result<()>;
}

/// One product, in host memory.
pub struct Call<'a, T: Input, O> {
    pub a: Placed<&'a [T]>,
    pub b: Placed<&'a [T]>,
    pub c: Placed<&'a mut [O]>,
    pub epilogue: Epilogue<'a, T::Sum>,
    /// Random bits, the same for each repeat, with which to choose among the back end's own routes.
    pub variant: u64,
}

/// An operand in `buffer[start..]`. The rest of the buffer is poison.
pub struct Placed<B> {
    pub buffer: B,
    pub start: usize,
    pub layout: Layout,
}

/// An element of A and B that the suite can make.
pub trait Input: Encode + Number {}
impl<T: Encode + Number> Input for T {}

/// An element of C that the suite can read.
pub trait Outcome: Finish + Number {}
impl<O: Finish + Number> Outcome for O {}

/// A [`Backend`] without its type parameters, so that the checks are compiled once for all of them.
pub(super) trait Untyped: Sync {
    fn another(&self) -> Result<Box<dyn Untyped + '_>>;

    /// Runs a case, and returns all of C's buffer whether or not that succeeded.
    fn call(&self, case: &Case, data: &Data) -> (Result<()>, Vec<f64>);
}

impl<B: Backend> Untyped for B {
    fn another(&self) -> Result<Box<dyn Untyped + '_>> {
        Ok(Box::new(Backend::another(self)?))
    }

    fn call(&self, case: &Case, data: &Data) -> (Result<()>, Vec<f64>) {
        match (case.types.input, case.types.output) {
            (Format::F32, _) => call_as::<f32, f32, f32>(self, case, data),
            (Format::Bf16, _) => call_as::<bf16, f32, f32>(self, case, data),
            (Format::F16, _) => call_as::<f16, f32, f32>(self, case, data),
            (_, Format::I8) => call_as::<i8, i32, i8>(self, case, data),
            _ => call_as::<i8, i32, i32>(self, case, data),
        }
    }
}

fn call_as<T: Input<Sum = S>, S: Sum + Number, O: Outcome<Sum = S>>(
    backend: &impl Backend,
    case: &Case,
    data: &Data,
) -> (Result<()>, Vec<f64>) {
    let (a, b, mut c) = (typed(&data.a.values), typed(&data.b.values), typed(&data.c.values));
    let bias = data.bias.as_deref().map(typed);
    let result = backend.multiply::<T, O>(Call {
        a: Placed { buffer: &a, start: data.a.start, layout: case.a },
        b: Placed { buffer: &b, start: data.b.start, layout: case.b },
        c: Placed { buffer: &mut c, start: data.c.start, layout: case.c },
        epilogue: Epilogue {
            alpha: S::from_f64(case.alpha),
            beta: S::from_f64(case.beta),
            bias: bias.as_deref(),
            activation: case.activation,
            requantize: case.requantize,
        },
        variant: case.variant,
    });
    (result, c.into_iter().map(O::to_f64).collect())
}

fn typed<T: Number>(values: &[f64]) -> Vec<T> {
    values.iter().copied().map(T::from_f64).collect()
}
