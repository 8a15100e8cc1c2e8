//! Parses and matches globs. It uses no regex engine, whose tables would slow every command's start.

use std::path::{Path, PathBuf};

use anyhow::Result;

/// Each `{a,b}` doubles the patterns that a glob stands for.
const MAX_ALTERNATIVES: usize = 256;

#[derive(Clone, Debug)]
pub struct Glob(Vec<glob::Pattern>);

/// Expands the first closed pair of braces, and returns `None` if there are no braces.
fn expand_once(text: &str) -> Result<Option<Vec<String>>, &'static str> {
    let mut open = None;
    let mut commas = Vec::new();
    let mut in_class = false;
    for (at, c) in text.char_indices() {
        match (c, open) {
            ('[' | ']', _) => in_class = c == '[',
            _ if in_class => {}
            ('{', _) => {
                open = Some(at);
                commas.clear();
            }
            (',', _) => commas.push(at),
            ('}', None) => return Err("a `}` has no matching `{`"),
            ('}', Some(open)) => {
                let edges: Vec<usize> = [open].into_iter().chain(commas).chain([at]).collect();
                let with =
                    |edge: &[usize]| [&text[..open], &text[edge[0] + 1..edge[1]], &text[at + 1..]].concat();
                return Ok(Some(edges.windows(2).map(with).collect()));
            }
            _ => {}
        }
    }
    if open.is_some() { Err("a `{` is not closed") } else { Ok(None) }
}

/// Turns `**` into `*` unless it is a whole name, as in `**.rs`.
fn without_stray_stars(text: &str) -> String {
    let plain = |name: &str| {
        let mut letters: Vec<char> = name.chars().collect();
        letters.dedup_by(|one, other| name != "**" && *one == '*' && *other == '*');
        String::from_iter(letters)
    };
    text.split('/').map(plain).collect::<Vec<_>>().join("/")
}

/// Rewrites `\*` and `[^a]` in the matcher's syntax: `[*]` and `[!a]`.
fn without_escapes(text: &str) -> String {
    let mut plain = String::new();
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => match letters.next().unwrap_or('\\') {
                special @ ('*' | '?' | '[' | ']' | '{' | '}' | ',') => plain.extend(['[', special, ']']),
                other => plain.push(other),
            },
            '[' if letters.next_if_eq(&'^').is_some() => plain += "[!",
            _ => plain.push(letter),
        }
    }
    plain
}

impl Glob {
    pub fn new(text: &str) -> Result<Glob, String> {
        let error =
            |cause: &str| format!("`{}` is not a valid glob: {cause}", super::text::truncate(text, 80));
        if text.matches([',', '{']).count() > MAX_ALTERNATIVES {
            return Err(error("it has too many alternatives"));
        }
        let mut patterns = Vec::new();
        let mut pending = vec![without_escapes(text)];
        while let Some(next) = pending.pop() {
            if let Some(texts) = expand_once(&next).map_err(error)? {
                pending.extend(texts.into_iter().rev());
            } else {
                patterns.push(glob::Pattern::new(&without_stray_stars(&next)).map_err(|it| error(it.msg))?);
            }
            if patterns.len() + pending.len() > MAX_ALTERNATIVES {
                return Err(error("it has too many alternatives"));
            }
        }
        Ok(Glob(patterns))
    }

    /// Returns globs without alternatives, which together match the same.
    pub fn alternatives(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|pattern| pattern.as_str().to_owned())
    }

    /// Matches a whole path. Here a `*` spans directories too.
    pub fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(path))
    }

    /// Matches the path or any of its parent directories.
    pub fn covers(&self, path: &str) -> bool {
        self.matches(path) || path.match_indices('/').any(|(at, _)| self.matches(&path[..at]))
    }

    /// Returns the matching paths under `dir`, as a shell would find them.
    pub fn find_in(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let dir = glob::Pattern::escape(&dir.to_string_lossy());
        let mut found = Vec::new();
        for pattern in &self.0 {
            // A final `/**` would find only the directories below.
            let pattern = pattern.as_str().trim_end_matches("/**");
            found.extend(glob::glob(&format!("{dir}/{pattern}"))?.flatten());
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_glob_covers() {
        let rows = [
            (".crank/**", ".crank/a/b.md", true),
            (".crank/**", ".crankier/a", false),
            ("docs", "docs/a/b.md", true),
            ("doc", "docs/a", false),
            ("*.lock", "web/yarn.lock", true),
            ("**.lock", "web/yarn.lock", true),
            ("**/Makefile", "Makefile", true),
            ("{ci,tools/{a,b}}/*.sh", "tools/b/x.sh", true),
            ("{ci,tools/{a,b}}/*.sh", "tools/c/x.sh", false),
            ("a,b{,.bak}", "a,b", true),
            ("[{]é[!x]", "{éy", true),
            (r"app/\[id\]/**", "app/[id]/page", true),
            (r"a\ \*", "a b", false),
            ("[^a]", "b", true),
        ];
        for (glob, path, expected) in rows {
            assert_eq!(Glob::new(glob).unwrap().covers(path), expected, "{glob} {path}");
        }
    }

    #[test]
    fn a_broken_or_explosive_glob_is_refused() {
        for text in ["a{b", "a}b", "a[b", &"{a,b}".repeat(40), &"{".repeat(60_000)] {
            assert!(Glob::new(text).unwrap_err().contains("is not a valid glob"), "{text}");
        }
    }

    #[test]
    fn alternatives_are_found_on_disk() {
        let dir = tempfile::tempdir().unwrap();
        for name in ["a.env", "b.env", "c.env"] {
            std::fs::write(dir.path().join(name), "").unwrap();
        }
        let found = Glob::new("{a,c,d}.env").unwrap().find_in(dir.path()).unwrap();
        assert_eq!(found, [dir.path().join("a.env"), dir.path().join("c.env")]);
        std::fs::create_dir(dir.path().join("keys")).unwrap();
        assert_eq!(Glob::new("keys/**").unwrap().find_in(dir.path()).unwrap(), [dir.path().join("keys")]);
    }
}
