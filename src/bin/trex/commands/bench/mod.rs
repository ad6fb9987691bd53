//! `trex bench`: measures each combination of settings on each input.

mod measure;
mod plot;
mod points;
mod table;

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::HumanCount;

use self::measure::{Cost, Runner};
use self::plot::Mark;
use self::points::Point;
use crate::args::bench::BenchArgs;
use crate::io::input::{self, Input};
use crate::io::output::Output;
use crate::io::stdio;
use crate::io::walk::{self, Wanted};
use crate::ui::{messages, status};

pub fn run(args: &BenchArgs) -> Result<()> {
    status::set_quiet(args.quiet > 0);
    ensure!(args.first > 0, "--first must be at least 1 byte");
    let points = points::all(args)?;
    let runner = Runner::new(&args.machine)?;
    for point in &points {
        named(point, runner.check(point))?;
    }
    let paths = walk::expand(&args.files, true, Wanted::All);
    ensure!(!paths.is_empty(), "there are no files to measure");
    let plot = args.plot.as_ref().map(|path| open_plot(path, &paths, args.force)).transpose()?;

    let totals = points.iter().map(|point| (point, Cost::default())).collect();
    let mut bench = Bench { args, runner, totals, names: Vec::new(), needs_headings: !args.json };
    input::for_each(&paths, |input| bench.measure(input));

    let subject = match &bench.names[..] {
        [] => return Ok(()),
        [name] => name.clone(),
        names => format!("{} files", names.len()),
    };
    if bench.names.len() > 1 && !args.json {
        writeln!(io::stdout(), "\n{}", table::totals(&bench.totals, bench.names.len()))?;
    }
    if let Some(mut output) = plot {
        let title = format!("{subject}, {} bytes", HumanCount(bench.totals[0].1.bytes));
        output.write_all(plot::svg(&title, "the input", marks(&bench.totals))?.as_bytes())?;
        output.commit(None, false)?;
    }
    Ok(())
}

fn open_plot(path: &Path, sources: &Vec<PathBuf>, force: bool) -> Result<Output> {
    ensure!(!stdio::is_dash(path), "the results take standard output; give --plot a file");
    Output::named(path, sources, force)
}

/// Points that agree on the first list that varies are a group.
fn marks(totals: &[(&Point, Cost)]) -> Vec<Mark> {
    let groups = totals.chunk_by(|(a, _), (b, _)| a.varied.first() == b.varied.first());
    let marks = groups.enumerate().flat_map(|(group, totals)| {
        totals.iter().map(move |(point, cost)| Mark {
            label: format!("{}: {} bytes", point.label(), HumanCount(cost.compressed)),
            group,
            size: 100.0 / cost.ratio(),
            speeds: cost.speeds(),
        })
    });
    marks.collect()
}

/// Makes an error say which of several points it is about.
fn named<T>(point: &Point, result: Result<T>) -> Result<T> {
    if point.varied.is_empty() { result } else { result.with_context(|| point.label()) }
}

struct Bench<'a> {
    args: &'a BenchArgs,
    runner: Runner<'a>,
    totals: Vec<(&'a Point, Cost)>,
    /// The inputs that are in the totals.
    names: Vec<String>,
    needs_headings: bool,
}

impl Bench<'_> {
    /// Prints a line for each point. An input that fails at one is in no total, so they compare.
    fn measure(&mut self, mut input: Input) -> Result<()> {
        let content = self.read(&mut input)?;
        let mut costs = Vec::new();
        for (point, _) in &self.totals {
            let measurement = named(point, self.runner.measure(point, &content))?;
            if std::mem::take(&mut self.needs_headings) {
                writeln!(io::stdout(), "{}", table::headings())?;
            }
            let line = if self.args.json { table::json_line } else { table::text_line };
            writeln!(io::stdout(), "{}", line(&input, point, &measurement))?;
            costs.push(measurement.cost);
        }
        for ((_, total), cost) in self.totals.iter_mut().zip(costs) {
            *total += cost;
        }
        self.names.push(input.name);
        Ok(())
    }

    fn read(&self, input: &mut Input) -> Result<Vec<u8>> {
        input.refuse_terminal_for("the input", self.args.force)?;
        let (first, mut content) = (self.args.first, Vec::new());
        let len = input.len.unwrap_or(0).min(first).try_into().unwrap_or(usize::MAX);
        let no_room = "it does not fit in memory; measure less of it with --first";
        content.try_reserve_exact(len).ok().context(no_room)?;
        input.take(first).read_to_end(&mut content)?;
        ensure!(!content.is_empty(), "it is empty, so there is nothing to measure");
        if content.len() as u64 == first && input.read(&mut [0])? > 0 {
            messages::notice(format!(
                "{}: measuring its first {first} bytes (--first)",
                input.name
            ));
        }
        Ok(content)
    }
}
