//! `-h` and `--help`, of the gzip form, of trexcat and of each command.

use crate::sandbox::{Run, Sandbox};

const TREXCAT: &str = env!("CARGO_BIN_EXE_trexcat");

/// What `flag` prints for each way to start trex, as in `trex list`.
fn helps(flag: &str) -> Vec<(String, String)> {
    let dir = Sandbox::new();
    let trexcat = Run::of(dir.program(TREXCAT).arg(flag)).succeeds();
    let mut helps = vec![
        ("trex".into(), dir.text(flag)),
        ("trexcat".into(), String::from_utf8(trexcat).unwrap()),
    ];
    for command in commands(&dir) {
        helps.push((format!("trex {command}"), dir.text(&format!("{command} {flag}"))));
    }
    helps
}

/// The commands that `--help` lists.
pub fn commands(dir: &Sandbox) -> Vec<String> {
    let help = dir.text("--help");
    let lines = section(&help, "Commands:");
    let words: Vec<_> = lines.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(words.contains(&"compress") && words.contains(&"generate"), "{words:?}");
    words.into_iter().map(String::from).collect()
}

/// The words and flags in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter))
}

/// The lines from `heading` to the next empty one.
fn section<'a>(help: &'a str, heading: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = help.lines().skip_while(move |line| *line != heading);
    lines.skip(1).take_while(|line| !line.is_empty())
}

fn has_word(text: &str, word: &str) -> bool {
    words(text).any(|found| found == word)
}

#[test]
fn each_short_help_is_its_own_and_fits_a_screen() {
    for (name, help) in helps("-h") {
        assert!(help.lines().count() <= 35, "{name}");
        assert!(help.contains(&format!("Usage: {name} ")), "{name}");
        assert!(help.contains(&format!("{name} --help")), "{name}");
        assert!(section(&help, "Examples:").any(|line| line.contains(&name)), "{name}");
    }
}

#[test]
fn no_line_is_over_80_columns() {
    for (name, help) in helps("-h").into_iter().chain(helps("--help")) {
        for line in help.lines() {
            assert!(line.is_ascii() && !line.contains('\t') && line.len() <= 80, "{name}: {line}");
        }
    }
}

#[test]
fn short_helps_have_no_jargon_and_say_what_a_prior_is() {
    let jargon = "wave absorb lane chunk plan project kernel baked stage overlap backend reference";
    for (name, help) in helps("-h") {
        let help = help.to_lowercase();
        for term in jargon.split(' ') {
            let is_term = |word: &str| word.trim_start_matches('-').starts_with(term);
            assert!(!words(&help).any(is_term), "{name} says {term}");
        }
        assert!(!help.contains("prior") || help.contains(" prior: "), "{name}");
    }
}

#[test]
fn a_short_help_offers_only_what_applies_to_its_command() {
    for ((name, short), (_, long)) in helps("-h").into_iter().zip(helps("--help")) {
        // The long help gives each flag that applies a line of its own.
        let entries: Vec<_> = long.lines().filter(|line| is_entry(line)).collect();
        let offered = section(&short, "Options:").filter(|line| is_entry(line));
        let flags = offered.flat_map(|line| words(line.trim_start().split("  ").next().unwrap()));
        for flag in flags.filter(|word| word.starts_with('-')) {
            let flag = if matches!(flag, "-1" | "-9") { "--level" } else { flag };
            assert!(entries.iter().any(|entry| has_word(entry, flag)), "{name} offers {flag}");
        }
    }
    let dir = Sandbox::new();
    for (command, flag) in [("compress", "--range"), ("decompress", "-9"), ("test", "--rm")] {
        assert!(!has_word(&dir.text(&format!("{command} -h")), flag), "{command}");
    }
}

/// Whether a line starts the description of a flag.
fn is_entry(line: &str) -> bool {
    line.starts_with("  -") || line.starts_with("      --")
}

#[test]
fn a_long_help_names_every_flag_that_its_command_takes() {
    let dir = Sandbox::new();
    // Completions are made from the parser, and fish's have a line for each command and flag.
    let completions = dir.text("generate fish");
    for (name, help) in helps("--help") {
        let (command, words) = match name.as_str() {
            "trex" => ("compress", ""),
            "trexcat" => ("decompress", "decompress"),
            name => (&name["trex ".len()..], &name["trex ".len()..]),
        };
        let condition = format!("using_subcommand {command}\"");
        let lines = completions.lines().filter(|line| line.contains(&condition));
        let flags: Vec<_> = lines.flat_map(flags_for_fish).collect();
        assert!(flags.contains(&"--help".into()), "{name}");
        for flag in flags.iter().filter(|flag| !has_word(&help, flag)) {
            if flag[1..].parse::<u8>().is_ok() {
                assert!(has_word(&help, "-1"), "{name} lacks the levels");
                continue;
            }
            let value = if flag == "--range" { ".." } else { "" };
            dir.trex(&format!("{words} {flag} {value}")).fails(" with ");
        }
    }
}

/// The flags that a line of fish's completions declares.
fn flags_for_fish(line: &str) -> Vec<String> {
    let words: Vec<_> = line.split(" -d '").next().unwrap().split(' ').collect();
    let flags = words.windows(2).filter_map(|pair| match pair {
        ["-s", letter] => Some(format!("-{letter}")),
        ["-l", word] => Some(format!("--{word}")),
        _ => None,
    });
    flags.collect()
}

#[test]
fn a_long_help_describes_each_flag_in_sentences() {
    for (name, help) in helps("--help") {
        let lines: Vec<_> = help.lines().collect();
        for (at, entry) in lines.iter().enumerate().filter(|(_, line)| is_entry(line)) {
            let text = lines[at + 1..].iter().map_while(|line| line.strip_prefix("          "));
            let text = text.collect::<String>();
            let is_sentence = text.starts_with(char::is_uppercase) && text.ends_with('.');
            assert!(is_sentence, "{name}: {entry}: {text}");
        }
    }
}

#[cfg(unix)]
mod examples {
    use std::path::Path;

    use trex::Options;
    use trex_inputs::text;

    use super::*;
    use crate::sandbox::TREX;

    /// These take minutes as they are written, so they are run with flags that shorten the work.
    const SHORTENED: [(&str, &str); 2] =
        [("trex tune", "--device cpu --seconds 0 --lanes 2"), ("trex selftest", "--device cpu")];

    /// A sandbox with every file that an example reads.
    fn sandbox() -> Sandbox {
        let dir = Sandbox::new();
        let names = ["notes.txt", "new.log", "logs/a.log", "logs/old/b.log", "src/main.c"];
        for (seed, name) in (1..).zip(names) {
            dir.write(name, text(2000, seed));
        }
        let pack = |content: &[u8]| trex::compress(content, &Options::new().no_prior()).unwrap();
        dir.write("data.csv.trex", pack(&text(2000, 9)));
        dir.write("backup/a.log.trex", pack(&text(2000, 1)));
        dir.write("src.tar.trex", pack(&dir.shell("tar -cf - src").succeeds()));
        dir
    }

    /// Runs each of a short help's examples in turn, as a user who pasted them would.
    fn run(dir: &Sandbox, help: &str) {
        let folder = Path::new(TREX).parent().unwrap();
        for line in section(help, "Examples:") {
            let example = line.split(" # ").next().unwrap().trim();
            let shortened = SHORTENED.iter().find(|(start, _)| example.starts_with(start));
            let script = format!("PATH=$0:$PATH; {example} {}", shortened.map_or("", |it| it.1));
            let run =
                Run::of(dir.program("bash").args(["-o", "pipefail", "-c", &script]).arg(folder));
            assert!(run.0.status.success(), "{example}: {}", run.stderr());
        }
    }

    #[test]
    fn those_of_the_gzip_form_pack_a_folder_restore_a_file_and_check_an_archive() {
        let dir = sandbox();
        let help = dir.text("-h");
        std::fs::remove_file(dir.path("src.tar.trex")).unwrap();
        run(&dir, &help);
        assert_eq!(dir.unpack("notes.txt.trex"), dir.read("notes.txt"));
        assert_eq!(dir.read("data.csv"), text(2000, 9));
        assert_eq!(dir.unpack("logs/old/b.log.trex"), dir.read("logs/old/b.log"));
        assert!(dir.unpack("src.tar.trex").starts_with(b"src/"));
        assert!(section(&help, "Examples:").any(|line| line.contains("trex -t ")));
        for command in commands(&dir) {
            assert!(has_word(&help, &command), "{command}");
        }
    }

    fn run_those_of(is_chosen: impl Fn(&str) -> bool) {
        for (_, help) in helps("-h").iter().filter(|(name, _)| is_chosen(name)) {
            run(&sandbox(), help);
        }
    }

    fn is_slow(name: &str) -> bool {
        SHORTENED.iter().any(|(slow, _)| *slow == name)
    }

    #[test]
    fn those_of_each_command_work() {
        run_those_of(|name| name != "trex" && !is_slow(name));
    }

    #[test]
    fn those_that_try_the_machine_work() {
        run_those_of(is_slow);
    }
}
