//! Handles the review screen's keys. It only changes the screen, and returns a request for all else.

use anyhow::{Result, bail, ensure};
use crossterm::event::KeyCode;

use super::page::Direction::{self, Back, Forward};
use super::patch::Kind;
use super::sheet::{Row, Sheet};
use super::state::{Mode, Request, Review, Writing};
use super::{search::Search, work::Since};
use crate::store::reviews::Spot;
use crate::ui::{
    PromptResult, action::Action, editor::Editor, pager::Pager, prompt, screen::Input, theme::Tone,
};

const HELP: &str = "\
j k  space b  g G   move by a line, by a page, to the top or the end
tab  shift-tab      go to the next or the previous file; } and { do too
]  [                go to the next or the previous hunk
f                   go to the list of files, where enter opens one
/  n  N             search; go to the next or the previous match
w                   show the whole change, or what is new since your last review

c                   comment on the line or file, or adopt a reviewer's note
x                   delete your comment
s                   send all comments as one answer (asks first)
a                   write a general comment, and send it with the others

l                   land it, and go to the next task (asks first)
r                   retry it (asks first)
t                   try it: open a shell in its worktree
R                   reload the work
>  <                go to the next or the previous task
q                   quit; comments are kept, and landings continue";

fn is_hunk(sheet: &Sheet, row: &Row) -> bool {
    matches!(*row, Row::Line { file, line } if sheet.files()[file].lines[line].kind == Kind::Hunk)
}

impl Review {
    pub fn handle(&mut self, input: &Input) -> Result<Vec<Request>> {
        self.note = None;
        let result = match &mut self.mode {
            Mode::Reading => return Ok(Vec::from_iter(self.on_key(input)?)),
            Mode::Help(help) => {
                if help.handle(input) {
                    PromptResult::Pending
                } else {
                    PromptResult::Cancelled
                }
            }
            Mode::Search(editor) | Mode::Comment(Writing { editor, .. }) => editor.handle(input),
            Mode::Confirm(_) => prompt::confirm(input),
        };
        if result == PromptResult::Pending {
            return Ok(Vec::new());
        }
        Ok(match (std::mem::take(&mut self.mode), result == PromptResult::Accepted) {
            (Mode::Comment(writing), true) if writing.sends => {
                vec![writing.into_request(), Request::Run(Action::Answer)]
            }
            (Mode::Comment(writing), _) => vec![writing.into_request()],
            (Mode::Confirm(action), true) => vec![Request::Run(action)],
            (Mode::Search(editor), true) => {
                if !editor.text().is_empty() {
                    self.search = Search(editor.text().to_owned());
                }
                self.find(Forward)?;
                Vec::new()
            }
            _ => Vec::new(),
        })
    }

    fn on_key(&mut self, input: &Input) -> Result<Option<Request>> {
        use KeyCode::{BackTab, Char, Down, End, Enter, Home, PageDown, PageUp, Tab, Up};
        let Some(key) = (if input.is_cancel() { Some(Char('q')) } else { input.plain() }) else {
            return Ok(None);
        };
        let is_file = |_: &Sheet, row: &Row| matches!(row, Row::File(_));
        match key {
            Char('q') => return Ok(Some(Request::Quit)),
            _ if self.is_done => {}
            Char('j') | Down => self.page.move_by(1),
            Char('k') | Up => self.page.move_by(-1),
            Char(' ') | PageDown => self.page.turn(1),
            Char('b') | PageUp => self.page.turn(-1),
            Char('g') | Home => self.page.go_to(0),
            Char('G') | End => self.page.go_to_end(),
            Char('}') | Tab => _ = self.page.seek(Forward, is_file),
            Char('{') | BackTab => _ = self.page.seek(Back, is_file),
            Char(']') => _ = self.page.seek(Forward, is_hunk),
            Char('[') => _ = self.page.seek(Back, is_hunk),
            Char('f') => {
                let file = self.page.sheet().file_at(self.page.cursor()).unwrap_or(0);
                self.page.seek(Back, |_, row| *row == Row::Listed(file));
            }
            Enter => {
                if let Row::Listed(file) = *self.page.row() {
                    self.page.seek(Forward, |_, row| *row == Row::File(file));
                }
            }
            Char('/') => self.mode = Mode::Search(Editor::default()),
            Char('n') => self.find(Forward)?,
            Char('N') => self.find(Back)?,
            Char('w') => self.toggle_whole()?,
            Char('c') => self.write(self.page.sheet().spot_at(self.page.cursor()), false)?,
            Char('a') => self.write(None, true)?,
            Char('x') => {
                let Some(old) = self.draft_on(&self.page.sheet().spot_at(self.page.cursor())) else {
                    bail!("you have no comment here");
                };
                return Ok(Some(Request::Save { old: Some(old), new: None }));
            }
            Char('s') => self.confirm(Action::Answer)?,
            Char('l') => self.confirm(Action::Land)?,
            Char('r') => self.confirm(Action::Retry)?,
            Char('t') => {
                self.require(Action::Answer, "try")?;
                return Ok(Some(Request::Shell));
            }
            Char('R') => return Ok(Some(Request::Reload)),
            Char('>') => return Ok(Some(Request::NextTask)),
            Char('<') => return Ok(Some(Request::PreviousTask)),
            Char('?') => self.mode = Mode::Help(Pager::new(vec![(HELP.into(), Tone::Plain)])),
            _ => {}
        }
        Ok(None)
    }

    fn find(&mut self, direction: Direction) -> Result<()> {
        ensure!(!self.search.0.is_empty(), "there is no search yet; press / to start one");
        ensure!(self.page.find(&self.search, direction), "no line contains `{}`", self.search.0);
        Ok(())
    }

    fn toggle_whole(&mut self) -> Result<()> {
        ensure!(matches!(self.work().since, Since::Changes(_)), "you are already seeing the whole change");
        let spot = self.page.sheet().spot_at(self.page.cursor());
        self.page.update(|sheet| sheet.wants_whole = !sheet.wants_whole);
        // The cursor stays on its line, or else in its file, if the other view has that.
        let sheet = self.page.sheet();
        let row_of = |spot: Spot| {
            let is_code = |row: usize| matches!(sheet.rows[row], Row::File(_) | Row::Line { .. });
            (0..sheet.rows.len()).find(|&row| is_code(row) && sheet.spot_at(row).as_ref() == Some(&spot))
        };
        let row = spot.and_then(|spot| row_of(spot.clone()).or_else(|| row_of(Spot { line: None, ..spot })));
        self.page.go_to(row.unwrap_or(0));
        Ok(())
    }

    fn confirm(&mut self, action: Action) -> Result<()> {
        self.require(action, action.word())?;
        if action == Action::Answer {
            self.require_comments()?;
        }
        self.mode = Mode::Confirm(action);
        Ok(())
    }
}
