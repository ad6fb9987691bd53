//! Codes many records at once, each as a frame of its own.
//!
//! They go through one pipeline, longest first: so one budget serves them all, and the records that
//! share a launch are of like lengths.

use std::cmp::Reverse;

use trex_base::{Error, Limit, Result, copied};

use super::oneshot::{compress, decompress_with};
use super::options::Options;
use crate::block::{DecodeJob, EncodeJob, Job};
use crate::format::{BlockHeader, Checksum, FrameReader, FrameWriter};
use crate::pipeline::Pipeline;

/// A pipeline whose results go to their records' places.
struct Batch<J: Job> {
    pipeline: Pipeline<J, usize>,
    outputs: Vec<Vec<u8>>,
    finish: fn(J::Output) -> Result<Vec<u8>>,
}

impl<J: Job> Batch<J> {
    fn new(
        len: usize,
        options: &Options,
        finish: fn(J::Output) -> Result<Vec<u8>>,
    ) -> Result<Batch<J>> {
        Ok(Batch { pipeline: options.pipeline()?, outputs: vec![Vec::new(); len], finish })
    }

    fn add(&mut self, index: usize, job: &J, input: &[u8]) -> Result<()> {
        while !self.pipeline.submit(job, index, || copied(input))? {
            self.take_oldest()?;
        }
        Ok(())
    }

    /// Gives false if no record was left in the pipeline.
    fn take_oldest(&mut self) -> Result<bool> {
        let Some((index, output)) = self.pipeline.pop() else {
            return Ok(false);
        };
        self.outputs[index] = (self.finish)(output.map_err(in_record(index))?)?;
        Ok(true)
    }

    fn into_outputs(mut self) -> Result<Vec<Vec<u8>>> {
        while self.take_oldest()? {}
        Ok(self.outputs)
    }
}

fn in_record(index: usize) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Corrupt(why) => Error::Corrupt(format!("record {index}: {why}")),
        other => other,
    }
}

pub(super) fn compress_batch(records: &[&[u8]], options: &Options) -> Result<Vec<Vec<u8>>> {
    let params = options.encoder_params()?;
    let mut batch = Batch::<EncodeJob>::new(records.len(), options, |block| {
        Ok(FrameWriter::new(Vec::new())?.finish_compact(&block)?)
    })?;
    let mut order: Vec<_> = (0..records.len()).collect();
    order.sort_by_key(|&index| Reverse(records[index].len()));
    for index in order {
        let record = records[index];
        if !(1..=params.block_len).contains(&record.len()) {
            batch.outputs[index] = compress(record, options)?;
            continue;
        }
        batch.add(index, &params.job(record, false)?, record)?;
    }
    batch.into_outputs()
}

pub(super) fn decompress_batch(archives: &[&[u8]], options: &Options) -> Result<Vec<Vec<u8>>> {
    let mut batch = Batch::<DecodeJob>::new(archives.len(), options, Ok)?;
    let (mut lone, mut total, limit) = (Vec::new(), 0, batch.pipeline.memory_limit());
    for (index, archive) in archives.iter().enumerate() {
        total += match lone_block(archive).map_err(in_record(index))? {
            Some((header, checksum, payload)) => {
                options.check_output(header.len as u64)?;
                lone.push((index, header, checksum, payload));
                header.len as u64
            }
            None => {
                batch.outputs[index] =
                    decompress_with(archive, options).map_err(in_record(index))?;
                batch.outputs[index].len() as u64
            }
        };
        if total > limit {
            return Err(Limit::Records { limit }.into());
        }
    }
    lone.sort_by_key(|(_, header, ..)| (header.model, header.settings.prior, Reverse(header.len)));
    for (index, header, checksum, payload) in lone {
        let job = options.decode_job(&header, checksum).map_err(in_record(index))?;
        batch.add(index, &job, payload)?;
    }
    batch.into_outputs()
}

/// The header and payload of an archive that is one compact frame, and nothing more.
fn lone_block(archive: &[u8]) -> Result<Option<(BlockHeader, Checksum, &[u8])>> {
    let mut frames = FrameReader::new(archive);
    let found = frames.next_header()?.filter(|_| frames.is_in_compact_frame());
    let payload = frames.into_inner();
    let found = found.filter(|(header, _)| header.payload_len == payload.len());
    Ok(found.map(|(header, checksum)| (header, checksum, payload)))
}
