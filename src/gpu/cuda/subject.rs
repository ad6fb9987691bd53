//! A CUDA device as a subject for tuning.

use std::time::Duration;

use trex_base::Result;

use super::network::DeviceNetwork;
use super::recurrence::STEPS_AHEAD;
use super::rule::LstmRule;
use super::suite::CudaStepper;
use crate::gpu::lstm_kernel::LstmKernel;
use crate::stage::lstm::Workload;
use crate::stage::lstm::suite::{KnownAnswer, Stepper};
use crate::tune::{Config, Identity, Space, Subject};

/// They fill a tile of lanes, and begin another.
const KNOWN_ANSWER_LANES: usize = 33;

pub(crate) fn cuda_subject(
    ordinal: usize,
    workload: &Workload,
) -> Result<(Identity, Box<dyn Subject>)> {
    let (mut stepper, network) = (CudaStepper::open(ordinal)?, workload.lstm.network());
    stepper.load(network)?;
    let (known_answer, mut exact) = (KnownAnswer::new(network, KNOWN_ANSWER_LANES, 2), Vec::new());
    for kernel in stepper.usable_kernels(network.shape) {
        stepper.kind = kernel;
        exact.push((kernel, known_answer.passes(&mut stepper, network)?));
    }
    let copies = workload.copies(stepper.device.last_cache_bytes()?);
    let copies = (0..copies).map(|_| DeviceNetwork::upload(&stepper.device, network));
    let (copies, identity) = (copies.collect::<Result<_>>()?, LstmRule::identity(&stepper.device)?);
    let (space, rule, workload) = (LstmRule::space(), LstmRule::DEFAULT, workload.clone());
    Ok((identity, Box::new(CudaSubject { space, workload, stepper, exact, rule, copies, copy: 0 })))
}

struct CudaSubject {
    space: Space,
    workload: Workload,
    stepper: CudaStepper,
    /// Each kernel that can run, and whether it passed its test. A rule only chooses among them.
    exact: Vec<(LstmKernel, bool)>,
    rule: LstmRule,
    copies: Vec<DeviceNetwork>,
    /// Which of the copies was read last.
    copy: usize,
}

impl CudaSubject {
    /// The kernels that the rule may choose, for a batch of any size.
    fn kernels(&self) -> [LstmKernel; 4] {
        let choose = |(lanes, steps)| self.rule.kernel(lanes, 1 << 8, steps);
        [(1, 1), (1, STEPS_AHEAD), (1 << 24, 1), (1 << 24, STEPS_AHEAD)].map(choose)
    }
}

impl Subject for CudaSubject {
    fn space(&self) -> &Space {
        &self.space
    }

    fn build(&mut self, config: &Config) -> Result<Result<(), String>> {
        self.rule = LstmRule::of(config);
        let can_run = |kernel: &LstmKernel| self.exact.iter().any(|(it, _)| it == kernel);
        // The default stands, since a batch falls back to the tiled kernel.
        if *config == self.space.default || self.kernels().iter().all(can_run) {
            return Ok(Ok(()));
        }
        Ok(Err("the weights do not fit in shared memory".into()))
    }

    fn is_exact(&mut self) -> Result<bool> {
        Ok(!self.kernels().iter().any(|&kernel| self.exact.contains(&(kernel, false))))
    }

    /// Half of the bytes are fed as an encoder feeds them, and half as a decoder does.
    fn time(&mut self) -> Result<Duration> {
        let (shape, mut total) = (self.workload.lstm.network().shape, Duration::ZERO);
        for &lanes in &self.workload.lane_counts {
            let one_kind = Workload { lane_counts: vec![lanes], ..self.workload.clone() };
            let layout =
                self.stepper.lay_out(shape, lanes, &one_kind.bytes().repeat(STEPS_AHEAD))?;
            total += one_kind.time(2 * STEPS_AHEAD, |_| {
                for ahead in [STEPS_AHEAD, 1] {
                    self.stepper.reset()?;
                    for from in (0..STEPS_AHEAD).step_by(ahead) {
                        self.copy = (self.copy + 1) % self.copies.len();
                        let (kernels, network) = (&self.stepper.kernels, &self.copies[self.copy]);
                        kernels
                            .choose(network, &layout, ahead, self.rule)
                            .feed(from..from + ahead)?;
                    }
                }
                self.stepper.device.synchronize()
            })?;
        }
        Ok(total / self.workload.lane_counts.len() as u32)
    }
}
