//! Splits the frontmatter into its top-level fields, without reading their values.
//!
//! This is done by lines, not by a YAML parser, for two reasons: an edit must know each field's
//! lines, and people write much that strict YAML rejects or cuts short, such as `title: Fix: #12`.
//! Valid YAML that cannot be read this way goes through `block_style` first.

use super::field::{Field, indent, is_filler};
use super::{Problem, lint, values};
use crate::sys::encoding::{lines, without_end};
use crate::words::same_word;

const MAX_BYTES: usize = 64 * 1024;
const MAX_DEPTH: usize = 32;

#[derive(Debug, Default)]
pub struct Frontmatter<'a> {
    pub fields: Vec<Field<'a>>,
    /// The line of the closing `---`; `None` in a file without frontmatter.
    pub closing: Option<usize>,
    pub body: &'a str,
}

fn is_conflict_marker(line: &str) -> bool {
    ["<<<<<<<", "=======", ">>>>>>>", "|||||||"].iter().any(|marker| line.starts_with(marker))
}

fn field_at(line: &str, start: usize) -> Option<Field<'_>> {
    let (key, inline) = line.split_once(':')?;
    let key = key.trim().trim_matches(['"', '\'']);
    // In `created = 10:30` and `run curl http://x`, the colon belongs to the value.
    let is_in_value = key.contains('=')
        || (key.contains(' ') && !lint::is_known(key) && inline.starts_with(|c: char| !c.is_whitespace()));
    let is_key = !key.is_empty() && !key.starts_with(['-', '[', '{']) && !is_in_value;
    is_key.then(|| Field { key, head: &line[..line.len() - inline.len()], inline, below: Vec::new(), start })
}

/// The lines between the two `---`, before they are split into fields.
pub struct Fenced<'a> {
    /// Each with its index in the file.
    pub lines: Vec<(usize, &'a str)>,
    pub closing: usize,
    pub body: &'a str,
}

impl<'a> Fenced<'a> {
    /// Returns `None` for a text without frontmatter.
    pub fn find(text: &'a str) -> Result<Option<Fenced<'a>>, Problem> {
        let mut offset = 0;
        let mut rest = lines(text).inspect(|line| offset += line.len()).map(without_end).enumerate();
        let (opening, fence) = rest.find(|(_, line)| !line.trim().is_empty()).unwrap_or_default();
        if is_conflict_marker(fence) {
            return Err(Problem::at(opening, "merge-conflict markers; resolve the conflict"));
        }
        if fence.trim() != "---" {
            return Ok(None);
        }
        let closes = |line: &str| matches!(line.trim(), "---" | "...") && indent(line) <= indent(fence);
        let (closing, _) = rest.find(|(_, line)| closes(line)).ok_or_else(|| {
            Problem::at(opening, "the frontmatter is never closed; end it with a line of just `---`")
        })?;
        let body = &text[offset..];
        let inside = lines(text).enumerate().take(closing).skip(opening + 1);
        if inside.clone().map(|(_, line)| line.len()).sum::<usize>() > MAX_BYTES {
            let cause = "the frontmatter is larger than 64 KiB; move the bulk to the body";
            return Err(Problem::at(opening, cause));
        }
        if closing == opening + 1 && lines(body).next().is_some_and(lint::starts_with_key) {
            return Err(Problem::at(closing, "this `---` ends the frontmatter before its keys; remove it"));
        }
        let lines = inside.map(|(index, line)| (index, without_end(line))).collect();
        Ok(Some(Fenced { lines, closing, body }))
    }

    /// Splits it into fields. A line that belongs to none becomes a field with an empty key.
    pub fn fields(&self) -> Result<Vec<Field<'a>>, Problem> {
        split_fields(self.lines.iter().copied())
    }
}

impl<'a> Frontmatter<'a> {
    pub fn of(text: &'a str) -> Result<Frontmatter<'a>, Problem> {
        let Some(fenced) = Fenced::find(text)? else {
            lint::stray_settings(text)?;
            return Ok(Frontmatter { body: text, ..Frontmatter::default() });
        };
        let fields = fenced.fields()?;
        if let Some(stray) = fields.iter().find(|field| field.key.is_empty()) {
            return Err(stray.problem("expected `key: value`, or the `---` that ends the frontmatter"));
        }
        for field in &fields {
            check_depth(field)?;
            lint::hidden_key(field)?;
        }
        Ok(Frontmatter { fields, closing: Some(fenced.closing), body: fenced.body })
    }

    /// Returns every field with this key, ignoring case and separators.
    pub fn named(&self, key: &str) -> impl Iterator<Item = &Field<'a>> {
        self.fields.iter().filter(move |field| same_word(field.key, key))
    }
}

fn continues(field: &Field, line: &str) -> bool {
    let is_indented = indent(line) > indent(field.head);
    let text = line.trim();
    if text.starts_with("---") {
        // Only a block scalar may contain `---`. It may have been opened here or in a nested map.
        let nested = field.below.iter().filter_map(|line| line.rsplit(' ').next());
        return is_indented && [field.inline].into_iter().chain(nested).any(values::is_block_scalar);
    }
    // A list may be indented no more than its key, and so may a closing bracket.
    is_indented || (text.starts_with('-') && is_filler(field.inline)) || text.starts_with([']', '}'])
}

fn split_fields<'a>(lines: impl Iterator<Item = (usize, &'a str)>) -> Result<Vec<Field<'a>>, Problem> {
    let mut fields: Vec<Field> = Vec::new();
    for (index, line) in lines {
        if is_conflict_marker(line) {
            let cause = "merge-conflict markers in the frontmatter; resolve the conflict";
            return Err(Problem::at(index, cause));
        }
        let stray = || Field { key: "", head: "", inline: line, below: Vec::new(), start: index };
        match fields.last_mut() {
            Some(last) if is_filler(line) || continues(last, line) => last.below.push(line),
            None if is_filler(line) => {}
            _ => fields.push(field_at(line, index).unwrap_or_else(stray)),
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

/// Rejects nesting that could make the YAML parser slow, before the parser sees it.
fn check_depth(field: &Field) -> Result<(), Problem> {
    let mut brackets = 0_usize;
    let mut indents = Vec::new();
    for (index, own_indent, line) in field.structure_lines() {
        indents.retain(|&outer| outer < own_indent);
        indents.push(own_indent);
        let dashes = line.split_whitespace().take_while(|word| matches!(*word, "-" | "?")).count();
        for (_, c) in values::unquoted_chars(line) {
            match c {
                '[' | '{' => brackets += 1,
                ']' | '}' => brackets = brackets.saturating_sub(1),
                _ => {}
            }
            if brackets + indents.len().saturating_sub(1) + dashes.saturating_sub(1) > MAX_DEPTH {
                return Err(Problem::at(index, "nested more than 32 levels deep"));
            }
        }
    }
    Ok(())
}
