//! The dashboard. Three feeds gather what it shows, each in a thread; this one only takes keys and draws.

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

use self::loader::{Scope, Survey};
use self::{background::Feed, diffstat::Measurer, preview::Previewer, state::Dash};
use super::screen::{Screen, Wake};
use crate::project::Project;
use crate::sys::clock;

/// Without a repository `here`, it shows all.
pub fn run(here: Option<Project>, all: bool) -> Result<()> {
    let scope = if all || here.is_none() { Scope::All } else { Scope::Here };
    let mut dash = Dash::new(scope, here.is_some());
    let survey = Survey::new(here)?;
    let mut screen = Screen::open()?;
    let mut survey = Feed::start(|| survey, screen.waker.handle())?;
    let mut measurer = Feed::start(Measurer::default, screen.waker.handle())?;
    let mut previewer = Feed::start(Previewer::default, screen.waker.handle())?;
    let mut drawn_at = None;
    while !dash.is_closed {
        // The end of each git command wakes the screen too, and is not worth a drawing.
        let size = Some(crossterm::terminal::size().unwrap_or_default());
        if std::mem::replace(&mut drawn_at, size) != size {
            survey.wish(dash.scope);
            previewer.wish(dash.wish());
            screen.draw(|frame| view::draw(frame, &mut dash))?;
        }
        let mut is_news = true;
        match screen.wait(clock::FOREVER) {
            Wake::Quit => break,
            Wake::Input(input) => dash.handle(&input),
            Wake::Look => {
                let (fleet, measures, preview) = (survey.latest(), measurer.latest(), previewer.latest());
                is_news = dash.reap_jobs() || fleet.is_some() || measures.is_some() || preview.is_some();
                if let Some(fleet) = fleet {
                    measurer.wish(fleet.rows.iter().filter(|row| row.run.is_some()).cloned().collect());
                    dash.take_fleet(fleet);
                }
                measures.into_iter().for_each(|measures| dash.measures = measures);
                preview.into_iter().for_each(|preview| dash.take_preview(preview));
            }
        }
        drawn_at = drawn_at.filter(|_| !is_news);
    }
    drop(screen);
    drop((survey, measurer, previewer));
    dash.arrival.map_or(Ok(()), |arrival| arrival.finish())
}
