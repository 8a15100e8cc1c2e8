//! Reads a file of JSON lines in bounded memory, however long it or one of its lines is.

use std::io::{self, BufRead, BufReader, Read, Seek};
use std::{fs::File, path::Path};

use serde_json::Value;

use crate::sys::files;

/// Agents shorten a command's output far below this. A longer line mostly holds an image.
const MAX_LINE_BYTES: u64 = 2 * 1024 * 1024;

#[derive(Debug, PartialEq)]
pub enum Line {
    /// It is null if the line is damaged.
    Json(Value),
    TooLong {
        bytes: u64,
    },
}

pub struct Lines {
    reader: BufReader<File>,
    /// The end of the last whole line.
    pub offset: u64,
}

impl Lines {
    pub fn open(path: &Path, offset: u64) -> io::Result<Lines> {
        let (mut file, _) = files::open_regular(path)?;
        file.seek(io::SeekFrom::Start(offset))?;
        Ok(Lines { reader: BufReader::new(file), offset })
    }

    /// Returns `None` at the end, and at a line that is still being written.
    pub fn read(&mut self) -> io::Result<Option<Line>> {
        let mut piece = Vec::new();
        let mut bytes = 0;
        while piece.last() != Some(&b'\n') {
            piece.clear();
            match self.reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut piece)? {
                0 => return Ok(None),
                read => bytes += read as u64,
            }
        }
        self.offset += bytes;
        if bytes > MAX_LINE_BYTES {
            return Ok(Some(Line::TooLong { bytes }));
        }
        Ok(Some(Line::Json(serde_json::from_slice(&piece).unwrap_or_default())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_or_damaged_line_hides_no_other_and_half_a_line_waits() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let whole = format!("1\n{}\n{{\n2\n", "7".repeat(2 * MAX_LINE_BYTES as usize));
        std::fs::write(&file, format!("{whole}3")).unwrap();
        let mut lines = Lines::open(file.path(), 0).unwrap();
        let found: Vec<Line> = std::iter::from_fn(|| lines.read().unwrap()).collect();
        let long = Line::TooLong { bytes: 2 * MAX_LINE_BYTES + 1 };
        assert_eq!(found, [Line::Json(1.into()), long, Line::Json(Value::Null), Line::Json(2.into())]);
        assert_eq!(lines.offset, whole.len() as u64);
    }
}
