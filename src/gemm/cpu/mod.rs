//! Products on the CPU.
//!
//! Inputs are encoded as 32-bit words, each holding one step along K: a float, two `i16`s or four
//! bytes. So the packing, the blocking and the register tile are written once for all types.

mod blocking;
mod buffer;
mod encode;
mod encoding;
mod finish;
mod instructions;
#[allow(unsafe_code)]
mod kernel;
mod pack;
mod packed;
mod schedule;
mod sums;

pub use blocking::Blocking;
pub use encode::Encode;
pub use finish::Finish;
pub use instructions::Instructions;
use kernel::Kernel;
use pack::Lines;
pub use packed::{MAX_PAIR_SUM, Packed};
use schedule::Job;
use sums::Right;

use trex_base::{Isa, Result};

use super::epilogue::Epilogue;
use super::matrix::{Matrix, MatrixMut};
use super::problem::Problem;

/// The CPU back end.
///
/// Integer results are exact. Float results depend on the instructions and the [`Blocking`], but not
/// on threads, strides, transposing or packing.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    instructions: Instructions,
    blocking: Blocking,
    threaded: bool,
}

impl Cpu {
    /// Runs on the calling thread, with the best kernels that both `isa` and this CPU allow.
    pub fn new(isa: Isa) -> Cpu {
        Cpu { instructions: Instructions::best(isa), blocking: Blocking::DEFAULT, threaded: false }
    }

    /// Runs on exactly these instructions, if this CPU has them.
    pub fn with_instructions(instructions: Instructions) -> Option<Cpu> {
        instructions.is_available().then(|| Cpu { instructions, ..Cpu::new(Isa::Scalar) })
    }

    /// Whether large products are shared among the threads of the current rayon pool.
    pub fn threaded(self, threaded: bool) -> Cpu {
        Cpu { threaded, ..self }
    }

    /// With other block sizes, each brought within its range.
    pub fn blocking(self, blocking: Blocking) -> Cpu {
        Cpu { blocking: blocking.clamped(), ..self }
    }

    /// `C = epilogue(A × B)`. A call that fails has written nothing.
    pub fn multiply<T: Encode, O: Finish<Sum = T::Sum>>(
        &self,
        a: Matrix<T>,
        b: Matrix<T>,
        c: MatrixMut<O>,
        epilogue: Epilogue<T::Sum>,
    ) -> Result<()> {
        let problem = Problem::new(a.operand(), b.operand(), c.operand(), &epilogue, <[_]>::len)?;
        let kernel = Kernel::general(self.instructions, T::FORMAT);
        let right = Right::Loose(Lines::new(b.data, problem.b.t()));
        self.run(&problem, kernel, a.data, right, c.data, epilogue);
        Ok(())
    }

    /// Lays out one matrix as the kernels read B, for use in many products.
    pub fn pack<T: Encode>(&self, b: Matrix<T>) -> Result<Packed<T>> {
        Packed::new(self.instructions, b)
    }

    /// [`Self::multiply`] with a packed B, which serves every batch. It runs on the instructions that
    /// B was packed for. Without threads, it allocates nothing once the calling thread is warm.
    pub fn multiply_packed<T: Encode, O: Finish<Sum = T::Sum>>(
        &self,
        a: Matrix<T>,
        b: &Packed<T>,
        c: MatrixMut<O>,
        epilogue: Epilogue<T::Sum>,
    ) -> Result<()> {
        let problem = Problem::new(a.operand(), b.operand(), c.operand(), &epilogue, <[_]>::len)?;
        let b = b.arranged_for(problem.m, &self.blocking);
        self.run(&problem, b.kernel, a.data, Right::Packed(b), c.data, epilogue);
        Ok(())
    }

    fn run<T: Encode, O: Finish<Sum = T::Sum>>(
        &self,
        problem: &Problem,
        kernel: Kernel,
        a: &[T],
        right: Right<T>,
        c: &mut [O],
        epilogue: Epilogue<T::Sum>,
    ) {
        let product = sums::Product {
            kernel,
            blocking: &self.blocking,
            left: Lines::new(a, problem.a),
            right,
        };
        Job { problem, product, epilogue, threaded: self.threaded }.run(c);
    }
}
