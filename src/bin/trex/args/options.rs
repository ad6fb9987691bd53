//! Turns the flags of `compress`, `decompress` and `test` into the library's options.

use anyhow::{Context, Result, ensure};
use trex::internal::STAGED_LEVEL;
use trex::{Device, Embeddings, Lstm, Options};

use super::coding::Coding;
use super::common::CommonArgs;
use super::setter::set;
use super::values::{self, StageName};
use crate::io::{priors, weights};
use crate::ui::phases;

/// The options that both directions share.
fn shared(args: &CommonArgs) -> Result<Options> {
    let options = args.prior.clone().unwrap_or_default().load()?.apply(args.machine.options()?);
    Ok(if args.phases { options.on_phases(phases::add) } else { options })
}

pub fn for_decoding(args: &CommonArgs) -> Result<Options> {
    let options = set(shared(args)?, args.max_output, Options::max_output);
    let options = with_weights(options, args)?;
    // A missing device is then one error, and not one for each file.
    options.check()?;
    Ok(options.on_missing_prior(priors::search))
}

pub fn for_encoding(args: &CommonArgs) -> Result<Options> {
    let level = args
        .level()
        .map(|text| values::level(text).with_context(|| format!("there is no level {text}")))
        .transpose()?;
    let CommonArgs { plan, lanes, chunk, overlap, block_size, no_absorb, prior_use, .. } = *args;
    let coding = Coding { level, plan, lanes, chunk, overlap, block_size, no_absorb, prior_use };
    let options = coding.apply(shared(args)?, &args.machine)?.verify(args.verifies());
    let has_lstm = args.stage.contains(&StageName::Lstm) || coding.level()? == STAGED_LEVEL;
    // Taking the weights for a stage would make a fast level a hundred times slower.
    ensure!(args.weights.is_none() || has_lstm, "--weights goes with -9 or --stage lstm");
    let options = with_weights(with_stages(options, &args.stage), args)?;
    ensure!(
        has_lstm || !matches!(args.machine.device(), Device::Vulkan(_)),
        "a Vulkan device runs only the LSTM; add -9 or --stage lstm"
    );
    options.check()?;
    Ok(options)
}

fn with_stages(mut options: Options, stages: &[StageName]) -> Options {
    if stages.contains(&StageName::Embed) {
        options = options.stage(Embeddings::new());
    }
    if stages.contains(&StageName::Lstm) {
        options = options.stage(Lstm::baked());
    }
    options
}

fn with_weights(options: Options, args: &CommonArgs) -> Result<Options> {
    let lstm = args.weights.as_deref().map(weights::read).transpose()?;
    Ok(set(options, lstm, Options::stage))
}
