//! The commands that the first word can name.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Result, bail};

/// The commands that share the flags of the gzip form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Compress,
    Decompress,
    Test,
    List,
    Devices,
    Selftest,
}

impl Mode {
    /// Whether giving the argument with this id is an error. Others that do not apply are ignored.
    pub fn refuses(self, id: &str) -> bool {
        let codes = matches!(self, Mode::Compress | Mode::Decompress | Mode::Test);
        match id {
            "files" => matches!(self, Mode::Devices | Mode::Selftest),
            "json" => codes,
            "phases" => !codes,
            "compress" => self != Mode::Compress,
            "decompress" | "range" | "salvage" => self != Mode::Decompress,
            "test" => self != Mode::Test,
            "list" => self != Mode::List,
            _ => false,
        }
    }
}

/// Commands whose flags differ from the rest parse their own.
#[derive(Clone, Copy)]
pub enum Name {
    Common(Mode),
    Train,
    Bench,
    Tune,
    Generate,
}

pub const SUMMARY: &str = env!("CARGO_PKG_DESCRIPTION");

/// Each command's word, and what the help says of it.
pub const COMMANDS: [(&str, Name, &str); 10] = [
    ("compress", Name::Common(Mode::Compress), "Write FILE.trex for each FILE (the default)"),
    ("decompress", Name::Common(Mode::Decompress), "Restore FILE from each FILE.trex"),
    ("test", Name::Common(Mode::Test), "Check archives, without writing anything"),
    ("list", Name::Common(Mode::List), "Show the sizes of archives"),
    ("train", Name::Train, "Learn from samples, to compress small files better"),
    ("bench", Name::Bench, "Measure size and speed on your files"),
    (
        "devices",
        Name::Common(Mode::Devices),
        "Show the CPU instructions and GPUs that trex can use",
    ),
    ("tune", Name::Tune, "Speed up level 9 on this machine"),
    ("selftest", Name::Common(Mode::Selftest), "Check that the CPU and GPUs compute correctly"),
    ("generate", Name::Generate, "Print the man page, or completions for a shell"),
];

/// The commands and their summaries, a line for each.
pub fn table() -> String {
    COMMANDS.map(|(word, _, summary)| format!("  {word:12}{summary}")).join("\n")
}

/// `None` if the first word is a flag or a file.
pub fn named(first: &OsStr) -> Result<Option<Name>> {
    let Some(word) = first.to_str().filter(|word| !word.starts_with('-')) else {
        return Ok(None);
    };
    let distance = |name| strsim::damerau_levenshtein(word, name);
    match COMMANDS.iter().min_by_key(|(name, ..)| distance(name)) {
        Some(&(name, command, _)) if name == word => Ok(Some(command)),
        // Taken as a file, a mistyped command would have the files after it compressed.
        Some((name, ..))
            if distance(name) <= name.len() / 4 && Path::new(word).symlink_metadata().is_err() =>
        {
            bail!("{word}: no such file or command; did you mean `trex {name}`?")
        }
        _ => Ok(None),
    }
}
