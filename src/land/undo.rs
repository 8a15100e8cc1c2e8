//! `crank undo`: one commit on the base that reverts what a task landed.

use anyhow::Result;

use super::base::{self, Move};
use super::undo_intent::{self, Intent};
use super::{lock::LandingLock, shared_base, task_file};
use crate::error::{failure, refused};
use crate::project::Project;
use crate::queue::{Board, Phase, TeamView, dropped, recover};
use crate::remote::Remote;
use crate::run::{Run, trailers};
use crate::sys::git::{self, Blob, Git, TransientError};
use crate::sys::{console, crash, files, process::Limit, text, waker::Waker};
use crate::task::{self, Document, Folder, Status};
use crate::worktree::fast_forward::CommitRange;

#[derive(Debug)]
pub struct Undone {
    pub base: String,
    /// The task's commit, as it is on the base now.
    pub reverted: String,
    /// `None` where nothing of the task's change was left to revert.
    pub commit: Option<String>,
    /// The tasks that depend on it, directly or not, and are closed or have begun.
    pub dependants: Vec<String>,
}

pub fn undo(project: &Project, id: &str, waker: &mut Waker) -> Result<Undone> {
    let config = project.config()?;
    // Where the config names none, the branch that is checked out just now need not be the base.
    let base = match project.store.repo_info()?.base {
        Some(recorded) if config.base.is_none() => recorded,
        _ => project.base(&config)?,
    };
    project.git().require_identity()?;
    recover::all(project)?;
    require_no_run(project, id)?;
    let git =
        project.git().marked(format!("undo.{}/git", text::random_name(8))).within(config.limits.check.0);
    Remote::configure(project, &config)?;
    let landing = take_landing_lock(project, &git, waker)?;
    let give_up = || waker.should_quit();
    if Remote::refresh(project)? {
        shared_base::follow(&landing, project, &git, &give_up);
    }
    let git = git.within(Limit { time: config.limits.check.0, give_up: &give_up });
    let dependants = dependants_built_on(&require_no_run(project, id)?, id);
    for _ in 0..base::MAX_ROUNDS {
        let tip = project.require_base(&base)?;
        let reverted = landed_commit(project, &git, id, &base, &tip)?;
        let tree = reverted_tree(project, &git, id, &base, &reverted, &tip)?;
        if tree == git.tree_of(&tip)? {
            undo_intent::reopen(project, id, "nothing was left to revert")?;
            return Ok(Undone { base, reverted, commit: None, dependants });
        }
        let commit = git.commit_like_revert(&tree, &tip, messages(&git, id, &reverted)?)?;
        let intent = Intent { task_id: id.to_owned(), base: base.clone(), commit };
        if move_base(&landing, project, &git, &intent, &tip, waker)? {
            return Ok(Undone { base, reverted, commit: Some(intent.commit), dependants });
        }
    }
    Err(refused(format!("cannot undo {id}: `{base}` keeps getting new commits"), "try again"))
}

fn require_no_run<'p>(project: &'p Project, id: &str) -> Result<Board<'p>> {
    let board = Board::load(project)?;
    if board.runs.has(id) {
        return Err(board.refusal(id, "undo"));
    }
    Ok(board)
}

fn take_landing_lock(project: &Project, git: &Git, waker: &mut Waker) -> Result<LandingLock> {
    if let Some(lock) = LandingLock::try_take(project, git)? {
        return Ok(lock);
    }
    console::say("waiting for a landing to finish");
    let lock = LandingLock::take(project, git, waker, Waker::should_quit)?;
    lock.ok_or_else(|| failure("interrupted; nothing was undone", ""))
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

/// Finds the task's latest commit on the base by its trailer, since the user may have rebased the base.
fn landed_commit(project: &Project, git: &Git, id: &str, base: &str, tip: &str) -> Result<String> {
    let [landed, undone] =
        [trailers::TASK, trailers::UNDO].map(|key| format!("{key}: {}", text::sanitize_line(id)));
    for (commit, message) in git.log_grep(&[&landed, &undone], &[tip])? {
        let says = |key| trailers::values(&message, key).contains(&text::sanitize_line(id).trim());
        let short = git::short(&commit);
        if says(trailers::UNDO) {
            let hint = format!("run `crank why {id}` to see what you can do");
            return Err(refused(format!("{id} was already undone, by {short}"), hint));
        } else if !says(trailers::TASK) {
            continue;
        } else if trailers::values(&message, trailers::RUN).len() > 1 {
            let message = format!("cannot undo {id} alone: {short} also contains the work of other tasks");
            return Err(refused(message, "revert its changes by hand"));
        }
        return Ok(commit);
    }
    // A hook may have taken the trailers out.
    let run =
        project.store.ledger_entry(id).landed_run.and_then(|run| project.store.finished_run(&run).ok()?);
    if let Some(commit) = run.as_ref().and_then(Run::landed_commit)
        && git.contains(tip, commit)?
    {
        return Ok(commit.to_owned());
    }
    project.tasks.require(id)?;
    Err(refused(
        format!("cannot undo {id}: `{base}` has no commit from that task"),
        format!("run `crank why {id}` to see its state"),
    ))
}

/// Returns the base's tree without `commit`'s change, and with the task's file reopened if that is unmodified.
fn reverted_tree(
    project: &Project,
    git: &Git,
    id: &str,
    base: &str,
    commit: &str,
    tip: &str,
) -> Result<String> {
    let before = task_file::restore(git, id, &git.tree_of(&format!("{commit}^"))?, commit)?;
    let merge = git.merge(tip, &git.commit_tree(&before, &[commit], "Revert")?)?;
    if !merge.conflicts.is_empty() {
        return Err(refused(
            format!(
                "cannot undo {id}: later commits have changed the same lines of {}",
                text::abbreviate_list(&merge.conflicts)
            ),
            format!(
                "undo the later tasks first, or run `git revert {}` and resolve the conflict",
                git::short(commit)
            ),
        ));
    }
    let Some((blob, committed)) = task_file::committed(git, id, tip)? else { return Ok(merge.tree) };
    if git.current_branch()?.as_deref() == Some(base)
        && files::read(&project.tasks.path(id))?.as_ref() != Some(&committed)
        && TeamView::read(project).incoming(id).is_none()
    {
        return Ok(merge.tree);
    }
    let Some(reopened) = needing_a_person(&committed) else { return Ok(merge.tree) };
    let own_file = Folder::path_in_git(id);
    git.tree_with(&merge.tree, &own_file, Some(&Blob { id: git.write_blob(&reopened, &own_file)?, ..blob }))
}

fn needing_a_person(text: &[u8]) -> Option<Vec<u8>> {
    let mut document = Document::decode(text).ok()?;
    document.set_status(Status::NeedsHuman).ok()?;
    Some(document.encode()).filter(|text| task::parse("", text).is_ok())
}

/// Returns git's own message for a revert, and that of Conventional Commits.
fn messages(git: &Git, id: &str, commit: &str) -> Result<[String; 2]> {
    let subject = git.run(&["log", "-1", "--no-show-signature", "--format=%s", commit])?;
    let rest = format!("This reverts commit {commit}.\n\n{}: {}\n", trailers::UNDO, text::sanitize_line(id));
    Ok([format!("Revert \"{subject}\"\n\n{rest}"), format!("revert: {subject}\n\n{rest}")])
}

/// Returns whether the commit is on the base. If not, the base has moved meanwhile.
fn move_base(
    landing: &LandingLock,
    project: &Project,
    git: &Git,
    intent: &Intent,
    tip: &str,
    waker: &Waker,
) -> Result<bool> {
    files::write_json(&undo_intent::path(project), intent)?;
    let moved = TransientError::retry(|| {
        let range = CommitRange::between(git, tip, &intent.commit)?;
        let give_up = || waker.should_quit();
        if project.is_shared(&intent.base) {
            return shared_base::undo(landing, project, git, &intent.task_id, &range, &give_up);
        }
        base::advance(landing, project, git, &intent.base, &range, &give_up)
    });
    crash::point("undo");
    if undo_intent::finish(project)? {
        dropped::note_landing(project, &intent.base, tip, &intent.commit)?;
        return Ok(true);
    }
    if let Move::Blocked(why) | Move::Refused(why) = moved? {
        return Err(refused(format!("cannot undo {}: {why}", intent.task_id), "fix that, then try again"));
    }
    Ok(false)
}
