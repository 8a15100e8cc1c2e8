//! Decides whether two tasks' `touches` globs could name the same file. When in doubt, they could.

use crate::sys::glob::Glob;

const SPECIAL: [char; 6] = ['*', '?', '[', ']', '{', '}'];

/// A dot does not prove that a name is a file's: `.github`, `conf.d`, `v1.2` and `my.app` are directories.
const FILE_EXTENSIONS: &str = "c cc cjs cpp cs css csv dart ex exs go h hpp hs html ini java jpg js json jsx \
    kt lock lua md mdx mjs mod nix php png proto py rb rs rst scala scss sh sql sum svelte svg swift tf \
    toml ts tsx txt vue xml yaml yml zig";

pub fn overlap(ours: &[String], theirs: &[String]) -> bool {
    ours.iter().any(|one| theirs.iter().any(|other| paths_overlap(&segments(one), &segments(other))))
}

fn segments(mut pattern: &str) -> Vec<&str> {
    // Alternatives that span directories cannot be compared segment by segment, so keep only their parent.
    if let Some((head, rest)) = pattern.split_once('{')
        && rest.split('{').any(|part| part.split('}').next().is_some_and(|inner| inner.contains('/')))
    {
        pattern = head.trim_end_matches(|c| c != '/');
    }
    let mut segments: Vec<&str> = pattern.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    // As in .gitignore, `docs/` is a directory and `*.rs` matches at any depth.
    if pattern.ends_with('/') {
        segments.push("**");
    } else if !pattern.contains('/') && pattern.starts_with('*') {
        segments.insert(0, "**");
    }
    segments
}

fn is_file(name: &str) -> bool {
    let is_known = |extension| FILE_EXTENSIONS.split(' ').any(|known| known == extension);
    let Some((stem, extensions)) = name.rsplit_once('.') else { return false };
    !stem.is_empty() && extensions.trim_matches(['{', '}']).split(',').all(is_known)
}

fn paths_overlap(one: &[&str], other: &[&str]) -> bool {
    match (one, other) {
        // A directory covers everything in it.
        ([], _) | (_, []) => true,
        (glob @ ["**", ..], path @ [.., last]) | (path @ [.., last], glob @ ["**", ..]) => {
            let name = glob[glob.len() - 1];
            let could_be_parent = !is_file(name) && path.iter().any(|part| names_overlap(name, part));
            !is_file(last) || could_be_parent || names_overlap(name, last)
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

/// Returns the literal start and end of a pattern, or `None` if all of it is literal.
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
            (".github", "**/*.yml", true),
            (".github/workflows", "*.yml", true),
            (".config/nvim", "**/*.yml", true),
            ("conf.d", "*.yml", true),
            ("v1.2", "**/*.yml", true),
            ("my.app", "*.yml", true),
            ("next.js/", "**/*.yml", true),
            ("**/.github", "**/*.yml", true),
            ("**/conf.d", "etc/conf.d/a.yml", true),
            (".github/ci.json", "*.yml", false),
            ("web/*.{ts,tsx}", "**/ci.yml", false),
        ];
        for (one, other, expected) in rows {
            assert_eq!(super::overlap(&[one.into()], &[other.into()]), expected, "{one} {other}");
            assert_eq!(super::overlap(&[other.into()], &[one.into()]), expected, "{other} {one}");
        }
    }
}
