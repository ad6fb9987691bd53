//! How a step picks its weights from a set of them.

use super::alphabet::Step;

/// What picks one set of weights out of several. Each also tells a byte's first step from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selector {
    /// Each input's own confidence.
    Confidence,
    /// How many contexts were found, and the first match's grade.
    Hits,
    /// The first match's grade.
    Match,
    /// The grades of all the matches.
    Matches,
    /// The step, which for a first one is the previous byte.
    PreviousByte,
}

/// What the selectors look at.
#[derive(Clone, Copy, Debug)]
pub struct Situation {
    pub step: Step,
    pub hits: usize,
    /// From 0 to 3.
    pub match_grade: usize,
    /// Each match's grade as a digit in base 4, the first's highest.
    pub match_grades: usize,
}

impl Selector {
    #[inline(always)]
    pub fn choose(self, now: &Situation, confidence: usize) -> usize {
        let low = usize::from(!now.step.is_first());
        match self {
            Selector::Confidence => confidence * 2 + low,
            Selector::Hits => (now.hits * 4 + now.match_grade) * 2 + low,
            Selector::Match => now.match_grade * 2 + low,
            Selector::Matches => now.match_grades * 2 + low,
            Selector::PreviousByte => usize::from(now.step.0),
        }
    }
}
