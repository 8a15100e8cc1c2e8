//! Reads the documents that describe a loop, and selects the passages that are about it.

use anyhow::Result;

use crate::runbook::locate::{self, Folder, PROMPT};
use crate::runbook::markdown::{self, Passage};
use crate::sys::files;

/// Where a project keeps its terms and conventions.
pub const GUIDES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "README.md"];
const MAX_PAGES: usize = 200;

pub struct Docs {
    pub name: String,
    /// The other loops of the repository.
    pub others: Vec<String>,
    /// From the loop's PROMPT.md and README.md.
    pub own: Vec<Passage>,
    pub project: Vec<Passage>,
}

/// Returns whether `text` contains `name` as a whole name: `port` is not in `port-v2` or `import`.
fn contains_name(text: &str, name: &str) -> bool {
    let continues = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    text.match_indices(name)
        .any(|(at, _)| !text[..at].ends_with(continues) && !text[at + name.len()..].starts_with(continues))
}

/// Returns whether `text` names the loop. Its name is often an ordinary word, so only some forms count.
pub fn names_loop(text: &str, name: &str) -> bool {
    let text = text.to_lowercase();
    let name = name.to_lowercase();
    let forms =
        [format!("tasks/{name}"), format!("`{name}`"), format!("{name} loop"), format!("{name}-loop")];
    forms.iter().any(|form| contains_name(&text, form)) || text.lines().any(|heading| heading == name)
}

fn project_pages(folder: &Folder) -> Vec<String> {
    let walk = walkdir::WalkDir::new(folder.top.join("docs")).max_depth(3).sort_by_file_name();
    let manual = walk.into_iter().flatten().filter_map(|entry| {
        let path = entry.path().strip_prefix(&folder.top).ok()?.to_str()?;
        path.ends_with(".md").then(|| path.to_owned())
    });
    GUIDES.into_iter().chain(["TASKS/README.md"]).map(str::to_owned).chain(manual).take(MAX_PAGES).collect()
}

impl Docs {
    pub fn read(folder: &Folder) -> Result<Docs> {
        let read = |path: &str| {
            let document = files::read_text(&folder.top.join(path))?.unwrap_or_default();
            anyhow::Ok(markdown::passages(path, &document))
        };
        let mut others = locate::loops(&folder.top)?;
        others.retain(|name| *name != folder.name);
        Ok(Docs {
            name: folder.name.clone(),
            others,
            own: [read(&folder.relative(PROMPT))?, read(&folder.relative("README.md"))?].concat(),
            // An unreadable project page is skipped, so that it cannot prevent a runbook.
            project: project_pages(folder).iter().flat_map(|path| read(path).unwrap_or_default()).collect(),
        })
    }

    fn names_another(&self, text: &str) -> bool {
        self.others.iter().any(|other| names_loop(text, other))
    }

    /// Returns the loop's own passages, then those of the project that name it.
    pub fn about_it(&self) -> impl Iterator<Item = &Passage> {
        let names_it = |passage: &&Passage| names_loop(&passage.with_context(), &self.name);
        self.own.iter().chain(self.project.iter().filter(names_it))
    }

    /// Returns the project's passages that are about loops in general.
    pub fn about_any_loop(&self) -> impl Iterator<Item = &Passage> {
        self.project.iter().filter(|passage| {
            let text = passage.with_context();
            pattern!(r"(?i)\b(loops?|iterations?|the agent)\b|PROMPT\.md|TASKS/").is_match(&text)
                && !pattern!(r"(?i)(event|main|game|render|training) loop|TASKS/\w[^/ ]*/").is_match(&text)
                && !self.names_another(&text)
        })
    }

    /// Returns whether a sentence is only about another loop. A passage may name several.
    pub fn is_of_another(&self, sentence: &str) -> bool {
        self.names_another(sentence) && !names_loop(sentence, &self.name)
    }

    /// Builds the documents of a loop `x`, in a project that also has a loop `y`.
    #[cfg(test)]
    pub fn sample(prompt: &str, project_readme: &str) -> Docs {
        Docs {
            name: "x".to_owned(),
            others: vec!["y".to_owned()],
            own: markdown::passages("TASKS/x/PROMPT.md", prompt),
            project: markdown::passages("README.md", project_readme),
        }
    }
}
