//! Reads the documents that describe a loop, and selects the passages that are about it.

use anyhow::Result;

use crate::runbook::locate::{self, GUIDES, Location};
use crate::runbook::markdown::{self, Passage, Section};
use crate::runbook::{cap::Cap, checkout::Checkout};

const MAX_PAGES: usize = 200;

pub struct Docs {
    pub location: Location,
    /// The other loops in `TASKS/`.
    pub others: Vec<String>,
    pub prompt: String,
    /// From the prompt and the loop's own README.
    pub sections: Vec<Section>,
    /// From the same files, and for a loop in `TASKS/`, the project's passages that name it.
    pub about_it: Vec<Passage>,
    /// The rest of the project's documents.
    pub project: Vec<Passage>,
}

/// Returns whether `text` names the loop. Its name is often an ordinary word, so only some forms count.
fn names_loop(text: &str, name: &str) -> bool {
    let text = text.to_lowercase();
    let name = name.to_lowercase();
    let continues = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    let is_whole = |(at, form): (usize, &str)| {
        !text[..at].ends_with(continues) && !text[at + form.len()..].starts_with(continues)
    };
    let forms =
        [format!("tasks/{name}"), format!("`{name}`"), format!("{name} loop"), format!("{name}-loop")];
    forms.iter().any(|form| text.match_indices(form).any(is_whole)) || text.lines().any(|line| line == name)
}

impl Docs {
    pub fn read(location: &Location, checkout: &Checkout) -> Result<Docs> {
        let prompt = checkout.read(&location.prompt_path())?;
        let mut own = vec![(location.prompt_path(), prompt.clone())];
        // A README at the top, or in a directory such as `scripts/`, is mostly about something else.
        let readme = location.relative("README.md");
        if let Ok(text) = checkout.read(&readme)
            && (location.is_in_tasks() || (!location.dir.is_empty() && text.contains(&location.prompt)))
        {
            own.push((readme.clone(), text));
        }
        let is_page = |path: &&String| {
            let is_guide = GUIDES.contains(&path.as_str())
                || ["README.md", "TASKS/README.md", &readme].contains(&&***path);
            (is_guide || (path.starts_with("docs/") && path.ends_with(".md")))
                && own.iter().all(|(it, _)| it != *path)
        };
        // An unreadable page is skipped, so that it cannot prevent a runbook.
        let read = |path: &String| markdown::passages(path, &checkout.read(path).unwrap_or_default());
        let pages = checkout.paths.iter().filter(is_page).take(MAX_PAGES).flat_map(read);
        let (named, project): (Vec<_>, Vec<_>) =
            pages.partition(|it| location.is_in_tasks() && names_loop(&it.with_context(), &location.name));
        let mut others = locate::loops(&location.top)?;
        others.retain(|name| *name != location.name);
        Ok(Docs {
            location: location.clone(),
            others,
            prompt,
            sections: own.iter().flat_map(|(path, text)| markdown::sections(path, text)).collect(),
            about_it: own
                .iter()
                .flat_map(|(path, text)| markdown::passages(path, text))
                .chain(named)
                .collect(),
            project,
        })
    }

    /// Returns whether `text` is only about another loop. A passage may name several.
    pub fn is_of_another(&self, text: &str) -> bool {
        self.others.iter().any(|other| names_loop(text, other)) && !names_loop(text, &self.location.name)
    }

    /// Returns each sentence about this loop, with its passage.
    pub fn sentences(&self) -> impl Iterator<Item = (&Passage, String)> {
        let all = self.about_it.iter().flat_map(|it| it.sentences().into_iter().map(move |text| (it, text)));
        all.filter(|(_, sentence)| !self.is_of_another(sentence))
    }

    pub fn stated_cap(&self) -> Option<Cap> {
        let prompt = self.location.prompt_path();
        let in_sentences = self.sentences().flat_map(|(passage, sentence)| {
            [format!("{}: {sentence}", passage.heading()), sentence]
                .map(|text| (passage.source.as_str(), text))
        });
        // Settings such as front matter have one value on each line.
        let settings = self.prompt.lines().filter(|line| line.contains([':', '=']));
        let settings = settings.map(|line| line.replace('*', "").trim_matches(['#', '-', ' ']).to_owned());
        Cap::stated_in(in_sentences.chain(settings.map(|line| (prompt.as_str(), line))))
    }

    /// Finds an agent that is said to run the loop, as in `a Codex loop` or `Agent: codex`.
    pub fn named_agent(&self) -> Option<&'static str> {
        let runs = pattern!(
            r"(?i)\b(?:agent:|(?:runs?|driven) (?:by|with|on|under)) `?(\w+)|\b(\w+)(?: code| cli)? (?:loop|runs)\b"
        );
        self.sentences().find_map(|(_, sentence)| {
            let words = runs.captures_iter(&sentence).filter_map(|found| found.get(1).or(found.get(2)));
            let words: Vec<String> = words.map(|word| word.as_str().to_lowercase()).collect();
            ["claude", "codex", "opencode", "gemini"]
                .into_iter()
                .find(|agent| words.iter().any(|it| it == agent))
        })
    }

    pub fn names_runner(&self) -> bool {
        let texts = self.about_it.iter().chain(&self.project).map(Passage::with_context);
        texts
            .filter(|text| !self.is_of_another(text))
            .any(|text| pattern!(r"`rl[` ]|(?m)^rl \d").is_match(&text))
    }
}
