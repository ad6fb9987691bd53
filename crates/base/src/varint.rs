//! Numbers in LEB128, with the bound on their length that each of trex's formats has.

pub fn put(bytes: &mut Vec<u8>, number: u32) {
    leb128::write::unsigned(bytes, number.into()).expect("a vector takes any bytes");
}

/// Takes a number that is written in at most `max_len` bytes.
#[inline]
pub fn take(bytes: &mut &[u8], max_len: usize) -> Option<u32> {
    // A prior is mostly short numbers, and a call for each would show in the time of a small file.
    match bytes {
        [0..128, ..] => bytes.split_off_first().map(|&byte| byte.into()),
        _ => take_long(bytes, max_len),
    }
}

fn take_long(bytes: &mut &[u8], max_len: usize) -> Option<u32> {
    let before = bytes.len();
    let number = leb128::read::unsigned(bytes).ok()?;
    number.try_into().ok().filter(|_| before - bytes.len() <= max_len)
}
