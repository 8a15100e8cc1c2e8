//! Shared import code for the tools that keep one Markdown file per task.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{imported::ImportedTask, report::Note};
use crate::error::failure;
use crate::sys::files;
use crate::task::field::{Field, margin};
use crate::task::{
    Document, NewTask, Priority, Problem, Status, document::READ_LIMIT, frontmatter::Frontmatter, markdown,
    names, parse, yaml,
};
use crate::words::same_word;

/// One tool's key names and values.
pub struct Dialect {
    pub created: &'static [&'static str],
    pub labels: &'static str,
    pub depends_on: &'static str,
    /// The statuses that crank does not know by the same name.
    pub statuses: &'static [(&'static str, Status)],
    pub priorities: &'static [(&'static str, u8)],
}

pub struct SourceFile {
    pub path: PathBuf,
    pub stem: String,
    /// The directories between the top of the source and the file.
    pub dirs: Vec<String>,
}

/// Lists the Markdown files in `dir`, or in the tool's own directory if `dir` is the project root.
pub fn files(
    dir: &Path,
    tool_dirs: &[&str],
    depth: usize,
    skipped: &mut Vec<Note>,
) -> Result<Vec<SourceFile>> {
    if !dir.is_dir() {
        let message = format!("{} is not a directory", dir.display());
        return Err(failure(
            message,
            format!("give the path of the tool's directory, such as {}", tool_dirs[0]),
        ));
    }
    let own = tool_dirs.iter().map(|name| dir.join(name)).find(|path| path.is_dir());
    let top = own.as_deref().unwrap_or(dir);
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut found = Vec::new();
    let walk = walkdir::WalkDir::new(top).max_depth(depth).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_visible) {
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
            let dirs = between.map(|name| name.to_string_lossy().into_owned()).collect();
            found.push(SourceFile { path, stem, dirs });
        }
    }
    Ok(found)
}

pub fn document(path: &Path) -> Result<Document, Problem> {
    let bytes = files::read_up_to(path, READ_LIMIT);
    Document::decode(&bytes.map_err(|error| Problem::whole_file(format!("cannot be read: {error}")))?)
}

impl SourceFile {
    /// Calls `read` with the frontmatter. A file that cannot be read is added to `skipped`.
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

    pub fn is_in(&self, dir: &str) -> bool {
        self.dirs.iter().any(|name| name == dir)
    }
}

/// Returns the field as it was written, without its indent.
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
    // `same_word` ignores dashes, and `-1` must not match `1`.
    if typed.starts_with('-') {
        return None;
    }
    table.iter().find(|(word, _)| same_word(&typed, word)).map(|&(_, meaning)| meaning)
}

impl Dialect {
    pub fn read(&self, id: &str, file: &SourceFile, front: &Frontmatter) -> Result<ImportedTask, Problem> {
        let id = id.trim().to_lowercase();
        let mut mapped = vec!["id", "title", self.labels, self.depends_on];
        let mut unmapped = Vec::new();

        let stated = front.text("status")?;
        let status =
            stated.as_ref().and_then(|word| look_up(self.statuses, word).or_else(|| word.parse().ok()));
        match (status, stated) {
            (Some(_), _) => mapped.push("status"),
            (None, Some(word)) => unmapped.push(format!("the status `{word}` is unknown, so it is a draft")),
            (None, None) => unmapped.push("it has no status, so it is a draft".to_owned()),
        }

        let stated = front.text("priority")?;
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
        let title = front.text("title")?.or_else(|| markdown::first_heading(front.body));
        let task = NewTask {
            title: title.unwrap_or_else(|| id.clone()),
            status: status.unwrap_or(Status::Draft),
            priority: priority.unwrap_or_default(),
            depends_on: depends_on.iter().map(|id| id.to_lowercase()).collect(),
            labels: front.value(self.labels, parse::texts)?.unwrap_or_default(),
            body: front.body.to_owned(),
            ..NewTask::default()
        };
        let kept = front.fields.iter().filter(|field| !mapped.iter().any(|key| same_word(field.key, key)));
        let kept = kept.map(as_written).collect();
        Ok(ImportedTask { id, path: file.path.clone(), task, created, kept, unmapped, ..Default::default() })
    }
}
