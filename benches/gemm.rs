//! Measures matrix products on one thread: f32 beside OpenBLAS, and int8 beside oneDNN and f32.
//!
//! `cargo bench --bench gemm -- [--peers FOLDER] [--kernels NAME]`
//!
//! Rivals take turns on the same inputs, and each keeps its best turn, so a busy machine slows them
//! alike. A peer's result is compared with ours before it is timed.

mod rivals;
mod support;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Parser;
use trex::internal::gemm::{Cpu, Instructions};

use rivals::inputs::Inputs;
use rivals::onednn::OneDnn;
use rivals::openblas::OpenBlas;
use rivals::peers;
use rivals::shape::{Form, Shape};
use rivals::timing::{Rival, race};
use support::table::{print_headings, print_row};

const CUBE: Shape = Shape::new(1024, 1024, 1024, Form::Nn);

/// The trainer's recurrence, projections and gradients.
const FLOAT_SHAPES: [Shape; 11] = [
    Shape::new(32, 192, 768, Form::Nn),
    Shape::new(32, 768, 192, Form::Nn),
    Shape::new(2048, 192, 768, Form::Nn),
    Shape::new(2048, 768, 192, Form::Nn),
    Shape::new(2048, 384, 256, Form::Nn),
    Shape::new(2048, 256, 384, Form::Nn),
    Shape::new(768, 2048, 192, Form::Tn),
    Shape::new(256, 2048, 384, Form::Tn),
    Shape::new(192, 768, 192, Form::Nt),
    Shape::new(192, 768, 192, Form::Tn),
    CUBE,
];

/// The LSTM's two layers, for one lane and for many.
const INTEGER_SHAPES: [Shape; 7] = [
    Shape::new(1, 192, 768, Form::Nn),
    Shape::new(1, 384, 768, Form::Nn),
    Shape::new(8, 192, 768, Form::Nn),
    Shape::new(8, 384, 768, Form::Nn),
    Shape::new(64, 192, 768, Form::Nn),
    Shape::new(64, 384, 768, Form::Nn),
    CUBE,
];

/// Measures matrix products beside OpenBLAS and oneDNN
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench gemm --")]
struct Args {
    /// A folder with libopenblas.so.0 and libdnnl.so.3 [default: where the system looks]
    #[arg(long, value_name = "FOLDER")]
    peers: Option<PathBuf>,
    /// The kernels to set against the peers [default: the fastest]
    #[arg(long, value_name = "NAME", value_parser = Instructions::ALL.map(Instructions::name))]
    kernels: Option<String>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let wanted = |set: &Instructions| args.kernels.as_ref().is_none_or(|name| name == set.name());
    let (set, cpu) = available().rfind(|(set, _)| wanted(set)).context("this CPU lacks those")?;
    let (openblas, onednn) = peers::load(args.peers.as_deref(), set);

    println!("Shapes are M×K×N, and speeds are billions of operations a second on one thread.");
    println!("\n## f32, on the {} kernels\n", set.name());
    match &openblas {
        Ok(openblas) => println!("{}. It cannot keep B packed.\n", openblas.description()),
        Err(error) => println!("NOT COMPARED with OpenBLAS: {error:#}\n"),
    }
    floats(cpu, openblas.as_ref().ok())?;
    println!("\n## int8, on the {} kernels\n", set.name());
    match &onednn {
        Ok(onednn) => println!("{}.\n", onednn.description()),
        Err(error) => println!("NOT COMPARED with oneDNN: {error:#}\n"),
    }
    integers(cpu, onednn.as_ref().ok())?;
    println!("\n## int8 beside f32 without VNNI, both with B packed\n");
    integers_beside_floats();
    Ok(())
}

fn available() -> impl DoubleEndedIterator<Item = (Instructions, Cpu)> {
    Instructions::ALL.into_iter().filter_map(|set| Some((set, Cpu::with_instructions(set)?)))
}

fn floats(cpu: Cpu, openblas: Option<&OpenBlas>) -> anyhow::Result<()> {
    print_headings(["shape", "trex", "OpenBLAS", "ratio", "trex, B packed"]);
    for shape in FLOAT_SHAPES {
        let inputs = Inputs::<f32>::new(shape);
        let mut rivals = vec![inputs.packed(cpu), inputs.loose(cpu)];
        rivals.extend(openblas.map(|peer| Rival::new(shape, |c| peer.multiply(&inputs, c))));
        let speeds = agreed_speeds(&mut rivals)?;
        let [ours, theirs, ratio] = compared(speeds[1], &speeds[2..]);
        print_row(&[shape.to_string(), ours, theirs, ratio, format!("{:.0}", speeds[0])]);
    }
    Ok(())
}

fn integers(cpu: Cpu, onednn: Option<&OneDnn>) -> anyhow::Result<()> {
    let packed = ["trex, B packed", "oneDNN, B packed", "ratio"];
    print_headings([&["shape"], &packed[..], &["trex", "oneDNN", "ratio"]].concat());
    for shape in INTEGER_SHAPES {
        let inputs = Inputs::<i8>::new(shape);
        let mut row = vec![shape.to_string()];
        for packed in [true, false] {
            let mut rivals = vec![if packed { inputs.packed(cpu) } else { inputs.loose(cpu) }];
            if let Some(peer) = onednn {
                rivals.push(Rival::new(shape, peer.matmul(&inputs, packed)?));
                if !packed {
                    rivals.push(Rival::new(shape, |c| peer.gemm(&inputs, c)));
                }
            }
            let speeds = agreed_speeds(&mut rivals)?;
            row.extend(compared(speeds[0], &speeds[1..]));
        }
        print_row(&row);
    }
    Ok(())
}

fn integers_beside_floats() {
    print_headings(["kernels and shape", "int8", "f32", "ratio", "int8, B bounded", "ratio"]);
    for (set, cpu) in available().filter(|&(set, _)| set != Instructions::Vnni) {
        for shape in [INTEGER_SHAPES[1], INTEGER_SHAPES[5], CUBE] {
            let (bytes, floats) = (Inputs::<i8>::new(shape), Inputs::<f32>::new(shape));
            let bounded = Inputs::<i8>::new(shape).bounded();
            let speeds = race(&mut [floats.packed(cpu), bytes.packed(cpu), bounded.packed(cpu)]);
            let [bytes, floats, ratio] = compared(speeds[1], &speeds[..1]);
            let [bounded, _, its_ratio] = compared(speeds[2], &speeds[..1]);
            print_row(&[
                format!("{} {shape}", set.name()),
                bytes,
                floats,
                ratio,
                bounded,
                its_ratio,
            ]);
        }
    }
}

/// The inputs are whole numbers, so even floats must agree exactly.
fn agreed_speeds(rivals: &mut [Rival]) -> anyhow::Result<Vec<f64>> {
    let results: Vec<_> = rivals.iter_mut().map(Rival::result).collect();
    ensure!(results.iter().all(|result| *result == results[0]), "the rivals' results differ");
    Ok(race(rivals))
}

/// Our speed, the best of the others' if there are any, and the ratio.
fn compared(ours: f64, others: &[f64]) -> [String; 3] {
    let [theirs, ratio] = match others.iter().copied().reduce(f64::max) {
        Some(theirs) => [format!("{theirs:.0}"), format!("{:.2}", ours / theirs)],
        None => ["-".into(), "-".into()],
    };
    [format!("{ours:.0}"), theirs, ratio]
}
