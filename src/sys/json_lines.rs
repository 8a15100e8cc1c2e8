//! Reads a file of JSON lines in bounded memory, however long it or one of its lines is.

use std::io::{self, BufRead, BufReader, Read, Seek};
use std::{fs::File, path::Path};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use super::files;

/// Neither crank nor an agent writes a line as long, unless it holds an image.
pub const MAX_LINE_BYTES: u64 = 8 * 1024 * 1024;

#[derive(Debug, PartialEq)]
pub enum Line<T> {
    Json(T),
    Damaged,
    TooLong { bytes: u64 },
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
    pub fn read<T: DeserializeOwned>(&mut self) -> io::Result<Option<Line<T>>> {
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
        Ok(Some(serde_json::from_slice(&piece).map_or(Line::Damaged, Line::Json)))
    }
}

/// Calls `each` with the whole lines from `offset` on, and moves `offset` past them, until that returns `false`.
/// It skips those that are damaged or too long. A missing file has none.
pub fn for_each<T: DeserializeOwned>(
    path: &Path,
    offset: &mut u64,
    mut each: impl FnMut(T) -> Result<bool>,
) -> Result<()> {
    let failed = || files::cannot("read", path);
    let Some(mut lines) = files::optional(Lines::open(path, *offset)).with_context(failed)? else {
        return Ok(());
    };
    while let Some(line) = lines.read().with_context(failed)? {
        *offset = lines.offset;
        if let Line::Json(value) = line
            && !each(value)?
        {
            break;
        }
    }
    Ok(())
}

/// Like [`for_each`], and returns all of them.
pub fn read<T: DeserializeOwned>(path: &Path, offset: &mut u64) -> Result<Vec<T>> {
    let mut values = Vec::new();
    for_each(path, offset, |value| {
        values.push(value);
        Ok(true)
    })?;
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_or_damaged_line_hides_no_other_and_half_a_line_waits() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let whole = format!("1\n{}2\n{{\n3\n", " ".repeat(MAX_LINE_BYTES as usize));
        std::fs::write(&file, format!("{whole}4")).unwrap();
        let mut lines = Lines::open(file.path(), 0).unwrap();
        let found: Vec<Line<u32>> = std::iter::from_fn(|| lines.read().unwrap()).collect();
        let long = Line::TooLong { bytes: MAX_LINE_BYTES + 2 };
        assert_eq!(found, [Line::Json(1), long, Line::Damaged, Line::Json(3)]);
        assert_eq!(lines.offset, whole.len() as u64);
    }

    #[test]
    fn half_a_line_does_not_swallow_the_next() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log");
        std::fs::write(&path, "1\n{\"torn").unwrap();
        let mut offset = 0;
        assert_eq!(read::<u32>(&path, &mut offset).unwrap(), [1]);
        files::append_json(&path, &2).unwrap();
        assert_eq!(read::<u32>(&path, &mut offset).unwrap(), [2]);
    }
}
