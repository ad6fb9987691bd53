//! What the help says of each command.

use crate::args::environment::{self as env, Variable};
use crate::args::names::{self, Mode, Name};

pub struct Page {
    /// The text of `-h`: at most 35 lines of 80 columns, in words that a new user knows.
    short: &'static str,
    /// The paragraphs that open `--help`.
    pub description: &'static [&'static str],
    pub flags: Flags,
    /// The flags, by id, of which this command has something else to say than their doc comments.
    pub reworded: &'static [(&'static str, &'static str)],
    pub variables: &'static [Variable],
}

/// Which of the flags that a command parses apply to it.
#[derive(Clone, Copy)]
pub enum Flags {
    All,
    /// Groups of ids, with spaces between the ids.
    Only(Mode, &'static [&'static str]),
}

impl Flags {
    pub fn include(self, id: &str) -> bool {
        match self {
            Flags::All => true,
            Flags::Only(_, groups) => {
                let mut ids = groups.iter().flat_map(|group| group.split(' '));
                matches!(id, "help" | "version") || ids.any(|it| it == id)
            }
        }
    }
}

/// Stands in a short help for the table of commands.
const COMMANDS_MARK: &str = "@COMMANDS@";

impl Page {
    pub fn of(name: Name) -> &'static Page {
        match name {
            Name::Common(Mode::Compress) => &COMPRESS,
            Name::Common(Mode::Decompress) => &DECOMPRESS,
            Name::Common(Mode::Test) => &TEST,
            Name::Common(Mode::List) => &LIST,
            Name::Common(Mode::Devices) => &DEVICES,
            Name::Common(Mode::Selftest) => &SELFTEST,
            Name::Train => &TRAIN,
            Name::Bench => &BENCH,
            Name::Tune => &TUNE,
            Name::Generate => &GENERATE,
        }
    }

    pub fn short_help(&self) -> String {
        self.short.replace(COMMANDS_MARK, &names::table())
    }

    pub fn lists_commands(&self) -> bool {
        self.short.contains(COMMANDS_MARK)
    }

    pub fn usage(&self) -> &'static str {
        self.short.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap_or_default()
    }

    pub fn examples(&self) -> impl Iterator<Item = &'static str> {
        let lines = self.short.lines().skip_while(|line| *line != "Examples:");
        lines.skip(1).take_while(|line| !line.is_empty())
    }
}

const READING: &str = "files force recursive quiet";
const WRITING: &str = "stdout output keep rm";
const CODING: &str = "verbose threads memory gpu hybrid device phases prior weights";
const ENCODING: &str = "level fast best verify no_verify flush_timeout prior_use stage";
const LAYOUT: &str = "plan lanes chunk overlap block_size no_absorb";

const SIZES: &str = "A size takes K, M or G, as in 64K or 2GiB. These are powers of 1024.";
const STATUS: &str = "When one file fails, the others are still done. The exit status is 0 on \
    success, and 1 after any error.";

/// The gzip form, with no command.
pub const TREX: Page = Page {
    short: include_str!("short/trex.txt"),
    description: &[
        "trex compresses logs, text, source code and tables without loss. Any machine can restore \
         what any other wrote. Decompressing takes a little longer than compressing.",
        "With no command, trex takes options as gzip does: it compresses, or with -d, -t or -l it \
         decompresses, tests or lists. Short options combine, as in -8cT4, and of two that \
         conflict the later wins. The source is kept unless --rm is given. trexcat is trex -dcf \
         as one word.",
        "Only the first word can be a command, so write ./test for a file called test. Each \
         command has its own -h and --help.",
        STATUS,
        SIZES,
    ],
    flags: Flags::All,
    reworded: &[],
    variables: &env::ALL,
};

const COMPRESS: Page = Page {
    short: include_str!("short/compress.txt"),
    description: &[
        "Compress each FILE to FILE.trex, which takes the source's mode and time. An archive gets \
         its name only when it is complete, and the source is kept unless --rm is given.",
        "An archive holds one file. To pack a folder into one archive, use tar as in the examples.",
        STATUS,
        SIZES,
    ],
    flags: Flags::Only(Mode::Compress, &[READING, WRITING, CODING, ENCODING, LAYOUT]),
    reworded: &[
        (
            "force",
            "Overwrite files, compress a .trex file again, and write an archive to a terminal.",
        ),
        (
            "recursive",
            "Take the files in folders, at any depth. Links, special files and .trex files are \
             skipped with a note.",
        ),
    ],
    variables: &[
        env::LEVEL,
        env::THREADS,
        env::MEMORY,
        env::GPU_CHUNK,
        env::GPU_OVERLAP,
        env::CACHE,
        env::ISA,
    ],
};

const DECOMPRESS: Page = Page {
    short: include_str!("short/decompress.txt"),
    description: &[
        "Restore FILE from each FILE.trex. A file gets its name only when all of it has passed its \
         checksums, and the archive is kept unless --rm is given.",
        "An archive records how it was made, so it needs no options, unless it was made with \
         --prior FILE or --weights FILE. Archives that were joined with cat are restored as one.",
        STATUS,
        SIZES,
    ],
    flags: Flags::Only(Mode::Decompress, &[READING, WRITING, CODING, "range salvage max_output"]),
    reworded: &[
        (
            "force",
            "Overwrite files, and read an archive from a terminal. When writing to standard \
             output, also copy through any file that is not an archive and does not end in .trex.",
        ),
        ("rm", "Remove each archive once its content is complete and on disk."),
        ARCHIVES_IN_FOLDERS,
        DECODING_PRIOR,
        DECODING_WEIGHTS,
        DECODING_GPU,
    ],
    variables: DECODING_VARIABLES,
};

pub const TREXCAT: Page = Page {
    short: include_str!("short/trexcat.txt"),
    description: &[
        "Print the content of each archive on standard output. Any other file is printed as it \
         is, unless its name ends in .trex.",
        "trexcat is trex -dcf as one word, for programs that take a command but no options. It \
         runs the trex that is in its own folder.",
        STATUS,
        SIZES,
    ],
    reworded: &[
        ("stdout", "Write to standard output, the default. It may also be spelled --to-stdout."),
        ("force", "Copy other data through and overwrite files, which is the default."),
        ("rm", "With -o, remove the archive once its content is complete and on disk."),
        ("recursive", "Take the files in folders, at any depth, but not links or special files."),
        DECODING_PRIOR,
        DECODING_WEIGHTS,
        DECODING_GPU,
    ],
    ..DECOMPRESS
};

const TEST: Page = Page {
    short: include_str!("short/test.txt"),
    description: &[
        "Decompress each archive and compare its checksums, without writing anything. Nothing is \
         printed for an archive that is sound.",
        STATUS,
        SIZES,
    ],
    flags: Flags::Only(Mode::Test, &[READING, CODING, "max_output"]),
    reworded: &[
        ("verbose", "Print OK for each archive that is sound."),
        ARCHIVES,
        ARCHIVE_FROM_TERMINAL,
        ARCHIVES_IN_FOLDERS,
        DECODING_PRIOR,
        DECODING_WEIGHTS,
        DECODING_GPU,
    ],
    variables: DECODING_VARIABLES,
};

const LIST: Page = Page {
    short: include_str!("short/list.txt"),
    description: &[
        "Describe each archive from its headers. The content is not checked: trex test does that.",
        "The first columns are the size of the archive, the size of its content, and their ratio. \
         A frame is what one run of trex wrote, and a block is a part of a frame that is \
         compressed on its own. The level, plan, prior and stages are those that it was made \
         with, as trex compress --help explains. The memory is what decompressing needs, not \
         counting a prior or weights of your own.",
        STATUS,
    ],
    flags: Flags::Only(Mode::List, &[READING, "json"]),
    reworded: &[
        ("json", "Print one JSON object on a line for each archive, in place of the table."),
        ("quiet", "Print only results and errors."),
        ARCHIVES,
        ARCHIVE_FROM_TERMINAL,
        ARCHIVES_IN_FOLDERS,
    ],
    variables: &[],
};

const ARCHIVES: (&str, &str) =
    ("files", "These are the archives to read. With none, or with -, standard input is read.");
const ARCHIVE_FROM_TERMINAL: (&str, &str) = ("force", "Read an archive from a terminal.");
const ARCHIVES_IN_FOLDERS: (&str, &str) = (
    "recursive",
    "Take the .trex files in folders, at any depth. Links and special files are skipped with a \
     note.",
);
const DECODING_PRIOR: (&str, &str) = (
    "prior",
    "Give the prior that the archive was made with, if that was a file from trex train. By \
     default, trex looks for it in the folders of TREX_PRIOR_PATH.",
);
const DECODING_WEIGHTS: (&str, &str) =
    ("weights", "Give the weights that the archive was made with, if it was made with --weights.");
const DECODING_GPU: (&str, &str) = (
    "gpu",
    "Use a GPU for archives that were made with --gpu or --plan wide. If there is none, or it \
     fails, trex says so and goes on with the CPU. No archive needs a GPU.",
);
const DECODING_VARIABLES: &[Variable] =
    &[env::THREADS, env::MEMORY, env::PRIOR_PATH, env::CACHE, env::ISA];

const DEVICES: Page = Page {
    short: include_str!("short/devices.txt"),
    description: &[
        "Show each set of CPU instructions and each GPU that trex can use. Each is marked as the \
         default, as available, or as missing, with the reason. All of them write the same bytes.",
    ],
    flags: Flags::Only(Mode::Devices, &["json"]),
    reworded: &[("json", "Print one JSON object on a line for each row, in place of the table.")],
    variables: &[env::ISA],
};

const SELFTEST: Page = Page {
    short: include_str!("short/selftest.txt"),
    description: &[
        "Check that each set of CPU instructions and each GPU gives the same results as trex's \
         plain reference code. The checks cover compressing and decompressing, matrix products, \
         and the neural network of level 9. The exit status is 1 if any of them fails.",
    ],
    flags: Flags::Only(Mode::Selftest, &["json device"]),
    reworded: &[
        ("json", "Print one JSON object on a line for each check, in place of the table."),
        (
            "device",
            "Check only this device: cpu, cuda[:N] or vulkan[:N]. By default, every one that is \
             present is checked.",
        ),
    ],
    variables: &[],
};

const TRAIN: Page = Page {
    short: include_str!("short/train.txt"),
    description: &[
        "Learn from samples of your data. The result is a prior: a file of what was learned, which \
         lets trex compress small files of the same kind much better. Give it to trex with \
         --prior. With --lstm, the result is weights for the neural network of level 9.",
        "An archive that is made with either file cannot be restored without it. A prior holds \
         text from its samples, so keep it as private as they are.",
        "Training needs at least 1 KiB of samples. The same samples in the same order always give \
         the same file.",
        SIZES,
    ],
    flags: Flags::All,
    reworded: &[],
    variables: &[env::THREADS],
};

const BENCH: Page = Page {
    short: include_str!("short/bench.txt"),
    description: &[
        "Compress and restore each file in memory, compare the result with the file, and print the \
         size and both speeds. With several files, the table ends in totals.",
        "Each option under Lists takes values with commas between them. Every combination is \
         measured, up to 1,000. trex compress --help explains these settings.",
        SIZES,
    ],
    flags: Flags::All,
    reworded: &[],
    variables: COMPRESS.variables,
};

const TUNE: Page = Page {
    short: include_str!("short/tune.txt"),
    description: &[
        "Time different ways to run the neural network of level 9 on each device, and keep the \
         fastest for later runs. Tuning never changes an archive, and does nothing for the levels \
         that have no network.",
    ],
    flags: Flags::All,
    reworded: &[],
    variables: &[env::CACHE],
};

const GENERATE: Page = Page {
    short: include_str!("short/generate.txt"),
    description: &[
        "Print the man page, or completions for a shell, on standard output. Run this again after \
         an upgrade.",
        "Save the man page as ~/.cargo/share/man/man1/trex.1, where man finds it if ~/.cargo/bin \
         is in PATH. Save the completions for bash as \
         ~/.local/share/bash-completion/completions/trex, for zsh as _trex in a folder of $fpath, \
         and for fish as ~/.config/fish/completions/trex.fish.",
    ],
    flags: Flags::All,
    reworded: &[],
    variables: &[],
};
