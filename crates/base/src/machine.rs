//! How much memory the process may use.
//!
//! It is read once, because the look-up takes longer than coding a small record.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

/// Assumed where there is no `/proc` to ask.
const ASSUMED_MEMORY: u64 = 8 << 30;

pub fn available_memory() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        let read = |path: &Path| fs::read_to_string(path).ok();
        smallest_bound(&read).unwrap_or(ASSUMED_MEMORY)
    });
    *BYTES
}

/// The least of the free memory, the room under each resource limit, and every cgroup's limit.
fn smallest_bound(read: &dyn Fn(&Path) -> Option<String>) -> Option<u64> {
    let number = |path: &Path, label: &str| -> Option<u64> {
        let text = read(path)?;
        let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
        rest.split_whitespace().next()?.parse().ok()
    };
    let kib = |path: &str, label| Some(number(path.as_ref(), label)? << 10);
    let room = |limit, used| {
        let limit = number("/proc/self/limits".as_ref(), limit)?;
        Some(limit.saturating_sub(kib("/proc/self/status", used)?))
    };
    let mut bounds = vec![
        kib("/proc/meminfo", "MemAvailable:"),
        room("Max address space", "VmSize:"),
        room("Max data size", "VmData:"),
    ];
    let cgroups = read("/proc/self/cgroup".as_ref()).unwrap_or_default();
    for line in cgroups.lines() {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        bounds.extend(groups.map(|group| number(&Path::new(root).join(group).join(file), "")));
    }
    bounds.into_iter().flatten().min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bound(files: &[(&str, &str)]) -> Option<u64> {
        smallest_bound(&|path| {
            let file = files.iter().find(|(name, _)| Path::new(name) == path);
            file.map(|(_, text)| text.to_string())
        })
    }

    #[test]
    fn the_tightest_limit_wins() {
        let mut files = vec![];
        assert_eq!(bound(&files), None);
        files.push(("/proc/meminfo", "MemTotal: 99 kB\nMemAvailable:   64 kB\n"));
        assert_eq!(bound(&files), Some(65536));
        files.extend([
            ("/proc/self/limits", "Max address space  50000  unlimited"),
            ("/proc/self/status", "VmSize:\t 10 kB"),
        ]);
        assert_eq!(bound(&files), Some(50000 - 10240));
        files.extend([
            ("/proc/self/cgroup", "4:memory:/old\n0::/outer/inner\n"),
            ("/sys/fs/cgroup/outer/inner/memory.max", "max\n"),
            ("/sys/fs/cgroup/outer/memory.max", "3000\n"),
        ]);
        assert_eq!(bound(&files), Some(3000));
        files.push(("/sys/fs/cgroup/memory/old/memory.limit_in_bytes", "2000\n"));
        assert_eq!(bound(&files), Some(2000));
    }
}
