//! Finds the files in which a loop keeps its state, including those that do not exist just now.

use super::docs::Docs;
use crate::runbook::locate::{self, split};
use crate::runbook::{checkout::Checkout, signal::Signal};

#[derive(Clone, Debug)]
pub struct StateFile {
    /// From the top of the repository. For an absent file, it is as the prompt writes it.
    pub path: String,
    pub is_absent: bool,
}

impl StateFile {
    pub fn at(path: &str) -> StateFile {
        StateFile { path: path.to_owned(), is_absent: false }
    }
}

fn has_state_name(path: &str) -> bool {
    pattern!(concat!(
        r"(?i)(^|[-_./])(state|status|backlog|index|frontier|progress|todo|plan|queue|journal|ledger|checkpoint|",
        r"findings|hypotheses|results|notes|history|metrics|scores?|logs?|prd|tasks|stories)([-_.][^/]*)?$"
    ))
    .is_match(path)
}

fn is_data(path: &str) -> bool {
    let is_project_file = pattern!(
        r"(?i)(^|/)(readme|agents|claude|supervisor|contributing|changelog|package(-lock)?|tsconfig|cargo|pyproject)\.\w+$"
    );
    pattern!(r"(?i)[\w*]\.(md|txt|jsonl?|ya?ml|toml|[ct]sv|log|org|db|sqlite)$").is_match(path)
        && !is_project_file.is_match(path)
        && !locate::is_prompt_name(path)
}

/// Returns the words of the prompt that may be paths. One in backticks may contain spaces.
fn paths_in(prompt: &str) -> impl Iterator<Item = &str> {
    let word = pattern!(r"`[A-Z][\w/-]*( [\w/-]+)+\.\w+`|[^\s`'\x22()\[\],;|=]+");
    let words = word.find_iter(prompt).map(|word| word.as_str().trim_end_matches(['.', ':', '!', '?']));
    let words = words.map(|word| word.trim_matches(['`', '@', '*']).trim_start_matches("./"));
    words.filter(|word| !pattern!(r"://|[<>{}$]|YYYY|NNN").is_match(word))
}

/// Returns the existing path that the prompt means: beside it, from the top, or the only one of that name.
fn resolve(written: &str, dir: &str, checkout: &Checkout) -> Option<String> {
    // `@PLAN.md` refers to `PLAN.md`, but an agent may have created the file with the `@` in its name.
    let places =
        [format!("{dir}{written}"), written.to_owned(), format!("{dir}@{written}"), format!("@{written}")];
    let near = places.into_iter().find(|path| checkout.exists(path));
    let suffix = format!("/{written}");
    // A state file of the same name elsewhere belongs to another loop.
    let is_it = |path: &&String| {
        path.ends_with(&suffix) && (!has_state_name(path) || (!dir.is_empty() && path.starts_with(dir)))
    };
    let mut same_name = checkout
        .paths
        .iter()
        .filter(is_it)
        .filter(|path| path.starts_with(dir) || !path.starts_with("TASKS/"));
    near.or_else(|| same_name.next().filter(|_| same_name.next().is_none()).cloned())
}

/// Returns the state files, and the other paths that the prompt names.
pub fn find(docs: &Docs, checkout: &Checkout, signals: &[Signal]) -> (Vec<StateFile>, Vec<String>) {
    let dir = docs.location.dir.as_str();
    let is_own = |path: &str| !dir.is_empty() && path.starts_with(dir) && path != dir;
    let mut state: Vec<StateFile> = Vec::new();
    let mut references: Vec<String> = Vec::new();
    for written in paths_in(&docs.prompt) {
        let is_outside = pattern!(r"^(~|\.\.|/\w+)/[\w.]").is_match(written);
        let is_directory = written.ends_with('/') && written.len() > 2 && !written.starts_with('/');
        if !(is_data(written) || is_outside || is_directory) || signals.iter().any(|it| it.name == written) {
            continue;
        }
        let found = if is_outside { Some(written.to_owned()) } else { resolve(written, dir, checkout) };
        let is_absent = found.is_none() && !written.contains('*');
        let path = found.unwrap_or(written.to_owned());
        let suffix = format!("/{path}");
        let mut listed = state.iter().map(|file| &file.path).chain(&references);
        if listed.any(|known| *known == path || known.ends_with(&suffix))
            || path == docs.location.prompt_path()
        {
            continue;
        }
        let is_at_home = !is_directory && (is_absent || !path.contains('/'));
        if !is_outside && (is_own(&path) || is_at_home || (!is_directory && has_state_name(&path))) {
            state.push(StateFile { path, is_absent });
        } else if !is_absent {
            references.push(path);
        }
    }
    for path in checkout.paths.iter().filter(|path| is_own(path) && is_data(path) && has_state_name(path)) {
        let is_near = split(path).0 == dir || split(path).1 == "INDEX.md";
        if is_near && state.iter().all(|known| known.path != *path) {
            state.push(StateFile::at(path));
        }
    }
    (state, references)
}
