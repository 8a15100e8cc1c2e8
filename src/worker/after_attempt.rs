//! What follows an attempt that is over and has made no report.

use std::{os::unix::process::ExitStatusExt, process::ExitStatus, time::Duration};

use anyhow::Result;

use super::{decide::Stall, monitor::End, observer::AgentObserver};
use crate::run::{Report, StartReason, Step, Verb};
use crate::runner::RunContext;
use crate::store::{LockName, events::Kind, flags::UsageLimit};
use crate::sys::clock::{self, Time};
use crate::sys::{process, text};
use crate::tick;
use crate::words::Supervision;

const LIMIT_LINES: usize = 20;
const NOTE_LINES: usize = 8;
/// An agent without hooks that fails this soon after a resume is taken to have found no conversation.
const AT_ONCE: Duration = Duration::from_secs(3);

pub struct Ended<'a> {
    /// `None` for a task's own command.
    pub listener: Option<&'a AgentObserver<'a>>,
    pub brief: StartReason,
    pub is_resumed: bool,
    pub output: String,
}

impl Ended<'_> {
    pub fn conclude(self, work: &mut RunContext, end: End) -> Result<()> {
        let limits = &work.config.limits;
        let name = self.listener.map_or("", |listener| &listener.agent.name);
        match end {
            End::Reported => {}
            End::Exited(status) => return self.after_exit(work, status),
            End::OutOfTime => {
                let what =
                    format!("the attempt ran past its time limit of {}", clock::brief(limits.attempt.0));
                work.run.turn_to_failure(self.with_output(what));
            }
            End::Wedged => {
                let what = format!("the agent was silent for {}", clock::brief(limits.wedge.0));
                restart(work, StartReason::Hung, self.with_output(what));
            }
            End::Limited => {
                let until = self.listener.map(|it| it.agent.end_of_limit(it.progress.resets_at));
                return self.wait_out(work, until.unwrap_or_default());
            }
            End::Unreported(holdup) => {
                let nudges = text::pluralize(limits.max_nudges as usize, "nudge");
                let what = format!("after {nudges}, {}", holdup.describe(name));
                let has_said = matches!(holdup, Stall::TurnEnded { said } if !said.is_empty());
                work.run.turn_to_failure(if has_said { what } else { self.with_output(what) });
            }
            End::HeldUp(holdup) => return self.park(work, &holdup, name),
            End::TrustedMeanwhile => work.run.step = Step::Start { brief: self.brief },
        }
        Ok(())
    }

    fn with_output(&self, what: String) -> String {
        // The frames and gaps of a full screen would crowd out its words.
        let lines: Vec<&str> =
            self.output.lines().filter(|line| line.contains(char::is_alphanumeric)).collect();
        format!("{what}\n{}", text::last_lines(&lines.join("\n"), NOTE_LINES)).trim_end().to_owned()
    }

    fn after_exit(self, work: &mut RunContext, status: ExitStatus) -> Result<()> {
        let agent = self.listener.map(|listener| listener.agent);
        let how = process::describe_exit(status);
        let limit = agent.and_then(|agent| agent.limit_in(&text::last_lines(&self.output, LIMIT_LINES)));
        let died = || self.with_output(format!("the agent ended with {how} and made no report"));
        let has_failed = status.code().is_some_and(|code| code != 0);
        let was_brief = work.run.attempts.last().is_some_and(|attempt| attempt.started.age() < AT_ONCE);
        match (self.listener, limit) {
            _ if status.success() && agent.is_none_or(|agent| agent.done_on_exit()) => {
                work.run.absorb(&Report::new(Verb::Done, None));
            }
            // Being killed is no exit code, and so no report.
            (None, _) if status.signal().is_none() => {
                work.run.turn_to_failure(self.with_output(format!("its command ended with {how}")));
            }
            (_, Some(until)) if !status.success() => return self.wait_out(work, until),
            // It costs no restart. It cannot repeat either: the next attempt has nothing to resume.
            (Some(listener), _)
                if self.is_resumed && listener.has_hooks && listener.progress.prompts == 0 =>
            {
                let note = "its conversation could not be resumed; starting it cold";
                work.info(note);
                work.event(Kind::Restarted, Some(note));
                forget_conversation(work);
                work.run.step = Step::Start { brief: self.brief };
            }
            (Some(listener), _) if self.is_resumed && !listener.has_hooks && has_failed && was_brief => {
                forget_conversation(work);
                restart(work, self.brief.clone(), died());
            }
            _ => restart(work, StartReason::Died, died()),
        }
        Ok(())
    }

    fn park(&self, work: &mut RunContext, holdup: &Stall, agent: &str) -> Result<()> {
        let mut note = format!("{}, and nobody answered", holdup.describe(agent));
        if holdup.meets_every_task() {
            note += &format!("; run `{agent}` once in {}, then retry", work.project.home.display());
        }
        // It counts toward the pause, so that it cannot park the whole queue.
        if holdup.meets_every_task() && work.run.mode == Supervision::Unsupervised {
            let _queue = work.project.store.lock(LockName::Queue)?;
            work.project.store.extend_failure_streak(&work.run.id)?;
        }
        let note = if *holdup == Stall::NoStart { self.with_output(note) } else { note };
        work.run.absorb(&Report::new(Verb::Blocked, Some(note)));
        Ok(())
    }

    /// A usage limit is not a crash: the run waits for the reset, and it costs no restart.
    fn wait_out(&self, work: &mut RunContext, until: Time) -> Result<()> {
        let state = &work.project.store;
        let agent = work.run.agent_name().unwrap_or_default().to_owned();
        let note = format!("{agent} is at its usage limit until {}", until.local("%F %H:%M"));
        let queue = state.lock(LockName::Queue)?;
        let is_news = state.limited_until(&agent).is_none();
        let cause = tick::limit_alert(&agent);
        state.set_usage_limit(&UsageLimit { agent, until })?;
        if is_news {
            work.project.notice(&cause, "usage limit", &format!("{note}. Its tasks go on then."))?;
        }
        drop(queue);
        work.info(&note);
        work.event(Kind::UsageLimit, Some(&note));
        // The agent may never have read why this attempt began.
        if matches!(self.brief, StartReason::CheckFailed { .. } | StartReason::Retry { .. }) {
            work.run.step = Step::Start { brief: self.brief.clone() };
        }
        (work.run.verb, work.run.note, work.run.not_before) = (Some(Verb::Paused), Some(note), Some(until));
        work.requeue()
    }
}

fn forget_conversation(work: &mut RunContext) {
    if let Some(attempt) = work.run.attempts.last_mut() {
        attempt.conversation = None;
    }
}

fn restart(work: &mut RunContext, brief: StartReason, cause: String) {
    if work.run.restarts >= work.config.limits.max_restarts {
        let restarts = text::pluralize(work.run.restarts as usize, "restart");
        return work.run.turn_to_failure(format!("after {restarts}, {cause}"));
    }
    let first_line = cause.lines().next().unwrap_or_default();
    work.info(&format!("{first_line}; starting it again"));
    work.event(Kind::Restarted, Some(first_line));
    work.run.restarts += 1;
    work.run.step = Step::Start { brief };
}
