//! The arithmetic coder, the layout of a payload, and the scalar reference.

pub(crate) mod calls;
pub(crate) mod line_ends;
pub(crate) mod menus;
pub(crate) mod payload;
pub(crate) mod phases;
pub(crate) mod range;
pub(crate) mod reference;
pub(crate) mod sample;
pub(crate) mod specimens;
#[cfg(test)]
mod tests;

/// A block's bytes: given when encoding, and filled in when decoding.
pub(crate) enum Text<'a> {
    Known(&'a [u8]),
    Unknown(&'a mut [u8]),
}

/// What is left when a block has been coded.
pub(crate) struct Outcome<S> {
    /// One for each lane.
    pub streams: Vec<S>,
    /// The first team's own weights, from which a prior's are trained.
    pub weights: Vec<crate::model::mixer::PerNode>,
}

/// Told how many more bytes of a block are done, after each wave.
pub(crate) type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// As [`Progress`], but an error from it ends the coding.
pub(crate) type AfterWave<'a> = &'a dyn Fn(u64) -> crate::Result<()>;

fn no_room_for_payload() -> crate::Error {
    crate::Error::OverLimit("out of memory for a block's payload".into())
}
