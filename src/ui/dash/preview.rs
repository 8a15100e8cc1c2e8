//! What is shown of the chosen row: its pane, its diff or its text.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::background::{self, Source};
use super::row::{Key, Row};
use crate::error;
use crate::project::Project;
use crate::queue::{Board, Phase};
use crate::report::{diffstat, why};
use crate::sys::{files, text, waker::Waker};
use crate::ui::theme::Tone;

const LOG_TAIL: u64 = 64 * 1024;
const DIFF_LINES: usize = 10_000;
/// A pane also changes without output, as when it is resized.
const PANE_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Pane,
    Diff,
    Text,
}

impl View {
    pub const ALL: [View; 3] = [View::Pane, View::Diff, View::Text];

    pub fn name(self) -> &'static str {
        match self {
            View::Pane => "pane",
            View::Diff => "diff",
            View::Text => "text",
        }
    }

    /// The one that the next decision about the row needs.
    pub fn suited_to(row: &Row) -> View {
        match row.phase {
            Some(Phase::Active) => View::Pane,
            Some(Phase::Review | Phase::Closed) => View::Diff,
            _ => View::Text,
        }
    }

    pub fn step(self, by: usize) -> View {
        View::ALL[(self as usize + by) % View::ALL.len()]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// Its end matters most, and its lines must not wrap.
    Screen(String),
    Diff(String),
    Words(Vec<(String, Tone)>),
}

#[derive(Clone, PartialEq)]
pub struct Wish {
    pub row: Row,
    pub view: View,
    /// The change as last measured.
    pub tree: String,
}

#[derive(Default)]
pub struct Previewer {
    /// With the length of the log at that time.
    last: Option<(Wish, u64, Instant)>,
    is_live: bool,
}

fn remark(words: impl Into<String>) -> Content {
    Content::Words(vec![(words.into(), Tone::Dim)])
}

fn log_length(row: &Row) -> Option<u64> {
    Some(row.project.as_ref()?.store.output_path(&row.run.as_ref()?.id).metadata().ok()?.len())
}

/// The pane while the run is in it, and else the end of its log.
fn screen(project: &Project, row: &Row) -> Result<Content> {
    let Some(run) = &row.run else { return Ok(remark("It is not running.")) };
    let pane = row.pane.as_ref().filter(|_| row.phase == Some(Phase::Active));
    if let Some(shown) = pane.and_then(|pane| pane.capture()) {
        return Ok(Content::Screen(shown));
    }
    let start = log_length(row).unwrap_or(0).saturating_sub(LOG_TAIL);
    Ok(match files::read_from(&project.store.output_path(&run.id), start)? {
        Some(tail) => Content::Screen(text::from_terminal(&tail)),
        None => remark("It has no pane and no log."),
    })
}

fn diff(project: &Project, row: &Row) -> Result<Content> {
    let git = background::looking(project.git())?;
    let change = row.run.as_ref().map(|run| diffstat::change_of(&git, project, run)).transpose()?.flatten();
    let args = ["diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv"];
    let patch =
        change.map(|change| git.run(&[&args[..], &[&change.from, &change.to]].concat())).transpose()?;
    let Some(mut patch) = patch.filter(|patch| !patch.is_empty()) else {
        return Ok(remark("It has changed nothing."));
    };
    if let Some((end, _)) = patch.match_indices('\n').nth(DIFF_LINES) {
        patch.replace_range(end.., &format!("\n… `crank diff {}` shows the rest", text::quoted(&row.key.id)));
    }
    Ok(Content::Diff(patch))
}

/// Why it is where it is, and then what it is about.
fn words(project: &Project, row: &Row) -> Result<Content> {
    let why = why::why(&Board::load(project)?, &project.config().unwrap_or_default(), &row.key.id)?;
    let mut parts = vec![(row.title.clone(), Tone::Bold)];
    let is_told = row.phase == Some(Phase::Waiting) || why.reasons.iter().any(|it| it.contains(&row.note));
    parts.extend((!is_told && !row.note.is_empty()).then(|| (row.note.clone(), Tone::Plain)));
    parts.extend(why.reasons.into_iter().map(|reason| (reason, Tone::Busy)));
    if let Ok(document) = project.tasks.document(&row.key.id) {
        parts.push((format!("\n{}", document.body().trim()), Tone::Plain));
    }
    Ok(Content::Words(parts))
}

impl Source for Previewer {
    type Wish = Option<Wish>;
    type News = (Key, View, Content);

    fn look(&mut self, wish: &Option<Wish>, _: &mut Waker) -> Option<Self::News> {
        self.is_live =
            wish.as_ref().is_some_and(|it| it.view == View::Pane && it.row.phase == Some(Phase::Active));
        let wish @ Wish { row, view, .. } = wish.as_ref()?;
        // The log's length tells of output; on macOS, no file event does while the log is open.
        let length = self.is_live.then(|| log_length(row)).flatten().unwrap_or(0);
        let holds = |(old, old_length, at): &(Wish, u64, Instant)| {
            (old, *old_length) == (wish, length) && !(self.is_live && at.elapsed() > PANE_PATIENCE)
        };
        if self.last.as_ref().is_some_and(holds) {
            return None;
        }
        self.last = Some((wish.clone(), length, Instant::now()));
        let content = match (&row.project, view) {
            (None, _) => {
                Ok(Content::Words(vec![(row.title.clone(), Tone::Bold), (row.note.clone(), Tone::Plain)]))
            }
            (Some(project), View::Pane) => screen(project, row),
            (Some(project), View::Diff) => diff(project, row),
            (Some(project), View::Text) => words(project, row),
        };
        let failed = |error| Content::Words(vec![(error::describe(&error), Tone::Bad)]);
        Some((row.key.clone(), *view, content.unwrap_or_else(failed)))
    }

    fn pace(&self, _: Duration) -> (Duration, Duration) {
        let rest = if self.is_live { Duration::from_millis(300) } else { Duration::from_hours(1) };
        (rest, rest)
    }
}
