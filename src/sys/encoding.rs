//! Decodes text files as editors save them, and keeps their line ends.

/// How a file is written back: always as UTF-8, with a byte-order mark if it had one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf8WithBom,
}

/// Where the bytes stop being text, and why.
#[derive(Debug)]
pub struct NotText {
    /// Counted from 0.
    pub line: usize,
    pub cause: &'static str,
}

impl Encoding {
    /// Decodes UTF-8, or UTF-16 that has a byte-order mark. Anything else is refused, since saving it would
    /// lose bytes. Latin-1 is not guessed: the same bytes are other letters in every other code page.
    pub fn decode(bytes: &[u8]) -> Result<(Encoding, String), NotText> {
        let (text, found, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let (culprit, cause) = if is_malformed && found == encoding_rs::UTF_8 {
            (char::REPLACEMENT_CHARACTER, "this is not UTF-8")
        } else if is_malformed {
            (char::REPLACEMENT_CHARACTER, "this is broken UTF-16")
        } else if text.contains('\0') {
            ('\0', "this is not text (it holds a NUL byte)")
        } else {
            let has_bom = encoding_rs::Encoding::for_bom(bytes).is_some();
            return Ok((if has_bom { Encoding::Utf8WithBom } else { Encoding::Utf8 }, text.into_owned()));
        };
        Err(NotText { line: lines(&text).take_while(|line| !line.contains(culprit)).count(), cause })
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Encoding::Utf8 => text.into(),
            Encoding::Utf8WithBom => format!("\u{feff}{text}").into_bytes(),
        }
    }
}

/// Splits into lines, each with its end: LF, CRLF, a lone CR, or the CR CR LF of a file converted twice.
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

/// Returns the line end for new lines in `text`, which is that of its first line.
pub fn line_end(text: &str) -> &str {
    let first = lines(text).next().map(|line| &line[without_end(line).len()..]);
    first.filter(|end| !end.is_empty()).unwrap_or("\n")
}

pub fn with_line_ends(text: &str, end: &str) -> String {
    lines(text).flat_map(|line| [without_end(line), end]).collect()
}

/// Returns `text` in each form that opens, with the encoding that an edit saves it in.
#[cfg(test)]
pub fn every_form(text: &str) -> [(Vec<u8>, Encoding); 4] {
    let marked = format!("\u{feff}{text}");
    [
        (text.into(), Encoding::Utf8),
        (marked.clone().into(), Encoding::Utf8WithBom),
        (marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), Encoding::Utf8WithBom),
        (marked.encode_utf16().flat_map(u16::to_be_bytes).collect(), Encoding::Utf8WithBom),
    ]
}
