//! The directory beside a worktree, for what crank knows about it and what it tells git there.
//!
//! It goes with the worktree. Its contents get executed, so it is not in the git directory, where an agent can write.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::run::RunId;
use crate::sys::git::{Git, paths::RepoPaths};
use crate::sys::{env, files};

/// The git settings that crank overrides in one worktree.
#[derive(Clone, Copy)]
pub enum Setting {
    HooksPath,
    ExcludesFile,
}

/// It carries `-c` settings from one git to the next.
pub const GIT_SETTINGS_VARIABLE: &str = "GIT_CONFIG_PARAMETERS";

impl Setting {
    fn key(self) -> &'static str {
        match self {
            Setting::HooksPath => "hooksPath",
            Setting::ExcludesFile => "excludesFile",
        }
    }

    fn file(self, worktree: &Path) -> PathBuf {
        dir(worktree).join(format!("{}.gitconfig", self.key()))
    }

    /// Points the setting at `path`, or leaves it to the user's config again.
    pub fn set(self, worktree: &Path, path: Option<&Path>) -> Result<()> {
        let Some(path) = path else { return files::remove(&self.file(worktree)).map(drop) };
        let value = path.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#);
        files::write(&self.file(worktree), format!("[core]\n{} = \"{value}\"\n", self.key()))
    }
}

pub fn dir(worktree: &Path) -> PathBuf {
    worktree.with_file_name(format!(".{}.crank", worktree.file_name().unwrap_or_default().display()))
}

/// Returns the variable that gives git the overrides. They apply in this worktree alone, and not in a
/// submodule or in a repository that a test makes. git's own config for one worktree would need a change
/// to the shared one.
pub fn git_env(worktree: &Path) -> env::Changes {
    with_settings(overrides(worktree))
}

/// Returns that variable's value inside a hook: what is hidden stays so, and hooks are the repository's own again.
pub fn settings_in_hooks(worktree: &Path) -> String {
    let excludes = include(worktree, &Setting::ExcludesFile.file(worktree));
    env::get(GIT_SETTINGS_VARIABLE).into_iter().chain(excludes).collect::<Vec<_>>().join(" ")
}

/// Like [`git_env`], for an agent. Nothing else tells its commits in the user's checkout from the user's own.
pub fn agent_git_env(worktree: &Path, home: &Path, run: &RunId) -> Result<env::Changes> {
    let file = dir(worktree).join("committer.gitconfig");
    files::write(&file, format!("[committer]\nname = \"{}\"\n", run.committer_at_home()))?;
    Ok(with_settings(overrides(worktree).into_iter().chain(include(home, &file)).collect()))
}

fn overrides(worktree: &Path) -> Vec<String> {
    let files = [Setting::HooksPath, Setting::ExcludesFile].map(|it| it.file(worktree));
    files.iter().filter(|file| file.exists()).filter_map(|file| include(worktree, file)).collect()
}

/// Returns the setting by which git reads `file` in this checkout alone.
fn include(checkout: &Path, file: &Path) -> Option<String> {
    let git_dir = RepoPaths::at(checkout)?.git_dir;
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let key = format!("includeIf.gitdir:{}.path", literal_pattern(&git_dir.to_string_lossy()));
    Some(format!("{}={}", quoted(&key), quoted(&file.to_string_lossy())))
}

fn with_settings(settings: Vec<String>) -> env::Changes {
    let mut changes = env::Changes::default();
    if !settings.is_empty() {
        let all: Vec<String> = env::get(GIT_SETTINGS_VARIABLE).into_iter().chain(settings).collect();
        changes.set(GIT_SETTINGS_VARIABLE, all.join(" "));
    }
    changes
}

/// Returns `git` for a worktree, with its overrides.
pub fn git_in<'a>(git: &Git<'a>, worktree: &Path) -> Git<'a> {
    git.in_dir(worktree).with_env(git_env(worktree))
}

/// Returns a pattern of git's that matches this path.
pub fn literal_pattern(path: &str) -> String {
    let mut pattern = String::new();
    for letter in path.chars() {
        match letter {
            '\\' | '*' | '?' | '[' | ' ' => pattern.extend(['\\', letter]),
            // No pattern can hold a line break.
            '\n' | '\r' => pattern.push('?'),
            _ => pattern.push(letter),
        }
    }
    pattern
}
