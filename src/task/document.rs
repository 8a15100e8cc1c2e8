//! A task file as lines, which can be written back in its own encoding and line ends.

use super::{Problem, frontmatter::Frontmatter};

pub const MAX_FILE_BYTES: u64 = 1024 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16Little,
    Utf16Big,
}

#[derive(Clone, Debug)]
pub struct Document {
    encoding: Encoding,
    /// Each with its own line end.
    pub(super) lines: Vec<String>,
}

pub(super) fn without_end(line: &str) -> &str {
    line.trim_end_matches(['\n', '\r'])
}

fn split_lines(text: &str) -> Vec<String> {
    let end = if text.contains('\n') { '\n' } else { '\r' };
    text.split_inclusive(end).map(str::to_owned).collect()
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Problem> {
    let (pairs, odd) = bytes.as_chunks();
    let text = String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok();
    text.filter(|_| odd.is_empty())
        .ok_or_else(|| Problem::whole_file("broken UTF-16; save the file as UTF-8"))
}

fn from_utf8(bytes: &[u8]) -> Result<String, Problem> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        let line = bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
        Problem::at(line, "this is not UTF-8; save the file as UTF-8")
    })
}

impl Document {
    pub fn decode(bytes: &[u8]) -> Result<Document, Problem> {
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(Problem::whole_file("the file is larger than 1 MiB; move the bulk to another file"));
        }
        let (encoding, text) = match bytes {
            [0xef, 0xbb, 0xbf, rest @ ..] => (Encoding::Utf8WithBom, from_utf8(rest)?),
            [0xff, 0xfe, rest @ ..] => (Encoding::Utf16Little, from_utf16(rest, u16::from_le_bytes)?),
            [0xfe, 0xff, rest @ ..] => (Encoding::Utf16Big, from_utf16(rest, u16::from_be_bytes)?),
            _ => (Encoding::Utf8, from_utf8(bytes)?),
        };
        let lines = split_lines(&text);
        if let Some(index) = lines.iter().position(|line| line.contains('\0')) {
            return Err(Problem::at(index, "this is not text (it holds a NUL byte); save the file as UTF-8"));
        }
        Ok(Document { encoding, lines })
    }

    pub fn encode(&self) -> Vec<u8> {
        let text = self.text();
        let utf16 = |bytes: fn(u16) -> [u8; 2]| {
            [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(bytes).collect()
        };
        match self.encoding {
            Encoding::Utf8 => text.into_bytes(),
            Encoding::Utf8WithBom => format!("\u{feff}{text}").into_bytes(),
            Encoding::Utf16Little => utf16(u16::to_le_bytes),
            Encoding::Utf16Big => utf16(u16::to_be_bytes),
        }
    }

    pub fn text(&self) -> String {
        self.lines.concat()
    }

    /// Everything after the frontmatter, byte for byte.
    pub fn body(&self) -> String {
        let start = Frontmatter::of(self).map_or(0, |frontmatter| frontmatter.body_start());
        self.lines[start..].concat()
    }

    /// The line end for new lines: that of the first line.
    pub(super) fn line_end(&self) -> &str {
        let first = self.lines.first().map(|line| &line[without_end(line).len()..]);
        first.filter(|end| !end.is_empty()).unwrap_or("\n")
    }
}
