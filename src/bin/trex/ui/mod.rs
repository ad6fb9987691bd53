//! What the user sees on standard error: messages, errors and progress, and the exit status.

pub mod errors;
pub mod escape;
pub mod messages;
pub mod phases;
pub mod progress;
pub mod status;
