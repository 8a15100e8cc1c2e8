//! Finds headings, list items, code fences and comments in Markdown.

use super::field::margin;
use crate::sys::encoding::{lines, without_end};

pub struct Line<'a> {
    pub index: usize,
    /// The text without its line end.
    pub text: &'a str,
    /// Whether it is outside code fences and comments.
    pub is_prose: bool,
}

/// Splits a line into its leading fence (three or more backticks or tildes) and the rest.
fn code_fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let rest = line.trim_start_matches(mark);
    let fence = &line[..line.len() - rest.len()];
    (fence.len() >= 3 && !rest.contains('`')).then_some((fence, rest))
}

/// Returns the line's indent in columns.
pub fn depth(line: &str) -> usize {
    margin(line).chars().map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

/// Returns the text after the bullet or number that starts a list item.
pub fn strip_bullet(line: &str) -> Option<&str> {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(['.', ')']);
    line.strip_prefix(['-', '*', '+', '•']).or(numbered)
}

fn is_list_item(line: &str) -> bool {
    let line = line.trim_start();
    let has_bullet = strip_bullet(line).is_some_and(|rest| rest.starts_with([' ', '\t', '[']));
    has_bullet || line.starts_with("[ ]") || line.starts_with("[x]")
}

pub fn scan(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut open = None;
    let mut in_comment = false;
    // The depths of the list items that the current line is under.
    let mut items: Vec<usize> = Vec::new();
    lines(text).map(without_end).enumerate().map(move |(index, text)| {
        // A fence ends with its list item. Code is often pasted at the margin, so an outdent alone ends neither.
        let starts_block = || is_list_item(text) || heading(text).is_some_and(|(level, _)| level > 1);
        if items.last().is_some_and(|&item| depth(text) <= item) && starts_block() {
            open = None;
        }
        if open.is_none() && !in_comment && !text.trim().is_empty() {
            items.retain(|&item| item < depth(text));
            if is_list_item(text) {
                items.push(depth(text));
            }
        }
        let mut is_prose = false;
        match (open, code_fence(text)) {
            (Some(opening), Some((fence, ""))) if fence.starts_with(opening) => open = None,
            (Some(_), _) => {}
            _ if in_comment || text.trim_start().starts_with("<!--") => in_comment = !text.contains("-->"),
            (None, Some((fence, _))) => open = Some(fence),
            (None, None) => is_prose = true,
        }
        Line { index, text, is_prose }
    })
}

/// Returns the level and the text of a `#` heading.
pub fn heading(line: &str) -> Option<(usize, &str)> {
    // Four spaces make it code.
    if line.starts_with("    ") {
        return None;
    }
    let marked = line.trim_start_matches(' ');
    let rest = marked.trim_start_matches('#');
    let level = marked.len() - rest.len();
    // Hashes close a heading only after a space: `# Port it to C#` keeps its own.
    let unclosed = Some(rest.trim_end().trim_end_matches('#')).filter(|text| text.ends_with(' '));
    let text = unclosed.unwrap_or(rest).trim();
    (level > 0 && rest.starts_with(char::is_whitespace) && !text.is_empty()).then_some((level, text))
}

pub fn first_heading(body: &str) -> Option<String> {
    let mut headings = scan(body).filter(|line| line.is_prose).filter_map(|line| heading(line.text));
    headings.find(|&(level, _)| level == 1).map(|(_, text)| text.to_owned())
}
