//! Parses the values that flags and environment variables take.

use std::ops::Range;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use trex::{Device, Overlap, PlanKind, PriorUse};

pub fn level(text: &str) -> Result<u8> {
    let level = text.parse().ok().filter(|level| (1..=9).contains(level));
    level.context("levels are 1 to 9")
}

pub fn count<T: FromStr>(text: &str) -> Result<T> {
    text.parse().ok().context("expected a whole number")
}

/// A number of bytes. Every unit is a power of 1024, with or without `iB` or `B`.
pub fn size<T: TryFrom<u64>>(text: &str) -> Result<T> {
    let unit = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let digits = &text[..text.len() - unit.len()];
    let shift = match unit.to_ascii_lowercase().as_str() {
        "" | "b" if !digits.is_empty() => 0,
        "k" | "kb" | "kib" if !digits.is_empty() => 10,
        "m" | "mb" | "mib" if !digits.is_empty() => 20,
        "g" | "gb" | "gib" if !digits.is_empty() => 30,
        _ => bail!("expected a size such as 512, 64K or 2GiB"),
    };
    let bytes = digits.parse::<u64>().ok();
    bytes
        .and_then(|number| number.checked_mul(1 << shift))
        .and_then(|bytes| bytes.try_into().ok())
        .context("the size is too large")
}

/// `START..END`, of which either may be left out.
pub fn range(text: &str) -> Result<Range<u64>> {
    let (start, end) = text.split_once("..").context("expected START..END, as in 1M..2M")?;
    let bound = |text: &str, open| if text.is_empty() { Ok(open) } else { size(text) };
    let range = bound(start, 0)?..bound(end, u64::MAX)?;
    ensure!(range.start <= range.end, "the range ends before it starts");
    Ok(range)
}

pub fn overlap(text: &str) -> Result<Overlap> {
    match text {
        "all" => Ok(Overlap::All),
        _ => size(text).map(Overlap::Bytes),
    }
}

pub fn plan(text: &str) -> Result<PlanKind> {
    match text {
        "narrow" => Ok(PlanKind::Narrow),
        "wide" => Ok(PlanKind::Wide),
        _ => bail!("expected narrow or wide"),
    }
}

pub fn prior_use(text: &str) -> Result<PriorUse> {
    match text {
        "predict" => Ok(PriorUse::Predict),
        "seed" => Ok(PriorUse::Seed),
        _ => bail!("expected predict or seed"),
    }
}

pub fn prior_use_name(usage: PriorUse) -> &'static str {
    if usage == PriorUse::Seed { "seed" } else { "predict" }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StageName {
    Embed,
    Lstm,
}

pub fn stage(text: &str) -> Result<StageName> {
    match text {
        "embed" => Ok(StageName::Embed),
        "lstm" => Ok(StageName::Lstm),
        _ => bail!("expected embed or lstm"),
    }
}

pub fn device(text: &str) -> Result<Device> {
    match text.split_once(':').unwrap_or((text, "0")) {
        _ if text == "cpu" => Ok(Device::Cpu),
        ("cuda", ordinal) => count(ordinal).map(Device::Cuda),
        ("vulkan", ordinal) => count(ordinal).map(Device::Vulkan),
        _ => bail!("expected cpu, cuda, cuda:N, vulkan or vulkan:N"),
    }
}

pub fn device_name(device: Device) -> String {
    match device {
        Device::Cuda(ordinal) => format!("cuda:{ordinal}"),
        Device::Vulkan(ordinal) => format!("vulkan:{ordinal}"),
        _ => "cpu".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::size;

    #[test]
    fn sizes_take_units_in_every_spelling() {
        for text in ["2097152", "2048k", "2M", "2mb", "2MiB", "2MIB"] {
            assert_eq!(size::<u64>(text).unwrap(), 2 << 20, "{text}");
        }
        for text in ["", "M", "-1", "1.5G", "2Mi", "2 M", "99999999999G"] {
            assert!(size::<u64>(text).is_err(), "{text}");
        }
        assert!(size::<u32>("4G").is_err());
    }
}
