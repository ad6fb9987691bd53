//! A block's [menus](crate::model::menu): choosing them, and the list of them that opens a payload.

use std::array::from_fn;
use std::cmp::Reverse;
use std::ops::Deref;

use super::range::{RangeDecoder, RangeEncoder, Stream, TOTAL};
use super::sample::survey;
use crate::Result;
use crate::device::zeroed;
use crate::model::menu::{Menu, Menus, PLAIN, PLAIN_MENUS, Step, arrange};

/// An item costs most of a byte to list, so it must save this many steps in the sample.
const LEAST_ITEM_GAIN: u32 = 16;
/// The same for a whole menu.
const LEAST_MENU_GAIN: u32 = 200;
/// A menu must also save one step for this many bytes, since its branches are harder to predict.
const BYTES_PER_SAVED_STEP: u32 = 4;

/// The menus of one block. Most small blocks have only plain ones, which take no memory.
#[derive(Default)]
pub(crate) struct BlockMenus(Vec<Menus>);

impl Deref for BlockMenus {
    type Target = Menus;

    fn deref(&self) -> &Menus {
        self.0.first().unwrap_or(&PLAIN_MENUS)
    }
}

impl BlockMenus {
    /// The menus that spell `text` in the fewest steps. A model with sure bytes spells few repeats.
    pub fn choose(text: &[u8], spells_repeats: bool) -> Result<BlockMenus> {
        let mut counts = zeroed::<[u32; 256]>(256)?;
        survey(text, |previous, byte, is_new| {
            counts[usize::from(previous)][usize::from(byte)] += u32::from(is_new | spells_repeats);
        })?;
        BlockMenus::of(from_fn(|previous| best_menu(&counts[previous])))
    }

    /// Any bytes are a list of valid menus.
    pub fn from_list(list: &[u8]) -> Result<BlockMenus> {
        if list.is_empty() {
            return Ok(BlockMenus::default());
        }
        BlockMenus::of(code_list(&mut RangeDecoder::new(list), &[PLAIN; 256]))
    }

    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    pub fn are_plain(&self) -> bool {
        self.0.is_empty()
    }

    /// It is empty if all the menus are plain.
    pub fn to_list(&self) -> Result<Vec<u8>> {
        let mut stream = RangeEncoder::new();
        code_list(&mut stream, &from_fn(|previous| self.next[previous]));
        stream.finish()
    }

    fn of(items: [Menu; 256]) -> Result<BlockMenus> {
        if items == [PLAIN; 256] {
            return Ok(BlockMenus::default());
        }
        let mut menus = zeroed::<Menus>(1)?;
        menus.copy_from_slice(std::slice::from_ref(&PLAIN_MENUS));
        (0..=255).zip(items).for_each(|(previous, menu)| menus[0].set(previous, menu));
        Ok(BlockMenus(menus))
    }
}

/// Takes the item that saves most steps, fifteen times. `counts` are those of the bytes to spell.
fn best_menu(counts: &[u32; 256]) -> Menu {
    let total: u32 = counts.iter().sum();
    if total < LEAST_MENU_GAIN {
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
    let least = total + LEAST_MENU_GAIN.max(total / BYTES_PER_SAVED_STEP);
    if saved >= least { arrange(&items) } else { PLAIN }
}

/// How often a flag has been clear, and set.
#[derive(Clone, Copy, Default)]
struct Tally([u64; 2]);

impl Tally {
    fn code(&mut self, stream: &mut impl Stream, known: bool) -> bool {
        let [clear, set] = self.0.map(|count| 4 * count + 1);
        let flag =
            stream.flag((u64::from(TOTAL) * set / (clear + set)).clamp(1, 65535) as u32, known);
        self.0[usize::from(flag)] += 1;
        flag
    }
}

/// For each previous byte, a flag says whether its menu is plain. If not, a flag for each item says
/// whether the menu lacks it, until fifteen are in. A decoder ignores `known`.
fn code_list(stream: &mut impl Stream, known: &[Menu; 256]) -> [Menu; 256] {
    let (mut plain, mut was_plain) = ([Tally::default(); 2], true);
    // Items that no menu has had share the last tally.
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

    fn steps(menus: &Menus, previous: u8, byte: u8) -> usize {
        let (step, symbol) = menus.spell(previous, byte).take(3).last().unwrap();
        assert_eq!(menus.next(step, symbol), Step::after(byte));
        menus.spell(previous, byte).count()
    }

    #[test]
    fn any_list_spells_every_byte_and_can_be_listed_again() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in (0..400).step_by(13) {
            let list: Vec<u8> = (0..len).map(|_| random.u8(..)).collect();
            let menus = BlockMenus::from_list(&list).unwrap();
            for [previous, byte] in (0..=u16::MAX).map(u16::to_le_bytes) {
                assert!(steps(&menus, previous, byte) <= 3);
            }
            assert!(BlockMenus::from_list(&menus.to_list().unwrap()).unwrap().next == menus.next);
        }
    }

    #[test]
    fn common_bytes_take_one_step_and_rare_ones_three() {
        let menus = BlockMenus::choose(&crate::coder::specimens::listing(4_000), false).unwrap();
        assert_eq!([b'7', b'Q', 0xFF].map(|byte| steps(&menus, b',', byte)), [1, 1, 3]);
        assert_eq!(steps(&menus, 0xFF, b'7'), 2);
    }

    #[test]
    fn noise_and_short_texts_keep_plain_menus_which_take_no_room() {
        let mut noise = vec![0; 300_000];
        fastrand::Rng::with_seed(2).fill(&mut noise);
        for text in [&noise[..], b"to and fro", b"a"] {
            let menus = BlockMenus::choose(text, true).unwrap();
            assert!(menus.are_plain() && menus.to_list().unwrap().is_empty());
        }
    }
}
