//! The priors that a caller has offered, and the tables projected from them so far.

use std::sync::Arc;

use parking_lot::Mutex;
use trex_base::Result;
use trex_base::error::wrong_prior;
use trex_mixing::model::PriorUse;

use super::priming::{Priming, PriorId, TableKey, key_of};
use crate::prior::{Prior, ProjectedPrior};

/// The most tables that are kept, however much memory there is.
const MAX_SPARE_TABLES: usize = 256;

pub(crate) type FindFn = Arc<dyn Fn(u32) -> Option<Prior> + Send + Sync>;

/// The baked prior's usual table, which the whole process shares for as long as there is room.
static BAKED: Mutex<Vec<ProjectedPrior>> = Mutex::new(Vec::new());

#[derive(Clone, Debug, Default)]
pub(crate) enum PriorChoice {
    /// The baked prior, for the blocks where it pays.
    #[default]
    Automatic,
    None,
    Given(Prior),
    Projected(ProjectedPrior),
}

#[derive(Clone, Default)]
pub(crate) struct Priors {
    pub choice: PriorChoice,
    pub usage: PriorUse,
    pub find: Option<FindFn>,
    /// The latest used comes last. Clones of the options share them.
    tables: Arc<Mutex<Vec<ProjectedPrior>>>,
    last_found: Arc<Mutex<Option<Prior>>>,
}

impl Priors {
    /// What primes a block that is being compressed.
    pub fn priming(&self, baked_pays: bool) -> Option<Priming> {
        match &self.choice {
            PriorChoice::Automatic => baked_pays.then(|| Priming::new(Prior::baked(), self.usage)),
            PriorChoice::None => None,
            PriorChoice::Given(prior) => Some(Priming::new(prior.clone(), self.usage)),
            PriorChoice::Projected(projected) => Some(Priming {
                prior: projected.source().clone(),
                bits: projected.bits(),
                cap: projected.cap(),
                usage: self.usage,
            }),
        }
    }

    /// The trained prior that a header names.
    pub fn named(&self, needed: u32) -> Result<Prior> {
        let given = self.priming(false).map(|priming| priming.prior);
        let is_needed = |prior: &Prior| prior.id() == needed;
        // Recalling a prior saves searching for it, and reading it, for every block.
        let recalled = || {
            let (tables, last_found) = (self.tables.lock(), self.last_found.lock());
            let mut known = last_found.iter().chain(tables.iter().map(ProjectedPrior::source));
            known.find(|prior| is_needed(prior)).cloned()
        };
        let found = || {
            let find = self.find.as_ref()?;
            recalled()
                .or_else(|| find(needed))
                .inspect(|it| *self.last_found.lock() = Some(it.clone()))
        };
        let prior = given.clone().filter(is_needed).or_else(found).filter(is_needed);
        prior.ok_or(wrong_prior(needed, given.as_ref().map(Prior::id)))
    }

    /// Drops the oldest tables but `wanted`, until those that are left take at most `spare` bytes.
    pub fn trim(&self, wanted: Option<TableKey>, mut spare: u64) {
        for tables in [&BAKED, &self.tables] {
            let mut tables = tables.lock();
            for index in (0..tables.len()).rev() {
                let table = &tables[index];
                let memory = ProjectedPrior::memory(table.source(), table.bits());
                if Some(key_of(table)) == wanted {
                    continue;
                }
                if memory > spare || tables.len() - index > MAX_SPARE_TABLES {
                    tables.remove(index);
                } else {
                    spare -= memory;
                }
            }
        }
    }

    /// The table of `priming`, and whether it had to be made.
    pub fn project(&self, priming: &Priming, threads: usize) -> Result<(ProjectedPrior, bool)> {
        let is_wanted = |table: &ProjectedPrior| key_of(table) == priming.key();
        if let PriorChoice::Projected(table) = &self.choice
            && is_wanted(table)
        {
            return Ok((table.clone(), false));
        }
        let is_usual = priming.id() == PriorId::Baked && priming.has_default_table();
        let mut tables = if is_usual { BAKED.lock() } else { self.tables.lock() };
        let kept = tables.iter().position(is_wanted).map(|index| tables.remove(index));
        let is_new = kept.is_none();
        let table = match kept {
            Some(table) => table,
            None => ProjectedPrior::new(&priming.prior, priming.bits, priming.cap, threads)?,
        };
        tables.push(table.clone());
        Ok((table, is_new))
    }
}
