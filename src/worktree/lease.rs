//! Giving a run a worktree and taking it back. Only this file knows which path belongs to which task.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::pool::{self, Idle};
use super::{damage, journal, kept, prepare, remove, rescue, setup, submodules, unseen};
use crate::project::Project;
use crate::queue::{OpenRun, Runs};
use crate::run::{Damage, Description, Lease, WorktreeState};
use crate::runner::{RunContext, services};
use crate::sys::{crash, env, files, git, process, text};

const BRANCH_PREFIX: &str = "crank";

/// Gives the run a worktree that is ready to work in, continuing from whichever state its lease has
/// reached. A new worktree starts from the branch `base`.
pub fn acquire(ctx: &mut RunContext, base: &str) -> Result<()> {
    loop {
        let Some(lease) = ctx.run.worktree.clone() else {
            ctx.run.worktree = Some(plan(ctx, base)?);
            ctx.run.save()?;
            continue;
        };
        if let Some(base) = new_base(ctx, &lease)? {
            ctx.info(&format!("its base branch changed to `{base}` from `{}`", lease.base));
            ctx.update_worktree(|lease| lease.base = base)?;
            continue;
        }
        let next = match lease.state {
            WorktreeState::Discard | WorktreeState::Saved => {
                let saved = ctx.run.id.rescue_prefix();
                ctx.update_worktree(|lease| lease.reusable = false)?;
                damage::set_aside(ctx, &lease)?;
                release(ctx, &format!("{saved}discarded"))?;
                ctx.info(&format!("starting over; the earlier work is saved in {saved}"));
                continue;
            }
            WorktreeState::Planned => prepare::create(ctx, &lease)?,
            _ if lease.path.symlink_metadata().is_err() => {
                damage::record(ctx, Damage::Vanished)?;
                WorktreeState::Planned
            }
            _ if !ctx.project.is_worktree(&lease.path) => prepare::repair_worktree(ctx, &lease)?,
            _ if lease.boot.as_ref().is_some_and(|boot| boot != process::boot_id()) => {
                damage::after_restart(ctx)?;
                continue;
            }
            WorktreeState::Reused => prepare::reuse(ctx, &lease)?,
            _ if lease.reviewed_tip.is_some() => {
                rescue::restore_after_review(ctx)?;
                continue;
            }
            _ if is_inherited(&lease) => {
                update_from_base(ctx)?;
                ctx.update_worktree(|lease| {
                    lease.inherited = false;
                    if lease.state == WorktreeState::Adopted {
                        lease.state = WorktreeState::Ready;
                    }
                })?;
                continue;
            }
            WorktreeState::Created => {
                setup::prepare(ctx)?;
                WorktreeState::Ready
            }
            WorktreeState::Ready | WorktreeState::Adopted => {
                unseen::put_back(ctx, false)?;
                return rescue::restore(ctx);
            }
        };
        ctx.update_worktree(|lease| lease.state = next)?;
    }
}

/// Merges the base into the branch unless that gives a conflict, and returns whether the branch has moved.
pub fn update_from_base(ctx: &mut RunContext) -> Result<bool> {
    let has_moved = prepare::update_from_base(ctx, &ctx.worktree()?.clone())?;
    if has_moved {
        ctx.update_worktree(|lease| {
            lease.next_fork = None;
            lease.accept_on_base = None;
            // The base may have changed what `setup` installs.
            lease.state = WorktreeState::Created;
        })?;
    }
    Ok(has_moved)
}

/// Like [`acquire`], for a run that has a lease already.
pub fn renew(ctx: &mut RunContext) -> Result<()> {
    let base = ctx.worktree()?.base.clone();
    acquire(ctx, &base)
}

/// Takes the worktree from the run, and removes its branch. The branch is kept as the ref `keep_as`, and the rest
/// under a rescue ref. The worktree is removed, unless it goes to the pool or a person is in it.
pub fn release(ctx: &mut RunContext, keep_as: &str) -> Result<()> {
    let Some(lease) = ctx.run.worktree.clone() else { return Ok(()) };
    services::stop(ctx);
    let git = ctx.repo_git();
    let reusable = lease.reusable && !ctx.config.keep.is_empty();
    if lease.state != WorktreeState::Saved && lease.path.symlink_metadata().is_ok() {
        remove::require_removable(ctx.project, &ctx.git()?)?;
        if reusable {
            pool::clear_index_bits(&ctx.git()?)?;
        }
        if let Some(saved) = rescue::save_uncommitted(ctx, "uncommitted")? {
            ctx.info(&format!("work that was not on the branch is saved in {saved}"));
        }
    }
    ctx.update_worktree(|lease| lease.state = WorktreeState::Saved)?;
    let idle = if ctx.project.is_worktree(&lease.path) { make_idle(ctx, reusable)? } else { None };
    let git_lock = journal::lock_git(ctx.project)?;
    if idle.is_none() {
        remove::delete_worktree(ctx.project, &lease.path)?;
    }
    crash::point("clean-up");
    // A git that is killed may have deleted only the first of the two branches.
    for (branch, keep_as) in
        [(lease.branch.clone(), Some(keep_as)), (remove::landing_branch(&lease.branch), None)]
    {
        if let Some(tip) = git.branch_tip(&branch)? {
            remove::delete_branch(&git, &branch, &tip, keep_as)?;
            break;
        }
    }
    drop(git_lock);
    if let Some(idle) = idle {
        idle.mark(&lease.path)?;
    }
    ctx.run.worktree = None;
    ctx.run.save()?;
    if let Err(error) = pool::trim(ctx.project, ctx.config) {
        ctx.run.log(&format!("an idle worktree was not removed: {error:#}"));
    }
    Ok(())
}

/// Takes a worktree that has to stay off its branch. Returns `None` for one that is to be removed.
fn make_idle(ctx: &RunContext, reusable: bool) -> Result<Option<Idle>> {
    let git = ctx.git()?;
    let occupant = process::occupant(git.dir())?;
    if occupant.is_none() && !reusable {
        return Ok(None);
    }
    let head = git.head()?.id;
    git.run(&["update-ref", "--no-deref", "HEAD", &head])?;
    if let Some(pid) = occupant {
        ctx.info(&format!(
            "the worktree {} is not removed yet, because a shell or another program is in it (process {pid})",
            git.dir().display()
        ));
    } else {
        git.reset_hard("HEAD")?;
        submodules::update_all(ctx)?;
        kept::remove_others(&git, &ctx.config.keep)?;
    }
    Ok(Some(Idle { run: ctx.run.id.clone(), head, reusable }))
}

fn is_inherited(lease: &Lease) -> bool {
    lease.inherited || lease.state == WorktreeState::Adopted
}

/// A run keeps its base while that exists. A new run takes the configured one, even in an old worktree.
fn new_base(ctx: &RunContext, lease: &Lease) -> Result<Option<String>> {
    let Some(base) = ctx.config.base.clone().filter(|base| *base != lease.base) else { return Ok(None) };
    let may_change = is_inherited(lease) || ctx.repo_git().branch_tip(&lease.base)?.is_none();
    Ok(may_change.then_some(base))
}

/// Picks a branch and a path that are not in use, so that nobody's work is built on or overwritten.
fn plan(ctx: &RunContext, base: &str) -> Result<Lease> {
    let name = text::safe_name(&ctx.run.task_id);
    let base_ref = ctx.project.base_ref(base);
    let refs = ctx.repo_git().tips_of(&base_ref, BRANCH_PREFIX)?;
    // A branch named `crank` leaves no room for any named `crank/…`.
    let separator = if refs.contains_key(&git::branch_ref(BRANCH_PREFIX)) { '-' } else { '/' };
    let dir = ctx.project.worktrees_dir()?;
    files::make_dir(&dir)?;
    let dir = dir.canonicalize()?;
    let fork = refs.get(&base_ref).cloned().map_or_else(|| ctx.project.require_base(base), Ok)?;
    let is_free = |lease: &Lease| {
        let wanted = git::branch_ref(&lease.branch);
        let clashes = |taken: &String| {
            taken.strip_prefix(&wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let is_reserved = lease.branch.ends_with(remove::LANDING_SUFFIX);
        !refs.keys().any(clashes) && !is_reserved && lease.path.symlink_metadata().is_err()
    };
    // No id has a `+` in its safe name, so a numbered name is never another task's.
    let names = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}+{number}")));
    let mut leases = names.map(|name| Lease {
        path: dir.join(&name),
        branch: format!("{BRANCH_PREFIX}{separator}{name}"),
        base: base.to_owned(),
        state: WorktreeState::Planned,
        scratch: false,
        inherited: false,
        fork: Some(fork.clone()),
        next_fork: None,
        setup_tree: None,
        reusable: !ctx.config.keep.is_empty(),
        warm: false,
        description: Description::default(),
        boot: Some(process::boot_id().to_owned()),
        damage: None,
        accept_on_base: None,
        reviewed_tip: None,
    });
    let lease = leases.find(is_free).context("no branch name is free")?;
    if !lease.reusable {
        return Ok(lease);
    }
    Ok(match pool::take(ctx.project, &lease.branch)? {
        Some(path) => Lease { path, state: WorktreeState::Reused, warm: true, ..lease },
        // A random name needs no reservation, and is never that of a worktree which a failed run remembers.
        None => Lease { path: dir.join(format!("wt-{}", text::random_name(8))), ..lease },
    })
}

/// Returns the name that [`plan`] last gave the worktree's branch, less its prefix.
fn planned_name(path: &Path) -> String {
    let recorded =
        pool::last_branch(path).and_then(|branch| Some(branch.get(BRANCH_PREFIX.len() + 1..)?.to_owned()));
    recorded.unwrap_or_else(|| path.file_name().unwrap_or_default().to_string_lossy().into_owned())
}

/// Returns the safe name of the task that has or last had the worktree, going by no run's record.
pub fn holder_of(path: &Path) -> String {
    planned_name(path).split('+').next().unwrap_or_default().to_owned()
}

/// The names that [`plan`] may have given the branch of the worktree at `path`, whose lease is lost.
pub fn possible_branches(path: &Path) -> [String; 2] {
    ['/', '-'].map(|separator| format!("{BRANCH_PREFIX}{separator}{}", planned_name(path)))
}

/// Returns every path at which crank has or had a worktree, with the safe name of its task.
/// After a crash or a damaged record, only the directory or git may still know of one.
pub fn holders(project: &Project, runs: &Runs) -> Result<BTreeMap<PathBuf, String>> {
    let real = |dir: PathBuf| dir.canonicalize().unwrap_or(dir);
    let dir = real(project.worktrees_dir()?);
    let all_dirs = real(env::crank_home()?.join("worktrees"));
    let mut paths: Vec<PathBuf> = files::names_in(&dir)?.iter().map(|name| dir.join(name)).collect();
    paths.retain(|path| path.is_dir());
    let listed = journal::lock_git(project).and_then(|_git| project.git().worktrees())?;
    paths.extend(listed.into_iter().map(|worktree| worktree.path).filter(|path| path.starts_with(&all_dirs)));
    let mut found = BTreeMap::new();
    for path in paths {
        let name = holder_of(&path);
        found.insert(path, name);
    }
    for name in project.store.ledger_names()? {
        if let Some(lease) = project.store.ledger_entry(&name).worktree {
            found.insert(lease.path, name);
        }
    }
    for OpenRun { run, .. } in &runs.open {
        if let Some(lease) = &run.worktree {
            found.insert(lease.path.clone(), text::safe_name(&run.task_id));
        }
    }
    Ok(found)
}
