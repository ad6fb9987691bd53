//! `trex devices`: shows each back end, and why a missing one is missing.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::json;
use trex::Isa;

use crate::args::common::CommonArgs;

pub fn run(args: &CommonArgs, chosen: Isa) -> Result<()> {
    let mut stdout = io::stdout().lock();
    for backend in trex::backends() {
        let is_default = backend.isa == Some(chosen);
        if args.json {
            let line = json!({
                "name": backend.name,
                "available": backend.available,
                "detail": backend.detail,
                "default": is_default,
            });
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
