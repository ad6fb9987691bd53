//! The coder of a build without CUDA. It has no values, since it can never be opened.

use trex_base::{Error, Result};
use trex_mixing::Progress;
use trex_mixing::model::{Model, Plan, Primer};

use super::capacity::Capacity;
use super::lstm_kernel::LstmKernel;
use super::phases::CompressPhases;
use super::stage_set::StageSet;
use crate::stage::lstm::Workload;
use crate::stage::lstm::suite::Outcome;
use crate::tune::{Identity, Subject, Tuning};

pub(crate) enum CudaCoder {}

pub(crate) struct CoderFactory;

impl CoderFactory {
    pub fn open(&self) -> Result<CudaCoder> {
        no_support()
    }
}

fn no_support<T>() -> Result<T> {
    Err(Error::NoDevice("this build has no CUDA support".into()))
}

pub(crate) fn check_lstm(_ordinal: usize) -> Result<Vec<Outcome>> {
    no_support()
}

pub(crate) fn cuda_subject(_: usize, _: &Workload) -> Result<(Identity, Box<dyn Subject>)> {
    no_support()
}

impl CudaCoder {
    pub fn count() -> Result<usize> {
        no_support()
    }

    pub fn open(_ordinal: usize) -> Result<CudaCoder> {
        no_support()
    }

    pub fn name(&self) -> &str {
        match *self {}
    }

    pub fn factory(&self) -> CoderFactory {
        match *self {}
    }

    pub fn take_phases(&mut self) -> CompressPhases {
        match *self {}
    }

    pub fn hold(&mut self, _: &Model, _: &Primer) -> Result<()> {
        match *self {}
    }

    pub fn force(&mut self, _: Option<LstmKernel>) {
        match *self {}
    }

    pub fn tune(&mut self, _: &Tuning, _: &dyn Fn(&str)) -> Result<()> {
        match *self {}
    }

    pub fn capacity(&self, _: &Plan, _: StageSet) -> Capacity {
        match *self {}
    }

    pub fn encode(
        &mut self,
        _: &[(Plan, Primer, &[u8])],
        _: Progress,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        match *self {}
    }

    pub fn decode(
        &mut self,
        _: &mut [(Plan, Primer, &[u8], &mut [u8])],
        _: Progress,
    ) -> Result<()> {
        match *self {}
    }
}
