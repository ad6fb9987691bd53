//! Reads the command line: which command was asked for, and with which flags.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::error::ErrorKind;
use clap::{ArgMatches, Command, CommandFactory, Parser};

use super::bench::BenchArgs;
use super::common::CommonArgs;
use super::generate::GenerateArgs;
use super::help::pages::{self, Page};
use super::help::print;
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
pub fn definition(name: Name) -> Command {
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
    let page = match named {
        Some(name) => Page::of(name),
        // trexcat runs trex with this as the first word.
        None if words.first().is_some_and(|first| first == "-dcf") => &pages::TREXCAT,
        None => &pages::TREX,
    };
    let mode = match named {
        Some(Name::Train) => return parse_flags(page, words).map(Invocation::Train),
        Some(Name::Bench) => return parse_flags(page, words).map(Invocation::Bench),
        Some(Name::Tune) => return parse_flags(page, words).map(Invocation::Tune),
        Some(Name::Generate) => return parse_flags(page, words).map(Invocation::Generate),
        Some(Name::Common(mode)) => Some(mode),
        None => None,
    };
    let args: Box<CommonArgs> = parse_flags(page, words)?;
    Ok(Invocation::Common(args.mode(mode)?, args))
}

fn parse_flags<T: Parser>(page: &Page, words: Vec<OsString>) -> Result<T> {
    Ok(T::from_arg_matches_mut(&mut match_flags(page, T::command, words)?)?)
}

fn match_flags(page: &Page, define: fn() -> Command, words: Vec<OsString>) -> Result<ArgMatches> {
    let definition = define().no_binary_name(true);
    let name = definition.get_name().to_owned();
    let words = levels::spell_out(&definition, words);
    match definition.try_get_matches_from(&words) {
        Ok(matches) => Ok(matches),
        Err(help) if help.kind() == ErrorKind::DisplayHelp => {
            print::and_exit(page, define(), &words)
        }
        Err(version) if !version.use_stderr() => version.exit(),
        Err(error) => {
            let text = error.to_string();
            let cause = text.lines().next().unwrap_or_default();
            bail!("{}; see {name} --help", cause.trim_start_matches("error: "));
        }
    }
}
