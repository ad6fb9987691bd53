//! Measures trex beside xz, zstd, bzip3 and zpaq: whole processes, on one thread, in one run.
//!
//! `cargo bench --bench peers -- [FOLDER] [OPTIONS]`
//!
//! Every compressor takes its turn on a file before the next file starts, so a machine that slows
//! down slows them all. A result counts only after its round trip has been compared.

// Its unit tests run with the command's.
#[allow(unused_imports)]
#[path = "../src/bin/trex/commands/bench/plot.rs"]
mod plot;
mod support;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use support::table::{grouped, print_headings, print_row};
use support::{TREX, data};

const DEFAULT_SETTINGS: [&str; 5] = ["-1", "-5", "-8", "-5 --plan wide", "-8 --plan wide"];

/// Measures trex beside other compressors
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench peers --")]
struct Args {
    /// A folder of files, or one file [default: the sources of the crates that cargo has fetched]
    folder: Option<PathBuf>,
    /// Variables and flags for trex, as in --trex="TREX_ISA=avx2 -8"; repeat it for several settings
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    #[arg(default_values = DEFAULT_SETTINGS)]
    trex: Vec<String>,
    /// The peers to run, with commas between them; the flag alone runs none
    #[arg(long, value_delimiter = ',', num_args = 0..=1, default_value = "xz,zstd,bzip3,zpaq")]
    peers: Vec<Peer>,
    /// Draw size against speed in this SVG file. It needs xz among the peers
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// cargo bench passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Peer {
    Xz,
    Zstd,
    Bzip3,
    Zpaq,
}

struct Compressor {
    /// `None` for trex.
    peer: Option<Peer>,
    name: String,
    program: &'static str,
    variables: Vec<(String, String)>,
    compress: String,
    decompress: &'static str,
    /// One for each file so far.
    results: Vec<Measurement>,
}

struct Measurement {
    size: u64,
    /// Compressing, then decompressing.
    seconds: [f64; 2],
}

impl Compressor {
    fn trex(setting: &str) -> Compressor {
        let words = setting.split_whitespace();
        let variables: Vec<_> = (words.clone())
            .map_while(|word| word.split_once('=').filter(|_| word.starts_with("TREX_")))
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let flags = words.skip(variables.len()).collect::<Vec<_>>().join(" ");
        Compressor {
            peer: None,
            name: format!("trex {setting}"),
            program: TREX,
            variables,
            compress: format!("-c -T1 {flags}"),
            decompress: "-dc -T1",
            results: Vec::new(),
        }
    }

    fn peer(peer: Peer) -> Compressor {
        let (program, setting, compress, decompress) = match peer {
            Peer::Xz => ("xz", "-9", "-c -T1", "-dc -T1"),
            Peer::Zstd => ("zstd", "-19 --long=27", "-c -T1", "-dc --long=27"),
            Peer::Bzip3 => ("bzip3", "-b 64", "-e -c -j 1", "-d -c -j 1"),
            Peer::Zpaq => (
                "zpaq",
                "-m56",
                "add archive.zpaq input -t1",
                "extract archive.zpaq input -to output -t1",
            ),
        };
        Compressor {
            peer: Some(peer),
            name: format!("{program} {setting}"),
            program,
            variables: Vec::new(),
            compress: format!("{compress} {setting}"),
            decompress,
            results: Vec::new(),
        }
    }

    fn is_installed(&self) -> bool {
        let mut probe = Command::new(self.program);
        probe.arg("--version").output().is_ok()
    }

    fn measure(&self, content: &[u8]) -> Result<Measurement> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        fs::write(folder.join("input"), content)?;
        // zpaq opens its files by name. The others write to standard output.
        let is_filter = self.peer != Some(Peer::Zpaq);
        let archive = if is_filter { "archive" } else { "archive.zpaq" };
        let time = |flags: &str, from: &str, to: &str| -> Result<f64> {
            let mut command = Command::new(self.program);
            command.current_dir(folder).stdout(Stdio::null());
            command.args(flags.split_whitespace()).envs(self.variables.clone());
            if is_filter {
                command.arg(from).stdout(File::create(folder.join(to))?);
            }
            let start = Instant::now();
            let output = command.output()?;
            let seconds = start.elapsed().as_secs_f64();
            let complaint = String::from_utf8_lossy(&output.stderr);
            ensure!(output.status.success(), "{}", complaint.trim());
            Ok(seconds)
        };
        let seconds =
            [time(&self.compress, "input", archive)?, time(self.decompress, archive, "output")?];
        let restored = fs::read(folder.join("output"))?;
        ensure!(restored == content, "the round trip changed the data");
        let size = folder.join(archive).metadata()?.len();
        Ok(Measurement { size, seconds })
    }

    fn total_seconds(&self) -> [f64; 2] {
        [0, 1].map(|way| self.results.iter().map(|it| it.seconds[way]).sum())
    }

    /// In MB/s, for files of `total` bytes.
    fn speeds(&self, total: u64) -> [f64; 2] {
        self.total_seconds().map(|seconds| total as f64 / seconds / 1e6)
    }

    fn mark(&self, xz: &Compressor, total: u64) -> plot::Mark {
        plot::Mark {
            label: self.name.clone(),
            group: usize::from(self.peer.is_some()),
            size: 100.0 * self.size_against(xz),
            speeds: self.speeds(total),
        }
    }

    /// The geometric mean, over the files, of this size divided by `other`'s.
    fn size_against(&self, other: &Compressor) -> f64 {
        let pairs = std::iter::zip(&self.results, &other.results);
        let logs = pairs.map(|(ours, theirs)| (ours.size as f64 / theirs.size as f64).ln());
        (logs.sum::<f64>() / self.results.len() as f64).exp()
    }

    fn speed_against(&self, other: &Compressor) -> [f64; 2] {
        let (ours, theirs) = (self.total_seconds(), other.total_seconds());
        [0, 1].map(|way| theirs[way] / ours[way])
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    if !support::is_timed(args.bench) {
        return Ok(());
    }
    let scratch = tempfile::tempdir()?;
    let files = data::files(args.folder.as_deref(), scratch.path())?;

    let mut compressors: Vec<_> = args.trex.iter().map(|it| Compressor::trex(it)).collect();
    for peer in args.peers.into_iter().map(Compressor::peer) {
        if peer.is_installed() {
            compressors.push(peer);
        } else {
            eprintln!("{} is not installed, so it is left out", peer.program);
        }
    }

    let xz = compressors.iter().position(|it| it.peer == Some(Peer::Xz));
    ensure!(args.plot.is_none() || xz.is_some(), "the plot's sizes are shares of xz's, so run xz");

    let names = compressors.iter().map(|compressor| compressor.name.clone());
    print_headings(["file".into(), "bytes".into()].into_iter().chain(names));
    let mut total = 0;
    for path in &files {
        let name =
            path.file_name().unwrap_or_default().to_string_lossy().escape_debug().to_string();
        let content = fs::read(path).with_context(|| name.clone())?;
        total += content.len() as u64;
        let mut row = vec![name.clone(), grouped(content.len() as u64)];
        for compressor in &mut compressors {
            let result = compressor.measure(&content);
            let result = result.with_context(|| format!("{} on {name}", compressor.name))?;
            row.push(grouped(result.size));
            compressor.results.push(result);
        }
        print_row(&row);
    }
    println!();
    print_summary(&compressors, total);
    if let (Some(path), Some(xz)) = (&args.plot, xz) {
        let marks = compressors.iter().map(|it| it.mark(&compressors[xz], total)).collect();
        let title = format!("{} files, {} bytes, one thread", files.len(), grouped(total));
        let svg = plot::svg(&title, "xz's", marks)?;
        fs::write(path, svg).with_context(|| format!("cannot write {path:?}"))?;
    }
    Ok(())
}

fn print_summary(compressors: &[Compressor], total: u64) {
    let headings = [
        "compressor",
        "total bytes",
        "vs xz",
        "compress MB/s",
        "decompress MB/s",
        "speed vs bzip3",
        "speed vs zpaq",
    ];
    print_headings(headings);
    let find = |peer| compressors.iter().find(|it| it.peer == Some(peer));
    for compressor in compressors {
        let size = compressor.results.iter().map(|result| result.size).sum();
        let against_xz = find(Peer::Xz).map(|xz| format!("{:.3}", compressor.size_against(xz)));
        let ratios = [Peer::Bzip3, Peer::Zpaq].map(|peer| {
            let ratios = find(peer).map(|peer| compressor.speed_against(peer));
            ratios.map_or("-".into(), |[to, from]| format!("{to:.2}× / {from:.2}×"))
        });
        let mut row = vec![compressor.name.clone(), grouped(size)];
        row.push(against_xz.unwrap_or("-".into()));
        row.extend(compressor.speeds(total).map(|speed| format!("{speed:.2}")));
        row.extend(ratios);
        print_row(&row);
    }
    println!("\n\"vs xz\" is the geometric mean of the size ratios. Speeds are total bytes over");
    println!("total time, and their ratios are given as compressing / decompressing.");
}
