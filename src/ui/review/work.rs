//! Reads all that the screen shows of one task. It runs none of the repository's commands.

use anyhow::Result;

use super::comments;
use super::heading::{self, Paragraph};
use super::patch::{self, File};
use crate::project::Project;
use crate::queue::{Board, Phase};
use crate::report::{evidence::Summary, status};
use crate::run::Run;
use crate::store::reviews::{Comment, Look, Spot};
use crate::sys::git::{self, Git};
use crate::words::State;
use crate::worktree::diff::{self, Change};
use crate::worktree::last_look;

/// What has changed since the person last saw the work.
#[derive(Debug)]
pub enum Since {
    FirstLook,
    Nothing,
    /// git cannot compare the two any more.
    Unknown,
    Changes(Vec<File>),
}

#[derive(Debug)]
pub struct Work {
    pub id: String,
    pub title: String,
    pub phase: Phase,
    pub state: State,
    pub look: Look,
    pub heading: Vec<Paragraph>,
    pub whole: Vec<File>,
    pub since: Since,
    pub reviewer_notes: Vec<Comment>,
    pub drafts: Vec<Comment>,
}

/// Takes the reviewer's notes that name a line out of the evidence, and returns them.
fn take_line_notes(
    git: &Git,
    run: &Run,
    look: &Look,
    whole: &[File],
    evidence: &mut Summary,
) -> Vec<Comment> {
    let review = run.reviews().iter().rfind(|review| review.verdict.is_some() && git::is_id(&review.tree));
    let (Some(review), Some(shown)) = (review, &mut evidence.review) else { return Vec::new() };
    // Its line numbers mean nothing in a file that has changed since.
    let Ok(changed) = git.changed_paths(&review.tree, &look.to) else { return Vec::new() };
    let files: Vec<&File> = whole.iter().filter(|file| !changed.contains(&file.path)).collect();
    let (notes, rest) = comments::of_reviewer(&review.notes, &files);
    shown.notes = rest;
    notes
}

impl Work {
    /// Reads the task's work, and records that the person has seen it.
    pub fn load(project: &Project, id: &str) -> Result<Work> {
        let board = Board::load(project)?;
        let phase = board.require(id)?;
        let (git, change) = diff::of_task(&board, id)?;
        let run = board.runs.of(id).map(|open| open.run.clone()).or_else(|| status::last_run(&board, id));
        let run = run.unwrap_or_default();
        let round = format!("{} {}", run.id, run.author_attempts());
        let look = Look { from: git.tree_of(&change.from)?, to: git.tree_of(&change.to)?, round };
        let whole = patch::read(&git, &Change { from: look.from.clone(), to: look.to.clone() })?;
        let earlier = last_look::before(&git, &project.store, id, &look)?;
        let compare = |earlier| patch::read(&git, &last_look::since(&git, earlier, &look)?);
        let since = match earlier.as_ref().filter(|_| !phase.is_over()).map(compare) {
            None => Since::FirstLook,
            Some(Err(_)) => Since::Unknown,
            Some(Ok(files)) if files.is_empty() => Since::Nothing,
            Some(Ok(files)) => Since::Changes(files),
        };
        // A glance at a running task is no review of it.
        if phase.needs_person() {
            last_look::record(&git, &project.store, id, &look, earlier.as_ref())?;
        }
        let mut evidence = Summary::of(&run);
        let reviewer_notes = take_line_notes(&git, &run, &look, &whole, &mut evidence);
        let heading = heading::build(project, &git, &run, &evidence);
        let state = board.state_in(id, phase);
        let (id, title) = (id.to_owned(), run.title);
        let mut work =
            Work { id, title, phase, state, look, heading, whole, since, reviewer_notes, drafts: Vec::new() };
        work.drafts =
            project.store.update_review(&work.id, |it| work.follow_lines(&mut it.comments))?.comments;
        Ok(work)
    }

    fn follow_lines(&self, drafts: &mut [Comment]) {
        for spot in drafts.iter_mut().filter_map(|draft| draft.spot.as_mut()).filter(|spot| !self.has(spot)) {
            comments::follow(&self.whole, spot);
        }
    }

    /// Returns whether the work still has this spot, with the code that it quotes.
    pub fn has(&self, spot: &Spot) -> bool {
        comments::is_in(&self.whole, spot)
            || matches!(&self.since, Since::Changes(files) if comments::is_in(files, spot))
    }

    /// Returns whether an approval of the one would cover the other: the same trees, reasons and commit message.
    pub fn is_same_as(&self, other: &Work) -> bool {
        (&self.look, self.phase, &self.heading) == (&other.look, other.phase, &other.heading)
    }
}
