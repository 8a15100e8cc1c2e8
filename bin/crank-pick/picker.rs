//! Holds the picker's state, and handles its keys.

use std::time::{Duration, Instant};

use anyhow::Result;
use crank::ui::picker::{Choice, PickerModel};
use crank::ui::{editor::Editor, screen::Input};
use crank::{cli::pick::Pick, error, project::Project, sys::waker::Waker};
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

use crate::list::MatchList;
use crate::question::{Question, Reply};

/// How long a changed file may go unnoticed.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
const PAGE: isize = 10;

pub struct Picker<'p> {
    pub project: &'p Project,
    pub model: PickerModel<'p>,
    pub list: MatchList,
    /// What has been typed after `/`.
    pub search: Option<String>,
    /// The list shows the tasks that cannot be picked.
    pub shows_withheld: bool,
    pub required: bool,
    pub message: Option<String>,
    pub question: Option<Question>,
    pub preview_scroll: u16,
    loaded_at: Instant,
}

/// What a key asks of the loop.
pub enum Request {
    Pick(Choice),
    /// Write a plan with this goal, and pick it.
    Plan(String),
    Edit(String),
    New,
    Leave,
}

impl<'p> Picker<'p> {
    pub fn open(project: &'p Project, pick: &Pick) -> Result<Picker<'p>> {
        let mut picker = Picker {
            project,
            model: PickerModel::load(project)?,
            list: MatchList::new(),
            search: None,
            shows_withheld: false,
            required: pick.required,
            message: pick.message.clone(),
            question: None,
            preview_scroll: 0,
            loaded_at: Instant::now(),
        };
        picker.fill();
        Ok(picker)
    }

    fn fill(&mut self) {
        let rows = if self.shows_withheld { &self.model.withheld } else { &self.model.offered };
        self.list.fill(rows, self.search.as_deref().unwrap_or_default());
    }

    fn fill_and_point_at(&mut self, id: Option<&str>) {
        self.fill();
        self.list.move_to(id.and_then(|id| self.list.position(id)).unwrap_or(0));
    }

    pub fn reload(&mut self) -> Result<()> {
        self.model = PickerModel::load(self.project)?;
        self.loaded_at = Instant::now();
        let rows = if self.shows_withheld { &self.model.withheld } else { &self.model.offered };
        self.list.refresh(rows, self.search.as_deref().unwrap_or_default());
        Ok(())
    }

    /// Waits for a terminal event. Returns `None` if it reloaded the tasks instead.
    pub fn next_event(&mut self, waker: &mut Waker) -> Result<Option<Event>> {
        while !event::poll(POLL_INTERVAL)? {
            let is_due = self.loaded_at.elapsed() >= self.model.valid_for();
            if waker.wait(Duration::ZERO) || is_due {
                waker.unwatch_all();
                self.project.watch(waker);
                self.reload()?;
                return Ok(None);
            }
        }
        Ok(Some(event::read()?))
    }

    /// Reloads, and follows the edited task to whichever list it is in now.
    pub fn after_edit(&mut self, written: Result<Option<String>>) -> Result<()> {
        self.reload()?;
        match written {
            Ok(Some(id)) => {
                self.shows_withheld = self.model.withheld.iter().any(|row| row.id == id);
                self.message = self.model.refusal(&id);
                self.fill_and_point_at(Some(&id));
            }
            Ok(None) => self.message = Some("you wrote nothing, so no task was created".to_owned()),
            Err(error) => self.message = Some(error::describe(&error)),
        }
        Ok(())
    }

    /// Changes the query and refills the list. It does nothing outside a search.
    pub fn change_search(&mut self, change: impl FnOnce(&mut String)) {
        let Some(query) = &mut self.search else { return };
        change(query);
        self.fill();
    }

    /// Passes an event to the open question.
    pub fn answer(&mut self, event: Event) -> Option<Request> {
        let input = match event {
            Event::Key(key) => Input::Key(key),
            Event::Paste(pasted) => Input::Paste(pasted),
            _ => return None,
        };
        let request = match self.question.as_mut()?.handle(&input) {
            Reply::Pending => return None,
            Reply::Back => None,
            Reply::Goal(goal) => Some(Request::Plan(goal)),
            Reply::Choice(choice) => Some(Request::Pick(choice)),
        };
        self.question = None;
        request
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Request> {
        use KeyCode::{Backspace, Char, Down, End, Enter, Esc, Home, PageDown, PageUp, Up};
        let id = self.list.current().map(|row| row.id.clone());
        let scroll = std::mem::take(&mut self.preview_scroll);
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        let query = self.search.as_deref();
        self.message = None;
        match (control, key.code) {
            (_, Enter) => return id.map(|id| Request::Pick(Choice { id, when_busy: None })),
            (_, Down) | (true, Char('n' | 'j')) => self.list.move_by(1),
            (_, Up) | (true, Char('p' | 'k')) => self.list.move_by(-1),
            (_, PageDown) => self.list.move_by(PAGE),
            (_, PageUp) => self.list.move_by(-PAGE),
            (true, Char('c')) => return Some(Request::Leave),
            (_, Esc | Backspace) if query.is_some_and(|query| key.code == Esc || query.is_empty()) => {
                self.search = None;
                self.fill_and_point_at(id.as_deref());
            }
            (_, Backspace) | (true, Char('h')) => self.change_search(|query| _ = query.pop()),
            (true, Char('u')) => self.change_search(String::clear),
            (true, Char('w')) => self.change_search(drop_last_word),
            (true, _) => {}
            (_, Char(typed)) if query.is_some() => self.change_search(|query| query.push(typed)),
            (_, Char('j')) => self.list.move_by(1),
            (_, Char('k')) => self.list.move_by(-1),
            (_, Char('g') | Home) => self.list.move_to(0),
            (_, Char('G') | End) => self.list.move_to(usize::MAX),
            (_, Char('J')) => self.preview_scroll = scroll.saturating_add(3),
            (_, Char('K')) => self.preview_scroll = scroll.saturating_sub(3),
            (_, Char('/')) => self.search = Some(String::new()),
            (_, Char('n')) => return Some(Request::New),
            (_, Char('p')) => self.question = Some(Question::Goal(Editor::default())),
            (_, Char('e')) => return id.map(Request::Edit),
            (_, Char('w') | Esc) if self.shows_withheld || key.code != Esc => {
                self.shows_withheld = !self.shows_withheld;
                self.fill();
            }
            (_, Char('q') | Esc) => return Some(Request::Leave),
            _ => {}
        }
        None
    }
}

fn drop_last_word(query: &mut String) {
    query.truncate(query.trim_end().rfind(' ').map_or(0, |space| space + 1));
}
