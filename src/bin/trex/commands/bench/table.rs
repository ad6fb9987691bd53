//! Results as the lines of a table, or as JSON.

use serde_json::{Value, json};
use trex::{Overlap, PlanKind};

use super::measure::{Cost, Measurement};
use super::points::Point;
use crate::args::values;
use crate::io::input::Input;
use crate::ui::escape;

/// Each with its key in the JSON, its heading and its width.
const SETTING_COLUMNS: [(&str, &str, usize); 10] = [
    ("level", "level", 5),
    ("plan", "plan", 6),
    ("device", "device", 6),
    ("lanes", "lanes", 5),
    ("chunk", "chunk", 5),
    ("overlap", "overlap", 7),
    ("prior", "prior", 8),
    ("prior_use", "use", 7),
    ("prior_bits", "bits", 4),
    ("prior_cap", "cap", 3),
];

pub fn headings() -> String {
    let settings = SETTING_COLUMNS.map(|(_, heading, width)| format!("{heading:>width$}"));
    format!("{} {}  file", settings.join(" "), cost_headings())
}

pub fn text_line(input: &Input, point: &Point, measurement: &Measurement) -> String {
    let fields = fields(input, point, measurement);
    let settings = SETTING_COLUMNS.map(|(key, _, width)| match &fields[key] {
        Value::Null => format!("{:>width$}", "-"),
        Value::String(text) => format!("{text:>width$}"),
        number => format!("{:>width$}", number.to_string()),
    });
    format!("{} {}  {}", settings.join(" "), cost_cells(&measurement.cost), input.name)
}

pub fn json_line(input: &Input, point: &Point, measurement: &Measurement) -> String {
    escape::json_line(&fields(input, point, measurement))
}

/// A table of each point's cost over `files` files.
pub fn totals(totals: &[(&Point, Cost)], files: usize) -> String {
    let heading = format!("{}  over {files} files", cost_headings());
    let lines =
        totals.iter().map(|(point, cost)| format!("{}  {}", cost_cells(cost), point.label()));
    std::iter::once(heading).chain(lines).collect::<Vec<_>>().join("\n")
}

fn cost_headings() -> String {
    cost_line(["bytes", "compressed", "ratio", "comp MB/s", "dec MB/s"].map(String::from))
}

fn cost_cells(cost: &Cost) -> String {
    let [there, back] = cost.speeds().map(|speed| format!("{speed:.2}"));
    let ratio = format!("{:.3}", cost.ratio());
    cost_line([cost.bytes.to_string(), cost.compressed.to_string(), ratio, there, back])
}

fn cost_line([bytes, compressed, ratio, there, back]: [String; 5]) -> String {
    format!("{bytes:>10} {compressed:>10} {ratio:>8} {there:>9} {back:>8}")
}

fn fields(input: &Input, point: &Point, measurement: &Measurement) -> Value {
    let Measurement { coding, level, shape, projection, device, cost } = measurement;
    let [compress_mb_s, decompress_mb_s] = cost.speeds();
    json!({
        "file": input.json_name(),
        "label": point.label(),
        "level": level,
        "plan": shape.plan.name(),
        "device": device,
        "lanes": shape.lanes,
        "chunk": shape.chunk,
        "overlap": match shape.overlap {
            Overlap::All => json!("all"),
            Overlap::Bytes(bytes) => json!(bytes),
        },
        "absorb": shape.plan == PlanKind::Wide && shape.lanes > 1 && !coding.no_absorb,
        "prior": shape.prior.to_string(),
        "prior_use": projection.map(|_| values::prior_use_name(coding.prior_use.unwrap_or_default())),
        "prior_bits": projection.map(|[bits, _]| bits),
        "prior_cap": projection.map(|[_, cap]| cap),
        "bytes": cost.bytes,
        "compressed": cost.compressed,
        "ratio": cost.ratio(),
        "compress_mb_s": compress_mb_s,
        "decompress_mb_s": decompress_mb_s,
    })
}
