//! What editors, spreadsheets and Windows make of a text file comes back byte for byte.

use trex_inputs::text;

use crate::sandbox::Sandbox;

fn lines(len: usize) -> String {
    String::from_utf8(text(len, 1)).unwrap().replace("the", "th\u{e9}") + "\n"
}

/// The text with each kind of line end, and with the mixtures that careless conversions leave.
fn line_ends(text: &str) -> Vec<String> {
    let crlf = text.replace('\n', "\r\n");
    let cycled = text.lines().zip(["\r\n", "\n", "\r\n", "\r", "\r\r\n", "\r\n"].iter().cycle());
    vec![
        text.into(),
        text.replace('\n', "\r"),
        text.replace('\n', "\r\r\n"),
        text.replace('\n', "\n\r"),
        text.replacen('\n', "\r\n", 1),
        cycled.flat_map(|(line, end)| [line, end]).collect(),
        crlf.replacen("\r\n", "\n", 1),
        crlf.trim_end().into(),
        crlf.trim_end_matches('\n').into(),
        format!("\n{crlf}\r\n\r\n\u{1a}"),
        crlf,
    ]
}

/// Latin-1, and each form of Unicode with and without its byte-order mark.
fn encodings(text: &str) -> Vec<Vec<u8>> {
    let mut encodings = vec![text.chars().map(|letter| letter as u8).collect()];
    for text in [text, &format!("\u{feff}{text}")] {
        encodings.extend([
            text.into(),
            text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            text.chars().flat_map(|letter| u32::from(letter).to_le_bytes()).collect(),
        ]);
    }
    encodings
}

#[test]
fn every_line_end_in_every_encoding_comes_back_byte_for_byte() {
    let variants: Vec<_> = line_ends(&lines(800)).iter().flat_map(|it| encodings(it)).collect();
    for plan in ["", "-1 --prior none", "--plan wide --lanes 3"] {
        let dir = Sandbox::new();
        let name = |number| format!("folder/{number}");
        variants.iter().enumerate().for_each(|(number, bytes)| dir.write(name(number), bytes));
        dir.trex(&format!("{plan} -r --rm --no-verify folder")).succeeds();
        dir.trex("-dr folder").succeeds();
        for (number, bytes) in variants.iter().enumerate() {
            assert!(dir.read(name(number)) == *bytes, "variant {number} with {plan:?}");
        }
    }
}

#[test]
fn a_block_may_end_between_a_return_and_its_line_feed() {
    let (dir, content) = (Sandbox::new(), "a line\r\n".repeat(120));
    // One more than a whole number of lines, so each block ends one byte further into its line.
    let archive = dir.pipe("--block-size 97", content.as_bytes()).succeeds();
    assert_eq!(dir.pipe("-d", &archive).succeeds(), content.as_bytes());
    assert_eq!(dir.pipe("-d --range 678..680", &archive).succeeds(), b"\r\n");
}

#[test]
fn crlf_costs_at_most_a_hundredth_more_than_lf() {
    let (dir, lf) = (Sandbox::new(), lines(30_000));
    for plan in ["", "-1 --prior none", "--plan wide --lanes 3"] {
        let [lf, crlf] = [lf.clone(), lf.replace('\n', "\r\n")]
            .map(|text| dir.pipe(plan, text.as_bytes()).succeeds().len());
        assert!(crlf * 100 <= lf * 101, "{crlf} against {lf} with {plan:?}");
    }
}
