//! A line editor with the usual shell keys. Long text wraps, and a paste keeps its line breaks.

use crossterm::event::{Event, KeyCode, KeyModifiers};
use ratatui::{Frame, layout::Rect, text::Line, widgets::Paragraph};
use tui_input::{InputRequest, backend::crossterm::EventHandler};
use unicode_width::UnicodeWidthChar;

use super::theme::{self, Tone};
use super::{PromptResult, screen::Input};
use crate::sys::text;

const PROMPT: &str = "> ";

#[derive(Clone, Debug, Default)]
pub struct Editor(tui_input::Input);

impl Editor {
    pub fn with_text(text: &str) -> Editor {
        Editor(text.into())
    }

    pub fn text(&self) -> &str {
        self.0.value()
    }

    pub fn handle(&mut self, input: &Input) -> PromptResult {
        match input {
            _ if input.is_cancel() => return PromptResult::Cancelled,
            _ if input.plain() == Some(KeyCode::Enter) || input.is_ctrl('j') => {
                return PromptResult::Accepted;
            }
            Input::Key(key) if key.code == KeyCode::Enter && key.modifiers == KeyModifiers::ALT => {
                self.insert("\n")
            }
            Input::Key(key) => drop(self.0.handle_event(&Event::Key(*key))),
            // Terminals send a pasted line break as a carriage return.
            Input::Paste(pasted) => {
                self.insert(&text::sanitize(&pasted.replace("\r\n", "\n").replace('\r', "\n")))
            }
        }
        PromptResult::Pending
    }

    fn insert(&mut self, words: &str) {
        let cursor = self.0.cursor();
        let old = self.text().chars();
        let new: String = old.clone().take(cursor).chain(words.chars()).chain(old.skip(cursor)).collect();
        self.0 = tui_input::Input::new(new);
        self.0.handle(InputRequest::SetCursor(cursor + words.chars().count()));
    }

    /// Returns the rows at this width, and the cursor's column and row.
    fn lay_out(&self, width: u16) -> (Vec<String>, (usize, usize)) {
        let room = usize::from(width).saturating_sub(PROMPT.len()).max(2);
        let mut rows = Vec::new();
        let mut row = String::new();
        let mut cursor = (0, 0);
        // The added line break gives a position to a cursor at the end of the text.
        for (at, c) in text::sanitize(self.text()).replace('\t', " ").chars().chain(['\n']).enumerate() {
            if text::width(&row) + c.width().unwrap_or(1) > room {
                rows.push(std::mem::take(&mut row));
            }
            if at == self.0.cursor() {
                cursor = (text::width(&row), rows.len());
            }
            if c == '\n' { rows.push(std::mem::take(&mut row)) } else { row.push(c) }
        }
        (rows, cursor)
    }

    /// Returns how many rows it gets in `area`: enough for its text, up to about a third.
    pub fn height(&self, area: Rect) -> u16 {
        u16::try_from(self.lay_out(area.width).0.len()).unwrap_or(u16::MAX).min(area.height / 3 + 1)
    }

    pub fn draw(&self, frame: &mut Frame, area: Rect) {
        let (rows, (column, row)) = self.lay_out(area.width);
        let top = (row + 1).saturating_sub(area.height.max(1).into());
        let line = |(at, row): (usize, String)| {
            let prompt = if at == 0 { PROMPT } else { "" };
            Line::from(vec![theme::cell(prompt, PROMPT.len(), Tone::Busy), row.into()])
        };
        let lines: Vec<Line> =
            rows.into_iter().enumerate().skip(top).take(area.height.into()).map(line).collect();
        frame.render_widget(Paragraph::new(lines), area);
        frame.set_cursor_position((area.x + (PROMPT.len() + column) as u16, area.y + (row - top) as u16));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paste_goes_in_at_the_cursor_and_submits_nothing() {
        let mut editor = Editor::default();
        editor.handle(&Input::Paste("ad".into()));
        editor.handle(&Input::Key(KeyCode::Left.into()));
        assert_eq!(editor.handle(&Input::Paste("b\rc".into())), PromptResult::Pending);
        assert_eq!(editor.text(), "ab\ncd");
        assert_eq!(editor.lay_out(80), (vec!["ab".into(), "cd".into()], (1, 1)));
    }

    #[test]
    fn wide_text_wraps_by_columns() {
        let mut editor = Editor::default();
        editor.handle(&Input::Paste("検索を速".into()));
        assert_eq!(editor.lay_out(7), (vec!["検索".into(), "を速".into()], (4, 1)));
    }
}
