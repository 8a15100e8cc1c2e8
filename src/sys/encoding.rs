//! Decodes text files as editors save them, and keeps their line ends.

use std::path::Path;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::error::failure;

/// How a file was saved. An edit keeps it, since git may insist on it (`working-tree-encoding`).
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
    /// Returns the error to show for the file at `path`.
    pub fn in_file(&self, path: &Path) -> anyhow::Error {
        failure(
            format!("{}: line {}: {}", path.display(), self.line + 1, self.cause),
            "save the file as UTF-8",
        )
    }
}

impl Encoding {
    /// Decodes UTF-8, or UTF-16 that has a byte-order mark. Anything else is refused, since saving it would
    /// lose bytes. Latin-1 is not guessed: the same bytes are other letters in every other code page.
    pub fn decode(bytes: &[u8]) -> Result<(Encoding, String), NotText> {
        let (text, found, is_malformed) = UTF_8.decode(bytes);
        let refuse = |culprit: char, cause| {
            Err(NotText { line: lines(&text).take_while(|line| !line.contains(culprit)).count(), cause })
        };
        match found {
            _ if is_malformed && found == UTF_8 => refuse(char::REPLACEMENT_CHARACTER, "this is not UTF-8"),
            _ if is_malformed => refuse(char::REPLACEMENT_CHARACTER, "this is broken UTF-16"),
            _ if text.contains('\0') => refuse('\0', "this is not text (it contains a NUL byte)"),
            _ if found == UTF_16LE => Ok((Encoding::Utf16Little, text.into_owned())),
            _ if found == UTF_16BE => Ok((Encoding::Utf16Big, text.into_owned())),
            // Only the byte-order mark is missing from the text.
            _ if text.len() < bytes.len() => Ok((Encoding::Utf8WithBom, text.into_owned())),
            _ => Ok((Encoding::Utf8, text.into_owned())),
        }
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        let marked = format!("\u{feff}{text}");
        match self {
            Encoding::Utf8 => text.into(),
            Encoding::Utf8WithBom => marked.into(),
            Encoding::Utf16Little => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Big => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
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
