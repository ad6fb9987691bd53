//! The help of each command: `-h` is a screen of text, and `--help` is made from its flags.

pub mod long;
pub mod pages;
pub mod print;
