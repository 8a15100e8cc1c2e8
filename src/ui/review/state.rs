//! Holds the review screen's state, and opens its editor.

use anyhow::{Result, ensure};

use super::page::Page;
use super::search::Search;
use super::sheet::{Author, Row, Sheet};
use super::tour::{Note, Tour};
use super::work::Work;
use crate::store::reviews::{Comment, Spot};
use crate::ui::{action::Action, editor::Editor, pager::Pager};

#[derive(Default)]
pub enum Mode {
    #[default]
    Reading,
    Help(Pager),
    Search(Editor),
    Comment(Writing),
    Confirm(Action),
}

/// A comment in the editor.
pub struct Writing {
    pub spot: Option<Spot>,
    /// The saved draft that it replaces.
    pub old: Option<Comment>,
    pub editor: Editor,
    /// Whether Enter also sends all comments.
    pub sends: bool,
}

/// What a key asks for beyond the screen itself.
#[derive(Debug, PartialEq)]
pub enum Request {
    /// Replaces a draft. Either side may be missing.
    Save {
        old: Option<Comment>,
        new: Option<Comment>,
    },
    Run(Action),
    NextTask,
    PreviousTask,
    Reload,
    Shell,
    Quit,
}

pub struct Review {
    pub page: Page,
    /// Whether the page's task has been dealt with, and no other waits. Its command is still running.
    pub is_done: bool,
    pub mode: Mode,
    pub search: Search,
    pub tour: Tour,
    /// Shown until the next key.
    pub note: Option<Note>,
}

impl Writing {
    pub fn into_request(self) -> Request {
        let text = self.editor.text().trim().to_owned();
        Request::Save { old: self.old, new: (!text.is_empty()).then_some(Comment { spot: self.spot, text }) }
    }
}

impl Review {
    pub fn new(work: Work, tour: Tour) -> Review {
        let page = Page::new(Sheet::new(work));
        Review { page, is_done: false, mode: Mode::Reading, search: Search::default(), tour, note: None }
    }

    pub fn work(&self) -> &Work {
        &self.page.sheet().work
    }

    pub fn show(&mut self, work: Work) {
        self.page = Page::new(Sheet::new(work));
        self.is_done = false;
        self.mode = Mode::Reading;
    }

    /// Refuses unless the action applies to the task. `verb` names what the person has asked for.
    pub fn require(&self, action: Action, verb: &str) -> Result<()> {
        let work = self.work();
        ensure!(action.applies_to(work.phase), "cannot {verb} {}: it {}", work.id, work.state.predicate());
        Ok(())
    }

    pub fn require_comments(&self) -> Result<()> {
        ensure!(!self.work().drafts.is_empty(), "there is no comment to send; press c to write one");
        Ok(())
    }

    /// Returns the draft under the cursor if that is on this spot, or else the spot's first.
    pub fn draft_on(&self, spot: &Option<Spot>) -> Option<Comment> {
        let drafts = &self.work().drafts;
        let chosen = match *self.page.row() {
            Row::Comment(Author::Person(at)) | Row::Apart(Author::Person(at)) => drafts.get(at),
            _ => None,
        };
        chosen.into_iter().chain(drafts).find(|draft| draft.spot == *spot).cloned()
    }

    /// Opens the editor on this spot's draft, or else on a copy of the reviewer's note under the cursor.
    pub fn write(&mut self, spot: Option<Spot>, sends: bool) -> Result<()> {
        self.require(Action::Answer, if sends { "answer" } else { "comment on" })?;
        let old = self.draft_on(&spot);
        let note = match *self.page.row() {
            Row::Comment(author) | Row::Apart(author) => Some(self.page.sheet().comment(author)),
            _ => None,
        };
        let text = old.as_ref().or(note.filter(|note| note.spot == spot)).map_or("", |it| &it.text);
        self.mode = Mode::Comment(Writing { editor: Editor::with_text(text), spot, old, sends });
        Ok(())
    }
}
