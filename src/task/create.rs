//! Creates task files.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Folder, PLAN_KEY, PLAN_VALUE, Priority, Status, names, parse, yaml};
use crate::error::{failure, refused, usage};
use crate::sys::{clock::Time, files, text};
use crate::words::Supervision;

/// It is stored in inboxes. Add keys with defaults; never rename or reuse one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewTask {
    pub title: String,
    pub priority: Priority,
    pub status: Status,
    pub supervision: Supervision,
    pub depends_on: Vec<String>,
    pub labels: Vec<String>,
    pub touches: Vec<String>,
    pub coding_agent: Option<String>,
    pub check: Option<String>,
    pub accept: Option<String>,
    pub run: Option<String>,
    pub is_plan: bool,
    /// The task whose agent filed it.
    pub discovered_from: Option<String>,
    pub body: String,
}

impl NewTask {
    pub(super) fn fields(&self, created: Option<Time>) -> Vec<String> {
        let title = if self.title.is_empty() { String::new() } else { yaml::scalar(self.title.trim()) };
        let mut lines = vec![
            format!("title: {title}"),
            format!("priority: {}", self.priority),
            format!("status: {}", self.status),
            format!("supervision: {}", self.supervision),
        ];
        if let Some(time) = created {
            lines.push(format!("created: {}", time.rfc3339()));
        }
        let lists = [("depends_on", &self.depends_on), ("labels", &self.labels), ("touches", &self.touches)];
        for (key, items) in lists.into_iter().filter(|(_, items)| !items.is_empty()) {
            lines.push(format!("{key}: {}", yaml::list(items)));
        }
        let texts = [
            ("coding_agent", self.coding_agent.as_deref()),
            ("check", self.check.as_deref()),
            ("accept", self.accept.as_deref()),
            ("run", self.run.as_deref()),
            ("discovered_from", self.discovered_from.as_deref()),
            (PLAN_KEY, self.is_plan.then_some(PLAN_VALUE)),
        ];
        lines.extend(
            texts.into_iter().filter_map(|(key, text)| Some(format!("{key}: {}", yaml::scalar(text?)))),
        );
        lines
    }

    pub fn text(&self) -> String {
        // The time of day is included so that tasks of equal priority run in order of creation.
        let lines = self.fields(Some(Time::now()));
        let end = if self.body.is_empty() || self.body.ends_with('\n') { "" } else { "\n" };
        format!("---\n{}\n---\n{}{end}", lines.join("\n"), self.body)
    }

    /// Like [`NewTask::text`], and fails if that would not read as a task.
    pub fn valid_text(&self) -> Result<String> {
        if self.title.trim().is_empty() {
            return Err(usage("the title is empty", "say in a few words what should be done"));
        }
        let text = self.text();
        parse("", text.as_bytes())
            .map_err(|problem| failure(format!("the task was not created: {}", problem.cause), ""))?;
        Ok(text)
    }
}

impl Folder {
    /// Writes the task under `id`, or else under a new one, and returns the id.
    pub fn create(&self, id: Option<&str>, task: &NewTask) -> Result<String> {
        self.add(id, task.valid_text()?.as_bytes())
    }

    /// Returns an id that no task has. Ids are random and not sequential, so that two clones do not hand out the same one.
    pub fn unused_id(&self) -> String {
        let mut ids = (0..).map(|collisions| text::random_name(4 + collisions / 4));
        ids.find(|id| self.locate(id).is_none()).unwrap_or_default()
    }

    /// Fails unless a new task could have this id.
    pub fn require_free(&self, id: &str) -> Result<()> {
        if !names::is_id(id) || text::safe_name(id) != id || id.ends_with(names::EXTENSION) {
            let hint = "use up to 64 letters, digits, `-` and `_`, as in `csv-export`";
            return Err(usage(format!("`{}` is not a valid task id", text::truncate(id, 80)), hint));
        }
        self.locate(id).map_or(Ok(()), |_| Err(id_is_taken(id)))
    }

    pub(super) fn add(&self, wanted: Option<&str>, bytes: &[u8]) -> Result<String> {
        if let Some(id) = wanted {
            self.require_free(id)?;
            return files::create_document(&self.path(id), bytes)?
                .then(|| id.to_owned())
                .ok_or_else(|| id_is_taken(id));
        }
        loop {
            let id = self.unused_id();
            if files::create_document(&self.path(&id), bytes)? {
                return Ok(id);
            }
        }
    }
}

fn id_is_taken(id: &str) -> anyhow::Error {
    refused(format!("a task `{id}` already exists"), "choose another id, or omit `--id`")
}
