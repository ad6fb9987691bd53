//! Turns the lists of settings into the points to measure, one for each combination.

use anyhow::{Result, ensure};
use trex::{Overlap, PlanKind};

use crate::args::bench::BenchArgs;
use crate::args::coding::Coding;
use crate::args::prior::{PriorChoice, PriorName};
use crate::args::values;

const MAX_POINTS: usize = 1000;
/// The wide plan's own. The lanes for a `--lane-size` follow from it, so there it is spelled out.
const WIDE_BLOCK_LEN: usize = 64 << 20;

#[derive(Clone)]
pub struct Point {
    coding: Coding,
    lane_size: Option<usize>,
    pub prior: PriorChoice,
    pub prior_bits: Option<u32>,
    pub prior_cap: Option<u32>,
    /// Its values from the lists that have more than one, as in `chunk 64`.
    pub varied: Vec<String>,
}

impl Point {
    pub fn label(&self) -> String {
        if self.varied.is_empty() { "as given".into() } else { self.varied.join(", ") }
    }

    /// Its flags for an input of `len` bytes.
    pub fn coding(&self, len: usize) -> Coding {
        let Some(lane_size) = self.lane_size else {
            return self.coding;
        };
        let block_len = self.coding.block_size.unwrap_or(WIDE_BLOCK_LEN);
        let lanes = len.min(block_len).div_ceil(lane_size);
        Coding {
            plan: self.coding.plan.or(Some(PlanKind::Wide)),
            lanes: Some(lanes.try_into().unwrap_or(u32::MAX)),
            block_size: Some(block_len),
            ..self.coding
        }
    }
}

/// Points that share a projection are neighbours, so that one table is held at a time.
pub fn all(args: &BenchArgs) -> Result<Vec<Point>> {
    ensure!(!args.lane_size.contains(&0), "a lane's size must be at least 1 byte");
    let projects = !(args.prior_bits.is_empty() && args.prior_cap.is_empty());
    let has_table = |name: &PriorName| !matches!(name, PriorName::Auto | PriorName::None);
    ensure!(
        !projects || args.prior.is_empty() || args.prior.iter().any(has_table),
        "--prior-bits and --prior-cap need a prior: baked, or a file"
    );
    let first = Point {
        coding: Coding {
            block_size: args.block_size,
            no_absorb: args.no_absorb,
            ..Coding::default()
        },
        lane_size: None,
        prior: if projects { PriorName::Baked } else { PriorName::Auto }.load()?,
        prior_bits: None,
        prior_cap: None,
        varied: Vec::new(),
    };
    let priors = args.prior.iter().map(|name| Ok((name, name.load()?)));
    let priors = priors.collect::<Result<Vec<_>>>()?;
    let is_projected = |point: &Point| matches!(point.prior, PriorChoice::EveryBlock(_));
    let may_be_primed = |point: &Point| !matches!(point.prior, PriorChoice::None);

    let mut grid = Grid(vec![first]);
    grid.vary(&priors, |point, (name, prior)| {
        point.prior = prior.clone();
        format!("prior {name}")
    })?;
    grid.vary_where(is_projected, &args.prior_bits, |point, &bits| {
        point.prior_bits = Some(bits);
        format!("bits {bits}")
    })?;
    grid.vary_where(is_projected, &args.prior_cap, |point, &cap| {
        point.prior_cap = Some(cap);
        format!("cap {cap}")
    })?;
    grid.vary_where(may_be_primed, &args.prior_use, |point, &usage| {
        point.coding.prior_use = Some(usage);
        values::prior_use_name(usage).into()
    })?;
    grid.vary(&args.plan, |point, &plan| {
        point.coding.plan = Some(plan);
        plan.name().into()
    })?;
    grid.vary(&args.level, |point, &level| {
        point.coding.level = Some(level);
        format!("level {level}")
    })?;
    grid.vary(&args.lanes, |point, &lanes| {
        point.coding.lanes = Some(lanes);
        format!("lanes {lanes}")
    })?;
    grid.vary(&args.lane_size, |point, &size| {
        point.lane_size = Some(size);
        format!("lane size {size}")
    })?;
    grid.vary(&args.chunk, |point, &chunk| {
        point.coding.chunk = Some(chunk);
        format!("chunk {chunk}")
    })?;
    grid.vary(&args.overlap, |point, &overlap| {
        point.coding.overlap = Some(overlap);
        match overlap {
            Overlap::All => "overlap all".into(),
            Overlap::Bytes(bytes) => format!("overlap {bytes}"),
        }
    })?;
    Ok(grid.0)
}

struct Grid(Vec<Point>);

impl Grid {
    /// Replaces each point with a copy for each of `values`. `set` sets a value and names it.
    fn vary<T>(&mut self, values: &[T], set: impl Fn(&mut Point, &T) -> String) -> Result<()> {
        self.vary_where(|_| true, values, set)
    }

    /// As [`vary`](Grid::vary), leaving alone the points on which the values would have no effect.
    fn vary_where<T>(
        &mut self,
        has_effect: impl Fn(&Point) -> bool,
        values: &[T],
        set: impl Fn(&mut Point, &T) -> String,
    ) -> Result<()> {
        self.vary_by_index(&has_effect, values.len(), &|point, at| set(point, &values[at]))
    }

    /// Not generic, so that it is compiled once and not for each list.
    fn vary_by_index(
        &mut self,
        has_effect: &dyn Fn(&Point) -> bool,
        len: usize,
        set: &dyn Fn(&mut Point, usize) -> String,
    ) -> Result<()> {
        for point in std::mem::take(&mut self.0) {
            if len == 0 || !has_effect(&point) {
                self.push(point)?;
                continue;
            }
            for at in 0..len {
                let mut point = point.clone();
                let name = set(&mut point, at);
                point.varied.extend((len > 1).then_some(name));
                self.push(point)?;
            }
        }
        Ok(())
    }

    fn push(&mut self, point: Point) -> Result<()> {
        ensure!(
            self.0.len() < MAX_POINTS,
            "the lists make more than {MAX_POINTS} combinations; shorten them"
        );
        self.0.push(point);
        Ok(())
    }
}
