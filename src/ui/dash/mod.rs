//! Runs the dashboard. Three background feeds gather its data; this thread only handles keys and draws.

mod background;
mod diffstat;
mod keys;
mod loader;
mod preview;
mod row;
mod state;
mod table;
#[cfg(test)]
mod tests;
mod view;

use anyhow::Result;

use self::loader::{Loader, Scope};
use self::{background::Feed, diffstat::Summarizer, preview::Previewer, state::Dash};
use super::review;
use super::screen::{Screen, Wake};
use crate::project::Project;
use crate::sys::clock;

/// Opens the dashboard. Outside a repository, `here` is `None` and it shows all of them.
pub fn run(here: Option<Project>, all: bool) -> Result<()> {
    let scope = if all || here.is_none() { Scope::All } else { Scope::Here };
    let mut dash = Dash { scope, has_here: here.is_some(), ..Dash::default() };
    let loader = Loader::new(here)?;
    let mut screen = Screen::open()?;
    let mut loader = Feed::start(|| loader, screen.waker.handle())?;
    let mut summarizer = Feed::start(Summarizer::default, screen.waker.handle())?;
    let mut previewer = Feed::start(Previewer::default, screen.waker.handle())?;
    let mut drawn_at = None;
    while !dash.is_closed {
        // Each git command's exit also wakes the screen, so draw only after a change or a resize.
        let size = Some(crossterm::terminal::size().unwrap_or_default());
        if std::mem::replace(&mut drawn_at, size) != size {
            loader.request(dash.scope);
            previewer.request(dash.preview_request());
            screen.draw(|frame| view::draw(frame, &mut dash))?;
        }
        match screen.wait(clock::FOREVER) {
            Wake::Quit => break,
            Wake::Input(input) => {
                dash.handle(&input);
                if let Some(task) = dash.to_review.take() {
                    dash.note = review::from_list(&mut screen, &task.repo, &task.id);
                }
                drawn_at = None;
            }
            Wake::Refresh => {
                if dash.reap_jobs() {
                    drawn_at = None;
                }
                if let Some(fleet) = loader.latest() {
                    summarizer.request(fleet.rows.iter().filter(|row| row.run.is_some()).cloned().collect());
                    dash.take_fleet(fleet);
                    drawn_at = None;
                }
                if let Some(summaries) = summarizer.latest() {
                    dash.summaries = summaries;
                    drawn_at = None;
                }
                if let Some(preview) = previewer.latest() {
                    dash.take_preview(preview);
                    drawn_at = None;
                }
            }
        }
    }
    drop(screen);
    drop((loader, summarizer, previewer));
    dash.arrival.finish()
}
