//! The first three bytes of a frame, which tell its version and form.

use trex_base::{Error, Result};

/// Opens every frame. No UTF-8 text holds the first byte.
pub(super) const MAGIC: [u8; 2] = [0xFA, b'T'];

/// The high nibble of the third byte, which is the rest of the magic number.
const MAGIC_NIBBLE: u8 = 0xB0;

const OTHER_FORMATS: [(&[u8], &str); 5] = [
    (b"\x1F\x8B", "gzip"),
    (b"\xFD7z", "xz"),
    (b"\x28\xB5\x2F", "zstd"),
    (b"BZh", "bzip2"),
    (b"BZ3", "bzip3"),
];

/// The forms of a version 1 frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Empty = 0,
    Compact = 1,
    CompactWithSettings = 2,
    Full = 3,
}

impl Form {
    pub fn opening(self) -> [u8; 3] {
        [MAGIC[0], MAGIC[1], MAGIC_NIBBLE | self as u8]
    }

    /// Reads the opening of a frame, which has passed [`is_archive`].
    pub fn from_opening(opening: &[u8]) -> Result<Form> {
        match opening.get(2).ok_or(Error::Truncated)? & 0x0F {
            0 => Ok(Form::Empty),
            1 => Ok(Form::Compact),
            2 => Ok(Form::CompactWithSettings),
            3 => Ok(Form::Full),
            later => {
                Err(Error::Unsupported(format!("format version {} is unknown", later / 4 + 1)))
            }
        }
    }
}

/// Whether data that starts with these bytes is an archive, or what is left of one.
///
/// Pass at least three bytes, unless the data is shorter.
pub fn is_archive(start: &[u8]) -> bool {
    match start {
        [] => false,
        [first, second, third, ..] => [*first, *second] == MAGIC && third & 0xF0 == MAGIC_NIBBLE,
        short => MAGIC.starts_with(short),
    }
}

/// Names the compressor whose files open with these three bytes.
pub(super) fn other_format(opening: &[u8]) -> Option<&'static str> {
    let known = OTHER_FORMATS.iter().find(|(magic, _)| opening.starts_with(magic));
    known.map(|(_, name)| *name)
}
