//! A Vulkan device as a back end. It steps the LSTM of wide tasks while the CPU does the rest, and
//! unless it was demanded, only where a trial shows that to be faster.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use trex_base::error::reason;
use trex_base::{Error, Isa, Result, zeroed};
use trex_mixing::CpuCoder;
use trex_mixing::model::stage::StageBlock;
use trex_mixing::model::{Plan, PlanKind};

use super::cpu::{self, Code};
use super::device::Device;
use super::environment::Environment;
use super::interface::{Answers, CodingBackend, Payload, Task};
use super::session::Session;
use crate::gpu::{StageSet, VulkanGpu};
use crate::stage::Lstm;
use crate::stage::lstm::{Host, Hosted};

/// With fewer lanes, a step is over on the CPU before a device has answered. No trial is held.
const FEWEST_LANES: usize = 16;
const MOST_TRIAL_LANES: usize = 4096;
const TRIAL_ROUNDS: usize = 5;
/// The device must take less than this share of the CPU's time.
const WORTHWHILE: f64 = 0.9;

pub(super) struct Vulkan {
    /// Why no CUDA device is used, unless this one was demanded.
    no_cuda: Option<String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// One that is only preferred is opened for the first block that could use it.
    gpu: Option<Result<Opened, String>>,
    /// Whether it won its trial, by the hash of the weights and the logarithm of the lanes.
    verdicts: HashMap<(u64, u32), bool>,
    /// Whether it has had a block, once there has been one for anybody.
    has_worked: Option<bool>,
    /// Whether it has had one since that was last asked.
    has_worked_lately: bool,
}

type HostFn = Box<dyn Fn(&Lstm, &Environment) -> Result<Arc<dyn Host>> + Send>;

struct Opened {
    ordinal: usize,
    host: HostFn,
}

impl Opened {
    fn new(ordinal: usize) -> Result<Opened> {
        let gpu = VulkanGpu::open(ordinal)?;
        let host = move |lstm: &Lstm, with: &Environment| {
            gpu.host(lstm, &with.tuning, &|line| with.note(line))
        };
        Ok(Opened { ordinal, host: Box::new(host) })
    }

    fn first_usable() -> Result<Opened> {
        Opened::new(VulkanGpu::describe_all()?.iter().position(Result::is_ok).unwrap_or(0))
    }
}

impl Vulkan {
    /// Opens a device that takes every wide block with an LSTM.
    pub fn demand(ordinal: usize) -> Result<Vulkan> {
        let state = State { gpu: Some(Ok(Opened::new(ordinal)?)), ..State::default() };
        Ok(Vulkan { no_cuda: None, state: Mutex::new(state) })
    }

    /// The first device, if there is one, for the blocks at which it beats the CPU.
    pub fn in_place_of_cuda(no_cuda: &Error) -> Vulkan {
        Vulkan { no_cuda: Some(no_cuda.to_string()), state: Mutex::default() }
    }

    fn run<T: Send>(
        &self,
        tasks: &[Task],
        session: &mut Session,
        code: Code<T>,
    ) -> Result<Answers<T>> {
        if tasks.is_empty() {
            self.leave_to_cpu(&session.environment);
        }
        let answers = tasks.iter().map(|task| {
            let lstm = StageSet::lstm_among(task.primer.stages);
            let Some(lstm) = lstm.filter(|_| task.plan.model.kind == PlanKind::Wide) else {
                self.leave_to_cpu(&session.environment);
                return Ok(None);
            };
            session.on_threads(&task.plan, |Session { environment, meter, .. }| {
                let Some(host) = self.host(&task.plan, lstm, environment)? else { return Ok(None) };
                let (hosted, mut coder) =
                    (Hosted::new(lstm, host), CpuCoder::new(environment.isa)?);
                coder.stop = Some(hosted.has_failed.clone());
                cpu::with_hosted(&hosted, &mut coder, task, meter, code).map(Some)
            })
        });
        answers.collect()
    }

    /// The host for a wide block with an LSTM, or `None` if it is left to the CPU.
    ///
    /// Call it on the threads that would code the block, since a trial uses them.
    fn host(
        &self,
        plan: &Plan,
        lstm: &Lstm,
        environment: &Environment,
    ) -> Result<Option<Arc<dyn Host>>> {
        let is_demanded = self.no_cuda.is_none();
        if !is_demanded && plan.lanes < FEWEST_LANES {
            self.leave_to_cpu(environment);
            return Ok(None);
        }
        let state = &mut *self.state.lock();
        let open = || Opened::first_usable().map_err(reason);
        let lack = match state.gpu.get_or_insert_with(open) {
            Err(reason) => reason.clone(),
            Ok(Opened { ordinal, host }) => {
                let (host, case) = (host(lstm, environment)?, (lstm.hash(), plan.lanes.ilog2()));
                if !is_demanded && !state.verdicts.contains_key(&case) {
                    let hosts = [&*host, &environment.batching()];
                    state
                        .verdicts
                        .insert(case, wins_trial(hosts, lstm, plan.lanes, environment.isa)?);
                }
                if is_demanded || state.verdicts[&case] {
                    if state.has_worked.replace(true) == Some(false) && !is_demanded {
                        environment
                            .note(&format!("using Vulkan device {ordinal} where it is faster"));
                    }
                    state.has_worked_lately = true;
                    return Ok(Some(host));
                }
                "the Vulkan device is no faster than the CPU".into()
            }
        };
        self.record_cpu(state, &format!(", and {lack}"), environment);
        Ok(None)
    }

    /// Records a block that the device has no part in.
    fn leave_to_cpu(&self, environment: &Environment) {
        self.record_cpu(&mut self.state.lock(), "", environment);
    }

    /// Only the first block has a notice, and only if no device takes it.
    fn record_cpu(&self, state: &mut State, and_vulkan: &str, environment: &Environment) {
        if let (None, Some(no_cuda)) = (state.has_worked, &self.no_cuda) {
            environment.note(&format!("{no_cuda}{and_vulkan}; using the CPU"));
        }
        state.has_worked.get_or_insert(false);
    }
}

impl CodingBackend for Vulkan {
    fn encode(&self, tasks: &[Task], session: &mut Session) -> Result<Answers<Payload>> {
        self.run(tasks, session, cpu::encode)
    }

    fn decode(&self, tasks: &[Task], session: &mut Session) -> Result<Answers<Vec<u8>>> {
        self.run(tasks, session, cpu::decode)
    }

    /// The device if it has had a block since the last call, and otherwise the CPU.
    fn take_device_used(&self) -> Device {
        let state = &mut *self.state.lock();
        match (&state.gpu, std::mem::take(&mut state.has_worked_lately)) {
            (Some(Ok(Opened { ordinal, .. })), true) => Device::Vulkan(*ordinal),
            _ => Device::Cpu,
        }
    }
}

/// Whether the first of `hosts` steps this many lanes faster than the second.
fn wins_trial(hosts: [&dyn Host; 2], lstm: &Lstm, lanes: usize, isa: Isa) -> Result<bool> {
    let (network, lanes) = (lstm.network(), lanes.min(MOST_TRIAL_LANES));
    let block = StageBlock::new(lanes, lanes, isa);
    let mut rivals = [hosts[0].start(network, &block)?, hosts[1].start(network, &block)?];
    let (bytes, mut outputs) = (vec![b'e'; lanes], zeroed(lanes * network.shape.units())?);
    is_faster(|rival| {
        let began = Instant::now();
        rivals[rival].feed(0, &bytes, &mut outputs).map(|()| began.elapsed())
    })
}

/// `time` times a step of the device when given 0, and of the CPU when given 1.
fn is_faster(mut time: impl FnMut(usize) -> Result<Duration>) -> Result<bool> {
    let mut best = [Duration::MAX; 2];
    for round in 0..TRIAL_ROUNDS {
        for (rival, best) in best.iter_mut().enumerate() {
            *best = time(rival)?.min(*best);
        }
        // The first round warms both. After that, a device far behind need not be waited for.
        if round > 0 && best[0] / 4 > best[1] {
            break;
        }
    }
    Ok(best[0] < best[1].mul_f64(WORTHWHILE))
}

#[cfg(test)]
mod tests;
