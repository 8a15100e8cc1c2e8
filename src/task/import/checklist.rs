//! A Markdown checklist: each `- [ ]` or `- [x]` line is a task, and the text indented below it is its body.

use std::{collections::HashMap, path::Path};

use anyhow::Result;

use super::{ImportedTask, source};
use crate::error::failure;
use crate::sys::{clock::Time, text};
use crate::task::markdown::{self, depth};
use crate::task::{NewTask, Status, field::margin, yaml};

/// What is between the brackets, and the text after them.
fn item(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '>');
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(['.', ')']);
    let bulleted = line.strip_prefix(['-', '*', '+', '•']).or(numbered);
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

fn status(mark: &str) -> Option<Status> {
    match mark {
        "" => Some(Status::Open),
        "x" | "X" | "✓" | "✔" => Some(Status::Closed),
        "/" => Some(Status::InProgress),
        "-" => Some(Status::Cancelled),
        _ => None,
    }
}

/// The lines without the margin that they share, and without blank ones around them.
fn body(lines: &[&str]) -> String {
    let written = || lines.iter().filter(|line| !line.trim().is_empty());
    let shared = written().map(|line| margin(line)).min_by_key(|margin| margin.len()).unwrap_or_default();
    let lines: Vec<&str> = lines.iter().map(|line| line.strip_prefix(shared).unwrap_or(line)).collect();
    let text = lines.join("\n");
    if text.trim().is_empty() {
        String::new()
    } else {
        format!("{}\n", text.trim_start_matches('\n').trim_end())
    }
}

pub fn read(path: &Path) -> Result<Vec<ImportedTask>> {
    let document = source::document(path).map_err(|problem| {
        failure(format!("{}: {problem}", path.display()), "name a Markdown file with `- [ ]` lines")
    })?;
    let (name, start) = (path.file_name().unwrap_or_default().to_string_lossy(), Time::now());
    let mut tasks: Vec<(ImportedTask, Vec<&str>)> = Vec::new();
    // The items that the present line is indented under: each one's depth, and its place in `tasks`.
    let mut above: Vec<(usize, usize)> = Vec::new();
    let (mut section, mut repeats) = (None, HashMap::<&str, usize>::new());
    for line in markdown::scan(&document.text) {
        if !line.text.trim().is_empty() {
            above.retain(|&(outer, _)| outer < depth(line.text));
        }
        let Some((mark, title)) = item(line.text).filter(|_| line.is_prose) else {
            match above.last() {
                Some(&(_, at)) => tasks[at].1.push(line.text),
                None if line.is_prose => {
                    section = markdown::heading(line.text).map(|(_, text)| text).or(section)
                }
                None => {}
            }
            continue;
        };
        // The id comes from the text, so it is the same after lines have been added, moved or ticked.
        let repeat = repeats.entry(title).and_modify(|count| *count += 1).or_default();
        let hash = text::sha256_hex(format!("{name}\n{title}\n{repeat}").as_bytes());
        let id = format!("{}-{}", text::slug(title).to_lowercase().trim_end_matches('-'), &hash[..6]);
        let parent = above.last().map(|&(_, at)| tasks[at].0.id.as_str());
        let kept = [("section", section), ("parent", parent)];
        let unknown = || format!("line {}: the mark `[{mark}]` is unknown, so it is a draft", line.index + 1);
        let foreign = ImportedTask {
            id,
            path: path.to_owned(),
            task: NewTask {
                title: title.to_owned(),
                status: status(mark).unwrap_or(Status::Draft),
                ..NewTask::default()
            },
            // A millisecond apart, they run in the order of the list.
            created: Some(Time(start.0 + tasks.len() as i64)),
            kept: kept
                .iter()
                .filter_map(|&(key, value)| Some(format!("{key}: {}", yaml::scalar(value?))))
                .collect(),
            unmapped: status(mark).is_none().then(unknown).into_iter().collect(),
        };
        above.push((depth(line.text), tasks.len()));
        tasks.push((foreign, Vec::new()));
    }
    let with_body = |(mut foreign, lines): (ImportedTask, Vec<&str>)| {
        foreign.task.body = body(&lines);
        foreign
    };
    Ok(tasks.into_iter().map(with_body).collect())
}
