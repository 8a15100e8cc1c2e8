//! Combines a project's toolchains into one proposal, and decides which of its keys a config lacks.

use std::{collections::BTreeMap, path::Path};

use anyhow::Result;
use toml::Table;
use toml_edit::Value;

use super::checkout::{self, Checkout};
use super::toolchain::{self, EVERY_FILE, Toolchain};
use super::{node, python};
use crate::sys::git::Git;

/// Projects for which only a check is known.
const CHECK_BY_FILE: [(&str, &str); 5] = [
    ("pom.xml", "mvn -q test"),
    ("gradlew", "./gradlew test"),
    ("mix.exs", "mix test"),
    ("Package.swift", "swift test"),
    ("build.zig", "zig build test"),
];
const TASK_RUNNERS: [(&[&str], &str); 2] =
    [(&["GNUmakefile", "makefile", "Makefile"], "make"), (&["justfile", "Justfile", ".justfile"], "just")];

/// Config keys for a project, guessed from its manifests.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Proposal {
    pub setup: Option<String>,
    pub check: Option<String>,
    pub keep: Vec<String>,
    pub setup_inputs: Vec<String>,
    /// The files that it was made from.
    pub from: Vec<String>,
}

/// Proposes from the tracked files. If those show no project, it may be one that is not yet committed.
/// A project with no committed lock file resolves versions afresh in each `setup`, and that lock file lands only if
/// the agent changes or adds it.
pub fn propose_for(dir: &Path) -> Result<Proposal> {
    let read = |path: &str| checkout::read_manifest(&dir.join(path));
    let git = Git::at(dir).read_only()?;
    let mut checkout = Checkout { tracked: git.run_z(&["ls-files", "-z"])?, read: &read };
    let proposal = propose(&checkout);
    if !proposal.from.is_empty() {
        return Ok(proposal);
    }
    checkout.tracked.extend(git.run_z(&["ls-files", "-z", "--others", "--exclude-standard"])?);
    Ok(propose(&checkout))
}

pub(super) fn propose(checkout: &Checkout) -> Proposal {
    let mut toolchains = toolchains_at_top(checkout);
    if toolchains.is_empty() {
        toolchains = toolchains_below(checkout);
    }
    let mut proposal = Proposal {
        setup: in_sequence(toolchains.iter().flat_map(|it| it.setup.clone())),
        check: in_sequence(toolchains.iter().filter_map(|it| it.test.clone())),
        keep: toolchains.iter().flat_map(|it| it.keep.clone()).collect(),
        setup_inputs: toolchains.iter().flat_map(|it| it.setup_inputs.clone()).collect(),
        from: toolchains.iter().map(|it| it.from.clone()).collect(),
    };
    if proposal.setup_inputs.iter().any(|input| input == EVERY_FILE) {
        proposal.setup_inputs = vec![EVERY_FILE.to_owned()];
    }
    let mut target = task_runner(checkout, "test");
    // A `check` target often only lints, so it is the last resort.
    if target.is_none() && proposal.check.is_none() {
        target = task_runner(checkout, "check");
    }
    if let Some((file, command)) = target {
        let prefix: String = toolchains.iter().map(|it| it.run_prefix).collect();
        proposal.check = Some(prefix + &command);
        proposal.from.push(file.to_owned());
    }
    proposal
}

fn toolchains_at_top(checkout: &Checkout) -> Vec<Toolchain> {
    let detectors = [toolchain::cargo, node::detect, toolchain::go, python::detect, check_only];
    detectors.iter().filter_map(|detect| detect(checkout)).collect()
}

/// Finds projects such as `backend/` and `frontend/`. One without tests is more likely documentation.
fn toolchains_below(checkout: &Checkout) -> Vec<Toolchain> {
    let mut tracked_by_dir: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (dir, path) in checkout.tracked.iter().filter_map(|path| path.split_once('/')) {
        tracked_by_dir.entry(dir).or_default().push(path.to_owned());
    }
    let mut found = Vec::new();
    for (dir, tracked) in tracked_by_dir.into_iter().filter(|(dir, _)| checkout::is_plain_path(dir)) {
        let read = |path: &str| (checkout.read)(&format!("{dir}/{path}"));
        let toolchains = toolchains_at_top(&Checkout { tracked, read: &read });
        found.extend(toolchains.into_iter().filter(|it| it.test.is_some()).map(|it| it.within(dir)));
    }
    found
}

fn in_sequence(commands: impl Iterator<Item = String>) -> Option<String> {
    commands.reduce(|first, second| format!("{first} && {second}"))
}

fn check_only(checkout: &Checkout) -> Option<Toolchain> {
    let (from, test) = CHECK_BY_FILE.into_iter().find(|(file, _)| checkout.tracks(file))?;
    Some(Toolchain { from: from.to_owned(), test: Some(test.to_owned()), ..Toolchain::default() })
}

/// Returns the Makefile or justfile that has this target, and the command that runs it.
fn task_runner(checkout: &Checkout, target: &str) -> Option<(&'static str, String)> {
    let defines_target = |line: &str| {
        let Some((head, rest)) = line.split_once(':') else { return false };
        head.trim_start_matches('@').split(' ').next() == Some(target) && !rest.starts_with('=')
    };
    TASK_RUNNERS.into_iter().find_map(|(names, tool)| {
        let file = checkout.first_tracked(names)?;
        checkout.text(file).lines().any(defines_target).then(|| (file, format!("{tool} {target}")))
    })
}

impl Proposal {
    /// Returns the proposed keys that are not among the `existing` ones, and that fit those.
    pub fn missing_from(&self, existing: &Table) -> Vec<(&'static str, Value)> {
        let list = |globs: &[String]| (!globs.is_empty()).then(|| Value::from_iter(globs));
        let mut keys = vec![
            ("setup", self.setup.as_ref().map(Value::from)),
            ("check", self.check.as_ref().map(Value::from)),
        ];
        // Another setup may read other files, and may not bear a second run in one worktree.
        if existing.get("setup").is_none_or(|setup| setup.as_str() == self.setup.as_deref()) {
            keys.push(("keep", list(&self.keep)));
            keys.push(("setup_inputs", list(&self.setup_inputs)));
        }
        let missing = keys.into_iter().filter(|(key, _)| !existing.contains_key(*key));
        missing.filter_map(|(key, value)| Some((key, value?))).collect()
    }
}
