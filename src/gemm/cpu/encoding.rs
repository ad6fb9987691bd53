//! The forms in which kernels read their inputs, one 32-bit word for each step along K.

/// What a word holds, in the order of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Float,
    /// Two `i16`s.
    Pairs,
    /// Four `i8`s.
    Quads,
    /// Four `u8`s, each 128 above its value.
    RaisedQuads,
}

impl Encoding {
    /// How many elements along K a word holds, as a power of two.
    pub fn depth_bits(self) -> u32 {
        match self {
            Encoding::Float => 0,
            Encoding::Pairs => 1,
            Encoding::Quads | Encoding::RaisedQuads => 2,
        }
    }

    /// How many words hold `depth` elements.
    pub fn steps(self, depth: usize) -> usize {
        (depth + (1 << self.depth_bits()) - 1) >> self.depth_bits()
    }

    pub(super) fn flipped_bits(self) -> u32 {
        if self == Encoding::RaisedQuads { 0x8080_8080 } else { 0 }
    }
}
