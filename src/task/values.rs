//! Reads a field's value as text or as a list, the way its writer meant it.

use std::ops::Range;

use super::{
    Problem,
    frontmatter::{Field, indent, is_filler},
    yaml,
};
use crate::words::same_word;

/// The characters outside quotes, with their offsets. An apostrophe inside a word opens nothing.
pub fn unquoted_chars(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut open, mut previous) = (None, ' ');
    text.char_indices().filter(move |&(_, c)| {
        let escaped = previous == '\\' && open == Some('"');
        let outside = match open {
            Some(quote) => {
                open = (c != quote || escaped).then_some(quote);
                false
            }
            None if matches!(c, '"' | '\'') && !previous.is_alphanumeric() => {
                open = Some(c);
                false
            }
            None => true,
        };
        previous = if escaped { ' ' } else { c };
        outside
    })
}

/// Splits a line into its value and its comment; the comment keeps the space before it.
pub fn split_comment(line: &str) -> (&str, &str) {
    let starts_comment =
        |&(at, c): &(usize, char)| c == '#' && line[..at].chars().next_back().is_none_or(char::is_whitespace);
    let value = line[..unquoted_chars(line).find(starts_comment).map_or(line.len(), |(at, _)| at)].trim_end();
    (value, &line[value.len()..])
}

pub fn is_block_scalar(inline: &str) -> bool {
    let header = split_comment(inline).0.trim().strip_prefix(['|', '>']);
    header.is_some_and(|flags| flags.chars().all(|c| c.is_ascii_digit() || c == '-' || c == '+'))
}

fn unquote(text: &str) -> String {
    let quoted = text.starts_with(['"', '\'']).then(|| yaml::string(text)).flatten();
    quoted.unwrap_or_else(|| text.to_owned())
}

/// One entry of a list, as written, with the lines that it stands on.
pub struct Item {
    pub raw: String,
    pub lines: Range<usize>,
}

impl Item {
    pub fn text(&self) -> String {
        unquote(&self.raw)
    }

    /// The id that it names, and whether that one blocks.
    pub fn dependency(&self) -> Result<(String, bool), Problem> {
        let is_mapping = self.raw.starts_with('{')
            || unquoted_chars(&self.raw).any(|(at, _)| self.raw[at..].starts_with(": "));
        if !is_mapping {
            return Ok((self.text(), true));
        }
        let expected = || Problem::at(self.lines.start, "a dependency is an id, or `{id: ID, type: blocks}`");
        let link = yaml::link(&self.raw).ok_or_else(expected)?;
        Ok((link.id, link.kind.is_none_or(|kind| same_word(&kind, "blocks"))))
    }
}

impl Field<'_> {
    /// `None` where it is blank.
    pub fn text(&self) -> Result<Option<String>, Problem> {
        if is_block_scalar(self.inline) {
            let block = format!("{}\n{}\n", self.inline.trim(), self.below.join("\n"));
            let text = yaml::string(&block)
                .ok_or_else(|| self.problem("indent all lines of the text alike, with spaces"))?;
            return Ok(Some(text.trim_end().to_owned()).filter(|text| !text.is_empty()));
        }
        let lines = || [&self.inline].into_iter().chain(self.below.iter().filter(|line| !is_filler(line)));
        let joined = |part: fn(&str) -> &str| {
            lines().map(|line| part(line).trim()).collect::<Vec<_>>().join(" ").trim().to_owned()
        };
        let whole = joined(|line| line);
        if let Some(text) = whole.starts_with(['"', '\'']).then(|| yaml::string(&whole)).flatten() {
            return Ok(Some(text).filter(|text| !text.trim().is_empty()));
        }
        // In a title, `#12` is more often an issue than a comment.
        let text = if same_word(self.key, "title") { whole } else { joined(|line| split_comment(line).0) };
        Ok(Some(text).filter(|text| !matches!(text.as_str(), "" | "~" | "null")))
    }

    pub fn is_block_list(&self) -> bool {
        let first = self.below.iter().find(|line| !is_filler(line));
        is_filler(self.inline) && first.is_some_and(|line| line.trim_start().starts_with('-'))
    }

    /// A block list, a list in brackets, or bare values with commas between them.
    pub fn items(&self) -> Result<Vec<Item>, Problem> {
        let mut items = if self.is_block_list() { self.block_items() } else { self.inline_items()? };
        items.retain(|item| !matches!(item.raw.as_str(), "" | "~" | "null"));
        Ok(items)
    }

    fn block_items(&self) -> Vec<Item> {
        let mut items: Vec<Item> = Vec::new();
        let mut dash_indent = 0;
        for (index, line) in self.lines().skip(1).zip(&self.below).filter(|(_, line)| !is_filler(line)) {
            let value = split_comment(line).0.trim();
            match (value.strip_prefix('-'), items.last_mut()) {
                (Some(_), Some(last)) if indent(line) > dash_indent && last.raw.contains(": ") => {
                    last.lines.end = index + 1
                }
                (Some(value), _) => {
                    dash_indent = indent(line);
                    items.push(Item { raw: value.trim().to_owned(), lines: index..index + 1 });
                }
                (None, Some(last)) => {
                    last.raw = format!("{}\n{value}", last.raw).trim().to_owned();
                    last.lines.end = index + 1;
                }
                (None, None) => {}
            }
        }
        items
    }

    fn inline_items(&self) -> Result<Vec<Item>, Problem> {
        let lines = [&self.inline].into_iter().chain(&self.below);
        let joined = lines.map(|line| split_comment(line).0.trim()).collect::<Vec<_>>().join(" ");
        let inside = match joined.trim().strip_prefix('[') {
            Some(rest) => rest
                .strip_suffix(']')
                .ok_or_else(|| self.problem("the list is never closed; end it with `]`"))?,
            None => joined.trim(),
        };
        let (mut items, mut start, mut depth) = (Vec::new(), 0, 0_usize);
        for (at, c) in unquoted_chars(inside).chain([(inside.len(), ',')]) {
            match c {
                '[' | '{' => depth += 1,
                ']' | '}' => depth = depth.saturating_sub(1),
                ',' if depth == 0 || at == inside.len() => {
                    items.push(Item { raw: inside[start..at].trim().to_owned(), lines: self.lines() });
                    start = at + 1;
                }
                _ => {}
            }
        }
        Ok(items)
    }
}
