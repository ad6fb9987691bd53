//! `--phases`: adds up where the time went, over all files, and prints it.

use std::sync::LazyLock;

use parking_lot::Mutex;
use trex::CompressPhases;

use super::messages;

static TOTAL: LazyLock<Mutex<CompressPhases>> = LazyLock::new(Mutex::default);

pub fn add(more: &CompressPhases) {
    *TOTAL.lock() += *more;
}

pub fn print() {
    let total = *TOTAL.lock();
    for (name, count) in [("chunks coded", total.chunks), ("prior bytes sent", total.prior_bytes)] {
        messages::print(format_args!("{name:16} {count:12}"));
    }
    for (name, time) in [
        ("host preparation", total.host_preparation),
        ("input upload", total.input_upload),
        ("allocation", total.allocation),
        ("prior upload", total.prior_upload),
        ("kernel", total.kernel),
        ("download", total.download),
    ] {
        messages::print(format_args!("{name:16} {:12.3} ms", time.as_secs_f64() * 1e3));
    }
}
