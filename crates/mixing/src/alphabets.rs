//! A block's [alphabets](crate::model::alphabet): choosing them, and the list of them that opens a payload.

use std::array::from_fn;
use std::cmp::Reverse;
use std::ops::Deref;

use trex_base::{Result, zeroed};

use crate::model::alphabet::{Alphabet, Alphabets, PLAIN, PLAIN_ALPHABETS, Step, arrange};
use crate::range_coder::{RangeCoder, RangeDecoder, RangeEncoder, TOTAL};
use crate::sample::survey;

/// An item costs most of a byte to list, so it must save this many steps in the sample.
const LEAST_ITEM_GAIN: u32 = 16;
/// The same for a whole alphabet.
const LEAST_ALPHABET_GAIN: u32 = 200;
/// An alphabet must also save one step for this many bytes, since its branches are harder to predict.
const BYTES_PER_SAVED_STEP: u32 = 4;

/// The alphabets of one block. Most small blocks have only plain ones, which take no memory.
#[derive(Default)]
pub struct BlockAlphabets(Vec<Alphabets>);

impl Deref for BlockAlphabets {
    type Target = Alphabets;

    fn deref(&self) -> &Alphabets {
        self.0.first().unwrap_or(&PLAIN_ALPHABETS)
    }
}

impl BlockAlphabets {
    /// The alphabets that spell `text` in the fewest steps. A model with flagged bytes spells few repeats.
    pub fn choose(text: &[u8], spells_repeats: bool) -> Result<BlockAlphabets> {
        let mut counts = zeroed::<[u32; 256]>(256)?;
        survey(text, |previous, byte, is_new| {
            counts[usize::from(previous)][usize::from(byte)] += u32::from(is_new | spells_repeats);
        })?;
        BlockAlphabets::of(from_fn(|previous| best_alphabet(&counts[previous])))
    }

    /// Any bytes are a list of valid alphabets.
    pub fn from_list(list: &[u8]) -> Result<BlockAlphabets> {
        if list.is_empty() {
            return Ok(BlockAlphabets::default());
        }
        BlockAlphabets::of(code_list(&mut RangeDecoder::new(list), &[PLAIN; 256]))
    }

    pub fn are_plain(&self) -> bool {
        self.0.is_empty()
    }

    /// It is empty if all the alphabets are plain.
    pub fn to_list(&self) -> Result<Vec<u8>> {
        let mut stream = RangeEncoder::new();
        code_list(&mut stream, &from_fn(|previous| self.next[previous]));
        stream.finish()
    }

    fn of(items: [Alphabet; 256]) -> Result<BlockAlphabets> {
        if items == [PLAIN; 256] {
            return Ok(BlockAlphabets::default());
        }
        let mut alphabets = zeroed::<Alphabets>(1)?;
        alphabets.copy_from_slice(std::slice::from_ref(&PLAIN_ALPHABETS));
        (0..=255).zip(items).for_each(|(previous, alphabet)| alphabets[0].set(previous, alphabet));
        Ok(BlockAlphabets(alphabets))
    }
}

/// Takes the item that saves most steps, fifteen times. `counts` are those of the bytes to spell.
fn best_alphabet(counts: &[u32; 256]) -> Alphabet {
    let total: u32 = counts.iter().sum();
    if total < LEAST_ALPHABET_GAIN {
        return PLAIN;
    }
    let (mut items, mut steps, mut saved) = (Vec::new(), [Step::ESCAPE.cost(); 256], 0);
    while items.len() < 15 {
        let gain = |item: Step| -> u32 {
            item.bytes().map(|byte| counts[byte] * steps[byte].saturating_sub(item.cost())).sum()
        };
        let best = (0..Step::ESCAPE.0).map(Step).map(|item| (gain(item), Reverse(item))).max();
        let Some((gain @ LEAST_ITEM_GAIN.., Reverse(item))) = best else { break };
        steps[item.bytes()].iter_mut().for_each(|steps| *steps = item.cost().min(*steps));
        items.push(item);
        saved += gain;
    }
    items.sort();
    // Plain spelling saves one step of the three.
    let least = total + LEAST_ALPHABET_GAIN.max(total / BYTES_PER_SAVED_STEP);
    if saved >= least { arrange(&items) } else { PLAIN }
}

/// How often a flag has been clear, and set.
#[derive(Clone, Copy, Default)]
struct Tally([u64; 2]);

impl Tally {
    fn code(&mut self, stream: &mut impl RangeCoder, known: bool) -> bool {
        let [clear, set] = self.0.map(|count| 4 * count + 1);
        let flag =
            stream.flag((u64::from(TOTAL) * set / (clear + set)).clamp(1, 65535) as u32, known);
        self.0[usize::from(flag)] += 1;
        flag
    }
}

/// For each previous byte, a flag says whether its alphabet is plain. If not, a flag for each item says
/// whether the alphabet lacks it, until fifteen are in. A decoder ignores `known`.
fn code_list(stream: &mut impl RangeCoder, known: &[Alphabet; 256]) -> [Alphabet; 256] {
    let (mut plain, mut was_plain) = ([Tally::default(); 2], true);
    // Items that no alphabet has had share the last tally.
    let mut lacks = [Tally::default(); Step::ESCAPE.0 as usize + 1];
    known.map(|known| {
        was_plain = plain[usize::from(was_plain)].code(stream, known == PLAIN);
        if was_plain {
            return PLAIN;
        }
        let mut items = Vec::new();
        for item in (0..Step::ESCAPE.0).map(Step) {
            if items.len() == 15 {
                break;
            }
            let own = usize::from(item.0);
            let tally = if lacks[own].0[0] == 0 { lacks.len() - 1 } else { own };
            if !lacks[tally].code(stream, !known.contains(&item)) {
                lacks[own].0[0] = lacks[own].0[0].max(1);
                items.push(item);
            }
        }
        arrange(&items)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(alphabets: &Alphabets, previous: u8, byte: u8) -> usize {
        let (step, symbol) = alphabets.spell(previous, byte).take(3).last().unwrap();
        assert_eq!(alphabets.next(step, symbol), Step::after(byte));
        alphabets.spell(previous, byte).count()
    }

    #[test]
    fn any_list_spells_every_byte_and_can_be_listed_again() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in (0..400).step_by(13) {
            let list: Vec<u8> = (0..len).map(|_| random.u8(..)).collect();
            let alphabets = BlockAlphabets::from_list(&list).unwrap();
            for [previous, byte] in (0..=u16::MAX).map(u16::to_le_bytes) {
                assert!(steps(&alphabets, previous, byte) <= 3);
            }
            assert!(
                BlockAlphabets::from_list(&alphabets.to_list().unwrap()).unwrap().next
                    == alphabets.next
            );
        }
    }

    #[test]
    fn common_bytes_take_one_step_and_rare_ones_three() {
        let alphabets = BlockAlphabets::choose(&crate::specimens::listing(4_000), false).unwrap();
        assert_eq!([b'7', b'Q', 0xFF].map(|byte| steps(&alphabets, b',', byte)), [1, 1, 3]);
        assert_eq!(steps(&alphabets, 0xFF, b'7'), 2);
    }

    #[test]
    fn noise_and_short_texts_keep_plain_alphabets_which_take_no_room() {
        let mut noise = vec![0; 300_000];
        fastrand::Rng::with_seed(2).fill(&mut noise);
        for text in [&noise[..], b"to and fro", b"a"] {
            let alphabets = BlockAlphabets::choose(text, true).unwrap();
            assert!(alphabets.are_plain() && alphabets.to_list().unwrap().is_empty());
        }
    }
}
