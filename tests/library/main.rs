//! Tests of the library through its public API.

mod calls;
mod damage;
mod format;
mod golden;
mod held;
#[cfg(feature = "cuda")]
mod held_on_device;
mod interrupts;
mod layout;
mod line_ends;
mod options;
mod pieces;
mod priors;
mod round_trip;
mod salvage;
mod seeking;
mod sizes;
mod stages;
mod streaming;
mod weights;
