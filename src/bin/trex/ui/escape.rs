//! Makes names and messages safe to print, whatever bytes they hold.

use std::fmt::Write;
use std::path::Path;

/// A path as one line that is safe on a terminal, and that no other path would print as.
pub fn escaped(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        if cfg!(windows) {
            text += &printable(chunk.valid());
        } else {
            text += &printable(&chunk.valid().replace('\\', r"\\"));
        }
        for byte in chunk.invalid() {
            let _ = write!(text, r"\x{byte:02x}");
        }
    }
    text
}

/// `value` as one line that is safe on a terminal. JSON itself escapes only the first 32 controls.
pub fn json_line(value: &serde_json::Value) -> String {
    let mut line = String::new();
    for letter in value.to_string().chars() {
        if needs_escape(letter) {
            let _ = write!(line, r"\u{:04x}", u32::from(letter));
        } else {
            line.push(letter);
        }
    }
    line
}

fn needs_escape(letter: char) -> bool {
    let reorders_text = matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_barred_from_xml = matches!(letter, '\u{fffe}' | '\u{ffff}');
    letter.is_control() || reorders_text || is_barred_from_xml
}

/// `text` as one line that is safe on a terminal.
pub fn printable(text: &str) -> String {
    let mut line = String::new();
    for letter in text.chars() {
        if needs_escape(letter) {
            line.extend(letter.escape_default());
        } else {
            line.push(letter);
        }
    }
    line
}
