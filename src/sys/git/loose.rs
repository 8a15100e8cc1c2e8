//! Reads `HEAD`, branches and worktrees straight from their files. A landing asks for them a dozen times, and
//! starting git takes a hundred times as long. In any doubt there is no answer, and git is asked.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Worktree, paths::RepoPaths, worktrees::place_of};
use crate::sys::files;

/// Stricter than git's rules, so that a name is never a revision such as `main~1`, nor leaves the folder.
fn is_plain_branch(name: &str) -> bool {
    let is_plain = |word: &str| {
        !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_+".contains(&byte))
    };
    name.starts_with("refs/heads/")
        && name.split('/').all(|part| part.split('.').all(is_plain) && !part.ends_with(".lock"))
}

fn first_line(path: &Path) -> Option<String> {
    let text = String::from_utf8(files::read_up_to(path, 4096).ok()?).ok()?;
    text.strip_suffix('\n').map(str::to_owned)
}

/// What `name` stands for in the worktree at `dir`. A ref's own file always overrides `packed-refs`, git
/// replaces it by rename, and a repository in the reftable format has none.
pub(super) fn resolve(dir: &Path, name: &str) -> Option<String> {
    if name != "HEAD" && !is_plain_branch(name) {
        return None;
    }
    let location = RepoPaths::at(dir)?;
    let branch = |name: &str| is_plain_branch(name).then(|| first_line(&location.common_dir.join(name)))?;
    let id = if name == "HEAD" {
        let head = first_line(&location.git_dir.join(name))?;
        head.strip_prefix("ref: ").map_or_else(|| Some(head.clone()), branch)?
    } else {
        branch(name)?
    };
    is_id(&id).then_some(id)
}

pub(super) fn is_id(text: &str) -> bool {
    let is_hex = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    matches!(text.len(), 40 | 64) && is_hex && text.contains(|digit| digit != '0')
}

/// The repository of the worktree at `dir`, if its refs are kept in files.
fn common_dir(dir: &Path) -> Option<PathBuf> {
    Some(RepoPaths::at(dir)?.common_dir).filter(|common_dir| !common_dir.join("reftable").exists())
}

/// The refs whose full name starts with `start`, which ends in the first part of a branch's name.
pub(super) fn refs_starting(dir: &Path, start: &str) -> Option<Vec<String>> {
    let (common_dir, mut found) = (common_dir(dir)?, BTreeSet::new());
    let name_of = |path: &Path| Some(path.strip_prefix(&common_dir).ok()?.to_string_lossy().into_owned());
    let tree = walkdir::WalkDir::new(common_dir.join("refs/heads")).min_depth(1).into_iter();
    for entry in tree.filter_entry(|entry| name_of(entry.path()).is_some_and(|name| name.starts_with(start)))
    {
        let entry = entry.ok()?;
        found.extend(
            name_of(entry.path()).filter(|name| !entry.file_type().is_dir() && !name.ends_with(".lock")),
        );
    }
    // Second, since git packs a ref before it removes its file.
    let packed = files::read_text(&common_dir.join("packed-refs")).ok()?.unwrap_or_default();
    let names = packed.lines().filter_map(|line| Some(line.split_once(' ')?.1));
    found.extend(names.filter(|name| name.starts_with(start)).map(str::to_owned));
    Some(found.into_iter().collect())
}

/// The worktrees of an ordinary repository: one whose git folder is the `.git` of its main worktree.
pub(super) fn worktrees(dir: &Path) -> Option<Vec<Worktree>> {
    let common_dir =
        common_dir(dir).filter(|it| it.ends_with(".git") && !it.join("config.worktree").exists())?;
    let read = |path: PathBuf, git_dir: &Path| {
        let head = first_line(&git_dir.join("HEAD"))?;
        let branch = head.strip_prefix("ref: ").map(str::to_owned);
        let is_alias =
            |name: &String| first_line(&common_dir.join(name)).is_some_and(|it| it.starts_with("ref:"));
        branch
            .as_ref()
            .map_or_else(|| is_id(&head), |name| !is_alias(name))
            .then_some(Worktree { path, branch })
    };
    let mut found = vec![read(RepoPaths::at(dir)?.main_worktree()?, &common_dir)?];
    for name in files::names_in(&common_dir.join("worktrees")).ok()? {
        let git_dir = common_dir.join("worktrees").join(name);
        found.push(read(place_of(&git_dir)?, &git_dir)?);
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::git::Git;

    #[test]
    fn the_files_say_what_git_says_or_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let (main, linked) = (scratch.path().join("main"), scratch.path().join("linked"));
        let run = |line: &str| {
            let settings = "-c user.name=a -c user.email=a@example.invalid -c core.hooksPath=/dev/null";
            Git::at(&main).run(&settings.split(' ').chain(line.split(' ')).collect::<Vec<_>>()).unwrap()
        };
        let check = |dir: &Path, name: &str, is_read: bool| {
            let by_git = Git::at(dir).run_optional(&["rev-parse", "--quiet", "--verify", name]).unwrap();
            assert_eq!(resolve(dir, name), is_read.then(|| by_git.unwrap()), "{name} in {}", dir.display());
        };
        files::make_dir(&main).unwrap();
        run("-c init.defaultRefFormat=files init -b main");
        check(&main, "HEAD", false);
        run("commit --allow-empty --no-gpg-sign -m one");
        run("worktree add -b crank/a.1+2 ../linked");
        run("commit --allow-empty --no-gpg-sign -m two");
        run("symbolic-ref refs/heads/alias refs/heads/main");
        for dir in [&main, &linked] {
            for name in ["HEAD", "refs/heads/main", "refs/heads/crank/a.1+2"] {
                check(dir, name, true);
            }
            for name in ["main~1", "alias", "crank", "missing", "../heads/main"] {
                check(dir, &format!("refs/heads/{name}"), false);
            }
        }
        let check_lists = || {
            let by_git = Git::at(&linked).worktrees_and_heads().unwrap().into_iter().map(|(it, _)| it);
            assert_eq!(worktrees(&linked), Some(by_git.collect()));
            let by_git = run("for-each-ref --format=%(refname) refs/heads/crank* refs/heads/crank*/**");
            assert_eq!(refs_starting(&linked, "refs/heads/crank").unwrap().join("\n"), by_git);
        };
        run("branch crank-b");
        run("branch crank/c/d");
        check_lists();
        run("pack-refs --all");
        run("branch crank/e");
        check_lists();
        check(&main, "HEAD", false);
        run("checkout --detach HEAD~1");
        check(&main, "HEAD", true);
        check_lists();
        run("symbolic-ref HEAD refs/heads/alias");
        assert_eq!(worktrees(&main), None);
    }
}
