mod editing;
mod folder;
mod properties;
mod reading;

use std::fs;

use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use super::*;
use crate::sys::encoding::Encoding;

const ENCODINGS: &[Encoding] =
    &[Encoding::Utf8, Encoding::Utf8WithBom, Encoding::Utf16Little, Encoding::Utf16Big];

/// Returns a config that generates the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() }
}

pub fn empty_folder() -> (TempDir, Folder) {
    let dir = tempfile::tempdir().unwrap();
    let folder = Folder::new(dir.path(), dir.path().join("lock"));
    fs::create_dir(folder.dir()).unwrap();
    (dir, folder)
}

fn fenced(frontmatter: &str) -> String {
    format!("---\n{frontmatter}\n---\n")
}

/// Parses a task and clears its fingerprint, so that two spellings of one task are equal.
fn meaning(bytes: impl AsRef<[u8]>) -> Result<Task, Problem> {
    parse("id", bytes.as_ref()).map(|task| Task { fingerprint: Fingerprint::default(), ..task })
}
