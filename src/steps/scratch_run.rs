//! A run that belongs to no task and lands nothing, for trying the project's commands on the base.

use anyhow::Result;

use crate::config::Config;
use crate::project::Project;
use crate::queue::{LockedRun, Ownership, Runs, recover, task_copy};
use crate::run::{Outcome, Owner, Release, Run, StartReason, Step, WorkerKind};
use crate::runner::RunContext;
use crate::sys::{files, process::ProcessId};
use crate::words::Supervision;
use crate::worktree::{journal, remove};

/// Returns the project with a store of this name, which no list shows, and the config for a run there.
pub fn aside(project: &Project, config: &Config, name: &str) -> (Project, Config) {
    let mut cold = config.clone();
    // A warm worktree would prove less, and belongs to the tasks.
    cold.keep.clear();
    (Project::with_home(project.paths.clone(), project.store.aside(name), project.home.clone()), cold)
}

/// Begins the one run of a project from [`aside`]. Returns `None` if another process has one.
pub fn begin<'p>(project: &'p Project, id: &str, title: &str) -> Result<Option<LockedRun<'p>>> {
    // This stops what a killed one has left running. `crank clean` finds its worktree.
    recover::all(project)?;
    if Runs::load(project)?.with(Ownership::Owned).next().is_some() {
        return Ok(None);
    }
    let text = format!("---\ntitle: {title}\n---\n");
    let task = project.tasks.parsed(id, text.as_bytes())?;
    let mut run = Run::new(&task, Supervision::Unsupervised, Step::Start { reason: StartReason::First });
    // No task's run has this slot.
    run.slot = Some(0);
    let owner = Owner::Worker { process: ProcessId::current()?, kind: WorkerKind::Command };
    let Some(mut run) = LockedRun::begin_alone(project, run, owner)? else { return Ok(None) };
    task_copy::write(project, &mut run, text.as_bytes())?;
    Ok(Some(run))
}

/// Puts the run down, and removes all that it has made. Its processes and services have been stopped.
pub fn end(ctx: RunContext) -> Result<()> {
    let git = ctx.repo_git();
    if let Some(lease) = &ctx.run.worktree {
        let _git = journal::lock_git(ctx.project)?;
        remove::delete_worktree(ctx.project, &lease.path)?;
        if let Some(tip) = git.branch_tip(&lease.branch)? {
            remove::delete_branch(&git, &lease.branch, &tip, None)?;
        }
    }
    let commands = git.run(&["for-each-ref", "--format=delete %(refname)", &ctx.run.id.rescue_prefix()])?;
    if !commands.is_empty() {
        git.run_with_stdin(&["update-ref", "--stdin"], format!("{commands}\n").as_bytes())?;
    }
    let private_dir = ctx.project.private_run_dir(&ctx.run.id)?;
    ctx.run.release(Release::Finish(Outcome::Released))?;
    files::remove_tree(&private_dir)
}
