//! Reads the command line: which command was asked for, and with which flags.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::{CommandFactory, Parser};

use super::bench::BenchArgs;
use super::common::CommonArgs;
use super::generate::GenerateArgs;
use super::levels;
use super::names::{self, Mode, Name};
use super::train::TrainArgs;
use super::tune::TuneArgs;

pub enum Invocation {
    Common(Mode, Box<CommonArgs>),
    Train(TrainArgs),
    Bench(Box<BenchArgs>),
    Tune(TuneArgs),
    Generate(GenerateArgs),
}

/// The flags that a command parses.
pub fn definition(name: Name) -> clap::Command {
    match name {
        Name::Common(_) => CommonArgs::command(),
        Name::Train => TrainArgs::command(),
        Name::Bench => BenchArgs::command(),
        Name::Tune => TuneArgs::command(),
        Name::Generate => GenerateArgs::command(),
    }
}

/// Parses the words after the program's name. For `--help` and `--version` it prints and exits.
pub fn parse(mut words: Vec<OsString>) -> Result<Invocation> {
    let named = match words.first() {
        Some(first) => names::named(first)?,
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
        Some(Name::Common(mode)) => parse_common(Some(mode), words),
        None => parse_common(None, words),
    }
}

fn parse_flags<T: Parser>(words: Vec<OsString>) -> Result<T> {
    let definition = T::command();
    let name = definition.get_name();
    let words = levels::spell_out(&definition, words);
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

fn parse_common(named: Option<Mode>, words: Vec<OsString>) -> Result<Invocation> {
    let args: CommonArgs = parse_flags(words)?;
    Ok(Invocation::Common(args.mode(named)?, Box::new(args)))
}
