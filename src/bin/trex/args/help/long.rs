//! `--help`: a page's description, and the doc comments of the flags that apply to its command.

use clap::{Arg, ArgAction, Command};

use super::pages::{Flags, Page};
use crate::args::names;

const WIDTH: usize = 80;
/// What clap puts before the text of a flag.
const INDENT: &str = "          ";

/// `definition`, made to print the `--help` of `page`.
pub fn help(page: &Page, definition: Command) -> Command {
    let mut about = page.description.join("\n\n");
    if page.lists_commands() {
        about += &format!("\n\nCommands:\n{}", names::table());
    }
    let closing = [ignored_flags(page, &definition), variables(page), Some(examples(page))];
    let closing: Vec<_> = closing.into_iter().flatten().collect();
    let command = in_sentences(definition).mut_args(|arg| {
        let id = arg.get_id().as_str();
        let is_hidden = !page.flags.include(id);
        match page.reworded.iter().find(|(flag, _)| *flag == id) {
            Some((_, text)) => arg.long_help(*text),
            None => arg.hide(is_hidden),
        }
    });
    command
        .long_about(about)
        .override_usage(page.usage())
        .after_long_help(closing.join("\n\n"))
        .term_width(WIDTH)
}

/// Makes each flag's doc comment one paragraph of whole sentences.
///
/// clap sets the first sentence apart and drops its full stop, which suits only completions.
pub fn in_sentences(definition: Command) -> Command {
    let mut command = definition.disable_help_flag(true).disable_version_flag(true);
    let help = Arg::new("help").short('h').long("help").action(ArgAction::Help);
    command = command.arg(help.help("Print a summary with -h, or the full help with --help"));
    if command.get_version().is_some() {
        let version = Arg::new("version").short('V').long("version").action(ArgAction::Version);
        command = command.arg(version.help("Print the version of trex"));
    }
    command.mut_args(|arg| {
        let text = match (arg.get_long_help(), arg.get_help()) {
            (Some(long), _) => long.to_string().replace("\n\n", " "),
            (None, Some(summary)) => format!("{summary}."),
            (None, None) => return arg,
        };
        // The text gives any alias in words.
        arg.long_help(text).visible_alias(None)
    })
}

/// tar and the like pass the same flags in both directions, so a command takes more than it uses.
fn ignored_flags(page: &Page, definition: &Command) -> Option<String> {
    let Flags::Only(mode, _) = page.flags else {
        return None;
    };
    let is_ignored = |id: &str| !page.flags.include(id) && !mode.refuses(id);
    let ignored = definition.get_arguments().filter(|arg| is_ignored(arg.get_id().as_str()));
    let spellings: Vec<_> = ignored.flat_map(spellings).collect();
    Some(format!("These options are accepted, and have no effect here: {}.", spellings.join(", ")))
}

fn spellings(flag: &Arg) -> impl Iterator<Item = String> {
    let digits = (flag.get_id() == "level").then(|| "-1 to -9".into());
    let short = flag.get_short().map(|letter| format!("-{letter}"));
    let longs = flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default());
    digits.into_iter().chain(short).chain(longs.map(|long| format!("--{long}")))
}

fn variables(page: &Page) -> Option<String> {
    let entries = page.variables.iter().map(|it| format!("  {}\n{INDENT}{}", it.name, it.meaning));
    let entries: Vec<_> = entries.collect();
    (!entries.is_empty()).then(|| format!("Environment:\n{}", entries.join("\n")))
}

fn examples(page: &Page) -> String {
    format!("Examples:\n{}", page.examples().collect::<Vec<_>>().join("\n"))
}
