//! Says what the sandbox may have to do with a command's failure, and which key changes that.

use std::path::{Path, PathBuf};

use super::mounts::Mounts;
use crate::config::Config;
use crate::sys::{env, text};

const MISSING_SIGNS: [&str; 4] = ["not found", "no such file", "enoent", "cannot open"];
const READ_ONLY_SIGNS: [&str; 1] = ["read-only file system"];
const NETWORK_SIGNS: [&str; 8] = [
    "resolve host",
    "name resolution",
    "dns error",
    "eai_again",
    "enotfound",
    "network is unreachable",
    "econnrefused",
    "connection refused",
];
/// Each word costs a search of `PATH`.
const MAX_LINES: usize = 20;

/// A command that has failed in the sandbox.
pub struct Failure<'a> {
    pub output: &'a str,
    pub has_services: bool,
}

fn shows(text: &str, signs: &[&str]) -> bool {
    let text = text.to_lowercase();
    signs.iter().any(|sign| text.contains(sign))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'`‘’:;,&|()<>=".contains(c)).filter(|word| !word.is_empty())
}

/// A run gets the programs of the user's virtualenv through its own.
fn is_borrowed(program: &Path) -> bool {
    env::get("VIRTUAL_ENV").is_some_and(|dir| program.starts_with(dir))
}

/// Returns the programs and files that `text` names, which exist outside the sandbox and not in it.
pub fn hidden_programs(text: &str, mounts: &Mounts) -> Vec<String> {
    let locate = |word: &str| match word.strip_prefix("~/").or(word.strip_prefix("$HOME/")) {
        Some(rest) => Some(std::env::home_dir()?.join(rest)),
        None if word.contains('/') => Some(PathBuf::from(word)),
        None => which::which(word).ok().filter(|program| !is_borrowed(program)),
    };
    let hidden = words(text).filter_map(|word| mounts.first_hidden(&locate(word)?));
    let mut paths: Vec<String> = hidden.map(|path| path.display().to_string()).collect();
    paths.sort();
    paths.dedup();
    paths
}

pub(super) fn of(failure: &Failure, mounts: &Mounts, has_network: bool) -> String {
    let complaints = failure.output.lines().filter(|line| shows(line, &MISSING_SIGNS)).take(MAX_LINES);
    let named: Vec<&str> = complaints.collect();
    let config = Config::user_path().unwrap_or_else(|_| "your own config".into());
    compose(failure, &hidden_programs(&named.join("\n"), mounts), has_network, &config)
}

fn compose(failure: &Failure, hidden: &[String], has_network: bool, config: &Path) -> String {
    let config = config.display();
    let mut sentences = vec![match hidden {
        [] => format!(
            "It ran in crank's sandbox, which hides the home directory; if it needs a tool or a cache from there, \
             add that to `sandbox.read` or `sandbox.write` in {config}."
        ),
        _ => format!(
            "crank's sandbox hides {}; add the directories that the tool needs to `sandbox.read` in {config}.",
            text::abbreviate_list(hidden)
        ),
    }];
    if shows(failure.output, &READ_ONLY_SIGNS) {
        sentences
            .push("Only the worktree and `sandbox.write` are writable, and the git directory is not.".into());
    }
    if !has_network && failure.has_services {
        sentences.push(
            "It had no network, so it cannot reach `services`; for that, set `sandbox.network = \"all\"`."
                .into(),
        );
    } else if !has_network && shows(failure.output, &NETWORK_SIGNS) {
        sentences.push("It had no network; `sandbox.network` sets which commands have one.".into());
    }
    sentences.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advice_names_the_key() {
        let keys = ["hides /home/me/x", "git directory", "`services`", "which commands"];
        let hidden = ["/home/me/x".to_owned()];
        // The output, what is hidden, whether there are services and a network, and the advice.
        let rows = [
            ("1 test failed", &[][..], false, false, None),
            ("x: not found", &hidden, false, false, Some(keys[0])),
            (".git/config: Read-only file system", &[], false, false, Some(keys[1])),
            ("1 test failed", &[], true, false, Some(keys[2])),
            ("Could not resolve host", &[], false, false, Some(keys[3])),
            ("Connection refused", &[], true, true, None),
        ];
        for (output, hidden, has_services, has_network, expected) in rows {
            let failure = Failure { output, has_services };
            let advice = compose(&failure, hidden, has_network, Path::new("config.toml"));
            let found: Vec<&str> = keys.into_iter().filter(|key| advice.contains(key)).collect();
            assert_eq!(found, Vec::from_iter(expected), "{output}");
        }
    }
}
