//! The driver: it takes a run's steps, and applies and saves what each one returns.

use anyhow::Result;

use super::{check, close, land, plan, propose, repair, reviewer};
use crate::config::{Config, LandMode};
use crate::error::describe;
use crate::land::{mode, pr_record, queued, slot};
use crate::project::Project;
use crate::queue::{Board, LockedRun, Ownership, recover};
use crate::remote::Unavailable;
use crate::run::{
    Awaited, Evidence, Next, Outcome, Owner, Release, Run, RunStatus, StartReason, Step, Transition,
    WorkerKind,
};
use crate::runner::{self, Host, Interrupt, RunContext, sandbox};
use crate::store::events::Kind;
use crate::sys::git::{self, TransientError};
use crate::sys::{process::ProcessId, text, waker::Waker};
use crate::team;
use crate::words::Supervision;
use crate::worktree::{base_commits, git_settings, journal, rescue, unseen};

/// Takes the run through its steps until it is parked, queued or finished, and returns it as it was left.
/// `start` takes the step that needs an agent.
pub fn drive(
    mut ctx: RunContext,
    start: impl Fn(&mut RunContext, &StartReason) -> Result<Next>,
) -> Result<Run> {
    let mut retries = 0;
    watch_git_settings(&ctx, git_settings::remember);
    let release = loop {
        ctx.host.show(&ctx.run);
        let next = take_step(&mut ctx, &start);
        watch_git_settings(&ctx, git_settings::alert_if_changed);
        let release = match next.and_then(|next| apply(&mut ctx, next)) {
            Ok(release) => release,
            Err(error) if TransientError::allows_retry(&error, retries) => {
                ctx.run.log(&format!("{error:#}; trying again"));
                ctx.close_connection();
                ctx.run.stop_processes()?;
                retries += 1;
                continue;
            }
            Err(error) => handle_step_error(&mut ctx, error).and_then(|next| apply(&mut ctx, next))?,
        };
        if let Some(release) = release {
            break release;
        }
        retries = 0;
    };
    slot::free(&mut ctx)?;
    ctx.close_connection();
    watch_git_settings(&ctx, git_settings::forget);
    let is_proposal = matches!(release, Release::Propose { .. });
    let has_landed = matches!(release, Release::Finish(Outcome::Closed));
    // A passed check is not enough to end the streak, since a hook may yet refuse every landing.
    if ctx.run.mode == Supervision::Unsupervised
        && (has_landed || is_proposal || matches!(release, Release::Review(_)))
    {
        ctx.project.store.end_failure_streak()?;
    }
    if has_landed {
        ctx.project.store.forget_blocked_landings()?;
    }
    let run = ctx.run.release(release)?;
    team::settle(ctx.project);
    if is_proposal {
        pr_record::poll_now(ctx.project, &run.task_id)?;
    }
    ctx.host.show(&run);
    runner::info(ctx.project, &run, &run.summary());
    Ok(run)
}

/// The watch only informs, so its failure holds no run up.
fn watch_git_settings(ctx: &RunContext, action: fn(&RunContext) -> Result<()>) {
    if let Err(error) = action(ctx) {
        ctx.run.log(&format!("cannot watch the git config and hooks for changes: {error:#}"));
    }
}

/// Tells what an agent has done beside its branch, whatever it has reported. A failure holds no run up.
fn look_after_agent(ctx: &mut RunContext, step: &Step) {
    let has_stopped = matches!(step, Step::Park | Step::Fail);
    if !(has_stopped || matches!(step, Step::Check { .. } | Step::Reviewed))
        || !ctx.is_agents_work()
        || ctx.run.worktree.is_none()
    {
        return;
    }
    let mut results = vec![base_commits::alert(ctx)];
    // The other steps do this once they have made sure of the worktree.
    results.extend(has_stopped.then(|| unseen::collect(ctx)));
    for error in results.into_iter().filter_map(Result::err) {
        ctx.run.log(&format!("cannot examine everything that the agent did: {error:#}"));
    }
}

fn take_step(
    ctx: &mut RunContext,
    start: impl Fn(&mut RunContext, &StartReason) -> Result<Next>,
) -> Result<Next> {
    let step = ctx.run.step().clone();
    log::debug!("{}: step {}", ctx.run.id, text::truncate(&format!("{step:?}"), 200));
    // What is left after a landing is quick, and is finished even by a process that is to quit.
    if let Err(interrupt) = ctx.check_interrupt()
        && !matches!(step, Step::Close | Step::CleanUp)
    {
        return Err(interrupt.into());
    }
    look_after_agent(ctx, &step);
    if let Some(release) = ctx.run.due_release() {
        return Ok(release.into());
    }
    // A slot lasts from a failed check through the checks that find its cause.
    if !matches!(step, Step::Check { .. } | Step::Land) {
        slot::free(ctx)?;
    }
    journal::remove_stale_locks(ctx)?;
    if let Some(next) = team::before_step(ctx)? {
        return Ok(next);
    }
    match step {
        Step::Claimed | Step::Park => anyhow::bail!("a claim from a shell has no steps to take"),
        Step::Start { .. } if repair::is_needless(ctx) => Ok(Transition::DropRepair.into()),
        Step::Start { reason } => start(ctx, &reason),
        Step::Running => Ok(ctx.run.after_interrupted_attempt()?.into()),
        Step::Fail => repair::give_up(ctx),
        Step::Check { no_changes } if ctx.run.is_plan => plan::check(ctx, no_changes),
        Step::Check { no_changes } => check::check(ctx, no_changes),
        Step::Reviewed => reviewer::end(ctx),
        Step::Land if ctx.run.is_plan => plan::land(ctx),
        Step::Land if mode::of_run(ctx) == LandMode::Pr => propose::propose(ctx),
        Step::Land => land::land(ctx),
        Step::PullRequest { .. } => Ok(Transition::Land.into()),
        Step::MoveBase { from, to } => land::resume_move(ctx, &from, &to),
        Step::Close => close::close(ctx),
        Step::CleanUp => close::clean_up(ctx),
    }
}

/// Applies and saves a transition. A release is handed back, since that ends the loop.
fn apply(ctx: &mut RunContext, next: Next) -> Result<Option<Release>> {
    let transition = match next {
        Next::Release(release) => return Ok(Some(release)),
        Next::Continue(transition) => transition,
    };
    ctx.advance(transition.clone())?;
    // A landing is announced only once it is saved, so that no crash makes it count twice.
    match transition {
        Transition::NothingToLand if ctx.run.is_plan => {
            ctx.run.event(Kind::Landed, Some("the plan is approved"))
        }
        Transition::NothingToLand => ctx.run.event(Kind::Landed, Some("nothing to commit")),
        Transition::Landed(commit) => {
            let mut message = format!("landed on `{}` as {}", ctx.worktree()?.base, git::short(&commit));
            if ctx.run.evidence.is_overtaken {
                message += &format!("; {}", Evidence::OVERTAKEN);
            }
            ctx.run.event(Kind::Landed, Some(&message));
            ctx.info(&message);
        }
        _ => {}
    }
    Ok(None)
}

/// Whatever went wrong, the run ends up where a person can see it, with its work intact.
fn handle_step_error(ctx: &mut RunContext, error: anyhow::Error) -> Result<Next> {
    ctx.close_connection();
    ctx.run.stop_processes()?;
    ctx.project.require_present()?;
    if ctx.check_interrupt() == Err(Interrupt::Runner)
        && let Some(wait) = ctx.take_runner_wait()?
    {
        ctx.info(&wait.why);
        // It would hold up all that is behind it.
        queued::leave(ctx)?;
        return Ok(match ctx.run.abandon(wait.why.lines().next().unwrap_or_default())? {
            Release::Requeue => Release::Await(Awaited::Runner(wait)),
            release => release,
        }
        .into());
    }
    // A git command that was stopped for an interrupt fails like any other.
    if ctx.check_interrupt().is_err() {
        return Ok(ctx.run.abandon("its worker was stopped")?.into());
    }
    ctx.run.end_attempt()?;
    if let Some(release) = ctx.run.due_release() {
        return Ok(release.into());
    }
    let reason = describe(&error);
    let lacks_sandbox = error.is::<sandbox::Unavailable>();
    Ok(match ctx.run.step() {
        Step::Start { .. } if lacks_sandbox => Release::blocked_for_now(reason).into(),
        Step::Start { .. } | Step::Running => Transition::Fail(reason).into(),
        Step::Check { .. } | Step::Reviewed | Step::Land | Step::PullRequest { .. } | Step::Fail => {
            // A person will open the worktree, and must find the branch there and not a trial merge.
            if let Err(error) = rescue::restore(ctx) {
                ctx.run.log(&format!("could not switch the worktree back to its branch: {error:#}"));
            }
            let may_pass = lacks_sandbox || error.is::<journal::RecoveryPending>();
            Next::from(if error.is::<Unavailable>() {
                Release::blocked_quietly(reason)
            } else if may_pass {
                Release::blocked_for_now(reason)
            } else {
                Release::blocked(reason)
            })
        }
        Step::MoveBase { .. } if error.is::<Unavailable>() => Release::blocked_quietly(reason).into(),
        Step::MoveBase { .. } | Step::Close => Release::blocked_for_now(reason).into(),
        Step::CleanUp if ctx.run.worktree.is_some() => close::leave_worktree(ctx, &reason)?,
        Step::Claimed | Step::Park | Step::CleanUp => return Err(error),
    })
}

/// Makes this command the owner of a parked or queued run.
pub fn adopt<'a>(run: LockedRun<'a>, config: &'a Config, waker: &'a mut Waker) -> Result<RunContext<'a>> {
    adopt_as(WorkerKind::Command, run, config, &(), waker)
}

fn adopt_as<'a>(
    kind: WorkerKind,
    mut run: LockedRun<'a>,
    config: &'a Config,
    host: &'a dyn Host,
    waker: &'a mut Waker,
) -> Result<RunContext<'a>> {
    run.advance(Transition::Adopt(Owner::Worker { process: ProcessId::current()?, kind }))?;
    RunContext::new(run, config, host, waker)
}

/// Continues a parked or queued run in a tick, as far as that needs no agent.
pub fn resume(run: LockedRun, config: &Config, host: &dyn Host, waker: &mut Waker) -> Result<Run> {
    drive_without_agent(adopt_as(WorkerKind::Tick, run, config, host, waker)?)
}

/// Like [`drive`], but queues the run for a worker once it needs an agent.
pub fn drive_without_agent(ctx: RunContext) -> Result<Run> {
    drive(ctx, |_, _| Ok(Release::Requeue.into()))
}

pub fn can_be_approved(ownership: Ownership, run: &Run) -> bool {
    match ownership {
        Ownership::Parked => matches!(run.status(), RunStatus::AtGate(..)),
        Ownership::Queued => !run.needs_agent(),
        _ => false,
    }
}

/// `crank land`: approves the work and lands it, with this commit message. It still has to pass the check.
pub fn approve(project: &Project, id: &str, message: Option<String>, host: &dyn Host) -> Result<Run> {
    let config = project.config()?;
    recover::all(project)?;
    let Some(mut run) = LockedRun::take(project, id, can_be_approved)? else {
        return Err(Board::load(project)?.refusal(id, "land"));
    };
    if let (Some(lease), Some(message)) = (&mut run.worktree, message) {
        lease.description.by_person = Some(message);
    }
    run.advance(Transition::Approve)?;
    drive_without_agent(adopt_as(WorkerKind::Command, run, &config, host, &mut Waker::with_signals()?)?)
}
