//! Loads the preview of the chosen row: its pane, its diff or its text.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::background::{self, Source};
use super::row::{Row, RowKey};
use crate::error;
use crate::project::Project;
use crate::queue::{Board, Phase};
use crate::report::plan::Outline;
use crate::report::{change, evidence::Summary, why};
use crate::sys::{files, text, waker::Waker};
use crate::ui::{pager::Pager, theme::Tone};
use crate::words;

const LOG_TAIL: u64 = 64 * 1024;
const DIFF_LINES: usize = 10_000;
/// A pane also changes without output, as when it is resized.
const PANE_REFRESH_INTERVAL: Duration = Duration::from_secs(15);

words! {
    View, "view" {
        Pane = "pane",
        Diff = "diff",
        Text = "text",
    }
}

impl View {
    /// Returns the view that the user's next decision about the row needs.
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

pub enum Content {
    /// Terminal output. Its end matters most, and its lines must not wrap.
    Screen(String),
    Text(Pager),
}

pub struct Preview {
    pub key: RowKey,
    pub view: View,
    pub content: Content,
}

#[derive(Clone, PartialEq)]
pub struct PreviewRequest {
    pub row: Row,
    pub view: View,
    /// The tree of the change, as last summarized.
    pub tree: String,
}

#[derive(Default)]
pub struct Previewer {
    /// The last request, with the log's length and the time when it was served.
    last: Option<(PreviewRequest, u64, Instant)>,
    is_live: bool,
}

fn placeholder(words: impl Into<String>) -> Content {
    Content::Text(Pager::new(vec![(words.into(), Tone::Dim)]))
}

fn log_length(row: &Row) -> Option<u64> {
    Some(row.project.as_ref()?.store.output_path(&row.run.as_ref()?.id).metadata().ok()?.len())
}

/// Returns the pane's contents while the run is active, or else the end of its log.
fn screen(project: &Project, row: &Row) -> Result<Content> {
    let Some(run) = &row.run else { return Ok(placeholder("It is not running here.")) };
    if row.phase == Some(Phase::Active)
        && let Some(shown) = row.pane.as_ref().and_then(|pane| pane.capture())
    {
        return Ok(Content::Screen(shown));
    }
    let start = log_length(row).unwrap_or(0).saturating_sub(LOG_TAIL);
    Ok(match files::read_from(&project.store.output_path(&run.id), start)? {
        Some(tail) => Content::Screen(text::from_terminal(&tail)),
        None => placeholder("It has no pane and no log."),
    })
}

fn evidence(summary: &Summary, reasons: &[String]) -> Vec<(String, Tone)> {
    summary
        .lines_beside(reasons)
        .into_iter()
        .map(|line| (line.text, if line.is_doubtful { Tone::Warn } else { Tone::Dim }))
        .collect()
}

/// Returns what landing a plan would open, with each command.
fn plan(project: &Project, id: &str) -> Result<Content> {
    let board = Board::load(project)?;
    let Some(outline) = Outline::of(&board, id) else { return Ok(placeholder("It has filed nothing.")) };
    let tasks =
        outline.tasks.iter().map(|it| [(it.heading(), Tone::Bold), (it.settings().join("\n"), Tone::Plain)]);
    let overview = (format!("\n{}", outline.overview().join("\n")), Tone::Plain);
    Ok(Content::Text(Pager::new(tasks.flatten().chain([overview]).collect())))
}

fn diff(project: &Project, row: &Row) -> Result<Content> {
    let git = background::read_only_git(project.git())?;
    let unchanged = || Ok(placeholder("It has changed nothing."));
    let Some(run) = &row.run else { return unchanged() };
    if run.is_plan {
        return plan(project, &run.task_id);
    }
    let Some(change) = change::of(&git, project, run)? else { return unchanged() };
    let mut patch =
        git.run(&["diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv", &change.from, &change.to])?;
    if patch.is_empty() {
        return unchanged();
    }
    if let Some((end, _)) = patch.match_indices('\n').nth(DIFF_LINES) {
        patch.replace_range(end.., &format!("\n… `crank diff {}` shows the rest", text::quoted(&row.key.id)));
    }
    Ok(Content::Text(Pager::of_diff(evidence(&Summary::of(run), &[]), &patch)))
}

/// Returns the reasons for the task's phase, followed by its body.
fn description(project: &Project, row: &Row) -> Result<Content> {
    let why = why::why(&Board::load(project)?, &project.config().unwrap_or_default(), &row.key.id)?;
    let mut parts = vec![(row.title.clone(), Tone::Bold)];
    let is_repeated = row.phase == Some(Phase::Waiting)
        || row.is_doubtful
        || why.reasons.iter().any(|it| it.contains(&row.note));
    if !is_repeated && !row.note.is_empty() {
        parts.push((row.note.clone(), Tone::Plain));
    }
    parts.extend(why.reasons.iter().map(|reason| (reason.clone(), Tone::Busy)));
    parts.extend(evidence(&why.evidence, &why.reasons));
    if let Ok(document) = project.tasks.document(&row.key.id) {
        parts.push((format!("\n{}", document.body().trim()), Tone::Plain));
    }
    Ok(Content::Text(Pager::new(parts)))
}

impl Source for Previewer {
    type Request = Option<PreviewRequest>;
    type Update = Preview;

    fn poll(&mut self, request: &Option<PreviewRequest>, _: &mut Waker) -> Option<Self::Update> {
        self.is_live =
            request.as_ref().is_some_and(|it| it.view == View::Pane && it.row.phase == Some(Phase::Active));
        let request @ PreviewRequest { row, view, .. } = request.as_ref()?;
        // Detect new output by the log's length: macOS sends no file event while the log is open.
        let length = if self.is_live { log_length(row).unwrap_or(0) } else { 0 };
        let is_current = |(old, old_length, at): &(PreviewRequest, u64, Instant)| {
            (old, *old_length) == (request, length) && !(self.is_live && at.elapsed() > PANE_REFRESH_INTERVAL)
        };
        if self.last.as_ref().is_some_and(is_current) {
            return None;
        }
        self.last = Some((request.clone(), length, Instant::now()));
        let content = match (&row.project, view) {
            (None, _) => {
                let parts = vec![(row.title.clone(), Tone::Bold), (row.note.clone(), Tone::Plain)];
                Ok(Content::Text(Pager::new(parts)))
            }
            (Some(project), View::Pane) => screen(project, row),
            (Some(project), View::Diff) => diff(project, row),
            (Some(project), View::Text) => description(project, row),
        };
        let failed = |error| Content::Text(Pager::new(vec![(error::describe(&error), Tone::Bad)]));
        Some(Preview { key: row.key.clone(), view: *view, content: content.unwrap_or_else(failed) })
    }

    fn interval(&self, _: Duration) -> (Duration, Duration) {
        let interval = if self.is_live { Duration::from_millis(300) } else { Duration::from_hours(1) };
        (interval, interval)
    }
}
