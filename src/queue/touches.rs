//! Whether two tasks' `touches` globs could name the same file. In doubt they could.

use crate::sys::glob::Glob;

const SPECIAL: [char; 6] = ['*', '?', '[', ']', '{', '}'];

pub fn overlap(ours: &[String], theirs: &[String]) -> bool {
    ours.iter().any(|one| theirs.iter().any(|other| paths_overlap(&segments(one), &segments(other))))
}

fn segments(pattern: &str) -> Vec<&str> {
    // Alternatives that span folders cannot be compared segment by segment.
    let spans_folders = pattern
        .split('{')
        .skip(1)
        .any(|rest| rest.split('}').next().is_some_and(|inner| inner.contains('/')));
    let comparable = pattern
        .split_once('{')
        .filter(|_| spans_folders)
        .map(|(head, _)| head.rsplit_once('/').map_or("", |it| it.0));
    let mut segments: Vec<&str> =
        comparable.unwrap_or(pattern).split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    // As in .gitignore, `*.rs` means any depth.
    if !pattern.contains('/') && pattern.starts_with('*') {
        segments.insert(0, "**");
    }
    segments
}

fn paths_overlap(one: &[&str], other: &[&str]) -> bool {
    match (one, other) {
        // A folder covers all that is in it.
        ([], _) | (_, []) => true,
        (["**", ..], rest) | (rest, ["**", ..]) => {
            let could_be_folder = rest.last().is_some_and(|last| !last.contains('.'));
            could_be_folder
                || one.last().zip(other.last()).is_some_and(|(one, other)| names_overlap(one, other))
        }
        ([one, ours @ ..], [other, theirs @ ..]) => names_overlap(one, other) && paths_overlap(ours, theirs),
    }
}

fn names_overlap(one: &str, other: &str) -> bool {
    let matches = |pattern, name| Glob::new(pattern).map_or(true, |glob| glob.matches(name));
    match (fixed_ends(one), fixed_ends(other)) {
        (None, None) => one == other,
        (Some(_), None) => matches(one, other),
        (None, Some(_)) => matches(other, one),
        (Some((head, tail)), Some((other_head, other_tail))) => {
            (head.starts_with(other_head) || other_head.starts_with(head))
                && (tail.ends_with(other_tail) || other_tail.ends_with(tail))
        }
    }
}

/// The literal start and end of a pattern; `None` if all of it is literal.
fn fixed_ends(pattern: &str) -> Option<(&str, &str)> {
    Some((pattern.split_once(SPECIAL)?.0, pattern.rsplit_once(SPECIAL)?.1))
}

#[cfg(test)]
mod tests {
    #[test]
    fn overlap_table() {
        let rows = [
            ("src/a.rs", "src/a.rs", true),
            ("src/a.rs", "src/b.rs", false),
            ("src", "src/a.rs", true),
            ("src/**", "src/ui/*.rs", true),
            ("src/**", "docs/**", false),
            ("src/*.rs", "src/*.md", false),
            ("src/a*", "src/*.rs", true),
            ("*.rs", "src/main.rs", true),
            ("**/*.rs", "docs/index.md", false),
            ("**/*.rs", "docs/", true),
            ("src/{a,b}.rs", "src/c.rs", false),
            ("{src/a,lib/b}.rs", "lib/b.rs", true),
        ];
        for (one, other, expected) in rows {
            assert_eq!(super::overlap(&[one.into()], &[other.into()]), expected, "{one} {other}");
            assert_eq!(super::overlap(&[other.into()], &[one.into()]), expected, "{other} {one}");
        }
    }
}
