//! Offers tasks to the GPU, checks its answers, and has the CPU do what it left or got wrong.

use std::iter::zip;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use trex_base::{Error, Result};

use super::cpu::Cpu;
use super::interface::{Answers, CodingBackend, Payload, Task};
use super::meter::Meter;
use super::session::Session;
use super::shared_gpu::{Hardware, SharedGpu};

/// [`CodingBackend::encode`] or [`CodingBackend::decode`].
type Code<A> = fn(&(dyn CodingBackend + 'static), &[Task], &mut Session) -> Result<Answers<A>>;

/// One thread's way to the back ends.
pub(crate) struct Dispatcher {
    gpu: Option<Arc<SharedGpu>>,
    session: Session,
}

impl Dispatcher {
    /// Soon after `stop` is set, the CPU gives its task up with an error.
    pub fn new(hardware: Hardware, stop: Option<Arc<AtomicBool>>) -> Dispatcher {
        Dispatcher { gpu: hardware.gpu, session: Session::new(hardware.environment, stop) }
    }

    /// Does `work`, which goes over `len` bytes `passes` times, and reports progress and phases.
    pub fn metered<T>(
        &mut self,
        len: u64,
        passes: u64,
        work: impl FnOnce(&mut Dispatcher) -> Result<T>,
    ) -> Result<T> {
        self.session.meter = Meter::new(self.session.environment.progress.clone(), len, passes);
        self.session.watch.restart();
        let result = work(self);
        let Session { environment, meter, watch, .. } = &mut self.session;
        watch.lap(|phases| &mut phases.host_preparation);
        environment.report(watch.take());
        result.inspect(|_| meter.finish())
    }

    /// The payload of each task, or `None` where that would be no shorter than its text.
    pub fn encode(&mut self, tasks: &[Task], verify: bool) -> Result<Vec<Payload>> {
        let answers = self.ask_gpu(|gpu, session| gpu.encode(tasks, session))?;
        let payloads = zip(tasks, padded(answers)).map(|(task, answer)| {
            let check = |payload: Payload, session: &mut Session| match &payload {
                Some(bytes) if verify => verify_on_cpu(task, bytes, session).map(|()| payload),
                _ => Ok(payload),
            };
            self.settle(task, answer, CodingBackend::encode, check, "a block failed verification")
        });
        payloads.collect()
    }

    /// What `check` makes of each task's text, given its number. It refuses wrong text as corrupt.
    pub fn decode(
        &mut self,
        tasks: &[Task],
        check: impl Fn(usize, Vec<u8>) -> Result<Vec<u8>>,
    ) -> Result<Vec<Result<Vec<u8>>>> {
        let answers = self.ask_gpu(|gpu, session| gpu.decode(tasks, session))?;
        let contents = zip(tasks, padded(answers)).enumerate().map(|(number, (task, answer))| {
            let check = |text, _: &mut Session| check(number, text);
            let fault = "a sound block was decoded wrongly";
            self.settle(task, answer, CodingBackend::decode, check, fault)
        });
        Ok(contents.collect())
    }

    /// Puts what a task starts from on the GPU, if there is one, ahead of the first block.
    pub fn preload(&mut self, task: &Task) -> Result<()> {
        self.ask_gpu(|gpu, session| gpu.preload(task, session))
    }

    /// The GPU's unchecked answer. It is empty if there is no GPU, or if one that was only preferred
    /// has failed.
    fn ask_gpu<T: Default>(
        &mut self,
        ask: impl FnOnce(&dyn CodingBackend, &mut Session) -> Result<T>,
    ) -> Result<T> {
        let in_use = || self.gpu.as_ref()?.backend();
        match in_use().map(|gpu| ask(&*gpu, &mut self.session)) {
            // Another thread may have caught it out meanwhile.
            Some(Ok(answer)) if in_use().is_some() => Ok(answer),
            // If a block is at fault, the CPU finds which, and keeps those before it.
            None | Some(Ok(_) | Err(Error::Corrupt(_) | Error::Truncated)) => Ok(T::default()),
            Some(Err(error)) => self.gpu_failed(error).map(|()| T::default()),
        }
    }

    /// The GPU's answer to a task if that passes `check`, and otherwise the CPU's.
    fn settle<A, T>(
        &mut self,
        task: &Task,
        answer: Option<A>,
        code: Code<A>,
        check: impl Fn(A, &mut Session) -> Result<T>,
        fault: &str,
    ) -> Result<T> {
        self.session.watch.phases.chunks += task.plan.chunks();
        let was_refused = match answer.map(|answer| check(answer, &mut self.session)) {
            Some(Err(Error::Corrupt(_) | Error::VerifyFailed)) => true,
            Some(result) => return result,
            None => false,
        };
        let output = check(on_cpu(task, code, &mut self.session)?, &mut self.session)?;
        // Only now is it clear that the GPU was at fault, and not the archive or this machine.
        if was_refused {
            self.gpu_failed(Error::Device(fault.into()))?;
        }
        Ok(output)
    }

    fn gpu_failed(&self, error: Error) -> Result<()> {
        match &self.gpu {
            Some(gpu) => gpu.fail(error, &self.session.environment),
            None => Err(error),
        }
    }
}

fn padded<A>(answers: Answers<A>) -> impl Iterator<Item = Option<A>> {
    answers.into_iter().chain(std::iter::repeat_with(|| None))
}

fn on_cpu<A>(task: &Task, code: Code<A>, session: &mut Session) -> Result<A> {
    let answer = code(&Cpu, std::slice::from_ref(task), session)?.pop().flatten();
    Ok(answer.expect("the CPU takes every task"))
}

/// Always on the CPU: a device that errs the same way twice would agree with itself.
fn verify_on_cpu(task: &Task, payload: &[u8], session: &mut Session) -> Result<()> {
    match on_cpu(&Task { input: payload, ..*task }, CodingBackend::decode, session) {
        Ok(text) if text == task.input => Ok(()),
        Ok(_) | Err(Error::Corrupt(_) | Error::Truncated) => Err(Error::VerifyFailed),
        Err(error) => Err(error),
    }
}
