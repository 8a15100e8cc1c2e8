//! Tells what a tool has made from what someone has written, among the files that git ignores.

use std::path::Path;

/// An ignored directory with more than this is an installation or a build.
const MAX_FILES: usize = 200;
const MAX_BYTES: u64 = 20 * 1024 * 1024;
/// These are left where they are, whatever their size.
const INSTALLATIONS: [&str; 3] = ["__pycache__", "node_modules", "venv"];
const OUTPUT_ENDINGS: [&str; 10] = [
    ".DS_Store",
    ".class",
    ".coverage",
    ".egg-info",
    ".o",
    ".pyc",
    ".tar.gz",
    ".tgz",
    ".tsbuildinfo",
    ".whl",
];

pub fn is_installation(path: &str) -> bool {
    path.split('/').any(|name| INSTALLATIONS.contains(&name))
}

/// Whether its name shows a path to be a tool's, as a cache is. Tools keep their state in hidden directories.
pub fn is_output(path: &str) -> bool {
    let dirs = || path.split('/').rev().skip(1);
    let is_fixture = dirs().any(|dir| ["test", "spec", "fixture"].iter().any(|word| dir.contains(word)));
    is_installation(path)
        || dirs().any(|dir| dir.starts_with('.'))
        || (path.ends_with(".log") && !is_fixture)
        || path.split('/').any(|name| OUTPUT_ENDINGS.iter().any(|ending| name.ends_with(ending)))
}

/// Returns the files of an ignored entry, unless it is too large for someone to have written it.
pub fn files_in(worktree: &Path, entry: &str) -> Option<Vec<String>> {
    let top = worktree.join(entry.trim_end_matches('/'));
    if ["CACHEDIR.TAG", "pyvenv.cfg", ".git"].iter().any(|name| top.join(name).exists()) {
        return None;
    }
    let mut found = Vec::new();
    let mut bytes = 0;
    for file in walkdir::WalkDir::new(top).follow_root_links(false).sort_by_file_name().into_iter().flatten()
    {
        if file.file_type().is_file() || file.file_type().is_symlink() {
            bytes += file.metadata().ok()?.len();
            found.push(file.path().strip_prefix(worktree).ok()?.to_str()?.to_owned());
        }
        if found.len() > MAX_FILES || bytes > MAX_BYTES {
            return None;
        }
    }
    found.retain(|path| !is_installation(path) && !path.contains("/.git/"));
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::is_output;

    #[test]
    fn caches_are_output_and_sources_are_not() {
        for path in [
            "a/__pycache__/",
            ".pytest_cache/",
            "web/node_modules/x.js",
            "shop.egg-info/",
            "run.log",
            "a/.DS_Store",
        ] {
            assert!(is_output(path), "{path}");
        }
        for path in ["web/lib/", "src/build/helper.ts", ".env", "data/users.csv", "tests/sample.log"] {
            assert!(!is_output(path), "{path}");
        }
    }
}
