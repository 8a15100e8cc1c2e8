//! What a path in a tree says by its name alone.

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn extension(path: &str) -> &str {
    name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub fn directories(path: &str) -> impl Iterator<Item = &str> {
    parent(path).split_terminator('/')
}

/// Returns `path` and the directories above it, from the top down.
pub fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at]).chain([path])
}

/// Returns whether `word` is in a list that is separated by spaces.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// Returns whether any directory above `path` has one of these names.
pub fn is_under(path: &str, names: &str) -> bool {
    directories(path).any(|directory| is_among(directory, names))
}

pub fn is_in_test_directory(path: &str) -> bool {
    is_under(path, "test tests spec specs __tests__")
}

/// Returns whether the file is input for tests, and so may look like anything.
pub fn is_fixture(path: &str) -> bool {
    is_under(path, "fixtures fixture __fixtures__ testdata test-data test_data")
}

/// Returns whether the name is like `test_a.py`, `a_test.go` or `a.spec.ts`, and is no runner's or helper's.
pub fn is_named_as_test(path: &str) -> bool {
    let words: Vec<&str> = name(path).split(['_', '-', '.']).collect();
    let is_support =
        words.iter().any(|word| is_among(word, "run runner all helper helpers utils util setup"));
    !is_support && matches!(words[..], ["test", _, _, ..] | [.., _, "test" | "spec", _])
}

/// Resolves `relative` from the directory `base`. Returns `None` if it leaves the repository.
pub fn resolve(base: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') {
        return None;
    }
    let mut names = Vec::new();
    for name in base.split('/').chain(relative.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()?),
            _ => names.push(name),
        }
    }
    Some(names.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_a_relative_path_leads() {
        let rows = [
            ("a/b", "../c", Some("a/c")),
            ("", "./a//b/", Some("a/b")),
            ("a", "..", Some("")),
            ("a", "../../a", None),
            ("a", "/etc", None),
        ];
        for (base, relative, expected) in rows {
            assert_eq!(resolve(base, relative).as_deref(), expected, "{base} {relative}");
        }
    }

    #[test]
    fn a_runner_is_not_named_as_a_test() {
        assert!(["t/test_a.py", "a_test.sh", "a.b.spec.ts"].into_iter().all(is_named_as_test));
        assert!(!["test.sh", "run_test.sh", "test_helper.rb", "latest.js"].into_iter().any(is_named_as_test));
    }
}
