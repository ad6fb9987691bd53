//! `trex devices`.

use std::io::{self, Write};

use anyhow::Result;
use trex::Isa;

use crate::args::Args;

pub fn run(args: &Args, chosen: Isa) -> Result<()> {
    let mut stdout = io::stdout().lock();
    for backend in trex::backends() {
        let is_default = backend.name == chosen.name();
        if args.json {
            let mut line = serde_json::to_value(&backend)?;
            line["default"] = is_default.into();
            writeln!(stdout, "{line}")?;
        } else {
            let state = match (backend.available, is_default) {
                (true, true) => "default",
                (true, false) => "available",
                (false, _) => "missing",
            };
            writeln!(stdout, "{:10}{state:11}{}", backend.name, backend.detail)?;
        }
    }
    Ok(())
}
