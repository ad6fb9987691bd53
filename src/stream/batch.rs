//! Codes many records at once, each as a frame of its own.
//!
//! They go through one queue, longest first: so one budget serves them all, and the records that
//! share a launch are of like lengths.

use std::cmp::Reverse;
use std::collections::VecDeque;

use trex_base::{Error, Result};

use super::budget::{Load, copied};
use super::job::{DecodeJob, EncodeJob, Job};
use super::queue::Queue;
use super::{Options, compress, decompress_with};
use crate::format::{BlockInfo, Checksum, FrameReader, FrameWriter};

/// A queue whose results go to their records' places.
struct Batch<J: Job> {
    queue: Queue<J>,
    queued: VecDeque<usize>,
    outputs: Vec<Vec<u8>>,
    finish: fn(J::Output) -> Result<Vec<u8>>,
}

impl<J: Job> Batch<J> {
    fn new(
        len: usize,
        options: &Options,
        finish: fn(J::Output) -> Result<Vec<u8>>,
    ) -> Result<Batch<J>> {
        let queue = Queue::new(options.resources()?);
        Ok(Batch { queue, queued: VecDeque::new(), outputs: vec![Vec::new(); len], finish })
    }

    fn add(
        &mut self,
        index: usize,
        load: &Load,
        job: impl FnOnce(&mut Queue<J>) -> Result<J>,
    ) -> Result<()> {
        while !self.queue.admit(load)? {
            self.take_oldest()?;
        }
        let job = job(&mut self.queue)?;
        self.queued.push_back(index);
        self.queue.push(job)
    }

    fn take_oldest(&mut self) -> Result<()> {
        if let Some(index) = self.queued.pop_front()
            && let Some(output) = self.queue.pop().map_err(in_record(index))?
        {
            self.outputs[index] = (self.finish)(output)?;
        }
        Ok(())
    }

    fn into_outputs(mut self) -> Result<Vec<Vec<u8>>> {
        while !self.queued.is_empty() {
            self.take_oldest()?;
        }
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
    let recipe = options.recipe()?;
    let mut batch = Batch::new(records.len(), options, |block| {
        Ok(FrameWriter::new(Vec::new())?.finish_compact(&block)?)
    })?;
    let mut order: Vec<_> = (0..records.len()).collect();
    order.sort_by_key(|&index| Reverse(records[index].len()));
    for index in order {
        let record = records[index];
        if !(1..=recipe.block_len).contains(&record.len()) {
            batch.outputs[index] = compress(record, options)?;
            continue;
        }
        let method = recipe.method_for(record)?;
        batch.add(index, &recipe.load(&method, record.len()), |queue| {
            Ok(EncodeJob::new(&recipe, &method, queue.start(Some(&method))?, copied(record)?))
        })?;
    }
    batch.into_outputs()
}

pub(super) fn decompress_batch(archives: &[&[u8]], options: &Options) -> Result<Vec<Vec<u8>>> {
    let mut batch = Batch::<DecodeJob>::new(archives.len(), options, Ok)?;
    let (mut lone, mut total, limit) = (Vec::new(), 0, batch.queue.memory_limit());
    for (index, archive) in archives.iter().enumerate() {
        total += match lone_block(archive).map_err(in_record(index))? {
            Some((info, checksum, payload)) => {
                options.check_output(info.len as u64)?;
                lone.push((index, info, checksum, payload));
                info.len as u64
            }
            None => {
                batch.outputs[index] =
                    decompress_with(archive, options).map_err(in_record(index))?;
                batch.outputs[index].len() as u64
            }
        };
        if total > limit {
            let mib = limit >> 20;
            let message = format!("the records are longer than the memory limit of {mib} MiB");
            return Err(Error::OverLimit(message));
        }
    }
    lone.sort_by_key(|(_, info, ..)| (info.model, info.settings.prior, Reverse(info.len)));
    for (index, info, checksum, payload) in lone {
        let method = batch.queue.method(&info).map_err(in_record(index))?;
        batch.add(index, &Load::new(method.as_ref(), info.len), |queue| {
            let mut job = queue.job(method.as_ref(), &info, checksum)?;
            job.payload.extend_from_slice(payload);
            Ok(job)
        })?;
    }
    batch.into_outputs()
}

/// The header and payload of an archive that is one compact frame, and nothing more.
fn lone_block(archive: &[u8]) -> Result<Option<(BlockInfo, Checksum, &[u8])>> {
    let mut frames = FrameReader::new(archive);
    let header = frames.next_header()?.filter(|_| frames.is_in_compact_frame());
    let payload = frames.into_inner();
    let header = header.filter(|(info, _)| info.payload_len == payload.len());
    Ok(header.map(|(info, checksum)| (info, checksum, payload)))
}
