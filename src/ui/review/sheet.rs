//! Orders a task's heading, its list of files, its lines and their comments as the rows of one long sheet.

use super::patch::File;
use super::work::{Since, Work};
use crate::store::reviews::{Comment, Spot};
use crate::sys::text;
use crate::ui::theme::Tone;

/// Whose comment it is, with its index among theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Person(usize),
    Reviewer(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Row {
    Text(String, Tone),
    /// A file in the list, by its index.
    Listed(usize),
    /// The line above a file's changes.
    File(usize),
    Line {
        file: usize,
        line: usize,
    },
    /// A comment below what it is about.
    Comment(Author),
    /// A comment about the whole work, or about something that is not shown.
    Apart(Author),
}

impl Row {
    pub fn is_comment(&self) -> bool {
        matches!(self, Row::Comment(_) | Row::Apart(_))
    }
}

pub struct Sheet {
    pub work: Work,
    /// Whether the person has asked for the whole change, in place of the changes since their last look.
    pub wants_whole: bool,
    pub rows: Vec<Row>,
}

impl Sheet {
    pub fn new(work: Work) -> Sheet {
        let mut sheet = Sheet { work, wants_whole: false, rows: Vec::new() };
        sheet.arrange();
        sheet
    }

    pub fn is_partial(&self) -> bool {
        matches!(self.work.since, Since::Changes(_)) && !self.wants_whole
    }

    pub fn files(&self) -> &[File] {
        match &self.work.since {
            Since::Changes(files) if !self.wants_whole => files,
            _ => &self.work.whole,
        }
    }

    pub fn comment(&self, author: Author) -> &Comment {
        match author {
            Author::Person(at) => &self.work.drafts[at],
            Author::Reviewer(at) => &self.work.reviewer_notes[at],
        }
    }

    /// Builds the rows. Call it after each change to the comments or to `wants_whole`.
    pub fn arrange(&mut self) {
        let notes = (0..self.work.reviewer_notes.len()).map(Author::Reviewer);
        let mut unplaced: Vec<Author> =
            notes.chain((0..self.work.drafts.len()).map(Author::Person)).collect();
        let blank = || Row::Text(String::new(), Tone::Plain);
        let mut changes = Vec::new();
        for (at, file) in self.files().iter().enumerate() {
            let mut place = |rows: &mut Vec<Row>, is_here: &dyn Fn(&Spot) -> bool| {
                let is_here = |spot: &Spot| spot.path == file.path && is_here(spot);
                let here = unplaced.extract_if(.., |it| self.comment(*it).spot.as_ref().is_some_and(is_here));
                rows.extend(here.map(Row::Comment));
            };
            changes.extend([blank(), Row::File(at)]);
            place(&mut changes, &|spot| spot.line.is_none());
            for (index, line) in file.lines.iter().enumerate() {
                changes.push(Row::Line { file: at, line: index });
                place(&mut changes, &|spot| spot.line.as_ref().is_some_and(|quoted| line.is(quoted)));
            }
        }
        let mut rows = Vec::new();
        for (paragraph, tone) in &self.work.heading {
            rows.extend(text::sanitize(paragraph).split('\n').map(|line| Row::Text(line.to_owned(), *tone)));
        }
        if !unplaced.is_empty() {
            rows.push(Row::Text("Comments on lines that are not shown".to_owned(), Tone::Bold));
            rows.extend(unplaced.into_iter().map(Row::Apart).chain([blank()]));
        }
        rows.push(Row::Text(self.size(), Tone::Bold));
        rows.extend((0..self.files().len()).map(Row::Listed).chain(changes));
        self.rows = rows;
    }

    fn size(&self) -> String {
        let files = self.files();
        if files.is_empty() {
            return "It has changed nothing.".to_owned();
        }
        let sum = |count: fn(&File) -> usize| files.iter().map(count).sum::<usize>();
        let since = if self.is_partial() { " changed since your last review" } else { "" };
        let count = text::pluralize(files.len(), "file");
        format!("{count}{since}, +{} -{}", sum(|file| file.added), sum(|file| file.removed))
    }

    /// Returns what a comment at this row would be about. `None` is the work as a whole.
    pub fn spot_at(&self, row: usize) -> Option<Spot> {
        let (file, line) = match self.rows[row] {
            Row::Text(..) => return None,
            Row::Comment(author) | Row::Apart(author) => return self.comment(author).spot.clone(),
            Row::Listed(file) | Row::File(file) => (file, None),
            Row::Line { file, line } => (file, self.files()[file].lines[line].quoted()),
        };
        Some(Spot { path: self.files()[file].path.clone(), line })
    }

    /// Returns the index of the file among whose changes the row is.
    pub fn file_at(&self, row: usize) -> Option<usize> {
        self.rows[..=row].iter().rev().find_map(|row| match row {
            Row::File(file) | Row::Line { file, .. } => Some(*file),
            _ => None,
        })
    }

    /// Returns the text in which `/` searches.
    pub fn text_of<'s>(&'s self, row: &'s Row) -> &'s str {
        match *row {
            Row::Text(ref text, _) => text,
            // A search for a path leads straight to the file.
            Row::Listed(_) => "",
            Row::File(file) => &self.files()[file].path,
            Row::Line { file, line } => &self.files()[file].lines[line].text,
            Row::Comment(author) | Row::Apart(author) => &self.comment(author).text,
        }
    }
}
