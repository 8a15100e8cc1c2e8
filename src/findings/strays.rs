//! Finds files that were probably not meant to land: huge, numerous, left over, emptied or out of place.

use std::collections::BTreeMap;

use super::change::{Change, Content, File, MAX_FILE_SIZE, MAX_TOTAL_SIZE, MIB};
use super::{hold, paths, remark};
use crate::run::Finding;
use crate::sys::pattern::{Pattern, pattern};
use crate::sys::text::{pluralize, truncate};
use crate::sys::{git::EntryKind, glob::Glob};
use crate::task::FOLDER_NAME;
use crate::words::FindingKind::Files;

const MAX_NEW_FILES: usize = 500;

const LEFTOVER_DIRECTORIES: &str =
    "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .venv .nyc_output .gradle";
const LEFTOVER_EXTENSIONS: &str = "orig rej bak swp swo swn pyc pyo stackdump";
const LEFTOVER_NAMES: &str = "nohup.out .DS_Store Thumbs.db .coverage npm-debug.log yarn-error.log";
static LEFTOVER_PATTERN: Pattern =
    pattern(r"^(.+~|#.+#|\.#.+|hs_err_pid\d+\.log|.+_(BACKUP|BASE|LOCAL|REMOTE)_\d+(\.\w+)?|.+\.snap\.new)$");
static CORE_DUMP: Pattern = pattern(r"^core(\.\d+)?$");

pub fn findings(changes: &[Change], touches: &[String]) -> Vec<Finding> {
    let causes = [too_large, leftover, link_that_leaves, emptied, missing];
    let mut findings: Vec<Finding> = changes.iter().filter_map(not_examined).collect();
    for change in changes {
        let Some(new) =
            change.new.as_ref().filter(|new| leftover_directory(&new.path).is_none() || change.old.is_some())
        else {
            continue;
        };
        findings.extend(
            causes.iter().filter_map(|cause| cause(change, new)).map(|it| hold(Files, &new.path, it)),
        );
    }
    findings.extend(leftover_directories(changes));
    findings.extend(too_many(changes));
    findings.extend(over_budget(changes));
    findings.extend(outside(changes, touches));
    findings
}

pub fn large_files(changes: &[Change]) -> Vec<Finding> {
    changes
        .iter()
        .filter_map(|change| Some(hold(Files, change.path(), too_large(change, change.new.as_ref()?)?)))
        .collect()
}

fn too_large(change: &Change, new: &File) -> Option<String> {
    let size =
        format!("{:.1} MiB, over the limit of {} MiB", new.size as f64 / MIB as f64, MAX_FILE_SIZE / MIB);
    match &change.old {
        _ if new.size <= MAX_FILE_SIZE => None,
        None => Some(format!("it is new and has {size}")),
        Some(old) => (old.size <= MAX_FILE_SIZE).then(|| format!("it grows to {size}")),
    }
}

fn is_leftover(file: &File) -> bool {
    let name = paths::name(&file.path);
    let is_named_so = paths::is_among(name, LEFTOVER_NAMES)
        || paths::is_among(paths::extension(name), LEFTOVER_EXTENSIONS)
        || LEFTOVER_PATTERN.is_match(name);
    // A script or a submodule may well be called `core`.
    let is_dump = CORE_DUMP.is_match(name) && file.kind == EntryKind::File && file.text().is_empty();
    (is_named_so || is_dump) && !paths::is_fixture(&file.path)
}

fn leftover(change: &Change, new: &File) -> Option<String> {
    let is_new = is_leftover(new) && !change.old.as_ref().is_some_and(is_leftover);
    is_new.then(|| "it is new, and looks like a leftover from a tool".into())
}

fn link_that_leaves(change: &Change, new: &File) -> Option<String> {
    let leaves = |file: &File| {
        let target = paths::resolve(paths::parent(&file.path), file.text());
        file.kind == EntryKind::Link && target.is_none_or(|target| target.split('/').next() == Some(".git"))
    };
    let is_new = leaves(new) && !change.old.as_ref().is_some_and(|old| old.id == new.id && leaves(old));
    is_new.then(|| format!("it is a link to {}, outside the repository", truncate(new.text(), 120)))
}

fn emptied(change: &Change, new: &File) -> Option<String> {
    let old = change.old.as_ref().filter(|old| old.size > 0 && old.content != Content::Zeros)?;
    let now = match new.content {
        Content::Zeros => "nothing but NUL bytes",
        Content::Text(_) if new.size == 0 => "empty",
        _ => return None,
    };
    Some(format!(
        "it had {}, and is now {now}",
        pluralize(usize::try_from(old.size).unwrap_or(usize::MAX), "byte")
    ))
}

fn missing(_: &Change, new: &File) -> Option<String> {
    (new.content == Content::Missing).then(|| "git does not have its content".into())
}

fn not_examined(change: &Change) -> Option<Finding> {
    let (old, new) = change.old.as_ref().zip(change.new.as_ref())?;
    let is_unread = old.id != new.id && old.content == Content::TooLarge && new.content == Content::TooLarge;
    is_unread.then(|| remark(Files, &new.path, "it has changed, and is too large to be examined"))
}

fn over_budget(changes: &[Change]) -> Option<Finding> {
    let is_unread =
        |it: &&Change| it.old.iter().chain(&it.new).any(|file| file.content == Content::OverBudget);
    let unread: Vec<&Change> = changes.iter().filter(is_unread).collect();
    let count = pluralize(unread.len(), "file");
    let message = format!(
        "the change is larger than {} MiB, so crank did not examine {count}, starting with this one",
        MAX_TOTAL_SIZE / MIB
    );
    Some(hold(Files, unread.first()?.path(), message))
}

fn leftover_directory(path: &str) -> Option<&str> {
    let found = paths::prefixes(paths::parent(path))
        .find(|it| paths::is_among(paths::name(it), LEFTOVER_DIRECTORIES));
    found.filter(|directory| !paths::is_fixture(directory))
}

fn counted<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

fn added_paths(changes: &[Change]) -> impl Iterator<Item = &str> {
    changes.iter().filter(|change| change.old.is_none()).map(Change::path)
}

fn leftover_directories(changes: &[Change]) -> impl Iterator<Item = Finding> {
    counted(added_paths(changes).filter_map(leftover_directory)).into_iter().map(|(directory, count)| {
        hold(
            Files,
            directory,
            format!("it is a tool's working directory, and the change adds {}", pluralize(count, "file")),
        )
    })
}

fn too_many(changes: &[Change]) -> Option<Finding> {
    let total = Some(added_paths(changes).count()).filter(|&total| total > MAX_NEW_FILES)?;
    let counts = counted(added_paths(changes).flat_map(|path| paths::prefixes(paths::parent(path))));
    // Of the directories that tie, the deepest says most.
    let (directory, count) = counts.into_iter().max_by_key(|(directory, count)| (*count, directory.len()))?;
    let message =
        format!("it has {count} of the change's {total} new files, and the limit is {MAX_NEW_FILES}");
    Some(hold(Files, if directory.is_empty() { "." } else { directory }, message))
}

fn outside(changes: &[Change], touches: &[String]) -> Vec<Finding> {
    let plain =
        |glob: &String| glob.split('/').filter(|it| !matches!(*it, "" | ".")).collect::<Vec<_>>().join("/");
    let glob = |text: String| Glob::new(if text.is_empty() { "**" } else { &text });
    // A glob that cannot be read might cover anything.
    let globs: Vec<Glob> = touches.iter().map(plain).map(glob).collect::<Result<_, _>>().unwrap_or_default();
    let is_task = |path: &str| paths::parent(path) == FOLDER_NAME && paths::extension(path) == "md";
    let is_outside =
        |path: &str| !globs.is_empty() && !is_task(path) && !globs.iter().any(|it| it.covers(path));
    let files = changes.iter().flat_map(|change| change.departure().into_iter().chain(&change.new));
    let files = files.filter(|file| is_outside(&file.path));
    files.map(|file| remark(Files, &file.path, "it is outside the task's `touches`")).collect()
}
