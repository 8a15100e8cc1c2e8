//! One top-level field of the frontmatter, as the lines that it was written on.

use std::ops::Range;

use super::Problem;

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

    /// Returns the lines of the value: the rest of the first line, and those below.
    pub fn value_lines(&self) -> impl Iterator<Item = &str> {
        [self.inline].into_iter().chain(self.below.iter().copied())
    }

    /// Returns the lines below that are neither blank nor comments, each with its index in the file.
    pub fn content_below(&self) -> impl Iterator<Item = (usize, &str)> {
        self.lines().skip(1).zip(self.below.iter().copied()).filter(|(_, line)| !is_filler(line))
    }

    pub fn problem(&self, cause: impl Into<String>) -> Problem {
        Problem::at(self.start, cause)
    }
}

pub fn indent(line: &str) -> usize {
    line.chars().take_while(|c| c.is_whitespace()).count()
}

/// Returns the white space that starts the line.
pub fn margin(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

pub fn is_filler(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}
