//! `crank undo`: one commit on the base that takes back what a task landed.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::base::{self, CommitRange, Move};
use crate::alert::Cause;
use crate::error::{failure, refused};
use crate::project::Project;
use crate::queue::{Board, Phase, control, recover};
use crate::run::WorktreeState;
use crate::steps::land::MAX_ROUNDS;
use crate::store::{LockName, events::Kind};
use crate::sys::git::{self, Blob, Git, TransientError};
use crate::sys::{console, crash, files, lock::Lock, process::Limit, text, waker::Waker};
use crate::task::{self, Document, Folder, Status};
use crate::worktree::{commit::TASK_TRAILER, journal, rescue::RUN_TRAILER};

const UNDO_TRAILER: &str = "Crank-Undo";
pub const UNFINISHED_ALERT: &str = "undo";

#[derive(Debug)]
pub struct Undone {
    pub base: String,
    /// The task's commit, as it stands on the base now.
    pub reverted: String,
    /// `None` where nothing of the task's change was left to take back.
    pub commit: Option<String>,
    /// The tasks that depend on it, at any remove, and are closed or have begun.
    pub dependants: Vec<String>,
}

/// Written before the base moves, so that the task is reopened even if this process dies.
#[derive(Serialize, Deserialize)]
struct Intent {
    task_id: String,
    base: String,
    commit: String,
}

fn intent_path(project: &Project) -> PathBuf {
    journal::intent_path(project, "undo")
}

pub fn is_unfinished(project: &Project) -> bool {
    intent_path(project).exists()
}

pub fn undo(project: &Project, id: &str, waker: &mut Waker) -> Result<Undone> {
    let config = project.config()?;
    // Where the config names none, the branch that is checked out just now need not be the base.
    let base = config.base.clone().or(project.store.repo_info()?.base);
    let base = base.map_or_else(|| project.base(&config), Ok)?;
    project.git().require_identity()?;
    recover::all(project)?;
    require_no_run(project, id)?;
    let _landing = take_landing_lock(project, waker)?;
    let limit = Limit { time: config.limits.check.0, give_up: &|| waker.told_to_quit() };
    let git = project.git().marked(format!("undo.{}/git", text::random_name(8))).within(limit);
    let dependants = dependants_built_on(&require_no_run(project, id)?, id);
    TransientError::retry(|| base::settle(project, &git))?;
    for _ in 0..MAX_ROUNDS {
        let tip = project.require_base(&base)?;
        let reverted = landed_commit(project, &git, id, &base, &tip)?;
        let tree = reverted_tree(project, &git, id, &base, &reverted, &tip)?;
        let commit = if tree == git.tree_of(&tip)? {
            reopen(project, id, "nothing was left to revert")?;
            None
        } else {
            let commit = git.commit_like_revert(&tree, &tip, &message(&git, id, &reverted)?)?;
            match move_base(
                project,
                &git,
                Intent { task_id: id.to_owned(), base: base.clone(), commit },
                &tip,
            )? {
                None => continue,
                commit => commit,
            }
        };
        return Ok(Undone { base, reverted, commit, dependants });
    }
    Err(refused(format!("cannot undo {id}: `{base}` keeps moving"), "try again"))
}

fn require_no_run<'p>(project: &'p Project, id: &str) -> Result<Board<'p>> {
    let board = Board::load(project)?;
    if board.runs.of(id).is_some() || board.runs.damage_of(id).is_some() {
        return Err(control::wrong_phase(id, board.require(id)?, "undo"));
    }
    Ok(board)
}

fn take_landing_lock(project: &Project, waker: &mut Waker) -> Result<Lock> {
    project.store.create()?;
    let path = project.store.lock_path(LockName::Landing);
    if let Some(lock) = Lock::try_take(&path)? {
        return Ok(lock);
    }
    console::say("waiting for a landing to end");
    waker.take_lock(&path, Waker::told_to_quit)?.ok_or_else(|| failure("interrupted; nothing was undone", ""))
}

fn dependants_built_on(board: &Board, id: &str) -> Vec<String> {
    let mut found = vec![id.to_owned()];
    let mut next = 0;
    while let Some(parent) = found.get(next).cloned() {
        for task in board.list.tasks.iter().filter(|task| task.depends_on.contains(&parent)) {
            let is_built = board.phase_of(task) == Phase::Closed || board.runs.of(&task.id).is_some();
            if is_built && !found.contains(&task.id) {
                found.push(task.id.clone());
            }
        }
        next += 1;
    }
    found.split_off(1)
}

/// The task's latest commit on the base. By its trailer, since the user may have rebased the base.
fn landed_commit(project: &Project, git: &Git, id: &str, base: &str, tip: &str) -> Result<String> {
    let [landed, undone] =
        [TASK_TRAILER, UNDO_TRAILER].map(|key| format!("{key}: {}", text::sanitize_line(id)));
    for (commit, message) in git.log_grep(&[&landed, &undone], &[tip])? {
        let says = |trailer: &str| message.lines().any(|line| line == trailer.trim_end());
        let short = git::short(&commit);
        if says(&undone) {
            let hint = format!("`crank why {id}` says what can be done");
            return Err(refused(format!("{id} is undone already, by {short}"), hint));
        } else if !says(&landed) {
            continue;
        } else if message.lines().filter(|line| line.starts_with(&format!("{RUN_TRAILER}: "))).count() > 1 {
            let message = format!("cannot undo {id} alone: {short} holds other tasks' work too");
            return Err(refused(message, "take its change out by hand"));
        }
        return Ok(commit);
    }
    // A hook may have taken the trailers out.
    let run =
        project.store.ledger_entry(id).landed_run.and_then(|run| project.store.finished_run(&run).ok()?);
    if let Some(commit) = run.and_then(|run| run.landed?.commit)
        && git.contains(tip, &commit)?
    {
        return Ok(commit);
    }
    project.tasks.require(id)?;
    Err(refused(
        format!("cannot undo {id}: `{base}` has no commit of it"),
        format!("`crank why {id}` says where it stands"),
    ))
}

/// The base without `commit`'s change, and with the task's file reopened if that can be part of the commit.
fn reverted_tree(
    project: &Project,
    git: &Git,
    id: &str,
    base: &str,
    commit: &str,
    tip: &str,
) -> Result<String> {
    let own_file = Folder::path_in_git(id);
    let before = git.tree_with(
        &git.tree_of(&format!("{commit}^"))?,
        &own_file,
        git.blob_at(commit, &own_file)?.as_ref(),
    )?;
    let merge = git.merge(tip, &git.commit_tree(&before, &[commit], "Revert")?)?;
    if !merge.conflicts.is_empty() {
        return Err(refused(
            format!(
                "cannot undo {id}: later commits have changed the same lines of {}",
                text::abbreviate_list(&merge.conflicts)
            ),
            format!("undo the later tasks first, or run `git revert {}` and resolve it", git::short(commit)),
        ));
    }
    let Some(blob) = git.blob_at(tip, &own_file)?.filter(|blob| blob.mode.starts_with("100")) else {
        return Ok(merge.tree);
    };
    let committed = git.read_blob(&blob, &own_file)?;
    let is_modified = git.current_branch()?.as_deref() == Some(base)
        && files::read(&project.tasks.path(id))?.as_ref() != Some(&committed);
    let Some(reopened) = needing_a_person(&committed).filter(|_| !is_modified) else { return Ok(merge.tree) };
    git.tree_with(&merge.tree, &own_file, Some(&Blob { id: git.write_blob(&reopened, &own_file)?, ..blob }))
}

fn needing_a_person(text: &[u8]) -> Option<Vec<u8>> {
    let mut document = Document::decode(text).ok()?;
    document.set_status(Status::NeedsHuman).ok()?;
    Some(document.encode()).filter(|text| task::parse("", text).is_ok())
}

fn message(git: &Git, id: &str, commit: &str) -> Result<String> {
    let subject = git.run(&["log", "-1", "--no-show-signature", "--format=%s", commit])?;
    Ok(format!(
        "Revert \"{subject}\"\n\nThis reverts commit {commit}.\n\n{UNDO_TRAILER}: {}\n",
        text::sanitize_line(id)
    ))
}

/// Gives the commit once it is on the base; `None` if the base has moved on meanwhile.
fn move_base(project: &Project, git: &Git, intent: Intent, tip: &str) -> Result<Option<String>> {
    files::write_json(&intent_path(project), &intent)?;
    let moved = TransientError::retry(|| {
        base::advance(project, git, &intent.base, &CommitRange::between(git, tip, &intent.commit)?)
    });
    crash::point("undo");
    let is_done = finish(project)?;
    match moved {
        _ if is_done => Ok(Some(intent.commit)),
        Ok(Move::Blocked(obstacle)) => {
            Err(refused(format!("cannot undo {}: {obstacle}", intent.task_id), "mend that, then try again"))
        }
        moved => moved.map(|_| None),
    }
}

/// Reopens the task of an undo whose commit has reached the base. The caller holds the landing lock.
pub fn finish(project: &Project) -> Result<bool> {
    let (git, mut is_done) = (project.git(), false);
    if let Ok(Some(Intent { task_id, base, commit })) = files::read_json(&intent_path(project)) {
        is_done = git.contains(&project.require_base(&base)?, &commit)?;
        // A person may have started it again since this undo was cut short.
        if is_done && require_no_run(project, &task_id).is_ok() {
            reopen(project, &task_id, &format!("reverted on `{base}` by {}", git::short(&commit)))?;
        }
    }
    if files::remove(&intent_path(project))? {
        let _ = project.clear_alert(Cause::Other(UNFINISHED_ALERT));
    }
    Ok(is_done)
}

fn reopen(project: &Project, id: &str, note: &str) -> Result<()> {
    // A file that is gone or broken cannot be picked up again either.
    if project.tasks.read(id).is_some_and(|task| task.is_ok()) {
        control::set_status(project, id, Status::NeedsHuman)?;
    }
    let _queue = project.store.lock(LockName::Queue)?;
    project.store.update_ledger(id, |entry| {
        entry.closed_texts.clear();
        entry.undone_runs.extend(entry.landed_run.clone());
        entry.undone_runs.dedup();
        // A worktree that could not be removed still holds the work that was just taken back.
        if let Some(workspace) = entry.worktree.as_mut().filter(|it| it.state != WorktreeState::Saved) {
            workspace.state = WorktreeState::Discard;
        }
    })?;
    let run = project.store.ledger_entry(id).landed_run;
    project.store.log_task_event(Kind::Undone, id, run, note);
    Ok(())
}
