//! Lays one row out as lines of the screen. Long rows wrap, so that nothing is hidden.
//!
//! Nothing depends on colour: changed words are bold and underlined, and what a search finds is reversed.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use super::patch::{self, File, Kind};
use super::sheet::{Author, Row, Sheet};
use super::{changed_words, comments, search::Search};
use crate::sys::text;
use crate::ui::theme::{self, Tone};

const TAB_WIDTH: usize = 4;

pub fn lines(sheet: &Sheet, row: &Row, search: &Search, width: u16) -> Vec<Line<'static>> {
    match *row {
        Row::Text(ref words, tone) => theme::wrapped(words, width, tone),
        Row::Listed(file) => indented("  ", &title(&sheet.files()[file]), width, Tone::Plain),
        Row::File(file) => indented("━━ ", &title(&sheet.files()[file]), width, Tone::Bold),
        Row::Line { file, line } => {
            let file = &sheet.files()[file];
            numbered(file, &file.lines[line], search, width)
        }
        Row::Comment(author) | Row::Apart(author) => {
            let comment = sheet.comment(author);
            let name = if matches!(author, Author::Person(_)) { "you" } else { "reviewer" };
            let words = match comment.spot.as_ref().filter(|_| matches!(row, Row::Apart(_))) {
                Some(spot) => {
                    let quote = comments::quote(spot).map(|quote| format!("\n{quote}")).unwrap_or_default();
                    format!("{name}, on {}: {}{quote}", comments::label(spot), comment.text)
                }
                None => format!("{name}: {}", comment.text),
            };
            indented("  ┃ ", &words, width, Tone::Warn)
        }
    }
}

fn indented(prefix: &'static str, words: &str, width: u16, tone: Tone) -> Vec<Line<'static>> {
    let mut lines = theme::wrapped(words, width.saturating_sub(text::width(prefix) as u16), tone);
    lines.iter_mut().for_each(|line| line.spans.insert(0, prefix.into()));
    lines
}

fn title(file: &File) -> String {
    let size = (!file.lines.is_empty()).then(|| format!("+{} -{}", file.added, file.removed));
    let details: Vec<&str> = size.iter().chain(&file.remarks).map(String::as_str).collect();
    text::sanitize_line(&format!("{}  {}", file.path, details.join(", "))).into_owned()
}

/// Lays out a line of the diff, after its old and its new number.
fn numbered(file: &File, line: &patch::Line, search: &Search, width: u16) -> Vec<Line<'static>> {
    let (old, new, sign, tone) = match line.kind {
        Kind::Hunk => (None, None, ' ', Tone::Busy),
        Kind::NoNewline => (None, None, '\\', Tone::Dim),
        Kind::Same { old, new } => (Some(old), Some(new), ' ', Tone::Plain),
        Kind::Removed { old } => (Some(old), None, '-', Tone::Bad),
        Kind::Added { new } => (None, Some(new), '+', Tone::Good),
    };
    let digits = file.last_number.to_string().len();
    let number =
        |number: Option<usize>| format!("{:>digits$} ", number.map(|it| it.to_string()).unwrap_or_default());
    let numbers = number(old) + &number(new);
    let counterparts = file.lines[line.counterparts.clone()].iter().map(|line| line.text.as_str());
    let changed = changed_words::find(&line.text, counterparts);
    let found = search.matches(&line.text);
    let plain = theme::style(tone);
    let style_at = |offset: usize| {
        let style = if covers(&changed, offset) { plain.bold().underlined() } else { plain };
        if covers(&found, offset) { style.reversed() } else { style }
    };
    let room = usize::from(width).saturating_sub(numbers.len() + 1).max(TAB_WIDTH);
    let mut lines = wrap_code(&line.text, room, style_at);
    for (at, wrapped) in lines.iter_mut().enumerate() {
        let gutter = if at == 0 { numbers.clone() } else { format!("{:>1$} ", '↪', numbers.len() - 1) };
        wrapped.spans.splice(..0, [theme::span(&gutter, Tone::Dim), Span::styled(sign.to_string(), plain)]);
    }
    lines
}

/// The ranges are in order.
fn covers(ranges: &[Range<usize>], offset: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= offset)).is_some_and(|range| range.start <= offset)
}

/// Breaks code at the last column, and not between words, so that all of its white space is kept.
fn wrap_code(code: &str, room: usize, style_at: impl Fn(usize) -> Style) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let mut spans: Vec<Span> = Vec::new();
    let mut column = 0;
    for (offset, grapheme) in code.grapheme_indices(true) {
        let shown = match grapheme {
            "\t" => " ".repeat(TAB_WIDTH - column % TAB_WIDTH).into(),
            "\r" => "␍".into(),
            // An invisible character can change what code means.
            _ if text::width(grapheme) == 0 => "\u{fffd}".into(),
            _ => text::sanitize_line(grapheme),
        };
        if column + text::width(&shown) > room {
            lines.push(Line::from(std::mem::take(&mut spans)));
            column = 0;
        }
        column += text::width(&shown);
        let style = style_at(offset);
        match spans.last_mut().filter(|last| last.style == style) {
            Some(last) => last.content.to_mut().push_str(&shown),
            None => spans.push(Span::styled(shown.into_owned(), style)),
        }
    }
    lines.push(Line::from(spans));
    lines
}
