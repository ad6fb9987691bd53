//! Runs programs, or the calling test, on the stand-in.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs};

use crate::statistics::Statistics;

const CHILD_MARK: &str = "TREX_STANDIN_CHILD";

/// Whether this process is a test that `StandIn::rerun_test` started.
pub fn is_child() -> bool {
    env::var_os(CHILD_MARK).is_some()
}

/// A scratch folder in which the stand-in is `libcuda.so`, and the settings to run it with.
pub struct StandIn {
    folder: PathBuf,
    variables: Vec<(String, String)>,
    faults_allowed: bool,
}

impl StandIn {
    pub fn new() -> StandIn {
        let name = format!("{DLL_PREFIX}trex_standin{DLL_SUFFIX}");
        StandIn::linking(&env::current_exe().unwrap().with_file_name(name))
    }

    /// A `libcuda.so` that loads but has none of the driver's symbols, being the C library.
    pub fn without_symbols() -> StandIn {
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let mut paths = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
        let libc = paths.find(|path| path.contains("/libc.so") || path.contains("/libc-"));
        StandIn::linking(Path::new(libc.expect("the C library is mapped")))
    }

    fn linking(library: &Path) -> StandIn {
        static MADE: AtomicU32 = AtomicU32::new(0);
        assert!(library.exists(), "{} is not built", library.display());
        let number = MADE.fetch_add(1, Ordering::Relaxed);
        let name = format!("standin-{}-{number}", std::process::id());
        let folder = env::current_exe().unwrap().with_file_name(name);
        // A killed run with the same process id may have left one.
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir(&folder).unwrap();
        #[cfg(unix)]
        for name in ["libcuda.so", "libcuda.so.1"] {
            std::os::unix::fs::symlink(library, folder.join(name)).unwrap();
        }
        StandIn { folder, variables: Vec::new(), faults_allowed: false }
    }

    /// Sets `TREX_STANDIN_<setting>`.
    pub fn set(self, setting: &str, value: impl ToString) -> StandIn {
        self.env(&format!("TREX_STANDIN_{setting}"), value)
    }

    /// Sets any other variable for the child.
    pub fn env(mut self, name: &str, value: impl ToString) -> StandIn {
        self.variables.push((name.to_owned(), value.to_string()));
        self
    }

    /// Lets `statistics` and `rerun_test` pass although the driver saw a fault.
    pub fn allow_faults(mut self) -> StandIn {
        self.faults_allowed = true;
        self
    }

    fn statistics_file(&self) -> PathBuf {
        self.folder.join("statistics.json")
    }

    /// Makes `command` load the stand-in. `self` must outlive the process.
    pub fn configure<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let _ = fs::remove_file(self.statistics_file());
        let inherited = env::var_os("LD_LIBRARY_PATH");
        let inherited = inherited.iter().flat_map(env::split_paths);
        let path = env::join_paths([self.folder.clone()].into_iter().chain(inherited));
        command
            .env("LD_LIBRARY_PATH", path.unwrap())
            .env("TREX_STANDIN_STATISTICS", self.statistics_file())
            .envs(self.variables.iter().cloned())
    }

    /// What the last configured process did: all zeros if it never called the driver.
    pub fn statistics(&self) -> Statistics {
        let file = self.statistics_file();
        if !file.exists() {
            return Statistics::default();
        }
        let statistics = Statistics::read(&file).unwrap();
        let faults = &statistics.faults;
        assert!(self.faults_allowed || faults.is_empty(), "{faults:#?}");
        statistics
    }

    /// Runs the calling test again in a child process, where `is_child` holds, and requires it to
    /// pass. The harness names a test's thread after the test, so call this from that thread.
    pub fn rerun_test(&self) -> Statistics {
        assert!(!is_child(), "a child must not start another");
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg(std::thread::current().name().unwrap());
        command.args(["--exact", "--include-ignored", "--nocapture"]);
        let output = self.configure(&mut command).env(CHILD_MARK, "1").output().unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.success() && stdout.contains(" 1 passed"),
            "the child failed with {:?}:\n{stdout}{}",
            self.variables,
            String::from_utf8_lossy(&output.stderr)
        );
        self.statistics()
    }
}

impl Default for StandIn {
    fn default() -> StandIn {
        StandIn::new()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}
