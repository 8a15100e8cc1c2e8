//! Decides which tests of a changed file a runner would collect, before and after.

use super::outline::{Outline, Test};
use crate::findings::change::{Change, Content, File};
use crate::findings::languages::{self, Language};
use crate::findings::paths;

/// Directories that runners pass over, or that people put tests in to keep them from running.
const SET_ASIDE: &str = "node_modules vendor build dist venv disabled skip skipped ignored broken quarantine \
    attic archive old bak backup tmp examples benches docs";

fn language_if_collected(path: &str) -> Option<&'static Language> {
    languages::of(path).filter(|language| language.files.is_match(path))
}

pub fn is_test_file(path: &str) -> bool {
    paths::is_named_as_test(path) && language_if_collected(path).is_some()
}

fn is_set_aside(path: &str) -> bool {
    let is_hidden = |name: &str| name.starts_with(['.', '_']) && name != "__tests__";
    paths::is_fixture(path) || paths::is_under(path, SET_ASIDE) || paths::directories(path).any(is_hidden)
}

/// Returns whether a move takes a file out of the runner's sight. The check names the `arguments`.
pub fn is_moved_out_of_sight(from: &str, to: &str, arguments: &[String]) -> bool {
    let Some(language) = language_if_collected(to) else { return true };
    let is_named = |path: &str| {
        arguments.iter().any(|named| path.strip_prefix(named).is_some_and(|rest| rest.starts_with('/')))
    };
    let leaves = |is_in: &dyn Fn(&str) -> bool| is_in(from) && !is_in(to);
    leaves(&|path| !is_set_aside(path))
        || leaves(&is_named)
        || leaves(&|path| paths::is_under(path, "src tests") && paths::extension(path) == "rs")
        || leaves(&paths::is_in_test_directory) && !language.tests_beside_source
}

fn read<T: Default>(file: Option<&File>, from_outline: impl Fn(&Outline) -> T) -> T {
    let Some(file) = file.filter(|file| !paths::is_fixture(&file.path)) else { return T::default() };
    let Some(language) = language_if_collected(&file.path) else { return T::default() };
    from_outline(&Outline::new(language, file.text(), &language.syntax.mask(file.text())))
}

/// Returns the tests before and after.
pub fn tests(change: &Change, arguments: &[String]) -> [Vec<Test>; 2] {
    let old = change.old.as_ref();
    let is_in_sight =
        |new: &&File| old.is_none_or(|old| !is_moved_out_of_sight(&old.path, &new.path, arguments));
    let new = change.new.as_ref().filter(is_in_sight);
    // A side that was not read has its own finding, and must not pass for one without tests.
    if new
        .is_some_and(|new| matches!(new.content, Content::TooLarge | Content::OverBudget | Content::Missing))
    {
        return Default::default();
    }
    let declared = [old, new].map(|file| read(file, |outline| outline.tests()));
    if declared.iter().all(Vec::is_empty) && old.or(new).is_some_and(|file| is_test_file(&file.path)) {
        return [old, new].map(|file| read(file, |outline| vec![outline.whole()]));
    }
    declared
}

/// Returns the modules that a file includes, such as Rust's `mod name;`.
pub fn includes(file: &File) -> Vec<String> {
    let Some(language) = languages::of(&file.path) else { return Vec::new() };
    let Some(include) = &language.include else { return Vec::new() };
    let masked = language.syntax.mask(file.text());
    masked.lines().filter_map(|line| Some(include.captures(line.trim())?[1].to_owned())).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn which_moves_hide_a_file() {
        let rows = [
            ("tests/test_a.py", "tests/unit/test_b.py", false),
            ("tests/test_a.py", "tests/a.py", true),
            ("tests/test_a.py", "notes/test_a.py", true),
            ("test/a.test.js", "src/a.test.js", false),
            ("a/a_test.go", "a/testdata/a_test.go", true),
            ("a/a_test.go", "_a/a_test.go", true),
            ("build/a_test.go", "build/b_test.go", false),
            ("tests/a.rs", "misc/a.rs", true),
            ("web/a.test.js", "site/a.test.js", true),
        ];
        for (from, to, expected) in rows {
            assert_eq!(super::is_moved_out_of_sight(from, to, &["web".into()]), expected, "{from} {to}");
        }
    }
}
