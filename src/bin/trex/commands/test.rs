//! `trex test`: decodes each archive as `decompress` does, and keeps nothing.

use std::io;

use anyhow::Result;

use super::decompress::Decompress;
use crate::args::common::CommonArgs;
use crate::io::input;
use crate::io::transfer::Direction;
use crate::io::walk::Wanted;
use crate::ui::messages;

pub fn run(args: &CommonArgs) -> Result<()> {
    let decompress = Decompress::new(args)?;
    input::for_each(&args.inputs(Wanted::Archives), |mut input| {
        decompress.accept(&input)?;
        decompress.decode(&mut input, &mut io::sink(), true, false)?;
        if args.verbose > 0 {
            messages::notice(format!("{}: OK", input.name));
        }
        Ok(())
    });
    Ok(())
}
