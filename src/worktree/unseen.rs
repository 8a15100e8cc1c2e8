//! Work that git does not see: files that an agent wrote where git ignores them, and edits behind an index bit.
//!
//! It would not land, so it is saved and named, and kept out of the check's way.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::tool_output::{files_in, is_installation, is_output};
use super::{byproducts, kept, sparse};
use crate::config::Config;
use crate::run::{Role, StartReason, Step, Unseen};
use crate::runner::{RunContext, sidecar};
use crate::sys::git::Git;
use crate::sys::{clock::Time, crash, files, text};

const MAX_NEVER_STAGED: usize = 200;

/// What git ignored when an attempt began, with each entry's time.
#[derive(Serialize, Deserialize)]
struct Before {
    head: Option<String>,
    ignored: BTreeMap<String, Option<Time>>,
}

/// It lies beside the worktree, and so passes to a retry.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// Set from the start of an attempt until its work has been collected.
    before: Option<Before>,
    /// A tool's output is among these, since a build's stamp must go aside with its products.
    new: Vec<String>,
    /// Ignored files that were there already, such as a copied `.env`. The check needs some version of these.
    edited: Vec<String>,
    flagged: Vec<String>,
}

fn dir(worktree: &Path) -> PathBuf {
    sidecar::dir(worktree).join("unseen")
}

impl Record {
    fn load(worktree: &Path) -> Record {
        files::read_json(&dir(worktree).join("record.json")).ok().flatten().unwrap_or_default()
    }

    fn save(&self, worktree: &Path) -> Result<()> {
        files::write_json(&dir(worktree).join("record.json"), self)
    }

    fn hidden_from_check(&self) -> impl Iterator<Item = &String> {
        self.new.iter().chain(&self.flagged)
    }
}

/// Whether nothing but git has written to the worktree yet.
fn is_pristine(ctx: &RunContext, has_hooks: bool) -> Result<bool> {
    let Config { setup, services, copy, .. } = ctx.config;
    let runs_nothing =
        setup.is_none() && services.is_none() && copy.is_empty() && ctx.task.accept.is_none() && !has_hooks;
    Ok(runs_nothing
        && !ctx.worktree()?.warm
        && matches!(ctx.run.step(), Step::Start { reason: StartReason::First }))
}

/// Notes what git ignores before an attempt, unless an earlier one has yet to be collected.
pub fn remember(ctx: &RunContext, has_hooks: bool) -> Result<()> {
    let git = ctx.git()?;
    let mut record = Record::load(git.dir());
    if record.before.is_some() {
        return Ok(());
    }
    // In a new worktree, `git status` reads every file again, and would hold the agent up.
    let (head, ignored) = match &ctx.worktree()?.fork {
        Some(fork) if is_pristine(ctx, has_hooks)? => (Some(fork.clone()), Vec::new()),
        _ => git.status_with_ignored().map(|status| (status.head, status.ignored))?,
    };
    let ignored = ignored.into_iter().map(|path| (path.clone(), files::modified(&git.dir().join(path))));
    record.before = Some(Before { head, ignored: ignored.collect() });
    record.save(git.dir())
}

/// Returns the tracked files that differ from HEAD behind an index bit.
fn flagged_edits(git: &Git) -> Result<Vec<String>> {
    let [assumed, mut skipped] = git.flagged()?;
    if sparse::has_patterns(git.dir()) {
        skipped.retain(|path| git.dir().join(path).exists());
    }
    let ours = byproducts::tracked(git.dir());
    let flagged: Vec<String> =
        assumed.into_iter().chain(skipped).filter(|path| !ours.contains(path)).collect();
    if flagged.is_empty() { Ok(flagged) } else { git.changed_paths("HEAD", &git.snapshot_of(&flagged)?) }
}

/// Returns the files under these `ignored` entries that an agent has made, and those that it has edited.
fn written_among(
    ctx: &RunContext,
    ignored: &[String],
    before: &Before,
    record: &Record,
) -> Result<(Vec<String>, Vec<String>)> {
    let worktree = &ctx.worktree()?.path;
    let (mut new, mut edited) = (Vec::new(), Vec::new());
    for entry in ignored {
        if is_installation(entry) || kept::is_kept(&ctx.config.keep, entry.trim_end_matches('/')) {
            continue;
        }
        let was_work = record.new.iter().any(|path| Path::new(path).starts_with(entry));
        if let Some(time) = before.ignored.get(entry).filter(|_| !was_work) {
            let is_edited = record.edited.contains(entry) || *time != files::modified(&worktree.join(entry));
            if is_edited && !entry.ends_with('/') && !is_output(entry) {
                edited.extend(files_in(worktree, entry).unwrap_or_default());
            }
        } else if let Some(files) = files_in(worktree, entry) {
            new.extend(files);
        } else if !is_output(entry) {
            ctx.run.log(&format!("git ignores {entry}, which looks like build output, so it is not saved"));
        }
    }
    Ok((new, edited))
}

/// Finds what the last attempt has written where git does not see it. What a reviewer has written is deleted.
pub fn collect(ctx: &mut RunContext) -> Result<()> {
    let git = ctx.git()?;
    let worktree = git.dir();
    let mut record = Record::load(worktree);
    let Some(before) = record.before.take() else { return Ok(()) };
    let role = ctx.run.attempts.last().map_or(Role::Author, |attempt| attempt.role);
    byproducts::reveal_edits(&git)?;
    // That may have changed the worktree's git settings.
    let status = ctx.git()?.status_with_ignored()?;
    let (mut new, edited) = written_among(ctx, &status.ignored, &before, &record)?;
    let flagged = flagged_edits(&git)?;
    if role == Role::Review {
        new.retain(|path| !record.new.contains(path));
        undo_review(ctx, &new, &flagged)?;
        return record.save(worktree);
    }
    (record.new, record.edited, record.flagged) = (new, edited, flagged);
    // The tree may be the same, and must now prove itself without them.
    if std::mem::take(&mut ctx.run.evidence.unseen.is_needed) {
        ctx.run.checked_trees.clear();
    }
    // An agent that leaves all commits to crank has left nothing out.
    if role == Role::Author
        && (status.head != before.head || status.uncommitted.iter().any(|it| it.is_staged))
    {
        let untracked = status.uncommitted.into_iter().filter(|it| !it.is_tracked).map(|it| it.path);
        let never_staged = &mut ctx.run.evidence.never_staged;
        never_staged.extend(untracked.take(MAX_NEVER_STAGED));
        never_staged.sort();
        never_staged.dedup();
    }
    save_and_name(ctx, &record)
}

/// Deletes a reviewer's `new` files and its `flagged` edits, and restores the author's as they were saved.
fn undo_review(ctx: &RunContext, new: &[String], flagged: &[String]) -> Result<()> {
    let git = ctx.git()?;
    new.iter().try_for_each(|path| files::remove_any(&git.dir().join(path)))?;
    git.restore_flagged_files(flagged)?;
    let Unseen { ignored, flagged, .. } = &ctx.run.evidence.unseen;
    restore_saved(ctx, &[&ignored[..], flagged].concat())
}

/// Brings back the edits behind an index bit, which checking out another commit has overwritten.
pub fn restore_flagged(ctx: &RunContext) -> Result<()> {
    restore_saved(ctx, &ctx.run.evidence.unseen.flagged)
}

fn restore_saved(ctx: &RunContext, paths: &[String]) -> Result<()> {
    let source = format!("--source={}", ctx.run.evidence.unseen.saved);
    let restore = [
        "--literal-pathspecs",
        "restore",
        &source,
        "--ignore-skip-worktree-bits",
        "--pathspec-from-file=-",
        "--pathspec-file-nul",
    ];
    ctx.git()?.run_on_paths(&restore, paths)
}

/// Records that the check passes only with the unseen work. Even what looked like output is then saved and named.
pub fn mark_needed(ctx: &mut RunContext) -> Result<()> {
    ctx.run.evidence.unseen.is_needed = true;
    save_and_name(ctx, &Record::load(&ctx.worktree()?.path))
}

fn save_and_name(ctx: &mut RunContext, record: &Record) -> Result<()> {
    let git = ctx.git()?;
    let saved = format!("{}unseen", ctx.run.id.rescue_prefix());
    let (output, work): (Vec<_>, Vec<_>) = record.new.iter().cloned().partition(|path| is_output(path));
    let only_output_is_needed =
        ctx.run.evidence.unseen.is_needed && work.is_empty() && record.flagged.is_empty();
    let ignored = [if only_output_is_needed { output } else { work }, record.edited.clone()].concat();
    let all = [&ignored[..], &record.flagged].concat();
    let earlier = &ctx.run.evidence.unseen;
    if !all.is_empty() {
        git.set_ref(
            &saved,
            &git.commit_tree(&git.snapshot_of(&all)?, &["HEAD"], "Work that git does not see")?,
        )?;
        ctx.run.log(&format!(
            "git does not see the work in {}; it is saved in {saved}",
            text::abbreviate_list(&all)
        ));
    } else if !earlier.ignored.is_empty() || !earlier.flagged.is_empty() {
        git.run(&["update-ref", "-d", &saved])?;
    }
    ctx.run.evidence.unseen =
        Unseen { ignored, flagged: record.flagged.clone(), saved, is_needed: earlier.is_needed };
    ctx.run.save()?;
    record.save(git.dir())
}

fn aside(worktree: &Path) -> PathBuf {
    dir(worktree).join("aside")
}

/// Whether there is any unseen work that a check would go without.
pub fn exists(ctx: &RunContext) -> Result<bool> {
    Ok(Record::load(&ctx.worktree()?.path).hidden_from_check().next().is_some())
}

/// Moves the unseen work out of the worktree until [`put_back`], and returns whether there is any.
pub fn hide(ctx: &RunContext) -> Result<bool> {
    let git = ctx.git()?;
    let mut record = Record::load(git.dir());
    for path in record.hidden_from_check().filter(|path| git.dir().join(path).symlink_metadata().is_ok()) {
        files::rename(&git.dir().join(path), &aside(git.dir()).join(path))?;
    }
    let is_any = record.hidden_from_check().next().is_some();
    // A merge may have deleted one.
    record.flagged.retain(|path| git.blob_at("HEAD", path).is_ok_and(|blob| blob.is_some()));
    git.restore_flagged_files(&record.flagged)?;
    if is_any {
        crash::point("unseen");
    }
    Ok(is_any)
}

/// Undoes [`hide`]. A file that a check has made again, and that it `has_passed` with, was never work and is forgotten.
pub fn put_back(ctx: &mut RunContext, has_passed: bool) -> Result<()> {
    let worktree = ctx.worktree()?.path.clone();
    let aside = aside(&worktree);
    if !aside.exists() {
        return Ok(());
    }
    let mut record = Record::load(&worktree);
    let exists = |dir: &Path, path: &String| dir.join(path).symlink_metadata().is_ok();
    let count = record.new.len();
    record.new.retain(|path| !(has_passed && exists(&aside, path) && exists(&worktree, path)));
    for path in record.hidden_from_check().filter(|path| exists(&aside, path)) {
        files::remove_any(&worktree.join(path))?;
        files::rename(&aside.join(path), &worktree.join(path))?;
    }
    if record.new.len() < count {
        save_and_name(ctx, &record)?;
    }
    files::remove_tree(&aside)
}

/// Forgets an earlier task's.
pub(super) fn forget(worktree: &Path) -> Result<()> {
    files::remove_tree(&dir(worktree))
}
