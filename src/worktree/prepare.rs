//! Makes sure that a run has a worktree that is ready to work in.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::journal::{self, Action, Journal};
use super::{fork_point, remove, rescue, submodules};
use crate::config::Pattern;
use crate::error::failure;
use crate::land::base;
use crate::project::Project;
use crate::run::{Lease, WorktreeState};
use crate::runner::RunContext;
use crate::sys::git::{self, Git, paths::RepoPaths};
use crate::sys::{crash, files, process::Limit, text};

pub const BRANCH_FOLDER: &str = "crank";

/// Whether `path` is a worktree of this repository. git is never run in anything else.
pub fn is_worktree(project: &Project, path: &Path) -> bool {
    RepoPaths::at(path)
        .is_some_and(|it| it.common_dir == project.paths.common_dir && it.git_dir != it.common_dir)
}

/// Goes on from whichever stage the worktree has reached. A new one starts from `base`.
pub fn ensure(work: &mut RunContext, base: &str) -> Result<()> {
    loop {
        let Some(workspace) = work.run.worktree.clone() else {
            work.run.worktree = Some(plan(work, base)?);
            work.save()?;
            continue;
        };
        if let Some(base) = new_base(work, &workspace)? {
            work.info(&format!("its base is now `{base}`, and no longer `{}`", workspace.base));
            work.update_workspace(|workspace| workspace.base = base)?;
            continue;
        }
        let next = match workspace.state {
            WorktreeState::Discard | WorktreeState::Saved => {
                remove::discard(work)?;
                continue;
            }
            WorktreeState::Planned => create(work, &workspace)?,
            _ if !is_worktree(work.project, &workspace.path) => find_again(work, &workspace)?,
            WorktreeState::Created => furnish(work)?,
            WorktreeState::Adopted => catch_up(work, &workspace)?,
            WorktreeState::Ready => return rescue::restore(work),
        };
        work.update_workspace(|workspace| workspace.state = next)?;
    }
}

/// A run stays with its base while that exists. A new run takes the configured one, in an old worktree too.
fn new_base(work: &RunContext, workspace: &Lease) -> Result<Option<String>> {
    let Some(base) = work.config.base.clone().filter(|base| *base != workspace.base) else { return Ok(None) };
    let is_free =
        workspace.state == WorktreeState::Adopted || work.repo_git().branch_tip(&workspace.base)?.is_none();
    Ok(is_free.then_some(base))
}

/// For a run that has had a worktree before.
pub fn ensure_again(work: &mut RunContext) -> Result<()> {
    let base = work.workspace()?.base.clone();
    ensure(work, &base)
}

/// Picks a branch and a path that are not in use, so that nobody's work is built on or overwritten.
fn plan(work: &RunContext, base: &str) -> Result<Lease> {
    let name = text::safe_name(&work.run.task_id);
    let folder = git::branch_ref(BRANCH_FOLDER);
    let refs = work.repo_git().branches_starting(BRANCH_FOLDER)?;
    // A branch named `crank` leaves no room for any named `crank/…`.
    let separator = if refs.contains(&folder) { '-' } else { '/' };
    let dir = work.project.worktrees_dir()?;
    files::make_dir(&dir)?;
    let dir = dir.canonicalize()?;
    let fork = work.project.require_base(base)?;
    let is_free = |workspace: &Lease| {
        let wanted = git::branch_ref(&workspace.branch);
        let clashes = |taken: &String| {
            taken.strip_prefix(&wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        !refs.iter().any(clashes) && workspace.path.symlink_metadata().is_err()
    };
    // No id has a `+` in its safe name, so a numbered name is never another task's.
    let names = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}+{number}")));
    let mut choices = names.map(|name| Lease {
        path: dir.join(&name),
        branch: format!("{BRANCH_FOLDER}{separator}{name}"),
        base: base.to_owned(),
        state: WorktreeState::Planned,
        scratch: false,
        fork: Some(fork.clone()),
        setup_tree: None,
    });
    choices.find(is_free).context("no branch name is free")
}

fn create(work: &RunContext, workspace: &Lease) -> Result<WorktreeState> {
    let (git, path) = (work.repo_git(), workspace.path.to_string_lossy());
    // An empty branch in its place would land as if it were the work.
    if !work.run.step.needs_agent() && git.branch_tip(&workspace.branch)?.is_none() {
        let id = text::quoted(&work.run.task_id);
        return Err(failure(
            format!("its worktree and its branch {} are gone", workspace.branch),
            format!("restore the branch and run `crank land {id}`, or start over with `crank retry {id}`"),
        ));
    }
    let _git = journal::lock_git(work.project)?;
    let add = |args: &[&str]| {
        let action = Action::AddWorktree { path: workspace.path.clone() };
        let limit = Limit { time: work.config.limits.check.0, give_up: &|| work.interruption().is_some() };
        Journal::of_worktrees(work.project).run(&git.clone().within(limit), action, args)
    };
    let from_base = [
        "worktree",
        "add",
        "--quiet",
        "--no-track",
        "-b",
        &workspace.branch,
        &path,
        &git::branch_ref(&workspace.base),
    ];
    if !add(&from_base)?.succeeded() {
        // An earlier try was cut short, or the folder was deleted and its branch is left.
        remove::delete_worktree(work.project, &workspace.path)?;
        work.check_interrupt()?;
        let output = if git.branch_tip(&workspace.branch)?.is_some() {
            add(&["worktree", "add", "--quiet", &path, &workspace.branch])?
        } else {
            work.project.require_base(&workspace.base)?;
            add(&from_base)?
        };
        if !output.succeeded() {
            remove::delete_worktree(work.project, &workspace.path)?;
            return Err(Git::failed(&from_base, &output));
        }
    }
    crash::point("worktree");
    work.log(&format!("worktree {path} on {}", workspace.branch));
    Ok(WorktreeState::Created)
}

/// The worktree was deleted, or it or its repository was moved.
fn find_again(work: &RunContext, workspace: &Lease) -> Result<WorktreeState> {
    if workspace.path.symlink_metadata().is_err() {
        return Ok(WorktreeState::Planned);
    }
    let path = workspace.path.to_string_lossy();
    // In a copy of a repository, the path is still the original's worktree, which a repair would steal.
    if RepoPaths::at(&workspace.path).is_none() {
        work.repo_git().output(&["worktree", "repair", &path], b"")?;
    }
    if is_worktree(work.project, &workspace.path) {
        return Ok(workspace.state);
    }
    Err(failure(
        format!("{path} is no longer a worktree of this repository"),
        "move that folder away, then retry",
    ))
}

fn furnish(work: &mut RunContext) -> Result<WorktreeState> {
    for path in copy_ignored(&work.project.home, &work.config.copy, &work.git()?)? {
        work.info(&format!("{path} is not copied, because git does not ignore it"));
    }
    if let Some(setup) = &work.config.setup {
        let git = work.git()?;
        let is_new = git.resolve("HEAD")? == work.workspace()?.fork && git.uncommitted_paths()?.is_empty();
        work.run_script("setup", setup)?.map_err(|how| anyhow!(how))?;
        if is_new && !git.uncommitted_paths()?.is_empty() {
            let tree = git.snapshot()?;
            work.update_workspace(|workspace| workspace.setup_tree = Some(tree))?;
        }
    }
    Ok(WorktreeState::Ready)
}

/// What `copy` names in the home checkout, as paths from its top. A folder's ends in a slash.
/// A folder that is not ignored stands for what is ignored inside it.
pub fn named_by_copy(home: &Path, patterns: &[Pattern]) -> Result<Vec<PathBuf>> {
    let mut named = Vec::new();
    for Pattern(glob) in patterns {
        for source in glob.find_in(home)? {
            let relative = source.strip_prefix(home)?;
            let (path, git) =
                (if source.is_dir() { relative.join("") } else { relative.to_owned() }, Git::at(home));
            let inside =
                if source.is_dir() && !git.ignores(&path)? { git.ignored_in(&path)? } else { Vec::new() };
            named.extend(inside.is_empty().then_some(path).into_iter().chain(inside));
        }
    }
    Ok(named)
}

/// Copies the files that `copy` names into a worktree. Gives those that it left out, since git does not ignore them.
pub fn copy_ignored(home: &Path, patterns: &[Pattern], worktree: &git::Git) -> Result<Vec<String>> {
    let mut left_out = Vec::new();
    for named in named_by_copy(home, patterns)? {
        let path = named.components().as_path();
        let target = worktree.dir().join(path);
        // A copy that git does not ignore would be committed, and it may be a secret.
        if worktree.ignores(&named)? {
            files::copy_tree(&home.join(path), &target)?;
        } else if !target.exists() {
            left_out.push(path.display().to_string());
        }
    }
    Ok(left_out)
}

/// Brings an adopted worktree up to the base where that is free of conflict: the base may hold the cure.
fn catch_up(work: &mut RunContext, workspace: &Lease) -> Result<WorktreeState> {
    rescue::restore(work)?;
    let git = work.git()?;
    let (Some(head), Some(base)) = (git.resolve("HEAD")?, git.branch_tip(&workspace.base)?) else {
        return Ok(WorktreeState::Ready);
    };
    let is_on_branch = git.current_branch()?.as_ref() == Some(&workspace.branch);
    let theirs = fork_point::to_merge(&git, workspace, &base, &head)?;
    if !is_on_branch || git.unfinished_operation().is_some() || git.is_ancestor(&theirs, &head)? {
        return Ok(WorktreeState::Ready);
    }
    let merge = git.merge(&head, &theirs)?;
    let target = match git.is_ancestor(&head, &base)? {
        true => base.clone(),
        false if merge.conflicts.is_empty() => {
            git.commit_tree(&merge.tree, &[&head, &theirs], &format!("Merge {}", workspace.base))?
        }
        false => return Ok(WorktreeState::Ready),
    };
    let journal = Journal::of_task(work.project, &work.run.task_id);
    let stride = base::CommitRange::between(&git, &head, &target)?;
    if base::fast_forward(&journal, &git, &workspace.branch, &stride)?.is_some() {
        return Ok(WorktreeState::Ready);
    }
    submodules::update_submodules(work)?;
    work.update_workspace(|workspace| workspace.fork = Some(base))?;
    // The base may have changed what `setup` installs.
    Ok(WorktreeState::Created)
}
