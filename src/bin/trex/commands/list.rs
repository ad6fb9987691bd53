//! `trex list`: describes each archive, as a row of a table or as JSON.

use std::io::{self, Write};

use anyhow::Result;
use indicatif::HumanBytes;
use serde_json::json;
use trex::{ArchiveInfo, PriorId};

use crate::args::common::CommonArgs;
use crate::io::archive;
use crate::io::input::{self, Input};
use crate::io::walk::Wanted;
use crate::ui::escape;

const HEADINGS: [&str; 11] = [
    "compressed",
    "uncompressed",
    "ratio",
    "frames",
    "blocks",
    "level",
    "plan",
    "prior",
    "stages",
    "memory",
    "file",
];

pub fn run(args: &CommonArgs) -> Result<()> {
    let mut needs_headings = !args.json;
    input::for_each(&args.inputs(Wanted::Archives), |mut input| {
        input.refuse_terminal(args.force)?;
        let info = archive::list(&mut input)?;
        if std::mem::take(&mut needs_headings) {
            writeln!(io::stdout(), "{}", row(HEADINGS.map(String::from)))?;
        }
        let line = if args.json { json_line(&input, &info) } else { text_line(&input, &info) };
        Ok(writeln!(io::stdout(), "{line}")?)
    });
    Ok(())
}

fn row(cells: [String; 11]) -> String {
    let widths = [12, 13, 7, 6, 6, 5, 6, 8, 10, 10, 0];
    let cells = std::iter::zip(cells, widths).map(|(cell, width)| format!("{cell:>width$}"));
    cells.collect::<Vec<_>>().join("  ")
}

fn text_line(input: &Input, info: &ArchiveInfo) -> String {
    row([
        info.compressed.to_string(),
        info.uncompressed.to_string(),
        format!("{:.3}", ratio(info)),
        info.frames.to_string(),
        info.blocks.to_string(),
        match info.levels[..] {
            [] => "-".into(),
            [level] => level.to_string(),
            _ => "mixed".into(),
        },
        plan(info).into(),
        priors(info),
        if info.stages.is_empty() { "none".into() } else { stages(info).join(",") },
        memory(info),
        input.name.clone(),
    ])
}

fn stages(info: &ArchiveInfo) -> Vec<String> {
    info.stages.iter().map(ToString::to_string).collect()
}

fn json_line(input: &Input, info: &ArchiveInfo) -> String {
    let line = json!({
        "file": input.json_name(),
        "bytes": info.uncompressed,
        "compressed": info.compressed,
        "ratio": ratio(info),
        "frames": info.frames,
        "blocks": info.blocks,
        "level": info.levels.first().filter(|_| info.levels.len() == 1),
        "plan": plan(info),
        "prior": priors(info),
        "stages": stages(info),
        "memory": info.memory,
    });
    escape::json_line(&line)
}

fn ratio(info: &ArchiveInfo) -> f64 {
    info.uncompressed as f64 / info.compressed as f64
}

/// Only a trained prior's file tells how much it adds.
fn memory(info: &ArchiveInfo) -> String {
    let is_partial = info.priors.iter().any(|prior| matches!(prior, PriorId::Trained(_)));
    format!("{}{}", HumanBytes(info.memory), if is_partial { "+prior" } else { "" })
}

/// Every one is named, since decoding needs them all.
fn priors(info: &ArchiveInfo) -> String {
    let names: Vec<_> = info.priors.iter().map(ToString::to_string).collect();
    if names.is_empty() { "none".into() } else { names.join(",") }
}

fn plan(info: &ArchiveInfo) -> &'static str {
    match info.plans[..] {
        [] => "stored",
        [plan] => plan.name(),
        _ => "mixed",
    }
}
