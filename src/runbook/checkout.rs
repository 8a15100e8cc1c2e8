//! Lists and reads the files of a checkout.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::locate;
use crate::sys::encoding::{self, Encoding};
use crate::sys::{files, git::Git, text};

const MAX_BYTES: u64 = 1 << 20;

pub struct Checkout {
    pub top: PathBuf,
    /// Relative to `top`.
    pub paths: Vec<String>,
}

impl Checkout {
    pub fn list(top: &Path) -> Result<Checkout> {
        let paths = Git::at(top).run_z(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
        Ok(Checkout { top: top.to_owned(), paths })
    }

    /// Adds the files in `dir` and at the top, because people often keep their loop out of git.
    pub fn with_files_in(mut self, dir: &str) -> Result<Checkout> {
        for dir in [dir, ""] {
            self.paths
                .extend(files::names_in(&self.top.join(dir))?.iter().map(|name| format!("{dir}{name}")));
        }
        self.paths
            .retain(|path| text::sanitize_line(path) == *path && locate::split(path).1 != locate::RUNBOOK);
        self.paths.sort();
        self.paths.dedup();
        Ok(self)
    }

    pub fn exists(&self, path: &str) -> bool {
        self.top.join(path).exists()
    }

    /// Reads a text file in any encoding and with any line ends.
    pub fn read(&self, path: &str) -> Result<String> {
        let bytes =
            files::read_up_to(&self.top.join(path), MAX_BYTES).context(format!("cannot read {path}"))?;
        let content = match Encoding::decode(&bytes) {
            Ok((_, content)) => content,
            Err(not_text) if bytes.contains(&0) => return Err(not_text.in_file(Path::new(path))),
            // The file is never written back, so a few lost letters do no harm.
            Err(_) => String::from_utf8_lossy(&bytes).into_owned(),
        };
        Ok(text::sanitize(&encoding::with_line_ends(&content, "\n")))
    }
}
