//! The vector operations that the hot loop is written in. One vector is one bucket.

use bytemuck::Pod;

/// Thirty-two bytes, seen as bytes or as sixteen words. Operations wrap unless they say otherwise.
///
/// An implementation may use instructions that the CPU lacks, so its type must be private to the
/// module that checks for them.
pub(super) trait Vector: Copy {
    /// Panics at compile time unless `T` has 32 bytes.
    fn load<T: Pod>(from: &T) -> Self;
    fn get<T: Pod>(self) -> T;
    fn splat(word: i16) -> Self;
    /// `word`, then fifteen zeros.
    fn first(word: u16) -> Self;
    /// Word 8 in every word.
    fn splat_root(self) -> Self;

    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn add_saturating(self, other: Self) -> Self;
    fn min_unsigned(self, other: Self) -> Self;
    fn abs(self) -> Self;
    fn shift_left<const BITS: i32>(self) -> Self;
    fn shift_right<const BITS: i32>(self) -> Self;
    /// All ones in each word that is not negative.
    fn not_negative(self) -> Self;
    /// [`crate::model::mixer::scale`] on each word. One of each pair must be above -32768.
    fn scale(self, other: Self) -> Self;
    /// The high half of each unsigned product.
    fn multiply_high(self, other: Self) -> Self;
    /// The entries of `table` at words from 0 to 15.
    fn look_up_words(self, table: &[u16; 16]) -> Self;
    /// How many words are at most `limit`, unsigned.
    fn count_at_most(self, limit: u16) -> usize;
    /// Adds each word to a 32-bit sum.
    fn accumulate(self, sums: &mut [i32; 16]);

    fn add_bytes_saturating(self, other: Self) -> Self;
    fn sub_bytes_saturating(self, other: Self) -> Self;
    fn min_bytes(self, other: Self) -> Self;
    /// The entries of `table` at bytes from 0 to 15.
    fn look_up_bytes(self, table: &[u8; 16]) -> Self;
    /// Rearranges the bytes within each half.
    fn shuffle_halves(self, order: Self) -> Self;
    /// For each word: `factor` times its high byte less its low byte.
    fn byte_difference(self, factor: i8) -> Self;
    /// One bit for each pair of equal bytes, the first lowest.
    fn equal_bytes(self, other: Self) -> u32;
    /// The top bit of each byte, the first lowest.
    fn top_bits(self) -> u32;
}
