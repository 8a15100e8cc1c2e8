//! Picks the words of a task that may be paths in the repository.

use std::collections::BTreeSet;

use super::Task;

/// Each path costs a look at the disk, and a pasted log can hold any number.
const MAX_PATHS: usize = 500;
const MAX_PATH_BYTES: usize = 512;

/// Returns what the task's title, body and command may name, as paths from the top of the repository.
pub fn paths(task: &Task, body: &str) -> BTreeSet<String> {
    let texts = [task.title.as_str(), task.run.as_deref().unwrap_or_default(), body];
    let mut paths = BTreeSet::new();
    for path in texts.into_iter().flat_map(str::lines).flat_map(paths_in_line) {
        paths.insert(path);
        if paths.len() == MAX_PATHS {
            break;
        }
    }
    paths
}

fn paths_in_line(line: &str) -> impl Iterator<Item = String> {
    let is_separator = |c: char| c.is_whitespace() || "`\"'“”‘’<>*,;=|".contains(c);
    // Brackets are part of some paths, such as `app/[id]/page.tsx`, so each word is tried both ways.
    let words = line.split(is_separator).flat_map(|word| word.split(['(', ')', '[', ']']).chain([word]));
    let quoted = line.split('"').skip(1).step_by(2);
    // A plain word such as "notes" is a path only if it is marked as code.
    let code = line.split('`').skip(1).step_by(2);
    let has_path_sign = |path: &String| path.contains(['.', '/']);
    words.chain(quoted).filter_map(as_path).filter(has_path_sign).chain(code.filter_map(as_path))
}

/// Strips what surrounds a path: an `@`, a line number, an anchor and the end of a sentence.
fn as_path(word: &str) -> Option<String> {
    let path = word.split([':', '#']).next()?.trim_end_matches(['.', '!', '?']).trim_start_matches('@');
    // A link in a task's file starts from `.crank/`.
    let path = path.strip_prefix("../").unwrap_or(path).trim_start_matches("./");
    let is_inside = path.split('/').all(|part| !matches!(part, "" | "." | ".."));
    (is_inside && path.len() <= MAX_PATH_BYTES && !path.contains(char::is_control))
        .then(|| path.replace("%20", " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_however_it_is_written() {
        let rows = [
            ("Do step 2 of docs/plan.md.", "docs/plan.md"),
            ("See @./docs/plan.md, then stop", "docs/plan.md"),
            ("(see **plan.md**)\r\n", "plan.md"),
            ("[the plan](../docs/my%20plan.md#step-2)", "docs/my plan.md"),
            ("It fails at src/a.rs:12:3!", "src/a.rs"),
            ("Read `my notes/the plan.md`", "my notes/the plan.md"),
            ("Read \"the plan.md\"", "the plan.md"),
            ("Follow `TODO`", "TODO"),
            ("Fix app/[id]/page.tsx", "app/[id]/page.tsx"),
            ("The key is in .env.", ".env"),
        ];
        for (body, path) in rows {
            let found = paths(&Task::default(), body);
            assert!(found.contains(path), "{body}: {found:?}");
        }
    }

    #[test]
    fn plain_words_and_what_lies_outside_are_no_paths() {
        let body = "Write notes. See /etc/hosts, ../../up.md, a/../../b and https://example.invalid/a.md ...";
        assert_eq!(paths(&Task::default(), body), BTreeSet::new());
    }
}
