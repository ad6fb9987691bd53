//! `trex decompress`, and `trex test`, which does the same and keeps nothing.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use trex::{Decoder, Options};

use crate::args::Args;
use crate::convert::{self, Conversion, READ_LEN};
use crate::input::Input;
use crate::output::Output;
use crate::progress::Progress;
use crate::salvage::Salvage;
use crate::walk::{self, EXTENSION, Wanted};
use crate::{options, report};

pub fn run(args: &Args) -> Result<()> {
    if args.salvage {
        let salvage = Salvage { options: options::for_decoding(args)?, force: args.force };
        return convert::run(args, &walk::inputs(args, Wanted::Archives), &salvage);
    }
    let wanted = if args.stdout && args.force { Wanted::All } else { Wanted::Archives };
    let decompress = Decompress::new(args)?;
    convert::run(args, &walk::inputs(args, wanted), &decompress)
}

pub fn test(args: &Args) -> Result<()> {
    let decompress = Decompress::new(args)?;
    walk::for_each(&walk::inputs(args, Wanted::Archives), |mut input| {
        decompress.accept(&input)?;
        decompress.decode(&mut input, &mut io::sink(), true, false)?;
        if args.verbose > 0 {
            report::notice(format!("{}: OK", input.name));
        }
        Ok(())
    });
    Ok(())
}

struct Decompress<'a> {
    args: &'a Args,
    options: Options,
}

impl Decompress<'_> {
    fn new(args: &Args) -> Result<Decompress<'_>> {
        let options = options::for_decoding(args)?;
        Ok(Decompress { args, options })
    }

    fn decode(
        &self,
        input: &mut Input,
        output: &mut impl Write,
        shows_bar: bool,
        copies_other_data: bool,
    ) -> Result<()> {
        if let Some(range) = self.args.range.clone() {
            let (_bar, options) = Progress::start(&self.options, shows_bar, || None);
            trex::decompress_range(input, range, output, &options)?;
            return Ok(());
        }
        let (_bar, options) = Progress::start(&self.options, shows_bar, || content_len(input));
        let mut opening = Vec::new();
        input.take(3).read_to_end(&mut opening)?;
        let mut reader = BufReader::with_capacity(READ_LEN, opening.chain(input));
        if copies_other_data && !trex::is_archive(&opening) {
            convert::copy(&mut reader, output)?;
        } else {
            convert::copy(&mut Decoder::with_options(reader, &options)?, output)?;
        }
        Ok(())
    }
}

impl Conversion for Decompress<'_> {
    fn accept(&self, input: &Input) -> Result<()> {
        input.refuse_terminal(self.args.force)
    }

    fn output_path(&self, path: &Path) -> Result<PathBuf> {
        original_path(path)
    }

    fn convert(&self, input: &mut Input, output: &mut Output) -> Result<()> {
        // An archive whose first bytes are damaged must not pass for its own content.
        let is_named_archive = input.path.as_deref().is_some_and(walk::is_archive_name);
        let copies_other_data =
            self.args.force && convert::uses_stdout(self.args, input) && !is_named_archive;
        let shows_bar = !output.is_terminal();
        self.decode(input, output, shows_bar, copies_other_data)
    }
}

/// The name that the archive at `path` was made from.
pub fn original_path(path: &Path) -> Result<PathBuf> {
    ensure!(
        walk::is_archive_name(path),
        "it does not end in .{EXTENSION}; name the output with -o, or use -c"
    );
    Ok(path.with_extension(""))
}

/// The length of the content, if the archive is a file that can be opened a second time to list it.
fn content_len(input: &Input) -> Option<u64> {
    let path = input.path.as_ref().filter(|_| input.len.is_some())?;
    // Where opening /dev/fd/N duplicates the descriptor, the two files share one position.
    if path.starts_with("/dev") {
        return None;
    }
    Some(trex::list(File::open(path).ok()?).ok()?.uncompressed)
}
