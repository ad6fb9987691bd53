//! Tests of the library through its public API.

mod crlf;
mod damage;
mod distributed;
mod format;
mod golden;
mod held;
#[cfg(feature = "cuda")]
mod held_on_device;
mod interrupts;
mod layout;
mod options;
mod priors;
mod round_trip;
mod salvage;
mod seeking;
mod sizes;
mod stages;
mod streaming;
mod weights;
mod x86;
