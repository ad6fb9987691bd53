//! One GPU, shared by every stream that was given the same options.
//!
//! It is opened once, and given up once, so a run over many files has a single notice. Up to two
//! coders work on a CUDA one, each with a stream of its own, so that one's copies overlap the other's kernels.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use trex_base::{Error, Result};
use trex_mixing::model::{Model, Plan, Primer, PriorUse};

use super::known_answer;
use super::options::{Device, NoticeFn};
use super::shared_vulkan::SharedVulkan;
use crate::gpu::phases::CompressPhases;
use crate::gpu::{Capacity, GpuCoder, Sibling, Staging};

pub(super) struct SharedGpu {
    device: Device,
    state: Mutex<State>,
    changed: Condvar,
    /// The ids of the models in which it has passed its test, each with its use of a prior and its
    /// stages.
    passed: Mutex<Vec<(u8, PriorUse, Option<Staging>)>>,
}

enum State {
    Unopened,
    Cuda(Coders),
    Vulkan(Arc<SharedVulkan>),
    GivenUp,
}

struct Coders {
    idle: Vec<GpuCoder>,
    lent: usize,
    /// How many the device has room for.
    most: usize,
    sibling: Sibling,
}

impl SharedGpu {
    pub fn new(device: Device) -> Option<SharedGpu> {
        (device != Device::Cpu).then(|| SharedGpu {
            device,
            state: Mutex::new(State::Unopened),
            changed: Condvar::new(),
            passed: Mutex::default(),
        })
    }

    pub fn device(&self) -> Device {
        self.device
    }

    /// Opens the device, unless that has been done.
    pub fn open(&self) -> Result<()> {
        let mut state = lock(&self.state);
        if !matches!(*state, State::Unopened) {
            return Ok(());
        }
        let open_cuda = |ordinal| {
            let coder = GpuCoder::open(ordinal)?;
            let sibling = coder.sibling();
            Ok(State::Cuda(Coders { idle: vec![coder], lent: 0, most: 1, sibling }))
        };
        *state = match self.device {
            Device::Cuda(ordinal) => open_cuda(ordinal)?,
            Device::Vulkan(ordinal) => State::Vulkan(Arc::new(SharedVulkan::demand(ordinal)?)),
            Device::PreferGpu | Device::Cpu => open_cuda(0).unwrap_or_else(|error| {
                State::Vulkan(Arc::new(SharedVulkan::in_place_of_cuda(&error)))
            }),
        };
        Ok(())
    }

    /// The Vulkan device, if that is what there is or may be.
    pub fn vulkan(&self) -> Option<Arc<SharedVulkan>> {
        match &*lock(&self.state) {
            State::Vulkan(vulkan) => Some(vulkan.clone()),
            _ => None,
        }
    }

    #[cfg(test)]
    pub fn replace_with(&self, vulkan: SharedVulkan) {
        *lock(&self.state) = State::Vulkan(Arc::new(vulkan));
    }

    pub fn take_device_used(&self) -> Device {
        match (&*lock(&self.state), self.device) {
            (State::Cuda(_), Device::PreferGpu) => Device::Cuda(0),
            (State::Cuda(_), demanded) => demanded,
            (State::Vulkan(vulkan), _) => vulkan.take_device_used(),
            (State::Unopened | State::GivenUp, _) => Device::Cpu,
        }
    }

    /// How many blocks like this one it should have at once. `None` if no CUDA device is in use.
    pub fn capacity(&self, plan: &Plan, staging: Staging) -> Option<Capacity> {
        let capacity = self.borrow()?.coder().capacity(plan, staging);
        if let State::Cuda(coders) = &mut *lock(&self.state) {
            coders.most = capacity.streams;
            coders.idle.truncate(coders.most.saturating_sub(coders.lent));
        }
        self.changed.notify_all();
        Some(capacity)
    }

    /// Lends a coder to `work`, once the device has shown that it codes rightly from `starts`.
    ///
    /// Gives `None` if no CUDA device is in use.
    pub fn run<'a, T>(
        &self,
        starts: impl IntoIterator<Item = (&'static Model, &'a Primer<'a>)>,
        phases: &mut CompressPhases,
        work: impl FnOnce(&mut GpuCoder) -> Result<T>,
    ) -> Option<Result<T>> {
        let mut loan = self.borrow()?;
        let coder = loan.coder();
        let examined = starts.into_iter().try_for_each(|(model, primer)| {
            let mut passed = lock(&self.passed);
            let subject = (model.id, primer.usage, Staging::of(primer.stages));
            if !passed.contains(&subject) {
                known_answer::examine(coder, model, primer)?;
                passed.push(subject);
            }
            Ok(())
        });
        let result = examined.and_then(|()| work(coder));
        *phases += coder.take_phases();
        Some(result)
    }

    /// Returns `error` if the device was demanded. Otherwise the CPU takes over for good.
    pub fn fail(&self, error: Error, notice: Option<&NoticeFn>) -> Result<()> {
        if self.device != Device::PreferGpu {
            return Err(error);
        }
        let before = std::mem::replace(&mut *lock(&self.state), State::GivenUp);
        self.changed.notify_all();
        if let Some(notice) = notice
            && !matches!(before, State::GivenUp)
        {
            notice(&format!("{error}; using the CPU"));
        }
        Ok(())
    }

    /// Waits for a coder. A second is opened only when the first is found busy.
    fn borrow(&self) -> Option<Loan<'_>> {
        let mut state = lock(&self.state);
        loop {
            let State::Cuda(coders) = &mut *state else {
                return None;
            };
            if coders.lent < coders.most {
                match coders.idle.pop().map_or_else(|| coders.sibling.open(), Ok) {
                    Ok(coder) => {
                        coders.lent += 1;
                        return Some(Loan { owner: self, coder: Some(coder) });
                    }
                    // The first is lent, or it would be idle, so it will come back.
                    Err(_) => coders.most = 1,
                }
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

/// A coder that goes back when dropped. It keeps nothing between blocks that a panic could spoil.
struct Loan<'a> {
    owner: &'a SharedGpu,
    coder: Option<GpuCoder>,
}

impl Loan<'_> {
    fn coder(&mut self) -> &mut GpuCoder {
        self.coder.as_mut().expect("it is held until the loan ends")
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        if let State::Cuda(coders) = &mut *lock(&self.owner.state) {
            coders.lent -= 1;
            if coders.lent + coders.idle.len() < coders.most {
                coders.idle.extend(self.coder.take());
            }
        }
        self.owner.changed.notify_all();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(all(test, feature = "cuda"))]
mod tests {
    use super::*;
    use crate::prior::{Prior, project_device_prior};
    use trex_mixing::model::Layout;
    use trex_mixing::model::PlanKind;
    use trex_standin::{StandIn, is_child};

    #[test]
    #[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
    fn a_second_coder_works_while_the_first_is_busy_and_shares_its_prior() {
        if !is_child() {
            return assert_eq!(StandIn::new().rerun_test().live_bytes, 0);
        }
        let (model, text) = (Model::primed_for_level(5, PlanKind::Wide), b"to and fro, ".repeat(9));
        let plan = Plan::new(model, Layout::default(), text.len()).unwrap();
        let projected = project_device_prior(&Prior::baked(), 12, 255).unwrap();
        let primer = projected.primer(model, PriorUse::Predict);
        let encode = |coder: &mut GpuCoder| coder.encode(&[(plan, primer, &text)], &|_| ());
        let gpu = SharedGpu::new(Device::Cuda(0)).unwrap();
        gpu.open().unwrap();
        assert_eq!(gpu.capacity(&plan, Staging::NONE).unwrap().streams, 2);

        let [mut outer, mut inner] = [CompressPhases::default(); 2];
        let both = gpu.run([(model, &primer)], &mut outer, |first| {
            Ok([gpu.run([(model, &primer)], &mut inner, encode).unwrap()?, encode(first)?])
        });
        let [one, other] = both.unwrap().unwrap();
        assert!(one == other && one[0].is_some());
        assert!(outer.prior_bytes > 0 && inner.prior_bytes == 0);
    }
}
