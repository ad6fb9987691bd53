//! Tests that drive the real binary, each in a folder of its own.

#[path = "../common/mod.rs"]
mod common;
#[cfg(all(feature = "cuda", target_os = "linux"))]
#[path = "../standin_support/mod.rs"]
mod standin_support;

mod bench;
mod commands;
mod faults;
mod files;
mod flags;
mod generate;
#[cfg(target_os = "linux")]
mod guarantees;
mod live;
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
