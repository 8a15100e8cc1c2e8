//! Follows an agent through its hooks, its transcript and its screen.

use std::time::Duration;

use anyhow::Result;

use super::{activity::ActivitySource, watchdog::Stall};
use crate::agent::{Agent, Progress, Turn};
use crate::config::Limits;
use crate::queue::{
    LockedRun, budget,
    pause::{self, Failure},
};
use crate::run::agent_event::{AgentEvent, Dialog};
use crate::store::flags::UsageLimit;
use crate::store::inbox::{Inbox, Message};
use crate::sys::{clock::Time, process::Job};

/// An agent should accept its prompt within this time, or within `fresh` or `wedge` if that is shorter.
const START_TIMEOUT: Duration = Duration::from_mins(1);
/// Without hooks, a dialog on the screen counts only after this much silence.
const MIN_SILENCE: Duration = Duration::from_millis(500);

pub struct AgentObserver<'a> {
    pub agent: &'a Agent,
    pub has_hooks: bool,
    pub progress: Progress,
    started: Time,
    /// The user's key count and unsent characters when the open dialog was first seen.
    dialog_keys: Option<(u64, usize)>,
    /// Whether the screen showed a dialog at the last poll. Only a hint: an agent's words can look like one.
    pub may_show_dialog: bool,
    /// Set once the agent has said that it is down to `reserve`.
    pub reserve: Option<UsageLimit>,
}

impl<'a> AgentObserver<'a> {
    pub fn new(agent: &'a Agent, has_hooks: bool, started: Time) -> AgentObserver<'a> {
        let progress = Progress::default();
        AgentObserver {
            agent,
            has_hooks,
            progress,
            started,
            dialog_keys: None,
            may_show_dialog: false,
            reserve: None,
        }
    }

    /// `since_message` is the time since its last hook or report.
    pub fn activity_source(&self, since_message: Duration, limits: &Limits) -> ActivitySource {
        match self.progress.turn {
            _ if !self.has_hooks => ActivitySource::Everything,
            // The command may well be the check, so it may take as long.
            Turn::Running { open_tools: 1.. } if since_message < limits.check.0 => ActivitySource::Command,
            _ if self.progress.has_open_tool() => ActivitySource::Tools,
            _ => ActivitySource::Nothing,
        }
    }

    /// Returns whether the last poll found a dialog open.
    pub fn is_at_dialog(&self) -> bool {
        self.dialog_keys.is_some()
    }

    /// Describes its failing requests, for the record of an outage.
    pub fn failure(&self, limits: &Limits) -> Failure<'_> {
        let failing = self.progress.failing.as_ref();
        Failure {
            agent: &self.agent.name,
            error: failing.map_or("", |failing| &failing.error),
            since: failing.map_or_else(Time::now, |failing| failing.since),
            max_wait: self.agent.usage_wait(),
            alert_after: limits.fresh.0,
        }
    }

    /// Saves the conversation and what the attempt has used, where either has changed.
    /// It keeps workers from the agent once that is down to `reserve`.
    pub fn save_usage(&mut self, run: &mut LockedRun, limits: &Limits) -> Result<()> {
        let Progress { conversation, meter, .. } = &mut self.progress;
        let windows = std::mem::take(&mut meter.windows);
        if let Some(until) = budget::reserved_until(&windows, limits.reserve, Time::now()) {
            let limit = UsageLimit { agent: self.agent.name.clone(), until, outage: None, is_reserve: true };
            pause::begin_usage_limit(run.project, &limit)?;
            self.reserve = Some(limit);
        }
        let Some(attempt) = run.attempts.last_mut() else { return Ok(()) };
        let before = (attempt.conversation.clone(), attempt.tokens, attempt.cost);
        attempt.conversation = conversation.clone().or(attempt.conversation.take());
        attempt.tokens = meter.tokens();
        attempt.cost = meter.cost();
        if before == (attempt.conversation.clone(), attempt.tokens, attempt.cost) {
            Ok(())
        } else {
            run.save()
        }
    }

    /// Reads what the agent wrote as it was stopped.
    pub fn read_remainder(&mut self, inbox: &mut Inbox) -> Result<()> {
        for entry in inbox.new_entries()? {
            if let Message::Hook(hook) = entry.message {
                self.progress.apply_hook(hook);
            }
        }
        self.read_transcripts();
        Ok(())
    }

    fn read_transcripts(&mut self) {
        self.progress.read_transcripts(&*self.agent.adapter, self.started);
    }

    /// Reads the transcripts and the screen, and returns why the agent is stalled, if it is.
    pub fn poll(&mut self, job: &Job, age: Duration, silence: Duration, limits: &Limits) -> Option<Stall> {
        self.read_transcripts();
        let mut shown = None;
        if job.takes_input() {
            match self.agent.adapter.read_screen(&job.last_output()) {
                Some(AgentEvent::DialogOpened(dialog)) => shown = Some(dialog),
                Some(event) => self.progress.apply(event),
                None => {}
            }
        }
        self.may_show_dialog = shown.is_some() && self.has_hooks;
        let start_timeout = START_TIMEOUT.min(limits.fresh.0).min(limits.wedge.0);
        let is_starting = if self.has_hooks {
            self.progress.turn == Turn::NotStarted
        } else {
            job.key_count() == 0 && silence >= MIN_SILENCE && age - silence < START_TIMEOUT
        };
        // No hook announces these.
        let unannounced = shown.filter(|dialog| match dialog {
            Dialog::Trust | Dialog::Login => is_starting,
            Dialog::Model => !matches!(self.progress.turn, Turn::Running { .. }),
            Dialog::Permission(_) | Dialog::Question => false,
        });
        self.close_answered_dialog(job);
        let dialog = self.progress.dialog.clone().or(unannounced);
        self.preserve_draft(job, dialog.is_some());
        match (dialog, &self.progress.turn) {
            (Some(dialog), _) => Some(Stall::Dialog(dialog)),
            (None, Turn::Down) => Some(Stall::Down),
            _ if self.progress.is_retrying() => Some(Stall::Retrying),
            (None, Turn::NotStarted) => (self.has_hooks && age > start_timeout).then_some(Stall::NoStart),
            (None, Turn::Running { .. }) => None,
            (None, Turn::Ended { in_background: true, .. }) if silence <= limits.fresh.0 => None,
            (None, Turn::Ended { said, .. }) => Some(Stall::TurnEnded(said.clone())),
            (None, Turn::LoggedOut { said }) => Some(Stall::LoggedOut(said.clone())),
        }
    }

    /// Closes a dialog that was answered. No hook fires for that, or none until an approved tool has ended.
    fn close_answered_dialog(&mut self, job: &Job) {
        let has_key = self.dialog_keys.is_some_and(|(keys, _)| job.key_count() > keys);
        if (has_key || self.progress.dialog_may_be_closed) && !self.may_show_dialog {
            self.progress.apply(AgentEvent::DialogClosed);
        }
    }

    /// Keeps the key that answers a dialog from counting as the start or the end of a message.
    fn preserve_draft(&mut self, job: &Job, has_dialog: bool) {
        if has_dialog {
            self.dialog_keys.get_or_insert((job.key_count(), job.draft()));
        } else if let Some((_, draft)) = self.dialog_keys.take()
            && job.draft() <= draft + 1
        {
            job.set_draft(draft);
        }
    }
}
