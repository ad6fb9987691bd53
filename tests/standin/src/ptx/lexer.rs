//! Splits PTX text into words and punctuation, without comments or line directives.

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub line: u32,
}

pub fn tokens(source: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = source;
    let mut line = 1;
    while let Some(first) = rest.chars().next() {
        let through = |end: &str| rest[1..].find(end).map_or(rest.len(), |at| 1 + at + end.len());
        let word = &rest[..word_length(rest)];
        let (length, keep) = if rest.starts_with("//") || word == ".loc" || word == ".file" {
            (through("\n"), false)
        } else if rest.starts_with("/*") {
            (through("*/"), false)
        } else if first == '"' {
            (through("\""), true)
        } else {
            (word.len().max(first.len_utf8()), !first.is_whitespace())
        };
        let (text, tail) = rest.split_at(length);
        if keep {
            tokens.push(Token { text, line });
        }
        line += text.matches('\n').count() as u32;
        rest = tail;
    }
    tokens
}

fn word_length(text: &str) -> usize {
    let mut rest = text.as_bytes();
    loop {
        rest = match rest {
            [b':', b':', tail @ ..] => tail,
            [byte, tail @ ..] if byte.is_ascii_alphanumeric() || b"_$%.".contains(byte) => tail,
            _ => return text.len() - rest.len(),
        };
    }
}

/// The value of an unsigned integer literal, or the bits of an `f32` one.
pub fn number(text: &str) -> Option<u64> {
    let digits = text.strip_suffix('U').unwrap_or(text);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'f' | b'F', ..] if digits.len() == 10 => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    u64::from_str_radix(digits, radix).ok()
}
