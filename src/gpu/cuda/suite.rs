//! Gives the LSTM's three kernels to its suite.

use trex_base::{Error, Result};

use super::abi::LaneText;
use super::arena::{Arena, Arenas};
use super::network::DeviceNetwork;
use super::recurrence::{LstmKernels, LstmLayout, STEPS_AHEAD};
use super::rule::LstmRule;
use super::scratch::Scratch;
use crate::device::cuda::Device;
use crate::gpu::lstm_kernel::LstmKernel;
use crate::stage::lstm::suite::{Outcome, States, Stepper, check_int8};
use crate::stage::lstm::{Lstm, Network, Shape};

/// Runs the int8 suite for each kernel on a device. The resident one is left out where it cannot
/// keep the baked weights, which are the suite's largest.
pub(crate) fn check_lstm(ordinal: usize) -> Result<Vec<Outcome>> {
    let mut stepper = CudaStepper::open(ordinal)?;
    let mut outcomes = Vec::new();
    for kind in stepper.usable_kernels(Lstm::baked().network().shape) {
        stepper.kind = kind;
        let name = format!("cuda:{ordinal} {kind:?}").to_lowercase();
        outcomes.extend(check_int8(&name, &mut stepper));
    }
    Ok(outcomes)
}

pub(super) struct CudaStepper {
    pub device: Device,
    pub kernels: LstmKernels,
    pub kind: LstmKernel,
    network: Option<DeviceNetwork>,
    state: Scratch,
    state_len: u64,
    work: Scratch,
}

impl CudaStepper {
    pub fn open(ordinal: usize) -> Result<CudaStepper> {
        let (device, (state, work)) = (Device::open(ordinal)?, Default::default());
        let (kernels, kind) = (LstmKernels::load(&device)?, LstmKernel::Batched);
        Ok(CudaStepper { device, kernels, kind, network: None, state, state_len: 0, work })
    }

    pub fn usable_kernels(&self, shape: Shape) -> Vec<LstmKernel> {
        let is_usable = |&kind: &_| kind != LstmKernel::Resident || self.kernels.can_keep(shape);
        LstmKernel::ALL.into_iter().filter(is_usable).collect()
    }

    /// Puts `bytes` on the device, for lanes that have seen nothing. They go as in
    /// [`Stepper::run`].
    pub fn lay_out(&mut self, shape: Shape, lanes: usize, bytes: &[u8]) -> Result<LstmLayout> {
        let steps = bytes.len() / lanes;
        let lay_out = |mut arenas: Arenas| {
            let text = arenas.work.take(bytes.len(), 1);
            let texts = (0..lanes).map(|lane| LaneText {
                address: text + (lane * steps) as u64,
                len: steps as u32,
                padding: 0,
            });
            (text, LstmLayout::new(shape, texts.collect(), &mut arenas), arenas)
        };
        let (.., needs) = lay_out(Arenas::default());
        let (text, layout, _) = lay_out(Arenas {
            state: Arena::at(self.state.reserve(&self.device, needs.state.used())?),
            work: Arena::at(self.work.reserve(&self.device, needs.work.used())?),
            ..Arenas::default()
        });
        self.state_len = needs.state.used();
        self.reset()?;
        let by_lane = (0..lanes).flat_map(|lane| bytes[lane..].iter().step_by(lanes).copied());
        self.work.upload(text, &by_lane.collect::<Vec<_>>())?;
        layout.upload(&self.work)?;
        Ok(layout)
    }

    /// Takes the lanes back to having seen nothing.
    pub fn reset(&self) -> Result<()> {
        self.state.zero(self.state_len)
    }
}

impl Stepper for CudaStepper {
    fn load(&mut self, network: &Network) -> Result<()> {
        self.network = Some(DeviceNetwork::upload(&self.device, network)?);
        Ok(())
    }

    fn run(&mut self, network: &Network, lanes: usize, bytes: &[u8]) -> Result<States> {
        let (shape, steps) = (network.shape, bytes.len() / lanes);
        let layout = self.lay_out(shape, lanes, bytes)?;

        let held = self.network.as_ref().expect("a network is loaded");
        let recurrence = self.kernels.choose(held, &layout, STEPS_AHEAD, LstmRule::only(self.kind));
        if recurrence.kind != self.kind {
            return Err(Error::Device("this kernel cannot run the network".into()));
        }
        for from in (0..steps).step_by(STEPS_AHEAD) {
            recurrence.feed(from..steps.min(from + STEPS_AHEAD))?;
        }
        let (mut outputs, mut cells) =
            (vec![0; lanes * shape.units()], vec![0; lanes * shape.units()]);
        self.state.download(recurrence.outputs_before(steps), &mut outputs)?;
        self.state.download(layout.cells, &mut cells)?;
        Ok((outputs, cells))
    }
}
