//! Maps paths that lead into one directory to the same places in another, wherever they stand in a text.

use std::path::{Path, PathBuf};

/// What ends a path in a variable, a script or a config file.
const DELIMITERS: &str = " \t\r\n:;,=\"'`()[]{}<>|&";

#[derive(Clone, Debug)]
pub struct PathMap {
    pub from: PathBuf,
    pub to: PathBuf,
    /// Directories inside `from` that stay as they are.
    pub except: Vec<PathBuf>,
}

/// Whether a path starts after this text, as it does after `a:`, `-I` or `file://`, and not after `/mnt`.
fn path_starts_after(before: &str) -> bool {
    let word = before.rsplit(|c| DELIMITERS.contains(c)).next().unwrap_or_default().trim_end_matches('/');
    word.is_empty() || (word.starts_with(['-', '#']) && !word.contains('/'))
}

impl PathMap {
    /// Returns where `path` is mapped to, if it is.
    pub fn path(&self, path: &Path) -> Option<PathBuf> {
        let inside = path.strip_prefix(&self.from).ok()?;
        let is_excepted = |dir: &PathBuf| dir.starts_with(&self.from) && path.starts_with(dir);
        if inside.starts_with("..") || self.except.iter().any(is_excepted) {
            return None;
        }
        Some(self.to.components().chain(inside.components()).collect())
    }

    /// Maps each path in `text` that `is_wanted`, which is given the path and where it would lead.
    pub fn text(&self, text: &str, mut is_wanted: impl FnMut(&Path, &Path) -> bool) -> String {
        let from = self.from.to_string_lossy();
        let mut mapped = String::new();
        let mut copied = 0;
        for (start, _) in text.match_indices(&*from) {
            let end = start + from.len();
            let rest = text[end..].find(|c| DELIMITERS.contains(c)).unwrap_or(text.len() - end);
            let path = Path::new(&text[start..end + rest]);
            if path_starts_after(&text[..start]) && self.path(path).is_some_and(|to| is_wanted(path, &to)) {
                mapped += &text[copied..start];
                mapped += &self.to.to_string_lossy();
                copied = end;
            }
        }
        mapped + &text[copied..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_into_the_directory_are_mapped() {
        let map = PathMap { from: "/my app".into(), to: "/wt".into(), except: vec!["/my app/.git".into()] };
        let rows = [
            ("/my app", "/wt"),
            ("/bin:/my app/bin:/my app/", "/bin:/wt/bin:/wt/"),
            ("-I/my app/include --require /my app/x.js", "-I/wt/include --require /wt/x.js"),
            ("file:///my app/src", "file:///wt/src"),
            ("#!/my app/.venv/bin/python", "#!/wt/.venv/bin/python"),
            ("{'shop': '/my app/shop'}", "{'shop': '/wt/shop'}"),
            ("/my app/.gitignore", "/wt/.gitignore"),
        ];
        for (text, expected) in rows {
            assert_eq!(map.text(text, |_, _| true), expected);
        }
        for text in ["/my app2/bin", "/mnt/my app", "x/my app", "/my app/.git/hooks", "/my app/../other"] {
            assert_eq!(map.text(text, |_, _| true), text);
        }
    }
}
