//! Splits the frontmatter into its top-level fields, without reading their values.
//!
//! This is done by lines, not by a YAML parser, for two reasons: an edit must know each field's
//! lines, and people write much that strict YAML rejects or cuts short, such as `title: Fix: #12`.

use std::ops::Range;

use super::{
    Problem,
    document::{Document, without_end},
    values,
};
use crate::words::same_word;

const MAX_BYTES: usize = 64 * 1024;
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug)]
pub struct Field<'a> {
    pub key: &'a str,
    /// The first line up to and including the colon.
    pub head: &'a str,
    /// The rest of the first line.
    pub inline: &'a str,
    /// The lines below that belong to it.
    pub below: Vec<&'a str>,
    pub start: usize,
}

impl Field<'_> {
    pub fn lines(&self) -> Range<usize> {
        self.start..self.start + 1 + self.below.len()
    }

    pub fn problem(&self, cause: impl Into<String>) -> Problem {
        Problem::at(self.start, cause)
    }
}

#[derive(Debug, Default)]
pub struct Frontmatter<'a> {
    pub fields: Vec<Field<'a>>,
    /// The line of the closing `---`; `None` in a file without frontmatter.
    pub closing: Option<usize>,
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

pub fn is_filler(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}

fn is_conflict_marker(line: &str) -> bool {
    ["<<<<<<<", "=======", ">>>>>>>", "|||||||"].iter().any(|marker| line.starts_with(marker))
}

fn field_at(line: &str, start: usize) -> Option<Field<'_>> {
    let (key, inline) = line.split_once(':')?;
    let key = key.trim().trim_matches(['"', '\'']);
    let is_key = !key.is_empty() && !key.starts_with(['-', '[', '{']);
    is_key.then(|| Field { key, head: &line[..line.len() - inline.len()], inline, below: Vec::new(), start })
}

impl<'a> Frontmatter<'a> {
    pub fn of(document: &'a Document) -> Result<Frontmatter<'a>, Problem> {
        let lines = &document.lines;
        let first = lines.iter().position(|line| !line.trim().is_empty());
        if let Some(index) = first.filter(|&index| is_conflict_marker(&lines[index])) {
            return Err(Problem::at(index, "merge-conflict markers; resolve the conflict"));
        }
        let Some(opening) = first.filter(|&index| lines[index].trim() == "---") else {
            return Ok(Frontmatter::default());
        };
        let closing =
            (opening + 1..lines.len()).find(|&index| matches!(lines[index].trim_end(), "---" | "..."));
        let closing = closing
            .ok_or_else(|| Problem::at(opening, "the frontmatter is never closed; end it with `---`"))?;
        if lines[opening + 1..closing].iter().map(String::len).sum::<usize>() > MAX_BYTES {
            return Err(Problem::at(
                opening,
                "the frontmatter is larger than 64 KiB; move the bulk to the body",
            ));
        }
        let fields = split_fields((opening + 1..closing).map(|index| (index, without_end(&lines[index]))))?;
        fields.iter().try_for_each(check_limits)?;
        Ok(Frontmatter { fields, closing: Some(closing) })
    }

    pub fn body_start(&self) -> usize {
        self.closing.map_or(0, |closing| closing + 1)
    }

    /// Every field with this key, whatever its case and separators.
    pub fn named(&self, key: &str) -> impl DoubleEndedIterator<Item = &Field<'a>> {
        self.fields.iter().filter(move |field| same_word(field.key, key))
    }
}

fn split_fields<'a>(lines: impl Iterator<Item = (usize, &'a str)>) -> Result<Vec<Field<'a>>, Problem> {
    let mut fields: Vec<Field> = Vec::new();
    for (index, line) in lines {
        if is_conflict_marker(line) {
            return Err(Problem::at(
                index,
                "merge-conflict markers in the frontmatter; resolve the conflict",
            ));
        }
        let continues =
            |last: &Field| indent(line) > indent(last.head) || line.trim_start().starts_with(['-', ']', '}']);
        match fields.last_mut() {
            Some(last) if is_filler(line) || continues(last) => last.below.push(line),
            None if is_filler(line) => {}
            _ => {
                fields.push(field_at(line, index).ok_or_else(|| Problem::at(index, "expected `key: value`"))?)
            }
        }
    }
    for field in &mut fields {
        // Comments between fields belong to neither, so that an edit leaves them alone.
        let is_outside = |line: &mut &str| {
            line.trim().is_empty() || (is_filler(line) && indent(line) <= indent(field.head))
        };
        while field.below.pop_if(is_outside).is_some() {}
    }
    Ok(fields)
}

/// Refuses what could make a YAML reader slow or large, before one sees it.
fn check_limits(field: &Field) -> Result<(), Problem> {
    if values::is_block_scalar(field.inline) {
        return Ok(());
    }
    let (mut brackets, mut indents) = (0_usize, Vec::new());
    for (index, line) in field.lines().zip([field.inline].iter().chain(&field.below)) {
        indents.retain(|&outer| outer < indent(line));
        indents.push(indent(line));
        let dashes = line.split_whitespace().take_while(|word| matches!(*word, "-" | "?")).count();
        for (_, c) in values::unquoted_chars(line) {
            brackets = if "[{".contains(c) {
                brackets + 1
            } else {
                brackets.saturating_sub(usize::from("]}".contains(c)))
            };
            if brackets + indents.len() + dashes > MAX_DEPTH + 1 {
                return Err(Problem::at(index, "nested more than 32 levels deep"));
            }
        }
        let is_free_text = ["title", "run", "check"].iter().any(|key| same_word(field.key, key));
        if !is_free_text && has_anchor(line) {
            return Err(Problem::at(index, "YAML anchors and aliases are not allowed; write the value out"));
        }
    }
    Ok(())
}

/// An alias needs an anchor, so refusing `&name` at the start of a value refuses both.
fn has_anchor(line: &str) -> bool {
    values::unquoted_chars(line).any(|(at, c)| {
        c == '&'
            && line[at + 1..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
            && line[..at].trim_end().chars().next_back().is_none_or(|before| "-:[{,".contains(before))
    })
}
