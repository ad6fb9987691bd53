//! Tests that drive the real binary, each in a folder of its own.

mod bench;
mod commands;
mod faults;
mod files;
mod flags;
mod generate;
#[cfg(feature = "cuda")]
mod gpu;
#[cfg(target_os = "linux")]
mod guarantees;
mod help;
mod live;
#[cfg(feature = "cuda")]
mod lying_device;
mod parts;
mod phases;
mod priors;
mod sandbox;
mod stages;
mod streams;
mod train;
mod tune;
#[cfg(unix)]
mod unix_files;
#[cfg(unix)]
mod unix_processes;
mod variants;
#[cfg(all(feature = "vulkan", target_os = "linux"))]
mod vulkan;
