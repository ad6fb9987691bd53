//! The command line: which command was asked for, and with which flags.

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{ArgAction, Parser};
use trex::{Device, Overlap, PlanKind, PriorUse};

use crate::commands::{self, Command, Name};
use crate::prior::PriorName;
use crate::stages::Stages;
use crate::{bench, generate, train, tune, values};

pub enum Invocation {
    Common(Command, Box<Args>),
    Train(train::Args),
    Bench(Box<bench::Args>),
    Tune(tune::Args),
    Generate(generate::Args),
}

const VARIABLES: &str = "\
Sizes take K, M or G, as in 64K or 2GiB.
Variables: TREX_LEVEL, TREX_THREADS, TREX_MEMORY, TREX_PRIOR_PATH, TREX_ISA, TREX_GPU_CHUNK,
TREX_GPU_OVERLAP, TREX_CACHE";

#[derive(Parser)]
#[command(name = "trex", version, about = commands::overview(), after_help = VARIABLES)]
#[command(override_usage = "trex [COMMAND] [OPTIONS] [FILE]...")]
#[command(args_override_self = true)]
pub struct Args {
    /// With none, or -, standard input goes to standard output
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,

    /// Compress, as the command does
    #[arg(short = 'z', long, overrides_with = "decompress")]
    compress: bool,
    /// Decompress, as the command does
    #[arg(short, long, alias = "uncompress")]
    decompress: bool,
    /// Test, as the command does
    #[arg(short, long)]
    test: bool,
    /// List, as the command does
    #[arg(short, long)]
    list: bool,

    /// Also -1 to -9: from the fastest to the smallest [default: 5]
    #[arg(long, value_name = "N", overrides_with_all = ["fast", "best"])]
    level: Option<String>,
    /// Level 1
    #[arg(long, overrides_with = "best")]
    fast: bool,
    /// Level 8
    #[arg(long)]
    best: bool,

    /// Write to standard output
    #[arg(short = 'c', long, alias = "to-stdout", overrides_with = "output")]
    pub stdout: bool,
    /// Write to this file
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Overwrite files, compress .trex files, use a terminal; with -dc, copy other data through
    #[arg(short, long)]
    pub force: bool,
    /// Keep each source (the default)
    #[arg(short, long, overrides_with = "rm")]
    keep: bool,
    /// Remove each source once its output is verified and on disk
    #[arg(long)]
    pub rm: bool,
    /// Decode each block and compare it before it is written; --rm implies this
    #[arg(long, overrides_with = "no_verify")]
    verify: bool,
    /// Do not verify, even with --rm
    #[arg(long)]
    no_verify: bool,
    /// Take the files in folders, at any depth
    #[arg(short, long)]
    pub recursive: bool,
    /// Print only errors
    #[arg(short, long, action = ArgAction::Count, overrides_with = "verbose")]
    pub quiet: u8,
    /// Print a line for each file
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
    /// For list, devices and selftest: print one JSON object a line
    #[arg(long)]
    pub json: bool,

    /// Decompress only these bytes of the original, to standard output or -o
    #[arg(long, value_name = "START..END", value_parser = values::range)]
    #[arg(conflicts_with_all = ["rm", "salvage"])]
    pub range: Option<Range<u64>>,
    /// Decompress what is left of a damaged archive, with zeros for what is lost
    #[arg(long, conflicts_with = "rm")]
    pub salvage: bool,
    /// Refuse to decode more than this from an archive
    #[arg(long, value_name = "SIZE", value_parser = values::size::<u64>)]
    pub max_output: Option<u64>,
    /// When the input stalls for this many milliseconds, write out all of it so far
    #[arg(long, value_name = "MS", value_parser = values::count::<u64>)]
    pub flush_timeout: Option<u64>,

    #[command(flatten)]
    pub machine: Machine,
    /// Print where the time went
    #[arg(long)]
    pub phases: bool,

    /// A file from trex train, baked or none [default: auto, which is baked for small inputs]
    #[arg(long, value_name = "FILE|none")]
    pub prior: Option<PriorName>,
    /// predict from the prior's counts, or only seed new contexts with them [default: predict]
    #[arg(long, value_name = "USE", value_parser = values::prior_use)]
    pub prior_use: Option<PriorUse>,

    #[command(flatten)]
    pub stages: Stages,

    /// narrow, or wide as for a GPU
    #[arg(long, value_parser = values::plan, help_heading = "Plan")]
    pub plan: Option<PlanKind>,
    /// The lanes of a block
    #[arg(long, value_name = "N", value_parser = values::count::<u32>, help_heading = "Plan")]
    pub lanes: Option<u32>,
    /// The bytes that a lane codes in a wave
    #[arg(long, value_name = "SIZE", value_parser = values::size::<u32>, help_heading = "Plan")]
    pub chunk: Option<u32>,
    /// The history that a lane knows when a chunk starts [default: all]
    #[arg(long, value_name = "SIZE|all", value_parser = values::overlap, help_heading = "Plan")]
    pub overlap: Option<Overlap>,
    /// The length of a block
    #[arg(long, value_name = "SIZE", value_parser = values::size::<usize>, help_heading = "Plan")]
    pub block_size: Option<usize>,
    /// Keep the lanes of the wide plan from learning from each other
    #[arg(long, help_heading = "Plan")]
    pub no_absorb: bool,
}

// The flags that say what the work may use. A doc comment here would replace the help's opening.
#[derive(clap::Args)]
pub struct Machine {
    /// How many threads code; 0 is all [default: 0]
    #[arg(short = 'T', long, value_name = "N", value_parser = values::count::<usize>)]
    pub threads: Option<usize>,
    /// The memory limit [default: half of what is available]
    #[arg(short = 'M', long, alias = "memlimit", value_name = "SIZE")]
    #[arg(value_parser = values::size::<u64>)]
    pub memory: Option<u64>,
    /// Use the wide plan on a GPU, or on the CPU if there is none
    #[arg(long)]
    pub gpu: bool,
    /// As --gpu, with the CPU taking blocks too
    #[arg(long)]
    pub hybrid: bool,
    /// Demand a back end: cpu, cuda[:N], or for level 9 vulkan[:N]
    #[arg(long, value_parser = values::device)]
    pub device: Option<Device>,
}

impl Args {
    /// The level as it was typed. Only compressing looks at it, so only compressing checks it.
    pub fn level(&self) -> Option<&str> {
        let named = self.fast.then_some("1").or(self.best.then_some("8"));
        named.or(self.level.as_deref())
    }

    pub fn verifies(&self) -> bool {
        self.verify || (self.rm && !self.no_verify)
    }

    fn command_from_flags(&self) -> Option<Command> {
        let flags = [
            (self.list, Command::List),
            (self.test, Command::Test),
            (self.decompress, Command::Decompress),
            (self.compress, Command::Compress),
        ];
        flags.iter().find(|(given, _)| *given).map(|flag| flag.1)
    }
}

/// Parses the words after the program's name. For `--help` and `--version` it prints and exits.
pub fn parse(mut words: Vec<OsString>) -> Result<Invocation> {
    let named = match words.first() {
        Some(first) => commands::named(first)?,
        None => None,
    };
    if named.is_some() {
        words.remove(0);
    }
    match named {
        Some(Name::Train) => parse_flags(words).map(Invocation::Train),
        Some(Name::Bench) => parse_flags(words).map(Box::new).map(Invocation::Bench),
        Some(Name::Tune) => parse_flags(words).map(Invocation::Tune),
        Some(Name::Generate) => parse_flags(words).map(Invocation::Generate),
        Some(Name::Common(command)) => parse_common(Some(command), words),
        None => parse_common(None, words),
    }
}

fn parse_flags<T: Parser>(words: Vec<OsString>) -> Result<T> {
    let definition = T::command();
    let name = definition.get_name();
    let has_levels = definition.get_arguments().any(|arg| arg.get_id() == "level");
    let words = if has_levels { spell_out_levels(&definition, words) } else { words };
    match T::try_parse_from(std::iter::once(name.into()).chain(words)) {
        Ok(args) => Ok(args),
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => {
            let text = error.to_string();
            let cause = text.lines().next().unwrap_or_default();
            bail!("{}; see {name} --help", cause.trim_start_matches("error: "));
        }
    }
}

fn parse_common(named: Option<Command>, words: Vec<OsString>) -> Result<Invocation> {
    let mut args: Args = parse_flags(words)?;
    let flagged = args.command_from_flags();
    let command = named.or(flagged).unwrap_or(Command::Compress);
    ensure!(
        flagged.is_none_or(|flagged| flagged == command),
        "-z, -d, -t and -l cannot go with another command"
    );
    let describes_machine = matches!(command, Command::Devices | Command::Selftest);
    ensure!(
        !describes_machine || args.files.is_empty(),
        "this command takes no files; for a file of its name, put ./ in front"
    );
    ensure!(
        !args.json || describes_machine || command == Command::List,
        "--json goes with list, bench, devices, tune and selftest"
    );
    ensure!(
        !args.phases || !(describes_machine || command == Command::List),
        "--phases goes with compress, decompress and test"
    );
    ensure!(
        command == Command::Decompress || !(args.salvage || args.range.is_some()),
        "--range and --salvage go with decompress"
    );
    // A part of the original must not take the name of the whole.
    args.stdout |= args.range.is_some() && args.output.is_none();
    Ok(Invocation::Common(command, Box::new(args)))
}

/// Rewrites the digits among short flags as `--level`, which keeps `-19` one number.
fn spell_out_levels(definition: &clap::Command, words: Vec<OsString>) -> Vec<OsString> {
    let takes_value: Vec<char> = definition
        .get_arguments()
        .filter(|arg| arg.get_action().takes_values())
        .filter_map(|arg| arg.get_short())
        .collect();
    let mut spelled = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        if word == "--" {
            spelled.push(word);
            spelled.extend(words);
            break;
        }
        let cluster = word.to_str().and_then(|word| word.strip_prefix('-'));
        let Some(mut rest) = cluster.filter(|rest| !rest.is_empty() && !rest.starts_with('-'))
        else {
            spelled.push(word);
            continue;
        };
        while let Some(first) = rest.chars().next() {
            let (prefix, len) = if first.is_ascii_digit() {
                let end = rest.find(|letter: char| !letter.is_ascii_digit());
                ("--level=", end.unwrap_or(rest.len()))
            } else if first.is_ascii_alphabetic() && !takes_value.contains(&first) {
                ("-", 1)
            } else if first == '-' {
                // Not a flag. Kept whole, so that it is refused and never read as `--`.
                spelled.push(word.clone());
                break;
            } else {
                ("-", rest.len())
            };
            spelled.push(format!("{prefix}{}", &rest[..len]).into());
            rest = &rest[len..];
        }
    }
    spelled
}
