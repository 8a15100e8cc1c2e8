//! A script that works with one release works with every later one.
//!
//! Each file in tests/fixtures/promises/ lists what scripts may rely on, one fact a line. Lines are only
//! ever added. Each test finds out from the built programs which facts hold, and compares.

mod commands;
mod config;
mod exit_codes;
mod json;
mod tmux;
mod variables;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

type Facts = BTreeSet<String>;

fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn listing_path(name: &str) -> PathBuf {
    project_file(&format!("tests/fixtures/promises/{name}.txt"))
}

fn listed(name: &str) -> Facts {
    let text = fs::read_to_string(listing_path(name)).unwrap();
    assert!(text.lines().is_sorted(), "{name}.txt is not in order: use `LC_ALL=C sort`");
    text.lines().map(str::to_owned).collect()
}

fn lines<'f>(facts: impl Iterator<Item = &'f String>) -> String {
    facts.map(|fact| format!("{fact}\n")).collect()
}

/// Fails if a listed fact was not observed, or an observed one is not listed.
#[track_caller]
fn assert_matches_listing(name: &str, observed: &Facts) {
    let listed = listed(name);
    let broken = lines(listed.difference(observed));
    let new = lines(observed.difference(&listed));
    assert!(
        broken.is_empty(),
        "a release has promised these lines of {name}.txt, and they no longer hold:\n{broken}\n\
         Observed, and not listed:\n{new}"
    );
    if std::env::var_os("UPDATE_PROMISES").is_some() {
        fs::write(listing_path(name), lines(listed.union(observed))).unwrap();
        return;
    }
    assert!(
        new.is_empty(),
        "{name}.txt lacks these lines. To promise them for good, run \
         `UPDATE_PROMISES=1 cargo test promises`:\n{new}"
    );
}

/// Every match of a pattern in the manual. Nothing can ask a program what it would read, so the manual
/// stands in when a test looks for names that its listing lacks.
fn names_in_the_manual(pattern: &str) -> Facts {
    let pattern = regex_lite::Regex::new(pattern).unwrap();
    let docs = fs::read_dir(project_file("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut names = Facts::new();
    for page in docs.chain([project_file("README.md"), project_file("tpm-install.md")]) {
        if page.is_file() {
            let text = fs::read_to_string(page).unwrap();
            names.extend(pattern.find_iter(&text).map(|name| name.as_str().to_owned()));
        }
    }
    names
}

/// The text between `start` and the next `end`.
fn between<'t>(text: &'t str, start: &str, end: &str) -> Option<&'t str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}
