//! Completions for shells.
//!
//! clap's scripts expect a command always to come first, and complete no files in its place. So
//! each is joined to a few lines, from the files beside this one, that add the gzip form.

use clap::{Command, CommandFactory, ValueEnum};
use clap_complete::Shell;

use crate::args::common::CommonArgs;
use crate::args::generate::What;
use crate::args::levels::with_digit_flags;
use crate::args::names::COMMANDS;
use crate::args::parse::definition;

pub fn bash() -> String {
    script(Shell::Bash, with_digit_flags(CommonArgs::command()))
        + &fill(include_str!("gzip_form.bash"))
}

pub fn zsh() -> String {
    // zsh calls `_trex`, so clap's function must have another name.
    let script = script(Shell::Zsh, Command::new("trex_named"));
    // With two colons, zsh would complete no flags after the first file.
    let script = script.replace("'*::files", "'*:files");
    format!("#compdef trex\n{script}{}", fill(include_str!("gzip_form.zsh")))
}

pub fn fish() -> String {
    script(Shell::Fish, with_digit_flags(CommonArgs::command()))
        + &fill(include_str!("gzip_form.fish"))
}

/// clap's script for `root`, with every command under it.
fn script(shell: Shell, root: Command) -> String {
    let commands = COMMANDS
        .map(|(word, name, about)| with_digit_flags(definition(name)).name(word).about(about));
    let mut root = root.subcommands(commands).disable_help_subcommand(true);
    let name = root.get_name().to_owned();
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut root, name, &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

fn fill(template: &str) -> String {
    let values = What::value_variants().iter().filter_map(What::to_possible_value);
    let values: Vec<_> = values.map(|value| value.get_name().to_owned()).collect();
    template
        .replace("@COMMANDS@", &COMMANDS.map(|(word, ..)| word).join(" "))
        .replace("@GENERATED@", &values.join(" "))
}
