//! Watching a running attempt: observe, decide, act.

use std::process::ExitStatus;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::activity::{Activity, ActivitySource};
use super::decide::{Act, AttemptFacts, Stall, decide};
use super::nudge_input::{self, NudgeInput};
use super::observer::AgentObserver;
use crate::agent::prompt;
use crate::alert;
use crate::queue::announce;
use crate::queue::nudge::{Delivery, NudgeQueue};
use crate::run::{AwaitingUser, Verb, agent_event::Dialog};
use crate::runner::RunContext;
use crate::store::events::Kind;
use crate::store::inbox::{Inbox, Message};
use crate::sys::clock::{AwakeClock, Time};
use crate::sys::files;
use crate::sys::process::{Job, terminal};
use crate::words::Supervision;

/// After its report an agent gets this long to end by itself, so that the reporting command can return.
const AFTER_REPORT: Duration = Duration::from_millis(300);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    Reported,
    Exited(ExitStatus),
    Wedged,
    OutOfTime,
    Limited,
    /// It is at the end of a turn, and out of nudges.
    Unreported(Stall),
    HeldUp(Stall),
    /// The user has answered the same question in another pane.
    TrustedMeanwhile,
}

struct AttemptMonitor<'w, 'a, 'l> {
    work: &'w mut RunContext<'a>,
    job: &'w mut Job,
    /// `None` for a task's own command.
    listener: Option<&'w mut AgentObserver<'l>>,
    inbox: Inbox,
    mailbox: NudgeQueue,
    activity: Activity,
    now: Duration,
    reported_at: Option<Duration>,
    /// With when it began.
    holdup: Option<(Stall, Duration)>,
    time_at_dialogs: Duration,
    alerted: Option<Time>,
    lacks_trust: bool,
    typing: Option<NudgeInput>,
    nudges: u32,
    /// How many of the user's keys have been seen.
    answers: u64,
}

/// Returns when the attempt is to end. The caller ends its processes.
pub fn watch(work: &mut RunContext, job: &mut Job, listener: Option<&mut AgentObserver>) -> Result<End> {
    let mut watch = AttemptMonitor {
        inbox: Inbox::of(&work.project.store, &work.run),
        mailbox: NudgeQueue::of(work.project, &work.run)?,
        activity: Activity::new(&work.config.limits),
        now: Duration::ZERO,
        reported_at: None,
        holdup: None,
        time_at_dialogs: Duration::ZERO,
        alerted: None,
        lacks_trust: listener.as_ref().is_some_and(|listener| lacks_trust(work, listener)),
        typing: None,
        nudges: 0,
        answers: 0,
        work,
        job,
        listener,
    };
    let end = watch.until_the_end();
    if let Some((typing, listener)) = watch.typing.take().zip(watch.listener) {
        typing.ticket.iter().for_each(|ticket| ticket.reply(&typing.outcome(listener)));
    }
    end
}

fn lacks_trust(work: &RunContext, listener: &AgentObserver) -> bool {
    work.project.paths.main_worktree().is_some_and(|main| listener.agent.adapter.will_ask_for_trust(&main))
}

/// Keeps the attempt's conversation and token use on record. Whether that changed anything.
pub fn record_usage(work: &mut RunContext, listener: &AgentObserver) -> bool {
    let Some(attempt) = work.run.attempts.last_mut() else { return false };
    let progress = &listener.progress;
    let notes = (progress.conversation.clone().or(attempt.conversation.clone()), progress.tokens());
    let is_news = (&notes.0, notes.1) != (&attempt.conversation, attempt.tokens);
    (attempt.conversation, attempt.tokens) = notes;
    is_news
}

impl AttemptMonitor<'_, '_, '_> {
    fn until_the_end(&mut self) -> Result<End> {
        let mut clock = AwakeClock::start();
        loop {
            let status = self.job.poll();
            self.observe(clock.read())?;
            let nap = match (self.reported_at, status) {
                (Some(at), None) if self.now < at + AFTER_REPORT => at + AFTER_REPORT - self.now,
                (Some(_), _) => return Ok(End::Reported),
                _ if self.listener.as_ref().is_some_and(|it| it.progress.is_limited) => {
                    return Ok(End::Limited);
                }
                (None, Some(status)) => return Ok(End::Exited(status)),
                (None, None) => match self.act()? {
                    Some(end) => return Ok(end),
                    None => self.typing.as_ref().map_or(Duration::MAX, |typing| typing.due_in(self.now)),
                },
            };
            self.work.wait(nap.min(self.activity.sample_interval))?;
        }
    }

    fn observe(&mut self, now: Duration) -> Result<()> {
        let step = now - std::mem::replace(&mut self.now, now);
        let is_held = self.holdup.as_ref().is_some_and(|(it, _)| !matches!(it, Stall::TurnEnded { .. }));
        self.time_at_dialogs += if is_held { step } else { Duration::ZERO };
        let letters = self.inbox.new_entries()?;
        let has_key = std::mem::replace(&mut self.answers, self.job.key_count()) != self.answers;
        let watched =
            self.listener.as_ref().map_or(ActivitySource::Everything, |listener| listener.watched());
        let cpu_time = || match watched {
            ActivitySource::Tools => self.job.tree().cpu_time_in_other_sessions().ok(),
            _ => self.job.tree().cpu_time().ok(),
        };
        let is_active = self.activity.observe(watched, now, self.job.bytes_printed(), cpu_time);
        if is_active || has_key || !letters.is_empty() {
            self.activity.last = now;
            let _ =
                files::touch(&self.work.project.store.activity_path(&self.work.run.id), SystemTime::now());
        }
        // A person who has stepped in starts the count again.
        self.nudges *= u32::from(!has_key);
        for letter in letters {
            match (letter.message, &mut self.listener) {
                (Message::Report(report), _) if report.verb.ends_attempt() => {
                    self.reported_at.get_or_insert(now);
                }
                (Message::Hook(hook), Some(listener)) => listener.progress.apply_hook(hook),
                _ => {}
            }
        }
        let Some(listener) = &mut self.listener else { return Ok(()) };
        let holdup = listener.poll(self.job, now, now - self.activity.last, &self.work.config.limits);
        if record_usage(self.work, listener) {
            self.work.run.save()?;
        }
        if holdup.as_ref() != self.holdup.as_ref().map(|(holdup, _)| holdup) {
            self.holdup = holdup.map(|holdup| (holdup, now));
            // The time at a dialog is no silence of the agent's.
            self.activity.last = if is_held { now } else { self.activity.last };
            self.stop_waiting()?;
        }
        Ok(())
    }

    fn act(&mut self) -> Result<Option<End>> {
        let may_type = self.pass_messages_on()?;
        let holdup = self.holdup.clone();
        let facts = AttemptFacts {
            is_agent: self.listener.is_some(),
            is_unattended: self.work.run.mode == Supervision::Unsupervised,
            has_keyboard: terminal::has_keyboard(),
            holdup: holdup.as_ref().map(|(holdup, since)| (holdup, self.now - *since)),
            worked: self.now - self.time_at_dialogs,
            silence: self.now - self.activity.last,
            since_last_key: self.job.since_last_key(),
            may_type,
            nudges: self.nudges,
        };
        let act = decide(&facts, &self.work.config.limits);
        Ok(match (act, holdup.map(|(holdup, _)| holdup)) {
            (Act::EndWedged, _) => Some(End::Wedged),
            (Act::EndOutOfTime, _) => Some(End::OutOfTime),
            (Act::Nothing, _) | (_, None) => None,
            (Act::Park, Some(holdup)) => Some(End::HeldUp(holdup)),
            (Act::EndUnreported, Some(holdup)) => Some(End::Unreported(holdup)),
            (_, Some(Stall::Dialog(Dialog::Trust))) if self.is_trusted_meanwhile() => {
                Some(End::TrustedMeanwhile)
            }
            (Act::Show | Act::Alert, Some(holdup)) => {
                self.wait_for_person(&holdup, act == Act::Alert)?;
                None
            }
            (Act::Nudge, _) => {
                self.nudges += 1;
                self.work.run.event(Kind::Nudged, Some("its turn ended without a report"));
                self.typing = self
                    .listener
                    .as_ref()
                    .map(|it| NudgeInput::begin(self.job, it, prompt::NUDGE, None, self.now));
                None
            }
        })
    }

    fn is_trusted_meanwhile(&self) -> bool {
        let is_untouched = self.lacks_trust && self.job.key_count() == 0;
        is_untouched && self.listener.as_ref().is_some_and(|listener| !lacks_trust(self.work, listener))
    }

    /// Goes on with the message in hand, or begins the next from `crank nudge`. Whether one more could be typed.
    fn pass_messages_on(&mut self) -> Result<bool> {
        let Some(listener) = self.listener.as_deref() else { return Ok(false) };
        let at_dialog = matches!(self.holdup, Some((Stall::Dialog(_), _)));
        if let Some(typing) = &mut self.typing {
            if let Some(delivery) = typing.advance(self.job, listener, at_dialog, self.now) {
                typing.ticket.iter().for_each(|ticket| ticket.reply(&delivery));
                self.work.run.log(&format!("nudge: {delivery}"));
                self.typing = None;
                // The next end of a turn is a new one, even if no look fell between the two.
                self.holdup.iter_mut().filter(|_| !at_dialog).for_each(|(_, since)| *since = self.now);
            }
            return Ok(false);
        }
        let objection = nudge_input::blocker(self.job, listener, at_dialog);
        while let Some((ticket, text)) = self.mailbox.take()? {
            if let Some(objection) = objection {
                ticket.reply(&Delivery::Refused(objection.to_owned()));
                continue;
            }
            self.work.run.event(Kind::Nudged, Some(&text));
            self.typing = Some(NudgeInput::begin(self.job, listener, &text, Some(ticket), self.now));
            return Ok(false);
        }
        Ok(objection.is_none())
    }

    fn set_waiting(&mut self, waiting: Option<AwaitingUser>) -> Result<()> {
        if let Some(attempt) = self.work.run.attempts.last_mut().filter(|it| it.waiting != waiting) {
            attempt.waiting = waiting;
            self.work.run.save()?;
            self.work.host.show(&self.work.run);
            self.work.project.store.notify_waiters();
        }
        Ok(())
    }

    fn wait_for_person(&mut self, holdup: &Stall, must_call: bool) -> Result<()> {
        let reason = holdup.describe(self.work.run.agent_name().unwrap_or_default());
        let (verb, kind) = match holdup {
            Stall::TurnEnded { .. } | Stall::Dialog(Dialog::Question) => {
                (Verb::NeedsDecision, alert::Kind::NeedsHelp)
            }
            _ => (Verb::Blocked, alert::Kind::Blocked),
        };
        self.set_waiting(Some(AwaitingUser { verb, reason: reason.clone() }))?;
        if must_call && self.alerted.is_none_or(|at| at.age() >= self.work.config.limits.remind.0) {
            if self.alerted.replace(Time::now()).is_none() {
                self.work.run.event(Kind::NeedsHelp, Some(&reason));
            }
            announce::raise_alert(self.work.project, &self.work.run, kind, &reason);
        }
        Ok(())
    }

    fn stop_waiting(&mut self) -> Result<()> {
        if self.alerted.take().is_some() {
            announce::clear_alert(self.work.project, &self.work.run);
        }
        self.set_waiting(None)
    }
}
