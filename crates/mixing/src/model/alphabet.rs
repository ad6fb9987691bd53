//! Alphabets: how a byte is spelled in steps, each of which codes one of sixteen symbols.
//!
//! Plainly, a byte is its high nibble and then its low one. But after any one byte, most text goes
//! on with one of a few. So a block has an alphabet for each previous byte, which lists what the first
//! step may say: a whole byte, a high nibble, or that both nibbles follow. English then takes
//! little more than one step a byte.

use std::ops::Range;

/// Where the spelling stands, which is also what the last symbol said. Below 256, that byte has
/// just ended. The next sixteen follow a high nibble, and the last is [`Step::ESCAPE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Step(pub u16);

impl Step {
    /// It codes a high nibble that the alphabet lacks.
    pub const ESCAPE: Step = Step(272);
    pub const COUNT: usize = 273;

    /// The first step of the byte that follows `byte`.
    #[inline(always)]
    pub const fn after(byte: u8) -> Step {
        Step(byte as u16)
    }

    /// The step that codes the low nibble after `high`.
    pub const fn low(high: usize) -> Step {
        Step(256 + high as u16)
    }

    #[inline(always)]
    pub const fn is_first(self) -> bool {
        self.0 < 256
    }

    /// The byte that has just ended, if this is a first step.
    #[inline(always)]
    pub fn byte(self) -> Option<u8> {
        self.0.try_into().ok()
    }

    /// The high nibble, if this step codes a low one.
    pub fn high_nibble(self) -> Option<u8> {
        (!self.is_first() && self != Step::ESCAPE).then_some(self.0 as u8)
    }

    /// The bytes whose spelling can lead here.
    pub fn bytes(self) -> Range<usize> {
        match (self.byte().map(usize::from), self.high_nibble().map(usize::from)) {
            (Some(byte), _) => byte..byte + 1,
            (_, Some(high)) => 16 * high..16 * high + 16,
            _ => 0..256,
        }
    }

    /// How many steps those bytes take, if their first leads here.
    pub fn cost(self) -> u32 {
        1 + self.bytes().len().ilog2() / 4
    }

    /// The symbol that it would like in an alphabet. A node's weights serve all alphabets, and do best if
    /// like bytes meet at like nodes.
    fn home(self) -> usize {
        match self.byte() {
            Some(digit @ b'0'..=b'9') => usize::from(digit - b'0'),
            Some(letter @ b'a'..=b'z') => usize::from(LETTER_HOMES[usize::from(letter - b'a')]),
            Some(b' ') => 12,
            Some(_) => 13,
            None => 14,
        }
    }
}

/// From `a` to `z`: vowels, then common consonants, then the rest.
const LETTER_HOMES: [u8; 26] =
    [0, 10, 10, 9, 1, 10, 10, 8, 2, 10, 10, 9, 10, 6, 3, 10, 10, 8, 7, 5, 4, 10, 10, 10, 4, 10];

/// Where each symbol of a step leads.
pub type Alphabet = [Step; 16];

/// The alphabet of the high nibbles. Any other alphabet of a first step ends with the escape.
pub const PLAIN: Alphabet = PLAIN_ALPHABETS.next[0];

/// The alphabet of every step.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Alphabets {
    pub next: [Alphabet; Step::COUNT],
    /// By step and byte: the symbol that spells it in the fewest steps.
    pub symbols: [[u8; 256]; Step::COUNT],
}

pub static PLAIN_ALPHABETS: Alphabets = {
    let (mut next, mut symbols) = ([[Step(0); 16]; Step::COUNT], [[0; 256]; Step::COUNT]);
    let mut index = 0;
    while index < 256 * Step::COUNT {
        let (step, byte) = (index / 256, index % 256);
        let (symbol, leads_to) = match step {
            256..272 => (byte % 16, Step((16 * (step - 256) + byte % 16) as u16)),
            _ => (byte / 16, Step::low(byte / 16)),
        };
        (symbols[step][byte], next[step][symbol]) = (symbol as u8, leads_to);
        index += 1;
    }
    Alphabets { next, symbols }
};

/// The alphabet of up to fifteen `items`, which are in rising order. Each takes its home if that is
/// free, and then each of the others takes the free symbol that is nearest its home in the tree.
pub fn arrange(items: &[Step]) -> Alphabet {
    let mut alphabet = [Step::ESCAPE; 16];
    items.iter().rev().for_each(|item| alphabet[item.home()] = *item);
    for item in items {
        let free = (0..15).filter(|&symbol| alphabet[symbol] == Step::ESCAPE);
        if let Some(symbol) = free.min_by_key(|symbol| symbol ^ item.home())
            && !alphabet.contains(item)
        {
            alphabet[symbol] = *item;
        }
    }
    alphabet
}

impl Alphabets {
    /// Changes the alphabet that follows the byte `previous`.
    pub fn set(&mut self, previous: u8, alphabet: Alphabet) {
        let symbols = &mut self.symbols[usize::from(previous)];
        symbols.fill(15);
        for cost in [2, 1] {
            for (symbol, item) in (0..).zip(alphabet).filter(|(_, item)| item.cost() == cost) {
                symbols[item.bytes()].fill(symbol);
            }
        }
        self.next[usize::from(previous)] = alphabet;
    }

    /// The symbol that `step` codes for `byte`.
    #[inline(always)]
    pub fn symbol(&self, step: Step, byte: u8) -> usize {
        usize::from(self.symbols[usize::from(step.0)][usize::from(byte)] % 16)
    }

    #[inline(always)]
    pub fn next(&self, step: Step, symbol: usize) -> Step {
        self.next[usize::from(step.0)][symbol % 16]
    }

    /// The steps of `byte`, each with its symbol.
    pub fn spell(&self, previous: u8, byte: u8) -> impl Iterator<Item = (Step, usize)> {
        let with_symbol = move |step| (step, self.symbol(step, byte));
        std::iter::successors(Some(with_symbol(Step::after(previous))), move |&(step, symbol)| {
            Some(self.next(step, symbol)).filter(|next| !next.is_first()).map(with_symbol)
        })
    }
}
