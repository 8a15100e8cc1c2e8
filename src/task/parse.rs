//! From a file's bytes to a task, or to the reason why crank would have to guess.

use std::str::FromStr;

use super::{
    Document, Problem, Task,
    frontmatter::{Field, Frontmatter},
    values::Item,
};
use crate::sys::{clock::Time, text::Fingerprint};

pub fn parse(id: &str, bytes: &[u8]) -> Result<Task, Problem> {
    let document = Document::decode(bytes)?;
    let front = Frontmatter::of(&document)?;
    if let Some(field) = front.named("autopilot").next() {
        return Err(field.problem("`autopilot` is now `supervision`; run `crank migrate`"));
    }
    let text = |key| front.value(key, |field| field.text()).map(Option::flatten);
    let list = |key| front.value(key, |field| Ok(field.items()?.iter().map(Item::text).collect()));
    let title = text("title")?.or_else(|| first_heading(&document.lines[front.body_start()..]));
    Ok(Task {
        id: id.to_owned(),
        title: title.map_or_else(|| id.to_owned(), |title| title.trim().replace('\n', " ")),
        status: front.word("status")?,
        priority: front.word("priority")?,
        supervision: front.word("supervision")?,
        created: front.value("created", created)?.flatten(),
        depends_on: front.value("depends_on", blocking_ids)?.unwrap_or_default(),
        labels: list("labels")?.unwrap_or_default(),
        touches: list("touches")?.unwrap_or_default(),
        coding_agent: text("coding_agent")?,
        model: text("model")?,
        check: text("check")?,
        run: text("run")?,
        archived: false,
        fingerprint: Fingerprint::of(bytes),
    })
}

impl Frontmatter<'_> {
    /// A key may be given twice, if it means the same both times.
    fn value<T: PartialEq>(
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

    fn word<T: FromStr<Err = String> + Default + PartialEq>(&self, key: &str) -> Result<T, Problem> {
        let read = |field: &Field| {
            field.text()?.map(|text| text.trim().parse()).transpose().map_err(|cause| field.problem(cause))
        };
        Ok(self.value(key, read)?.flatten().unwrap_or_default())
    }
}

fn created(field: &Field) -> Result<Option<Time>, Problem> {
    let read = |text: String| {
        Time::parse(&text).ok_or_else(|| field.problem(format!("`{text}` is not a date like 2026-12-25")))
    };
    field.text()?.map(read).transpose()
}

fn blocking_ids(field: &Field) -> Result<Vec<String>, Problem> {
    let mut ids = Vec::new();
    for item in field.items()? {
        let (id, blocks) = item.dependency()?;
        if blocks && !ids.contains(&id) {
            ids.push(id);
        }
    }
    Ok(ids)
}

fn first_heading(body: &[String]) -> Option<String> {
    let mut fence = None;
    for line in body {
        let marker = ["```", "~~~"].into_iter().find(|marker| line.trim_start().starts_with(marker));
        match (fence, line.strip_prefix("# ").map(str::trim)) {
            (None, Some(heading)) if !heading.is_empty() => return Some(heading.to_owned()),
            (None, _) => fence = marker,
            (Some(_), _) if marker == fence => fence = None,
            (Some(_), _) => {}
        }
    }
    None
}
