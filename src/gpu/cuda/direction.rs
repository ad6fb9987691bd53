//! Which way a batch is coded.

#[derive(Clone, Copy)]
pub enum Direction {
    Encode,
    Decode,
}
