//! Follows an agent through its hooks, its transcript and its screen.

use std::time::Duration;

use super::{activity::ActivitySource, decide::Stall};
use crate::agent::{Agent, Progress, Turn};
use crate::config::Limits;
use crate::run::agent_event::{AgentEvent, Dialog};
use crate::sys::{clock::Time, process::Job};

/// An agent takes its prompt within this, or within `fresh` or `wedge` if that is shorter.
const START_LIMIT: Duration = Duration::from_mins(1);
/// Without hooks, a question counts only while nothing follows it.
const QUIET: Duration = Duration::from_millis(500);

pub struct AgentObserver<'a> {
    pub agent: &'a Agent,
    pub has_hooks: bool,
    pub progress: Progress,
    started: Time,
    /// The user's answers and unsent characters when the open dialog was first seen.
    keys_before_dialog: Option<(u64, usize)>,
    /// What the screen showed at the last look. Only a hint: the agent's own words can look like a dialog.
    pub may_show_dialog: bool,
}

impl<'a> AgentObserver<'a> {
    pub fn new(agent: &'a Agent, has_hooks: bool, started: Time) -> AgentObserver<'a> {
        let progress = Progress::default();
        AgentObserver {
            agent,
            has_hooks,
            progress,
            started,
            keys_before_dialog: None,
            may_show_dialog: false,
        }
    }

    pub fn watched(&self) -> ActivitySource {
        match self.has_hooks {
            false => ActivitySource::Everything,
            true if self.progress.has_open_tool() => ActivitySource::Tools,
            true => ActivitySource::Nothing,
        }
    }

    pub fn read_transcripts(&mut self) {
        self.progress.read_transcripts(&*self.agent.adapter, self.started);
    }

    /// What holds the agent up, if anything does.
    pub fn poll(&mut self, job: &Job, age: Duration, silence: Duration, limits: &Limits) -> Option<Stall> {
        self.read_transcripts();
        let sign = job.takes_input().then(|| self.agent.adapter.read_screen(&job.last_output())).flatten();
        let shown = match sign {
            Some(AgentEvent::DialogOpened(dialog)) => Some(dialog),
            other => {
                other.into_iter().for_each(|sign| self.progress.apply(sign));
                None
            }
        };
        self.may_show_dialog = shown.is_some() && self.has_hooks;
        let start_limit = START_LIMIT.min(limits.fresh.0).min(limits.wedge.0);
        let is_starting = if self.has_hooks {
            self.progress.turn == Turn::NotStarted
        } else {
            job.key_count() == 0 && silence >= QUIET && age - silence < START_LIMIT
        };
        let at_start = shown.filter(|dialog| is_starting && matches!(dialog, Dialog::Trust | Dialog::Login));
        self.close_answered_dialog(job);
        let dialog = self.progress.dialog.clone().or(at_start);
        self.keep_draft_apart(job, dialog.is_some());
        match (dialog, &self.progress.turn) {
            (Some(dialog), _) => Some(Stall::Dialog(dialog)),
            (None, Turn::NotStarted) => (self.has_hooks && age > start_limit).then_some(Stall::NoStart),
            (None, Turn::Running { .. }) => None,
            (None, Turn::Ended { in_background: true, .. }) if silence <= limits.fresh.0 => None,
            (None, Turn::Ended { said, .. }) => Some(Stall::TurnEnded { said: said.clone() }),
            (None, Turn::LoggedOut { said }) => Some(Stall::LoggedOut { said: said.clone() }),
        }
    }

    /// No hook fires when a dialog is dismissed, and after an approval none until the tool has ended.
    fn close_answered_dialog(&mut self, job: &Job) {
        let has_key = self.keys_before_dialog.is_some_and(|(answers, _)| job.key_count() > answers);
        if (has_key || self.progress.dialog_may_be_closed) && !self.may_show_dialog {
            self.progress.apply(AgentEvent::DialogClosed);
        }
    }

    /// The key that answers a dialog neither begins a message nor sends one.
    fn keep_draft_apart(&mut self, job: &Job, has_dialog: bool) {
        if has_dialog {
            self.keys_before_dialog.get_or_insert((job.key_count(), job.draft()));
        } else if let Some((_, draft)) = self.keys_before_dialog.take()
            && job.draft() <= draft + 1
        {
            job.set_draft(draft);
        }
    }
}
