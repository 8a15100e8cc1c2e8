//! Holds the dashboard's state, and applies the updates of its feeds.

use std::collections::HashMap;

use super::diffstat::{ChangeSummaries, ChangeSummary};
use super::loader::{Fleet, Scope};
use super::preview::{Content, Preview, PreviewRequest, View};
use super::row::{Row, RowKey};
use crate::ui::{
    action::Action, editor::Editor, jump::Arrival, pager::Pager, running_action::RunningAction, theme::Tone,
};

/// What the screen is doing. A prompt keeps its own row, so it acts on that task however the list moves.
#[derive(Default)]
pub enum Mode {
    #[default]
    List,
    /// The preview alone.
    Zoom,
    Help(Pager),
    Prompt(Action, Box<Row>),
}

#[derive(Default)]
pub struct Dash {
    pub scope: Scope,
    /// Whether it was opened in a repository.
    pub has_here: bool,
    /// `None` until the first update.
    pub fleet: Option<Fleet>,
    pub summaries: ChangeSummaries,
    pub cursor: usize,
    /// The user's own choice, which lasts while the cursor stays in one group.
    pub view: Option<View>,
    pub preview: Option<Preview>,
    pub mode: Mode,
    /// Answers and nudges, kept until one has been delivered.
    pub drafts: HashMap<RowKey, Editor>,
    pub jobs: Vec<RunningAction<RowKey>>,
    pub note: Option<(String, Tone)>,
    /// The task whose review is to open next.
    pub to_review: Option<RowKey>,
    pub is_closed: bool,
    pub arrival: Arrival,
}

impl Dash {
    pub fn rows(&self) -> &[Row] {
        self.fleet.as_ref().map_or(&[], |fleet| &fleet.rows)
    }

    pub fn chosen(&self) -> Option<&Row> {
        match &self.mode {
            Mode::Prompt(_, row) => Some(row),
            _ => self.rows().get(self.cursor),
        }
    }

    pub fn summary(&self, row: &Row) -> Option<&ChangeSummary> {
        if row.run.is_some() { self.summaries.get(&row.key) } else { None }
    }

    pub fn view(&self) -> View {
        // One key opens a draft, so its commands are always in view.
        let chosen_view = self.view.filter(|_| self.chosen().is_none_or(|row| row.filed_by.is_none()));
        chosen_view.or(self.chosen().map(View::suited_to)).unwrap_or(View::Text)
    }

    pub fn move_to(&mut self, cursor: usize) {
        let group = self.chosen().map(|row| row.group);
        self.cursor = cursor.min(self.rows().len().saturating_sub(1));
        if group != self.chosen().map(|row| row.group) {
            self.view = None;
        }
    }

    /// Replaces the rows. The cursor stays on its task, so that a key acts on what the user was reading.
    pub fn take_fleet(&mut self, fleet: Fleet) {
        let old = self.rows().get(self.cursor);
        let found = old.and_then(|old| fleet.rows.iter().position(|row| row.key == old.key));
        self.cursor = found.unwrap_or(self.cursor).min(fleet.rows.len().saturating_sub(1));
        if found.is_none() && matches!(self.mode, Mode::Zoom) {
            self.mode = Mode::List;
        }
        self.fleet = Some(fleet);
    }

    pub fn preview_request(&self) -> Option<PreviewRequest> {
        let row = self.chosen()?.clone();
        let view = self.view();
        let tree = match self.summary(&row) {
            Some(summary) if view == View::Diff => summary.tree.clone(),
            _ => String::new(),
        };
        Some(PreviewRequest { row, view, tree })
    }

    pub fn take_preview(&mut self, mut preview: Preview) {
        if let Some(old) =
            self.preview.as_ref().filter(|old| old.key == preview.key && old.view == preview.view)
            && let (Content::Text(old), Content::Text(new)) = (&old.content, &mut preview.content)
        {
            new.keep_scroll_of(old);
        }
        self.preview = Some(preview);
    }

    /// Returns the preview, once the one for the chosen row and view has arrived.
    pub fn preview(&mut self) -> Option<&mut Content> {
        let key = self.chosen()?.key.clone();
        let view = self.view();
        self.preview.as_mut().filter(|it| it.key == key && it.view == view).map(|it| &mut it.content)
    }

    /// Collects the finished commands, and returns whether there were any.
    pub fn reap_jobs(&mut self) -> bool {
        let before = self.jobs.len();
        self.jobs.retain_mut(|job| {
            let Some(result) = job.poll() else { return true };
            if result.succeeded && job.action.takes_text() {
                self.drafts.remove(&job.subject);
            }
            self.note = Some(match job.action {
                // That command prints nothing.
                Action::Open if result.succeeded => (format!("Opened {}.", job.subject.id), Tone::Good),
                _ => (result.summary(), result.tone()),
            });
            false
        });
        self.jobs.len() < before
    }
}
