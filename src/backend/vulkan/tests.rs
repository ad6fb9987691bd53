//! The trial, and what follows when a device has won it. The CPU plays the device.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use trex_mixing::specimens::sample;

use super::*;
use crate::stage::lstm::{Batching, Lanes, Network};
use crate::{Options, compress, decompress_with};

/// The verdict and the number of steps, where the CPU takes 100 and the device's first takes long.
fn trial(device: u64) -> (bool, usize) {
    let mut steps = 0;
    let verdict = is_faster(|rival| {
        steps += 1;
        Ok(Duration::from_micros([if steps == 1 { 50_000 } else { device }, 100][rival]))
    });
    (verdict.unwrap(), steps)
}

#[test]
fn a_device_must_be_clearly_faster_and_a_slow_one_is_soon_given_up() {
    assert_eq!([50, 95, 150, 1000].map(trial), [(true, 10), (false, 10), (false, 10), (false, 4)]);
}

const LANE_LEN: usize = 30;

#[derive(Clone, Copy)]
enum Fault {
    None,
    Lost,
    Lies,
}

/// It is at fault from the middle of its second block on.
#[derive(Clone)]
struct Actor {
    fault: Fault,
    steps: Arc<AtomicUsize>,
}

impl Host for Actor {
    fn start<'a>(
        &'a self,
        network: &'a Network,
        block: &StageBlock,
    ) -> Result<Box<dyn Lanes + 'a>> {
        Ok(Box::new((self, Batching::DEFAULT.start(network, block)?)))
    }
}

impl Lanes for (&Actor, Box<dyn Lanes + '_>) {
    fn feed(&mut self, first_lane: usize, bytes: &[u8], outputs: &mut [i8]) -> Result<()> {
        self.1.feed(first_lane, bytes, outputs)?;
        match self.0.fault {
            _ if self.0.steps.fetch_add(1, Relaxed) < LANE_LEN * 3 / 2 => {}
            Fault::None => {}
            Fault::Lost => return Err(Error::Device("the device was lost".into())),
            Fault::Lies => outputs.reverse(),
        }
        Ok(())
    }
}

fn three_blocks() -> (Options, Vec<u8>) {
    let options = Options::new().level(9).plan(PlanKind::Wide).no_prior().threads(1);
    let block_len = FEWEST_LANES * LANE_LEN;
    (options.lanes(FEWEST_LANES as u32).block_size(block_len), sample(3 * block_len))
}

/// Does `work` with a preferred device that has won. Gives its steps and the notices too.
fn having_won(fault: Fault, work: impl Fn(&Options) -> Vec<u8>) -> (Vec<u8>, usize, Vec<String>) {
    let (actor, notices) =
        (Actor { fault, steps: Arc::default() }, Arc::new(Mutex::new(Vec::new())));
    let (steps, log) = (actor.steps.clone(), notices.clone());
    let host: HostFn = Box::new(move |_, _| Ok(Arc::new(actor.clone())));
    let state = State {
        gpu: Some(Ok(Opened { ordinal: 0, host })),
        verdicts: [((Lstm::baked().hash(), FEWEST_LANES.ilog2()), true)].into(),
        ..State::default()
    };
    let options = three_blocks().0.device(Device::PreferGpu).verify(true);
    let options = options.on_notice(move |line| log.lock().push(line.to_owned()));
    let vulkan = Vulkan { no_cuda: Some("no CUDA".into()), state: Mutex::new(state) };
    options.hardware().unwrap().gpu.unwrap().replace_with(vulkan);
    let output = work(&options);
    (output, steps.load(Relaxed), notices.lock().clone())
}

#[test]
fn the_cpu_redoes_the_block_that_a_preferred_device_fails_in_and_takes_the_rest() {
    let (on_cpu, content) = three_blocks();
    let archive = compress(&content, &on_cpu).unwrap();
    for (fault, reasons) in [
        (Fault::None, None),
        (Fault::Lost, Some(["was lost", "was lost"])),
        (Fault::Lies, Some(["failed verification", "decoded wrongly"])),
    ] {
        let there = having_won(fault, |options| compress(&content, options).unwrap());
        let back = having_won(fault, |options| decompress_with(&archive, options).unwrap());
        assert!(there.0 == archive && back.0 == content);
        for (way, (_, steps, notices)) in [there, back].into_iter().enumerate() {
            assert_eq!(steps.div_ceil(LANE_LEN), if reasons.is_some() { 2 } else { 3 });
            assert_eq!(notices.len(), reasons.iter().len(), "{notices:?}");
            assert!(reasons.is_none_or(|it| notices[0].contains(it[way])), "{notices:?}");
        }
    }
}
