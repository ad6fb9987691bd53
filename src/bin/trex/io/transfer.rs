//! What compressing and decompressing share: the way from each source to a finished output.
//!
//! The order here is what keeps data safe. An output gets its name only when it is complete, and a
//! source is removed only after that.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::input::{self, Input};
use super::output::Output;
use super::stdio;
use crate::ui::messages;

/// Where results go, and what becomes of their sources.
#[derive(Clone, Copy)]
pub struct Policy<'a> {
    /// The one output for all sources. Without it or `stdout`, each has its own.
    pub output: Option<&'a Path>,
    pub stdout: bool,
    pub force: bool,
    pub removes_sources: bool,
    pub is_verbose: bool,
}

impl Policy<'_> {
    /// Whether the result for `input` goes to standard output.
    pub fn uses_stdout(&self, input: &Input) -> bool {
        match self.output {
            Some(path) => stdio::is_dash(path),
            None => self.stdout || input.path.is_none(),
        }
    }
}

/// One direction of coding.
pub trait Direction {
    /// Refuses a source that this direction should not take.
    fn accept(&self, input: &Input) -> Result<()>;

    /// The name of the output for the source at `path`.
    fn output_path(&self, path: &Path) -> Result<PathBuf>;

    fn code(&self, input: &mut Input, output: &mut Output) -> Result<()>;

    /// Whether the output holds all of the content, although coding ended in `error`.
    fn is_whole_despite(&self, _error: &anyhow::Error) -> bool {
        false
    }
}

/// Codes each of `paths`. One that fails is reported, and the rest go on unless they are joined.
pub fn run(policy: Policy, paths: &[PathBuf], direction: &dyn Direction) -> Result<()> {
    match policy.output {
        Some(path) if paths.len() > 1 && !stdio::is_dash(path) => {
            join(policy, paths, path, direction)
        }
        _ => {
            input::for_each(paths, |input| transfer_one(policy, input, direction));
            Ok(())
        }
    }
}

fn transfer_one(policy: Policy, mut input: Input, direction: &dyn Direction) -> Result<()> {
    direction.accept(&input)?;
    let mut output = match (policy.output, &input.path) {
        (Some(path), _) if !policy.uses_stdout(&input) => {
            Output::named(path, &input, policy.force)?
        }
        (None, Some(source)) if !policy.stdout => {
            Output::file(&direction.output_path(source)?, &input, policy.force)?
        }
        _ => Output::stdout(&input)?,
    };
    if let Err(error) = direction.code(&mut input, &mut output) {
        // What ended the coding may be damage, so the output is no reason to lose an older file.
        if direction.is_whole_despite(&error) && !output.replaces_a_file() {
            output.commit(input.metadata.as_ref(), false)?;
        }
        return Err(error);
    }

    let has_changed = warn_if_changed(&input, policy.removes_sources)?;
    let is_new_file = output.is_new_file();
    let removes = policy.removes_sources && is_new_file && !has_changed;
    let summary = format!(
        "{}: {} -> {} bytes, {}",
        input.name, input.bytes_read, output.bytes_written, output.name
    );
    output.commit(input.metadata.as_ref(), removes)?;
    if policy.is_verbose || (is_new_file && io::stderr().is_terminal()) {
        messages::notice(summary);
    }
    if removes {
        input.remove()?;
    } else if policy.removes_sources && !is_new_file && input.path.is_some() {
        let name = &input.name;
        messages::notice(format!("{name}: not removed, as the output is not a file"));
    }
    Ok(())
}

fn warn_if_changed(input: &Input, would_remove: bool) -> Result<bool> {
    let has_changed = input.has_changed()?;
    if has_changed {
        let kept = if would_remove { ", and it is kept" } else { "" };
        messages::notice(format!(
            "{}: it changed while being read; the output holds {} bytes of it{kept}",
            input.name, input.bytes_read
        ));
    }
    Ok(has_changed)
}

/// Writes the results for several sources into one output, or fails as a whole.
fn join(policy: Policy, paths: &[PathBuf], path: &Path, direction: &dyn Direction) -> Result<()> {
    ensure!(
        policy.force && !policy.removes_sources,
        "-o would join several files into one and lose their names; use -f, without --rm, for that"
    );
    // The first source decides who may read the output, and a pipe would let everyone.
    ensure!(
        !paths.iter().any(|source| stdio::is_dash(source)),
        "-o cannot join standard input with files; use -c"
    );
    let mut joined = None;
    for source in paths {
        input::with(source, |mut input| {
            direction.accept(&input)?;
            let output = match &mut joined {
                Some(output) => output,
                None => joined.insert(Output::named(path, &input, true)?),
            };
            output.refuse_to_replace(&input)?;
            direction.code(&mut input, output)?;
            warn_if_changed(&input, false)
        })?;
    }
    joined.map_or(Ok(()), |output| output.commit(None, false))
}
