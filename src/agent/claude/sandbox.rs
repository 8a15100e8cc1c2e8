//! Claude Code's sandbox. On Linux it protects a missing file by creating an empty placeholder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::agent::{Harness, Invocation, tool_caches};
use crate::error::failure;
use crate::sys::git::{Git, paths::RepoPaths};
use crate::sys::{env, files, text};

const ENV_FILE: &str = "CLAUDE_ENV_FILE";
const PLACEHOLDERS: [&str; 12] = [
    ".bash_profile",
    ".bashrc",
    ".claude",
    ".gitconfig",
    ".gitmodules",
    ".idea",
    ".mcp.json",
    ".profile",
    ".ripgreprc",
    ".vscode",
    ".zprofile",
    ".zshrc",
];

pub fn settings() -> Value {
    json!({
        "enabled": true,
        "autoAllowBashIfSandboxed": true,
        "allowUnsandboxedCommands": false,
        "failIfUnavailable": true,
        // Claude Code opens only a directory of its own, and many tests do not ask `TMPDIR` for it.
        "filesystem": {"allowWrite": temporary_dirs()},
        // For macOS. On Linux each command has a loopback of its own.
        "network": {"allowLocalBinding": true},
    })
}

/// Returns the directories that Codex's sandbox opens too, with links resolved as macOS needs.
fn temporary_dirs() -> BTreeSet<String> {
    let dirs = [PathBuf::from("/tmp"), std::env::temp_dir()];
    dirs.iter().filter_map(|dir| dir.canonicalize().ok()?.into_os_string().into_string().ok()).collect()
}

/// Sets the caches' variables in the file that Claude Code runs before each Bash command, and nowhere else.
pub fn move_caches(invocation: &mut Invocation, harness: &Harness) -> Result<()> {
    let mut script = String::new();
    for (variable, value) in tool_caches::prepare(harness)? {
        script += &format!("export {variable}={}\n", text::quoted(&value));
    }
    let own = env::get(ENV_FILE).and_then(|file| files::read_text(Path::new(&file)).ok()?);
    let file = harness.private_dir.join("claude-env.sh");
    files::write_private(&file, script + &own.unwrap_or_default())?;
    invocation.set(ENV_FILE, file.to_string_lossy());
    Ok(())
}

pub fn require() -> Result<()> {
    let needed: &[&str] = if cfg!(target_os = "linux") { &["bwrap", "socat"] } else { &[] };
    let Some(missing) = needed.iter().find(|program| which::which(program).is_err()) else { return Ok(()) };
    Err(failure(
        format!(
            "with the permissions `auto`, the default for unsupervised tasks, claude uses its own sandbox, which needs `{missing}`"
        ),
        "install the packages bubblewrap and socat, or change `permissions` in .crank/config.toml",
    ))
}

/// Adds the placeholders to the user's ignore rules for the agent's git. `git add -A` would fail on them.
pub fn hide_placeholders(invocation: &mut Invocation, harness: &Harness) -> Result<()> {
    let mut rules = Git::at(harness.worktree).user_ignore_rules()?;
    rules.extend(PLACEHOLDERS.map(|name| format!("\n/{name}")));
    let file = harness.private_dir.join("claude-ignore");
    files::write(&file, rules + "\n")?;
    let index: usize = env::get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    invocation.set(format!("GIT_CONFIG_KEY_{index}"), "core.excludesFile");
    invocation.set(format!("GIT_CONFIG_VALUE_{index}"), file.to_string_lossy());
    invocation.set("GIT_CONFIG_COUNT", (index + 1).to_string());
    Ok(())
}

fn is_placeholder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() == 0 && it.permissions().readonly())
}

/// Removes the placeholders left by a SIGKILL. They would be committed, and one locks the git config.
pub fn remove_placeholders(worktree: &Path) -> Result<()> {
    let in_worktree = PLACEHOLDERS.iter().flat_map(|name| {
        let walk = walkdir::WalkDir::new(worktree.join(name)).follow_root_links(false).max_depth(1);
        walk.into_iter().flatten().map(walkdir::DirEntry::into_path)
    });
    let config_lock = RepoPaths::at(worktree).map(|git| git.common_dir.join("config.lock"));
    for path in in_worktree.chain(config_lock).filter(|path| is_placeholder(path)) {
        files::remove(&path)?;
    }
    Ok(())
}
