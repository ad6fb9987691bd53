//! How a header lists the transforms of its block.

use std::io::BufRead;

use trex_base::{Error, Result};

use super::source::Fields;

const MAX_TRANSFORMS: usize = 6;
const HAS_LEN: u8 = 1 << 6;
const MORE: u8 = 1 << 7;

/// A transform that was applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TransformRecord {
    /// Below 64.
    pub tag: u8,
    /// The length of its output, if that is shorter than its input.
    pub len: Option<u32>,
}

/// The transforms of a block, in the order in which the encoder applied them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct TransformRecords([Option<TransformRecord>; MAX_TRANSFORMS]);

/// Tags 1 and 2 have a flag each, which stands for them where there is no other tag.
#[derive(Default)]
pub(super) struct ShortForms {
    pub first_len: Option<u32>,
    pub has_second: bool,
}

impl From<ShortForms> for TransformRecords {
    fn from(short: ShortForms) -> TransformRecords {
        let first = short.first_len.map(|len| TransformRecord { tag: 1, len: Some(len) });
        let second = short.has_second.then_some(TransformRecord { tag: 2, len: None });
        let mut records = TransformRecords::default();
        first.into_iter().chain(second).for_each(|record| records.push(record));
        records
    }
}

impl TransformRecords {
    pub fn iter(&self) -> impl Iterator<Item = TransformRecord> {
        self.0.iter().flatten().copied()
    }

    pub fn is_full(&self) -> bool {
        self.iter().count() == MAX_TRANSFORMS
    }

    /// The list must not be full.
    pub fn push(&mut self, record: TransformRecord) {
        self.0[self.iter().count()] = Some(record);
    }

    /// What they make of `len` bytes.
    pub fn output_len(&self, len: usize) -> usize {
        self.iter().filter_map(|record| record.len).last().map_or(len, |len| len as usize)
    }

    /// Whether content of `len` bytes can have these lengths.
    pub(super) fn fit(&self, mut len: usize) -> bool {
        self.iter().all(|record| {
            // The format bounds the first tag, so that a header shows more damage by itself.
            let least = if record.tag == 1 { len.div_ceil(2) } else { 1 };
            record.len.is_none_or(|output| {
                (least..std::mem::replace(&mut len, output as usize)).contains(&(output as usize))
            })
        })
    }

    /// The short forms if those can say it all, and otherwise the list.
    pub(super) fn to_fields(self) -> (ShortForms, Option<Vec<u8>>) {
        let short = || ShortForms {
            first_len: self.iter().find(|record| record.tag == 1).and_then(|record| record.len),
            has_second: self.iter().any(|record| record.tag == 2),
        };
        if self == short().into() {
            return (short(), None);
        }
        let (mut bytes, mut records) = (Vec::new(), self.iter().peekable());
        while let Some(TransformRecord { tag, len }) = records.next() {
            bytes.push(tag | len.map_or(0, |_| HAS_LEN) | records.peek().map_or(0, |_| MORE));
            bytes.extend(len.iter().flat_map(|len| len.to_le_bytes()));
        }
        (ShortForms::default(), Some(bytes))
    }

    pub(super) fn read(fields: &mut Fields<impl BufRead>) -> Result<TransformRecords> {
        let mut records = TransformRecords::default();
        while !records.is_full() {
            let byte = fields.u8()?;
            let len = (byte & HAS_LEN != 0).then(|| fields.u32()).transpose()?;
            records.push(TransformRecord { tag: byte & !(HAS_LEN | MORE), len });
            if byte & MORE == 0 {
                return Ok(records);
            }
        }
        Err(Error::Unsupported(format!("a block has over {MAX_TRANSFORMS} transforms")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Settings;
    use crate::format::source::Source;

    fn records(list: &[(u8, Option<u32>)]) -> TransformRecords {
        let mut records = TransformRecords::default();
        list.iter().for_each(|&(tag, len)| records.push(TransformRecord { tag, len }));
        records
    }

    fn read(bytes: &[u8]) -> Result<Settings> {
        Settings::read(&mut Source::new(bytes).fields(&[]))
    }

    #[test]
    fn the_short_forms_are_used_wherever_they_can_say_the_same() {
        let cases: [(&[_], &[u8]); 7] = [
            (&[], &[0]),
            (&[(1, Some(9))], &[0x40, 9, 0, 0, 0]),
            (&[(2, None)], &[0x80, 2]),
            (&[(1, Some(9)), (2, None)], &[0xC0, 2, 9, 0, 0, 0]),
            (&[(2, None), (1, Some(9))], &[0x80, 0x80, 0x82, 0x41, 9, 0, 0, 0]),
            (&[(1, Some(9)), (63, None)], &[0x80, 0x80, 0xC1, 9, 0, 0, 0, 63]),
            (&[(3, None); 6], &[0x80, 0x80, 0x83, 0x83, 0x83, 0x83, 0x83, 3]),
        ];
        for (list, bytes) in cases {
            let settings = Settings { transforms: records(list), ..Settings::default() };
            assert_eq!(settings.to_bytes(), bytes);
            assert_eq!(read(bytes).unwrap(), settings);
        }
    }

    #[test]
    fn a_seventh_entry_or_both_forms_at_once_need_an_upgrade() {
        for bytes in [&[0x80; 9][..], &[0x80, 0x82, 3], &[0xC0, 0x80, 9, 0, 0, 0, 3]] {
            assert!(matches!(read(bytes), Err(Error::Unsupported(_))), "{bytes:?}");
        }
    }

    #[test]
    fn each_length_is_below_the_one_before_and_above_zero() {
        let fits = |first, second| records(&[(3, first), (4, None), (5, second)]).fit(10);
        assert!(fits(Some(9), Some(1)) && fits(None, Some(9)) && fits(None, None));
        assert!(!fits(Some(10), None) && !fits(Some(5), Some(5)) && !fits(None, Some(0)));
    }
}
