//! Runs the coders: picks the CPU or the device, and checks what either gives.

use std::iter::zip;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rayon::ThreadPool;
use trex_base::{Error, Result, start_pool, zeroed};
use trex_mixing::CpuCoder;
use trex_mixing::model::{Plan, PlanKind, Primer};

use super::meter::Meter;
use super::options::Resources;
use crate::gpu::phases::Stopwatch;
use crate::gpu::{GpuCoder, Staging};
use crate::stage::lstm::Hosted;

/// The least part of a wide block that is worth a thread.
const THREAD_SHARE: usize = 4 << 10;

/// What a coder is given: text to encode, or a payload to decode.
pub(super) type Task<'a> = (Plan, Primer<'a>, &'a [u8]);

/// The coders of one thread.
pub(super) struct Engine {
    resources: Resources,
    cpu: CpuCoder,
    /// The threads that share the lanes of a wide block.
    pool: Option<ThreadPool>,
    watch: Stopwatch,
}

impl Engine {
    pub fn new(resources: Resources) -> Result<Engine> {
        let cpu = CpuCoder::new(resources.isa)?;
        Ok(Engine { cpu, pool: None, watch: Stopwatch::start(), resources })
    }

    /// Makes the CPU give a block up, with an error, soon after `flag` is set.
    pub fn stop_on(&mut self, flag: Arc<AtomicBool>) {
        self.cpu.stop = Some(flag);
    }

    /// Does `work`, which goes over `len` bytes `passes` times, and reports progress and phases.
    pub fn metered<T>(
        &mut self,
        len: u64,
        passes: u64,
        work: impl FnOnce(&mut Engine, &Meter) -> Result<Vec<Result<T>>>,
    ) -> Vec<Result<T>> {
        let meter = Meter::new(self.resources.progress.clone(), len, passes);
        self.watch.restart();
        let results = work(self, &meter);
        self.watch.lap(|phases| &mut phases.host_preparation);
        self.resources.report(self.watch.take());
        results.inspect(|_| meter.finish()).unwrap_or_else(|error| vec![Err(error)])
    }

    /// The payload of each task, or `None` where that would be no shorter than its text.
    pub fn encode(
        &mut self,
        tasks: &[Task],
        verify: bool,
        meter: &Meter,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let progress = |bytes| meter.advance(bytes);
        let encode = |cpu: &mut CpuCoder, (plan, primer, text): &Task| {
            cpu.encode(plan, primer, text, &progress)
        };
        let answers = match self.with_vulkan(tasks, encode)? {
            Some(answers) => answers,
            None => self.on_cuda(tasks, |gpu, wide| gpu.encode(wide, &progress))?,
        };
        let payloads = zip(tasks, answers).map(|(task, answer)| {
            self.watch.phases.chunks += task.0.chunks();
            if let Some(payload) = answer {
                if !verify || self.passes_verify(task, payload.as_deref(), meter)? {
                    return Ok(payload);
                }
                self.device_failed(Error::Device("a block failed verification".into()))?;
            }
            let payload = self.on_cpu(task, encode)?;
            if verify && !self.passes_verify(task, payload.as_deref(), meter)? {
                return Err(Error::VerifyFailed);
            }
            Ok(payload)
        });
        payloads.collect()
    }

    /// Always decodes on the CPU: a device that errs the same way twice would agree with itself.
    fn passes_verify(
        &mut self,
        &(plan, primer, text): &Task,
        payload: Option<&[u8]>,
        meter: &Meter,
    ) -> Result<bool> {
        let Some(payload) = payload else {
            return Ok(true);
        };
        match self.decode_on_cpu(&(plan, primer, payload), meter) {
            Ok(decoded) => Ok(decoded == text),
            Err(Error::Corrupt(_) | Error::Truncated) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// The device's unchecked answer to each task that it took.
    pub fn decode_on_device(
        &mut self,
        tasks: &[Task],
        meter: &Meter,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        if let Some(answers) = self.with_vulkan(tasks, |cpu, task| decode_with(cpu, task, meter))? {
            return Ok(answers);
        }
        self.on_cuda(tasks, |gpu, wide| {
            let texts = wide.iter().map(|(plan, ..)| zeroed(plan.len));
            let mut texts = texts.collect::<Result<Vec<_>>>()?;
            let mut blocks: Vec<_> = zip(wide, &mut texts)
                .map(|(&(plan, primer, payload), text)| (plan, primer, payload, &mut text[..]))
                .collect();
            gpu.decode(&mut blocks, &|bytes| meter.advance(bytes))?;
            Ok(texts)
        })
    }

    /// What `check` makes of a task's text, starting from the device's answer if there is one.
    pub fn decode(
        &mut self,
        task: &Task,
        answer: Option<Vec<u8>>,
        check: impl Fn(Vec<u8>) -> Result<Vec<u8>>,
        meter: &Meter,
    ) -> Result<Vec<u8>> {
        self.watch.phases.chunks += task.0.chunks();
        let device_tried = match answer.map(&check) {
            Some(Err(Error::Corrupt(_))) => true,
            Some(result) => return result,
            None => false,
        };
        let content = check(self.decode_on_cpu(task, meter)?)?;
        // Only now is it clear that the device was at fault, and not the archive.
        if device_tried {
            self.device_failed(Error::Device("a sound block was decoded wrongly".into()))?;
        }
        Ok(content)
    }

    fn decode_on_cpu(&mut self, task: &Task, meter: &Meter) -> Result<Vec<u8>> {
        self.on_cpu(task, |cpu, task| decode_with(cpu, task, meter))
    }

    /// Has the CPU do all of `work` on a task.
    fn on_cpu<T: Send>(
        &mut self,
        task: &Task,
        work: impl FnOnce(&mut CpuCoder, &Task) -> Result<T> + Send,
    ) -> Result<T> {
        self.on_threads(&task.0, |cpu, resources| match Staging::lstm_among(task.1.stages) {
            Some(lstm) => {
                with_host(&Hosted::new(lstm, Arc::new(resources.batching())), cpu, task, work)
            }
            None => work(cpu, task),
        })
    }

    /// Runs `work` where it can share out the lanes of a block.
    fn on_threads<T: Send>(
        &mut self,
        plan: &Plan,
        work: impl FnOnce(&mut CpuCoder, &Resources) -> Result<T> + Send,
    ) -> Result<T> {
        self.watch.lap(|phases| &mut phases.host_preparation);
        let result = if plan.teams() == 1 {
            work(&mut self.cpu, &self.resources)
        } else {
            let useful = plan.lanes.min(plan.len.div_ceil(THREAD_SHARE));
            let threads = self.resources.threads.min(useful);
            let pool = match self.pool.take() {
                Some(pool) if pool.current_num_threads() >= threads => pool,
                _ => start_pool(threads)?,
            };
            self.pool.insert(pool).install(|| work(&mut self.cpu, &self.resources))
        };
        self.watch.lap(|phases| &mut phases.kernel);
        result
    }

    /// Runs `work` on each task whose LSTM a Vulkan device takes, and gives `None` for the others.
    ///
    /// Gives no list at all if a Vulkan device is out of the question.
    fn with_vulkan<T: Send>(
        &mut self,
        tasks: &[Task],
        work: impl Fn(&mut CpuCoder, &Task) -> Result<T> + Sync,
    ) -> Result<Option<Vec<Option<T>>>> {
        let Some(gpu) = self.resources.gpu.clone().filter(|gpu| gpu.vulkan().is_some()) else {
            return Ok(None);
        };
        if tasks.is_empty() {
            gpu.vulkan().inspect(|vulkan| vulkan.leave_to_cpu(&self.resources));
        }
        let answers = tasks.iter().map(|task @ (plan, primer, _)| {
            let Some(vulkan) = gpu.vulkan() else { return Ok(None) };
            let lstm = Staging::lstm_among(primer.stages);
            let Some(lstm) = lstm.filter(|_| plan.model.kind == PlanKind::Wide) else {
                vulkan.leave_to_cpu(&self.resources);
                return Ok(None);
            };
            let answer = self.on_threads(plan, |_, resources| {
                let Some(host) = vulkan.host(plan, lstm, resources)? else { return Ok(None) };
                let (hosted, mut cpu) = (Hosted::new(lstm, host), CpuCoder::new(resources.isa)?);
                cpu.stop = Some(hosted.has_failed.clone());
                with_host(&hosted, &mut cpu, task, &work).map(Some)
            });
            match answer {
                Err(Error::Corrupt(_) | Error::Truncated) => Ok(None),
                Err(error @ Error::Device(_)) => self.device_failed(error).map(|()| None),
                other => other,
            }
        });
        answers.collect::<Result<_>>().map(Some)
    }

    /// Runs `work` on the wide ones of `tasks` whose stages all have kernels. Gives `None` for each
    /// that is left to the CPU.
    fn on_cuda<T>(
        &mut self,
        tasks: &[Task],
        work: impl FnOnce(&mut GpuCoder, &[Task]) -> Result<Vec<T>>,
    ) -> Result<Vec<Option<T>>> {
        let has_kernels = |(plan, primer, _): &&Task| {
            plan.model.kind == PlanKind::Wide && Staging::of(primer.stages).is_some()
        };
        let wide: Vec<_> = tasks.iter().filter(has_kernels).copied().collect();
        let gpu = self.resources.gpu.as_ref().filter(|_| !wide.is_empty());
        self.watch.lap(|phases| &mut phases.host_preparation);
        let starts = wide.iter().map(|(plan, primer, _)| (plan.model, primer));
        let phases = &mut self.watch.phases;
        let tuned_work = |gpu: &mut GpuCoder| {
            if wide.iter().any(|(_, primer, _)| Staging::lstm_among(primer.stages).is_some()) {
                gpu.tune(&self.resources.tuning, &|line| self.resources.note(line))?;
            }
            work(gpu, &wide)
        };
        let answers = match gpu.and_then(|gpu| gpu.run(starts, phases, tuned_work)) {
            // The device is sound. The CPU finds which block is not, and keeps those before it.
            None | Some(Err(Error::Corrupt(_) | Error::Truncated)) => Vec::new(),
            Some(Err(error)) => self.device_failed(error).map(|()| Vec::new())?,
            Some(Ok(answers)) => answers,
        };
        self.watch.restart();
        let mut answers = answers.into_iter();
        Ok(tasks
            .iter()
            .map(|task| if has_kernels(&task) { answers.next() } else { None })
            .collect())
    }

    /// Puts a prior on the CUDA device, if there is one, ahead of the first block.
    pub fn hold(&mut self, plan: Plan, primer: Primer) -> Result<()> {
        let held = |gpu: &mut GpuCoder, _: &[Task]| gpu.hold(plan.model, &primer).map(|_| vec![()]);
        self.watch.restart();
        self.on_cuda(&[(plan, primer, &[])], held)?;
        self.resources.report(self.watch.take());
        Ok(())
    }

    fn device_failed(&self, error: Error) -> Result<()> {
        match &self.resources.gpu {
            Some(gpu) => gpu.fail(error, self.resources.notice.as_ref()),
            None => Err(error),
        }
    }
}

fn decode_with(
    cpu: &mut CpuCoder,
    (plan, primer, payload): &Task,
    meter: &Meter,
) -> Result<Vec<u8>> {
    let mut text = zeroed(plan.len)?;
    cpu.decode(plan, primer, payload, &mut text, &|bytes| meter.advance(bytes))?;
    Ok(text)
}

/// Runs `work` on a task, with `hosted` in place of its LSTM.
fn with_host<T>(
    hosted: &Arc<Hosted>,
    cpu: &mut CpuCoder,
    &(plan, primer, bytes): &Task,
    work: impl FnOnce(&mut CpuCoder, &Task) -> Result<T>,
) -> Result<T> {
    let stages = &hosted.among(primer.stages);
    hosted.vouch_for(work(cpu, &(plan, Primer { stages, ..primer }, bytes)))
}
