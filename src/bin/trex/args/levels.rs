//! `-1` to `-9`, which clap cannot take as flags, since digits in a row make one number.

use std::ffi::OsString;

use clap::{Arg, ArgAction, Command};

/// Rewrites the digits among short flags as `--level`, which keeps `-19` one number.
pub fn spell_out(definition: &Command, words: Vec<OsString>) -> Vec<OsString> {
    if !takes_levels(definition) {
        return words;
    }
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

/// Adds `-1` to `-9`, for completions. The parser never sees them.
pub fn with_digit_flags(command: Command) -> Command {
    const DIGITS: &str = "123456789";
    if !takes_levels(&command) {
        return command;
    }
    command.args(DIGITS.char_indices().map(|(at, digit)| {
        let flag = Arg::new(&DIGITS[at..=at]).short(digit).action(ArgAction::SetTrue);
        flag.help(format!("Level {digit}"))
    }))
}

fn takes_levels(definition: &Command) -> bool {
    definition.get_arguments().any(|arg| arg.get_id() == "level")
}
