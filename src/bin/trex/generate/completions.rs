//! Completions for shells.
//!
//! clap's scripts expect a command always to come first, and complete no files in its place. So
//! each is joined to a few lines, from the files beside this one, that add the gzip form.

use clap::{Arg, ArgAction, Command, CommandFactory, ValueEnum};
use clap_complete::Shell;

use super::{What, definition};
use crate::args::Args;
use crate::commands::COMMANDS;

pub fn bash() -> String {
    script(Shell::Bash, with_levels(Args::command())) + &fill(include_str!("gzip_form.bash"))
}

pub fn zsh() -> String {
    // zsh calls `_trex`, so clap's function must have another name.
    let script = script(Shell::Zsh, Command::new("trex_named"));
    // With two colons, zsh would complete no flags after the first file.
    let script = script.replace("'*::files", "'*:files");
    format!("#compdef trex\n{script}{}", fill(include_str!("gzip_form.zsh")))
}

pub fn fish() -> String {
    script(Shell::Fish, with_levels(Args::command())) + &fill(include_str!("gzip_form.fish"))
}

/// clap's script for `root`, with every command under it.
fn script(shell: Shell, root: Command) -> String {
    let commands =
        COMMANDS.map(|(word, name, about)| with_levels(definition(name)).name(word).about(about));
    let mut root = root.subcommands(commands).disable_help_subcommand(true);
    let name = root.get_name().to_owned();
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut root, name, &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// Adds `-1` to `-9`, which the parser has rewritten before clap sees them.
fn with_levels(command: Command) -> Command {
    const DIGITS: &str = "123456789";
    if !command.get_arguments().any(|arg| arg.get_id() == "level") {
        return command;
    }
    command.args(DIGITS.char_indices().map(|(at, digit)| {
        let flag = Arg::new(&DIGITS[at..=at]).short(digit).action(ArgAction::SetTrue);
        flag.help(format!("Level {digit}"))
    }))
}

fn fill(template: &str) -> String {
    let values = What::value_variants().iter().filter_map(What::to_possible_value);
    let values: Vec<_> = values.map(|value| value.get_name().to_owned()).collect();
    template
        .replace("@COMMANDS@", &COMMANDS.map(|(word, ..)| word).join(" "))
        .replace("@GENERATED@", &values.join(" "))
}
