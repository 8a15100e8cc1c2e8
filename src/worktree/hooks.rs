//! Runs the repository's git hooks in a worktree as they run in the main checkout.
//!
//! In a linked worktree, git gives a hook `GIT_DIR` and an absolute `GIT_INDEX_FILE`. A hook whose tests run
//! `git init` or `git commit` in a scratch directory would then change the shared repository. So git is pointed at
//! wrappers that drop those variables.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::copy;
use crate::runner::RunContext;
use crate::runner::sidecar::{self, GIT_SETTINGS_VARIABLE, Setting};
use crate::sys::git::{Git, paths::RepoPaths};
use crate::sys::{env, files, text};
use crate::words;

/// Internal: the file into which a wrapper writes the name of the hook that has refused.
const REFUSAL_VARIABLE: &str = "CRANK_HOOK_REFUSAL";
/// It takes the place of `.git`, which in a worktree is a file, so that `hooks/../..` is the worktree.
const STAND_IN: &str = ".crank-git";
const MAX_SCRIPT_BYTES: u64 = 256 * 1024;

words! {
    /// The hooks that can refuse a commit.
    CommitHook, "hook" {
        PreCommit = "pre-commit",
        PrepareCommitMsg = "prepare-commit-msg",
        CommitMsg = "commit-msg",
    }
}

/// The error of a commit that a hook has refused, as opposed to one that git could not make.
#[derive(Debug)]
pub struct Refusal {
    pub hook: CommitHook,
    pub explanation: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.explanation)
    }
}

impl std::error::Error for Refusal {}

/// Returns the directory of the hooks as git has it: absolute, or relative to the top of each checkout.
pub fn configured_dir(ctx: &RunContext) -> Result<PathBuf> {
    if let Some(dir) = ctx.hooks_dir.get() {
        return Ok(dir.clone());
    }
    let configured = ctx.repo_git().run_optional(&["config", "--type=path", "core.hooksPath"])?;
    let dir = configured.map_or_else(|| ctx.project.paths.common_dir.join("hooks"), PathBuf::from);
    Ok(ctx.hooks_dir.get_or_init(|| dir).clone())
}

/// Returns the names of the hooks in a directory, without samples and helpers.
pub(super) fn names_in(dir: &Path) -> Vec<String> {
    let mut names = files::names_in(dir).unwrap_or_default();
    names.retain(|name| name.contains('-') && !name.contains('.') && files::is_executable(&dir.join(name)));
    names
}

fn wrapper(hook: &Path, name: &str, index: &Path, settings: &str) -> String {
    let [hook, index] = [hook, index].map(|path| text::quoted(&path.to_string_lossy()));
    let start = format!(
        "#!/bin/sh\nrefusal=${REFUSAL_VARIABLE}\n\
         unset GIT_DIR GIT_WORK_TREE {REFUSAL_VARIABLE} {}\n\
         export {GIT_SETTINGS_VARIABLE}={}\n\
         [ \"$GIT_INDEX_FILE\" != {index} ] || unset GIT_INDEX_FILE\n",
        env::TMUX_VARIABLES.join(" "),
        text::quoted(settings)
    );
    if name.parse::<CommitHook>().is_err() {
        return format!("{start}exec {hook} \"$@\"\n");
    }
    // A hook that a signal has killed has not refused, and git must see it as killed.
    format!(
        "{start}{hook} \"$@\" && exit\nstatus=$?\n\
         case $status in 137 | 143) kill -$((status - 128)) $$ ;; esac\n\
         [ -z \"$refusal\" ] || echo {name} > \"$refusal\"\nexit $status\n"
    )
}

fn text_of(hook: &Path) -> String {
    String::from_utf8_lossy(&files::read_up_to(hook, MAX_SCRIPT_BYTES).unwrap_or_default()).into_owned()
}

/// Returns the worktree's own copy of a directory of hooks. A hook may find the top of the checkout from its own
/// path, and would then examine and format the user's files.
fn in_worktree(ctx: &RunContext, dir: &Path) -> Result<PathBuf> {
    let map = ctx.path_map()?;
    if let Some(mapped) = map.path(dir) {
        return Ok(mapped);
    }
    let target_of = |name: &String| map.path(&dir.join(name).canonicalize().ok()?);
    let leads_home = |name: &String| target_of(name).is_some() || text_of(&dir.join(name)).contains("../..");
    if *dir != map.from.join(".git/hooks") || !names_in(dir).iter().any(leads_home) {
        return Ok(dir.to_owned());
    }
    let copy = map.to.join(STAND_IN).join("hooks");
    // It is made again each time, since an agent can write there.
    files::remove_any(&map.to.join(STAND_IN))?;
    files::write(&copy.with_file_name(".gitignore"), "*\n")?;
    files::make_dir(&copy)?;
    for name in files::names_in(dir)? {
        match target_of(&name).filter(|target| target.exists()) {
            Some(target) => files::symlink(&target, &copy.join(&name))?,
            None if dir.join(&name).is_file() => {
                files::copy_with_time(&dir.join(&name), &copy.join(&name), std::time::SystemTime::now())?
            }
            None => files::symlink(&dir.join(&name), &copy.join(&name))?,
        }
    }
    Ok(copy)
}

/// Whether the `pre-commit` hook may use git's stash, which all worktrees share.
pub(super) fn may_stash(ctx: &RunContext) -> Result<bool> {
    let dir = ctx.project.home.join(configured_dir(ctx)?);
    // husky keeps the script one level up.
    let scripts =
        [dir.join("pre-commit"), dir.with_file_name("pre-commit"), ctx.worktree()?.path.join("package.json")];
    Ok(scripts
        .iter()
        .map(|path| text_of(path))
        .any(|text| ["git stash", "lint-staged", "lefthook"].iter().any(|it| text.contains(it))))
}

/// Brings the worktree's wrappers up to date, and returns whether there are any hooks.
pub fn wrap(ctx: &RunContext) -> Result<bool> {
    let worktree = &ctx.worktree()?.path;
    let configured = configured_dir(ctx)?;
    let wrappers = sidecar::dir(worktree).join("hooks");
    // A hook that the worktree lacks, since it is not committed, guards the user's commits all the same.
    let at_home = ctx.project.home.join(&configured);
    let dirs = [in_worktree(ctx, &at_home)?, at_home];
    let mut wanted: Vec<String> = Vec::new();
    for dir in &dirs {
        for name in names_in(dir) {
            if wanted.contains(&name) {
                continue;
            }
            let git_dir = RepoPaths::at(worktree).context("the worktree is gone")?.git_dir;
            let text = wrapper(
                &dir.join(&name),
                &name,
                &git_dir.join("index"),
                &sidecar::settings_in_hooks(worktree),
            );
            if files::read_text(&wrappers.join(&name))?.as_ref() != Some(&text) {
                files::write_script(&wrappers.join(&name), &text)?;
            }
            wanted.push(name);
        }
    }
    for name in files::names_in(&wrappers)?.iter().filter(|name| !wanted.contains(name)) {
        files::remove(&wrappers.join(name))?;
    }
    Setting::HooksPath.set(worktree, (!wanted.is_empty()).then_some(&wrappers))?;
    Ok(!wanted.is_empty())
}

/// Copies what git ignores in a hooks directory inside the checkout, such as husky's `.husky/_`.
pub(super) fn copy_ignored(ctx: &RunContext) -> Result<()> {
    let home = &ctx.project.home;
    let dir = configured_dir(ctx)?;
    let dir = dir.strip_prefix(home).map_or(dir.clone(), Path::to_owned);
    let is_inside = dir.is_relative() && !dir.starts_with("..") && !dir.starts_with(".git");
    if !is_inside || dir == Path::new(".") || dir == Path::new("") || !home.join(&dir).is_dir() {
        return Ok(());
    }
    let mut ignored = ctx.repo_git().ignored_in(&dir)?;
    // git names the topmost directory that is ignored, which may be all of `node_modules`.
    for path in ignored.iter_mut().filter(|path| dir.starts_with(path)) {
        path.clone_from(&dir);
    }
    copy::copy_paths(&ctx.path_map()?, &ignored)
}

fn refusal_path(worktree: &Path) -> PathBuf {
    sidecar::dir(worktree).join("refusal")
}

/// Returns git in the worktree for a command that runs hooks, and whether there are any.
pub fn git(ctx: &mut RunContext) -> Result<(Git<'static>, bool)> {
    if !wrap(ctx)? {
        return Ok((ctx.git()?, false));
    }
    let mut changes = ctx.script_environment()?.changes;
    let refusal = refusal_path(&ctx.worktree()?.path);
    files::remove(&refusal)?;
    changes.set(REFUSAL_VARIABLE, refusal);
    changes.extend(sidecar::git_env(&ctx.worktree()?.path));
    Ok((ctx.git()?.with_env(changes), true))
}

/// Returns the hook that has refused the last command of [`git`], if one has.
pub(super) fn refuser(worktree: &Path) -> Option<CommitHook> {
    files::read_text(&refusal_path(worktree)).ok()??.trim().parse().ok()
}
