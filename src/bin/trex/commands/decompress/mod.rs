//! `trex decompress`: restores the content of each archive, or a range of it.

mod salvage;

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use trex::Options;

use self::salvage::Salvage;
use crate::args::common::CommonArgs;
use crate::args::options;
use crate::io::buffered::{self, READ_LEN};
use crate::io::input::Input;
use crate::io::output::Output;
use crate::io::transfer::{self, Direction};
use crate::io::walk::Wanted;
use crate::io::{archive, suffix};
use crate::ui::progress::Progress;

pub fn run(args: &CommonArgs) -> Result<()> {
    let policy = args.policy();
    if args.salvage {
        let salvage = Salvage { options: options::for_decoding(args)?, force: args.force };
        return transfer::run(policy, &args.inputs(Wanted::Archives), &salvage);
    }
    let is_cat = policy.stdout && policy.force;
    let wanted = if is_cat { Wanted::All } else { Wanted::Archives };
    let decompress = Decompress::new(args)?;
    transfer::run(policy, &args.inputs(wanted), &decompress)
}

pub struct Decompress<'a> {
    args: &'a CommonArgs,
    options: Options,
}

impl Decompress<'_> {
    pub fn new(args: &CommonArgs) -> Result<Decompress<'_>> {
        let options = options::for_decoding(args)?;
        Ok(Decompress { args, options })
    }

    pub fn decode(
        &self,
        input: &mut Input,
        output: &mut dyn Write,
        shows_bar: bool,
        copies_other_data: bool,
    ) -> Result<()> {
        if let Some(range) = self.args.range.clone() {
            let (_bar, options) = Progress::start(&self.options, shows_bar, &|| None);
            archive::decompress_range(input, range, output, &options)?;
            return Ok(());
        }
        let (_bar, options) = Progress::start(&self.options, shows_bar, &|| content_len(input));
        let mut opening = Vec::new();
        input.take(3).read_to_end(&mut opening)?;
        let mut reader = BufReader::with_capacity(READ_LEN, opening.chain(input));
        if copies_other_data && !trex::is_archive(&opening) {
            buffered::copy(&mut reader, output)?;
        } else {
            archive::decompress(&mut reader, output, &options)?;
        }
        Ok(())
    }
}

impl Direction for Decompress<'_> {
    fn accept(&self, input: &Input) -> Result<()> {
        input.refuse_terminal(self.args.force)
    }

    fn output_path(&self, path: &Path) -> Result<PathBuf> {
        suffix::original_path(path)
    }

    fn code(&self, input: &mut Input, output: &mut Output) -> Result<()> {
        // An archive whose first bytes are damaged must not pass for its own content.
        let is_named_archive = input.path.as_deref().is_some_and(suffix::is_archive_name);
        let copies_other_data =
            self.args.force && self.args.policy().uses_stdout(input) && !is_named_archive;
        let shows_bar = !output.is_terminal();
        self.decode(input, output, shows_bar, copies_other_data)
    }

    /// Bytes that follow the last frame take nothing from the frames, which were all sound.
    fn is_whole_despite(&self, error: &anyhow::Error) -> bool {
        self.args.range.is_none()
            && matches!(error.downcast_ref(), Some(trex::Error::TrailingBytes { .. }))
    }
}

/// The length of the content, if the archive is a file that can be opened a second time to list it.
fn content_len(input: &Input) -> Option<u64> {
    let path = input.path.as_ref().filter(|_| input.len.is_some())?;
    // Where opening /dev/fd/N duplicates the descriptor, the two files share one position.
    if path.starts_with("/dev") {
        return None;
    }
    Some(archive::list(&mut File::open(path).ok()?).ok()?.uncompressed)
}
