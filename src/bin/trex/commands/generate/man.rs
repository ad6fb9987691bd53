//! The man page. It is one page for all the commands, so that there is one file to install.

use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use crate::args::common::CommonArgs;
use crate::args::help::long::in_sentences;
use crate::args::help::pages::{self, Page};
use crate::args::names::{COMMANDS, Name};
use crate::args::parse::definition;

pub fn page() -> Result<String> {
    let common = Man::new(in_sentences(CommonArgs::command())).title("TREX");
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
    roff.control("SH", ["DESCRIPTION"]);
    for paragraph in pages::TREX.description {
        roff.control("PP", []).text([roman(*paragraph)]);
    }
    list(&mut roff, "COMMANDS", &COMMANDS.map(|(word, _, summary)| (word, summary)));
    roff
}

/// A section for a command with flags of its own, in which clap's sections become subsections.
fn own_options(word: &str, name: Name) -> Result<String> {
    let man =
        Man::new(in_sentences(definition(name)).about(Page::of(name).description.join("\n\n")));
    let mut sections = Vec::new();
    man.render_description_section(&mut sections)?;
    man.render_options_section(&mut sections)?;
    let subsections = String::from_utf8(sections)?.replace("\n.SH ", "\n.SS ");
    Ok(format!(".SH \"TREX {}\"\n{subsections}", word.to_uppercase()))
}

fn closing() -> Roff {
    let mut roff = Roff::new();
    let variables = pages::TREX.variables.iter().map(|it| (it.name, it.meaning));
    list(&mut roff, "ENVIRONMENT", &variables.collect::<Vec<_>>());
    roff.control("SH", ["EXIT STATUS"]);
    roff.text([roman("0 on success, and 1 after any error.")]);
    roff.control("SH", ["EXAMPLES"]).control("nf", []);
    for line in pages::TREX.examples() {
        roff.text([roman(line.trim_start())]);
    }
    roff.control("fi", []);
    roff
}

fn list(roff: &mut Roff, heading: &str, items: &[(&str, &str)]) {
    roff.control("SH", [heading]);
    for &(term, meaning) in items {
        roff.control("TP", []).text([bold(term)]).text([roman(meaning)]);
    }
}
