//! Made-up inputs, on which back ends are checked and timed.

/// Words, numbers, noise and repeats, so that every input of every model has something to say.
pub fn sample(len: usize) -> Vec<u8> {
    const WORDS: [&str; 8] =
        ["the ", "Lanes ", "learning ", "of ", "WAVE, ", "learned ", "a ", "block.\n"];
    let mut state = len as u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let mut data = Vec::new();
    while data.len() < len {
        match below(16) {
            0 => data.extend((0..4).map(|_| below(256) as u8)),
            1 | 2 => data.extend(format!("{} ", below(10_000)).bytes()),
            3 if data.len() > 64 => {
                let start = below(data.len() - 64);
                data.extend_from_within(start..start + below(64));
            }
            _ => data.extend(WORDS[below(WORDS.len())].bytes()),
        }
    }
    data.truncate(len);
    data
}

/// Digits and a few letters between commas: about the shortest kind of text that earns an alphabet.
pub fn listing(len: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    let item = |number: usize| match number % 64 {
        63 => [b',', b'Q'],
        _ => [b',', b'0' + (random.u32(..) % 10) as u8],
    };
    (0..len / 2).flat_map(item).collect()
}
