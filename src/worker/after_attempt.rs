//! What follows an attempt that has ended without a report: a restart, a wait or a failure.

use std::{os::unix::process::ExitStatusExt, process::ExitStatus, time::Duration};

use anyhow::Result;

use super::{
    observer::AgentObserver,
    watchdog::{End, Stall},
};
use crate::queue::{budget, pause};
use crate::run::{Next, Release, Report, Role, Run, StartReason, Transition, Verb};
use crate::runner::RunContext;
use crate::store::{LockName, events::Kind, flags::UsageLimit};
use crate::sys::clock::{self, Time};
use crate::sys::{process, text};
use crate::words::Supervision;
use crate::worktree::setup;

const LIMIT_LINES: usize = 20;
const NOTE_LINES: usize = 8;
/// An agent without hooks that fails this soon after a resume is taken to have found no conversation.
const RESUME_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Ended<'a> {
    /// `None` for a task's own command.
    pub observer: Option<&'a AgentObserver<'a>>,
    /// Why the attempt started.
    pub reason: &'a StartReason,
    pub is_resumed: bool,
    pub output: String,
}

impl Ended<'_> {
    pub fn next(&self, ctx: &mut RunContext, end: End) -> Result<Next> {
        let limits = &ctx.config.limits;
        let name = self.observer.map_or("", |observer| &observer.agent.name);
        let transition = match end {
            End::Reported => ctx.run.after_interrupted_attempt()?,
            End::Exited(status) => return self.after_exit(ctx, status),
            End::OutOfTime => {
                let what =
                    format!("the attempt exceeded its time limit of {}", clock::brief(limits.attempt.0));
                Transition::Fail(self.with_output(what))
            }
            End::Hung => {
                let what = format!("the agent was silent for {}", clock::brief(limits.wedge.0));
                restart(ctx, StartReason::Hung, self.with_output(what))
            }
            End::Limited => {
                let until = self.observer.map(|it| it.agent.end_of_limit(it.progress.resets_at));
                return self.wait_for_limit(ctx, until.unwrap_or_default());
            }
            End::Reserved(limit) => return Ok(wait(ctx, Kind::UsageLimit, &limit)),
            End::OverBudget(note) => budget::stop(&ctx.run, note),
            End::Down => match self.observer {
                Some(observer) => {
                    let back_off = pause::record_outage(ctx.project, &observer.failure(limits))?;
                    return Ok(wait(ctx, Kind::Outage, &back_off));
                }
                None => Transition::Start(StartReason::Interrupted),
            },
            End::Unreported(stall) => {
                let nudges = text::pluralize(limits.max_nudges as usize, "nudge");
                let what = format!("after {nudges}, {}", stall.describe(name));
                let has_said = matches!(stall, Stall::TurnEnded(said) if !said.is_empty());
                Transition::Fail(if has_said { what } else { self.with_output(what) })
            }
            End::Stalled(stall) => self.blocked(ctx, &stall, name)?,
            End::TrustedMeanwhile => Transition::Start(self.reason.clone()),
        };
        Ok(transition.into())
    }

    fn with_output(&self, what: String) -> String {
        // The frames and gaps of a full screen would crowd out its words.
        let lines: Vec<&str> =
            self.output.lines().filter(|line| line.contains(char::is_alphanumeric)).collect();
        format!("{what}\n{}", text::last_lines(&lines.join("\n"), NOTE_LINES)).trim_end().to_owned()
    }

    fn after_exit(&self, ctx: &mut RunContext, status: ExitStatus) -> Result<Next> {
        let agent = self.observer.map(|observer| observer.agent);
        let how = process::describe_exit(status);
        let limit = agent.and_then(|agent| agent.limit_in(&text::last_lines(&self.output, LIMIT_LINES)));
        let died = self.with_output(format!("the agent ended with {how} without reporting"));
        let has_failed = status.code().is_some_and(|code| code != 0);
        let was_brief = ctx.run.attempts.last().is_some_and(|attempt| attempt.started.age() < RESUME_TIMEOUT);
        let transition = match (self.observer, limit) {
            // An exit code is no verdict.
            _ if status.success()
                && ctx.run.role() != Role::Review
                && agent.is_none_or(|agent| agent.done_on_exit()) =>
            {
                Transition::Report(Report::new(Verb::Done, None))
            }
            // A command that was killed has no exit code, and so has not failed.
            (None, _) if status.signal().is_none() => self.after_failed_command(ctx, &how)?,
            (_, Some(until)) if !status.success() => return self.wait_for_limit(ctx, until),
            // This costs no restart. It cannot repeat either, since the next attempt has nothing to resume.
            (Some(observer), _)
                if self.is_resumed && observer.has_hooks && observer.progress.prompts == 0 =>
            {
                let note = "its conversation could not be resumed; starting a new one";
                ctx.info(note);
                ctx.run.event(Kind::Restarted, Some(note));
                forget_conversation(&mut ctx.run);
                Transition::Start(self.reason.clone())
            }
            (Some(observer), _) if self.is_resumed && !observer.has_hooks && has_failed && was_brief => {
                forget_conversation(&mut ctx.run);
                restart(ctx, self.reason.clone(), died)
            }
            _ => restart(ctx, StartReason::Died, died),
        };
        Ok(transition.into())
    }

    /// A task's own command gets a second try where a warm worktree may be at fault.
    fn after_failed_command(&self, ctx: &mut RunContext, how: &str) -> Result<Transition> {
        let failure = self.with_output(format!("its command ended with {how}"));
        if !ctx.worktree()?.warm {
            return Ok(Transition::Fail(failure));
        }
        Ok(match setup::start_afresh(ctx)? {
            Ok(()) => Transition::Start(self.reason.clone()),
            Err(output) => Transition::Fail(format!("{failure}\nAfter that, {output}")),
        })
    }

    fn blocked(&self, ctx: &RunContext, stall: &Stall, agent: &str) -> Result<Transition> {
        let mut note = format!("{}, and nobody answered", stall.describe(agent));
        if stall.affects_every_task() {
            note += &format!("; run `{agent}` once in {}, then retry", ctx.project.home.display());
        }
        // It counts toward the pause, so that it cannot park the whole queue.
        if stall.affects_every_task() && ctx.run.mode == Supervision::Unsupervised {
            let _queue = ctx.project.store.lock(LockName::Queue)?;
            ctx.project.store.extend_failure_streak(&ctx.run.id)?;
        }
        let note = if *stall == Stall::NoStart { self.with_output(note) } else { note };
        Ok(Transition::Report(Report::new(Verb::Blocked, Some(note))))
    }

    /// A usage limit is not a crash: the run waits for the reset, and that costs no restart.
    fn wait_for_limit(&self, ctx: &RunContext, until: Time) -> Result<Next> {
        let agent = ctx.run.agent_name().unwrap_or_default().to_owned();
        let limit = UsageLimit { agent, until, ..UsageLimit::default() };
        pause::begin_usage_limit(ctx.project, &limit)?;
        Ok(wait(ctx, Kind::UsageLimit, &limit))
    }
}

fn wait(ctx: &RunContext, event: Kind, limit: &UsageLimit) -> Next {
    let note = limit.to_string();
    ctx.info(&note);
    ctx.run.event(event, Some(&note));
    Release::WaitForLimit { note, until: limit.until }.into()
}

fn forget_conversation(run: &mut Run) {
    if let Some(attempt) = run.attempts.last_mut() {
        attempt.conversation = None;
    }
}

fn restart(ctx: &RunContext, reason: StartReason, cause: String) -> Transition {
    // A second reviewer might approve what the first had doubts about.
    if ctx.run.role() == Role::Review {
        return Transition::Fail(cause);
    }
    if ctx.run.restarts() >= ctx.config.limits.max_restarts {
        return Transition::Fail(match ctx.run.restarts() {
            0 => cause.to_string(),
            count => format!("after {}, {cause}", text::pluralize(count as usize, "restart")),
        });
    }
    let first_line = cause.lines().next().unwrap_or_default();
    ctx.info(&format!("{first_line}; restarting it"));
    ctx.run.event(Kind::Restarted, Some(first_line));
    Transition::Restart(reason)
}
