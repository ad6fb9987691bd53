//! A prior's file: a header, tagged sections and a hash. `docs/format.md` defines it.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use trex_base::{Error, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::encoding::malformed;
use super::rows::{Family, Rows};
use super::weights::Weights;

pub(crate) const MAX_PRIOR_LEN: usize = 64 << 20;
/// The sizes of table, and the caps on counts, that a prior may be projected with.
pub(crate) const BITS: RangeInclusive<u32> = 8..=24;
pub(crate) const CAPS: RangeInclusive<u32> = 2..=255;

const MAGIC: [u8; 4] = *b"\xFATpr";
const VERSION: u8 = 1;
const HEADER_LEN: usize = 7;
/// The tags below this are the families of rows.
const TEXT: u8 = Family::ALL.len() as u8;
const WEIGHTS: u8 = TEXT + 1;

/// What sample text taught: counts of contexts, text for matches, and mixer weights.
///
/// It comes from a [`Trainer`](crate::Trainer) or a file, and is put to use by
/// [`Options::prior`](crate::Options::prior). Clones share their bytes.
#[derive(Clone)]
pub struct Prior {
    bytes: Arc<Cow<'static, [u8]>>,
}

/// The sections of a prior.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Contents {
    /// One for each family.
    pub rows: [Rows; Family::ALL.len()],
    pub text: Vec<u8>,
    pub weights: Vec<Weights>,
}

impl Prior {
    /// The prior that is built into trex, and is used by default for small inputs. It is the same
    /// in every release.
    pub fn baked() -> Prior {
        // A test checks the file, so a process that does not need it never reads it.
        static BAKED: LazyLock<Prior> = LazyLock::new(|| Prior {
            bytes: Arc::new(Cow::Borrowed(include_bytes!("../../corpus/baked.prior"))),
        });
        BAKED.clone()
    }

    /// Reads a prior's file. A damaged one gives [`Error::BadPrior`].
    pub fn read(reader: impl Read) -> Result<Prior> {
        let mut bytes = Vec::new();
        let mut reader = reader.take(MAGIC.len() as u64);
        reader.read_to_end(&mut bytes)?;
        if bytes != MAGIC {
            return Err(Error::BadPrior("it is not a file that `trex train` wrote".into()));
        }
        reader.set_limit((MAX_PRIOR_LEN + 1 - MAGIC.len()) as u64);
        reader.read_to_end(&mut bytes)?;
        if bytes.len() > MAX_PRIOR_LEN {
            let mib = MAX_PRIOR_LEN >> 20;
            return Err(Error::OverLimit(format!("a prior may be at most {mib} MiB")));
        }
        let is_whole = bytes.split_last_chunk().is_some_and(|(body, hash)| {
            let is_sound = xxh3_64(body) == u64::from_le_bytes(*hash) || trex_base::SKIPS_CHECKSUMS;
            body.len() >= HEADER_LEN && is_sound
        });
        if !is_whole {
            return Err(Error::BadPrior("it is damaged or cut short".into()));
        }
        if bytes[MAGIC.len()] != VERSION {
            return Err(too_new());
        }
        let prior = Prior { bytes: Arc::new(Cow::Owned(bytes)) };
        if !BITS.contains(&prior.default_bits()) || !CAPS.contains(&prior.default_cap()) {
            return Err(malformed("defaults"));
        }
        Ok(prior)
    }

    /// Its file.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The hash of its file. An archive that needs this prior holds the high 32 bits.
    pub fn hash(&self) -> u64 {
        u64::from_le_bytes(*self.bytes.last_chunk().expect("a prior ends in its hash"))
    }

    /// What archives and messages call it: the high half of its [`hash`](Prior::hash).
    pub fn id(&self) -> u32 {
        (self.hash() >> 32) as u32
    }

    /// The `bits` that suit it, for [`project_device_prior`](crate::project_device_prior).
    pub fn default_bits(&self) -> u32 {
        self.bytes[5].into()
    }

    /// The `cap` that suits it, for [`project_device_prior`](crate::project_device_prior).
    pub fn default_cap(&self) -> u32 {
        self.bytes[6].into()
    }

    pub(crate) fn new(contents: &Contents, bits: u32, cap: u32) -> Prior {
        let mut bytes = [&MAGIC[..], &[VERSION, bits as u8, cap as u8]].concat();
        let mut section = |tag: u8, body: &[u8]| {
            bytes.push(tag);
            bytes.extend((body.len() as u32).to_le_bytes());
            bytes.extend(body);
        };
        (0..).zip(&contents.rows).for_each(|(tag, rows)| section(tag, &rows.to_bytes()));
        section(TEXT, &contents.text);
        contents.weights.iter().for_each(|weights| section(WEIGHTS, &weights.to_bytes()));
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        Prior { bytes: Arc::new(Cow::Owned(bytes)) }
    }

    pub(crate) fn contents(&self) -> Result<Contents> {
        let (mut contents, mut last) = (Contents::default(), None);
        let mut rest = &self.bytes[HEADER_LEN..self.bytes.len() - 8];
        while let Some(&tag) = rest.split_off_first() {
            let body = take_body(&mut rest).ok_or_else(|| malformed("sections"))?;
            // Weights are in order of model and use, so no section comes twice.
            let place = Some((tag, body.first_chunk::<2>().filter(|_| tag == WEIGHTS)));
            if place <= std::mem::replace(&mut last, place) {
                return Err(malformed("sections"));
            }
            match tag {
                ..TEXT => contents.rows[usize::from(tag)] = Rows::parse(body)?,
                TEXT => contents.text = body.to_vec(),
                WEIGHTS => contents.weights.extend(Weights::parse(body)?),
                _ => return Err(too_new()),
            }
        }
        Ok(contents)
    }
}

fn take_body<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?);
    bytes.split_off(..len as usize)
}

fn too_new() -> Error {
    Error::BadPrior("a newer trex wrote it, so upgrade".into())
}

impl fmt::Debug for Prior {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Prior({:016x})", self.hash())
    }
}
