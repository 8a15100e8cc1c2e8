//! Writing a new task in the user's editor.

use anyhow::Result;

use super::{Folder, NewTask};
use crate::error::failure;
use crate::sys::{clock::Time, files, process, text};

const TITLE_HINT: &str = "# After `title:`, say in a few words what should be done.";
const KEY_HINTS: [&str; 4] = [
    "# Uncomment the keys that you need:",
    "# depends_on: [a1b2, c3d4]",
    "# touches: [src/upload/**]",
    "# accept: pytest tests/test_retry.py",
];
const BODY_HINT: &str = "<!-- Below, tell the agent what to do, and how to know that it is done. -->";

fn template(start: &NewTask) -> String {
    let fields = start.fields(Some(Time::now())).join("\n");
    format!("---\n{TITLE_HINT}\n{fields}\n{}\n---\n{BODY_HINT}\n{}", KEY_HINTS.join("\n"), start.body)
}

/// Drops the hints that the user has left as they were.
fn without_hints(written: &[u8]) -> Vec<u8> {
    let hints = || KEY_HINTS.into_iter().chain([TITLE_HINT, BODY_HINT]);
    let is_hint = |line: &[u8]| hints().any(|hint| hint.as_bytes() == line.trim_ascii_end());
    written.split_inclusive(|&byte| byte == b'\n').filter(|line| !is_hint(line)).flatten().copied().collect()
}

impl Folder {
    /// Lets the user write a task in their editor, and adds it on exit. Returns `None` if nothing changed.
    pub fn create_in_editor(&self, id: Option<&str>, start: &NewTask) -> Result<Option<String>> {
        id.map_or(Ok(()), |id| self.require_free(id))?;
        // A dot file is not a task, so no worker can claim it half-written.
        let draft = self.dir().join(format!(".new-{}.md", text::random_name(6)));
        let template = template(start);
        files::write(&draft, &template)?;
        let edited = process::edit(&draft);
        let written = without_hints(&files::read(&draft)?.unwrap_or_default());
        if written.trim_ascii().is_empty() || written == without_hints(template.as_bytes()) {
            files::remove(&draft)?;
            return edited.map(|()| None);
        }
        let hint = format!("what you wrote is kept in {}", draft.display());
        let id = edited
            .and_then(|()| self.add(id, &written))
            .map_err(|error| failure(format!("{error:#}"), hint))?;
        files::remove(&draft)?;
        Ok(Some(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::{Document, parse};

    #[test]
    fn a_hint_is_kept_only_once_it_is_a_key() {
        for line_end in ["\n", "\r\n"] {
            let typed = template(&NewTask::default())
                .replace("\ntitle: ", "\ntitle: Fix")
                .replace("# touches", "touches");
            let saved = without_hints((typed + "Do it.\n").replace('\n', line_end).as_bytes());
            let task = parse("a", &saved).unwrap();
            assert_eq!((&*task.title, &task.touches[..]), ("Fix", &["src/upload/**".to_owned()][..]));
            assert!(!saved.contains(&b'#'));
            assert_eq!(Document::decode(&saved).unwrap().body().trim(), "Do it.");
        }
    }
}
