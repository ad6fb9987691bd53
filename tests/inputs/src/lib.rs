//! Seeded inputs for the tests.

/// Lines of words and numbers, which any model shrinks.
pub fn text(len: usize, seed: u64) -> Vec<u8> {
    const WORDS: &str = "the a of and to in lane wave block table learns codes reads Frame Index";
    let words: Vec<_> = WORDS.split(' ').collect();
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = Vec::new();
    while text.len() < len {
        match random.u8(..12) {
            0 => text.extend(format!("{}.\n", random.u16(..1000)).bytes()),
            _ => text.extend(format!("{} ", words[random.usize(..words.len())]).bytes()),
        }
    }
    text.truncate(len);
    text
}

/// Bytes that no model shrinks.
pub fn noise(len: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Stretches of text, noise and one repeated byte, each up to `stretch` long.
pub fn mixed(len: usize, stretch: usize, seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = Vec::new();
    while bytes.len() < len {
        let part = random.usize(1..=stretch);
        bytes.extend(match random.u8(..4) {
            0 => noise(part, random.u64(..)),
            1 => vec![random.u8(..); part],
            _ => text(part, random.u64(..)),
        });
    }
    bytes.truncate(len);
    bytes
}

/// Letters of uneven frequency that seldom repeat, and now and then any byte. A kilobyte or two of
/// it earns alphabets, in which bytes take one step, two and three.
pub fn varied(len: usize, seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let byte = |at: usize| match (at % 2, random.u8(..40)) {
        (_, 0) => random.u8(..),
        (0, choice) => b"eee "[usize::from(choice % 4)],
        (_, 1..8) => random.u8(b'A'..=b'O'),
        (_, choice) => b"tnsrhdlc1"[usize::from(choice % 9)],
    };
    (0..len).map(byte).collect()
}

/// Something like x86 code: a few instructions, and calls to one of `functions` addresses.
pub fn machine_code(len: usize, functions: u32, seed: u64) -> Vec<u8> {
    const INSTRUCTIONS: [&[u8]; 4] = [&[0x55], &[0x48, 0x89, 0xE5], &[0x31, 0xC0], &[0x5D, 0xC3]];
    let mut random = fastrand::Rng::with_seed(seed);
    let mut code = Vec::new();
    while code.len() < len {
        match INSTRUCTIONS.get(random.usize(..5)) {
            Some(instruction) => code.extend(*instruction),
            None => {
                let target = 112 * random.u32(..functions);
                code.push(0xE8);
                code.extend(target.wrapping_sub(code.len() as u32 + 4).to_le_bytes());
            }
        }
    }
    code.truncate(len);
    code
}
