//! The headers of the compact frame, which holds one block, and of the empty frame.

use std::io::BufRead;

use trex_base::Result;
use xxhash_rust::xxh3::xxh3_64;

use super::checksum::{Checksum, Digest};
use super::header::BlockHeader;
use super::magic::Form;
use super::settings::Settings;
use super::source::{Fields, corrupt, push_check, short_check};

/// The bits of each length, by size class. With the 12 bits before them they fill whole bytes,
/// and the third class holds a default block in a header of 16 bytes.
const LENGTH_BITS: [usize; 4] = [10, 18, 26, 30];
const LEVEL_SHIFT: usize = 2;
const MODEL_SHIFT: usize = 6;
const LENGTHS_SHIFT: usize = 12;

fn descriptor_len(length_bits: usize) -> usize {
    (LENGTHS_SHIFT + 2 * length_bits) / 8
}

pub(super) fn empty_frame() -> Vec<u8> {
    let mut frame = Form::Empty.opening().to_vec();
    push_check(&mut frame, short_check);
    frame
}

pub(super) fn read_empty_frame(mut fields: Fields<impl BufRead>) -> Result<()> {
    fields.check(short_check, "frame header")
}

pub(super) fn header(info: &BlockHeader, digest: Digest) -> Vec<u8> {
    let class = LENGTH_BITS.partition_point(|bits| info.len > 1 << bits);
    let bits = LENGTH_BITS[class];
    let descriptor = class as u128
        | u128::from(info.level) << LEVEL_SHIFT
        | u128::from(info.model) << MODEL_SHIFT
        | (info.len as u128 - 1) << LENGTHS_SHIFT
        | (info.payload_len as u128 - 1) << (LENGTHS_SHIFT + bits);
    let (form, settings) = if info.settings == Settings::default() {
        (Form::Compact, Vec::new())
    } else {
        (Form::CompactWithSettings, info.settings.to_bytes())
    };

    let mut header = form.opening().to_vec();
    header.extend(&descriptor.to_le_bytes()[..descriptor_len(bits)]);
    header.extend(settings);
    push_check(&mut header, short_check);
    let checksum = digest.checksum(xxh3_64(&header)) as u32;
    header.extend(checksum.to_le_bytes());
    header
}

pub(super) fn read_header(
    mut fields: Fields<impl BufRead>,
    form: Form,
) -> Result<(BlockHeader, Checksum)> {
    let mut descriptor = [0; 16];
    descriptor[0] = fields.u8()?;
    let bits = LENGTH_BITS[usize::from(descriptor[0] & 3)];
    let len = descriptor_len(bits);
    descriptor[1..len].copy_from_slice(fields.bytes(len - 1)?);
    let descriptor = u128::from_le_bytes(descriptor);
    let field = |shift: usize, bits: usize| (descriptor >> shift) as usize & ((1 << bits) - 1);

    let info = BlockHeader {
        level: field(LEVEL_SHIFT, 4) as u8,
        model: field(MODEL_SHIFT, 6) as u8,
        len: field(LENGTHS_SHIFT, bits) + 1,
        payload_len: field(LENGTHS_SHIFT + bits, bits) + 1,
        settings: match form {
            Form::CompactWithSettings => Settings::read(&mut fields)?,
            _ => Settings::default(),
        },
    };
    fields.check(short_check, "frame header")?;
    if !info.has_valid_lengths() {
        return Err(corrupt("block length", fields.start));
    }
    let checksum = Checksum {
        seed: xxh3_64(&fields.seen),
        expected: fields.u32()?.into(),
        mask: u32::MAX.into(),
        position: fields.start,
    };
    Ok((info, checksum))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::source::Source;
    use crate::format::transforms::ShortForms;
    use crate::format::{MAX_LEN, Projection, StageName};

    fn header_len_after_round_trip(len: usize, settings: Settings) -> usize {
        let info = BlockHeader { level: 15, model: 63, settings, len, payload_len: len - 1 };
        let bytes = header(&info, Digest::of(b"content"));
        let mut source = Source::new(&bytes[..]);
        let mut fields = source.fields(&[]);
        let form = Form::from_opening(fields.bytes(3).unwrap()).unwrap();
        let (read, checksum) = read_header(fields, form).unwrap();
        assert_eq!(read, info);
        checksum.verify(b"content").unwrap();
        checksum.verify(b"contenT").unwrap_err();
        bytes.len()
    }

    #[test]
    fn the_header_takes_at_most_16_bytes_up_to_64_mib() {
        for (len, expected) in [
            (2, 12),
            (1 << 10, 12),
            ((1 << 10) + 1, 14),
            (1 << 18, 14),
            ((1 << 18) + 1, 16),
            (1 << 26, 16),
            ((1 << 26) + 1, 17),
            (MAX_LEN, 17),
        ] {
            let actual = header_len_after_round_trip(len, Settings::default());
            assert_eq!(actual, expected, "a block of {len} bytes");
        }
    }

    #[test]
    fn a_prior_costs_5_bytes_and_every_setting_survives() {
        let prior = Settings { prior: Some(0x1234_5678), ..Settings::default() };
        assert_eq!(header_len_after_round_trip(1 << 26, prior), 21);
        let all = Settings {
            lanes: Some(1),
            chunk: Some(u32::MAX),
            overlap: Some(0),
            no_absorb: true,
            stages: [
                StageName::new(b"embed", None),
                StageName::new(b"lstm", Some(7)),
                StageName::new(b"x", None),
                StageName::new(&[b'y'; 24], Some(u32::MAX)),
            ],
            transforms: ShortForms { first_len: Some(1 << 25), has_second: false }.into(),
            projection: Some(Projection { bits: 24, cap: 255, seeds: true }),
            ..prior
        };
        assert_eq!(header_len_after_round_trip(1 << 26, all), 40 + 1 + 5 + 2 + 29);
    }
}
