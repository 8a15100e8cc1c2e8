//! Creates task files.

use anyhow::Result;

use super::{Folder, Priority, Status, parse, yaml};
use crate::error::{failure, usage};
use crate::sys::{clock::Time, files, process, text};
use crate::words::Supervision;

#[derive(Clone, Debug, Default)]
pub struct NewTask {
    pub title: String,
    pub priority: Priority,
    pub status: Status,
    pub supervision: Supervision,
    pub depends_on: Vec<String>,
    pub labels: Vec<String>,
    pub run: Option<String>,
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
        for (key, items) in [("depends_on", &self.depends_on), ("labels", &self.labels)] {
            if !items.is_empty() {
                lines.push(format!("{key}: {}", yaml::list(items)));
            }
        }
        if let Some(command) = &self.run {
            lines.push(format!("run: {}", yaml::scalar(command)));
        }
        if let Some(id) = &self.discovered_from {
            lines.push(format!("discovered_from: {}", yaml::scalar(id)));
        }
        lines
    }

    pub fn text(&self) -> String {
        // The time of day is included so that tasks of equal priority run in order of creation.
        let lines = self.fields(Some(Time::now()));
        let end = if self.body.is_empty() || self.body.ends_with('\n') { "" } else { "\n" };
        format!("---\n{}\n---\n{}{end}", lines.join("\n"), self.body)
    }
}

impl Folder {
    /// Writes the task under a new id, and returns the id.
    pub fn create(&self, task: &NewTask) -> Result<String> {
        if task.title.trim().is_empty() {
            return Err(usage("the title is empty", "say in a few words what is to be done"));
        }
        let text = task.text();
        parse("", text.as_bytes())
            .map_err(|problem| failure(format!("the task was not created: {}", problem.cause), ""))?;
        self.add(text.as_bytes())
    }

    fn add(&self, bytes: &[u8]) -> Result<String> {
        let mut collisions = 0;
        loop {
            // Ids are random and not sequential, so that two clones do not hand out the same one.
            let id = text::random_name(4 + collisions / 4);
            if self.locate(&id).is_none() && files::create_document(&self.path(&id), bytes)? {
                return Ok(id);
            }
            collisions += 1;
        }
    }

    /// Lets the user write a task in their editor, and adds it on exit. Returns `None` if nothing changed.
    pub fn create_in_editor(&self, start: &NewTask) -> Result<Option<String>> {
        // A dot file is not a task, so no worker can claim it half-written.
        let draft = self.dir().join(format!(".new-{}.md", text::random_name(6)));
        let template = start.text();
        files::write(&draft, &template)?;
        let edited = process::edit(&draft);
        let written = files::read(&draft)?
            .filter(|bytes| !bytes.trim_ascii().is_empty() && bytes != template.as_bytes());
        let Some(written) = written else {
            files::remove(&draft)?;
            edited?;
            return Ok(None);
        };
        let hint = format!("what you wrote is kept in {}", draft.display());
        edited.map_err(|error| failure(format!("{error:#}"), hint))?;
        let id = self.add(&written)?;
        files::remove(&draft)?;
        Ok(Some(id))
    }
}
