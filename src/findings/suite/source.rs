//! The lines of a source file and their blocks. Indentation gives the blocks, alike in every language.

use std::ops::Range;

/// A longer line is generated, and would only slow the patterns down.
const MAX_CODE_LENGTH: usize = 400;

pub struct Line<'a> {
    pub number: usize,
    /// The line without its indentation, its comments and the insides of its strings.
    pub code: &'a str,
    /// The line as it was written, from where `code` starts, with the lines of any string that it opens.
    pub text: &'a str,
    pub parent: Option<usize>,
    /// The index after the last line of the block that this line opens.
    pub end: usize,
}

/// The lines that have any code.
pub struct Source<'a> {
    pub lines: Vec<Line<'a>>,
}

impl Line<'_> {
    /// Returns whether the line is a decorator, an annotation or an attribute, and nothing else.
    pub fn is_attribute(&self) -> bool {
        let is_declaration =
            self.code.ends_with('{') && !self.code.ends_with("({") || self.code.ends_with('}');
        self.code.starts_with("#[") && !is_declaration && !self.code.ends_with(';')
            || self.code.starts_with('@') && !is_declaration && !self.code.starts_with("@test ")
    }

    /// Returns the text up to a trailing comment, without spaces and the like, which formatters change.
    pub fn essence(&self) -> String {
        let is_open_string = self.code.ends_with(['"', '`', '\'']) && self.text.contains('\n');
        let text =
            if is_open_string { self.text } else { self.text.get(..self.code.len()).unwrap_or(self.text) };
        text.chars().filter(|c| !c.is_whitespace() && !matches!(c, '\'' | '"' | ';' | ',')).collect()
    }
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str, masked: &'a str) -> Source<'a> {
        let mut lines: Vec<Line> = Vec::new();
        let mut open: Vec<(usize, usize)> = Vec::new();
        let mut text_start = 0;
        let mut offset = 0;
        for (number, line) in (1..).zip(masked.split('\n')) {
            let start = offset + line.len() - line.trim_ascii_start().len();
            let indent = start - offset;
            offset += line.len() + 1;
            let code = line.trim_ascii();
            if code.is_empty() {
                continue;
            }
            let index = lines.len();
            // The end of a long string or signature may stand at any depth, and closes no block.
            let continues = code.starts_with(['"', '\'', '`', ')', ']', '{']);
            while let Some((_, closed)) = open.pop_if(|(depth, _)| !continues && *depth >= indent) {
                lines[closed].end = index;
            }
            if let Some(previous) = lines.last_mut() {
                previous.text = text.get(text_start..start).unwrap_or_default().trim_end();
            }
            text_start = start;
            lines.push(Line {
                number,
                code: &code[..code.floor_char_boundary(MAX_CODE_LENGTH)],
                text: text.get(start..).unwrap_or_default(),
                parent: open.last().map(|(_, parent)| *parent),
                end: index + 1,
            });
            if !continues {
                open.push((indent, index));
            }
        }
        let count = lines.len();
        open.into_iter().for_each(|(_, index)| lines[index].end = count);
        Source { lines }
    }

    pub fn block(&self, index: usize) -> Range<usize> {
        index..self.lines[index].end
    }

    /// Returns the line itself, and then the lines whose blocks it is in, from the inside out.
    pub fn outwards(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&index| self.lines[index].parent)
    }

    /// Returns the declaration that an attribute applies to. Any other line is its own subject.
    pub fn subject(&self, index: usize) -> usize {
        const MAX_ATTRIBUTES: usize = 200;
        let next = |&index: &usize| {
            let line = &self.lines[index];
            (line.is_attribute() || line.code.starts_with("})"))
                .then_some(line.end)
                .filter(|&end| end < self.lines.len())
        };
        std::iter::successors(Some(index), next).take(MAX_ATTRIBUTES).last().unwrap_or(index)
    }
}
