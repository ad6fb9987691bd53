//! The coders of one CUDA device. Up to two work at once, each with a stream of its own, so that
//! one's copies overlap the other's kernels.

use parking_lot::{Condvar, Mutex};
use trex_base::Result;
use trex_mixing::model::{Model, Plan, Primer, PriorUse};

use super::known_answer;
use crate::gpu::phases::CompressPhases;
use crate::gpu::{Capacity, CoderFactory, CudaCoder, StageSet};

pub(super) struct CoderPool {
    coders: Mutex<Coders>,
    changed: Condvar,
    /// The ids of the models in which the device has passed its test, each with its use of a prior
    /// and its stages.
    passed: Mutex<Vec<(u8, PriorUse, Option<StageSet>)>>,
}

struct Coders {
    idle: Vec<CudaCoder>,
    lent: usize,
    /// How many the device has room for.
    most: usize,
    factory: CoderFactory,
}

impl CoderPool {
    pub fn open(ordinal: usize) -> Result<CoderPool> {
        let coder = CudaCoder::open(ordinal)?;
        let coders = Coders { factory: coder.factory(), idle: vec![coder], lent: 0, most: 1 };
        Ok(CoderPool {
            coders: Mutex::new(coders),
            changed: Condvar::new(),
            passed: Mutex::default(),
        })
    }

    /// How many blocks like this one the device should have at once.
    pub fn capacity(&self, plan: &Plan, stage_set: StageSet) -> Capacity {
        let capacity = self.borrow().coder().capacity(plan, stage_set);
        let coders = &mut *self.coders.lock();
        coders.most = capacity.streams;
        coders.idle.truncate(coders.most.saturating_sub(coders.lent));
        self.changed.notify_all();
        capacity
    }

    /// Lends a coder to `work`, once the device has shown that it codes rightly from `starts`.
    pub fn run<'a, T>(
        &self,
        starts: impl IntoIterator<Item = (&'static Model, &'a Primer<'a>)>,
        phases: &mut CompressPhases,
        work: impl FnOnce(&mut CudaCoder) -> Result<T>,
    ) -> Result<T> {
        let mut loan = self.borrow();
        let coder = loan.coder();
        let examined = starts.into_iter().try_for_each(|(model, primer)| {
            let mut passed = self.passed.lock();
            let subject = (model.id, primer.usage, StageSet::of(primer.stages));
            if !passed.contains(&subject) {
                known_answer::examine(coder, model, primer)?;
                passed.push(subject);
            }
            Ok(())
        });
        let result = examined.and_then(|()| work(coder));
        *phases += coder.take_phases();
        result
    }

    /// Waits for a coder. A second is opened only when the first is found busy.
    fn borrow(&self) -> Loan<'_> {
        let mut coders = self.coders.lock();
        loop {
            if coders.lent < coders.most {
                match coders.idle.pop().map_or_else(|| coders.factory.open(), Ok) {
                    Ok(coder) => {
                        coders.lent += 1;
                        return Loan { owner: self, coder: Some(coder) };
                    }
                    // The first is lent, or it would be idle, so it will come back.
                    Err(_) => coders.most = 1,
                }
            }
            self.changed.wait(&mut coders);
        }
    }
}

/// A coder that goes back when dropped. It keeps nothing between blocks that a panic could spoil.
struct Loan<'a> {
    owner: &'a CoderPool,
    coder: Option<CudaCoder>,
}

impl Loan<'_> {
    fn coder(&mut self) -> &mut CudaCoder {
        self.coder.as_mut().expect("it is held until the loan ends")
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let coders = &mut *self.owner.coders.lock();
        coders.lent -= 1;
        if coders.lent + coders.idle.len() < coders.most {
            coders.idle.extend(self.coder.take());
        }
        self.owner.changed.notify_all();
    }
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
        let encode = |coder: &mut CudaCoder| coder.encode(&[(plan, primer, &text)], &|_| ());
        let gpu = CoderPool::open(0).unwrap();
        assert_eq!(gpu.capacity(&plan, StageSet::NONE).streams, 2);

        let [mut outer, mut inner] = [CompressPhases::default(); 2];
        let both = gpu.run([(model, &primer)], &mut outer, |first| {
            Ok([gpu.run([(model, &primer)], &mut inner, encode)?, encode(first)?])
        });
        let [one, other] = both.unwrap();
        assert!(one == other && one[0].is_some());
        assert!(outer.prior_bytes > 0 && inner.prior_bytes == 0);
    }
}
