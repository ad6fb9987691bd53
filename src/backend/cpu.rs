//! The CPU as a back end. It takes every task.

use std::sync::Arc;

use trex_base::{Result, zeroed};
use trex_mixing::CpuCoder;
use trex_mixing::model::Primer;

use super::device::Device;
use super::interface::{Answers, CodingBackend, Payload, Task};
use super::meter::Meter;
use super::session::Session;
use crate::gpu::StageSet;
use crate::stage::lstm::Hosted;

pub(super) struct Cpu;

/// [`encode`] or [`decode`].
pub(super) type Code<T> = fn(&mut CpuCoder, &Task, &Meter) -> Result<T>;

impl CodingBackend for Cpu {
    fn encode(&self, tasks: &[Task], session: &mut Session) -> Result<Answers<Payload>> {
        tasks.iter().map(|task| run(task, session, encode).map(Some)).collect()
    }

    fn decode(&self, tasks: &[Task], session: &mut Session) -> Result<Answers<Vec<u8>>> {
        tasks.iter().map(|task| run(task, session, decode).map(Some)).collect()
    }

    fn take_device_used(&self) -> Device {
        Device::Cpu
    }
}

fn run<T: Send>(task: &Task, session: &mut Session, code: Code<T>) -> Result<T> {
    session.on_threads(&task.plan, |Session { environment, meter, stop, .. }| {
        let mut coder = CpuCoder::new(environment.isa)?;
        coder.stop.clone_from(stop);
        match StageSet::lstm_among(task.primer.stages) {
            Some(lstm) => {
                let hosted = Hosted::new(lstm, Arc::new(environment.batching()));
                with_hosted(&hosted, &mut coder, task, meter, code)
            }
            None => code(&mut coder, task, meter),
        }
    })
}

pub(super) fn encode(coder: &mut CpuCoder, task: &Task, meter: &Meter) -> Result<Payload> {
    coder.encode(&task.plan, &task.primer, task.input, &|bytes| meter.advance(bytes))
}

pub(super) fn decode(coder: &mut CpuCoder, task: &Task, meter: &Meter) -> Result<Vec<u8>> {
    let mut text = zeroed(task.plan.len)?;
    coder.decode(&task.plan, &task.primer, task.input, &mut text, &|bytes| meter.advance(bytes))?;
    Ok(text)
}

/// Codes a task with `hosted` in place of its LSTM.
pub(super) fn with_hosted<T>(
    hosted: &Arc<Hosted>,
    coder: &mut CpuCoder,
    task: &Task,
    meter: &Meter,
    code: Code<T>,
) -> Result<T> {
    let primer = Primer { stages: &hosted.among(task.primer.stages), ..task.primer };
    hosted.vouch_for(code(coder, &Task { primer, ..*task }, meter))
}
