//! Monitors a running attempt: observes it, decides, and acts.

use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::activity::{Activity, ActivitySource};
use super::nudge_input::{self, NudgeInput};
use super::observer::AgentObserver;
use super::watchdog::{Action, AttemptFacts, End, Stall, decide};
use crate::agent::{self, Turn, prompt};
use crate::alert;
use crate::queue::nudge::{Delivery, NudgeQueue, ReplyFile};
use crate::queue::{announce, budget, pause};
use crate::run::{AwaitingUser, Verb, agent_event::Dialog};
use crate::runner::RunContext;
use crate::store::inbox::{Inbox, Message};
use crate::store::{events::Kind, flags::UsageLimit};
use crate::sys::clock::{AwakeClock, Time};
use crate::sys::{files, process::Job, terminal};
use crate::words::Supervision;

/// After its report an agent gets this long to exit, so that the reporting command can return.
const EXIT_TIMEOUT: Duration = Duration::from_millis(300);

struct AttemptMonitor<'w, 'a, 'l> {
    ctx: &'w mut RunContext<'a>,
    job: &'w mut Job,
    /// `None` for a task's own command.
    observer: Option<&'w mut AgentObserver<'l>>,
    inbox: &'w mut Inbox,
    nudge_queue: NudgeQueue,
    activity: Activity,
    now: Duration,
    last_message: Duration,
    reported_at: Option<Duration>,
    /// The stall, and when it began.
    stall: Option<(Stall, Duration)>,
    /// The time at dialogs and in outages.
    time_held_up: Duration,
    /// When the back-off that this attempt has recorded ends.
    back_off_ends: Duration,
    alerted: Option<Time>,
    needs_trust: bool,
    nudge: Option<NudgeInput>,
    nudge_count: u32,
    key_count: u64,
    /// What the task's other runs have used of `task_tokens`.
    earlier_tokens: u64,
}

/// Monitors the attempt until it must end. The caller stops its processes.
pub fn watch(
    ctx: &mut RunContext,
    job: &mut Job,
    inbox: &mut Inbox,
    observer: Option<&mut AgentObserver>,
) -> Result<End> {
    let mut monitor = AttemptMonitor {
        nudge_queue: NudgeQueue::of(ctx.project, &ctx.run)?,
        activity: Activity::new(&ctx.config.limits),
        now: Duration::ZERO,
        last_message: Duration::ZERO,
        reported_at: None,
        stall: None,
        time_held_up: Duration::ZERO,
        back_off_ends: Duration::ZERO,
        alerted: None,
        needs_trust: observer.as_ref().is_some_and(|observer| needs_trust(ctx, observer)),
        nudge: None,
        nudge_count: 0,
        key_count: 0,
        earlier_tokens: ctx.project.store.ledger_entry(&ctx.run.task_id).tokens,
        ctx,
        job,
        inbox,
        observer,
    };
    let end = monitor.run();
    if let Some((nudge, observer)) = monitor.nudge.zip(monitor.observer) {
        nudge.reply(&nudge.outcome(observer));
    }
    end
}

fn needs_trust(ctx: &RunContext, observer: &AgentObserver) -> bool {
    ctx.project.paths.main_worktree().is_some_and(|main| observer.agent.adapter.will_ask_for_trust(&main))
}

impl AttemptMonitor<'_, '_, '_> {
    fn run(&mut self) -> Result<End> {
        let mut clock = AwakeClock::start();
        loop {
            let status = self.job.poll();
            self.observe(clock.read())?;
            let is_limited = self.observer.as_ref().is_some_and(|observer| observer.progress.is_limited);
            let is_down = self.observer.as_ref().is_some_and(|observer| observer.progress.turn == Turn::Down);
            let timeout = match (self.reported_at, status) {
                (Some(at), None) if self.now < at + EXIT_TIMEOUT => at + EXIT_TIMEOUT - self.now,
                (Some(_), _) => return Ok(End::Reported),
                _ if is_limited => return Ok(End::Limited),
                (None, Some(_)) if is_down => return Ok(End::Down),
                (None, Some(status)) => return Ok(End::Exited(status)),
                (None, None) => match (self.act()?, &self.nudge) {
                    (Some(end), _) => return Ok(end),
                    (None, Some(nudge)) => nudge.due.saturating_sub(self.now),
                    (None, None) => Duration::MAX,
                },
            };
            self.ctx.wait(timeout.min(self.activity.sample_interval))?;
        }
    }

    fn observe(&mut self, now: Duration) -> Result<()> {
        let was_held_up = self.stall.as_ref().is_some_and(|(it, _)| !matches!(it, Stall::TurnEnded(_)));
        if was_held_up {
            self.time_held_up += now - self.now;
        }
        self.now = now;
        let entries = self.inbox.new_entries()?;
        let has_key = std::mem::replace(&mut self.key_count, self.job.key_count()) != self.key_count;
        let has_message = entries.iter().any(|entry| entry.message.is_activity());
        if has_message {
            self.last_message = now;
        }
        let source = self.observer.as_ref().map_or(ActivitySource::Everything, |observer| {
            observer.activity_source(now - self.last_message, &self.ctx.config.limits)
        });
        let cpu_time = || match source {
            ActivitySource::Tools | ActivitySource::Command => self.job.cpu_time().tools,
            _ => self.job.cpu_time().all,
        };
        let is_active = self.activity.observe(source, now, self.job.bytes_printed(), cpu_time);
        let is_retrying = matches!(self.stall, Some((Stall::Retrying, _)));
        if is_active || has_key || is_retrying || has_message {
            self.record_activity();
        }
        // The count starts again once the user steps in.
        if has_key {
            self.nudge_count = 0;
        }
        if entries.iter().any(|entry| matches!(entry.message, Message::Draft(_))) {
            self.ctx.run.file_drafts()?;
        }
        let replies = self.observer.as_ref().map_or(0, |observer| observer.progress.replies);
        for entry in entries {
            match (entry.message, &mut self.observer) {
                (Message::Report(report), _) if report.verb.ends_attempt() => {
                    self.reported_at.get_or_insert(now);
                }
                (Message::Hook(hook), Some(observer)) => observer.progress.apply_hook(hook),
                _ => {}
            }
        }
        let Some(observer) = &mut self.observer else { return Ok(()) };
        let stall = observer.poll(self.job, now, now - self.activity.last, &self.ctx.config.limits);
        observer.save_usage(&mut self.ctx.run, &self.ctx.config.limits)?;
        let has_replied = observer.progress.replies > replies;
        if self.reported_at.is_some() || (has_replied && observer.progress.failing.is_none()) {
            pause::end_outage(self.ctx.project, &observer.agent.name)?;
        }
        // Codex fires no hook while it polls a running command.
        if has_replied {
            self.record_activity();
        }
        if stall.as_ref() != self.stall.as_ref().map(|(stall, _)| stall) {
            self.stall = stall.map(|stall| (stall, now));
            // Time at a dialog or in an outage does not count as silence.
            if was_held_up {
                self.activity.last = now;
            }
            if self.alerted.take().is_some() {
                announce::clear_alert(self.ctx.project, &self.ctx.run);
            }
            self.set_waiting(None)?;
        }
        Ok(())
    }

    fn record_activity(&mut self) {
        self.activity.last = self.now;
        let _ = files::touch(&self.ctx.project.store.activity_path(&self.ctx.run.id), SystemTime::now());
    }

    fn end_by_budget(&self) -> Option<End> {
        let RunContext { run, config, .. } = &*self.ctx;
        let reserve = self.observer.as_ref()?.reserve.clone().filter(|_| run.is_with_unsupervised_worker());
        budget::task_overrun(run, self.earlier_tokens, &config.limits)
            .map(End::OverBudget)
            .or(reserve.map(End::Reserved))
    }

    fn act(&mut self) -> Result<Option<End>> {
        if let Some(end) = self.end_by_budget() {
            return Ok(Some(end));
        }
        let may_type = self.deliver_nudges()?;
        let facts = AttemptFacts {
            is_agent: self.observer.is_some(),
            is_unattended: self.ctx.run.mode == Supervision::Unsupervised,
            has_keyboard: terminal::has_keyboard(),
            stall: self.stall.as_ref().map(|(stall, since)| (stall, self.now - *since)),
            worked: self.now - self.time_held_up,
            silence: self.now - self.activity.last,
            since_last_key: self.job.since_last_key(),
            may_type,
            nudges: self.nudge_count,
            has_fallback: matches!(self.stall, Some((Stall::Retrying, _))) && self.has_fallback(),
        };
        match decide(&facts, &self.ctx.config.limits) {
            Action::Nothing => {}
            Action::End(end) => return Ok(Some(end)),
            Action::RecordOutage => self.record_outage()?,
            _ if self.is_trusted_meanwhile() => return Ok(Some(End::TrustedMeanwhile)),
            Action::Show => self.wait_for_user(false)?,
            Action::Alert => self.wait_for_user(true)?,
            Action::Nudge => {
                self.nudge_count += 1;
                self.begin_nudge(prompt::nudge(self.ctx.run.role()), "its turn ended without a report", None);
            }
        }
        Ok(None)
    }

    fn has_fallback(&self) -> bool {
        let RunContext { project, config, task, run, .. } = &*self.ctx;
        let name = run.agent_name().unwrap_or_default();
        let mut limits = project.store.usage_limits_for(run.is_with_unsupervised_worker());
        limits.push(UsageLimit { agent: name.to_owned(), ..UsageLimit::default() });
        let next = agent::for_task(config, &project.home, task, Some(run), &limits);
        next.ok().flatten().is_some_and(|next| next.name != name)
    }

    fn record_outage(&mut self) -> Result<()> {
        if let Some(observer) = self.observer.as_ref().filter(|_| self.back_off_ends <= self.now) {
            let failure = observer.failure(&self.ctx.config.limits);
            self.back_off_ends =
                self.now + pause::record_outage(self.ctx.project, &failure)?.until.remaining();
        }
        Ok(())
    }

    fn begin_nudge(&mut self, text: &str, note: &str, reply_file: Option<ReplyFile>) {
        let Some(observer) = &self.observer else { return };
        self.ctx.run.event(Kind::Nudged, Some(note));
        self.job.paste(text);
        self.nudge = Some(NudgeInput::new(self.job, observer, reply_file, self.now));
    }

    fn is_trusted_meanwhile(&self) -> bool {
        matches!(self.stall, Some((Stall::Dialog(Dialog::Trust), _)))
            && self.needs_trust
            && self.job.key_count() == 0
            && self.observer.as_ref().is_some_and(|observer| !needs_trust(self.ctx, observer))
    }

    /// Advances the current nudge, or begins the next from `crank nudge`. Returns whether one could begin now.
    fn deliver_nudges(&mut self) -> Result<bool> {
        let Some(observer) = self.observer.as_deref() else { return Ok(false) };
        if let Some(nudge) = &mut self.nudge {
            if let Some(delivery) = nudge.advance(self.job, observer, self.now) {
                nudge.reply(&delivery);
                self.ctx.run.log(&format!("nudge: {delivery}"));
                self.nudge = None;
                // The next end of a turn is a new stall, even if no poll fell between the two.
                if let Some((_, since)) = &mut self.stall
                    && !observer.is_at_dialog()
                {
                    *since = self.now;
                }
            }
            return Ok(false);
        }
        let blocker = nudge_input::blocker(self.job, observer);
        while let Some((reply_file, text)) = self.nudge_queue.take()? {
            if let Some(blocker) = blocker {
                reply_file.reply(&Delivery::Refused(blocker.to_owned()));
                continue;
            }
            self.begin_nudge(&text, &text, Some(reply_file));
            return Ok(false);
        }
        Ok(blocker.is_none())
    }

    fn set_waiting(&mut self, waiting: Option<AwaitingUser>) -> Result<()> {
        if let Some(attempt) = self.ctx.run.attempts.last_mut().filter(|it| it.waiting != waiting) {
            attempt.waiting = waiting;
            self.ctx.run.save()?;
            self.ctx.host.show(&self.ctx.run);
            self.ctx.project.store.notify_waiters();
        }
        Ok(())
    }

    fn wait_for_user(&mut self, must_alert: bool) -> Result<()> {
        let Some((stall, _)) = &self.stall else { return Ok(()) };
        let reason = stall.describe(self.ctx.run.agent_name().unwrap_or_default());
        let (verb, kind) = match stall {
            Stall::TurnEnded(_) | Stall::Dialog(Dialog::Question) => {
                (Verb::NeedsDecision, alert::Kind::NeedsHelp)
            }
            _ => (Verb::Blocked, alert::Kind::Blocked),
        };
        self.set_waiting(Some(AwaitingUser { verb, reason: reason.clone() }))?;
        if must_alert
            && self.alerted.is_none_or(|at| at.due_after(self.ctx.config.limits.remind.0) <= Time::now())
        {
            if self.alerted.replace(Time::now()).is_none() {
                self.ctx.run.event(Kind::NeedsHelp, Some(&reason));
            }
            announce::raise_alert(self.ctx.project, &self.ctx.run, kind, &reason);
        }
        Ok(())
    }
}
