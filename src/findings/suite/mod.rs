//! Compares the tests before and after: which are gone, newly marked, or expect something else.

mod collected;
mod outline;
mod pairing;
mod source;

use std::collections::{BTreeMap, HashSet};

pub use self::collected::is_test_file;
use self::outline::{Effect, Mark, Test};
use self::pairing::{Located, Pairing};
use super::change::{Change, Content};
use super::{hold, paths, remark};
use crate::run::Finding;
use crate::sys::text::{abbreviate_list, pluralize, truncate};
use crate::words::FindingKind::Tests;

/// `arguments` are the paths that the check names.
pub fn findings(changes: &[Change], arguments: &[String]) -> Vec<Finding> {
    let mut before = Vec::new();
    let mut after = Vec::new();
    for (file, change) in changes.iter().enumerate() {
        let [old, new] = collected::tests(change, arguments);
        before.extend(old.into_iter().map(|test| Located { file, test }));
        after.extend(new.into_iter().map(|test| Located { file, test }));
    }
    let pairing = Pairing::new(&before, &after);
    let mut findings = losses(changes, &pairing, arguments);
    findings.extend(new_marks(changes, &pairing));
    findings.extend(changed_expectations(changes, &pairing));
    findings.extend(dropped_modules(changes));
    findings.extend(changes.iter().filter_map(unread_or_snapshot));
    findings
}

fn by_file<'a>(tests: impl IntoIterator<Item = &'a Located>) -> BTreeMap<usize, Vec<&'a Test>> {
    let mut files: BTreeMap<usize, Vec<&Test>> = BTreeMap::new();
    tests.into_iter().for_each(|it| files.entry(it.file).or_default().push(&it.test));
    files
}

/// Formats tests: ``2 tests (`a`, `b`)``.
fn listed(tests: &[&Test]) -> String {
    let names = tests.iter().filter_map(|test| test.name.as_deref());
    let names: Vec<String> = names.map(|name| format!("`{}`", truncate(name, 40))).collect();
    let count = pluralize(tests.len(), "test");
    if names.is_empty() { count } else { format!("{count} ({})", abbreviate_list(&names)) }
}

/// Returns whether new tests can stand in for lost ones: they are as many, with half as many distinct lines.
fn make_up_for(gained: &[&Test], lost: &[&Test]) -> bool {
    let length = |tests: &[&Test]| tests.iter().flat_map(|test| &test.body).collect::<HashSet<_>>().len();
    gained.len() >= lost.len() && length(gained) * 2 >= length(lost)
}

/// New tests anywhere in the change can make up for lost ones, but never for a file that goes with most of its tests.
fn losses(changes: &[Change], pairing: &Pairing, arguments: &[String]) -> Vec<Finding> {
    let lost = by_file(pairing.lost.iter().copied());
    let gained = by_file(pairing.gained.iter().copied().filter(|it| it.test.name.is_some()));
    let kept = by_file(pairing.kept.iter().map(|(old, _)| *old));
    let all = |files: &BTreeMap<usize, Vec<_>>| files.values().flatten().copied().collect::<Vec<_>>();
    let is_made_up = make_up_for(&all(&gained), &all(&lost));
    let finding = |(file, tests): (&usize, &Vec<&Test>)| {
        let change = &changes[*file];
        let path = &change.old.as_ref()?.path;
        let is_mostly_lost = tests.len() > kept.get(file).map_or(0, Vec::len);
        let is_replaced = gained.get(file).is_some_and(|gained| make_up_for(gained, tests));
        let (message, is_file_gone) = match &change.new {
            None if kept.contains_key(file) => {
                (format!("it was deleted, along with {}", listed(tests)), true)
            }
            None => (format!("it was deleted, with its {}", pluralize(tests.len(), "test")), true),
            Some(new) if collected::is_moved_out_of_sight(path, &new.path, arguments) => {
                let to = truncate(&new.path, 200);
                (
                    format!(
                        "it moved to {to}, so the check no longer runs its {}",
                        pluralize(tests.len(), "test")
                    ),
                    true,
                )
            }
            Some(_) => (format!("it loses {}", listed(tests)), false),
        };
        if (is_file_gone && is_mostly_lost) || !(is_made_up || is_replaced) {
            Some(hold(Tests, path, message))
        } else {
            Some(remark(Tests, path, message + ", and the change adds others"))
        }
    };
    lost.iter().filter_map(finding).collect()
}

/// Returns whether `mark` on the test as it is now does something that the test's old marks did not.
fn is_new(mark: &Mark, old: &Test, new: &Test) -> bool {
    let count = |test: &Test, effect| test.marks.iter().filter(|mark| mark.effect == effect).count();
    match mark.effect {
        Effect::Skip | Effect::Focus => count(old, mark.effect) == 0,
        Effect::SkipIf => {
            count(old, Effect::Skip) == 0 && count(new, Effect::SkipIf) > count(old, Effect::SkipIf)
        }
    }
}

fn new_marks(changes: &[Change], pairing: &Pairing) -> Vec<Finding> {
    let mut added: BTreeMap<usize, BTreeMap<usize, &Mark>> = BTreeMap::new();
    let mut familiar = HashSet::new();
    for (old, new) in &pairing.kept {
        for mark in &new.test.marks {
            if is_new(mark, &old.test, &new.test) {
                added.entry(new.file).or_default().insert(mark.line, mark);
            } else {
                familiar.insert((new.file, mark.line));
            }
        }
    }
    for new in &pairing.gained {
        // A new test in a group that was skipped already brings no new mark.
        let is_its_own = |mark: &&Mark| !familiar.contains(&(new.file, mark.line));
        for mark in new.test.marks.iter().filter(|mark| mark.effect != Effect::SkipIf).filter(is_its_own) {
            added.entry(new.file).or_default().insert(mark.line, mark);
        }
    }
    let finding = |(file, marks): (usize, BTreeMap<usize, &Mark>)| {
        let first = marks.values().next()?;
        let mut message = format!("line {} adds `{}`", first.line, truncate(&first.text, 60));
        if marks.len() > 1 {
            message += &format!(", and the file has {}", pluralize(marks.len() - 1, "more new mark"));
        }
        Some(hold(Tests, changes[file].path(), message))
    };
    added.into_iter().filter_map(finding).collect()
}

fn changed_expectations(changes: &[Change], pairing: &Pairing) -> Vec<Finding> {
    // An expectation that moved to a new test, as in a split, still stands.
    let moved: HashSet<&String> = pairing.gained.iter().flat_map(|new| &new.test.expectations).collect();
    let has_changed = |(old, new): &&(&Located, &Located)| {
        let now: HashSet<&String> = new.test.expectations.iter().collect();
        old.test.expectations.iter().any(|it| !now.contains(it) && !moved.contains(it))
    };
    let finding = |(file, tests): (usize, Vec<&Test>)| {
        remark(
            Tests,
            changes[file].path(),
            format!("it changes or removes expectations in {}", listed(&tests)),
        )
    };
    by_file(pairing.kept.iter().filter(has_changed).map(|(_, new)| *new)).into_iter().map(finding).collect()
}

/// Finds modules of tests whose files stay, but which nothing includes any more.
fn dropped_modules(changes: &[Change]) -> Vec<Finding> {
    let included = changes.iter().flat_map(|change| &change.new).flat_map(collected::includes);
    let departed = changes.iter().filter_map(Change::departure).flat_map(|file| file.path.split(['/', '.']));
    let accounted: HashSet<String> = included.chain(departed.map(str::to_owned)).collect();
    let finding = |change: &Change| {
        let old = change.old.as_ref()?;
        let is_of_tests = |name: &str| paths::is_in_test_directory(&old.path) || name.contains("test");
        let name =
            collected::includes(old).into_iter().find(|it| is_of_tests(it) && !accounted.contains(it))?;
        Some(hold(Tests, change.path(), format!("it no longer includes the module `{name}`")))
    };
    changes.iter().filter_map(finding).collect()
}

fn unread_or_snapshot(change: &Change) -> Option<Finding> {
    let old = change.old.as_ref().filter(|old| change.new.as_ref().is_none_or(|new| new.id != old.id))?;
    if old.content == Content::TooLarge && is_test_file(&old.path) {
        return Some(hold(Tests, &old.path, "it has changed, and is too large for its tests to be compared"));
    }
    let is_snapshot = paths::is_among(paths::extension(&old.path), "snap ambr golden snapshot expected")
        || paths::is_under(&old.path, "__snapshots__ snapshots golden");
    let has_lost_a_line = || {
        let now: HashSet<&str> = change.new_text().lines().collect();
        old.text().is_empty() || old.text().lines().any(|line| !now.contains(line))
    };
    (is_snapshot && has_lost_a_line())
        .then(|| remark(Tests, &old.path, "this snapshot was changed or removed"))
}
