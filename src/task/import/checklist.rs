//! Imports a checklist: each `- [ ]` or `- [x]` line is a task, and the indented text below is its body.

use std::{collections::HashMap, path::Path};

use anyhow::Result;

use super::{ImportedTask, source};
use crate::error::failure;
use crate::sys::{clock::Time, text};
use crate::task::markdown::{self, depth};
use crate::task::{NewTask, Status, field::margin, yaml};

/// Splits a checklist item into the mark between its brackets and its title.
fn item(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '>');
    let bulleted = markdown::strip_bullet(line);
    let (mark, title) = bulleted.unwrap_or(line).trim_start().strip_prefix('[')?.split_once(']')?;
    let mark = mark.trim();
    // `[x](url)` is a link, `[x]: url` defines one, and `[1]` is a footnote.
    let is_box = match mark {
        "" => true,
        "x" | "X" => !title.starts_with(['(', '[', ':']),
        _ => {
            bulleted.is_some()
                && mark.chars().count() == 1
                && !mark.starts_with(|c: char| c.is_ascii_digit())
                && title.starts_with(char::is_whitespace)
        }
    };
    (is_box && !title.trim().is_empty()).then(|| (mark, title.trim()))
}

fn status(mark: &str) -> Status {
    match mark {
        "" => Status::Open,
        "x" | "X" | "✓" | "✔" => Status::Closed,
        "/" => Status::InProgress,
        "-" => Status::Cancelled,
        _ => Status::Draft,
    }
}

/// Removes the common indent, and the blank lines at both ends.
fn dedent(body: &str) -> String {
    let margins = body.split('\n').filter(|line| !line.trim().is_empty()).map(margin);
    let Some(shared) = margins.min_by_key(|margin| margin.len()) else { return String::new() };
    let lines: Vec<&str> = body.split('\n').map(|line| line.strip_prefix(shared).unwrap_or(line)).collect();
    format!("{}\n", lines.join("\n").trim_start_matches('\n').trim_end())
}

pub fn read(path: &Path) -> Result<Vec<ImportedTask>> {
    let document = source::document(path).map_err(|problem| {
        failure(format!("{}: {problem}", path.display()), "name a Markdown file with `- [ ]` lines")
    })?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let start = Time::now();
    let mut tasks: Vec<ImportedTask> = Vec::new();
    // The depth and the index in `tasks` of each item that the current line is indented under.
    let mut above: Vec<(usize, usize)> = Vec::new();
    let mut section = None;
    let mut repeats = HashMap::<&str, usize>::new();
    for line in markdown::scan(&document.text) {
        if !line.text.trim().is_empty() {
            above.retain(|&(outer, _)| outer < depth(line.text));
        }
        let item = if line.is_prose { item(line.text) } else { None };
        let Some((mark, title)) = item else {
            if let Some(&(_, at)) = above.last() {
                tasks[at].task.body.extend([line.text, "\n"]);
            } else if line.is_prose
                && let Some((_, heading)) = markdown::heading(line.text)
            {
                section = Some(heading);
            }
            continue;
        };
        // The id comes from the text, so it is the same after lines have been added, moved or ticked.
        let repeat = repeats.entry(title).and_modify(|count| *count += 1).or_default();
        let hash = text::sha256_hex(format!("{name}\n{title}\n{repeat}").as_bytes());
        let id = format!("{}-{}", text::slug(title).to_lowercase().trim_end_matches('-'), &hash[..6]);
        let parent = above.last().map(|&(_, at)| tasks[at].id.as_str());
        let keys = [("section", section), ("parent", parent)].into_iter();
        let kept = keys.filter_map(|(key, value)| Some(format!("{key}: {}", yaml::scalar(value?)))).collect();
        let mut unmapped = Vec::new();
        let status = status(mark);
        if status == Status::Draft {
            let number = line.index + 1;
            unmapped.push(format!("line {number}: the mark `[{mark}]` is unknown, so it is a draft"));
        }
        let task = NewTask { title: title.to_owned(), status, ..NewTask::default() };
        // The tasks are created a millisecond apart, so that they run in the order of the list.
        let created = Some(Time(start.0 + tasks.len() as i64));
        above.push((depth(line.text), tasks.len()));
        tasks.push(ImportedTask { id, path: path.to_owned(), task, created, kept, unmapped });
    }
    for ImportedTask { task, .. } in &mut tasks {
        task.body = dedent(&task.body);
    }
    Ok(tasks)
}
