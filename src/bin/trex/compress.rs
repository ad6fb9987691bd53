//! `trex compress`.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use trex::{Encoder, Options};

use crate::args::Args;
use crate::convert::{self, Conversion, READ_LEN};
use crate::input::Input;
use crate::output::Output;
use crate::prior::PriorName;
use crate::progress::Progress;
use crate::walk::{self, EXTENSION, Wanted};
use crate::{live, needed, options};

pub fn run(args: &Args) -> Result<()> {
    if let (true, Some(PriorName::File(path))) = (args.rm, &args.prior) {
        needed::secure("--prior", path)?;
    }
    if let (true, Some(path)) = (args.rm, &args.stages.weights) {
        needed::secure("--weights", path)?;
    }
    let compress = Compress {
        options: options::for_encoding(args)?,
        force: args.force,
        flush_timeout: args.flush_timeout.filter(|&ms| ms > 0).map(Duration::from_millis),
    };
    convert::run(args, &walk::inputs(args, Wanted::Originals), &compress)
}

struct Compress {
    options: Options,
    force: bool,
    flush_timeout: Option<Duration>,
}

impl Conversion for Compress {
    fn accept(&self, input: &Input) -> Result<()> {
        ensure!(
            self.force || !input.path.as_deref().is_some_and(walk::is_archive_name),
            "it already ends in .{EXTENSION}; use -d to decompress it, or -f to compress it again"
        );
        Ok(())
    }

    fn output_path(&self, path: &Path) -> Result<PathBuf> {
        let mut name = path.as_os_str().to_owned();
        name.push(format!(".{EXTENSION}"));
        Ok(name.into())
    }

    fn convert(&self, input: &mut Input, output: &mut Output) -> Result<()> {
        ensure!(
            self.force || !output.is_terminal(),
            "an archive is not written to a terminal; redirect it, use -f, or see trex --help"
        );
        let (_bar, options) = Progress::start(&self.options, !output.is_terminal(), || input.len);
        let mut encoder = Encoder::new(output, &options)?;
        // A regular file does not stall, however slow its disk is.
        match self.flush_timeout.filter(|_| input.metadata.is_none()) {
            Some(timeout) => live::copy(input, &mut encoder, timeout)?,
            None => convert::copy(&mut BufReader::with_capacity(READ_LEN, input), &mut encoder)?,
        }
        encoder.finish()?;
        Ok(())
    }
}
