//! Holds the alert list's state, and updates it from the alerts directory and from finished commands.

use std::{collections::HashMap, time::Duration};

use anyhow::Result;

use super::key_guard::KeyGuard;
use crate::alert::{Alert, Alerts};
use crate::project::Project;
use crate::queue::{Board, Phase, Runs};
use crate::sys::clock;
use crate::ui::running_action::{ActionResult, RunningAction};
use crate::ui::{action::Action, editor::Editor, jump::Arrival, pager::Pager, theme::Tone};

/// The alert under the cursor. While a prompt is open it stays, even if its file goes.
pub struct Focus {
    pub alert: Alert,
    /// Its task's phase, if the task can be found.
    pub phase: Option<Phase>,
    pub message: Pager,
    /// The action whose prompt is open.
    pub prompt: Option<Action>,
}

pub struct AlertList {
    pub store: Alerts,
    /// The tmux client in whose popup it is shown.
    pub client: Option<String>,
    pub alerts: Vec<Alert>,
    pub focus: Option<Focus>,
    /// Answers by alert id, kept until one has been saved.
    pub drafts: HashMap<String, Editor>,
    pub jobs: Vec<RunningAction<Alert>>,
    pub dismissed: Vec<Alert>,
    pub note: Option<(String, Tone)>,
    /// The alert whose command has left the note.
    pub acted_on: Option<Alert>,
    /// Set in a popup that opened by itself.
    pub guard: Option<KeyGuard>,
    pub to_review: Option<Alert>,
    pub is_closed: bool,
    pub arrival: Arrival,
}

pub fn phase_of(alert: &Alert) -> Option<Phase> {
    let id = alert.task_id.as_ref()?;
    let project = Project::find(alert.repo.as_ref()?).ok()?;
    // Most alerts are about a parked run, whose phase is known without reading every task.
    let of_run = Runs::load(&project).ok()?.of(id).and_then(Phase::of_run);
    of_run.or_else(|| Board::load(&project).ok()?.phase(id))
}

impl Focus {
    fn on(alert: &Alert) -> Focus {
        let parts = [(alert.title.clone(), Tone::Bold), (alert.message.trim_end().to_owned(), Tone::Plain)];
        let message = Pager::new(parts.into_iter().filter(|(text, _)| !text.is_empty()).collect());
        Focus { alert: alert.clone(), phase: phase_of(alert), message, prompt: None }
    }
}

impl AlertList {
    pub fn new(store: Alerts, client: Option<String>, guard: Option<KeyGuard>) -> AlertList {
        AlertList {
            store,
            client,
            alerts: Vec::new(),
            focus: None,
            drafts: HashMap::new(),
            jobs: Vec::new(),
            dismissed: Vec::new(),
            note: None,
            acted_on: None,
            guard,
            to_review: None,
            is_closed: false,
            arrival: Arrival::default(),
        }
    }

    /// Returns the row of the focused alert.
    pub fn cursor(&self) -> Option<usize> {
        let focus = self.focus.as_ref()?;
        self.alerts.iter().position(|alert| alert.id == focus.alert.id)
    }

    pub fn move_to(&mut self, row: usize) {
        let alert = self.alerts.get(row).or(self.alerts.last());
        if alert != self.focus.as_ref().map(|focus| &focus.alert) {
            self.focus = alert.map(Focus::on);
        }
    }

    /// Collects finished commands and rereads the alerts. The cursor stays on the alert being read.
    pub fn reload(&mut self) -> Result<()> {
        for mut job in std::mem::take(&mut self.jobs) {
            match job.poll() {
                Some(result) => self.take_result(&job, &result)?,
                None => self.jobs.push(job),
            }
        }
        let row = self.cursor();
        self.alerts = self.store.list()?;
        // Drop a note such as "it is running" once a newer alert says how the task ended.
        let is_superseded = |old: &Alert| {
            let is_same_task = |new: &&Alert| (&new.repo, &new.task_id) == (&old.repo, &old.task_id);
            self.alerts.iter().filter(is_same_task).any(|new| new.created_at > old.created_at)
        };
        if self.acted_on.as_ref().is_some_and(is_superseded) {
            self.clear_note();
        }
        if self.focus.as_ref().is_none_or(|focus| focus.prompt.is_none()) {
            self.move_to(self.cursor().or(row).unwrap_or(0));
        }
        Ok(())
    }

    pub fn clear_note(&mut self) {
        self.note = None;
        self.acted_on = None;
    }

    fn take_result(&mut self, job: &RunningAction<Alert>, result: &ActionResult) -> Result<()> {
        let phase = phase_of(&job.subject);
        if let Some(focus) = self.focus.as_mut().filter(|focus| focus.alert.id == job.subject.id) {
            focus.phase = phase;
        }
        self.acted_on = result.succeeded.then(|| job.subject.clone());
        self.note = Some(if result.succeeded && job.action == Action::Land && phase == Some(Phase::Closed) {
            (format!("Landed: {}", job.subject.heading()), Tone::Good)
        } else {
            (result.summary(), result.tone())
        });
        if result.succeeded {
            self.drafts.remove(&job.subject.id);
            // The command clears crank's own alert, but not one that a script wrote under another name.
            self.store.dismiss_firing(&job.subject.firing())?;
        }
        Ok(())
    }

    /// Returns the alert whose review is to open now. It waits while its key may yet turn out to begin a word.
    pub fn take_review(&mut self) -> Option<Alert> {
        let is_settled = self.guard.as_ref().and_then(KeyGuard::time_left).is_none();
        self.to_review.take_if(|_| is_settled)
    }

    /// Returns whether nothing is left to read or to wait for.
    pub fn is_all_clear(&self) -> bool {
        let has_warning = matches!(self.note, Some((_, Tone::Bad | Tone::Warn)));
        self.alerts.is_empty()
            && self.focus.is_none()
            && self.jobs.is_empty()
            && !has_warning
            && !self.guard.as_ref().is_some_and(KeyGuard::takes_all_keys)
    }

    /// Returns how long the screen stays correct if nothing happens.
    pub fn until_next_change(&self) -> Duration {
        // The ages are shown in minutes.
        let ages = if self.alerts.is_empty() { clock::FOREVER } else { Duration::from_secs(30) };
        self.guard.as_ref().and_then(KeyGuard::time_left).unwrap_or(ages)
    }
}
