//! Takes a block through a table of transforms, and back.

use std::borrow::Cow;

use trex_base::{Error, Result};

use super::interface::Transform;
use crate::format::{Digest, TransformRecord, TransformRecords};

pub(super) struct Row {
    /// What a header calls it.
    pub tag: u8,
    pub transform: &'static dyn Transform,
    /// Whether a prior's samples pass it too, so that the prior knows text as a codec will see it.
    pub in_training: bool,
}

pub(crate) struct Chain(pub(super) &'static [Row]);

/// What can be told of a block before it is transformed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    /// The most bytes that a codec will get, unless the first transform fails its check.
    pub len: usize,
    /// The first row that pays.
    first: Option<usize>,
}

impl Estimate {
    pub fn untransformed(len: usize) -> Estimate {
        Estimate { len, first: None }
    }
}

impl Chain {
    pub fn estimate(&self, content: &[u8]) -> Estimate {
        let mut rows = self.0.iter().enumerate();
        match rows.find_map(|(at, row)| Some((at, row.transform.estimate(content)?))) {
            Some((first, len)) => Estimate { len: len.clamp(1, content.len()), first: Some(first) },
            None => Estimate::untransformed(content.len()),
        }
    }

    /// Applies each transform that pays and that can be undone. `estimate` is that of `bytes`.
    pub fn forward(&self, bytes: &mut Vec<u8>, estimate: Estimate) -> Result<TransformRecords> {
        let mut records = TransformRecords::default();
        for (at, row) in self.0[estimate.first.unwrap_or(self.0.len())..].iter().enumerate() {
            if !records.is_full()
                && (at == 0 || row.transform.estimate(bytes).is_some())
                && let Some(output) = row.checked_forward(bytes)?
            {
                let len = (output.len() < bytes.len()).then_some(output.len() as u32);
                records.push(TransformRecord { tag: row.tag, len });
                *bytes = output;
            }
        }
        Ok(records)
    }

    /// The content of `len` bytes that became `bytes`, or `None` if there is none.
    pub fn inverse(
        &self,
        mut bytes: Vec<u8>,
        records: &TransformRecords,
        mut len: usize,
    ) -> Result<Option<Vec<u8>>> {
        let steps = records.iter().map(|record| {
            let output_len = record.len.map_or(len, |it| it as usize);
            (record.tag, std::mem::replace(&mut len, output_len))
        });
        for (tag, input_len) in steps.collect::<Vec<_>>().into_iter().rev() {
            match self.find(tag)?.transform.inverse(Cow::Owned(bytes), input_len)? {
                Some(input) if input.len() == input_len => bytes = input,
                _ => return Ok(None),
            }
        }
        Ok(Some(bytes))
    }

    /// Refuses a block that has a transform from a later release.
    pub fn check(&self, records: &TransformRecords) -> Result<()> {
        records.iter().try_for_each(|record| self.find(record.tag).map(drop))
    }

    /// A part of a prior's samples, as a codec would see it.
    pub fn for_training(&self, sample: &[u8]) -> Result<Vec<u8>> {
        let mut bytes = sample.to_vec();
        for row in self.0.iter().filter(|row| row.in_training) {
            if row.transform.estimate(&bytes).is_some() {
                bytes = row.checked_forward(&bytes)?.unwrap_or(bytes);
            }
        }
        Ok(bytes)
    }

    fn find(&self, tag: u8) -> Result<&Row> {
        let row = self.0.iter().find(|row| row.tag == tag);
        row.ok_or_else(|| Error::Unsupported(format!("transform {tag} is unknown")))
    }
}

impl Row {
    /// The output, unless a header could not hold its length or it does not give `input` back.
    fn checked_forward(&self, input: &[u8]) -> Result<Option<Vec<u8>>> {
        let output = self.transform.forward(input)?;
        let undo = |output: Cow<[u8]>| self.transform.inverse(output, input.len());
        if output.len() != input.len() {
            let is_sound = (1..input.len()).contains(&output.len())
                && undo(Cow::Borrowed(&output))?.as_deref() == Some(input);
            return Ok(is_sound.then_some(output));
        }
        // There is no room for a third copy, so the output is undone in place and made again.
        let digest = Digest::of(&output);
        if undo(Cow::Owned(output))?.as_deref() != Some(input) {
            return Ok(None);
        }
        Ok(Some(self.transform.forward(input)?).filter(|again| Digest::of(again) == digest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::TRANSFORMS;
    use crate::transform::crlf::Crlf;

    /// It always claims to pay, and is whatever its two functions are.
    struct Mock(fn(&[u8]) -> Vec<u8>, fn(&[u8]) -> Vec<u8>);

    impl Transform for Mock {
        fn estimate(&self, input: &[u8]) -> Option<usize> {
            Some(input.len())
        }

        fn forward(&self, input: &[u8]) -> Result<Vec<u8>> {
            Ok(self.0(input))
        }

        fn inverse(&self, output: Cow<[u8]>, _: usize) -> Result<Option<Vec<u8>>> {
            Ok(Some(self.1(&output)))
        }
    }

    const fn row(tag: u8, transform: &'static dyn Transform) -> Row {
        Row { tag, transform, in_training: false }
    }

    static MIXED: Chain = Chain(&[
        // It loses capitals.
        row(7, &Mock(<[u8]>::to_ascii_lowercase, <[u8]>::to_vec)),
        // It is right, but lengthens.
        row(8, &Mock(|it| [it, b"!"].concat(), |it| it[..it.len() - 1].to_vec())),
        row(1, &Crlf),
        // It is right for text that starts with "#".
        row(9, &Mock(|it| it[1..].to_vec(), |it| [b"#", it].concat())),
    ]);

    #[test]
    fn a_transform_is_left_out_unless_it_gives_its_input_back_and_is_no_longer() {
        let cases: [(&[u8], &[u8], &[u8]); 4] = [
            (b"#One\r\n", b"One\n", &[1, 9]),
            (b"One\r\n", b"One\n", &[1]),
            (b"one", b"one", &[7]),
            (b"#", b"#", &[7]),
        ];
        for (content, expected, tags) in cases {
            let mut bytes = content.to_vec();
            let records = MIXED.forward(&mut bytes, MIXED.estimate(content)).unwrap();
            assert_eq!(bytes, expected);
            assert_eq!(records.iter().map(|record| record.tag).collect::<Vec<_>>(), tags);
            assert_eq!(records.output_len(content.len()), bytes.len());
            assert_eq!(MIXED.inverse(bytes, &records, content.len()).unwrap().unwrap(), content);
        }
    }

    #[test]
    fn an_inverse_of_another_length_than_the_header_has_is_refused() {
        let mut records = TransformRecords::default();
        records.push(TransformRecord { tag: 9, len: Some(3) });
        assert_eq!(MIXED.inverse(b"one".to_vec(), &records, 5).unwrap(), None);
    }

    #[test]
    fn every_row_has_a_tag_of_its_own_that_fits_a_header() {
        for (at, row) in TRANSFORMS.0.iter().enumerate() {
            assert!((1..64).contains(&row.tag));
            assert!(TRANSFORMS.0[..at].iter().all(|earlier| earlier.tag != row.tag));
        }
    }

    #[test]
    fn no_inverse_panics_on_bytes_that_it_never_made() {
        let mut random = fastrand::Rng::with_seed(1);
        for row in TRANSFORMS.0 {
            for len in 1..300 {
                let bytes: Vec<u8> = (0..len).map(|_| random.u8(..)).collect();
                for claimed in [len, len + 1, 2 * len] {
                    let input = row.transform.inverse(Cow::Borrowed(&bytes), claimed).unwrap();
                    assert!(input.is_none_or(|it| it.len() == claimed), "tag {}", row.tag);
                }
            }
        }
    }
}
