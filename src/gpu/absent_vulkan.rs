//! The device of a build without Vulkan. It has no values, since it can never be opened.

use std::sync::Arc;

use trex_base::{Error, Result};

use crate::stage::lstm::suite::Outcome;
use crate::stage::lstm::{Host, Lstm, Workload};
use crate::tune::{Identity, Subject, Tuning};

pub(crate) enum VulkanGpu {}

fn no_support<T>() -> Result<T> {
    Err(Error::NoDevice("this build has no Vulkan support".into()))
}

pub(crate) fn check_vulkan_lstm(_ordinal: usize) -> Result<Vec<Outcome>> {
    no_support()
}

pub(crate) fn vulkan_subject(_: usize, _: &Workload) -> Result<(Identity, Box<dyn Subject>)> {
    no_support()
}

impl VulkanGpu {
    pub fn describe_all() -> Result<Vec<Result<String>>> {
        no_support()
    }

    pub fn is_software(_ordinal: usize) -> bool {
        false
    }

    pub fn open(_ordinal: usize) -> Result<VulkanGpu> {
        no_support()
    }

    pub fn host(&self, _: &Lstm, _: &Tuning, _: &dyn Fn(&str)) -> Result<Arc<dyn Host>> {
        match *self {}
    }
}
