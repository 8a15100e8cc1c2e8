//! Why a person should look at work before it lands, although it has passed its check.

use anyhow::Result;

use crate::config::LandMode;
use crate::pr;
use crate::runner::RunContext;
use crate::steps::check;
use crate::sys::{git, text};
use crate::task::{Folder, Status};
use crate::worktree::{fork_point, prepare, submodules};

type Doubt = Result<Option<String>>;

fn about<T: AsRef<str>>(paths: &[T], sentence: impl FnOnce(String) -> String) -> Option<String> {
    (!paths.is_empty()).then(|| sentence(text::abbreviate_list(paths)))
}

/// Of the branch by itself, when its report comes in.
pub fn on_report(work: &RunContext, tip: &str, no_changes: bool) -> Doubt {
    if work.run.approved {
        return Ok(None);
    }
    if let Some(doubt) = cancelled_by_hand(work) {
        return Ok(Some(doubt));
    }
    if let Some(doubt) = about_contents(work)? {
        return Ok(Some(doubt));
    }
    // A task's own command is a person's word already.
    let is_agents_work = work.task.run.is_none();
    let doubt = if is_agents_work && !no_changes && changes_nothing(work, tip)? {
        "it reported done, but changed nothing"
    } else if is_agents_work && work.check_command().is_none() && !pr::is_wanted(work) {
        "done, but no `check` is configured to prove it"
    } else if work.config.land.mode(work.run.mode) == LandMode::Review && !pr::is_wanted(work) {
        "done, and ready for your review"
    } else {
        return Ok(None);
    };
    Ok(Some(doubt.to_owned()))
}

/// Of what an agent or a command has left in the worktree, in its task or in a repair.
pub fn about_contents(work: &RunContext) -> Doubt {
    inner_repositories(work)?.map_or_else(|| copied_files(work), |doubt| Ok(Some(doubt)))
}

/// Of the branch merged with the commit `base`, which gives `tree` and changes the paths `changed`.
pub fn once_merged(work: &RunContext, base: &str, tree: &str, changed: &[String]) -> Doubt {
    if work.run.approved {
        return Ok(None);
    }
    let protected: Vec<&String> = changed.iter().filter(|path| work.config.protects(path)).collect();
    if let Some(doubt) = about(&protected, |paths| format!("it changes protected files: {paths}")) {
        return Ok(Some(doubt));
    }
    conflict_markers(work, base, tree)
}

/// Of the branch at `tip`, whose commits a push would publish. `pushed` is what the remote has of it.
pub fn before_push(work: &RunContext, start: &str, pushed: Option<&str>, tip: &str) -> Doubt {
    let workspace = work.workspace()?;
    if work.run.approved {
        return Ok(None);
    }
    if pushed.is_none()
        && let Some(lost) =
            fork_point::lost(&work.git()?, workspace, &work.project.require_base(&workspace.base)?, tip)?
    {
        return Ok(Some(fork_point::rebase_hint(workspace, &lost)));
    }
    conflict_markers(work, pushed.unwrap_or(start), tip)
}

fn conflict_markers(work: &RunContext, from: &str, to: &str) -> Doubt {
    let marked = check::new_conflict_markers(&work.git()?, from, to)?;
    Ok(about(&marked, |paths| format!("it adds conflict markers to {paths}")))
}

/// Whether the branch holds nothing beyond the base, its own task file and what `setup` wrote.
pub fn changes_nothing(work: &RunContext, tip: &str) -> Result<bool> {
    let (git, workspace) = (work.git()?, work.workspace()?);
    let fork = fork_point::start(&git, workspace, tip)?;
    // Nothing refers to that tree, so git may have pruned it.
    let set_up =
        workspace.setup_tree.as_ref().map(|tree| git.resolve(&format!("{tree}^{{tree}}"))).transpose()?;
    let own_file = Folder::path_in_git(&work.run.task_id);
    for start in fork.iter().chain(&set_up.flatten()) {
        if git.changed_paths(start, tip)?.iter().all(|path| *path == own_file) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn cancelled_by_hand(work: &RunContext) -> Option<String> {
    let task = work.project.tasks.read(&work.run.task_id).and_then(Result::ok);
    let is_cancelled = task.is_some_and(|task| task.status == Status::Cancelled);
    is_cancelled.then(|| "done, but its file says `status: cancelled`".to_owned())
}

/// Uncommitted, their content would not land; committed, the base would point at a commit that nobody else has.
fn inner_repositories(work: &RunContext) -> Doubt {
    let git = work.git()?;
    let mut names = submodules::repositories(&git)?;
    let unsafe_work = |paths| format!("it has work inside {paths} that is not committed and pushed");
    if let Some(doubt) = about(&submodules::with_own_work(&git, &names)?, unsafe_work) {
        return Ok(Some(doubt));
    }
    if !names.is_empty() {
        let known = submodules::known_to(&git, &git::branch_ref(&work.workspace()?.base), &names)?;
        names.retain(|name| !known.contains(name));
    }
    Ok(about(&names, |paths| {
        format!("{paths} is a repository but no submodule, so none of its files would land")
    }))
}

/// The branch has stopped ignoring what `copy` brought, which may be a secret.
fn copied_files(work: &RunContext) -> Doubt {
    let mut committed = Vec::new();
    for path in prepare::named_by_copy(&work.project.home, &work.config.copy)? {
        let (name, base) = (path.to_string_lossy(), git::branch_ref(&work.workspace()?.base));
        let added = ["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", &base, "HEAD", "--"];
        let added = work.git()?.run_z(&[&added[..], &[&format!(":(literal){name}")]].concat())?;
        if !added.is_empty() && work.repo_git().ignores(&path)? {
            committed.extend(added);
        }
    }
    Ok(about(&committed, |paths| {
        format!("it commits {paths}, which `copy` brought and your checkout ignores")
    }))
}
