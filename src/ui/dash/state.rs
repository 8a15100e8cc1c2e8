//! All that the screen shows, and how it takes in news.

use std::collections::HashMap;

use super::diffstat::{Measure, Measures};
use super::loader::{Fleet, Scope};
use super::preview::{Content, View, Wish};
use super::row::{Key, Row};
use crate::ui::{
    action::Action, editor::Editor, jump::Arrival, pager::Pager, running_action::RunningAction, theme::Tone,
};

/// A prompt keeps its own row, so that it acts on what it names however the list moves.
pub enum Mode {
    List,
    /// The preview alone.
    Zoom,
    Help(Pager),
    Confirm(Action, Box<Row>),
    Write(Action, Box<Row>),
}

pub struct Preview {
    pub key: Key,
    pub view: View,
    pub content: Content,
    pub pager: Pager,
}

pub struct Job {
    pub deed: Action,
    pub key: Key,
    pub action: RunningAction,
}

pub struct Dash {
    pub scope: Scope,
    /// Whether it was opened in a repository.
    pub has_here: bool,
    /// `None` until the first look.
    pub fleet: Option<Fleet>,
    pub measures: Measures,
    pub cursor: usize,
    /// The user's own choice, which lasts while the cursor stays in one group.
    pub view: Option<View>,
    pub preview: Option<Preview>,
    pub mode: Mode,
    /// Answers and nudges, kept until one has been delivered.
    pub drafts: HashMap<Key, Editor>,
    pub jobs: Vec<Job>,
    pub note: Option<(String, Tone)>,
    pub is_closed: bool,
    pub arrival: Option<Arrival>,
}

impl Dash {
    pub fn new(scope: Scope, has_here: bool) -> Dash {
        Dash {
            scope,
            has_here,
            fleet: None,
            measures: Measures::new(),
            cursor: 0,
            view: None,
            preview: None,
            mode: Mode::List,
            drafts: HashMap::new(),
            jobs: Vec::new(),
            note: None,
            is_closed: false,
            arrival: None,
        }
    }

    pub fn rows(&self) -> &[Row] {
        self.fleet.as_ref().map_or(&[], |fleet| &fleet.rows)
    }

    pub fn chosen(&self) -> Option<&Row> {
        match &self.mode {
            Mode::Confirm(_, row) | Mode::Write(_, row) => Some(row),
            _ => self.rows().get(self.cursor),
        }
    }

    pub fn measure(&self, row: &Row) -> Option<&Measure> {
        self.measures.get(&row.key).filter(|_| row.run.is_some())
    }

    pub fn view(&self) -> View {
        self.view.or(self.chosen().map(View::suited_to)).unwrap_or(View::Text)
    }

    pub fn move_to(&mut self, cursor: usize) {
        let group = self.chosen().map(|row| row.group);
        self.cursor = cursor.min(self.rows().len().saturating_sub(1));
        self.view = self.view.filter(|_| group == self.chosen().map(|row| row.group));
    }

    /// The cursor stays on its task as rows come, go and move, so that a key hits what the user was reading.
    pub fn take_fleet(&mut self, fleet: Fleet) {
        let old = self.rows().get(self.cursor);
        let found = old.and_then(|old| fleet.rows.iter().position(|row| row.key == old.key));
        self.cursor = found.unwrap_or(self.cursor).min(fleet.rows.len().saturating_sub(1));
        if found.is_none() && matches!(self.mode, Mode::Zoom) {
            self.mode = Mode::List;
        }
        self.fleet = Some(fleet);
    }

    pub fn wish(&self) -> Option<Wish> {
        let (row, view) = (self.chosen()?.clone(), self.view());
        let measure = self.measure(&row).filter(|_| view == View::Diff);
        Some(Wish { tree: measure.map(|measure| measure.tree.clone()).unwrap_or_default(), row, view })
    }

    pub fn take_preview(&mut self, (key, view, content): (Key, View, Content)) {
        let mut pager = match &content {
            Content::Screen(_) => Pager::default(),
            Content::Diff(patch) => Pager::of_diff(patch),
            Content::Words(parts) => Pager::new(parts.clone()),
        };
        if let Some(old) = self.preview.as_ref().filter(|old| (&old.key, old.view) == (&key, view)) {
            pager.keep_place_of(&old.pager);
        }
        self.preview = Some(Preview { key, view, content, pager });
    }

    /// `None` while that of another row or view is all there is.
    pub fn preview(&mut self) -> Option<&mut Preview> {
        let (key, view) = (self.chosen()?.key.clone(), self.view());
        self.preview.as_mut().filter(|preview| preview.key == key && preview.view == view)
    }

    /// Whether one has ended.
    pub fn reap_jobs(&mut self) -> bool {
        let before = self.jobs.len();
        self.jobs.retain_mut(|job| {
            let Some(ended) = job.action.poll() else { return true };
            if ended.succeeded && job.deed.takes_text() {
                self.drafts.remove(&job.key);
            }
            self.note = Some((ended.summary(), if ended.succeeded { Tone::Good } else { Tone::Bad }));
            false
        });
        self.jobs.len() < before
    }
}
