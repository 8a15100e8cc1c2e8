//! Scrolls a message, a log or a diff. Long lines wrap, so that nothing is hidden.

use crossterm::event::KeyCode;
use ratatui::{Frame, layout::Rect, text::Line, widgets::Paragraph};

use super::screen::Input;
use super::theme::{self, Tone};

#[derive(Debug, Default)]
pub struct Pager {
    paragraphs: Vec<(String, Tone)>,
    /// The paragraphs as last wrapped, and for which width.
    rows: Vec<Line<'static>>,
    width: Option<u16>,
    top: usize,
    height: usize,
}

impl Pager {
    pub fn new(paragraphs: Vec<(String, Tone)>) -> Pager {
        Pager { paragraphs, ..Pager::default() }
    }

    /// Colours the plain output of `git diff`, and puts it below a heading.
    pub fn of_diff(heading: Vec<(String, Tone)>, diff: &str) -> Pager {
        let mut in_header = false;
        let toned = |line: &str| {
            in_header = line.starts_with("diff ") || in_header && !line.starts_with("@@");
            let tone = match line.as_bytes().first() {
                Some(b'd') if line.starts_with("diff ") => Tone::Bold,
                _ if in_header => Tone::Dim,
                Some(b'+') => Tone::Good,
                Some(b'-') => Tone::Bad,
                Some(b'@') => Tone::Busy,
                _ => Tone::Plain,
            };
            (line.to_owned(), tone)
        };
        Pager::new(heading.into_iter().chain(diff.lines().map(toned)).collect())
    }

    /// Keeps the scroll position of an older version of the same text.
    pub fn keep_scroll_of(&mut self, older: &Pager) {
        self.top = older.top;
    }

    /// Scrolls with the keys of `less`. Returns whether the input was one of them.
    pub fn handle(&mut self, input: &Input) -> bool {
        let page = self.height.saturating_sub(1).max(1);
        self.top = match input.plain() {
            Some(KeyCode::Char('j') | KeyCode::Down) => self.top.saturating_add(1),
            Some(KeyCode::Char('k') | KeyCode::Up) => self.top.saturating_sub(1),
            Some(KeyCode::Char(' ') | KeyCode::PageDown) => self.top.saturating_add(page),
            Some(KeyCode::Char('b') | KeyCode::PageUp) => self.top.saturating_sub(page),
            Some(KeyCode::Char('g') | KeyCode::Home) => 0,
            Some(KeyCode::Char('G') | KeyCode::End) => usize::MAX,
            _ => return false,
        };
        true
    }

    /// Draws the text. If it is longer than `area`, the last row says how much more there is.
    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        if self.width.replace(area.width) != Some(area.width) {
            let wrap = |(text, tone): &(String, Tone)| theme::wrapped(text, area.width, *tone);
            self.rows = self.paragraphs.iter().flat_map(wrap).collect();
        }
        let is_long = self.rows.len() > area.height.into() && area.height > 1;
        self.height = usize::from(if is_long { area.height - 1 } else { area.height });
        self.top = self.top.min(self.rows.len().saturating_sub(self.height));
        let mut lines: Vec<Line> = self.rows.iter().skip(self.top).take(self.height).cloned().collect();
        if is_long {
            let position = match self.rows.len() - self.top - self.height {
                0 => format!("↑ {} more: PgUp", self.top),
                below => format!("↓ {below} more: PgDn"),
            };
            lines.push(theme::span(&position, Tone::Busy).into_right_aligned_line());
        }
        frame.render_widget(Paragraph::new(lines), area);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_rule_is_not_taken_for_a_header() {
        let pager = Pager::of_diff(
            Vec::new(),
            "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- gone\n+new\n same",
        );
        let tones: Vec<Tone> = pager.paragraphs.iter().map(|(_, tone)| *tone).collect();
        assert_eq!(tones, [Tone::Bold, Tone::Dim, Tone::Dim, Tone::Busy, Tone::Bad, Tone::Good, Tone::Plain]);
    }
}
