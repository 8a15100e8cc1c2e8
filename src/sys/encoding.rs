//! Text files as editors save them: UTF-8, or UTF-16 with a byte-order mark, and any line ends.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16Little,
    Utf16Big,
}

/// Where the bytes stop being text, and why.
#[derive(Debug)]
pub struct NotText {
    /// Counted from 0.
    pub line: usize,
    pub cause: &'static str,
}

impl NotText {
    fn after(good: &str, cause: &'static str) -> NotText {
        NotText { line: lines(good).filter(|line| line.ends_with(['\n', '\r'])).count(), cause }
    }
}

/// Each line with its own end: LF, CRLF, a lone CR, or the CR CR LF of a file converted twice.
pub fn lines(mut text: &str) -> impl Iterator<Item = &str> + Clone {
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let at = bytes.iter().position(|&byte| byte == b'\n' || byte == b'\r').unwrap_or(bytes.len());
        let end = match bytes[at..] {
            [b'\r', b'\r', b'\n', ..] => 3,
            [b'\r', b'\n', ..] => 2,
            [] => 0,
            _ => 1,
        };
        let line;
        (line, text) = text.split_at(at + end);
        Some(line).filter(|line| !line.is_empty())
    })
}

pub fn without_end(line: &str) -> &str {
    line.trim_end_matches(['\n', '\r'])
}

/// The line end for new lines in `text`: that of its first line.
pub fn line_end(text: &str) -> &str {
    let first = lines(text).next().map(|line| &line[without_end(line).len()..]);
    first.filter(|end| !end.is_empty()).unwrap_or("\n")
}

/// `text` with every line ended by `end`.
pub fn with_line_ends(text: &str, end: &str) -> String {
    lines(text).flat_map(|line| [without_end(line), end]).collect()
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, NotText> {
    const BROKEN: &str = "this is broken UTF-16";
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for c in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(c.map_err(|_| NotText::after(&text, BROKEN))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(NotText::after(&text, BROKEN)) }
}

fn from_utf8(bytes: &[u8]) -> Result<String, NotText> {
    // Latin-1 is not guessed: the same bytes are other letters in every other code page.
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        NotText::after(&String::from_utf8_lossy(&bytes[..error.valid_up_to()]), "this is not UTF-8")
    })
}

impl Encoding {
    pub fn decode(bytes: &[u8]) -> Result<(Encoding, String), NotText> {
        let (encoding, text) = match bytes {
            [0xef, 0xbb, 0xbf, rest @ ..] => (Encoding::Utf8WithBom, from_utf8(rest)?),
            [0xff, 0xfe, rest @ ..] => (Encoding::Utf16Little, from_utf16(rest, u16::from_le_bytes)?),
            [0xfe, 0xff, rest @ ..] => (Encoding::Utf16Big, from_utf16(rest, u16::from_be_bytes)?),
            _ => (Encoding::Utf8, from_utf8(bytes)?),
        };
        match text.find('\0') {
            Some(at) => Err(NotText::after(&text[..at], "this is not text (it holds a NUL byte)")),
            None => Ok((encoding, text)),
        }
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        let utf16 = |bytes: fn(u16) -> [u8; 2]| {
            [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(bytes).collect()
        };
        match self {
            Encoding::Utf8 => text.into(),
            Encoding::Utf8WithBom => format!("\u{feff}{text}").into_bytes(),
            Encoding::Utf16Little => utf16(u16::to_le_bytes),
            Encoding::Utf16Big => utf16(u16::to_be_bytes),
        }
    }
}
