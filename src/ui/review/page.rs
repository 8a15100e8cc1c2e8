//! Scrolls a sheet and keeps its cursor. Only the rows near the screen are ever laid out.

use std::collections::HashMap;

use ratatui::style::Modifier;
use ratatui::{Frame, layout::Rect, text::Line, widgets::Paragraph};

use super::sheet::{Row, Sheet};
use super::{layout, search::Search};
use crate::ui::theme;

/// The columns of the cursor's mark.
const MARGIN: u16 = 2;
/// How many lines stay in view around the cursor.
const CONTEXT: isize = 2;
const CACHED_ROWS: usize = 1000;

/// A line of the screen: a row, and which of the lines that it wraps to. So even a row taller than the screen scrolls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    row: usize,
    line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Back,
}

pub struct Page {
    sheet: Sheet,
    search: Search,
    cursor: Position,
    top: Position,
    /// Where it was last drawn.
    area: Rect,
    laid_out: HashMap<usize, Vec<Line<'static>>>,
}

impl Page {
    pub fn new(sheet: Sheet) -> Page {
        let (cursor, top) = Default::default();
        Page { sheet, search: Search::default(), cursor, top, area: Rect::ZERO, laid_out: HashMap::new() }
    }

    pub fn sheet(&self) -> &Sheet {
        &self.sheet
    }

    /// Returns the index of the cursor's row.
    pub fn cursor(&self) -> usize {
        self.cursor.row
    }

    pub fn row(&self) -> &Row {
        &self.sheet.rows[self.cursor.row]
    }

    /// Changes the sheet. The cursor keeps its place on the screen, and its row if that is still there.
    pub fn update(&mut self, change: impl FnOnce(&mut Sheet)) {
        let row = self.row().clone();
        change(&mut self.sheet);
        self.sheet.arrange();
        self.laid_out.clear();
        let same = self.sheet.rows.iter().enumerate().filter(|(_, it)| **it == row).map(|(at, _)| at);
        let at = same.min_by_key(|at| at.abs_diff(self.cursor.row)).filter(|_| !row.is_comment());
        let at = at.unwrap_or(self.cursor.row).min(self.sheet.rows.len() - 1);
        self.top.row = (self.top.row + at).saturating_sub(self.cursor.row);
        self.cursor.row = at;
    }

    fn lines(&mut self, row: usize) -> &[Line<'static>] {
        let width = self.area.width.saturating_sub(MARGIN);
        let lay_out = || layout::lines(&self.sheet, &self.sheet.rows[row], &self.search, width);
        self.laid_out.entry(row).or_insert_with(lay_out)
    }

    fn last_line(&mut self, row: usize) -> usize {
        self.lines(row).len().saturating_sub(1)
    }

    /// Returns the position that is `count` lines further on, or else the nearest end.
    fn step(&mut self, mut at: Position, count: isize) -> Position {
        at.line = at.line.min(self.last_line(at.row));
        for _ in 0..count.abs() {
            at = match (count > 0, at) {
                (true, Position { row, line }) if line < self.last_line(row) => {
                    Position { row, line: line + 1 }
                }
                (true, Position { row, .. }) if row + 1 < self.sheet.rows.len() => {
                    Position { row: row + 1, line: 0 }
                }
                (false, Position { row, line: line @ 1.. }) => Position { row, line: line - 1 },
                (false, Position { row: row @ 1.., .. }) => {
                    Position { row: row - 1, line: self.last_line(row - 1) }
                }
                _ => break,
            };
        }
        at
    }

    pub fn move_by(&mut self, lines: isize) {
        self.cursor = self.step(self.cursor, lines);
    }

    pub fn turn(&mut self, pages: isize) {
        let lines = pages * (self.area.height as isize - 1).max(1);
        self.top = self.step(self.top, lines);
        self.move_by(lines);
    }

    /// Moves to a row, and brings it near the top of the screen.
    pub fn go_to(&mut self, row: usize) {
        self.cursor = Position { row, line: 0 };
        self.top = self.cursor;
    }

    pub fn go_to_end(&mut self) {
        self.cursor = Position { row: self.sheet.rows.len() - 1, line: usize::MAX };
    }

    /// Moves to the next row that is wanted, round the end of the sheet. Returns whether there is one.
    pub fn seek(&mut self, direction: Direction, is_wanted: impl Fn(&Sheet, &Row) -> bool) -> bool {
        let count = self.sheet.rows.len();
        let row = |distance| match direction {
            Direction::Forward => (self.cursor.row + distance) % count,
            Direction::Back => (self.cursor.row + count - distance) % count,
        };
        let found = (1..=count).map(row).find(|&row| is_wanted(&self.sheet, &self.sheet.rows[row]));
        found.map(|row| self.go_to(row)).is_some()
    }

    /// Moves to the next row that has this text. Returns whether there is one.
    pub fn find(&mut self, search: &Search, direction: Direction) -> bool {
        self.search = search.clone();
        self.laid_out.clear();
        let is_found = self.seek(direction, |sheet, row| !search.matches(sheet.text_of(row)).is_empty());
        let has_match =
            |line: &Line| line.iter().any(|it| it.style.add_modifier.contains(Modifier::REVERSED));
        if is_found && let Some(line) = self.lines(self.cursor.row).iter().position(has_match) {
            self.cursor.line = line;
            self.top = self.cursor;
        }
        is_found
    }

    /// Scrolls as little as it takes to show the cursor and its context, and to fill the screen.
    fn scroll(&mut self) {
        let reach = (self.area.height as isize - 1).max(0);
        let context = CONTEXT.min(reach / 2);
        self.cursor = self.step(self.cursor, 0);
        let below = self.step(self.cursor, context);
        let top = self.top.max(self.step(below, -reach)).min(self.step(self.cursor, -context));
        let bottom = self.step(top, reach);
        self.top = self.step(bottom, -reach);
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        if std::mem::replace(&mut self.area, area).width != area.width || self.laid_out.len() > CACHED_ROWS {
            self.laid_out.clear();
        }
        self.scroll();
        let mut shown = Vec::new();
        let mut next = Some(self.top);
        while let Some(at) = next.filter(|_| shown.len() < area.height.into()) {
            let mut line = self.lines(at.row).get(at.line).cloned().unwrap_or_default();
            line.spans.insert(0, if at == self.cursor { "> " } else { "  " }.into());
            // The code keeps its own styles, so that its changed words still show.
            let marked = if matches!(self.sheet.rows[at.row], Row::Line { .. }) { 2 } else { 1 };
            if at == self.cursor {
                line.iter_mut().take(marked).for_each(|span| span.style = theme::selected());
            }
            shown.push(line);
            next = Some(self.step(at, 1)).filter(|next| *next != at);
        }
        frame.render_widget(Paragraph::new(shown), area);
    }
}
