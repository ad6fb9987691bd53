//! `trex compress`: writes an archive of each source.

mod live;

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use trex::{Encoder, Options};

use crate::args::common::CommonArgs;
use crate::args::options;
use crate::args::prior::PriorName;
use crate::io::buffered::{self, READ_LEN};
use crate::io::input::Input;
use crate::io::output::Output;
use crate::io::protected;
use crate::io::suffix::{self, EXTENSION};
use crate::io::transfer::{self, Direction};
use crate::io::walk::Wanted;
use crate::ui::progress::Progress;

pub fn run(args: &CommonArgs) -> Result<()> {
    if let (true, Some(PriorName::File(path))) = (args.rm, &args.prior) {
        protected::secure("--prior", path)?;
    }
    if let (true, Some(path)) = (args.rm, &args.weights) {
        protected::secure("--weights", path)?;
    }
    let compress = Compress {
        options: options::for_encoding(args)?,
        force: args.force,
        flush_timeout: args.flush_timeout.filter(|&ms| ms > 0).map(Duration::from_millis),
    };
    transfer::run(args.policy(), &args.inputs(Wanted::Originals), &compress)
}

struct Compress {
    options: Options,
    force: bool,
    flush_timeout: Option<Duration>,
}

impl Direction for Compress {
    fn accept(&self, input: &Input) -> Result<()> {
        ensure!(
            self.force || !input.path.as_deref().is_some_and(suffix::is_archive_name),
            "it already ends in .{EXTENSION}; use -d to decompress it, or -f to compress it again"
        );
        Ok(())
    }

    fn output_path(&self, path: &Path) -> Result<PathBuf> {
        Ok(suffix::archive_path(path))
    }

    fn code(&self, input: &mut Input, output: &mut Output) -> Result<()> {
        ensure!(
            self.force || !output.is_terminal(),
            "an archive is not written to a terminal; redirect it, use -f, or see trex --help"
        );
        let (_bar, options) = Progress::start(&self.options, !output.is_terminal(), &|| input.len);
        let mut encoder = Encoder::new(output, &options)?;
        // A regular file does not stall, however slow its disk is.
        match self.flush_timeout.filter(|_| input.metadata.is_none()) {
            Some(timeout) => live::copy(input, &mut encoder, timeout)?,
            None => buffered::copy(&mut BufReader::with_capacity(READ_LEN, input), &mut encoder)?,
        }
        encoder.finish()?;
        Ok(())
    }
}
