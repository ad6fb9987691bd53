//! Reads a fuzzer's bytes as a choice of options and a content. Every choice is a valid one.

use trex::{Embeddings, Lstm, Options, Overlap, PlanKind, Prior, PriorUse, project_device_prior};

use crate::{MAX_OUTPUT, SMALL_PRIOR, limited};

/// Something to compress, and how.
pub struct Case {
    pub options: Options,
    pub content: Vec<u8>,
}

impl Case {
    /// How many bytes choose the options. The rest are the content.
    pub const CHOICES: usize = 9;

    pub fn read(bytes: &[u8]) -> Option<Case> {
        let (&choices, text) = bytes.split_first_chunk::<{ Case::CHOICES }>()?;
        let [level, flags, lanes, chunk, overlap, block, prior, bits, cap] = choices;
        let has = |bit: u8| flags >> bit & 1 == 1;
        let (plan, most_lanes) = if has(0) { (PlanKind::Wide, 40) } else { (PlanKind::Narrow, 8) };
        let mut options = limited().level(1 + level % 8).plan(plan).absorb(!has(1));
        if has(2) {
            options = options.lanes(1 + u32::from(lanes) % most_lanes);
        }
        if has(3) {
            options = options.chunk(1 + u32::from(chunk));
        }
        if has(4) {
            options = options.overlap(Overlap::Bytes(u32::from(overlap) % 64));
        }
        if has(5) {
            options = options.block_size(100 + usize::from(block));
        }
        options = match prior % 4 {
            0 => options.no_prior(),
            1 => options.prior(&Prior::baked()),
            2 => options.prior(&SMALL_PRIOR),
            _ => {
                let (bits, cap) = (8 + u32::from(bits) % 5, cap.max(2).into());
                options.projected_prior(&project_device_prior(&SMALL_PRIOR, bits, cap).unwrap())
            }
        };
        // The LSTM is slow, so few cases have it.
        if prior & 0x0C == 0x0C {
            options = options.stage(Embeddings::new());
        }
        if prior >= 0xF0 {
            options = options.stage(Lstm::baked());
        }
        if level >= 128 {
            options = options.prior_use(PriorUse::Seed);
        }
        // A fuzzer's text seldom shrinks, and a block that does not is stored.
        let mut content = text.repeat(1 + usize::from(flags >> 6));
        content.truncate(MAX_OUTPUT as usize);
        Some(Case { options, content })
    }
}
