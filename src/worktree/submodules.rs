//! Submodules and nested repositories. They keep their objects with the worktree, and would be lost with it.

use anyhow::Result;

use crate::runner::RunContext;
use crate::sys::files;
use crate::sys::git::{Git, paths::RepoPaths};

const GITLINK: &str = "160000 ";

/// The paths of the repositories that are checked out inside a worktree.
pub fn repositories(git: &Git) -> Result<Vec<String>> {
    let entries = git.run_z(&["ls-files", "-z", "--stage", "--others", "--exclude-standard"])?;
    let name = |entry: &String| {
        let gitlink = entry.strip_prefix(GITLINK).and_then(|rest| Some(rest.split_once('\t')?.1));
        gitlink.or(entry.strip_suffix('/')).map(str::to_owned)
    };
    Ok(entries
        .iter()
        .filter_map(name)
        .filter(|name| RepoPaths::at(&git.dir().join(name)).is_some())
        .collect())
}

/// Returns those of `names` that hold work which exists nowhere else.
pub fn with_own_work(git: &Git, names: &[String]) -> Result<Vec<String>> {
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
    let cloned = RepoPaths::at(git.dir()).and_then(|it| files::created_at(&it.git_dir)).unwrap_or_default();
    Ok(any("--tags")? || any(&format!("--max-age={}", cloned.0 / 1000))?)
}

/// Returns those of `names` that `.gitmodules` lists, or that the commit `base` has already.
pub fn known_to(git: &Git, base: &str, names: &[String]) -> Result<Vec<String>> {
    let listed =
        git.run_optional(&["config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$"])?;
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

/// Moves the checked-out submodules to the commits that the index names, after crank has changed that.
/// Left behind, they would mislead the check, and the next `git add` would put their old commits back.
pub fn update_all(ctx: &RunContext) -> Result<()> {
    let git = ctx.git()?;
    let Some(modules) = RepoPaths::at(git.dir()).map(|it| it.git_dir.join("modules")) else { return Ok(()) };
    // Nothing is fetched from an address that a runner has named.
    if ctx.is_remote() || !modules.exists() && !git.dir().join(".gitmodules").exists() {
        return Ok(());
    }
    let location = |name: &String| RepoPaths::at(&git.dir().join(name));
    let without_own_work = |mut names: Vec<String>| {
        let precious = with_own_work(&git, &names)?;
        names.retain(|name| !precious.contains(name));
        anyhow::Ok(names)
    };
    // git leaves the directory of a submodule that has been removed.
    let mut removed = git.run_z(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    removed.retain(|name| location(name).is_some_and(|it| it.git_dir.starts_with(&modules)));
    for name in without_own_work(removed)? {
        files::force_remove_tree(&git.dir().join(name))?;
    }
    let mut behind =
        git.run_z(&["diff-files", "-z", "--name-only", "--diff-filter=M", "--ignore-submodules=dirty"])?;
    behind.retain(|name| location(name).is_some());
    without_own_work(behind)?.iter().try_for_each(|name| update(ctx, name))
}

fn update(ctx: &RunContext, name: &str) -> Result<()> {
    let git = ctx.git()?;
    let path = format!(":(literal){name}");
    let update =
        || git.run(&["submodule", "--quiet", "update", "--checkout", "--recursive", "--", &path]).map(drop);
    update().or_else(|error| {
        // The user may not have pushed the commit yet. As a remote's, it does not count as this worktree's work.
        let Some(commit) = git.resolve(&format!(":0:{name}"))? else { return Err(error) };
        let at_home = ctx.project.home.join(name);
        let refspec = format!("{commit}:refs/remotes/crank/{commit}");
        let fetch = ["fetch", "--quiet", "--no-tags", &at_home.to_string_lossy(), &refspec];
        if git.in_dir(&git.dir().join(name)).output(&fetch, b"")?.succeeded() { update() } else { Err(error) }
    })
}
