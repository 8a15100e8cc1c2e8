//! The picker's loop, and what each key does.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use crank::sys::{process, text, waker::Waker};
use crank::{cli::pick::Pick, error, project::Project, task::NewTask, ui::picker::PickerModel};
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use skim::tui::{Size, Tui};

use crate::{list::List, view};

/// How long a changed file may go unnoticed.
const GLANCE: Duration = Duration::from_millis(250);
/// A pause this long ends a burst of typing.
const LULL: Duration = Duration::from_millis(400);
const LONGEST_BURST: Duration = Duration::from_secs(5);
const PAGE: isize = 10;

pub struct Picker<'p> {
    pub project: &'p Project,
    pub menu: PickerModel<'p>,
    pub list: List,
    /// What has been typed after `/`.
    pub search: Option<String>,
    /// The list shows the tasks that cannot be picked.
    pub explains: bool,
    pub required: bool,
    pub message: Option<String>,
    pub preview_scroll: u16,
    looked: Instant,
}

/// What a key asks of the loop.
enum Request {
    Pick(String),
    Edit(String),
    New,
    Leave,
}

pub fn choose(project: &Project, pick: &Pick) -> Result<Option<String>> {
    let mut waker = Waker::default();
    project.watch(&mut waker);
    let mut picker = Picker::open(project, pick)?;
    let unusable = |cause| anyhow!("cannot use the terminal: {cause}");
    let mut tui = Tui::new_with_height(Size::Percent(100)).map_err(unusable)?;
    tui.disable_mouse().enter_terminal().map_err(unusable)?;
    if pick.required && pick.message.is_some() {
        drop_typing()?;
    }
    loop {
        // Keys that are waiting come first, so that a held key never runs ahead of the screen.
        if !event::poll(Duration::ZERO)? {
            tui.draw(|frame| view::draw(frame, &mut picker))?;
        }
        let request = match picker.next_event(&mut waker)? {
            Some(Event::Key(key)) => picker.press(key),
            Some(Event::Paste(pasted)) => {
                picker.change_search(|query| query.push_str(&text::sanitize_line(&pasted)))
            }
            _ => None,
        };
        match request {
            None => {}
            Some(Request::Leave) => return Ok(None),
            Some(Request::Pick(id)) => {
                picker.look_again()?;
                picker.message = picker.menu.refusal(&id);
                if picker.message.is_none() {
                    return Ok(Some(id));
                }
                picker.list.move_by(0);
            }
            Some(request @ (Request::Edit(_) | Request::New)) => {
                tui.pause().map_err(unusable)?;
                let written = write(project, request);
                tui.resume(true).map_err(unusable)?;
                tui.force_full_redraw();
                picker.come_back_from_editor(written)?;
            }
        }
    }
}

/// An agent may end in the middle of its person's sentence, and the rest of that must not pick a task.
fn drop_typing() -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < LONGEST_BURST && event::poll(LULL)? {
        event::read()?;
    }
    Ok(())
}

/// Gives the id of the task that was written, if any.
fn write(project: &Project, request: Request) -> Result<Option<String>> {
    match request {
        Request::Edit(id) => process::edit(&project.tasks.require(&id)?).map(|()| Some(id)),
        _ => project.tasks.create_in_editor(&NewTask::default()),
    }
}

impl<'p> Picker<'p> {
    fn open(project: &'p Project, pick: &Pick) -> Result<Picker<'p>> {
        let mut picker = Picker {
            project,
            menu: PickerModel::load(project)?,
            list: List::new(),
            search: None,
            explains: false,
            required: pick.required,
            message: pick.message.clone(),
            preview_scroll: 0,
            looked: Instant::now(),
        };
        picker.fill();
        Ok(picker)
    }

    fn fill(&mut self) {
        let rows = if self.explains { &self.menu.withheld } else { &self.menu.offered };
        self.list.fill(rows, self.search.as_deref().unwrap_or_default());
    }

    fn fill_and_point_at(&mut self, id: Option<&str>) {
        self.fill();
        self.list.move_to(id.and_then(|id| self.list.position(id)).unwrap_or(0));
    }

    fn look_again(&mut self) -> Result<()> {
        (self.menu, self.looked) = (PickerModel::load(self.project)?, Instant::now());
        let rows = if self.explains { &self.menu.withheld } else { &self.menu.offered };
        self.list.refresh(rows, self.search.as_deref().unwrap_or_default());
        Ok(())
    }

    /// `None` when there was no event, but the tasks may have changed.
    fn next_event(&mut self, waker: &mut Waker) -> Result<Option<Event>> {
        while !event::poll(GLANCE)? {
            let is_due = self.looked.elapsed() >= self.menu.holds_for();
            if waker.wait(Duration::ZERO) || is_due {
                waker.unwatch_all();
                self.project.watch(waker);
                return self.look_again().map(|()| None);
            }
        }
        Ok(Some(event::read()?))
    }

    /// Follows the task to whichever list it is in now.
    fn come_back_from_editor(&mut self, written: Result<Option<String>>) -> Result<()> {
        self.look_again()?;
        match written {
            Ok(Some(id)) => {
                self.explains = self.menu.withheld.iter().any(|row| row.id == id);
                self.message = self.menu.refusal(&id);
                self.fill_and_point_at(Some(&id));
            }
            Ok(None) => self.message = Some("nothing was written, so no task was created".to_owned()),
            Err(error) => self.message = Some(error::describe(&error)),
        }
        Ok(())
    }

    /// Does nothing outside a search.
    fn change_search(&mut self, change: impl FnOnce(&mut String)) -> Option<Request> {
        change(self.search.as_mut()?);
        self.fill();
        None
    }

    fn press(&mut self, key: KeyEvent) -> Option<Request> {
        use KeyCode::{Backspace, Char, Down, End, Enter, Esc, Home, PageDown, PageUp, Up};
        let id = self.list.current().map(|row| row.id.clone());
        let scroll = std::mem::take(&mut self.preview_scroll);
        let (control, query) = (key.modifiers.contains(KeyModifiers::CONTROL), self.search.as_deref());
        self.message = None;
        match (control, key.code) {
            (_, Enter) => return id.map(Request::Pick),
            (_, Down) | (true, Char('n' | 'j')) => self.list.move_by(1),
            (_, Up) | (true, Char('p' | 'k')) => self.list.move_by(-1),
            (_, PageDown) => self.list.move_by(PAGE),
            (_, PageUp) => self.list.move_by(-PAGE),
            (true, Char('c')) => return self.leave(),
            (_, Esc | Backspace) if query.is_some_and(|query| key.code == Esc || query.is_empty()) => {
                self.search = None;
                self.fill_and_point_at(id.as_deref());
            }
            (_, Backspace) | (true, Char('h')) => return self.change_search(|query| _ = query.pop()),
            (true, Char('u')) => return self.change_search(String::clear),
            (true, Char('w')) => return self.change_search(drop_last_word),
            (true, _) => {}
            (_, Char(typed)) if query.is_some() => return self.change_search(|query| query.push(typed)),
            (_, Char('j')) => self.list.move_by(1),
            (_, Char('k')) => self.list.move_by(-1),
            (_, Char('g') | Home) => self.list.move_to(0),
            (_, Char('G') | End) => self.list.move_to(usize::MAX),
            (_, Char('J')) => self.preview_scroll = scroll.saturating_add(3),
            (_, Char('K')) => self.preview_scroll = scroll.saturating_sub(3),
            (_, Char('/')) => self.search = Some(String::new()),
            (_, Char('n')) => return Some(Request::New),
            (_, Char('e')) => return id.map(Request::Edit),
            (_, Char('w') | Esc) if self.explains || key.code != Esc => {
                self.explains = !self.explains;
                self.fill();
            }
            (_, Char('q') | Esc) => return self.leave(),
            _ => {}
        }
        None
    }

    fn leave(&mut self) -> Option<Request> {
        self.message = self.required.then(|| "this worker waits for a pick; `crank stop` ends it".to_owned());
        (!self.required).then_some(Request::Leave)
    }
}

fn drop_last_word(query: &mut String) {
    query.truncate(query.trim_end().rfind(' ').map_or(0, |space| space + 1));
}
