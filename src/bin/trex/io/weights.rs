//! Reads the file that `--weights` names.

use std::path::Path;

use anyhow::{Context, Result};
use trex::Lstm;

use super::protected;
use crate::ui::escape::escaped;

pub fn read(path: &Path) -> Result<Lstm> {
    protected::read(path, "the weights' file", |file| Lstm::read(file))
        .with_context(|| format!("--weights {}", escaped(path)))
}
