//! Finds changes to what `check` and `accept` run.

mod place;
mod recipes;
mod shell;
mod trace;

use anyhow::Result;

use self::trace::{Part, Stored, Trace, Tree, reads_like_a_check, trace};
use super::change::{Change, Content, MIB};
use super::{Context, hold, paths, suite};
use crate::run::Finding;
use crate::sys::{git::Git, text::truncate};
use crate::words::FindingKind::Tests;

/// Each round reads the files that the last one led to, with two git processes.
const MAX_ROUNDS: usize = 5;
const MAX_FILES_PER_ROUND: usize = 200;
const MAX_SCRIPT_SIZE: u64 = MIB / 4;

/// What each command runs, before and after.
pub struct Traces {
    check: [Trace; 2],
    accept: [Trace; 2],
}

pub fn read(git: &Git, revisions: [&str; 2], changes: &[Change], context: Context) -> Result<Traces> {
    // Listing a workspace would take the whole tree, so only members whose manifests changed are followed.
    let edited = changes.iter().filter(|change| change.arrival().is_none() && change.departure().is_none());
    let manifests = edited.map(Change::path).filter(|path| path.ends_with("/package.json"));
    let members: Vec<&str> = manifests.map(paths::parent).collect();
    let mut trees = [Tree::new(), Tree::new()];
    for _ in 0..MAX_ROUNDS {
        let traces = Traces::new(&trees, &members, context);
        let unknown = |side: usize| {
            let paths = traces.check[side].unknown.union(&traces.accept[side].unknown);
            paths.take(MAX_FILES_PER_ROUND).map(move |path| (side, path))
        };
        let wanted: Vec<(usize, &String)> = unknown(0).chain(unknown(1)).collect();
        if wanted.is_empty() {
            return Ok(traces);
        }
        let names: Vec<String> =
            wanted.iter().map(|(side, path)| format!("{}:{path}", revisions[*side])).collect();
        for ((side, path), file) in wanted.into_iter().zip(stored(git, &names)?) {
            trees[side].insert(path.clone(), file);
        }
    }
    Ok(Traces::new(&trees, &members, context))
}

fn stored(git: &Git, names: &[String]) -> Result<Vec<Option<Stored>>> {
    let blobs = git.find_blobs(names)?;
    let small = blobs.iter().flatten().filter(|blob| blob.size <= MAX_SCRIPT_SIZE);
    let ids: Vec<&str> = small.map(|blob| blob.id.as_str()).collect();
    let contents = git.read_blobs(&ids)?;
    let content = |id: &str| {
        ids.iter().position(|it| *it == id).map_or(Content::TooLarge, |at| Content::of(&contents[at]))
    };
    Ok(blobs
        .iter()
        .map(|blob| blob.as_ref().map(|it| Stored { id: it.id.clone(), content: content(&it.id) }))
        .collect())
}

impl Traces {
    fn new(trees: &[Tree; 2], members: &[&str], context: Context) -> Traces {
        let both = |command: Option<&str>| {
            trees.each_ref().map(|tree| trace(command.unwrap_or_default(), tree, members))
        };
        Traces { check: both(context.check), accept: both(context.accept) }
    }

    /// Returns the arguments of the check's runners that may be paths.
    pub fn arguments(&self) -> &[String] {
        &self.check[0].arguments
    }

    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = differences(&self.check, "the check", |path, _| !suite::is_test_file(path));
        // `accept` often runs the product that the task changes, or a script that the task writes.
        let is_proof = |path: &str, part: &Part| {
            *part == Part::Script
                && reads_like_a_check(path)
                && self.accept[0].parts.contains_key(&(path.to_owned(), Part::Script))
                && !findings.iter().any(|finding| finding.path == path)
        };
        let of_accept = differences(&self.accept, "`accept`", is_proof);
        findings.extend(of_accept);
        findings
    }
}

fn differences([old, new]: &[Trace; 2], runner: &str, counts: impl Fn(&str, &Part) -> bool) -> Vec<Finding> {
    let changed = old.parts.iter().filter(|(key, text)| new.parts.get(key).is_some_and(|now| now != *text));
    let mut found: Vec<_> = changed.map(|(key, _)| (key, "has changed")).collect();
    let is_counted = |((path, part), _): &(&(String, Part), &str)| counts(path, part);
    found.retain(is_counted);
    // Parts come and go with a change to what calls them, which is then the one cause to name.
    if found.is_empty() {
        found.extend(
            old.parts.keys().filter(|key| !new.parts.contains_key(key)).map(|key| (key, "was deleted")),
        );
        // A package's first test script weakens nothing, unlike a `pretest` beside one.
        let is_first = |(path, part): &(String, Part)| {
            matches!(part, Part::PackageScript(_)) && old.parts.keys().all(|(known, _)| known != path)
        };
        found.extend(
            new.parts
                .keys()
                .filter(|key| !old.parts.contains_key(key) && !is_first(key))
                .map(|key| (key, "is new")),
        );
    }
    found.retain(is_counted);
    found.dedup_by_key(|((path, _), _)| path);
    let finding = |((path, part), state): (&(String, Part), &str)| {
        let what = match part {
            Part::Script => "this script".to_owned(),
            Part::PackageScript(name) => format!("its script `{}`", truncate(name, 60)),
            Part::Target(name) => format!("its target `{}`", truncate(name, 60)),
        };
        hold(Tests, path, format!("{what}, which {runner} runs, {state}"))
    };
    found.into_iter().map(finding).collect()
}
