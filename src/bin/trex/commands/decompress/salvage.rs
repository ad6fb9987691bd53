//! `trex decompress --salvage`: writes what is left of a damaged archive, and reports the gaps.

use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use trex::Options;

use crate::io::input::Input;
use crate::io::output::Output;
use crate::io::transfer::Direction;
use crate::io::{archive, suffix};
use crate::ui::escape::escaped;
use crate::ui::progress::Progress;
use crate::ui::{errors, messages};

pub struct Salvage {
    pub options: Options,
    pub force: bool,
}

impl Direction for Salvage {
    fn accept(&self, input: &Input) -> Result<()> {
        input.refuse_terminal(self.force)
    }

    fn output_path(&self, path: &Path) -> Result<PathBuf> {
        let path = suffix::original_path(path)?;
        // That file may well be the only whole copy.
        ensure!(
            path.symlink_metadata().is_err(),
            "{} already exists; give what is salvaged another name with -o",
            escaped(&path)
        );
        Ok(path)
    }

    /// Damage is reported here and not returned, so that the output is kept.
    fn code(&self, input: &mut Input, output: &mut Output) -> Result<()> {
        let name = input.name.clone();
        let mut file = input.file.try_clone()?;
        if !input.can_seek() {
            file = tempfile::tempfile().context("cannot create a temporary file")?;
            io::copy(input, &mut file).context("cannot copy it to a temporary file")?;
            file.rewind()?;
        }
        let start = file.stream_position()?;
        let (_bar, options) = Progress::start(&self.options, !output.is_terminal(), &|| None);
        let gaps = archive::salvage(&mut file, output, &options)?;
        input.bytes_read = file.seek(SeekFrom::End(0))?.saturating_sub(start);

        for gap in &gaps {
            let offset = gap.offset;
            let cause =
                gap.needs_prior.map(|id| format!("; they need prior {id:08x}, from --prior"));
            let stage =
                gap.needs_stage.then(|| "; they need a stage or weights: see trex list".into());
            let cause = cause.or(stage).unwrap_or_default();
            messages::failure(&match gap.len {
                Some(len) => {
                    anyhow!("{name}: lost bytes {offset}..{}, now zeros{cause}", offset + len)
                }
                None => anyhow!("{name}: a gap of unknown length at byte {offset}"),
            });
        }
        file.seek(SeekFrom::Start(start))?;
        if gaps.is_empty() {
            match archive::list(&mut file) {
                Ok(_) => {}
                Err(trex::Error::Io(error)) => return Err(error.into()),
                Err(error) => {
                    let cause = errors::describe(&error.into());
                    messages::failure(&anyhow!("{name}: no block was lost, but {cause}"));
                }
            }
        }
        Ok(())
    }
}
