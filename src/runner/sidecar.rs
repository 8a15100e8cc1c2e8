//! The directory beside a worktree, for what crank knows about it and what it tells git there.
//!
//! It goes with the worktree. Its contents get executed, so it is not in the git directory, where an agent can write.

use std::path::{Path, PathBuf};

use anyhow::Result;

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
    let mut changes = env::Changes::default();
    let mut included = [Setting::HooksPath, Setting::ExcludesFile].map(|it| it.file(worktree)).to_vec();
    included.retain(|file| file.exists());
    if included.is_empty() {
        return changes;
    }
    let Some(paths) = RepoPaths::at(worktree) else { return changes };
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let key = quoted(&format!("includeIf.gitdir:{}.path", literal_pattern(&paths.git_dir.to_string_lossy())));
    let mut settings = Vec::from_iter(env::get(GIT_SETTINGS_VARIABLE));
    settings.extend(included.iter().map(|file| format!("{key}={}", quoted(&file.to_string_lossy()))));
    changes.set(GIT_SETTINGS_VARIABLE, settings.join(" "));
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
