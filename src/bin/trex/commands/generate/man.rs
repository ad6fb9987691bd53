//! The man page. It is one page for all the commands, so that there is one file to install.

use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use crate::args::common::CommonArgs;
use crate::args::names::{COMMANDS, Name, SUMMARY};
use crate::args::parse::definition;

const DESCRIPTION: [&str; 4] = [
    "trex packs logs, text, source and tables by context mixing. Any machine reads what any other \
     wrote. Decompressing takes as long as compressing.",
    "With no command it takes flags as gzip does: it compresses, or with -d, -t or -l it \
     decompresses, tests or lists. Short flags cluster, as in -8cT4. The source is kept unless \
     --rm is given.",
    "Only the first word can be a command. For a file called test, write ./test.",
    "trexcat is trex -dcf as one word. Sizes take K, M or G, as in 64K or 2GiB.",
];

const ENVIRONMENT: [(&str, &str); 6] = [
    ("TREX_LEVEL, TREX_THREADS, TREX_MEMORY", "Defaults for the level, -T and -M"),
    ("TREX_GPU_CHUNK", "The default for --chunk in the wide plan"),
    ("TREX_GPU_OVERLAP", "The default for --overlap in the wide plan"),
    ("TREX_PRIOR_PATH", "Folders in which decoding looks for a trained prior"),
    ("TREX_CACHE", "The folder in which trex tune keeps its winners"),
    ("TREX_ISA", "scalar, neon, avx2 or avx512: the CPU path to use in place of the fastest"),
];

pub fn page() -> Result<String> {
    let common = Man::new(CommonArgs::command().about(SUMMARY)).title("TREX");
    let mut page = Vec::new();
    common.render_title(&mut page)?;
    common.render_name_section(&mut page)?;
    opening().to_writer(&mut page)?;
    common.render_options_section(&mut page)?;
    for (word, name, _) in COMMANDS {
        if !matches!(name, Name::Common(_)) {
            page.extend(own_options(word, name)?.bytes());
        }
    }
    closing().to_writer(&mut page)?;
    Ok(String::from_utf8(page)?)
}

fn opening() -> Roff {
    let mut roff = Roff::new();
    roff.control("SH", ["SYNOPSIS"]);
    roff.text([bold("trex"), roman(" [COMMAND] [OPTIONS] [FILE]...")]).control("br", []);
    roff.text([bold("trexcat"), roman(" [OPTIONS] [FILE]...")]);
    roff.control("SH", ["DESCRIPTION"]).text([roman(DESCRIPTION[0])]);
    for paragraph in &DESCRIPTION[1..] {
        roff.control("PP", []).text([roman(*paragraph)]);
    }
    list(&mut roff, "COMMANDS", &COMMANDS.map(|(word, _, summary)| (word, summary)));
    roff
}

/// A section for a command with flags of its own, in which clap's sections become subsections.
fn own_options(word: &str, name: Name) -> Result<String> {
    let man = Man::new(definition(name));
    let mut sections = Vec::new();
    man.render_description_section(&mut sections)?;
    man.render_options_section(&mut sections)?;
    let subsections = String::from_utf8(sections)?.replace("\n.SH ", "\n.SS ");
    Ok(format!(".SH \"TREX {}\"\n{subsections}", word.to_uppercase()))
}

fn closing() -> Roff {
    let mut roff = Roff::new();
    list(&mut roff, "ENVIRONMENT", &ENVIRONMENT);
    roff.control("SH", ["EXIT STATUS"]);
    roff.text([roman("0 on success, and 1 after any error.")]);
    roff
}

fn list(roff: &mut Roff, heading: &str, items: &[(&str, &str)]) {
    roff.control("SH", [heading]);
    for &(term, meaning) in items {
        roff.control("TP", []).text([bold(term)]).text([roman(meaning)]);
    }
}
