//! A temporary folder in which to run trex, and checks on how a run ended.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

pub const TREX: &str = env!("CARGO_BIN_EXE_trex");

/// Where in a sandbox `trex tune` keeps its winners.
pub const CACHE: &str = "cache";

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox(TempDir::new().unwrap())
    }

    /// A sandbox that holds some text as `a`, and that text.
    pub fn with_text() -> (Sandbox, Vec<u8>) {
        let (sandbox, content) = (Sandbox::new(), trex_inputs::text(3000, 1));
        sandbox.write("a", &content);
        (sandbox, content)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The content of the archive of that name.
    #[track_caller]
    pub fn unpack(&self, name: impl AsRef<Path>) -> Vec<u8> {
        trex::decompress(&self.read(name)).unwrap()
    }

    /// Every name in the folder, sorted.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned());
        let mut names: Vec<_> = names.collect();
        names.sort();
        names
    }

    /// A program that runs here, unaffected by the caller's settings but for the choice of CPU path.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for name in ["LEVEL", "THREADS", "MEMORY", "GPU_CHUNK", "GPU_OVERLAP", "PRIOR_PATH"] {
            command.env_remove(format!("TREX_{name}"));
        }
        command.env("TREX_CACHE", self.path(CACHE));
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// trex, with the words of `args`.
    pub fn command(&self, args: &str) -> Command {
        let mut command = self.program(TREX);
        command.args(args.split_whitespace());
        command
    }

    pub fn trex(&self, args: &str) -> Run {
        Run::of(&mut self.command(args))
    }

    /// What trex prints with the words of `args`, with which it must succeed in silence.
    #[track_caller]
    pub fn text(&self, args: &str) -> String {
        String::from_utf8(self.trex(args).succeeds()).unwrap()
    }

    /// Runs trex with `input` on a pipe.
    pub fn pipe(&self, args: &str, input: &[u8]) -> Run {
        let mut child = self.command(args).stdin(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // trex may refuse the input before it has read all of it.
            scope.spawn(move || stdin.write_all(input));
            Run(child.wait_with_output().unwrap())
        })
    }

    /// Runs a shell script, in which `$TREX` is the binary.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Run {
        Run::of(self.program("sh").args(["-c", script]).env("TREX", TREX))
    }
}

#[must_use]
pub struct Run(pub Output);

impl Run {
    pub fn of(command: &mut Command) -> Run {
        Run(command.output().unwrap())
    }

    pub fn stderr(&self) -> String {
        String::from_utf8(self.0.stderr.clone()).unwrap()
    }

    /// Exit 0 in silence. Gives the standard output.
    #[track_caller]
    pub fn succeeds(self) -> Vec<u8> {
        assert_eq!((self.0.status.code(), &*self.stderr()), (Some(0), ""));
        self.0.stdout
    }

    /// Exit 0, with one line that holds `words`.
    #[track_caller]
    pub fn notes(self, words: &str) -> Vec<u8> {
        self.ends(0, words)
    }

    /// Exit 1, with one line that holds `words`.
    #[track_caller]
    pub fn fails(self, words: &str) -> Vec<u8> {
        self.ends(1, words)
    }

    #[track_caller]
    fn ends(self, code: i32, words: &str) -> Vec<u8> {
        let stderr = self.stderr();
        assert_eq!(self.0.status.code(), Some(code), "{stderr}");
        assert_eq!(stderr.lines().count(), 1, "{stderr}");
        assert!(stderr.contains(words), "{stderr}");
        self.0.stdout
    }

    /// Exit 0 in silence. Gives the objects on the lines of standard output.
    #[track_caller]
    pub fn json(self) -> Vec<serde_json::Value> {
        let text = String::from_utf8(self.succeeds()).unwrap();
        let objects = text.lines().map(|line| serde_json::from_str(line).unwrap());
        objects.collect()
    }
}
