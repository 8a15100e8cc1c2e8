//! Parses a task file. Anything ambiguous is reported as a problem, and never guessed.

use std::{collections::HashSet, str::FromStr};

use super::{
    Document, PLAN_KEY, PLAN_VALUE, Problem, Task, block_style, dates, field::Field,
    frontmatter::Frontmatter, lint, markdown::first_heading, values::ListItem,
};
use crate::sys::{clock::Time, text::Fingerprint};
use crate::words::{FindingKind, Supervision, same_word};

pub fn parse(id: &str, bytes: &[u8]) -> Result<Task, Problem> {
    let text = Document::decode(bytes)?.text;
    let task = match block_style::rewrite(&text)? {
        None => read(id, &text),
        Some(new) => read(id, &new).map_err(|problem| block_style::locate(problem, &new, &text)),
    };
    Ok(Task { fingerprint: Fingerprint::of(bytes), ..task? })
}

/// Like [`parse`], for a file in the task directory. An empty one is not written yet, and no agent should get it.
pub(super) fn parse_listed(id: &str, bytes: &[u8]) -> Result<Task, Problem> {
    let task = parse(id, bytes)?;
    if task.title == id && Document::decode(bytes)?.text.chars().all(|c| c.is_whitespace() || c == '-') {
        return Err(Problem::at(0, "the file is empty; describe the task in it, or delete it"));
    }
    Ok(task)
}

fn read(id: &str, text: &str) -> Result<Task, Problem> {
    let front = Frontmatter::of(text)?;
    if let Some(field) = front.named("autopilot").next() {
        let problem = field.problem("`autopilot` is now `supervision`; run `crank migrate`");
        return Err(Problem { needs_migration: true, ..problem });
    }
    lint::near_misses(&front.fields)?;
    let supervision = front.word("supervision")?;
    if supervision == Supervision::Unsupervised {
        lint::second_supervision(&front.fields)?;
    }
    let title = front.text("title")?.or_else(|| first_heading(front.body));
    let (accept, allow) = (front.text("accept"), front.value("allow", finding_kinds));
    let problems = [("accept", accept.as_ref().err()), ("allow", allow.as_ref().err())];
    let unread =
        problems.iter().filter_map(|(key, problem)| Some(format!("`{key}` is ignored: {}", (*problem)?)));
    let run = front.text("run")?;
    Ok(Task {
        unread: unread.collect(),
        accept: accept.unwrap_or_default(),
        allow: allow.unwrap_or_default().unwrap_or_default(),
        id: id.to_owned(),
        title: title.map_or_else(|| id.to_owned(), |title| title.trim().replace(['\n', '\r'], " ")),
        status: front.word("status")?,
        priority: front.word("priority")?,
        supervision,
        created: front.value("created", created)?.flatten(),
        depends_on: front.value("depends_on", blocking_ids)?.unwrap_or_default(),
        labels: front.value("labels", texts)?.unwrap_or_default(),
        touches: front.value("touches", globs)?.unwrap_or_default(),
        coding_agent: front.text("coding_agent")?,
        agent_key: front.text("agent").unwrap_or_default(),
        model: front.text("model")?,
        check: front.text("check")?,
        // This was once a free key, so a value of another kind is the user's own.
        discovered_from: front.text("discovered_from").unwrap_or_default(),
        is_plan: front.text(PLAN_KEY)?.is_some_and(|role| same_word(&role, PLAN_VALUE)) && run.is_none(),
        run,
        archived: false,
        fingerprint: Fingerprint::default(),
    })
}

impl Frontmatter<'_> {
    /// Reads a key's value. The key may be repeated if it means the same each time.
    pub(super) fn value<T: PartialEq>(
        &self,
        key: &str,
        read: impl Fn(&Field) -> Result<T, Problem>,
    ) -> Result<Option<T>, Problem> {
        let mut found = None;
        for field in self.named(key) {
            let value = read(field)?;
            if found.as_ref().is_some_and(|earlier| *earlier != value) {
                return Err(field.problem(format!("`{key}` is given twice, with different values; keep one")));
            }
            found = Some(value);
        }
        Ok(found)
    }

    pub(super) fn text(&self, key: &str) -> Result<Option<String>, Problem> {
        Ok(self.value(key, |field| field.text())?.flatten())
    }

    fn word<T: FromStr<Err = String> + Default + PartialEq>(&self, key: &str) -> Result<T, Problem> {
        Ok(self.value(key, |field| parsed(field, str::parse))?.flatten().unwrap_or_default())
    }
}

/// Reads the field's text with `read`. Returns `None` if it is blank.
fn parsed<T>(field: &Field, read: fn(&str) -> Result<T, String>) -> Result<Option<T>, Problem> {
    let Some(text) = field.text()? else { return Ok(None) };
    read(text.trim()).map(Some).map_err(|cause| field.problem(cause))
}

pub(super) fn created(field: &Field) -> Result<Option<Time>, Problem> {
    parsed(field, dates::read)
}

pub(super) fn texts(field: &Field) -> Result<Vec<String>, Problem> {
    Ok(field.items()?.iter().map(ListItem::text).collect())
}

/// Splits a typed list at its commas, except those inside braces or quotes.
pub fn split_list(typed: &str) -> Result<Vec<String>, Problem> {
    let list =
        Field { key: "", head: "", inline: &typed.replace(['\n', '\r'], " "), below: Vec::new(), start: 0 };
    texts(&list).map_err(|problem| Problem::whole_file(problem.cause))
}

pub(super) fn finding_kinds(field: &Field) -> Result<Vec<FindingKind>, Problem> {
    field
        .unspaced_items()?
        .iter()
        .map(|item| item.text().parse().map_err(|cause: String| field.problem(cause)))
        .collect()
}

fn globs(field: &Field) -> Result<Vec<String>, Problem> {
    let read = |item: &ListItem| {
        let text = item.text();
        crate::sys::glob::Glob::new(&text).map_err(|cause| Problem::at(item.lines.start, cause))?;
        Ok(text)
    };
    field.unspaced_items()?.iter().map(read).collect()
}

pub(super) fn blocking_ids(field: &Field) -> Result<Vec<String>, Problem> {
    let mut ids = Vec::new();
    let mut seen = HashSet::new();
    for item in field.unspaced_items()? {
        let (id, blocks) = item.dependency()?;
        if blocks && seen.insert(id.clone()) {
            ids.push(id);
        }
    }
    Ok(ids)
}
