//! The command line and the environment: flags, their values and their help, and the library's
//! options that follow from them.

pub mod bench;
pub mod coding;
pub mod common;
pub mod environment;
pub mod generate;
pub mod help;
pub mod levels;
pub mod machine;
pub mod names;
pub mod options;
pub mod parse;
pub mod prior;
pub mod setter;
pub mod train;
pub mod tune;
pub mod values;
