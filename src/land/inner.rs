//! Submodules and nested repositories. They keep their objects with the worktree, and would go with it.

use anyhow::Result;

use crate::sys::{files, git::Git, repo::Location};

const GITLINK: &str = "160000 ";

/// The paths of the repositories that are checked out inside a worktree.
pub(super) fn repositories(git: &Git) -> Result<Vec<String>> {
    let entries = git.list(&["ls-files", "-z", "--stage", "--others", "--exclude-standard"])?;
    let name = |entry: &String| {
        let gitlink = entry.strip_prefix(GITLINK).and_then(|rest| Some(rest.split_once('\t')?.1));
        gitlink.or(entry.strip_suffix('/')).map(str::to_owned)
    };
    Ok(entries.iter().filter_map(name).filter(|name| Location::at(&git.dir().join(name)).is_some()).collect())
}

/// Those of `names` that hold work which exists nowhere else.
pub(super) fn with_own_work(git: &Git, names: &[String]) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for name in names {
        let inner = git.in_dir(&git.dir().join(name));
        if has_unpushed_commits(&inner)?
            || !inner.uncommitted_paths()?.is_empty()
            || !with_own_work(&inner, &repositories(&inner)?)?.is_empty()
        {
            found.push(name.clone());
        }
    }
    Ok(found)
}

fn has_unpushed_commits(git: &Git) -> Result<bool> {
    let any = |limit: &str| {
        git.run(&["rev-list", "-1", "--all", "--not", "--remotes", limit]).map(|commit| !commit.is_empty())
    };
    // A clone brings tags that are on no branch. A tag on a commit that is younger than the clone proves nothing.
    let cloned = Location::at(git.dir()).and_then(|it| files::born(&it.git_dir)).unwrap_or_default();
    Ok(any("--tags")? || any(&format!("--max-age={}", cloned.0 / 1000))?)
}

/// Those of `names` that `.gitmodules` lists, or that the commit `base` has already.
pub(super) fn known_to(git: &Git, base: &str, names: &[String]) -> Result<Vec<String>> {
    let listed =
        git.ask(&["config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$"])?;
    let listed = listed.unwrap_or_default();
    let mut known: Vec<String> =
        listed.split('\0').filter_map(|entry| Some(entry.split_once('\n')?.1.to_owned())).collect();
    for name in names {
        if git.run(&["ls-tree", base, "--", &format!(":(literal){name}")])?.starts_with(GITLINK) {
            known.push(name.clone());
        }
    }
    Ok(known)
}

/// After crank has changed a worktree's files, brings its checked-out submodules to the commits that it now names.
/// Left behind, they would mislead the check, and the next `git add` would put their old commits back.
pub(super) fn follow_index(git: &Git) -> Result<()> {
    if !git.dir().join(".gitmodules").exists() {
        return Ok(());
    }
    let differs = ["diff-files", "-z", "--name-only", "--diff-filter=M", "--ignore-submodules=dirty"];
    let mut behind = git.list(&differs)?;
    behind.retain(|name| Location::at(&git.dir().join(name)).is_some());
    let precious = with_own_work(git, &behind)?;
    for name in behind.iter().filter(|name| !precious.contains(name)) {
        let path = format!(":(literal){name}");
        git.run(&["submodule", "--quiet", "update", "--checkout", "--recursive", "--", &path])?;
    }
    Ok(())
}
