//! Proposes and writes the config for `crank init`.

use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, value};

use super::load;
use crate::sys::{encoding, files};

/// Commands for a kind of project, guessed from the files at its top.
#[derive(Debug, PartialEq, Eq)]
pub struct Proposal {
    pub check: String,
    /// What a fresh worktree needs before the check can run.
    pub setup: Option<String>,
    pub from: &'static str,
}

pub fn propose(checkout: &Path) -> Option<Proposal> {
    let has = |name: &str| checkout.join(name).exists();
    let read = |name: &str| files::read_text(&checkout.join(name)).ok().flatten().unwrap_or_default();
    let plain =
        |from, check: &str| has(from).then(|| Proposal { check: check.to_owned(), setup: None, from });
    let target = |from, tool: &str| {
        let recipes = read(from);
        let has_target = |name: &&str| recipes.lines().any(|line| line.starts_with(&format!("{name}:")));
        let name = ["test", "check"].into_iter().find(has_target)?;
        plain(from, &format!("{tool} {name}"))
    };
    let node = || {
        let package: serde_json::Value = serde_json::from_str(&read("package.json")).ok()?;
        // `npm init` writes a test script that only fails.
        package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))?;
        let managers = [
            ("pnpm-lock.yaml", "pnpm test", "pnpm install --frozen-lockfile"),
            ("yarn.lock", "yarn test", "yarn install --frozen-lockfile"),
            ("bun.lock", "bun run test", "bun install --frozen-lockfile"),
            ("package-lock.json", "npm test", "npm ci"),
            ("package.json", "npm test", "npm install --no-package-lock"),
        ];
        let (_, check, setup) = managers.into_iter().find(|(lock_file, ..)| has(lock_file))?;
        Some(Proposal { check: check.to_owned(), setup: Some(setup.to_owned()), from: "package.json" })
    };
    let by_file = [
        ("go.mod", "go test ./..."),
        ("uv.lock", "uv run pytest"),
        ("pyproject.toml", "python3 -m pytest"),
        ("pytest.ini", "python3 -m pytest"),
        ("pom.xml", "mvn -q test"),
        ("gradlew", "./gradlew test"),
        ("mix.exs", "mix test"),
        ("Package.swift", "swift test"),
        ("build.zig", "zig build test"),
    ];
    plain("Cargo.toml", "cargo test")
        .or_else(node)
        .or_else(|| target("Makefile", "make"))
        .or_else(|| target("justfile", "just"))
        .or_else(|| by_file.into_iter().find_map(|(from, check)| plain(from, check)))
}

/// Adds the keys that the file lacks, and keeps everything else.
pub fn add_missing(path: &Path, keys: &[(&str, &str)]) -> Result<()> {
    let (saved_as, old) = load::source(path)?;
    let mut document: DocumentMut = encoding::with_line_ends(&old, "\n")
        .parse()
        .with_context(|| format!("cannot read {}", path.display()))?;
    let missing: Vec<_> = keys.iter().filter(|(key, _)| !document.contains_key(key)).collect();
    for (key, text) in &missing {
        document[key] = value(*text);
    }
    let new = encoding::with_line_ends(&document.to_string(), encoding::line_end(&old));
    if missing.is_empty() { Ok(()) } else { files::write_document(path, &saved_as.encode(&new)) }
}
