//! Reads a field's value as text or as a list, the way its writer meant it.

use std::ops::Range;

use super::field::{Field, indent, is_filler, margin};
use super::{Problem, names, yaml};
use crate::words::same_word;

/// Returns the characters outside quotes, with their offsets. An apostrophe in a word is not a quote.
pub fn unquoted_chars(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut open = None;
    let mut previous = ' ';
    text.char_indices().filter(move |&(_, c)| {
        let escaped = previous == '\\' && open == Some('"');
        let was_outside = open.is_none();
        match open {
            Some(quote) if c == quote && !escaped => open = None,
            None if matches!(c, '"' | '\'') && !previous.is_alphanumeric() => open = Some(c),
            _ => {}
        }
        previous = if escaped { ' ' } else { c };
        was_outside && open.is_none()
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

/// Returns whether a quote or bracket that starts the value is still open at the end of the line.
pub fn is_left_open(inline: &str) -> bool {
    match inline.chars().next() {
        Some(quote @ ('"' | '\'')) => !inline[1..].contains(quote),
        Some('[' | '{') => inline.matches(['[', '{']).count() > inline.matches([']', '}']).count(),
        _ => false,
    }
}

/// Unquotes a fully quoted text: by YAML's rules if possible, otherwise literally.
fn unquote(text: &str) -> Option<String> {
    let by_yaml = if text.starts_with(['"', '\'']) { yaml::string(text) } else { None };
    // `"C:\Users"` is not YAML, and neither are the quotes that autocorrect makes.
    let literally = |quotes: &[char]| {
        let inside = text.strip_prefix(quotes)?.strip_suffix(quotes)?;
        (!inside.contains(quotes)).then(|| inside.to_owned())
    };
    by_yaml.or_else(|| literally(&['"', '“', '”', '„'])).or_else(|| literally(&['\'', '‘', '’']))
}

/// Refuses a comment that takes the place of a value and looks like one: `depends_on: #12`.
fn check_comment(index: usize, line: &str) -> Result<(), Problem> {
    let (value, comment) = split_comment(line);
    let word = comment.split_whitespace().next().unwrap_or_default();
    let lacks_value = matches!(value.trim(), "" | "-") || value.ends_with([',', '[']);
    if lacks_value && word.chars().nth(1).is_some_and(char::is_alphanumeric) {
        let fix = "quote a value or remove its `#`, and put a space after the `#` of a comment";
        return Err(Problem::at(index, format!("`{word}` reads as a comment; {fix}")));
    }
    Ok(())
}

fn is_wiki_link(text: &str) -> bool {
    let name = text.trim().strip_prefix("[[").and_then(|rest| rest.strip_suffix("]]"));
    name.is_some_and(|name| !name.contains(['[', ']']))
}

/// One entry of a list as it was written, with its lines.
pub struct ListItem {
    pub raw: String,
    pub lines: Range<usize>,
}

impl ListItem {
    pub fn text(&self) -> String {
        match self.raw.split_once('\n') {
            Some((header, text)) if is_block_scalar(header) => text.replace('\n', " "),
            _ => unquote(&self.raw).unwrap_or_else(|| self.raw.replace('\n', " ")),
        }
    }

    /// Returns whether it is a map whose last key has its value on the lines below.
    fn awaits_value(&self) -> bool {
        let last_value = self.raw.rsplit_once(": ").map(|(_, value)| value);
        last_value.is_some_and(|value| value.ends_with(':') || is_block_scalar(value))
    }

    /// Returns the id that it names, and whether that task blocks.
    pub fn dependency(&self) -> Result<(String, bool), Problem> {
        let is_mapping = self.raw.starts_with('{')
            || unquoted_chars(&self.raw).any(|(at, _)| self.raw[at..].starts_with(": "));
        let problem = |cause: &str| Problem::at(self.lines.start, cause);
        let expected = || problem("a dependency is an id, or `{id: ID, type: blocks}`");
        let yaml::Dependency { id: reference, kind } = if is_mapping {
            yaml::dependency(&self.raw).ok_or_else(expected)?
        } else {
            yaml::Dependency { id: self.text(), kind: None }
        };
        let id = names::id_meant_by(&reference);
        let is_nested_list = self.raw.starts_with('[') && self.raw.contains(',');
        if id.is_empty() || self.raw.starts_with('*') || is_nested_list {
            return Err(expected());
        }
        let kind = kind.unwrap_or_default().to_lowercase();
        let blocks = kind.is_empty() || same_word(&kind, "blocks");
        let is_synonym = kind.starts_with("block") || kind.starts_with("depend");
        if !blocks && (is_synonym || strsim::osa_distance(&kind, "blocks") == 1) {
            return Err(problem(&format!("`type: {kind}` would not block; write `type: blocks`")));
        }
        Ok((id.to_owned(), blocks))
    }
}

impl Field<'_> {
    /// Reads the value as text. Returns `None` if it is blank.
    pub fn text(&self) -> Result<Option<String>, Problem> {
        let unless_blank = |text: String| Some(text).filter(|text| !text.trim().is_empty());
        if is_block_scalar(self.inline) {
            return self.text_block().map(unless_blank);
        }
        if self.is_block_list() {
            return Err(self.problem(format!("`{}` takes one value, not a list", self.key)));
        }
        // In a title, `#12` is more often an issue than a comment.
        let is_title = same_word(self.key, "title");
        if !is_title {
            check_comment(self.start, self.inline)?;
        }
        let whole = self.value_lines().map(str::trim).collect::<Vec<_>>().join("\n ");
        if let Some(text) = unquote(whole.trim()) {
            return Ok(unless_blank(text));
        }
        let is_command = same_word(self.key, "run") || same_word(self.key, "check");
        if is_command && is_filler(self.inline) && self.content_below().count() > 1 {
            let fix = format!("write `{}: |` to keep them apart", self.key);
            return Err(self.problem(format!("these lines would be joined into one command; {fix}")));
        }
        let parts = [self.inline].into_iter().chain(self.content_below().map(|(_, line)| line));
        let parts = parts.map(|line| if is_title { line } else { split_comment(line).0 }.trim());
        let joined = parts.collect::<Vec<_>>().join(" ");
        Ok(match joined.trim() {
            "~" | "null" => None,
            text => unless_blank(unquote(text).unwrap_or_else(|| text.to_owned())),
        })
    }

    fn text_block(&self) -> Result<String, Problem> {
        // YAML requires spaces, but editors also indent with tabs.
        let first = self.below.iter().find(|line| !line.trim().is_empty());
        let tabs = first.map(|line| margin(line)).filter(|margin| margin.contains(|c| c != ' '));
        let mut block = format!("{}\n", self.inline.trim());
        for line in &self.below {
            match tabs.and_then(|tabs| line.strip_prefix(tabs)) {
                Some(rest) => block.extend(["  ", rest, "\n"]),
                None => block.extend([line, "\n"]),
            }
        }
        let text =
            yaml::string(&block).ok_or_else(|| self.problem("indent all lines of the text equally"))?;
        Ok(text.trim_end().to_owned())
    }

    /// Returns the lines of the value, each with its index and indent, except comments and those of a text block.
    pub fn structure_lines(&self) -> impl Iterator<Item = (usize, usize, &str)> {
        let is_text = is_block_scalar(self.inline);
        let mut text_block = None;
        self.lines().zip(self.value_lines()).filter_map(move |(index, line)| {
            let is_first = index == self.start;
            if is_text
                || (!is_first && is_filler(line))
                || text_block.is_some_and(|outer| indent(line) > outer)
            {
                return None;
            }
            let own_indent = indent(if is_first { self.head } else { line });
            text_block = line.rsplit(' ').next().is_some_and(is_block_scalar).then_some(own_indent);
            Some((index, own_indent, line))
        })
    }

    pub fn is_block_list(&self) -> bool {
        let first = self.content_below().next();
        is_filler(self.inline) && first.is_some_and(|(_, line)| line.trim_start().starts_with('-'))
    }

    /// Reads a block list, a list in brackets, or bare values separated by commas.
    pub fn items(&self) -> Result<Vec<ListItem>, Problem> {
        check_comment(self.start, self.inline)?;
        for (index, line) in self.content_below() {
            check_comment(index, line)?;
        }
        let mut items = if self.is_block_list() { self.block_items() } else { self.inline_items()? };
        items.retain(|item| !matches!(item.raw.as_str(), "" | "~" | "null"));
        Ok(items)
    }

    /// Like [`Field::items`], for ids and paths, where `a b` may be one item or two.
    pub fn unspaced_items(&self) -> Result<Vec<ListItem>, Problem> {
        let items = self.items()?;
        let first = self.value_lines().find(|line| !is_filler(line));
        let is_bare = !self.is_block_list() && first.is_some_and(|line| !line.trim_start().starts_with('['));
        let is_spaced = |item: &&ListItem| {
            item.raw.contains(char::is_whitespace)
                && !item.raw.starts_with('{')
                && unquote(&item.raw).is_none()
        };
        if is_bare && let Some(ListItem { raw, .. }) = items.iter().find(is_spaced) {
            return Err(self.problem(format!("`{raw}` may be one item or several; write a list like [a, b]")));
        }
        Ok(items)
    }

    fn block_items(&self) -> Vec<ListItem> {
        let mut items: Vec<ListItem> = Vec::new();
        // The indents of the last item's dash, and of a list that is the value of one of its keys.
        let mut dash_indent = 0;
        let mut nested = None;
        for (index, line) in self.content_below() {
            let value = split_comment(line).0.trim();
            nested = nested.filter(|&at| indent(line) > at || (indent(line) == at && value.starts_with('-')));
            match (value.strip_prefix('-'), items.last_mut()) {
                (_, Some(last)) if nested.is_some() => last.lines.end = index + 1,
                (Some(_), Some(last)) if indent(line) > dash_indent && last.awaits_value() => {
                    // This makes a list under `id` or `type` an error, and not a blank value.
                    if last.raw.ends_with(':') {
                        last.raw.push_str(" []");
                    }
                    nested = Some(indent(line));
                    last.lines.end = index + 1;
                }
                (Some(value), _) => {
                    dash_indent = indent(line);
                    items.push(ListItem { raw: value.trim().to_owned(), lines: index..index + 1 });
                }
                (None, Some(last)) => {
                    last.raw.extend([if last.raw.is_empty() { "" } else { "\n" }, value]);
                    last.lines.end = index + 1;
                }
                (None, None) => {}
            }
        }
        items
    }

    fn inline_items(&self) -> Result<Vec<ListItem>, Problem> {
        let joined =
            self.value_lines().map(|line| split_comment(line).0.trim()).collect::<Vec<_>>().join(" ");
        let joined = joined.trim();
        let inside = match joined.strip_prefix('[') {
            // Wiki links, `[[a]], [[b]]`, are items and not a list.
            Some(_) if joined.split(',').all(is_wiki_link) => joined,
            Some(rest) => rest
                .strip_suffix(']')
                .ok_or_else(|| self.problem("a list that starts with `[` must end with `]`"))?,
            None => joined,
        };
        let mut items = Vec::new();
        let mut start = 0;
        let mut depth = 0_usize;
        let inside = format!("{inside},");
        for (at, c) in unquoted_chars(&inside) {
            match c {
                '[' | '{' => depth += 1,
                ']' | '}' => depth = depth.saturating_sub(1),
                ',' if depth == 0 => {
                    items.push(ListItem { raw: inside[start..at].trim().to_owned(), lines: self.lines() });
                    start = at + 1;
                }
                _ => {}
            }
        }
        if start < inside.len() {
            return Err(self.problem("a quote or a bracket in the list is never closed"));
        }
        Ok(items)
    }
}
