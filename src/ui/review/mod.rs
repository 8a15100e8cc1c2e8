//! Runs the review screen, by itself or on top of the alert list or the dashboard.

mod changed_words;
mod comments;
mod heading;
mod keys;
mod layout;
mod page;
mod patch;
mod requests;
mod search;
mod sheet;
mod state;
#[cfg(test)]
mod tests;
mod tour;
mod view;
mod work;

use std::path::Path;

use anyhow::Result;

use self::state::{Mode, Request, Review};
use self::tour::{Note, Tour};
use self::work::Work;
use super::screen::{Screen, Wake};
use super::theme::Tone;
use crate::error::{self, Exit};
use crate::project::Project;
use crate::sys::clock;

/// Reviews one task, or all that wait. Returns what was done, in words.
pub fn run(project: &Project, id: Option<&str>) -> Result<Option<Note>> {
    let review = match id {
        Some(id) => begin(project, id, false)?,
        None => begin_with_oldest(project)?,
    };
    show(&mut Screen::open()?, project, review)
}

/// Reviews a task that was chosen in a list, and then the others that wait in its repository.
/// Returns the note for that list to show.
pub(super) fn from_list(screen: &mut Screen, repo: &Path, id: &str) -> Option<Note> {
    let result = Project::find(repo).and_then(|project| show(screen, &project, begin(&project, id, true)?));
    // The review has used up the wake-ups that were meant for the list.
    screen.waker.handle().wake();
    result.unwrap_or_else(|error| Some((error::describe(&error), Tone::Bad)))
}

fn begin(project: &Project, id: &str, takes_all: bool) -> Result<Review> {
    let mut review = Review::new(Work::load(project, id)?, Tour::new(id, takes_all));
    review.next_tasks(project)?;
    Ok(review)
}

/// A task that cannot be read must not keep the others from their review.
fn begin_with_oldest(project: &Project) -> Result<Review> {
    let mut result =
        Err(Exit::Nothing.because("no task needs review", "run `crank status` to see what is running"));
    for id in tour::waiting(project)? {
        result = result.or_else(|_| begin(project, &id, true));
    }
    result
}

fn show(screen: &mut Screen, project: &Project, mut review: Review) -> Result<Option<Note>> {
    let ended = event_loop(screen, project, &mut review);
    // The popup may have been closed in the middle of a comment.
    if let Mode::Comment(writing) = std::mem::take(&mut review.mode) {
        review.carry_out(writing.into_request(), project, screen)?;
    }
    review.tour.await_answers(project)?;
    ended.map(|()| review.tour.summary())
}

fn event_loop(screen: &mut Screen, project: &Project, review: &mut Review) -> Result<()> {
    while !(review.is_done && review.tour.jobs.is_empty()) {
        screen.draw(|frame| view::draw(frame, review))?;
        let result = match screen.wait(clock::FOREVER) {
            Wake::Quit => break,
            Wake::Refresh => review.refresh(project),
            Wake::Input(input) => match review.handle(&input) {
                Ok(requests) if requests.contains(&Request::Quit) => break,
                Ok(requests) => requests.into_iter().try_for_each(|it| review.carry_out(it, project, screen)),
                Err(error) => Err(error),
            },
        };
        if let Err(error) = result {
            review.note = Some((error::describe(&error), Tone::Bad));
        }
    }
    Ok(())
}
