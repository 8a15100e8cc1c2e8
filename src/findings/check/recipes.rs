//! Reads the targets and variables of a Makefile or a justfile.

use std::collections::BTreeMap;

use crate::sys::pattern::{Pattern, pattern};

static VARIABLE: Pattern = pattern(r"^(?:export |override )*([\w.-]+)\s*(?::{0,2}|[?+!])=\s*(.*)");
static REFERENCE: Pattern = pattern(r"\$[({]([\w.-]+)[)}]|\{\{\s*([\w-]+)\s*\}\}");

/// Variables may refer to themselves, or double at each step.
const MAX_EXPANSIONS: usize = 4;
const MAX_EXPANDED_LENGTH: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Make,
    Just,
}

#[derive(Default)]
pub struct Target {
    pub prerequisites: Vec<String>,
    pub recipe: String,
}

#[derive(Default)]
pub struct Recipes {
    pub targets: BTreeMap<String, Target>,
    pub default: Option<String>,
    pub includes: Vec<String>,
    variables: BTreeMap<String, String>,
}

impl Recipes {
    /// Adds a file. Both branches of a conditional count, since either may be the one that runs.
    pub fn read(&mut self, tool: Tool, text: &str) {
        let mut current: Vec<String> = Vec::new();
        for line in text.replace("\\\n", " ").lines().filter(|line| !line.trim_start().starts_with('#')) {
            if line.starts_with('\t') || (tool == Tool::Just && line.starts_with(' ')) {
                self.add_step(&current, line);
            } else if let Some(found) = VARIABLE.captures(line.trim()) {
                let value = self.variables.entry(found[1].to_owned()).or_default();
                *value = format!("{value} {}", found[2].trim_matches(['"', '\''])).trim().to_owned();
            } else if let Some(("include" | "-include" | "import", files)) = line.split_once(' ') {
                self.includes
                    .extend(files.split_whitespace().map(|it| it.trim_matches(['"', '\'']).to_owned()));
            } else if let Some((names, rest)) = line.split('#').next().and_then(|line| line.split_once(':')) {
                // In a justfile the other words are parameters.
                let names = names.split_whitespace().take(if tool == Tool::Just { 1 } else { 32 });
                current = names.map(|name| name.trim_start_matches('@').to_owned()).collect();
                let (prerequisites, step) =
                    rest.trim_start_matches(':').split_once(';').unwrap_or((rest, ""));
                for name in &current {
                    let target = self.targets.entry(name.clone()).or_default();
                    target.prerequisites.extend(prerequisites.split_whitespace().map(str::to_owned));
                }
                self.add_step(&current, step);
                self.default =
                    self.default.take().or(current.iter().find(|it| !it.starts_with('.')).cloned());
            }
        }
    }

    fn add_step(&mut self, names: &[String], line: &str) {
        let step = line.trim().trim_start_matches('@');
        for name in names.iter().filter(|_| !step.is_empty()) {
            self.targets.entry(name.clone()).or_default().recipe += &format!("{step}\n");
        }
    }

    pub fn expand(&self, text: &str) -> String {
        let mut text = text.replace("$(MAKE)", "make").replace("${MAKE}", "make").replace("$(CURDIR)", ".");
        for _ in 0..MAX_EXPANSIONS {
            let mut length = text.len();
            let value = |found: &regex_lite::Captures| {
                let value = found.get(1).or(found.get(2)).and_then(|name| self.variables.get(name.as_str()));
                length += value.map_or(0, String::len);
                value.filter(|_| length <= MAX_EXPANDED_LENGTH).map_or(&found[0], String::as_str).to_owned()
            };
            text = REFERENCE.replace_all(&text, value).into_owned();
        }
        text
    }
}
