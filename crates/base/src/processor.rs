//! What the system says of its CPU. Only Linux is asked.

use std::fs;
use std::sync::LazyLock;

/// Assumed where the system does not say.
const ASSUMED_CACHE: usize = 32 << 20;

/// The CPU's model, or else only its architecture.
pub fn processor_name() -> &'static str {
    static NAME: LazyLock<String> = LazyLock::new(|| {
        let text = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let fields = text.lines().filter_map(|line| line.split_once(':'));
        let mut models = fields.filter(|(key, _)| matches!(key.trim(), "model name" | "CPU part"));
        models.next().map_or(std::env::consts::ARCH, |(_, name)| name.trim()).to_owned()
    });
    &NAME
}

/// The size of the largest cache that a core can use.
pub fn last_cache_bytes() -> usize {
    let kibibytes = (0..8).filter_map(|number| {
        let path = format!("/sys/devices/system/cpu/cpu0/cache/index{number}/size");
        fs::read_to_string(path).ok()?.trim().strip_suffix('K')?.parse::<usize>().ok()
    });
    kibibytes.max().map_or(ASSUMED_CACHE, |size| size << 10)
}
