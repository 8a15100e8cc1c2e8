//! The list's state, and how it follows the folder and the commands that it has started.

use std::{collections::HashMap, time::Duration};

use anyhow::Result;

use super::key_guard::Guard;
use crate::alert::{Alert, Alerts};
use crate::project::Project;
use crate::queue::{Board, Phase, Runs};
use crate::sys::clock;
use crate::ui::running_action::{Ended, RunningAction};
use crate::ui::{action::Action, editor::Editor, jump::Arrival, pager::Pager, theme::Tone};

pub enum Prompt {
    Answer,
    Confirm(Action),
}

/// The alert under the cursor. While a prompt or its diff is open it stays, even if its file goes.
pub struct Focus {
    pub alert: Alert,
    /// `None` if its task cannot be found.
    pub phase: Option<Phase>,
    pub message: Pager,
    pub diff: Option<Pager>,
    pub prompt: Option<Prompt>,
}

pub struct Job {
    pub deed: Action,
    pub alert: Alert,
    pub action: RunningAction,
}

pub struct List {
    pub store: Alerts,
    /// The tmux client in whose popup it is shown.
    pub client: Option<String>,
    pub alerts: Vec<Alert>,
    pub focus: Option<Focus>,
    /// Answers by alert id, kept until one has been saved.
    pub drafts: HashMap<String, Editor>,
    pub jobs: Vec<Job>,
    pub dismissed: Vec<Alert>,
    pub note: Option<(String, Tone)>,
    /// The alert whose command has left the note.
    pub acted_on: Option<Alert>,
    /// In a popup that came by itself.
    pub guard: Option<Guard>,
    pub is_closed: bool,
    pub arrival: Option<Arrival>,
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
        Focus { alert: alert.clone(), phase: phase_of(alert), message, diff: None, prompt: None }
    }

    pub fn offers(&self, deed: Action) -> bool {
        self.phase.is_some_and(|phase| deed.suits(phase))
    }

    fn is_held(&self) -> bool {
        self.prompt.is_some() || self.diff.is_some()
    }
}

impl List {
    pub fn new(store: Alerts, client: Option<String>, guard: Option<Guard>) -> List {
        List {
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
            is_closed: false,
            arrival: None,
        }
    }

    /// The row of the focused alert.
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

    /// The cursor stays on its alert when others come and go, so that a key hits what the user was reading.
    pub fn look(&mut self) -> Result<()> {
        for mut job in std::mem::take(&mut self.jobs) {
            match job.action.poll() {
                Some(ended) => self.take_result(&job, &ended)?,
                None => self.jobs.push(job),
            }
        }
        let row = self.cursor();
        self.alerts = self.store.list()?;
        // "It is running" must not stand under the alert that says how it ended.
        let is_overtaken = |old: &Alert| {
            let is_same_task = |new: &&Alert| (&new.repo, &new.task_id) == (&old.repo, &old.task_id);
            self.alerts.iter().filter(is_same_task).any(|new| new.created_at > old.created_at)
        };
        if self.acted_on.as_ref().is_some_and(is_overtaken) {
            self.clear_note();
        }
        if !self.focus.as_ref().is_some_and(Focus::is_held) {
            self.move_to(self.cursor().or(row).unwrap_or(0));
        }
        Ok(())
    }

    pub fn clear_note(&mut self) {
        (self.note, self.acted_on) = (None, None);
    }

    fn take_result(&mut self, job: &Job, ended: &Ended) -> Result<()> {
        self.acted_on = None;
        let phase = phase_of(&job.alert);
        let mut focus = self.focus.as_mut().filter(|focus| focus.alert.id == job.alert.id);
        if let Some(focus) = &mut focus {
            focus.phase = phase;
        }
        match job.deed {
            _ if !ended.succeeded => self.note = Some((ended.summary(), Tone::Bad)),
            Action::Diff if ended.output.is_empty() => {
                self.note = Some(("It has changed nothing.".into(), Tone::Plain))
            }
            Action::Diff => {
                focus.into_iter().for_each(|focus| focus.diff = Some(Pager::of_diff(&ended.output)))
            }
            _ => {
                self.drafts.remove(&job.alert.id);
                self.acted_on = Some(job.alert.clone());
                self.note = Some(match ended.summary() {
                    _ if job.deed == Action::Land && phase == Some(Phase::Closed) => {
                        (format!("Landed: {}", job.alert.heading()), Tone::Good)
                    }
                    // It names a command, so something is left for the user to do.
                    said if said.contains("`crank ") => (said, Tone::Warn),
                    said => (said, Tone::Good),
                });
                // The command clears crank's own alert, but not one that a script wrote under another name.
                self.store.dismiss_firing(&job.alert.firing())?;
            }
        }
        Ok(())
    }

    /// Whether nothing is left to read or to wait for.
    pub fn is_all_clear(&self) -> bool {
        let has_bad_news = matches!(self.note, Some((_, Tone::Bad | Tone::Warn)));
        self.alerts.is_empty()
            && self.focus.is_none()
            && self.jobs.is_empty()
            && !has_bad_news
            && !self.guard.as_ref().is_some_and(Guard::takes_all_keys)
    }

    /// How long the screen stays right if nothing happens.
    pub fn until_next_change(&self) -> Duration {
        // The ages are shown in minutes.
        let ages = if self.alerts.is_empty() { clock::FOREVER } else { Duration::from_secs(30) };
        self.guard.as_ref().and_then(Guard::left).unwrap_or(ages)
    }
}
