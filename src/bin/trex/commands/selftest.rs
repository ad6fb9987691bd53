//! `trex selftest`: checks each back end against the reference.

use std::io::{self, Write};

use anyhow::{Result, anyhow};
use trex::Options;
use trex::internal::selftest::{Check, selftest};

use crate::args::common::CommonArgs;
use crate::ui::messages;

pub fn run(args: &CommonArgs) -> Result<()> {
    let mut backends = trex::backends();
    if let Some(device) = args.machine.device {
        Options::new().device(device).check()?;
        backends.retain(|backend| backend.device == device);
    }
    let mut stdout = io::stdout().lock();
    let checks = selftest(&backends)?;
    for suite in
        checks.chunk_by(|one, next| (&one.backend, one.suite) == (&next.backend, next.suite))
    {
        let Check { backend, suite: name, .. } = &suite[0];
        let failures: Vec<_> = suite.iter().flat_map(|check| &check.failures).collect();
        if args.json {
            for check in suite {
                let mut line = serde_json::to_value(check)?;
                line["passed"] = check.failures.is_empty().into();
                writeln!(stdout, "{line}")?;
            }
        } else {
            let cases: usize = suite.iter().map(|check| check.cases).sum();
            let passed = cases - failures.len();
            writeln!(stdout, "{backend:10}{name:7}{passed} of {cases} cases passed")?;
        }
        for failure in failures {
            messages::failure(&anyhow!("{backend}: {failure}"));
        }
    }
    Ok(())
}
