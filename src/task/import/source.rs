//! What the tools that keep one Markdown file for each task have in common.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{ImportedTask, Note};
use crate::error::failure;
use crate::sys::files;
use crate::task::{
    Document, NewTask, Priority, Problem, Status, document::READ_LIMIT, markdown, names, parse, yaml,
};
use crate::task::{field::Field, field::margin, frontmatter::Frontmatter};
use crate::words::same_word;

/// One tool's keys and words.
pub struct Dialect {
    pub created: &'static [&'static str],
    pub labels: &'static str,
    pub depends_on: &'static str,
    /// Beyond crank's own words.
    pub statuses: &'static [(&'static str, Status)],
    pub priorities: &'static [(&'static str, u8)],
}

pub struct SourceFile {
    pub path: PathBuf,
    pub stem: String,
    /// The folders between the top of the source and the file.
    pub folders: Vec<String>,
}

/// The Markdown files in `dir`, or in the tool's own folder if `dir` is the project around it.
pub fn files(
    dir: &Path,
    own_folders: &[&str],
    depth: usize,
    skipped: &mut Vec<Note>,
) -> Result<Vec<SourceFile>> {
    if !dir.is_dir() {
        let message = format!("{} is not a folder", dir.display());
        return Err(failure(message, format!("name the tool's folder, such as {}", own_folders[0])));
    }
    let own = own_folders.iter().map(|name| dir.join(name)).find(|path| path.is_dir());
    let top = own.as_deref().unwrap_or(dir);
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(top)
        .max_depth(depth)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_shown)
    {
        let path = match entry {
            Ok(entry) => entry.into_path(),
            Err(error) => {
                skipped.push(Note::new(error.path().unwrap_or(top), format!("cannot be read: {error}")));
                continue;
            }
        };
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let is_markdown = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
        if is_markdown && !path.is_dir() && names::is_id(&stem) {
            let between = path.strip_prefix(top)?.parent().into_iter().flatten();
            let folders = between.map(|name| name.to_string_lossy().into_owned()).collect();
            found.push(SourceFile { path, stem, folders });
        }
    }
    Ok(found)
}

pub fn document(path: &Path) -> Result<Document, Problem> {
    Document::decode(
        &files::read_up_to(path, READ_LIMIT)
            .map_err(|error| Problem::whole_file(format!("cannot be read: {error}")))?,
    )
}

pub fn text(front: &Frontmatter, key: &str) -> Result<Option<String>, Problem> {
    Ok(front.value(key, |field| field.text())?.flatten())
}

impl SourceFile {
    /// Gives the frontmatter to `read`. A file that cannot be read goes to `skipped`.
    pub fn read<T>(
        &self,
        skipped: &mut Vec<Note>,
        read: impl FnOnce(&Frontmatter) -> Result<T, Problem>,
    ) -> Option<T> {
        let result = document(&self.path).and_then(|document| {
            if !document.text.trim_start().starts_with("---") {
                // Such files tend to state their status in prose. As `open`, finished work would run again.
                return Err(Problem::whole_file("it has no frontmatter, so its status is unknown"));
            }
            read(&Frontmatter::of(&document.text)?)
        });
        result.map_err(|problem| skipped.push(Note::new(&self.path, problem))).ok()
    }

    pub fn is_in(&self, folder: &str) -> bool {
        self.folders.iter().any(|name| name == folder)
    }
}

/// The field as it was written, at the margin.
fn as_written(field: &Field) -> String {
    let inline = match field.inline.trim() {
        // YAML forbids a bare `@name`, and other readers of the new file may be strict.
        value if value.starts_with(['@', '`']) && field.below.is_empty() => {
            format!(" {}", yaml::scalar(value))
        }
        _ => field.inline.to_owned(),
    };
    let below = field.below.iter().map(|line| line.strip_prefix(margin(field.head)).unwrap_or(line));
    [format!("{}:{inline}", field.key).as_str()].into_iter().chain(below).collect::<Vec<_>>().join("\n")
}

fn look_up<T: Copy>(table: &[(&str, T)], typed: &str) -> Option<T> {
    let typed = typed.replace(['\'', '’'], "");
    // `-1` is not `1`.
    table
        .iter()
        .find(|(word, _)| same_word(&typed, word) && !typed.starts_with('-'))
        .map(|&(_, meaning)| meaning)
}

impl Dialect {
    pub fn read(&self, id: &str, file: &SourceFile, front: &Frontmatter) -> Result<ImportedTask, Problem> {
        let id = id.trim().to_lowercase();
        let mut mapped = vec!["id", "title", self.labels, self.depends_on];
        let mut unmapped = Vec::new();

        let stated = text(front, "status")?;
        let status =
            stated.as_ref().and_then(|word| look_up(self.statuses, word).or_else(|| word.parse().ok()));
        match (status, stated) {
            (Some(_), _) => mapped.push("status"),
            (None, Some(word)) => unmapped.push(format!("the status `{word}` is unknown, so it is a draft")),
            (None, None) => unmapped.push("it has no status, so it is a draft".to_owned()),
        }

        let stated = text(front, "priority")?;
        let priority = stated.as_ref().and_then(|word| look_up(self.priorities, word)).map(Priority);
        match (priority, stated) {
            (None, Some(word)) => unmapped.push(format!("the priority `{word}` is unknown, so it is 3")),
            _ => mapped.push("priority"),
        }

        let mut created = None;
        if let Some(key) = self.created.iter().find(|key| front.named(key).next().is_some()) {
            match front.value(key, parse::created) {
                Ok(time) => {
                    created = time.flatten();
                    mapped.push(key);
                }
                Err(problem) => unmapped.push(problem.to_string()),
            }
        }

        let depends_on = front.value(self.depends_on, parse::blocking_ids)?.unwrap_or_default();
        let task = NewTask {
            title: text(front, "title")?
                .or_else(|| markdown::first_heading(front.body))
                .unwrap_or_else(|| id.clone()),
            status: status.unwrap_or(Status::Draft),
            priority: priority.unwrap_or_default(),
            depends_on: depends_on.iter().map(|id| id.to_lowercase()).collect(),
            labels: front.value(self.labels, parse::texts)?.unwrap_or_default(),
            body: front.body.to_owned(),
            ..NewTask::default()
        };
        let kept = front.fields.iter().filter(|field| !mapped.iter().any(|key| same_word(field.key, key)));
        Ok(ImportedTask {
            id,
            path: file.path.clone(),
            task,
            created,
            kept: kept.map(as_written).collect(),
            unmapped,
        })
    }
}
