//! What happens to a sum on its way into C.

use super::element::Sum;

/// `C = requantize(activation(alpha × sum + beta × C + bias))`.
///
/// Integers wrap in `i32` up to the activation, and saturate to C's type at the end. With a `beta`
/// of zero C is not read, so it may hold NaNs. `B` is the back end's kind of buffer.
#[derive(Debug)]
pub struct Epilogue<'a, S, B: ?Sized = [S]> {
    pub alpha: S,
    pub beta: S,
    /// One value for each column, shared by the whole batch.
    pub bias: Option<&'a B>,
    pub activation: Activation,
    /// For integers only.
    pub requantize: Option<Requantize>,
}

// A derived `Copy` would ask the same of the buffer.
impl<S: Copy, B: ?Sized> Copy for Epilogue<'_, S, B> {}

impl<S: Copy, B: ?Sized> Clone for Epilogue<'_, S, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: Sum, B: ?Sized> Epilogue<'_, S, B> {
    /// `C = A × B`.
    pub const STORE: Self = Epilogue {
        alpha: S::ONE,
        beta: S::ZERO,
        bias: None,
        activation: Activation::Identity,
        requantize: None,
    };

    /// `C += A × B`.
    pub const ADD: Self = Epilogue { beta: S::ONE, ..Self::STORE };

    /// Whether this is [`Self::STORE`] or [`Self::ADD`].
    pub fn is_plain(&self) -> bool {
        self.alpha == S::ONE
            && (self.beta == S::ZERO || self.beta == S::ONE)
            && self.bias.is_none()
            && self.activation == Activation::Identity
            && self.requantize.is_none()
    }

    /// The same with another bias, which may be in another kind of buffer.
    pub fn with_bias<'b, C: ?Sized>(self, bias: Option<&'b C>) -> Epilogue<'b, S, C> {
        let Epilogue { alpha, beta, activation, requantize, .. } = self;
        Epilogue { alpha, beta, bias, activation, requantize }
    }
}

/// A function of each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    Identity,
    /// `max(x, 0)`.
    Relu,
    /// The tanh form, `x / 2 × (1 + tanh(√(2/π) × (x + 0.044715 x³)))`. For floats only.
    Gelu,
    /// `x / (1 + exp(-x))`. For floats only.
    Silu,
}

/// Scales an integer by `multiplier / 2^shift` in 64 bits, rounding halves up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Requantize {
    pub multiplier: i32,
    /// At most [`Self::MAX_SHIFT`].
    pub shift: u32,
}

impl Requantize {
    /// Beyond this, rounding could overflow.
    pub const MAX_SHIFT: u32 = 62;

    /// The scaled value, before it saturates.
    pub fn apply(self, value: i32) -> i64 {
        (i64::from(value) * i64::from(self.multiplier) + ((1 << self.shift) >> 1)) >> self.shift
    }
}
